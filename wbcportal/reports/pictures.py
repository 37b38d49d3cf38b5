"""The cells that a reviewer chose to print, each with its scale bar."""

import io
import logging
from base64 import b64encode
from dataclasses import dataclass
from typing import Any

from django.core.files.storage import default_storage
from PIL import Image, ImageDraw

BAR_MICRONS = 10
LEGEND = f"Each bar is {BAR_MICRONS} µm."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Picture:
    caption: str
    jpeg: bytes | None

    @property
    def uri(self) -> str:
        return f"data:image/jpeg;base64,{b64encode(self.jpeg or b'').decode()}"


def pictures(content: dict[str, Any]) -> list[Picture]:
    """A lost file must not keep a result from being signed, so its place says that it is missing."""
    found = []
    for chosen in content.get("pictures", []):
        caption = ", ".join([chosen["label"], *chosen["attributes"]])
        try:
            found.append(Picture(caption, _tile(chosen)))
        except OSError:
            log.exception("A cell's picture cannot be read.")
            found.append(Picture(f"{caption} (picture missing)", None))
    return found


def _tile(chosen: dict[str, Any]) -> bytes:
    with default_storage.open(chosen["file"]) as file, Image.open(file) as sheet:
        side = sheet.width // chosen["columns"]
        row, column = divmod(chosen["slot"], chosen["columns"])
        tile = sheet.crop((column * side, row * side, (column + 1) * side, (row + 1) * side))
    length, edge = round(side * BAR_MICRONS / chosen["microns"]), side - 10
    pen = ImageDraw.Draw(tile)
    pen.rectangle((edge - length - 2, edge - 7, edge + 1, edge + 1), "white")
    pen.rectangle((edge - length, edge - 5, edge - 1, edge - 1), "black")
    tile.save(jpeg := io.BytesIO(), "JPEG", quality=92)
    return jpeg.getvalue()
