"""k-means and fuzzy C-means over an image's pixels, from a seeded start so that a result can be repeated."""

import numpy as np
from numpy.typing import NDArray

from analysis.imaging.arrays import Plane
from analysis.imaging.nuclei import k_means, nearest

_SAMPLE = 1500  # points that place the centres; every point is then assigned
_STARTS, _ROUNDS = 3, 15


def cluster(image: Plane, count: int, *, fuzzy: bool = False) -> NDArray[np.intp]:
    """Each pixel's cluster, as [h, w], for an image of [h, w, coordinates]."""
    points, rng = image.reshape(-1, image.shape[-1]), np.random.default_rng(0)
    sample = points[rng.integers(len(points), size=_SAMPLE)]
    tries = [_start(sample, count, rng) for _ in range(_STARTS)]
    tries = [fuzzy_c_means(sample, start) if fuzzy else k_means(sample, start, _ROUNDS) for start in tries]
    best = min(tries, key=lambda centres: float(_squared_distances(sample, centres).min(axis=1).sum()))
    return nearest(points, best).reshape(image.shape[:2])


def ranked(clusters: NDArray[np.intp], plane: Plane) -> NDArray[np.intp]:
    """The same clusters, numbered by their mean in a plane: 0 has the least."""
    means = np.bincount(clusters.ravel(), plane.ravel()) / np.bincount(clusters.ravel()).clip(min=1)
    return means.argsort().argsort()[clusters]


def fuzzy_c_means(points: Plane, centres: Plane) -> Plane:
    """Bezdek's iterations with a fuzziness of 2: membership is in inverse proportion to squared distance."""
    for _ in range(_ROUNDS):
        closeness = 1 / _squared_distances(points, centres)
        weights = (closeness / closeness.sum(axis=1, keepdims=True)) ** 2
        centres = weights.T @ points / weights.sum(axis=0)[:, None]
    return centres


def _start(points: Plane, count: int, rng: np.random.Generator) -> Plane:
    """k-means++: the farther a point is from every centre so far, the likelier it is to be the next."""
    centres = rng.choice(points, 1)
    for _ in range(count - 1):
        odds = _squared_distances(points, centres).min(axis=1).astype(np.float64)
        centres = np.vstack([centres, rng.choice(points, p=odds / odds.sum())])
    return centres


def _squared_distances(points: Plane, centres: Plane) -> Plane:
    return ((points[:, None] - centres) ** 2).sum(axis=2) + np.float32(1e-9)
