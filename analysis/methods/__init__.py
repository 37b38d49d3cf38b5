"""The ways of finding and naming cells, behind one interface."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # `--help` lists METHODS, and should not wait for numpy
    from analysis.imaging.decoding import Picture
    from analysis.labels import Label
    from analysis.results import Calibration, Findings

METHODS = ("neural",)


class Method(Protocol):
    name: str
    model: str  # the version of the weights
    scope: str  # the limits of what it knows, to print beside its results; empty if there are none to speak of
    labels: tuple[Label, ...]  # the classes that it knows, in the order of each cell's probabilities

    def analyse(self, picture: Picture, calibration: Calibration) -> Findings:
        """The cells of one usable image. Repeatable, and safe to call from several threads."""


@cache
def load(name: str) -> Method:
    """A method, ready to use. Call it after any fork: ONNX Runtime's threads do not survive one."""
    if name not in METHODS:
        raise ValueError(f"There is no method {name!r}; choose from {', '.join(METHODS)}.")
    from analysis.methods.neural import Neural

    return Neural()
