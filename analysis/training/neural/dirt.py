"""What passes for a white cell and is none, drawn as [PIXELS, PIXELS, 3] densities. The data has few real ones.

Sizes are in pixels of the finder's overview, which `zoom` enlarges.
"""

import cv2
import numpy as np
from numpy.random import Generator

from analysis.imaging.arrays import Plane
from analysis.methods.window import PIXELS, from_middle

_SIZE = (PIXELS, PIXELS)


def deposit(middle: np.ndarray | float, rng: Generator, zoom: float = 1) -> Plane:
    """A ragged cloud of precipitated dye, or of dust."""
    cloud = np.zeros(_SIZE, np.float32)
    specks = np.cumsum(rng.normal(0, rng.uniform(0.5, 2), (rng.integers(5, 80), 2)), axis=0)
    specks += rng.normal(0, rng.uniform(0, 6), specks.shape) - specks.mean(axis=0)
    for x, y in (middle + specks * zoom).astype(int).tolist():
        cv2.circle(cloud, (x, y), int(rng.uniform(0, 3) * zoom), (rng.uniform(0.4, 1.2),), cv2.FILLED)
    dye = rng.uniform([0.6, 1, 0.3], [1.2, 1.6, 1.1]).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(cloud, (0, 0), rng.uniform(0.5, 1.2))[..., None] * dye, np.float32)


def clot(middle: np.ndarray | float, radius: float, rng: Generator, zoom: float = 1) -> Plane:
    """A solid, jagged lump of dye or dirt, as dark as a nucleus."""
    corners = int(rng.integers(9, 30))
    turns = np.sort(rng.uniform(0, 2 * np.pi, corners))
    ring = middle + (zoom * radius * rng.uniform(0.35, 1.3, corners) * [np.cos(turns), np.sin(turns)]).T
    lump = cv2.fillPoly(np.zeros(_SIZE, np.float32), [ring.astype(np.int32)], (rng.uniform(0.7, 1.8),))
    lump = cv2.GaussianBlur(lump * noise(rng, 50, 0.3), (0, 0), rng.uniform(0.5, 1.8))
    return (lump[..., None] * rng.uniform([0.7, 1.1, 0.3], [1.5, 1.7, 1.1])).astype(np.float32)


def with_young_red_cell(stain: Plane, rng: Generator) -> Plane:
    """A window of red cells, with a large, smooth, bluer one in its middle. No nucleus is as pale beside them."""
    usual = np.median(stain[stain[..., 1] >= np.quantile(stain[..., 1], 0.8)], axis=0)
    colour = usual * rng.uniform(0.75, 1.2) * np.array([rng.uniform(1, 1.6), 1, rng.uniform(0.7, 1)])
    reach = from_middle(PIXELS) * noise(rng, 7, 0.05) / rng.uniform(3.4, 5)
    share = ((1 - reach) * 10).clip(0, 1)[..., None]
    own = (noise(rng, 16, 0.04) * (1 - rng.uniform(0, 0.3) * (1 - 1.5 * reach).clip(0, 1)))[..., None] * colour
    return (stain + (own - stain) * share).astype(np.float32)


def noise(rng: Generator, patches: int, spread: float) -> Plane:
    """A smooth factor around 1, with so many patches along each side."""
    return np.asarray(cv2.resize(rng.lognormal(0, spread, (patches, patches)).astype(np.float32), _SIZE), np.float32)
