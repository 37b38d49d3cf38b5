"""From the three papers' margins to probabilities, and from those to a label."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from analysis.imaging.arrays import Plane
from analysis.labels import Label
from analysis.methods.classical.kinds import MATURE, NO_NUCLEUS
from analysis.methods.classical.machine import Machine

_SURELY_NO_CELL = 0.8


@dataclass(frozen=True, eq=False)
class Margins:
    """What each paper's SVM says of n cells."""

    ensemble: Plane  # [n, classes]
    granules: Plane  # [n, 1], CSRS's CP₂: positive for an eosinophil
    screen: Plane  # [n, 1], the AML screen's: positive for a blast


@dataclass(frozen=True, eq=False)
class Odds:
    """Logistic regressions, fitted on cells that the SVMs had not seen.

    Where CSRS or the screen takes a single input it decides alone; with a second, the ensemble is heard too.
    """

    classes: tuple[Label, ...]  # the ensemble's
    ensemble: Machine
    granules: Machine | None  # None unless both basophils and eosinophils are among the classes
    blast: Machine
    screen: Machine  # the screen's verdict by itself: a blast against a mature cell

    def probabilities(self, margins: Margins) -> dict[Label, Plane]:
        """[n] for each class of the ensemble, and for a blast; they sum to 1."""
        shares = ensemble_shares(self.classes, self.ensemble, margins)
        if self.granules:
            either = shares[Label.EOSINOPHIL] + shares[Label.BASOPHIL]
            eosinophil = _probability(self.granules, granule_evidence(shares, margins))
            shares |= {Label.EOSINOPHIL: either * eosinophil, Label.BASOPHIL: either * (1 - eosinophil)}
        blast = _probability(self.blast, blast_evidence(self.classes, margins))
        shares.pop(Label.BLAST, None)
        rest = (1 - blast) / sum(shares.values())
        return {kind: share * rest for kind, share in shares.items()} | {Label.BLAST: blast}

    def cancerous(self, screen: Plane) -> float:
        """The probability for an image, from the screen's margins, [n, 1], for it or for each of its cells."""
        return float(_probability(self.screen, screen).max())


def ensemble_shares(classes: tuple[Label, ...], odds: Machine, margins: Margins) -> dict[Label, Plane]:
    shares = softmax(odds.margins(margins.ensemble), axis=1).clip(1e-6, 1 - 1e-6)
    return dict(zip(classes, shares.T, strict=True))


def granule_evidence(shares: Mapping[Label, Plane], margins: Margins) -> Plane:
    return np.column_stack([margins.granules, np.log(shares[Label.EOSINOPHIL] / shares[Label.BASOPHIL])])


def blast_evidence(classes: tuple[Label, ...], margins: Margins) -> Plane:
    """The ensemble's part is the blast's lead over its best rival, since in an unfamiliar stain every margin sinks."""
    if Label.BLAST not in classes:
        return margins.screen
    blast = classes.index(Label.BLAST)
    lead = margins.ensemble[:, blast] - np.delete(margins.ensemble, blast, axis=1).max(axis=1)
    return np.column_stack([margins.screen, lead])


def _probability(odds: Machine, evidence: Plane) -> Plane:
    return expit(odds.margins(evidence[:, : len(odds.centre)])[:, 0])


@dataclass(frozen=True)
class Thresholds:
    blast: float  # a blast probability over this is a blast
    possible_blast: float  # a `suspicion` from this up is a possible one
    classified: float  # a mature class needs at least this
    familiar: float  # a cell that resembles no support vector this much is like nothing that was learnt


def suspicion(probabilities: Mapping[Label, float | Plane]) -> float | np.ndarray:
    """The probability of a blast, with half that of a promyelocyte: APL's are blast equivalents, and look alike."""
    return probabilities[Label.BLAST] + probabilities.get(Label.PROMYELOCYTE, 0) / 2


def name(probabilities: Mapping[Label, float], likeness: float, thresholds: Thresholds) -> tuple[Label, float, bool]:
    """The label, its confidence, and whether the cell is a possible blast.

    `platelet` stands for anything that surely has no nucleus. An unfamiliar cell is never named, nor dismissed.
    """
    blast, familiar = probabilities[Label.BLAST], likeness >= thresholds.familiar
    if blast > thresholds.blast and familiar:
        return Label.BLAST, blast, False
    if suspicion(probabilities) >= thresholds.possible_blast or blast >= max(probabilities.values()):
        return Label.UNCLASSIFIED, blast, True
    no_nucleus = sum(probabilities.get(kind, 0) for kind in NO_NUCLEUS)
    if no_nucleus >= _SURELY_NO_CELL and familiar:
        return Label.PLATELET, no_nucleus, False
    likeliest = max(MATURE, key=lambda kind: probabilities.get(kind, 0))
    named = probabilities[likeliest] >= thresholds.classified and familiar
    return likeliest if named else Label.UNCLASSIFIED, probabilities[likeliest], False
