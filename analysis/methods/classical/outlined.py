"""A cell once it has an outline, which all three papers then measure."""

from dataclasses import dataclass
from functools import cached_property

from analysis.imaging.arrays import Mask
from analysis.methods.classical.description import Description
from analysis.methods.window import Window


@dataclass(frozen=True, eq=False)
class Outlined:
    window: Window
    body: Mask  # the whole cell, at the window's size
    nucleus: Mask

    @cached_property
    def description(self) -> Description:
        return Description(self.window, self.body, self.nucleus)
