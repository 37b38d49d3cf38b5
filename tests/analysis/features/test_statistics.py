"""The descriptors of levels and texture, against their definitions and against other libraries."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from skimage.feature import graycomatrix

from analysis.features import wavelets
from analysis.features.cooccurrence import LEVELS, cooccurrence, matrix
from analysis.features.first_order import statistics
from analysis.features.granules import spots
from analysis.features.stain import Dyes

ALL = np.ones((32, 32), bool)
ROWS, COLUMNS = np.indices((32, 32))
planes = st.integers(0, 2**32 - 1).map(lambda seed: np.random.default_rng(seed).random((32, 32), np.float32) ** 2)
quickly = settings(max_examples=15)


@quickly
@given(planes)
def test_the_statistics_agree_with_scipy(plane):
    values = plane.ravel()
    line = stats.linregress(np.r_[plane[:, :-1].flat, plane[:-1].flat], np.r_[plane[:, 1:].flat, plane[1:].flat])
    expected = [values.mean(), values.var(), values.std(), line.slope, line.rvalue, stats.skew(values)]
    expected += [stats.kurtosis(values, fisher=False), np.sqrt(np.mean(values**2))]
    expected += list(np.histogram(values, 8, (0, 1))[0] / values.size)
    assert statistics(plane, ALL) == pytest.approx(expected, abs=1e-3)


@quickly
@given(planes)
def test_the_cooccurrence_matrix_agrees_with_scikit_image(plane):
    angles = np.arange(4) * np.pi / 4
    counts = graycomatrix((plane * LEVELS).astype(np.uint8), [1], angles, LEVELS, symmetric=True).sum(axis=(2, 3))
    np.testing.assert_allclose(matrix(plane, ALL), counts / counts.sum())


def test_the_cooccurrence_of_a_flat_plane_and_of_stripes():
    assert cooccurrence(np.full((32, 32), 0.5, np.float32), ALL) == pytest.approx([1, 0, 1, 0, 1])
    stripes = (COLUMNS % 2 * 2.5 / LEVELS).astype(np.float32)  # levels 0 and 2; only upright pairs are alike
    assert cooccurrence(stripes, ALL) == pytest.approx([0.3125, 1.811, 0.375, 3, 0.4], abs=0.02)


@quickly
@given(planes, planes)
def test_pixels_outside_the_region_do_not_count(plane, other):
    region = np.hypot(ROWS - 16, COLUMNS - 16) < 10
    for describe in (statistics, cooccurrence, lambda *given: spots(*given, (0.5, 1, 2))):
        assert describe(np.where(region, plane, other), region) == pytest.approx(describe(plane, region), abs=1e-4)


def test_haar_s_third_approximation_is_the_mean_of_each_block_of_eight():
    plane = np.random.default_rng(0).random((32, 32), np.float32)
    blocks = plane.reshape(4, 8, 4, 8).mean(axis=(1, 3))
    np.testing.assert_allclose(wavelets.decompose(plane, "haar").approximation, blocks, atol=1e-5)


@pytest.mark.parametrize("level", range(3))
def test_stripes_show_at_the_level_of_their_width(level):
    stripes = (COLUMNS // 2**level % 2).astype(np.float32)
    assert wavelets.energies(wavelets.decompose(stripes, "haar"), ALL).argmax() == level


def test_dense_spots_and_pale_ones_are_skewed_opposite_ways():
    dots = ((ROWS % 8 == 4) & (COLUMNS % 8 == 4)).astype(np.float32)
    assert spots(dots, ALL, (0.5, 1))[1] > 1 > -1 > spots(1 - dots, ALL, (0.5, 1))[1]


def test_dyes_are_the_same_in_a_stronger_stain():
    densities, nucleus = np.random.default_rng(0).uniform(0.2, 1, (32, 32, 3)).astype(np.float32), ROWS < 9
    np.testing.assert_allclose(Dyes.of(densities, nucleus).planes, Dyes.of(1.7 * densities, nucleus).planes, atol=1e-4)
