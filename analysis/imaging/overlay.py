"""A picture with its cells drawn on, for checking an analysis by eye."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from analysis.imaging.arrays import Rgb
from analysis.imaging.decoding import Picture
from analysis.labels import BLASTS
from analysis.results import Cell

_ALARM, _COUNTED, _UNCOUNTED, _NUCLEUS = "#d00000", "#0060c0", "#505050", "#ffe000"


def overlay(picture: Picture, cells: Sequence[Cell]) -> Rgb:
    """The picture's pixels with each cell's outline, nucleus and label."""
    image = Image.fromarray(picture.pixels)
    draw, zoom = ImageDraw.Draw(image), image.width / picture.width
    stroke = max(1, round(max(image.size) / 1200))
    font = ImageFont.load_default(11 * stroke)
    for cell in cells:
        colour = _ALARM if cell.label in BLASTS or cell.possible_blast else _COUNTED if cell.counted else _UNCOUNTED
        for ring in cell.nucleus:
            draw.line((np.vstack([ring, ring[:1]]) * zoom).ravel().tolist(), _NUCLEUS, stroke)
        draw.line((np.vstack([cell.outline, cell.outline[:1]]) * zoom).ravel().tolist(), colour, stroke + 1)
        name = "Possible blast" if cell.possible_blast else cell.label.text
        text = f"{name} {cell.confidence:.2f}{'' if cell.counted else ', not counted'}"
        left = max(0.0, min(cell.box[0] * zoom, image.width - draw.textlength(text, font)))
        top = max(0.0, cell.box[1] * zoom - 14 * stroke)
        draw.text((left, top), text, colour, font, stroke_width=stroke, stroke_fill="white")
    return np.asarray(image)
