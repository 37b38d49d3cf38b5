"""The dashboard's charts, for one cohort or for two on the same axes.

They are only bars and lines, and are written as SVG here: matplotlib would take longer than all the rest of the page.
"""

import math
from base64 import b64encode
from dataclasses import dataclass
from datetime import date, timedelta
from html import escape
from typing import Any

from wbcportal.cohorts.statistics import by_period, start_of

Described = dict[str, Any]
COLOURS = ("#2554b8", "#c46a00")  # blue and orange, which colour-blind readers tell apart
MUTED = "#596071"
WIDTH, RIGHT, TOP = 432, 416, 8
DATES = {"day": "%d %b", "week": "%d %b", "month": "%b %Y", "year": "%Y"}


@dataclass(frozen=True)
class Drawing:
    description: str  # for those who cannot see it
    height: float
    parts: list[str]

    @property
    def address(self) -> str:
        frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {self.height}"'
        lettering = f'font-family="system-ui, sans-serif" font-size="9.5" fill="{MUTED}"'
        return address_of(f"<svg {frame} {lettering}>{''.join(self.parts)}</svg>".encode())


def address_of(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def workload(cohorts: list[Described]) -> Drawing:
    period, totals = by_period([cohort["workload"] for cohort in cohorts])
    starts = _every(period, [start for own in totals for start in own])
    ticks, left, bottom = _ticks(max(max(own.values(), default=0) for own in totals)), 56, 132
    slot, unit = (RIGHT - left) / max(len(starts), 7), (bottom - TOP) / ticks[-1]
    parts = [f'<g transform="rotate(-90)">{_text(-(TOP + bottom) / 2, 7, f"Smears a {period}")}</g>']
    parts += [_line(left, TOP, left, bottom), _line(left, bottom, RIGHT, bottom)]
    for tick in ticks:
        y = bottom - tick * unit
        parts += [_line(left - 3, y, left, y), _text(left - 6, y, f"{tick:,}", "end")]
    for at, start in enumerate(starts):
        middle, width = left + (at + 0.5) * slot, 0.85 * slot / len(totals)
        for place, own in enumerate(totals):
            x = middle + (place + 0.5 - len(totals) / 2) * width
            parts.append(_line(x, bottom, x, bottom - own[start] * unit, COLOURS[place], width))
        if not at % math.ceil(len(starts) / 6) and middle < WIDTH - 24:
            parts += [_line(middle, bottom, middle, bottom + 3), _text(middle, bottom + 11, f"{start:{DATES[period]}}")]
    if period in ("day", "week"):
        parts.append(_text(RIGHT, bottom + 24, "–".join(dict.fromkeys(str(start.year) for start in starts)), "end"))
    return Drawing(f"Signed smears a {period}, by the day of collection.", bottom + 30, parts)


def spreads(cohorts: list[Described], part: str, unit: str) -> Drawing:
    """A box from the 25th to the 75th percentile, with whiskers to the 10th and 90th."""
    ticks, pitch = _ticks(max(row["high"] or 0 for cohort in cohorts for row in cohort[part])), 22
    left, bottom, thick = 130, TOP + pitch * len(cohorts[0][part]), 0.7 * pitch / len(cohorts)

    def x(value: float) -> float:
        return left + value * (RIGHT - left) / ticks[-1]

    parts = [_line(left, TOP, left, bottom), _line(left, bottom, RIGHT, bottom)]
    parts.append(_text((left + RIGHT) / 2, bottom + 24, unit))
    for tick in ticks:
        parts += [_line(x(tick), bottom, x(tick), bottom + 3), _text(x(tick), bottom + 11, f"{tick:,}")]
    for at, rows in enumerate(zip(*(cohort[part] for cohort in cohorts), strict=True)):
        middle = TOP + (at + 0.5) * pitch
        parts.append(_text(left - 8, middle, rows[0]["name"], "end"))
        for place, row in enumerate(rows):
            y, colour = middle + (place + 0.5 - len(rows) / 2) * thick, COLOURS[place]
            if row["smears"]:
                parts.append(_line(x(row["low"]), y, x(row["high"]), y, colour, 1))
                parts.append(_line(x(row["lower"]), y, x(row["upper"]), y, colour, 0.75 * thick))
                mark = f'x="{x(row["median"]) - 2.5:.1f}" y="{y - 2.5:.1f}" rx="{0 if place else 3}"'  # ● A, ■ B
                parts.append(f'<rect {mark} width="5" height="5" fill="white" stroke="{colour}"/>')
    return Drawing(f"The spread, in {unit.lower()}. The table beside it has the values.", bottom + 30, parts)


def _every(period: str, starts: list[date]) -> list[date]:
    """From the first to the last, with those in which there was no smear."""
    days = range((max(starts) - (first := min(starts))).days + 1)
    return sorted({start_of(period, first + timedelta(day)) for day in days})


def _ticks(most: float) -> range:
    """From 0 to `most` or beyond, in at most five round steps."""
    steps = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
    step = next(step for step in steps if 5 * step >= most)
    return range(0, max(math.ceil(most / step), 1) * step + 1, step)


def _line(x1: float, y1: float, x2: float, y2: float, colour: str = MUTED, width: float = 0.8) -> str:
    return f'<path d="M{x1:.2f} {y1:.2f}L{x2:.2f} {y2:.2f}" stroke="{colour}" stroke-width="{width:.2f}"/>'


def _text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" dy="0.35em" text-anchor="{anchor}">{escape(words)}</text>'
