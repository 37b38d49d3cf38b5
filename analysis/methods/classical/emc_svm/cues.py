"""What the pixel SVM is told about each pixel of a window. Colours are relative to the window's own, so stains matter
little."""

import cv2
import numpy as np

from analysis.imaging.arrays import GLASS, Mask, Plane, Rgb
from analysis.imaging.colour import density, hsi_points
from analysis.imaging.nuclei import k_means, nearest
from analysis.methods.window import MICRONS, from_middle

SIDE = 80  # pixels
_PIXEL = MICRONS / SIDE  # µm
_RADIUS = from_middle(SIDE)
_NEAR = np.exp(-((_RADIUS / 6) ** 2))
_FAR = 1 - np.exp(-((_RADIUS / 10) ** 4))
_ROWS, _COLUMNS = np.indices((SIDE, SIDE), dtype=np.float32)
_RAYS, _STEPS = 96, 44


def _polar_maps() -> tuple[tuple[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """OpenCV's maps from the window to rays from its middle, as [steps, rays], and back."""
    middle = (SIDE - 1) / 2
    places = np.arange(_STEPS)[:, None] * np.exp(2j * np.pi * np.arange(_RAYS + 1) / _RAYS)
    angles = np.arctan2(_ROWS - middle, _COLUMNS - middle) % (2 * np.pi) * _RAYS / (2 * np.pi)
    out, back = (places.real + middle, places.imag + middle), (angles, _RADIUS / _PIXEL)
    first, second = (cv2.convertMaps(x.astype(np.float32), y.astype(np.float32), cv2.CV_16SC2) for x, y in (out, back))
    return first, second


_OUT, _BACK = _polar_maps()


class Cues:
    """Every plane is [SIDE, SIDE]; every set of cues is [cues, SIDE²], each about -1 to 1."""

    def __init__(self, sharpened: Rgb, lit: Mask) -> None:
        """From a white-balanced window."""
        small = np.asarray(cv2.resize(sharpened, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.uint8)
        self._lit = lit[::2, ::2].astype(np.float32)
        densities = np.ascontiguousarray(density(small).transpose(2, 0, 1))
        absorbed = 1 - np.divide(small.transpose(2, 0, 1), GLASS, dtype=np.float32, order="C")
        self.clusters = _clusters(hsi_points(small), _soft(2 * densities[1] - 0.8 * densities[2], 1))
        chromatin = (self.clusters == 3) * _NEAR
        self._colours = absorbed / max(_mean(absorbed, chromatin)[1], 0.15)
        self._depth = (densities[1] / max(_mean(densities, chromatin)[1], 0.2)).clip(max=1.6)
        self._softened = np.stack([_soft(plane, 1.2) for plane in self._colours])
        self._edges = _slope(_soft(self._colours[1], 0.7)) + _slope(self._softened[0] - self._softened[2])
        self._own = self._of_the_pixel(chromatin)

    def first(self) -> Plane:
        """The cues for a first opinion, which starts from the nuclear cluster and from the middle of the window."""
        nucleus = _soft(((self.clusters == 3) & (_RADIUS < 9)).astype(np.float32), 0.7)
        around = _soft(nucleus, 4)
        return self._given(np.maximum(nucleus, (4 * around).clip(max=1) * (self.clusters > 0)), nucleus)

    def given(self, margins: Plane) -> Plane:
        """The cues for a further opinion, from the last one's margins for the cell and its nucleus, [2, SIDE, SIDE]."""
        cell, nucleus = ((margins + 1) / 2).clip(0, 1)
        return self._given(cell, nucleus * cell)

    def _of_the_pixel(self, chromatin: Plane) -> list[np.ndarray]:
        red, green, blue = self._colours
        soft = self._softened
        around = _FAR * ((self.clusters == 1) | (self.clusters == 2))
        red_cells = _mean(self._colours, around)
        hue = (soft[::2] - soft[1]) / (soft[1].clip(min=0) + 0.15)
        hue -= ((red_cells[::2] - red_cells[1]) / (max(red_cells[1], 0) + 0.15))[:, None, None]
        grain = _soft(np.abs(green - soft[1]), 2)
        return [
            np.ones_like(green),
            2 * green - 1,
            3 * (red - green),
            3 * (blue - green),
            2 * self._depth - 1,
            2 * np.sqrt(soft[1].clip(min=0)) - 1,
            4 * (green - _soft(green, 2.5)),
            *(2 * hue).clip(-2, 2),
            _unlike(soft, red_cells),
            _unlike(self._colours, _mean(self._colours, chromatin)),
            6 * np.sqrt(grain) - 1,
            2 * np.sqrt(self._edges) - 1,
            _RADIUS / 5 - 1.5,
            self._lit - 1,
            # Where no red cells are in view, their colour has been taken from the cytoplasm, and is not to be believed.
            np.full_like(green, 2 * np.exp(-float((around * _FAR * _FAR * green).sum()) / 120) - 1),
        ]

    def _given(self, cell: Plane, nucleus: Plane) -> Plane:
        cytoplasm, outside = (cell - nucleus).clip(min=0), (1 - cell) * self._lit
        stained = outside * (self._softened[1] > 0.1)
        colours = [_mean(self._colours, weights * weights) for weights in (cytoplasm, nucleus, stained)]
        ground = _mean(self._colours, outside * _soft(cell, 3) * (self.clusters == 0))
        area = float(cell.sum()) + 1
        x, y = (float((cell * place).sum() + SIDE / 2) / area for place in (_COLUMNS, _ROWS))
        beyond_disc = np.sqrt((_COLUMNS - x) ** 2 + (_ROWS - y) ** 2) - (area / np.pi) ** 0.5
        beyond_nucleus = cv2.distanceTransform((nucleus < 0.5).view(np.uint8), cv2.DIST_L2, 3).clip(max=20)
        rays = _rays(cell)
        planes = [
            *self._own,
            2 * cell - 1,
            2 * nucleus - 1,
            2 * _soft(cell, 1.5) - 1,
            2 * _soft(cell, 4) - 1,
            2 * _soft(nucleus, 2) - 1,
            _unlike(self._softened, colours[0]),
            _unlike(self._colours, ground),
            _between(self._colours, colours[0], colours[1]),
            _between(self._colours, colours[2], colours[0]),
            _between(self._colours, ground, colours[0]),
            np.tanh(beyond_disc / 8) * 1.5,
            beyond_nucleus / 8 - 1,
            # What a ray from the middle has crossed on its way here, and what the rays beside it find at this radius.
            2 * _unrolled(np.minimum.accumulate(rays)) - 1,
            2 * np.sqrt(_unrolled(np.minimum.accumulate(_rays(self._softened[1]))).clip(min=0)) - 1,
            2 * np.sqrt(_unrolled(np.maximum.accumulate(_rays(self._edges * (beyond_nucleus > 2))))) - 1,
            2 * _unrolled(cv2.blur(np.hstack([rays[:, -11:-1], rays, rays[:, 1:11]]), (21, 1))[:, 10:-10]) - 1,
            np.full_like(cell, np.log((float(nucleus.sum()) + 10) * _PIXEL**2 / 70)),
        ]
        return np.array(planes, np.float32).reshape(len(planes), -1)


def _clusters(hsi: Plane, depth: Plane) -> np.ndarray:
    """k-means with k = 4, numbered from the palest cluster (glass) to the most deeply stained (chromatin)."""
    points, sample = hsi.reshape(-1, 3), np.s_[3::7]
    levels = depth.ravel()[sample] / max(float(depth[_RADIUS < 7].max()), 0.1)
    starts = np.abs(levels - np.array([[0], [0.15], [0.4], [0.85]], np.float32)).argpartition(8, axis=1)[:, :8]
    clusters = nearest(points, k_means(points[sample], points[sample][starts].mean(axis=1)))
    depths = np.bincount(clusters[sample], levels, 4) / np.bincount(clusters[sample], minlength=4).clip(min=1)
    return depths.argsort().argsort()[clusters].reshape(depth.shape)


def _soft(plane: Plane, sigma: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(plane, (2 * round(2 * sigma) + 1,) * 2, sigma), np.float32)


def _slope(plane: Plane) -> Plane:
    return np.asarray(
        cv2.magnitude(cv2.Sobel(plane, -1, 1, 0, ksize=1), cv2.Sobel(plane, -1, 0, 1, ksize=1)), np.float32
    )


def _mean(colours: Plane, weights: Plane) -> Plane:
    return colours.reshape(3, -1) @ weights.ravel() / (weights.sum() + np.float32(1e-3))


def _unlike(colours: Plane, colour: Plane) -> Plane:
    """The distance from a colour, in which hue weighs more than depth."""
    red, green, blue = colours - colour[:, None, None]
    return 0.35 * np.log(green * green + 4 * ((red - green) ** 2 + (blue - green) ** 2) + 0.002) + 1


def _between(colours: Plane, start: Plane, end: Plane) -> Plane:
    """Where each colour lies on the line from one colour (-1) to another (1); near 0 if those are alike."""
    step = end - start
    axis = step + 2 * (step - step.mean())
    along = axis @ colours.reshape(3, -1) - axis @ (start + end) / 2
    return (along * (2 / (axis @ step + np.float32(0.01)))).clip(-1.5, 1.5).reshape(SIDE, SIDE)


def _rays(plane: Plane) -> Plane:
    return np.asarray(cv2.remap(plane, *_OUT, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.float32)


def _unrolled(rays: np.ndarray) -> Plane:
    return np.asarray(cv2.remap(rays, *_BACK, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.float32)
