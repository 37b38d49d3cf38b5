from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.methods.classical import csrs
from analysis.methods.classical.csrs import thresholding
from analysis.training.classical.classifiers import disparities, fit_cascade
from analysis.training.classical.ranking import path_scores, ranking
from analysis.training.classical.table import cascade_features

BASOPHIL, EOSINOPHIL, RED_CELL = (80, 65, 130), (215, 125, 140), (215, 200, 205)


def region(pixels, eosinophil=False, **changes):
    return csrs.Stages(replace(csrs.PAPER, **changes), "G").final_region(csrs.Subject(pixels), eosinophil)


@pytest.mark.parametrize(
    ("thresholds", "final"), [((63.752, 35.863, 36.859, 27.894), 82.184), ((145.431, 22.914, 32.875, 20.922), 111.071)]
)
def test_the_final_thresholds_of_table_4(thresholds, final):
    assert thresholding.final_threshold(thresholds, csrs.PAPER.divisor) == pytest.approx(final)


@pytest.mark.parametrize(("colour", "eosinophil"), [(BASOPHIL, False), (EOSINOPHIL, True)])
def test_each_algorithm_finds_and_counts_its_own_cells(field, colour, eosinophil):
    found = region(field((90, 90, 25, colour), (250, 180, 25, colour), (90, 200, 20, RED_CELL)), eosinophil)
    assert thresholding.count(found) == 2
    assert found.sum() == pytest.approx(2 * np.pi * 25**2, rel=0.1)


def test_the_first_answer_picks_the_algorithm_unless_one_is_set(field):
    pixels = field((90, 90, 25, BASOPHIL), (250, 180, 25, (255, 190, 190)))

    def holds(*given, **changes):
        return region(pixels, *given, **changes)[[90, 180], [90, 250]].tolist()

    assert holds(False) == holds(True, segmenter="algorithm-1") == [True, False]
    assert holds(True) == holds(False, segmenter="algorithm-2") == [False, True]


def test_a_larger_divisor_lowers_the_threshold(field):
    pixels = field((90, 90, 25, BASOPHIL), (250, 180, 25, (165, 165, 165)))
    assert [thresholding.count(region(pixels, divisor=divisor)) for divisor in (2, 4)] == [1, 2]


def test_only_the_paper_s_setting_loses_a_cell_on_the_border(field):
    pixels = field((10, 90, 30, BASOPHIL))
    assert [thresholding.count(region(pixels, keep_border=keep)) for keep in (False, True)] == [0, 1]


@pytest.mark.parametrize("zoom", [1, 2])
def test_the_limit_of_500_pixels_scales_with_the_image(field, zoom):
    assert thresholding.count(region(field((90, 90, 14, BASOPHIL), (250, 180, 11, BASOPHIL), zoom=zoom))) == 1


@pytest.mark.parametrize("segmenter", ["k-means", "fuzzy-c-means"])
def test_the_clusterings_take_the_darkest_cluster(field, segmenter):
    found = region(field((90, 90, 25, BASOPHIL), (250, 180, 25, RED_CELL)), segmenter=segmenter)
    assert (thresholding.count(found), found[90, 90]) == (1, True)


def test_similarity_is_the_overlap_over_the_larger_region():
    line = np.arange(20)
    assert thresholding.similarity(line < 10, (line >= 4) & (line < 12)) == 0.6


def test_hobd_chooses_the_plane_in_which_the_cell_stands_out(field):
    planes = disparities([field((90, 90, 40, (200, 60, 210)))])
    assert planes["G"] > 10 * max(planes["R"], planes["B"])


@settings(max_examples=20)
@given(st.lists(st.floats(0.05, 1), min_size=2, max_size=7))
def test_inf_fs_sums_the_paths_of_every_length(merits):
    adjacency = np.outer(merits, merits)
    damped = 0.9 * adjacency / np.dot(merits, merits)
    paths = sum(np.linalg.matrix_power(damped, length) for length in range(1, 150))
    assert path_scores(np.array(merits)) == pytest.approx(paths.sum(axis=1), rel=1e-4)


def test_inf_fs_ranks_features_by_how_well_they_part_the_classes_whatever_their_units():
    positive = np.arange(200) < 100
    features = (np.random.default_rng(0).normal(size=(200, 3)) + positive[:, None] * [0, 6, 2]) * [1000, 0.01, 1]
    assert ranking(features, positive).tolist() == [1, 2, 0]


def test_the_cascade_learns_the_two_classes_from_three_features(field):
    rng, stages = np.random.default_rng(0), csrs.Stages(csrs.PAPER, "G")
    eosinophil = np.arange(16) % 2 == 1
    colours = np.where(eosinophil[:, None], EOSINOPHIL, BASOPHIL) + rng.normal(0, 4, (16, 3))
    subjects = [csrs.Subject(field((150, 150, 25, colour))) for colour in colours]
    cascade = fit_cascade(np.array([cascade_features(stages, each) for each in subjects[:12]]), eosinophil[:12], stages)
    outcomes = [cascade.run(subject) for subject in subjects[12:]]
    assert [(each.first > 0, each.second > 0) for each in outcomes] == [(False, False), (True, True)] * 2
    assert (cascade.second.kernel, cascade.second.projection.shape) == ("cubic", (7, 3))
