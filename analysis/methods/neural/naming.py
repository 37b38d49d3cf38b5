"""From the network's probabilities to a label."""

from collections.abc import Mapping

from analysis.labels import LYMPHOCYTES, NEUTROPHILS, Label
from analysis.methods.neural.network import Thresholds

# Doubt between a band and a segmented neutrophil is no doubt that the cell is a neutrophil.
_FAMILIES = (NEUTROPHILS, LYMPHOCYTES, frozenset({Label.METAMYELOCYTE, Label.MYELOCYTE, Label.PROMYELOCYTE}))


def name(probabilities: Mapping[Label, float], thresholds: Thresholds) -> tuple[Label, float, bool]:
    """The label, its confidence, and whether the cell is a possible blast."""
    blast, top = probabilities[Label.BLAST], max(probabilities.values())
    if blast > thresholds.blast:
        return Label.BLAST, blast, False
    if blast >= thresholds.possible_blast or blast == top:
        return Label.UNCLASSIFIED, blast, True
    for label in sorted(probabilities, key=probabilities.__getitem__, reverse=True):
        family = next((family for family in _FAMILIES if label in family), {label})
        if sum(value for member, value in probabilities.items() if member in family) >= thresholds.classified:
            return label, probabilities[label], False
    return Label.UNCLASSIFIED, top, False
