"""What reviewers say of a smear as a whole: comments, grades, the smudge choice and a manual count."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError

from analysis.labels import LEUKOCYTES, Label
from wbcportal.smears.models import Smear

TALLY, SMUDGES, COMMENT = "tally", "smudges", "comment."  # a comment's name goes on with an id of its own
GRADED = {
    "schistocytes": "Schistocytes",
    "sickle_cells": "Sickle cells",
    "spherocytes": "Spherocytes",
    "teardrop_cells": "Teardrop cells",
    "target_cells": "Target cells",
    "parasites": "Parasites",
    "platelet_clumps": "Platelet clumps",
    "large_platelets": "Large platelets",
}
GRADES = {"none": "none seen", "1+": "1+", "2+": "2+", "3+": "3+"}
SMUDGE_CHOICES = {"apart": "counted apart", "lymphocytes": "counted as lymphocytes"}
NOT_ASSESSED = "not assessed"
LONGEST_COMMENT, LARGEST_TALLY = 4000, 2000


@dataclass(frozen=True)
class Observed:
    values: dict[str, Any]  # by name, oldest first

    @classmethod
    def of(cls, smear: Smear) -> "Observed":
        rows = smear.observations.order_by("pk").values_list("name", "value")
        return cls({name: value for name, value in rows if value is not None})

    @property
    def tally(self) -> dict[Label, int]:
        """Empty unless the differential is a manual one."""
        return {Label(name): count for name, count in self.values.get(TALLY, {}).items()}

    @property
    def smudges_counted(self) -> bool | None:
        return self.values[SMUDGES] == "lymphocytes" if SMUDGES in self.values else None

    @property
    def comments(self) -> list[str]:
        return [text for name, text in self.values.items() if name.startswith(COMMENT)]

    @property
    def grades(self) -> list[list[str]]:
        return [[title, GRADES.get(self.values.get(name, ""), NOT_ASSESSED)] for name, title in GRADED.items()]


def checked(name: str, value: Any) -> tuple[Any, str]:
    """The value as it is stored, and a sentence for the audit trail. None withdraws. Raises ValidationError."""
    if name.startswith(COMMENT):
        return (None, "Removed a comment") if value is None else (_comment(value), "Commented")
    if name == TALLY:
        return (None, "Withdrew the manual count") if value is None else (_tally(value), "Counted by hand")
    if name == SMUDGES:
        return value, f"Smudge cells: {_choice(value, SMUDGE_CHOICES, 'no choice')}"
    if name in GRADED:
        return value, f"{GRADED[name]}: {_choice(value, GRADES, NOT_ASSESSED)}"
    raise ValidationError({"name": f"Choose from {', '.join([*GRADED, SMUDGES, TALLY])}, or {COMMENT}<an id>."})


def _choice(value: Any, choices: dict[str, str], otherwise: str) -> str:
    if value is not None and value not in list(choices):
        raise ValidationError({"value": f"Choose from {', '.join(choices)}."})
    return choices.get(value, otherwise)


def _comment(value: Any) -> str:
    text = value.strip() if isinstance(value, str) else ""
    if not 0 < len(text) <= LONGEST_COMMENT or any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
        raise ValidationError({"value": f"A comment is text, of 1 to {LONGEST_COMMENT:,} characters."})
    return text


def _tally(value: Any) -> dict[str, int]:
    counts = value if isinstance(value, dict) else {}
    if any(name not in list(Label) or type(count) is not int or count < 0 for name, count in counts.items()):
        raise ValidationError({"value": "A manual count gives a whole number for each of its labels."})
    if not any(count for name, count in counts.items() if name in LEUKOCYTES) or sum(counts.values()) > LARGEST_TALLY:
        raise ValidationError({"value": f"A manual count needs a leukocyte, and has at most {LARGEST_TALLY:,} cells."})
    return {name: count for name, count in counts.items() if count}
