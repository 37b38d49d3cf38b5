"""Probabilities and thresholds, from the margins of cells that the SVMs had not seen."""

import numpy as np

from analysis.imaging.arrays import Mask, Plane
from analysis.labels import Label
from analysis.methods.classical import judging
from analysis.methods.classical.judging import Margins, Odds, Thresholds
from analysis.methods.classical.kinds import MATURE
from analysis.methods.classical.machine import Machine
from analysis.methods.classical.variants import Variant
from analysis.training.classical.svms import logistic
from analysis.training.classical.table import GRANULAR, Table

# A healthy adult's 100 cells. Data sets hold far more of the rare kinds than blood does.
NORMAL_SMEAR = dict(zip(MATURE, (60, 30, 6, 3, 1), strict=True))
FALSE_BLASTS, FALSE_POSSIBLE_BLASTS = 0.03, 0.25  # the shares of normal smears that may be flagged

_BLAST_LIMITS, _POSSIBLE_LIMITS = (0.4, 0.95), (0.15, 0.4)  # so that no data set can switch either flag off
_CLASSIFIED = 0.5
_UNFAMILIAR = 0.002  # the share of the training rows that are called so


def fit_odds(
    table: Table, margins: Margins, classes: tuple[Label, ...], variant: Variant, screen: Machine | None
) -> Odds:
    """`screen` is the calibration of a screen that was trained elsewhere, for a table without blasts."""
    targets, blasts = table.kind[:, None] == np.array(classes), table.kind == Label.BLAST
    known = targets.any(axis=1)
    ensemble = logistic(margins.ensemble[known], targets[known].argmax(axis=1))
    shares = judging.ensemble_shares(classes, ensemble, margins)
    granules = None
    if set(GRANULAR) <= set(classes):
        rows, evidence = table.among(GRANULAR), judging.granule_evidence(shares, margins)
        granules = logistic(evidence[rows, : 1 + variant.csrs.outlined], table.kind[rows] == Label.EOSINOPHIL)
    if screen:
        return Odds(classes, ensemble, granules, screen, screen)
    rows = blasts | (table.among(MATURE) & table.beside_blasts())
    screen = logistic(margins.screen[rows], blasts[rows])
    blast = logistic(judging.blast_evidence(classes, margins), blasts) if Label.BLAST in classes else screen
    return Odds(classes, ensemble, granules, blast, screen)


def normal_cells(table: Table) -> Plane:
    """How often each row would appear in a normal smear.

    In a leukaemic patient a "lymphocyte" may well be a blast, so the cells come from the sources that have no blasts;
    failing that, from such smears; failing that, from all.
    """
    expected = np.zeros(len(table.kind), np.float32)
    healthy_source = ~np.isin(table.source, table.source[table.kind == Label.BLAST])
    for kind, count in NORMAL_SMEAR.items():
        rows = table.kind == kind
        rows = next((rows & healthy for healthy in (healthy_source, table.blast_free) if (rows & healthy).any()), rows)
        expected[rows] = count / max(int(rows.sum()), 1)
    return expected


def false_alarms(flagged: Mask, expected: Plane) -> float:
    """The share of normal smears with at least one flagged cell."""
    return float(-np.expm1(-expected[flagged].sum()))


def threshold(scores: Plane, expected: Plane, allowed: float) -> float:
    """The least score above which the `false_alarms` are within what is allowed."""
    order = np.argsort(-scores)
    too_many = -np.expm1(-expected[order].cumsum()) > allowed
    return float(scores[order][too_many.argmax()]) if too_many.any() else 0.0


def fit_thresholds(table: Table, probabilities: dict[Label, Plane], likeness: Plane) -> Thresholds:
    expected = normal_cells(table)
    blast = threshold(probabilities[Label.BLAST], expected, FALSE_BLASTS)
    possible = threshold(np.asarray(judging.suspicion(probabilities)), expected, FALSE_POSSIBLE_BLASTS)
    return Thresholds(
        blast=round(float(np.clip(blast, *_BLAST_LIMITS)), 3),
        possible_blast=round(float(np.clip(possible, *_POSSIBLE_LIMITS)), 3),
        classified=_CLASSIFIED,
        familiar=round(float(np.quantile(likeness, _UNFAMILIAR)), 4),
    )
