"""The dashboard's charts, for one cohort or for two on the same axes."""

from typing import Any

from wbcportal.cohorts.plotting import COLOURS, Chart
from wbcportal.cohorts.statistics import by_period

Described = dict[str, Any]
DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}


def workload(cohorts: list[Described]) -> Chart:
    period, totals = by_period([cohort["workload"] for cohort in cohorts])

    def draw(figure: Any) -> None:
        axes, width = figure.add_axes((0.11, 0.2, 0.87, 0.75)), 0.85 * DAYS[period] / len(cohorts)
        for place, own in enumerate(totals):
            at = [day.toordinal() - 719163 + place * width for day in own]  # days since 1970, as matplotlib counts
            # One collection draws many times as fast as a bar each.
            corners = [[(x, 0), (x, y), (x + width, y), (x + width, 0)] for x, y in zip(at, own.values(), strict=True)]
            axes.fill(*zip(*(corner for bar in corners for corner in bar), strict=True), color=COLOURS[place], lw=0)
        left, right = axes.get_xlim()
        axes.set(ylabel=f"Smears a {period}", ylim=(0, None), xlim=(min(left, right - 7), right))
        axes.xaxis_date()
        axes.yaxis.get_major_locator().set_params(integer=True, nbins=5)

    return Chart(f"Signed smears a {period}, by the day of collection.", (6, 2.1), draw)


def spreads(cohorts: list[Described], part: str, unit: str) -> Chart:
    """A box from the 25th to the 75th percentile, with whiskers to the 10th and 90th."""
    names = [row["name"] for row in cohorts[0][part]]
    height = 0.55 + 0.3 * len(names)

    def draw(figure: Any) -> None:
        axes, thick = figure.add_axes((0.27, 0.5 / height, 0.7, 1 - 0.55 / height)), 0.7 / len(cohorts)
        for place, cohort in enumerate(cohorts):
            rows = [(at + thick * (place + 0.5) - 0.35, row) for at, row in enumerate(cohort[part]) if row["smears"]]
            at = [y for y, _ in rows]
            for start, end, weight in (("low", "high", 1), ("lower", "upper", 16 * thick)):
                axes.hlines(at, *([row[name] for _, row in rows] for name in (start, end)), COLOURS[place], lw=weight)
            medians = [row["median"] for _, row in rows]
            axes.plot(medians, at, "os"[place], color=COLOURS[place], mfc="white", ms=5, clip_on=False)
        axes.set(xlabel=unit, xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
        axes.set_yticks(range(len(names)), names)

    return Chart(f"The spread, in {unit.lower()}. The table beside it has the values.", (6, height), draw)
