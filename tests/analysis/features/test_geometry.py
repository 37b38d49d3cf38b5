import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.features.geometry import geometry, lobes, placing, shape

PIXEL = 0.2


def disc(x, y, radius):
    rows, columns = np.ogrid[:160, :160]
    return np.hypot(columns - x, rows - y) <= radius


def test_a_round_nucleus_is_measured_in_microns():
    area, perimeter, offset = geometry(disc(90, 80, 25), disc(80, 80, 40), PIXEL)
    assert (area, perimeter, offset) == pytest.approx((np.pi * 25, np.pi * 10, 2), rel=0.03)


@settings(max_examples=20)
@given(st.integers(-30, 30), st.integers(-30, 30))
def test_the_centroid_is_within_the_cell_and_not_within_the_image(x, y):
    moved = geometry(disc(90 + x, 80 + y, 25), disc(80 + x, 80 + y, 40), PIXEL)
    assert moved == pytest.approx(geometry(disc(90, 80, 25), disc(80, 80, 40), PIXEL), rel=1e-3)


def test_a_notch_lowers_circularity_and_solidity():
    whole, notched = shape(disc(80, 80, 30), PIXEL), shape(disc(80, 80, 30) & ~disc(105, 80, 18), PIXEL)
    assert min(whole[2:4]) > 0.9 > max(notched[2:4])
    assert notched[-1] > whole[-1] + 0.5


def test_lobes_on_a_filament_are_counted_apart():
    nucleus = disc(50, 80, 13) | disc(80, 80, 13) | disc(110, 80, 13)
    nucleus[79:82, 50:110] = True
    assert (lobes(nucleus, PIXEL)[1], lobes(disc(80, 80, 25), PIXEL)[1]) == (3, 1)


def test_the_nucleus_s_share_of_its_cell():
    assert placing(disc(80, 80, 20), disc(80, 80, 40), PIXEL)[0] == pytest.approx(0.25, abs=0.01)
