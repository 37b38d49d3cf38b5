"""A cell once it has an outline, which all three papers then measure."""

from dataclasses import dataclass, field

from analysis.imaging.arrays import Mask
from analysis.methods.classical.description import Description
from analysis.methods.window import Window


@dataclass(frozen=True, eq=False)
class Outlined:
    window: Window
    body: Mask  # the whole cell, at the window's size
    nucleus: Mask
    _described: list[Description] = field(default_factory=list, init=False, repr=False)

    @property
    def description(self) -> Description:
        """Made once. Python 3.11's cached_property would describe one cell at a time, in all threads together."""
        if not self._described:
            self._described.append(Description(self.window, self.body, self.nucleus))
        return self._described[0]
