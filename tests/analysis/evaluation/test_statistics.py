"""The arithmetic, against scikit-learn, SciPy and worked values."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from analysis.evaluation.association import auc, correlation
from analysis.evaluation.confusion import classification
from analysis.evaluation.estimates import mean, share
from analysis.evaluation.overlap import dice, match_boxes
from analysis.evaluation.reliability import calibration_error, reliability
from analysis.evaluation.tables import value

quick = settings(derandomize=True, max_examples=25, deadline=None)


def test_a_share_has_the_exact_interval():
    found = share([True] * 20 + [False] * 80)
    assert (found.value, found.count, found.n) == (0.2, 20, 100)
    assert (found.low, found.high) == pytest.approx((0.127, 0.292), abs=5e-4)


def test_errors_that_cluster_in_patients_widen_the_interval():
    hits = [True] * 400 + [False] * 100
    alone = share(hits)
    clustered = share(hits, [f"P{index // 100}" for index in range(500)])
    spread = share(hits, [f"P{index % 5}" for index in range(500)])
    assert clustered.low <= 0.4 < alone.low
    assert spread == alone


def test_a_bootstrap_repeats_and_agrees_with_the_standard_error():
    values = np.random.default_rng(1).normal(10, 2, 400)
    found = mean(values)
    assert found == mean(values)
    assert (found.low, found.high) == pytest.approx(values.mean() + stats.sem(values) * np.array([-2, 2]), abs=0.04)
    twice = mean(np.repeat(values, 2), [f"P{index // 2}" for index in range(800)])
    assert (twice.low, twice.high) == pytest.approx((found.low, found.high))


def test_too_little_gives_no_figure_or_no_interval():
    assert [share([]), mean([]), auc([], []), auc([True, True], [1, 2]), calibration_error([], [])] == [None] * 5
    assert [correlation([1, 2], [1, 2]), correlation([0.1] * 3, [1, 2, 3]), classification([], [])] == [None] * 3
    assert (mean([3]).value, mean([3]).low) == (3, None)


@quick
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=2, max_size=40))
def test_auc_with_ties(pairs):
    truth, scores = zip(*pairs, strict=True)
    assume(len(set(truth)) == 2)
    assert auc(truth, scores).value == pytest.approx(metrics.roc_auc_score(truth, scores))


def test_the_intervals_of_auc_and_r_agree_with_scipy():
    rng = np.random.default_rng(2)
    x = rng.normal(size=150)
    y = x + rng.normal(size=150)
    found, expected = correlation(x, y), stats.pearsonr(x, y)
    assert found.value == pytest.approx(expected.statistic)
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()), abs=0.03)
    found = auc(x > 0, y)
    expected = stats.bootstrap(
        (x > 0, y), metrics.roc_auc_score, paired=True, n_resamples=300, method="percentile", random_state=0
    )
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval), abs=0.04)


@quick
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1, max_size=40))
def test_classification(pairs):
    truths, answers = zip(*pairs, strict=True)
    found = classification(truths, answers, order="dcba")
    names = sorted({*truths, *answers}, reverse=True)
    assert list(found.classes) == names
    assert found.accuracy.value == pytest.approx(metrics.accuracy_score(truths, answers))
    for kind, reference in (("recall", metrics.recall_score), ("precision", metrics.precision_score)):
        own = [getattr(found.classes[name], kind) for name in names]
        expected = reference(truths, answers, labels=names, average=None, zero_division=np.nan)
        assert [each.value if each else np.nan for each in own] == pytest.approx(expected, nan_ok=True)
    matrix = [[found.confusion.get(truth, {}).get(answer, 0) for answer in "abcd"] for truth in "abcd"]
    assert matrix == metrics.confusion_matrix(truths, answers, labels=list("abcd")).tolist()


def test_reliability_and_its_error():
    confidence, right = [0.55] * 4 + [0.9] * 3 + [1.0] * 3, [1, 1, 1, 0, 1, 1, 0, 1, 1, 0]
    table = [(row.low, row.confidence, row.accuracy.count) for row in reliability(confidence, right)]
    assert table == [(0.5, pytest.approx(0.55), 3), (0.9, pytest.approx(0.95), 4)]
    assert calibration_error(confidence, right).value == pytest.approx(0.4 * (0.75 - 0.55) + 0.6 * (0.95 - 4 / 6))


def test_dice_is_the_f1_of_the_pixels():
    one, other = np.random.default_rng(3).random((2, 20, 30)) > 0.6
    assert dice(one, other) == pytest.approx(metrics.f1_score(one.ravel(), other.ravel()))
    assert dice(one, one & False) == 0
    assert dice(one & False, one & False) is None


def test_boxes_pair_off_as_many_as_can():
    truth = [(0, 0, 10, 10), (4, 0, 14, 10), (50, 50, 60, 60)]
    # The first found box suits the first true one best, but it is the only one that suits the second.
    assert match_boxes(truth, [(1, 0, 11, 10), (-3, 0, 7, 10), (57, 50, 67, 60)]) == {0: 1, 1: 0}
    assert match_boxes(truth[:1], [(1, 0, 11, 10), truth[0]]) == {0: 1}
    assert match_boxes([], truth) == match_boxes(truth, []) == {}


def test_a_rare_event_never_prints_as_none():
    assert value(share([True] + [False] * 4999)).text == "<0.1%"
    assert value(share([False] + [True] * 4999)).text == ">99.9%"
