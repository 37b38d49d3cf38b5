import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.imaging.decoding import Picture, decode
from analysis.imaging.rendering import reduced, to_jpeg, window
from analysis.labels import Label
from analysis.synthetic import draw_smear

DRAWN = next(draw_smear({Label.EOSINOPHIL: 1})).pixels


@pytest.fixture
def picture():
    """A 400×200 image kept at half size, with a black square centred on (100, 60)."""
    pixels = np.full((100, 200, 3), 200, np.uint8)
    pixels[25:35, 45:55] = 0
    return Picture(pixels, 400, 200)


@pytest.mark.parametrize("size", [20, 160])
def test_a_window_is_placed_in_full_image_pixels(picture, size):
    rows, columns = np.nonzero(window(picture, (100, 60), 80, size)[..., 0] < 100)
    assert (rows.mean(), columns.mean()) == pytest.approx(((size - 1) / 2,) * 2, abs=0.1)
    assert np.ptp(columns) + 1 == pytest.approx(size / 4, abs=1)


@pytest.mark.parametrize("size", [20, 160])
def test_beyond_the_edge_is_glass(picture, size):
    corner = window(picture, (400, 200), 80, size)
    assert (corner[0, 0, 0], corner[-1, 0, 0], corner[0, -1, 0]) == (200, 245, 245)
    assert (window(picture, (-900, 50), 80, size) == 245).all()


@given(st.integers(40, 359))
def test_a_reduced_copy_is_an_area_average_to_within_rounding(side):
    exact = cv2.resize(DRAWN[:360, :360], (side, side), interpolation=cv2.INTER_AREA)
    assert np.abs(reduced(DRAWN[:360, :360], side) - exact.astype(int)).mean() < 1


def test_a_jpeg_is_reduced_but_never_enlarged(picture):
    assert decode(to_jpeg(picture.pixels, longest=50)).pixels.shape == (25, 50, 3)
    assert decode(to_jpeg(picture.pixels, longest=500)).pixels.shape == (100, 200, 3)
