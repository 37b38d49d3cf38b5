import numpy as np
import pytest

from analysis.features.disparity import contrast, hobd
from analysis.features.histogram import NAMES, histogram_features


def test_the_seven_features_of_two_levels():
    features = dict(zip(NAMES, histogram_features(np.array([51, 153, 153, 153], np.uint8)), strict=True))
    assert features.pop("peak location") == pytest.approx(0.6, abs=2.5 / 255)
    entropy = -0.25 * np.log(0.25) - 0.75 * np.log(0.75)
    expected = {"mean": 0.5, "variance": 0.03, "skewness": -0.006, "kurtosis": 0.0021, "energy": 0.625}
    assert features == pytest.approx(expected | {"entropy": entropy}, rel=1e-4)


def test_the_peak_is_of_the_smoothed_histogram_and_not_a_spike():
    levels = np.array([60] * 12 + [100, 101, 102, 103, 104] * 8, np.uint8)
    assert histogram_features(levels)[-1] == pytest.approx(102 / 255)


def two_levels(cell, background):
    plane = np.full((10, 50), background, np.uint8)
    plane[-1] = cell  # the last row of a plane that is not square, which the misprinted sum would miss
    return plane


def test_contrast_sums_over_every_row():
    assert contrast(two_levels(100, 200)) == pytest.approx(30)


@pytest.mark.parametrize(("cell", "background"), [(100, 200), (140, 240)], ids=["both halves", "one half"])
def test_hobd_is_distance_times_the_smaller_area_times_squared_contrast(cell, background):
    assert hobd(two_levels(cell, background)) == pytest.approx(100 * 0.1 * 30**2)


def test_a_plane_that_does_not_show_the_cell_has_no_disparity():
    assert hobd(two_levels(200, 200)) == 0
