"""From the network's probabilities to a label."""

from collections.abc import Mapping

from analysis.labels import LYMPHOCYTES, NEUTROPHILS, Label
from analysis.methods.neural.network import Thresholds

# Doubt between a band and a segmented neutrophil is no doubt that the cell is a neutrophil.
_FAMILIES = (NEUTROPHILS, LYMPHOCYTES, frozenset({Label.METAMYELOCYTE, Label.MYELOCYTE, Label.PROMYELOCYTE}))


def name(probabilities: Mapping[Label, float], thresholds: Thresholds) -> tuple[Label, float, bool]:
    """The label, its confidence, and whether the cell is a possible blast."""
    blast = probabilities[Label.BLAST]
    if blast > thresholds.blast:
        return Label.BLAST, blast, False
    if blast >= thresholds.possible_blast:
        return Label.UNCLASSIFIED, blast, True
    label = max(probabilities, key=probabilities.__getitem__)
    family = next((family for family in _FAMILIES if label in family), {label})
    sure = sum(probabilities.get(member, 0) for member in sorted(family)) >= thresholds.classified
    return label if sure else Label.UNCLASSIFIED, probabilities[label], False
