"""Supervised infinite feature selection, Inf-FS, as CSRS uses it (Ashour 2021, equations 15 to 18)."""

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import normalized_mutual_info_score

from analysis.imaging.arrays import Mask, Plane
from analysis.training.classical.projections import min_max

_BINS = 10
_DAMPING = 0.9  # r is this over the spectral radius, so that the sum over paths of every length converges


def merits(features: Plane, positive: Mask) -> NDArray[np.float64]:
    """s for each of [n, features] from 0 to 1: the mean of Fisher's criterion, mutual information and deviation."""
    one, other = features[positive], features[~positive]
    fisher = (one.mean(axis=0) - other.mean(axis=0)) ** 2 / (one.var(axis=0) + other.var(axis=0) + 1e-9)
    information = [normalized_mutual_info_score(positive, (column * _BINS).astype(int)) for column in features.T]
    parts = np.array([fisher, information, features.std(axis=0)])
    return (parts / parts.max(axis=1, keepdims=True).clip(min=1e-9)).mean(axis=0)


def path_scores(merit: NDArray[np.float64]) -> NDArray[np.float64]:
    """c̃ = ((I - rA)⁻¹ - I)e, where A(m, n) = sₘ·sₙ."""
    adjacency, identity = np.outer(merit, merit), np.eye(len(merit))
    damped = adjacency * _DAMPING / max(np.linalg.eigvalsh(adjacency)[-1], 1e-9)
    return (np.linalg.inv(identity - damped) - identity).sum(axis=1)


def ranking(features: Plane, positive: Mask) -> NDArray[np.intp]:
    """The features' indices, best first."""
    least, scaling = min_max(features, np.arange(features.shape[1]))
    return np.argsort(-path_scores(merits((features - least) @ scaling, positive)), kind="stable")
