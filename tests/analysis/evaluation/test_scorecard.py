"""From records to scores, with no model."""

from collections import Counter

import pytest

from analysis.evaluation import resampling
from analysis.evaluation.mistakes import galleries
from analysis.evaluation.records import Detection
from analysis.evaluation.scorecard import score_sources
from analysis.labels import Label as L


@pytest.fixture
def score(smear):
    return lambda outcomes: score_sources([smear(outcomes)])["lab"]


def counts(estimate):
    return estimate.count, estimate.n


@pytest.mark.parametrize(
    ("truth", "answer", "status", "grouped", "ungrouped"),
    [
        (L.BAND_NEUTROPHIL, L.SEGMENTED_NEUTROPHIL, "ok", 1, 0),
        (L.BAND_NEUTROPHIL, L.NEUTROPHIL, "ok", 1, 0),
        (L.NEUTROPHIL, L.BAND_NEUTROPHIL, "ok", 1, 1),
        (L.MYELOCYTE, L.PROMYELOCYTE, "ok", 1, 0),
        (L.PLASMA_CELL, L.REACTIVE_LYMPHOCYTE, "ok", 1, 0),
        (L.PROMONOCYTE, L.BLAST, "ok", 1, 0),
        (L.PROMYELOCYTE, L.BLAST, "ok", 0, 0),
        (L.BLAST, L.UNCLASSIFIED, "ok", 0, 0),
        (L.MONOCYTE, None, "ok", 0, 0),
        (L.MONOCYTE, None, "unusable", 0, 0),
        (L.PLATELET, None, "ok", 1, 1),
        (L.PLATELET, None, "unusable", 1, 1),
        (L.PLATELET, None, "refused", 0, 0),
        (L.PLATELET, L.UNCLASSIFIED, "ok", 0, 0),
    ],
)
def test_what_counts_as_right(score, outcome, truth, answer, status, grouped, ungrouped):
    scores = score([outcome(truth, answer, status=status)])
    assert (scores.grouped.accuracy.value, scores.ungrouped.accuracy.value) == (grouped, ungrouped)
    assert scores.images[status] == scores.images["total"] == 1


def test_the_headline_figures(score, outcome):
    figures = score(
        [
            outcome(L.BLAST, L.BLAST, probabilities={L.BLAST: 0.9}),
            outcome(L.BLAST, L.LYMPHOCYTE, probabilities={L.BLAST: 0.2}),
            outcome(L.MYELOCYTE, L.BLAST, probabilities={L.BLAST: 0.95}),
            outcome(L.MONOCYTE, L.BLAST, probabilities={L.BLAST: 0.6}),
            outcome(L.EOSINOPHIL, L.EOSINOPHIL),
            outcome(L.BASOPHIL, L.MYELOCYTE, probabilities={L.BASOPHIL: 0.2, L.EOSINOPHIL: 0.1}),
            outcome(L.BASOPHIL, None),
            outcome(L.UNCLASSIFIED, L.BLAST),
        ]
    ).figures
    assert {key: counts(estimate) for key, estimate in figures.items() if estimate.count is not None} == {
        "accuracy": (2, 7),
        "accuracy_ungrouped": (2, 7),
        "five_class_accuracy": (1, 4),
        "basophil_eosinophil": (2, 3),
        "blast_recall": (1, 2),
        "blast_precision": (1, 3),
        "false_blasts": (1, 4),
    }
    assert figures["blast_auc"].value == 7 / 8


def test_detection_figures(score, outcome):
    box = (0, 0, 1, 1)
    fields = [Detection(2, [], [], 2), Detection(1, [box], [box], 2), Detection(1, [], [box, box], 3)]
    figures = score([outcome(None, None, detection=field) for field in fields]).figures
    assert {key: counts(estimate) for key, estimate in figures.items()} == {
        "detection_recall": (4, 5),
        "detection_precision": (4, 7),
        "exact_count": (2, 3),
    }


def test_confidence_is_judged_on_the_classes_that_the_method_knows(score, outcome):
    knows_bands = outcome(L.BAND_NEUTROPHIL, L.SEGMENTED_NEUTROPHIL, probabilities={L.BAND_NEUTROPHIL: 0.1})
    does_not = outcome(L.BAND_NEUTROPHIL, L.NEUTROPHIL, probabilities={L.NEUTROPHIL: 0.9})
    (row,) = score([knows_bands, does_not, outcome(L.BLAST, L.UNCLASSIFIED)]).reliability
    assert counts(row.accuracy) == (1, 2)


def test_real_smears_are_scored_by_their_blasts_and_their_diagnosis(outcome, smear):
    def patient(name, blasts, found, diagnosis):
        cells = [(L.BLAST, L.BLAST)] * found + [(L.BLAST, L.LYMPHOCYTE)] * (blasts - found)
        cells += [(L.MONOCYTE, L.MONOCYTE)] * (60 - blasts) + [(L.SMUDGE, L.SMUDGE)] * 9 + [(None, L.MONOCYTE)] * 5
        screened = [outcome(truth, answer, name, screen=0.5 if answer is L.BLAST else 0.4) for truth, answer in cells]
        return smear(screened, diagnosis)

    scores = score_sources([patient("P1", 30, 24, "APL"), patient("P2", 3, 0, "AML"), patient("P3", 0, 0, None)])["lab"]
    assert [(row.true_blast_percent, row.blast_percent) for row in scores.patients] == [(50, 40), (5, 0), (0, 0)]
    assert scores.figures["blast_percent_error"].value == 5
    assert scores.figures["blast_percent_r"].value == pytest.approx(0.9959, abs=1e-4)
    assert {key: counts(own.referred) for key, own in scores.smears.items()} == {
        "acute_range": (1, 1),
        "with_blasts": (1, 2),
        "without_blasts": (0, 1),
        "diagnosis:APL": (1, 1),
        "diagnosis:AML": (0, 1),
    }
    assert counts(scores.figures["screen_sensitivity"]) == (24, 33)
    assert counts(scores.figures["screen_specificity"]) == (147, 147)
    assert counts(scores.smears["with_blasts"].screen_positive) == (1, 2)
    assert scores.figures["screen_smear_auc"].value == 1


def test_resampled_smears_are_seeded_and_like_blood(outcome):
    sizes = {L.SEGMENTED_NEUTROPHIL: 600, L.LYMPHOCYTE: 300, L.EOSINOPHIL: 900, L.BLAST: 10, L.SMUDGE: 50}
    pool = [outcome(label, label) for label, size in sizes.items() for _ in range(size)]
    drawn = resampling.resample(pool, resampling.FIVE_PERCENT_BLASTS)
    assert drawn == resampling.resample(pool, resampling.FIVE_PERCENT_BLASTS)
    assert {len({each.sample.path for each in smear}) for smear in drawn} == {100}
    seen = Counter(each.truth for smear in drawn for each in smear)
    assert (seen[L.BLAST], seen[L.SMUDGE]) == (5 * len(drawn), 0)
    assert 2 < seen[L.EOSINOPHIL] / len(drawn) < 5
    assert resampling.resample(pool, resampling.LEFT_SHIFTED) == []


def test_one_false_blast_in_a_hundred_cells_alarms_most_normal_smears(score, outcome):
    scores = score([outcome(L.LYMPHOCYTE, L.BLAST if index < 20 else L.LYMPHOCYTE) for index in range(2000)])
    normal = scores.smears["normal"]
    assert (normal.real, normal.resampled) == (0, 200)
    assert normal.not_cleared.value == pytest.approx(1 - 0.99**100, abs=0.1)


def test_a_leukaemic_patients_cells_make_no_normal_smear(outcome, smear):
    cells = [outcome(L.LYMPHOCYTE, L.LYMPHOCYTE, "P1") for _ in range(200)]
    assert "normal" in score_sources([smear(cells)])["lab"].smears
    assert "normal" not in score_sources([smear(cells, "AML")])["lab"].smears


def test_missed_blasts_come_first_and_every_source_is_shown(outcome):
    missed = [outcome(L.BLAST, L.LYMPHOCYTE, probabilities={L.BLAST: 0.2 - index / 1000}) for index in range(99)]
    elsewhere = outcome(L.BLAST, L.UNCLASSIFIED, source="small", probabilities={L.BLAST: 0.4})
    first, second = galleries([outcome(L.MONOCYTE, L.BLAST), elsewhere, *missed, outcome(L.BLAST, L.BLAST)])
    assert (first.title, first.total, second.total) == ("Missed blasts", 100, 1)
    assert (first.worst[0], first.worst[-1]) == (missed[-1], elsewhere)
