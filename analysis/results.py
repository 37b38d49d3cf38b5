"""What the stages of an analysis hand to each other. Coordinates are [x, y] pixels of the upright image."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analysis.labels import Label

Box = tuple[int, int, int, int]  # x0, y0, x1, y1
Ring = NDArray[np.int32]  # [n, 2], a closed outline
PROFILES = (0.01, 2.0)  # the µm a pixel that a microscope can have
SLIDE_TARGET, SLIDE_TARGETS = 400, (20, 2000)  # leukocytes to count on a whole slide: by default, and the range


class Layout(StrEnum):
    AUTO = "auto"
    FIELDS = "fields"
    SINGLE_CELLS = "single-cells"


@dataclass(frozen=True)
class Survey:
    """What one image says about itself before its scale is known. Lengths are pixels; every field is plain JSON."""

    width: int
    height: int
    problem: str | None = None  # set when the image is unusable: the reason, and what to do
    red_cells: int = 0  # how many could be measured
    red_cell_diameter: float | None = None  # their median
    nucleus_diameter: float | None = None  # of a disc as large as a typical white cell's nucleus
    centred: bool = False  # whether a nucleus lies in the middle, as in an analyser's export
    blur: float = 0.0  # the standard deviation of the Gaussian that would blur an edge as much
    softer_blur: float = 0.0  # the same, in the softer parts of a field
    glass: float = 1.0  # the share of the slide that is bare
    margin_width: int = 0  # how much of the width is a margin, or a caption's strip
    margin_height: int = 0
    plain: bool = False  # it shows the slide and nothing else: no margin, surround or print

    @property
    def shown(self) -> tuple[int, int]:
        """The width and height within the margins."""
        return self.width - self.margin_width, self.height - self.margin_height


@dataclass(frozen=True)
class Calibration:
    """What the whole smear says about one of its images. The image's cells are outdated once this changes."""

    microns_per_pixel: float
    layout: Layout  # never AUTO
    scale_from: str  # "red cells", "white cells", "the microscope's profile" or "the scanner"
    contradicted: bool = False  # the red cells show that the profile is another objective's, or another image size's


@dataclass(frozen=True, kw_only=True)
class Reading:
    """All that the differential and the flags need to know about a cell."""

    label: Label
    counted: bool = True  # False for a neighbour in an analyser's export, or a cell mostly beyond the edge
    possible_blast: bool = False  # `unclassified`, and waiting for a person's decision
    apl_score: float | None = None  # 0 to 1; it means something only on blasts and promyelocytes

    def uncounted(self) -> Self:
        """It still raises flags."""
        return replace(self, counted=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class Cell(Reading):
    """A cell as a method found it."""

    box: Box
    outline: Ring
    nucleus: list[Ring]
    confidence: float
    probabilities: NDArray[np.float32]  # in the order of the method's `labels`
    embedding: NDArray[np.float16] | None = None
    fingerprint: bytes = b""  # see `imaging.fingerprints`


@dataclass(frozen=True)
class Findings:
    """The cells of one image, or why it can give none."""

    cells: list[Cell]
    problem: str | None = None  # set when the image is unusable: the reason, and what to do
    screen: float | None = None  # the AML screen's probability that the image is cancerous; positive from 0.5
    may_show_blast: bool = False  # though it is unusable
