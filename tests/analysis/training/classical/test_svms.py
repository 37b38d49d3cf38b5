"""What is predicted from stored arrays is what scikit-learn would have predicted."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from analysis.training.classical import projections, svms

CLASSES = np.arange(1500) % 3
FEATURES = (np.random.default_rng(0).normal(size=(1500, 4)) + 2 * np.eye(4)[CLASSES]).astype(np.float32)
TARGETS = CLASSES[:, None] == np.arange(3)
SPACE = projections.standardised(FEATURES)
POINTS = (FEATURES - SPACE[0]) @ SPACE[1]


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        ("linear", {"kernel": "linear"}),
        ("quadratic", {"kernel": "poly", "degree": 2}),
        ("cubic", {"kernel": "poly", "degree": 3}),
        ("gaussian", {"kernel": "rbf"}),
    ],
)
def test_each_kernel(kernel, options):
    ours = svms.svm(FEATURES[:90], TARGETS[:90], SPACE, kernel).margins(FEATURES)
    theirs = SVC(C=10, gamma=1, coef0=1, **options).fit(POINTS[:90], TARGETS[:90, 1]).decision_function(POINTS)
    np.testing.assert_allclose(ours[:, 1], theirs, atol=0.03, rtol=0.01)


def test_naive_bayes():
    theirs = GaussianNB(var_smoothing=1e-4).fit(POINTS, CLASSES).predict_joint_log_proba(POINTS)
    np.testing.assert_allclose(svms.naive_bayes(FEATURES, TARGETS, SPACE).margins(FEATURES), theirs, atol=1e-3)


@pytest.mark.parametrize("count", [2, 3])
def test_logistic_odds_have_a_column_for_each_class(count):
    classes = CLASSES % count
    odds = np.exp(svms.logistic(FEATURES, classes).margins(FEATURES))
    theirs = LogisticRegression(C=3).fit(FEATURES, classes).predict_proba(FEATURES)
    np.testing.assert_allclose(odds / odds.sum(axis=1, keepdims=True), theirs, atol=1e-3)


def test_a_bagged_ensemble_gives_the_mean_of_its_members():
    def fit(rows):
        return svms.svm(FEATURES[rows], TARGETS[rows], SPACE, "gaussian")

    bags = list(np.random.default_rng(0).integers(90, size=(4, 90)))
    members = np.mean([fit(rows).margins(FEATURES) for rows in bags], axis=0)
    np.testing.assert_allclose(svms.bagged(fit, bags).margins(FEATURES), members, atol=1e-3)


def test_the_default_s_pca_keeps_what_parts_the_classes_over_what_varies_most():
    stain = np.random.default_rng(1).normal(0, 5, (1500, 1))
    features = (FEATURES + stain).astype(np.float32)
    _, projection = projections.discriminating(features, CLASSES, 2)
    assert np.abs(projection.sum(axis=0)).max() < 0.1 * np.abs(projection).max()
