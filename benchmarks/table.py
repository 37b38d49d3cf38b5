"""The one table, and its place in the docs."""

import re
from dataclasses import dataclass, field
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"
PLACE = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- end of table -->)", re.DOTALL)
HEADER = ["Feature", "Through", "Usual size", "Time", "Memory", "Time at 10×", "Memory", "Growth", "Gap"]
QUICK = 0.3  # seconds, for an everyday page
LEEWAY, NOISE = 1.25, 0.05  # growth is marked when it is beyond both, as a factor and in seconds


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float


@dataclass
class Row:
    feature: str
    interface: str
    size: str = ""  # the usual one
    job: int = 10  # how many times as much there is to do at ten times the size
    everyday: bool = False
    timings: dict[int, Timing | None] = field(default_factory=dict)  # by scale; None if it failed

    @property
    def failed(self) -> bool:
        return None in self.timings.values()

    def cells(self) -> list[str]:
        usual, tenfold = self.timings.get(1), self.timings.get(10)
        allowed = usual and max(LEEWAY * self.job * usual.seconds, self.job * usual.seconds + NOISE)
        gaps = {
            "failed": self.failed,
            "outgrows its job": usual and tenfold and tenfold.seconds > allowed,
            "over 300 ms": self.everyday and any(each and each.seconds > QUICK for each in (usual, tenfold)),
        }
        growth = f"{tenfold.seconds / usual.seconds:.1f}×" if usual and tenfold else ""
        marks = ", ".join(f"**{gap}**" for gap, holds in gaps.items() if holds)
        return [self.feature, self.interface, self.size, *_figures(usual), *_figures(tenfold), growth, marks]


def _figures(timing: Timing | None) -> list[str]:
    if not timing:
        return ["", ""]
    seconds = timing.seconds
    return [f"{1000 * seconds:.0f} ms" if seconds < 0.9995 else f"{seconds:.1f} s", f"{timing.megabytes:,.0f} MB"]


def markdown(rows: list[Row], *, aligned: bool = False) -> str:
    lines = [HEADER, ["---"] * 3 + ["--:"] * 5 + ["---"], *(row.cells() for row in rows)]
    widths = [max(map(len, column)) * aligned for column in zip(*lines, strict=True)]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def write(rows: list[Row]) -> None:
    before, after = PLACE.split(PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(f"{before}\n{markdown(rows)}\n{after}", encoding="utf-8")
