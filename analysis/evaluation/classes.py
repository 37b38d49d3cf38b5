"""The names under which a truth and an answer are compared."""

from analysis.labels import BLASTS, IMMATURE_GRANULOCYTES, LYMPHOCYTES, NEUTROPHILS, UNREPORTED, Label

MISSED, UNUSABLE, REFUSED = "missed", "unusable", "refused"  # the answers for an image that gave no cell
IMMATURE = "immature_granulocyte"

MATURE = NEUTROPHILS | LYMPHOCYTES | {Label.MONOCYTE, Label.EOSINOPHIL, Label.BASOPHIL}

_GROUPS: dict[str, str] = {
    **dict.fromkeys(BLASTS, Label.BLAST),
    **dict.fromkeys(IMMATURE_GRANULOCYTES, IMMATURE),
    **dict.fromkeys(NEUTROPHILS, Label.NEUTROPHIL),
    **dict.fromkeys(LYMPHOCYTES | {Label.PLASMA_CELL}, Label.LYMPHOCYTE),
}

NON_ANSWERS = (str(Label.UNCLASSIFIED), MISSED, UNUSABLE, REFUSED)
ORDER = (str(Label.BLAST), IMMATURE, *(str(label) for label in Label if label not in NON_ANSWERS), *NON_ANSWERS)


def ungrouped(truth: Label, answer: str) -> tuple[str, str]:
    """The two names to compare, which are equal when the answer is right."""
    nothing_found = answer in (MISSED, UNUSABLE, Label.ARTEFACT)
    if (truth in UNREPORTED and nothing_found) or (truth == Label.NEUTROPHIL and answer in NEUTROPHILS):
        answer = truth
    return str(truth), str(answer)


def grouped(truth: Label, answer: str) -> tuple[str, str]:
    """The same, with each family of classes as one."""
    one, other = (str(_GROUPS.get(name, name)) for name in ungrouped(truth, answer))
    return one, other


def spoken(name: str) -> str:
    """A class, a group or a non-answer as a report prints it."""
    return Label(name).text if name in set(Label) else name.replace("_", " ").capitalize()
