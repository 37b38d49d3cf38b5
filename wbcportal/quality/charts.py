"""The validation's plots."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wbcportal.cohorts.charts import COLOURS, MUTED
from wbcportal.quality.drift import Month
from wbcportal.quality.plotting import Chart
from wbcportal.quality.validation import Percentages

ACROSS = 4
DOTS = {"color": COLOURS[0], "alpha": 0.55, "linestyle": "", "marker": "o", "markersize": 3.5, "markeredgewidth": 0}
DOTS["rasterized"] = True  # as shapes, thousands of them make megabytes of SVG


def _panels(figure: Any, classes: list[Percentages], across: str, up: str) -> Iterator[tuple[Any, Percentages]]:
    grid = figure.add_gridspec(2, ACROSS, left=0.085, right=0.985, bottom=0.13, top=0.93, wspace=0.36, hspace=0.46)
    figure.supxlabel(across, fontsize=9)
    figure.supylabel(up, fontsize=9, x=0.005)
    for at, each in enumerate(classes):
        axes = figure.add_subplot(grid[at], title=each.name)
        axes.locator_params(nbins=4)
        yield axes, each


def regressions(classes: list[Percentages], reference: str) -> Chart:
    def draw(figure: Any) -> None:
        for axes, each in _panels(figure, classes, f"{reference}, %", "Machine, %"):
            ends = np.array([0, 1.05 * max([*each.reference, *each.machine, 1])])
            axes.plot(ends, ends, ":", color=MUTED, lw=1)
            if fit := each.regression:
                axes.plot(ends, fit.intercept.value + fit.slope.value * ends, color=COLOURS[1], lw=1.3)
            axes.plot(each.reference, each.machine, clip_on=False, **DOTS)
            axes.set(xlim=ends, ylim=ends)

    return Chart("Each class's percentage by the machine against the reference, a dot a smear.", (8, 4.2), draw)


def differences(classes: list[Percentages], reference: str) -> Chart:
    def draw(figure: Any) -> None:
        for axes, each in _panels(figure, classes, "Mean of the two, %", f"Machine less {reference.lower()}, points"):
            x, y = np.array(each.reference), np.array(each.machine)
            axes.axhline(0, ls=":", color=MUTED, lw=1)
            if limits := each.limits:
                for line, style in ((limits.bias, "-"), (limits.lower, "--"), (limits.upper, "--")):
                    axes.axhline(line.value, ls=style, color=COLOURS[1], lw=1.1)
            axes.plot((x + y) / 2, y - x, **DOTS)

    return Chart("Each class's difference against its mean, a dot a smear.", (8, 4.2), draw)


def monthly(months: list[Month]) -> Chart:
    def draw(figure: Any) -> None:
        axes = figure.add_axes((0.085, 0.16, 0.9, 0.79), ylabel="Agreement, %")
        at, values = np.arange(len(months)), np.array([100 * month.agreement for month in months])
        axes.errorbar(at, values, [196 * month.error for month in months], fmt="o-", color=COLOURS[0], ms=4, lw=1)
        drifted = [month.drifted for month in months]
        axes.plot(at[drifted], values[drifted], "v", color=COLOURS[1], ms=10)
        step = -(-len(months) // 9)
        axes.set_xticks(at[::step], [f"{month.start:%b %Y}" for month in months[::step]])
        axes.set(xlim=(-0.5, len(months) - 0.5), ylim=(min(axes.get_ylim()[0], 90), 100.5))

    return Chart("Agreement by month. The table below has the values.", (8, 2.2), draw)
