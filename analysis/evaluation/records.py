"""What a method made of each image and smear, beside the truth. The records hold no pixels."""

from dataclasses import dataclass, field

from analysis.datasets import Sample
from analysis.evaluation import classes
from analysis.flags import Flags
from analysis.labels import BLASTS, Label
from analysis.results import Box, Calibration, Cell


@dataclass(frozen=True)
class Detection:
    """A field's cells against its true boxes."""

    found: int  # true boxes that have a cell
    missed: list[Box]
    false: list[Box]  # counted cells that have no true box
    counted: int


@dataclass(frozen=True)
class Outcome:
    sample: Sample
    status: str = "ok"  # or "unusable", or "refused"
    message: str | None = None
    repeated: bool = False  # the same bytes as an earlier image of its smear, whose result it shares
    calibration: Calibration | None = None
    cells: list[Cell] = field(default_factory=list)
    subject: Cell | None = None  # the cell that the sample's label is about
    probabilities: dict[Label, float] = field(default_factory=dict)  # the subject's
    screen: float | None = None  # the probability that the whole image shows AML, from a method that screens
    cell_dice: float | None = None
    nucleus_dice: float | None = None
    detection: Detection | None = None

    @property
    def truth(self) -> Label | None:
        """The label, unless there is none or it says that the labeller could not tell."""
        return None if self.sample.label == Label.UNCLASSIFIED else self.sample.label

    @property
    def answer(self) -> str:
        """The subject's label, or why there is none."""
        if self.subject:
            return self.subject.label
        return classes.MISSED if self.status == "ok" else self.status

    @property
    def right(self) -> bool:
        """Whether the answer is in the true class's group."""
        return self.truth is not None and len(set(classes.grouped(self.truth, self.answer))) == 1

    @property
    def blast_probability(self) -> float:
        return sum(value for label, value in self.probabilities.items() if label in BLASTS)


@dataclass(frozen=True)
class Smear:
    """Images that were analysed together. It is a real smear if they are one patient's."""

    outcomes: list[Outcome]
    flags: Flags
    diagnosis: str | None = None

    @property
    def patient(self) -> str | None:
        return self.outcomes[0].sample.patient

    @property
    def source(self) -> str:
        return self.outcomes[0].sample.source

    @property
    def distinct(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.repeated]
