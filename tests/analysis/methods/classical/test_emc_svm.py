from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.evaluation.overlap import dice
from analysis.imaging.arrays import GLASS
from analysis.labels import Label
from analysis.methods.classical import aml_texture, emc_svm, model
from analysis.methods.classical.emc_svm.pixel_svm import margins
from analysis.methods.classical.outlined import Outlined
from analysis.methods.window import PIXELS, Window, from_middle
from analysis.training.classical.outlines import fit_round

RADIUS = from_middle(PIXELS)
BODY, NUCLEUS = RADIUS < 7, RADIUS < 4


def window_of(pixels):
    return Window(pixels, np.ones(RADIUS.shape, bool), np.full(3, GLASS, np.float32))


@pytest.fixture(scope="module")
def rounds():
    return model.load().rounds


@pytest.fixture(scope="module")
def plain_cell():
    pixels = np.full((PIXELS, PIXELS, 3), float(GLASS))
    pixels[np.roll(RADIUS < 3.6, (55, 55), (0, 1))] = 225, 185, 185
    pixels[BODY], pixels[NUCLEUS] = (175, 175, 220), (90, 45, 140)
    return window_of((pixels + np.random.default_rng(0).normal(0, 1.5, pixels.shape)).astype(np.uint8))


@pytest.mark.parametrize("segmenter", ["k-means", "adaptive-threshold", "active-contour", "pixel-svm"])
def test_each_segmenter_outlines_a_plain_cell(plain_cell, rounds, segmenter):
    cell = emc_svm.outline(plain_cell, replace(emc_svm.PAPER, segmenter=segmenter), rounds)
    assert dice(NUCLEUS, cell.nucleus) > 0.9
    assert dice(BODY, cell.body) > 0.85


def test_the_paper_describes_the_nucleus_alone(plain_cell):
    pinker = window_of(np.where((BODY & ~(RADIUS < 4.5))[..., None], np.uint8([230, 150, 150]), plain_cell.pixels))
    for chosen, same in ((emc_svm.PAPER, True), (emc_svm.DEFAULT, False)):
        one, other = (emc_svm.describe(Outlined(each, BODY, NUCLEUS), chosen) for each in (plain_cell, pinker))
        assert np.array_equal(one, other) == same


def test_the_default_outline_holds_in_a_much_paler_stain(drawn_window, rounds):
    window = drawn_window(Label.MONOCYTE)
    pale = window_of((GLASS * (window.pixels / GLASS) ** 0.45).astype(np.uint8))
    one, other = (emc_svm.outline(each, emc_svm.DEFAULT, rounds) for each in (window, pale))
    assert min(dice(one.body, other.body), dice(one.nucleus, other.nucleus)) > 0.93


@settings(max_examples=20)
@given(st.sampled_from([0, 1, 30, 245, 255]), st.integers(0, 12), st.floats(0, 25), st.floats(0, 25))
def test_any_window_and_any_outline_give_finite_descriptors_of_one_length(plain_cell, level, noise, cell, nucleus):
    pixels = np.random.default_rng(0).normal(level, noise, (PIXELS, PIXELS, 3)).clip(0, 255).astype(np.uint8)
    odd = Outlined(window_of(pixels), cell > RADIUS, min(cell, nucleus) > RADIUS)
    for paper in (emc_svm, aml_texture):
        for chosen in (paper.PAPER, paper.DEFAULT):
            vector = paper.describe(odd, chosen)
            assert np.isfinite(vector).all()
            assert len(vector) == len(paper.describe(Outlined(plain_cell, BODY, NUCLEUS), chosen))


def test_the_pixel_svm_learns_a_boundary_that_no_line_could_draw():
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 3000)).astype(np.float32)
    cues, truth = np.array([np.ones_like(x), x, y]), np.sign([0.5 - x * x - y * y, x * y])
    assert (np.sign(margins(fit_round(cues, truth), cues)) == truth).mean() > 0.98
