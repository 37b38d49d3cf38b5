"""A whole slide from its file to its cells, in the rounds that the portal takes too."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from analysis.imaging.decoding import Picture, Refused
from analysis.imaging.slides.files import DAMAGED, is_slide
from analysis.imaging.slides.monolayer import Unusable
from analysis.imaging.slides.regions import Region, read_region
from analysis.imaging.slides.scan import checked_size, opened
from analysis.imaging.slides.search import Search
from analysis.imaging.survey import survey
from analysis.labels import LEUKOCYTES
from analysis.results import Calibration, Cell, Findings, Survey
from analysis.sources import Source
from analysis.threads import in_parallel

Examine = Callable[[Picture, Survey, Calibration], Findings]


@dataclass
class SlideCount:
    width: int
    height: int
    message: str = ""  # how the search ended, or why the slide is unusable
    calibration: Calibration | None = None  # None if it is
    findings: dict[Region, Findings] = field(default_factory=dict)
    damaged: list[Region] = field(default_factory=list)

    @property
    def cells(self) -> list[Cell]:
        """In the slide's pixels."""
        return [_moved(cell, *region.box[:2]) for region, found in self.findings.items() for cell in found.cells]

    @property
    def leukocytes(self) -> int:
        return sum(
            cell.counted and cell.label in LEUKOCYTES for found in self.findings.values() for cell in found.cells
        )

    def as_json(self) -> list[dict[str, Any]]:
        problems = {region: found.problem for region, found in self.findings.items()}
        problems |= dict.fromkeys(self.damaged, DAMAGED)
        return [{"square": list(region.square), "message": problem} for region, problem in problems.items()]


def holds_slide(source: Source) -> bool:
    try:
        with source.open() as file:
            return is_slide(file)
    except (Refused, OSError):  # which whoever reads it will say
        return False


def count_slide(path: Path, examine: Examine, target: int) -> SlideCount:
    """Raises Refused."""
    if not path.is_file():
        raise Refused("A slide cannot be read inside an archive; unpack it.")
    count = SlideCount(*checked_size(path))
    with opened(path) as scan:
        try:
            search = Search.begin(scan)
        except Unusable as reason:
            return replace(count, message=str(reason))
        while not search.is_over(counted := count.leukocytes, target):
            search, regions = search.next_round(scan, counted, target)
            found = in_parallel(partial(_findings, path, examine, search.calibration), regions)
            for region, findings in zip(regions, found, strict=True):
                if findings:
                    count.findings[region] = findings
                else:
                    count.damaged.append(region)
    return replace(count, message=search.outcome(counted, target), calibration=search.calibration)


def _findings(path: Path, examine: Examine, calibration: Calibration, region: Region) -> Findings | None:
    try:
        picture = read_region(path, region)
    except Refused:
        return None
    return examine(picture, survey(picture), calibration)


def _moved(cell: Cell, x: int, y: int) -> Cell:
    x0, y0, x1, y1 = cell.box
    outline, *nucleus = (ring + (x, y) for ring in [cell.outline, *cell.nucleus])  # noqa: RUF005
    return replace(cell, box=(x0 + x, y0 + y, x1 + x, y1 + y), outline=outline, nucleus=nucleus)
