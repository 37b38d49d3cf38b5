"""The ways of finding and naming cells, behind one interface."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # `--help` lists METHODS, and should not wait for numpy
    from analysis.imaging.decoding import Picture
    from analysis.labels import Label
    from analysis.methods.neural import Neural
    from analysis.methods.observer import Observer
    from analysis.methods.scene import Scene
    from analysis.results import Calibration, Findings

METHODS = ("neural", "classical")


class Method(Protocol):
    name: str
    model: str  # the version of the weights
    scope: str  # the limits of what it knows, to print beside its results; empty if there are none to speak of
    labels: tuple[Label, ...]  # the classes that it knows, in the order of each cell's probabilities

    def observer(self, scene: Scene) -> Observer:
        """The method at work on one image, for looking at single places in it."""

    def analyse(self, picture: Picture, calibration: Calibration) -> Findings:
        """The cells of one usable image. Repeatable, and safe to call from several threads."""


def load(name: str) -> Method:
    """A method, ready to use. Call it after any fork: ONNX Runtime's threads do not survive one.

    `name` is one of METHODS, the folder of a trained model, or a site model's file. A classical one may end in a
    variant, as in `classical:paper`. Raises ValueError, saying what to do.
    """
    if name == "neural":
        return shipped()
    if (Path(name) / "finder.onnx").is_file():
        return _neural(Path(name).resolve())
    if Path(name).is_file():
        try:
            with Path(name).open("rb") as file:
                return shipped().at_site(file)
        except OSError as error:
            raise ValueError(f"{name} cannot be opened ({error.strerror}).") from error
    for base, variant in ((name, None), name.rpartition(":")[::2]):  # a folder's own name may hold a colon
        if base == "classical":
            return _classical(None, variant)
        if base and Path(base).is_dir():
            return _classical(Path(base).resolve(), variant)
    raise ValueError(
        f"There is no method {name!r}; choose from {', '.join(METHODS)}, or give a model's folder or file."
    )


def shipped() -> Neural:
    """The `neural` method, which site models build on."""
    return _neural(None)


@cache
def _neural(folder: Path | None) -> Neural:
    from analysis.methods.neural import Neural

    return Neural(folder) if folder else Neural()


@cache
def _classical(folder: Path | None, variant: str | None) -> Method:
    from analysis.methods.classical import Classical, model

    return Classical(model.load(folder or model.SHIPPED, variant))
