"""The headline figures of one source. Each is there whenever the labels allow it, and absent otherwise."""

from collections.abc import Callable, Sequence

import numpy as np

from analysis.evaluation.association import auc, correlation
from analysis.evaluation.classes import MATURE, ungrouped
from analysis.evaluation.estimates import Estimate, mean, share
from analysis.evaluation.records import Outcome
from analysis.evaluation.smears import SCREEN_POSITIVE, PatientScores
from analysis.flags import Rules
from analysis.labels import BLASTS, Label

Figures = dict[str, Estimate | None]

TITLES = {
    "accuracy": "Accuracy, classes grouped",
    "accuracy_ungrouped": "Accuracy, ungrouped",
    "five_class_accuracy": "Accuracy on the five mature classes",
    "basophil_eosinophil": "Basophil against eosinophil",
    "blast_recall": "Blast recall",
    "blast_precision": "Blast precision",
    "false_blasts": "Mature cells called blasts",
    "blast_auc": "Blast against mature cell, AUC",
    "blast_percent_r": "Blast percentage by patient, r",
    "blast_percent_error": "Blast percentage by patient, mean error in points",
    "screen_sensitivity": "Screen: blast images positive",
    "screen_specificity": "Screen: mature images negative",
    "screen_auc": "Screen by image, AUC",
    "screen_smear_auc": "Screen by smear, AUC",
    "calibration_error": "Calibration error (ECE)",
    "cell_dice": "Whole-cell Dice",
    "nucleus_dice": "Nucleus Dice",
    "detection_recall": "Detection recall",
    "detection_precision": "Detection precision",
    "exact_count": "Fields with the exact count",
    "cells_per_unlabelled_image": "Cells counted in an unlabelled image",
}


def patients_of(outcomes: Sequence[Outcome]) -> list[str | None]:
    return [outcome.sample.patient for outcome in outcomes]


def named_rightly(outcome: Outcome) -> bool:
    """Whether the very label is right, or its group where the method does not know the true class."""
    if outcome.truth not in outcome.probabilities:
        return outcome.right
    return len(set(ungrouped(outcome.truth, outcome.answer))) == 1


def class_figures(outcomes: Sequence[Outcome]) -> Figures:
    mature = [outcome for outcome in outcomes if outcome.truth in MATURE]
    blasts = [outcome for outcome in outcomes if outcome.truth in BLASTS]
    called = [outcome for outcome in outcomes if outcome.truth and outcome.answer in BLASTS]
    granular = [outcome for outcome in outcomes if outcome.truth in (Label.BASOPHIL, Label.EOSINOPHIL)]
    both_granular = len({outcome.truth for outcome in granular}) == 2
    return {
        "five_class_accuracy": _share(mature, lambda outcome: outcome.right),
        "basophil_eosinophil": _share(granular, _told_apart) if both_granular else None,
        "blast_recall": _share(blasts, lambda outcome: outcome.right),
        "blast_precision": _share(called, lambda outcome: outcome.right) if blasts else None,
        "false_blasts": _share(mature, lambda outcome: outcome.answer in BLASTS),
        "blast_auc": _blast_auc(blasts + mature, lambda outcome: outcome.blast_probability),
    } | (_screen_figures(blasts, mature) if any(outcome.screen is not None for outcome in outcomes) else {})


def patient_figures(patients: Sequence[PatientScores]) -> Figures:
    known = [(patient.true_blast_percent, patient) for patient in patients if patient.true_blast_percent is not None]
    screened = [(truth, patient.screen_percent) for truth, patient in known if patient.screen_percent is not None]
    return {
        "blast_percent_r": correlation([truth for truth, _ in known], [patient.blast_percent for _, patient in known]),
        "blast_percent_error": mean([abs(patient.blast_percent - truth) for truth, patient in known]),
        "screen_smear_auc": auc(
            [truth >= Rules.aml_percent for truth, _ in screened], [percent for _, percent in screened]
        ),
    }


def place_figures(outcomes: Sequence[Outcome]) -> Figures:
    """Outlines and detection."""
    fields = [(outcome.detection, outcome.sample.patient) for outcome in outcomes if outcome.detection]
    found = [(True, patient) for field, patient in fields for _ in range(field.found)]
    missed = [(False, patient) for field, patient in fields for _ in field.missed]
    false = [(False, patient) for field, patient in fields for _ in field.false]
    exact = [(field.counted == field.found + len(field.missed), patient) for field, patient in fields]
    unlabelled = [o for o in outcomes if not (o.sample.label or o.sample.mask or o.detection)]
    return {
        "cell_dice": _mean(outcomes, lambda outcome: outcome.cell_dice),
        "nucleus_dice": _mean(outcomes, lambda outcome: outcome.nucleus_dice),
        "detection_recall": _share_of_pairs(found + missed),
        "detection_precision": _share_of_pairs(found + false),
        "exact_count": _share_of_pairs(exact),
        "cells_per_unlabelled_image": _mean(unlabelled, lambda outcome: sum(cell.counted for cell in outcome.cells)),
    }


def _screen_figures(blasts: list[Outcome], mature: list[Outcome]) -> Figures:
    """An image without a verdict is wrong on either side."""
    return {
        "screen_sensitivity": _share(blasts, lambda o: o.screen is not None and o.screen >= SCREEN_POSITIVE),
        "screen_specificity": _share(mature, lambda o: o.screen is not None and o.screen < SCREEN_POSITIVE),
        "screen_auc": _blast_auc(blasts + mature, lambda outcome: outcome.screen or 0.0),
    }


def _told_apart(outcome: Outcome) -> bool:
    """The choice between the two alone: the label if it is either of them, else the likelier."""
    if outcome.answer in (Label.BASOPHIL, Label.EOSINOPHIL):
        return outcome.right
    lead = outcome.probabilities.get(Label.BASOPHIL, 0) - outcome.probabilities.get(Label.EOSINOPHIL, 0)
    return lead > 0 if outcome.truth == Label.BASOPHIL else lead < 0


def _blast_auc(outcomes: Sequence[Outcome], score: Callable[[Outcome], float]) -> Estimate | None:
    return auc([outcome.truth in BLASTS for outcome in outcomes], list(map(score, outcomes)), patients_of(outcomes))


def _share(outcomes: Sequence[Outcome], test: Callable[[Outcome], bool]) -> Estimate | None:
    return share(list(map(test, outcomes)), patients_of(outcomes))


def _share_of_pairs(pairs: Sequence[tuple[bool, str | None]]) -> Estimate | None:
    return share([hit for hit, _ in pairs], [patient for _, patient in pairs])


def _mean(outcomes: Sequence[Outcome], value: Callable[[Outcome], float | None]) -> Estimate | None:
    known = [outcome for outcome in outcomes if value(outcome) is not None]
    return mean(np.array(list(map(value, known))), patients_of(known))
