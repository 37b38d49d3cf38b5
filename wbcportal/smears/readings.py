"""A smear's cells as the differential reads them."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet

from analysis.labels import BLASTS, UNREPORTED, Label
from analysis.results import Reading
from wbcportal.smears.models import Cell, Mark, Smear

LIVE = Q(superseded=False) | Q(held=True) | Q(added=True) | ~Q(label="") | ~Q(marks="")


@dataclass(frozen=True)
class Readings:
    machine: list[Reading]  # as if nobody had changed anything
    reviewed: list[Reading]
    doubtful: int  # possible blasts that a person looked at and could not classify
    marks: Counter[Mark]


def found_cells(smear: Smear) -> QuerySet[Cell]:
    """Every view of a cell in the result, on images that are still in the smear."""
    return smear.cells.filter(LIVE, image__exclusion="")


def live_cells(smear: Smear) -> QuerySet[Cell]:
    """Those in the result, each once."""
    return found_cells(smear).filter(repeats=None)


def selected_images(smear: Smear) -> set[int]:
    return set(smear.images.filter(selected=True).values_list("pk", flat=True))


def reviewable_cells(smear: Smear) -> QuerySet[Cell]:
    """The live ones, and those that only a second opinion found."""
    return smear.cells.filter(LIVE | ~Q(opinion=None), repeats=None, image__exclusion="")


def models_used(smear: Smear) -> list[str]:
    """The versions of the weights that found the cells."""
    found = smear.cells.filter(superseded=False, image__exclusion="")
    return sorted(found.values_list("prediction__run__model", flat=True).distinct())


def hold_suspects(smear: Smear) -> None:
    """Before a person has the smear analysed again, which must not be a way to make a suspected blast go away."""
    live_cells(smear).filter(Q(prediction__label__in=BLASTS) | Q(prediction__possible_blast=True)).update(held=True)
    smear.images.filter(may_show_blast=True).update(held=True)


def standing(cell: Cell, selected: Container[int] = ()) -> Reading:
    """A cell as it stands, after all that people have done to it. Those of `selected` images are not counted."""
    assert cell.prediction
    reading = _reviewed(cell.prediction.reading, cell.label, cell.held, cell.superseded, cell.added)
    return reading.uncounted() if cell.image_id in selected else reading


def _reviewed(predicted: Reading, own: str, held: bool, superseded: bool, added: bool) -> Reading:
    if added:
        # Someone saw a cell here, so no analysis's "no cell" is the last word.
        label = Label.UNCLASSIFIED if predicted.label in UNREPORTED else predicted.label
        predicted = replace(predicted, label=label, counted=True)
    if own:
        return replace(predicted, label=Label(own), possible_blast=False)
    if held and (superseded or predicted.label not in BLASTS):
        return replace(predicted, label=Label.UNCLASSIFIED, possible_blast=True)
    return predicted


def read(smear: Smear) -> Readings:
    machine, reviewed, doubtful, marked = [], [], 0, Counter[Mark]()
    predicted = (f"prediction__{name}" for name in ("label", "counted", "possible_blast", "apl_score"))
    second = ("opinion__label", "opinion__possible_blast")
    rows = live_cells(smear).values_list("image", "label", "held", "superseded", "added", "marks", *predicted, *second)
    selected = selected_images(smear)
    for image, own, held, superseded, added, marks, label, counted, possible, score, *second_says in rows:
        reading = Reading(label=Label(label), counted=counted, possible_blast=possible, apl_score=score)
        stands, (second_label, second_possible) = _reviewed(reading, own, held, superseded, added), second_says
        if image in selected:
            reading, stands = reading.uncounted(), stands.uncounted()
        if not superseded:
            machine.append(reading)
        reviewed.append(stands)
        suspected = possible or held or second_possible or label in BLASTS or second_label in BLASTS
        doubtful += bool(suspected) and own == Label.UNCLASSIFIED
        if marks:
            marked.update(map(Mark, marks.split()))
    return Readings(machine, reviewed, doubtful, marked)
