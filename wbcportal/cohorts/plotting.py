"""The look of every chart."""

import io
import threading
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

COLOURS = ("#2554b8", "#c46a00")  # blue and orange, which colour-blind readers tell apart
MUTED = "#596071"
STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.titlesize": 9.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "date.converter": "concise",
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
        return f"data:image/svg+xml;base64,{b64encode(self.render('svg')).decode()}"
