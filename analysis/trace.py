"""The pictures and measurements that a computation leaves on its way, for a cell's "How this was measured" view."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Rgb

_SIDE = 320  # pixels; smaller pictures are enlarged without smoothing, so that each shows the pixels that were used
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_PALETTE = np.array([(245, 245, 245), (230, 159, 0), (86, 180, 233), (0, 60, 130), (0, 158, 115)], np.uint8)


@dataclass(frozen=True, eq=False)
class Stage:
    group: str  # the paper or the part of the method that it belongs to
    title: str
    note: str  # one sentence, for laboratory staff
    pixels: Rgb


@dataclass(eq=False)
class Trace:
    stages: list[Stage] = field(default_factory=list)
    measurements: list[tuple[str, str]] = field(default_factory=list)  # a name, and its value with the unit

    def show(self, group: str, title: str, note: str, picture: np.ndarray) -> None:
        """Add an RGB picture as it is, or a mask or plane in greys from its least value to its greatest."""
        pixels = picture if picture.ndim == 3 else greys(picture)
        zoom = max(1, _SIDE // max(pixels.shape[:2]))
        self.stages.append(Stage(group, title, note, pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)))


def greys(plane: np.ndarray) -> Rgb:
    values = plane.astype(np.float32)
    levels = 255 * (values - values.min()) / max(float(np.ptp(values)), 1e-6)
    return np.dstack([levels.round().astype(np.uint8)] * 3)


def coloured(labels: np.ndarray) -> Rgb:
    """Small whole numbers as white, orange, light blue, dark blue and green."""
    return _PALETTE[labels % len(_PALETTE)]


def parts(body: Mask, nucleus: Mask) -> Rgb:
    """The cytoplasm in light blue and the nucleus in dark blue, on white."""
    return coloured(np.where(nucleus, 3, 2 * body))


def side_by_side(planes: list[np.ndarray]) -> Rgb:
    """Planes of any sizes, each in its own range of greys, in rows of two."""
    tiles = [cv2.resize(greys(plane), (_SIDE // 2,) * 2, interpolation=cv2.INTER_NEAREST_EXACT) for plane in planes]
    return np.vstack([np.hstack(tiles[start : start + 2]) for start in range(0, len(tiles), 2)])
