"""A trained classifier as plain arrays, so that using one needs only numpy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from analysis.imaging.arrays import Plane

Kernel = Literal["linear", "quadratic", "cubic", "gaussian", "naive-bayes"]

_BLOCK = 1024  # rows whose kernel values are in memory at once


@dataclass(frozen=True, eq=False)
class Machine:
    """margins = basis((features - centre) · projection) · weights + bias, with a column for each class.

    A bagged ensemble is one of these too: the mean of its members' margins is a sum over all their support vectors.
    """

    kernel: Kernel
    centre: Plane  # [features]
    projection: Plane  # [features, components]; it holds the scaling, any selection or PCA, and the kernel's width
    support: Plane  # [vectors, components]; empty unless the kernel needs them
    weights: Plane  # [terms of the basis, classes]
    bias: Plane  # [classes]

    def margins(self, features: Plane) -> Plane:
        """[n, classes] for [n, features], or [1, classes] for one vector; positive on the class's side."""
        return np.vstack([self.basis(block) @ self.weights for block in _blocks(features)]) + self.bias

    def likeness(self, features: Plane) -> Plane:
        """[n], from 0 to 1: the Gaussian kernel of the nearest support vector. Other kernels give 1."""
        if self.kernel != "gaussian":
            return np.ones(len(features), np.float32)
        return np.concatenate([self.basis(block).max(axis=1) for block in _blocks(features)])

    def basis(self, features: Plane) -> Plane:
        points = (features - self.centre) @ self.projection
        if self.kernel == "linear":
            return points
        if self.kernel == "naive-bayes":  # a Gaussian's log-likelihood is linear in x and x²
            return np.concatenate([points, points * points], axis=-1)
        products = points @ self.support.T
        if self.kernel == "gaussian":
            return np.exp(2 * products - self._lengths - (points * points).sum(axis=-1, keepdims=True))
        return (1 + products) ** (2 if self.kernel == "quadratic" else 3)

    @cached_property
    def _lengths(self) -> Plane:
        return (self.support * self.support).sum(axis=1)


def _blocks(features: Plane) -> list[Plane]:
    rows = np.atleast_2d(features)
    return np.array_split(rows, len(rows) // _BLOCK + 1)
