"""Colour spaces for white-balanced images."""

import cv2
import numpy as np

from analysis.imaging.arrays import GLASS, Plane, Rgb

_DENSITY = np.log(GLASS / np.arange(256).clip(min=8)).astype(np.float32)


def density(balanced: Rgb) -> Plane:
    """Optical density against glass, in natural logarithms: 0 on glass, and additive where stains overlie."""
    return np.asarray(cv2.LUT(balanced, _DENSITY), np.float32)


def hsi_points(pixels: Rgb) -> Plane:
    """HSI as the Cartesian (S·cos H, S·sin H, I), each within ±1, so that hues either side of 0° are close."""
    red, green, blue = (pixels[..., channel] / np.float32(255) for channel in range(3))
    intensity = (red + green + blue) / 3
    saturation = 1 - (np.minimum(np.minimum(red, green), blue) + 1e-6) / (intensity + 1e-6)
    along, across = red - (green + blue) / 2, (green - blue) * np.float32(np.sqrt(3) / 2)
    stretch = saturation / (np.sqrt(along * along + across * across) + 1e-6)
    return np.stack([along * stretch, across * stretch, intensity], axis=-1)
