"""The expected values are R's: `mcreg` of mcr 1.3.3.1 (PaBa, analytical intervals), and `t.test`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.evaluation.agreement import bland_altman, passing_bablok

PLAIN = (
    [12.4, 55.1, 63.0, 8.2, 71.9, 40.3, 33.8, 90.5, 22.6, 47.7, 58.4, 80.2, 15.9, 67.3],
    [14.0, 53.2, 66.9, 7.1, 75.4, 41.0, 30.6, 97.8, 25.3, 46.1, 62.2, 84.9, 18.8, 66.0],
)
TIED = (
    [0, 0, 1, 1, 2, 2, 2, 3, 4, 4, 5, 6, 6, 8, 9, 12, 12, 15],
    [0, 1, 1, 0, 2, 3, 2, 2, 5, 3, 5, 8, 6, 7, 11, 12, 14, 18],
)
STEEP_FALLS = [5, 9, 14, 20, 27, 31, 38, 44, 52, 60, 71], [9, 4, 18, 15, 35, 26, 44, 41, 66, 58, 80]


def spelt(estimate):
    return estimate.value, estimate.low, estimate.high


@pytest.mark.parametrize(
    ("points", "slope", "intercept"),
    [
        (PLAIN, (1.0560747664, 0.9966159052, 1.140969163), (-0.1644859813, -5.2193832599, 2.209221658)),
        (TIED, (1.125, 1, 1.285714286), (-0.1875, -0.9285714286, 0)),
    ],
)
def test_the_regression_and_its_intervals_match_r(points, slope, intercept):
    fit = passing_bablok(*points)
    assert (*spelt(fit.slope), *spelt(fit.intercept)) == pytest.approx((*slope, *intercept))


def test_slopes_of_minus_one_and_under_shift_the_median_as_in_r():
    fit = passing_bablok(*STEEP_FALLS)
    assert (fit.slope.value, fit.intercept.value) == pytest.approx((1.085526316, 2.75))


def test_the_bias_and_limits_match_r():
    limits = bland_altman(*PLAIN)
    assert spelt(limits.bias) == pytest.approx((1.571428571, -0.1883950318, 3.3312521746))
    assert (limits.lower.value, limits.upper.value) == pytest.approx((-4.402408580, 7.545265722))


@given(st.permutations(range(len(TIED[0]))))
def test_the_order_of_the_smears_does_not_matter(order):
    assert passing_bablok(*(np.array(side)[order] for side in TIED)) == passing_bablok(*TIED)


@pytest.mark.parametrize("points", [([], []), ([1], [2]), ([0] * 9, [0] * 9), ([0] * 9, range(9)), (range(9), [0] * 9)])
def test_no_line_is_made_up_where_there_is_none(points):
    assert passing_bablok(*points) is None
