"""From the network's probabilities to a label."""

from collections.abc import Mapping, Set

from analysis.labels import BLASTS, IMMATURE_GRANULOCYTES, LYMPHOCYTES, NEUTROPHILS, Label
from analysis.methods.neural.model import Thresholds

# Doubt between a band and a segmented neutrophil is no doubt that the cell is a neutrophil.
_FAMILY_OF = {label: family for family in (NEUTROPHILS, LYMPHOCYTES, IMMATURE_GRANULOCYTES) for label in family}


def meant_by(label: Label) -> Set[Label]:
    """The network's classes that a person's label allows, if it has any of them."""
    return {Label.BLAST} if label in BLASTS else NEUTROPHILS if label is Label.NEUTROPHIL else {label}


def family_odds(odds: Mapping[Label, float], label: Label) -> float:
    return sum(odds.get(member, 0) for member in _FAMILY_OF.get(label, (label,)))


def name(odds: Mapping[Label, float], thresholds: Thresholds, *, strange: bool = False) -> tuple[Label, float, bool]:
    """The label, its confidence, and whether the cell is a possible blast. Being strange never hides a blast."""
    blast, likely = odds[Label.BLAST], (label for label, chance in odds.items() if chance > 0.01)
    best = max(likely, key=lambda label: (family_odds(odds, label), odds[label]))
    if blast > thresholds.blast:
        return Label.BLAST, blast, False
    if blast >= thresholds.possible_blast or blast == max(odds.values()):
        return Label.UNCLASSIFIED, blast, True
    # APL's cells count as blasts, but the labels file them under either name, so their probability is split.
    # Doubt between a promyelocyte and its later stages is ordinary maturation.
    either = blast + (0 if best in (Label.MYELOCYTE, Label.METAMYELOCYTE) else odds.get(Label.PROMYELOCYTE, 0))
    if strange or family_odds(odds, best) < thresholds.classified:
        return Label.UNCLASSIFIED, odds[best], either >= thresholds.possible_blast / 2
    if either >= thresholds.possible_blast and best != Label.PROMYELOCYTE:
        return Label.UNCLASSIFIED, either, True
    return best, odds[best], False
