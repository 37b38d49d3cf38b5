"""A plot by matplotlib, for the page and the PDF."""

import io
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wbcportal.cohorts.charts import MUTED, address_of

STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.titlesize": 9.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "text.parse_math": False,
}
_drawing = threading.Lock()  # matplotlib's settings are global


@dataclass(frozen=True)
class Chart:
    description: str  # for those who cannot see it
    inches: tuple[float, float]
    draw: Callable[[Any], None]  # on a matplotlib figure

    def render(self, kind: str) -> bytes:
        from matplotlib import rc_context  # slow to import, and most processes draw nothing
        from matplotlib.figure import Figure

        with _drawing, rc_context(STYLE):  # type: ignore[arg-type]
            figure, file = Figure(self.inches), io.BytesIO()
            self.draw(figure)
            figure.savefig(file, format=kind, dpi=200, transparent=kind == "svg")
        return file.getvalue()

    @property
    def address(self) -> str:
        return address_of(self.render("svg"))
