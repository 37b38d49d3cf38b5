"""Fitting a `Machine`. `targets` is always [n, classes], True where a row is of that class: one against the rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from analysis.imaging.arrays import Mask, Plane
from analysis.methods.classical.machine import Kernel, Machine
from analysis.training.classical.projections import Space

_MOST_STEPS = 1_000_000  # with repeated rows, rounding in the kernel can keep the solver from ever settling


def svm(features: Plane, targets: Mask, space: Space, kernel: Kernel, cost: float = 10) -> Machine:
    """Soft-margin SVMs, where `cost` is C. They share one kernel matrix, which is most of the work."""
    points = (features - space[0]) @ space[1]
    machine = Machine(kernel, *space, points, points[:, :0], points[0, :0])
    gram = (points @ points.T if kernel == "linear" else machine.basis(features)).astype(np.float64)
    duals, bias = np.zeros(targets.shape, np.float32), np.full(targets.shape[1], -1, np.float32)
    for column in np.flatnonzero(targets.any(axis=0)):
        fitted = SVC(C=cost, kernel="precomputed", max_iter=_MOST_STEPS).fit(gram, targets[:, column])
        duals[fitted.support_, column], bias[column] = fitted.dual_coef_[0], fitted.intercept_[0]
    if kernel == "linear":
        return replace(machine, support=points[:0], weights=points.T @ duals, bias=bias)
    used = duals.any(axis=1)
    return replace(machine, support=points[used], weights=duals[used], bias=bias)


def bagged(fit: Callable[[np.ndarray], Machine], bags: Sequence[np.ndarray]) -> Machine:
    """The mean of machines that share a space, each fitted to one bag of rows (Valentini et al. 2004)."""
    members = [fit(rows) for rows in bags]
    support, places = np.unique(np.vstack([member.support for member in members]), axis=0, return_inverse=True)
    weights = np.zeros((len(support), len(members[0].bias)), np.float32)
    np.add.at(weights, places.ravel(), np.vstack([member.weights for member in members]) / len(members))
    return replace(members[0], support=support, weights=weights, bias=np.mean([m.bias for m in members], axis=0))


def naive_bayes(features: Plane, targets: Mask, space: Space) -> Machine:
    """Its margins are the logarithms of each class's joint probability."""
    points = (features - space[0]) @ space[1]
    fitted = GaussianNB(var_smoothing=1e-4).fit(points, targets.argmax(axis=1))
    means, variances = fitted.theta_, fitted.var_
    bias = np.log(fitted.class_prior_) - (means**2 / variances + np.log(2 * np.pi * variances)).sum(axis=1) / 2
    weights = np.hstack([means / variances, -0.5 / variances]).T
    return Machine("naive-bayes", *space, points[:0], weights.astype(np.float32), bias.astype(np.float32))


def logistic(evidence: Plane, classes: np.ndarray) -> Machine:
    """Margins that are log odds: one column for True against False, or one for each of several numbered classes."""
    fitted = LogisticRegression(C=3, max_iter=1000).fit(evidence, classes)
    weights, bias = fitted.coef_.T.astype(np.float32), fitted.intercept_.astype(np.float32)
    if classes.dtype != bool and len(bias) == 1:
        weights, bias = np.hstack([0 * weights, weights]), np.hstack([0 * bias, bias])
    space = np.zeros(len(weights), np.float32), np.eye(len(weights), dtype=np.float32)
    return Machine("linear", *space, space[1][:0], weights, bias)
