"""Counting a cell once, however many of a smear's images show it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from analysis.imaging.fingerprints import Pair, are_one_cell, is_cut, promising_pairs
from analysis.labels import BLASTS, IMMATURE_GRANULOCYTES, UNREPORTED, Label
from analysis.results import Reading
from analysis.threads import in_parallel

_AT_A_STRETCH = 500  # pairs
_BLAST, _POSSIBLE_BLAST, _NO_BLAST = range(3)
_UNUSUAL = IMMATURE_GRANULOCYTES | {Label.UNCLASSIFIED, Label.ABNORMAL_LYMPHOCYTE}
_ALARM = (
    dict.fromkeys(Label, len(Label))
    | {label: rank for rank, label in enumerate(Label) if label in _UNUSUAL}
    | {Label.ABNORMAL_PROMYELOCYTE: -1}  # of the blasts, it alone raises the APL flag
    | dict.fromkeys([Label.SMUDGE, *UNREPORTED], len(Label) + 1)
)


@dataclass(frozen=True, eq=False)
class View:
    """A cell as one image shows it."""

    fingerprint: bytes
    reading: Reading
    confidence: float
    reviewed: bool = False  # a person has labelled, marked or added it

    @property
    def suspicion(self) -> int:
        if self.reading.label in BLASTS:
            return _BLAST
        return _POSSIBLE_BLAST if self.reading.possible_blast else _NO_BLAST

    @property
    def rank(self) -> tuple[int, bool, int, bool, float, bytes]:
        """The lowest stands for the cell: the most alarming view, and of equals the best."""
        alarm, cut = _ALARM[self.reading.label], is_cut(self.fingerprint)
        return self.suspicion, not self.reviewed, alarm, cut, -self.confidence, self.fingerprint


def same_cells(
    fingerprints: Sequence[bytes], images: Sequence[Hashable], meanwhile: Callable[[], None] = lambda: None
) -> list[list[int]]:
    """For each cell that several images show, the places of its views in these lists.

    Thousands of cells take seconds, so `meanwhile` is called now and then.
    """

    def tried(pair: Pair) -> tuple[int, int, bool]:
        return pair.one, pair.other, are_one_cell(fingerprints[pair.one], fingerprints[pair.other], pair.warp)

    cells = [[index] for index in range(len(images))]
    for done, (one, other, alike) in enumerate(in_parallel(tried, promising_pairs(fingerprints, images)), 1):
        if not done % _AT_A_STRETCH:
            meanwhile()
        few, many = sorted([cells[one], cells[other]], key=len)
        if alike and few is not many and {images[index] for index in few}.isdisjoint(images[index] for index in many):
            many += few
            for index in few:
                cells[index] = many
    return [sorted(cell) for index, cell in enumerate(cells) if len(cell) > 1 and cell[0] == index]


def to_drop(views: Sequence[View]) -> dict[View, View]:
    """Of one cell's views, each to drop, with the one that stands for it.

    The cell keeps its place in the count. So a view that is not counted stays beside it, if only that one suspects a
    blast, or a person has given it a more alarming label.
    """
    ranked = sorted(views, key=lambda view: view.rank)
    counted = [view for view in ranked if view.reading.counted] or ranked
    kept, first = counted[0], ranked[0]
    graver = first.reviewed and _ALARM[first.reading.label] < _ALARM[kept.reading.label]
    staying = [kept, first] if first.suspicion < kept.suspicion or graver else [kept]
    return {view: kept for view in views if view not in staying}
