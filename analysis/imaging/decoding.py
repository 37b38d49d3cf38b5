"""File bytes to upright sRGB pixels. The analysis and the viewer both decode here, so they see the same picture."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO

import imagecodecs
import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from analysis.imaging import limits, tiffs
from analysis.imaging.arrays import Rgb
from analysis.imaging.depth import eight_bit
from analysis.imaging.limits import MAX_BYTES, TOO_MANY_BYTES, Refused

__all__ = ["DAMAGED", "KEPT_PIXELS", "MAX_BYTES", "TOO_MANY_BYTES", "Picture", "Refused", "decode", "page_numbers"]

KEPT_PIXELS = 25_000_000  # a larger picture is reduced: no objective resolves that much
DAMAGED = "The image is damaged or cut short; copy or export it again."

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "HEIF")
_JPEGS = ("JPEG", "MPO")
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = limits.MAX_PIXELS


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Rgb  # upright sRGB, reduced if the photo is huge
    width: int  # of the full upright image, to which all coordinates refer
    height: int
    plain: bool = field(default=False, kw_only=True)  # as in its Survey, once that is known


def page_numbers(data: bytes) -> list[int]:
    """The pages that `decode` can be asked for, from the headers alone. Raises Refused, as for a decompression bomb."""
    with _refusing():
        if not data:
            raise Refused("The file is empty; copy or export it again.")
        if data.startswith(b"PK"):
            raise Refused("The file is another archive or an office document; unpack it and send the images.")
        if data.startswith(tiffs.SIGNATURES):
            return tiffs.page_numbers(data)
        if _plain_webp(data):
            return [0]
        image = _header(data)
        count = len(_frames(image))
        limits.check_pages(count, pixels := count * image.width * image.height)
        if image.format not in _JPEGS or image.info.get("progressive"):  # any other JPEG is never whole in memory
            limits.check_swelling(len(data), pixels * _pixel_bytes(image, data))
        return list(range(count))


def decode(data: bytes, page: int = 0, enough: float = math.inf) -> Picture:
    """One page of a file, whose content decides its format. Raises Refused.

    A JPEG is halved as it is decoded, which is far quicker, for as long as its longer side keeps `enough` pixels.
    """
    with _refusing():
        if size := _plain_webp(data):  # Pillow would copy it twice, and hold Python's lock meanwhile
            return Picture(imagecodecs.webp_decode(data), *size)
        image, (width, height) = _read(data, page, enough)
        return Picture(_srgb(image), width, height)


def _plain_webp(data: bytes) -> tuple[int, int] | None:
    """Its size, if it needs no reducing and is of the kind with no transparency, profile, orientation or animation."""
    if data[8:16] != b"WEBPVP8 ":
        return None
    width, height = (side & 0x3FFF for side in struct.unpack_from("<2H", data, 26))  # RFC 6386, section 9.1
    return (width, height) if width * height <= KEPT_PIXELS else None


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (Refused, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise Refused(limits.TOO_MANY_PIXELS) from error
    except UnidentifiedImageError as error:
        raise Refused("The file is not a readable JPEG, PNG, TIFF, BMP, WebP or HEIC image; save it as one.") from error
    except Exception as error:  # on damaged bytes the codecs raise anything from SyntaxError to struct.error
        raise Refused(DAMAGED) from error


def _read(data: bytes, page: int, enough: float) -> tuple[Image.Image, tuple[int, int]]:
    """A page, upright and reduced to at most KEPT_PIXELS, with its full upright size."""
    image, orientation = tiffs.open_page(data, page) if data.startswith(tiffs.SIGNATURES) else _open(data, page)
    width, height = image.size
    if image.format in _JPEGS:
        halvings = max(0, math.ceil(math.log(width * height / KEPT_PIXELS, 4)))
        while max(width, height) >> halvings >= 2 * enough:
            halvings += 1
        image.draft(None, (max(1, width >> halvings), max(1, height >> halvings)))
    image.load()
    if image.mode not in ("RGB", "CMYK", "L") or image.has_transparency_data:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    if (factor := math.ceil(math.sqrt(image.width * image.height / KEPT_PIXELS))) > 1:
        image = image.reduce(factor)
    if orientation in _UPRIGHT:
        image = image.transpose(_UPRIGHT[orientation])
    return image, (height, width) if orientation in (5, 6, 7, 8) else (width, height)


def _header(data: bytes) -> Image.Image:
    """Of any format but TIFF."""
    if data.startswith(b"\xff\xd8"):
        data = data.rstrip(b"\0")  # an interrupted copy can end in zeros, which would decode as picture
    image = Image.open(BytesIO(data), formats=_FORMATS)
    limits.check_page(pixels := image.width * image.height, pixels * _pixel_bytes(image, data))
    return image


def _pixel_bytes(image: Image.Image, data: bytes) -> int:
    deep = image.format == "PNG" and data[24] == 16  # the header's bit depth
    return max(len(image.getbands()), 3) * (2 if deep else 1)


def _frames(image: Image.Image) -> list[int]:
    """The main one first. A JPEG's others are previews."""
    count = 1 if image.format in _JPEGS else getattr(image, "n_frames", 1)
    limits.check_pages(count, 0)
    return sorted(range(count), key=lambda frame: frame != image.tell())


def _open(data: bytes, page: int) -> tuple[Image.Image, int]:
    """With its EXIF orientation."""
    image = _header(data)
    if page:
        image.seek(_frames(image)[page])
        limits.check_page(image.width * image.height)
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    if _pixel_bytes(image, data) > 4 and not page:  # Pillow would keep only the top byte
        return eight_bit(imagecodecs.png_decode(data), image.info.get("icc_profile")), orientation
    return image, orientation


def _srgb(image: Image.Image) -> Rgb:
    profile = image.info.get("icc_profile")
    alpha = np.asarray(image.getchannel("A")) if image.mode == "RGBA" else None
    if image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    if profile:
        try:
            srgb, same = ImageCms.createProfile("sRGB"), image.mode == "RGB"
            image = ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB", inPlace=same) or image
        except ImageCms.PyCMSError:  # editors leave profiles that do not fit the pixels; browsers ignore those too
            image = image.convert("RGB")
    pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    if alpha is not None and (hidden := alpha < 128).any():
        # Transparency becomes the picture's own glass: pure white would upset the white balance.
        shown = pixels[::4, ::4][~hidden[::4, ::4]]
        glass = np.percentile(shown, 95, axis=0) if len(shown) else 255
        pixels = np.where(hidden[..., None], np.uint8(glass), pixels)
    return pixels
