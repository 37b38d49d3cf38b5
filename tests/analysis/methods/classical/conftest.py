from functools import cache

import numpy as np
import pytest

from analysis.imaging.decoding import Picture
from analysis.methods.scene import Scene
from analysis.synthetic import draw_smear


@pytest.fixture(scope="session")
def drawn_window():
    """A function from a label to the window of a drawn cell."""

    @cache
    def window(label):
        [drawing] = draw_smear({label: 1})
        scene = Scene(Picture(drawing.pixels, 360, 360), drawing.microns_per_pixel)
        return scene.window(scene.middle)

    return window


@pytest.fixture
def field():
    """A function that paints discs, as (x, y, radius, colour), on a noisy field of the CSRS paper's size."""

    def paint(*discs, zoom=1):
        rows, columns = np.indices((288 * zoom, 360 * zoom)) / zoom
        pixels = np.full((*rows.shape, 3), 228.0)
        for x, y, radius, colour in discs:
            pixels[np.hypot(columns - x, rows - y) <= radius] = colour
        return (pixels + np.random.default_rng(0).normal(0, 1, pixels.shape)).clip(0, 255).astype(np.uint8)

    return paint
