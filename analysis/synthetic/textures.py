"""Random shapes and textures on a square canvas, from which every cell is built."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]
Pixels = NDArray[np.uint8]
Points = NDArray[np.complex128]  # x + iy

_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Canvas:
    """A square of `side` pixels. Its methods take µm, with the origin in the middle, and return [side, side]."""

    side: int
    microns_per_pixel: float
    rng: np.random.Generator

    def noise(self, grain: float) -> Plane:
        """Smooth noise of mean 0 and deviation 1, whose blobs are about `grain` across."""
        # Blurring on a grid that is only as fine as the grain makes coarse noise as cheap as fine noise.
        knots = min(self.side, max(4, round(2.5 * self.side * self.microns_per_pixel / grain)))
        coarse = cv2.GaussianBlur(self.rng.standard_normal((knots, knots), dtype=np.float32), (5, 5), 0.9)
        coarse = (coarse - coarse.mean()) / coarse.std()
        return np.asarray(cv2.resize(coarse, (self.side, self.side), interpolation=cv2.INTER_CUBIC), np.float32)

    def blob(self, diameter: float, ruffle: float) -> Plane:
        """The mask of a slightly oval disc, whose outline strays by about `ruffle` of its radius."""
        angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
        orders = np.arange(2, 9)[:, None]
        strengths = self.rng.uniform(-1, 1, orders.shape) * np.where(orders == 2, 0.05 + ruffle, 3 * ruffle / orders)
        radii = 1 + (strengths * np.cos(orders * angles + self.rng.uniform(0, 2 * np.pi, orders.shape))).sum(axis=0)
        mask = np.zeros((self.side, self.side), np.uint8)
        cv2.fillPoly(mask, [self._fixed(diameter / 2 * radii * np.exp(1j * angles))], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
        return np.divide(mask, 255, dtype=np.float32)

    def discs(self, centres: Points, diameters: NDArray[np.float64]) -> Plane:
        """The mask of these discs together."""
        mask = np.zeros((self.side, self.side), np.uint8)
        radii = (diameters / 2 / self.microns_per_pixel * 2**_SUBPIXEL_BITS).astype(int)
        for centre, radius in zip(self._fixed(centres).tolist(), radii.tolist(), strict=True):
            cv2.circle(mask, centre, radius, 255, cv2.FILLED, cv2.LINE_8, _SUBPIXEL_BITS)
        return np.divide(mask, 255, dtype=np.float32)

    def specks(self, size: float, per_square_micron: float) -> Plane:
        """Scattered soft dots of uneven strength, 0 to 1."""
        # Only the highest of any random heights nearby becomes a dot, so that crowded granules stay distinct.
        heights = self.rng.random((self.side, self.side), dtype=np.float32)
        reach = max(1, round(0.6 * size / self.microns_per_pixel))
        nearby = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1, 2 * reach + 1))
        peaks = np.flatnonzero(heights == cv2.dilate(heights, nearby))
        chosen = self.rng.permutation(peaks)[: round(per_square_micron * heights.size * self.microns_per_pixel**2)]
        dots = np.zeros_like(heights)
        dots.flat[chosen] = self.rng.uniform(0.5, 1.2, len(chosen))
        spread = size / 2.8
        return np.minimum(self.blur(dots, spread) * (2 * np.pi * (spread / self.microns_per_pixel) ** 2), 1)

    def crumple(self, plane: Plane, distance: float) -> Plane:
        """Push every part of a plane aside, smoothly, by about `distance`."""
        y, x = np.indices(plane.shape, np.float32)
        dx, dy = ((self.noise(6) + 0.22 * self.noise(1.5)) * (distance / self.microns_per_pixel) for _ in range(2))
        return np.asarray(cv2.remap(plane, x + dx, y + dy, cv2.INTER_LINEAR), np.float32)

    def blur(self, plane: Plane, spread: float) -> Plane:
        return np.asarray(cv2.GaussianBlur(plane, (0, 0), spread / self.microns_per_pixel), np.float32)

    def depth(self, mask: Plane) -> Plane:
        """Each pixel's distance from the outside of a mask."""
        distance = cv2.distanceTransform((mask > 0.5).astype(np.uint8), cv2.DIST_L2, 5)
        return np.asarray(distance * self.microns_per_pixel, np.float32)

    def _fixed(self, points: Points) -> NDArray[np.int32]:
        pixels = np.stack([points.real, points.imag], axis=1) / self.microns_per_pixel + self.side / 2
        return (pixels * 2**_SUBPIXEL_BITS).astype(np.int32)


def ramp(plane: Plane, low: float, high: float) -> Plane:
    """0 up to `low`, rising to 1 at `high`."""
    return np.clip((plane - low) / (high - low), 0, 1)
