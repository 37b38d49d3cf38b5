"""From features to the space in which an SVM works. Each gives a `Machine`'s centre and projection."""

import numpy as np
from sklearn.decomposition import PCA

from analysis.imaging.arrays import Plane

Space = tuple[Plane, Plane]

_SHRINKAGE = 0.02


def standardised(features: Plane) -> Space:
    """Each feature with the same variance, and all together with a variance of 1."""
    return features.mean(axis=0), np.diag(1 / (_deviations(features) * np.float32(features.shape[1] ** 0.5)))


def principal(features: Plane) -> Space:
    """EMC-SVM's PCA: the components that hold 99% of the standardised variance."""
    centre, scaling = standardised(features)
    return centre, scaling @ PCA(0.99, svd_solver="full").fit((features - centre) @ scaling).components_.T


def discriminating(features: Plane, classes: np.ndarray, components: int) -> Space:
    """PCA once the variation within the classes, most of which is stain and focus, has been evened out."""
    centre, deviations = features.mean(axis=0), _deviations(features)
    points = (features - centre) / deviations
    kinds, indices = np.unique(classes, return_inverse=True)
    within = points - np.array([points[classes == kind].mean(axis=0) for kind in kinds])[indices]
    # With few examples the scatter is itself uncertain, and is shrunk further.
    shrinkage = (_SHRINKAGE + features.shape[1] / len(features)) * np.eye(features.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(within.T @ within / len(points) + shrinkage)).T.astype(np.float32)
    pca = PCA(min(components, *points.shape), svd_solver="covariance_eigh").fit(points @ whitening)
    projection = whitening @ pca.components_.T / deviations[:, None] / np.sqrt(pca.explained_variance_.sum())
    return centre, projection.astype(np.float32)


def min_max(features: Plane, columns: np.ndarray) -> Space:
    """CSRS's: these features alone, each from 0 to 1."""
    return features.min(axis=0), np.diag(1 / np.ptp(features, axis=0).clip(min=1e-6))[:, columns]


def _deviations(features: Plane) -> Plane:
    return features.std(axis=0) + np.float32(1e-3)
