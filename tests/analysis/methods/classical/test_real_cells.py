"""The shipped model on real images, which are not part of the repository."""

import random
from statistics import fmean

import pytest

from analysis.datasets import read_dataset
from analysis.evaluation.classes import MATURE
from analysis.evaluation.running import run_smear
from analysis.flags import Aml
from analysis.labels import Label
from analysis.pipeline import analyse
from tests.support.real_images import DATA, needs_real_images

pytestmark = [pytest.mark.slow, needs_real_images]


@pytest.fixture(scope="module")
def samples():
    return read_dataset(DATA, "test")


def scored(samples, source, count, labels=None):
    pool = [sample for sample in samples if sample.source == source and (labels is None or sample.label in labels)]
    return run_smear(random.Random(0).sample(pool, count), "classical", {})


def test_a_patient_with_aml_is_flagged():
    assert analyse([DATA / "hopkins/test/Patient_17"], "classical").summary.flags.aml == Aml.SUSPECTED


def test_mature_cells_are_named_and_none_is_called_a_blast(samples):
    outcomes = scored(samples, "barcelona", 100, MATURE).outcomes
    assert fmean(outcome.right for outcome in outcomes) >= 0.95
    assert Label.BLAST not in {outcome.answer for outcome in outcomes}


def test_blasts_from_a_scanner_that_was_never_seen_are_referred(samples):
    smear = scored(samples, "munich", 30, {Label.BLAST})
    assert smear.flags.aml in (Aml.SUSPECTED, Aml.BLASTS_SEEN)
    assert fmean(outcome.answer in MATURE for outcome in smear.outcomes) < 0.25


def test_outlines_match_the_masks_of_a_laboratory_that_was_never_seen(samples):
    outcomes = scored(samples, "cellavision", 20).outcomes
    assert min(fmean(each.cell_dice for each in outcomes), fmean(each.nucleus_dice for each in outcomes)) > 0.92


def test_camera_fields_are_counted(samples):
    fields = [outcome.detection for outcome in scored(samples, "bccd", 20).outcomes]
    assert sum(field.counted == field.found + len(field.missed) for field in fields) >= 18
