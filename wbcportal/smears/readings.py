"""A smear's cells as the differential reads them."""

from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet

from analysis.labels import Label
from analysis.results import Reading
from wbcportal.smears.models import Cell, Smear

LIVE = Q(superseded=False) | ~Q(label="")


@dataclass(frozen=True)
class Readings:
    machine: list[Reading]  # as if nobody had relabelled anything
    reviewed: list[Reading]
    doubtful: bool  # a person looked at a possible blast and could not classify it


def live_cells(smear: Smear) -> QuerySet[Cell]:
    """Those that the latest analysis found or a person labelled, on images that are still in the smear."""
    return smear.cells.filter(LIVE, image__exclusion="")


def read(smear: Smear) -> Readings:
    machine, reviewed, doubtful = [], [], False
    predicted = (f"prediction__{name}" for name in ("label", "counted", "possible_blast", "apl_score"))
    for own, superseded, label, counted, possible, score in live_cells(smear).values_list(
        "label", "superseded", *predicted
    ):
        reading = Reading(label=Label(label), counted=counted, possible_blast=possible, apl_score=score)
        if not superseded:
            machine.append(reading)
        reviewed.append(replace(reading, label=Label(own), possible_blast=False) if own else reading)
        doubtful |= possible and own == Label.UNCLASSIFIED
    return Readings(machine, reviewed, doubtful)
