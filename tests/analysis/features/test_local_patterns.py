from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.features.local_patterns import Patterns, drlbp, drltp, lbp, ltp, rlbp

seeds = st.integers(0, 2**32 - 1)
quickly = settings(max_examples=25)


def texture(seed):
    """No two pixels are equal, so no neighbour ties."""
    return np.random.default_rng(seed).permutation(24 * 24).reshape(24, 24).astype(np.float32)


def patterns(grey):
    return Patterns.of(np.ascontiguousarray(grey), threshold=60.5)


def test_the_codes_and_weight_of_one_pixel():
    grey = np.array([[9, 5, 1], [2, 5, 8], [5, 4, 6]], np.float32)  # anticlockwise from the east: 8 1 5 9 2 5 4 6
    found = Patterns.of(grey, threshold=3)
    assert (found.binary[1, 1], found.upper[1, 1], found.lower[1, 1]) == (0b10101101, 0b00001001, 0b00010010)
    assert found.weights[1, 1] == pytest.approx(np.hypot((8 - 2) / 2, (5 - 4) / 2))


def test_each_half_of_drlbp_has_thirty_bins():
    found = patterns(texture(0))
    assert [len(kind(found)) for kind in (lbp, rlbp, drlbp, ltp, drltp)] == [59, 30, 60, 118, 236]


@quickly
@given(seeds, st.booleans())
def test_inverting_an_image_changes_only_the_plain_descriptors(seed, any_way_up):
    one, other = patterns(texture(seed)), patterns(575 - texture(seed))
    for kind in (rlbp, drlbp, drltp):
        np.testing.assert_allclose(kind(one, any_way_up=any_way_up), kind(other, any_way_up=any_way_up), rtol=1e-4)
    for kind in (lbp, ltp):
        assert not np.allclose(kind(one, any_way_up=any_way_up), kind(other, any_way_up=any_way_up), rtol=1e-4)


@quickly
@given(seeds)
def test_a_quarter_turn_leaves_the_forms_for_cells_unchanged(seed):
    one, other = patterns(texture(seed)), patterns(np.rot90(texture(seed)))
    for kind in (lbp, drlbp, ltp):
        np.testing.assert_allclose(kind(one, any_way_up=True), kind(other, any_way_up=True), rtol=1e-4)


def test_drlbp_tells_apart_two_structures_that_rlbp_merges():
    def of(codes):
        codes = np.array(codes, np.uint8)
        return Patterns(codes, codes, codes, np.ones(2, np.float32))

    step, ridge = of([0b00001111, 0b00001111]), of([0b00001111, 0b11110000])
    assert np.array_equal(rlbp(step), rlbp(ridge))
    assert (drlbp(step)[30:].sum(), drlbp(ridge)[30:].sum()) == (2, 0)


def test_drltp_follows_the_equations_over_whole_ternary_codes():
    found, histogram = patterns(texture(1)), Counter()
    for upper, lower, weight in zip(found.upper.flat, found.lower.flat, found.weights.flat, strict=True):
        histogram[sum(((int(upper) >> b & 1) - (int(lower) >> b & 1)) * 3**b for b in range(8))] += float(weight)
    differences = sum(abs(histogram[k] - histogram[-k]) for k in range(1, 3281))
    robust_upper, robust_lower, upper, lower = drltp(found).reshape(4, 59).sum(axis=1)
    assert [robust_upper, robust_lower] == pytest.approx([histogram.total()] * 2, rel=1e-4)
    assert [upper, lower] == pytest.approx([differences] * 2, rel=1e-4)


def test_only_a_region_s_own_pixels_vote():
    grey, left = texture(2), np.zeros((24, 24), bool)
    left[:, :10] = True
    changed = np.where(np.arange(24) > 11, texture(3), grey)
    assert np.array_equal(lbp(patterns(grey).within(left)), lbp(patterns(changed).within(left)))
    assert lbp(patterns(grey).within(left)).sum() == pytest.approx(1)
