"""A smear's cells as the differential reads them."""

from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet

from analysis.labels import BLASTS, Label
from analysis.results import Reading
from wbcportal.smears.models import Cell, Smear

LIVE = Q(superseded=False) | Q(held=True) | ~Q(label="")
CALLED_BLAST = Q(prediction__label__in=BLASTS)
UNDECIDED = Q(label="") & (Q(prediction__possible_blast=True) | Q(held=True) & (Q(superseded=True) | ~CALLED_BLAST))


@dataclass(frozen=True)
class Readings:
    machine: list[Reading]  # as if nobody had relabelled anything
    reviewed: list[Reading]
    doubtful: int  # possible blasts that a person looked at and could not classify


def live_cells(smear: Smear) -> QuerySet[Cell]:
    """Those in the result, on images that are still in the smear."""
    return smear.cells.filter(LIVE, image__exclusion="")


def reviewable_cells(smear: Smear) -> QuerySet[Cell]:
    """The live ones, and those that only a second opinion found."""
    return smear.cells.filter(LIVE | ~Q(opinion=None), image__exclusion="")


def hold_suspects(smear: Smear) -> None:
    """Before a person has the smear analysed again, which must not be a way to make a suspected blast go away."""
    live_cells(smear).filter(CALLED_BLAST | Q(prediction__possible_blast=True)).update(held=True)


def reviewed(predicted: Reading, own: str, held: bool, superseded: bool) -> Reading:
    """A cell as it stands, given a person's `own` label, if any."""
    if own:
        return replace(predicted, label=Label(own), possible_blast=False)
    if held and (superseded or predicted.label not in BLASTS):
        return replace(predicted, label=Label.UNCLASSIFIED, possible_blast=True)
    return predicted


def read(smear: Smear) -> Readings:
    machine, standing, doubtful = [], [], 0
    predicted = (f"prediction__{name}" for name in ("label", "counted", "possible_blast", "apl_score"))
    second = ("opinion__label", "opinion__possible_blast")
    rows = live_cells(smear).values_list("label", "held", "superseded", *predicted, *second)
    for own, held, superseded, label, counted, possible, score, second_label, second_possible in rows:
        reading = Reading(label=Label(label), counted=counted, possible_blast=possible, apl_score=score)
        if not superseded:
            machine.append(reading)
        standing.append(reviewed(reading, own, held, superseded))
        suspected = possible or held or second_possible or label in BLASTS or second_label in BLASTS
        doubtful += bool(suspected) and own == Label.UNCLASSIFIED
    return Readings(machine, standing, doubtful)
