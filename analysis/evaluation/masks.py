"""True masks from their files, and a method's outlines as masks."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from analysis.datasets import DatasetError
from analysis.imaging.arrays import Mask
from analysis.imaging.decoding import Refused, decode
from analysis.results import Cell

_CYTOPLASM, _NUCLEUS = 64, 192  # halfway to 128 and to 255, so that a mask survives lossy saving


def read_mask(path: Path, size: tuple[int, int] | None = None) -> tuple[Mask, Mask]:
    """The whole cells and the nuclei. `size` is the image's width and height. Raises DatasetError."""
    try:
        levels = decode(path.read_bytes()).pixels[..., 0]
    except (Refused, OSError) as error:
        raise DatasetError(f"{path}: {error}") from error
    height, width = levels.shape
    if size and size != (width, height):
        raise DatasetError(f"{path} is {width}×{height} and its image {size[0]}×{size[1]}; save both at one size.")
    if 0 < levels.max() < _CYTOPLASM:
        raise DatasetError(f"{path} is nearly black; save it with 128 for cytoplasm and 255 for the nucleus.")
    return levels >= _CYTOPLASM, levels >= _NUCLEUS


def paint(cells: Sequence[Cell], shape: tuple[int, ...]) -> tuple[Mask, Mask]:
    """The whole cells and the nuclei, as [height, width] masks."""
    bodies, nuclei = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    for cell in cells:  # one at a time, since OpenCV leaves a hole where the polygons of one call overlap
        cv2.fillPoly(bodies, [cell.outline], (1,))
        if cell.nucleus:
            cv2.fillPoly(nuclei, cell.nucleus, (1,))
    return bodies > 0, nuclei > 0
