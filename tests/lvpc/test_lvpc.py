import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.base import is_classifier
from sklearn.datasets import make_blobs
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import rankabstain as ra
from rankabstain.lvpc._perceptron import platt, train
from tests import oracles


def overlapping(n, seed=0):
    y = np.arange(n) % 2
    return np.random.default_rng(seed).normal(0, 0.25, (n, 2)) + np.outer(y - 0.5, [0.5, 0]), y


def test_perceptron_matches_scikit_learn():
    X, y = overlapping(40)
    order = np.random.default_rng(0).permutation(40)
    rows, W = sparse.csr_matrix(np.c_[X, np.ones(40)] * (2 * y[:, None] - 1)), np.zeros((1, 3))
    csr = rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32), rows.data
    assert train(*csr, np.ones(40), order[None].astype(np.uint32), 999, W, np.empty((1, 40))) < 999
    other = Perceptron(shuffle=False, tol=None).fit(np.c_[X, np.eye(40)][order], y[order])
    assert_allclose(W[0], [*other.coef_[0, :2], *other.intercept_])


@pytest.mark.parametrize("noise", [0, 1])
def test_platt_matches_logistic_regression_on_soft_targets(noise):
    rng = np.random.default_rng(0)
    f = rng.exponential(size=60) ** 2
    y = f + noise * rng.normal(size=60) > 2
    soft = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / ((~y).sum() + 2))
    other = LogisticRegression(C=1e12, tol=1e-10).fit(
        np.r_[f, f][:, None], [1] * 60 + [0] * 60, np.r_[soft, 1 - soft]
    )
    assert_allclose(
        platt(f[None], y, np.ones(60))[0], [other.coef_[0, 0], other.intercept_[0]], atol=1e-4
    )


@pytest.mark.parametrize("decomposition", ["interval", "product"])
@pytest.mark.parametrize("estimator", [None, DecisionTreeClassifier(), LinearSVC()])
def test_the_parts_sum_to_one(decomposition, estimator):
    X, y = make_blobs(120, centers=4, cluster_std=0.1, center_box=(-1, 1), random_state=1)
    clf = ra.LVPCClassifier(estimator, 10, decomposition=decomposition, random_state=0).fit(X, y)
    s = clf.predict_structure(X)
    assert_allclose(s.strict + s.strict.swapaxes(1, 2) + s.conflict + s.ignorance, 1)
    assert [part[0, 2, 2] for part in (s.weak, s.conflict, s.strict, s.ignorance)] == [1, 1, 0, 0]
    best, second = np.argsort(-s.strict.sum(axis=2), kind="stable")[:, :2].T
    assert_array_equal(clf.predict(X), best)
    assert_array_equal(clf.conflict(X), s.conflict[range(120), best, second])
    assert_array_equal(clf.ignorance(X), s.ignorance[range(120), best, second])
    assert clf.score(X, y) > 0.9
    assert clf.predict_order(X, 0.3) == ra.threshold(s.strict, 0.3)
    assert clf.predict_set(X, 0.9)[range(120), best].all()


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("size", [1, 7, 400])
def test_weak_preferences_are_the_members_quantiles(size, kind):
    rng = np.random.default_rng(0)
    X, Y = rng.uniform(-1, 1, (60, 3)), rng.random((60, 6))
    Y[:, 2] = -5  # This label always wins, so its pairs get no perceptrons.
    ranker = ra.LVPCRanker(n_estimators=size, alpha=0.2, random_state=0).fit(kind(X), Y)
    weak = ranker.predict_structure(kind(X)).weak
    for i, j, pair in zip(*np.triu_indices(6, 1), ranker._ensembles.ensembles, strict=True):
        if 2 in (i, j):
            assert weak[:, 2, i + j - 2].min() > 0.95
        else:
            expected = np.quantile(expit(X @ pair.slopes + pair.offsets), [0.2, 0.8], axis=1)
            assert_allclose([weak[:, i, j], 1 - weak[:, j, i]], expected, atol=1e-12)


def test_data_lowers_ignorance_but_not_conflict():
    border = np.c_[np.zeros(21), np.linspace(-0.3, 0.3, 21)]
    few, many = (
        [ra.LVPCClassifier(random_state=0).fit(*overlapping(n, s)) for s in range(4)]
        for n in (30, 1000)
    )
    assert np.mean([c.ignorance(border) for c in many]) < 0.6 * np.mean(
        [c.ignorance(border) for c in few]
    )
    assert np.mean([c.conflict(border) for c in many]) > np.mean([c.conflict(border) for c in few])


def test_far_along_the_boundary_is_ignorance():
    clf = ra.LVPCClassifier(random_state=0).fit(*overlapping(100))
    line = np.c_[np.linspace(-10, 10, 201), np.full(201, 10)]
    s = clf.predict_structure(line)
    on_boundary = abs(s.strict[:, 0, 1] - s.strict[:, 1, 0]).argmin()
    assert clf.ignorance(line)[on_boundary] > 0.8
    assert clf.ignorance([[10, 0]])[0] < 0.05
    assert clf.conflict([[0, 0]])[0] > clf.ignorance([[0, 0]])[0]


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_awkward_classes(estimator):
    X = sparse.csr_matrix([[0, 0]] * 4 + [[1, 0]] * 3 + [[0, 1]])
    clf = ra.LVPCClassifier(estimator, 20, random_state=0).fit(X, list("aabbcccd"))
    assert clf.predict(X[4:5]).tolist() == ["c"]
    assert clf.predict_structure(X[:1]).conflict[0, 0, 1] == pytest.approx(0.5)
    assert clf.predict_order(X).labels == tuple("abcd")


@pytest.mark.parametrize("by", ["conflict", "ignorance", "both"])
def test_rejecting_reaches_the_target(by):
    clf = FrozenEstimator(ra.LVPCClassifier(random_state=0).fit(*overlapping(200)))
    rejecting = ra.RejectingClassifier(clf, 0.93, by).fit(*overlapping(3000, 1))
    X, y = overlapping(3000, 2)
    assert rejecting.score(X, y) == pytest.approx(0.93, abs=0.025)
    assert rejecting.predict(X).mask.mean() == pytest.approx(rejecting.rejection_rate_, abs=0.04)


def test_an_unreachable_accuracy_rejects_everything():
    X, y = overlapping(60)
    with pytest.warns(UserWarning, match="all are rejected"):
        clf = ra.RejectingClassifier(FrozenEstimator(ra.LVPCClassifier().fit(X, y))).fit(X, 1 - y)
    assert clf.predict(X).mask.all()


def test_the_ranker_explains_open_pairs():
    Y = ra.rankings.from_preferences([[("a", "b"), ("a", "c")], [("b", "a"), ("a", "c")]] * 20)
    ranker = ra.LVPCRanker(random_state=0).fit(np.zeros((40, 1)), Y)
    graph = ranker.predict_structure([[0]])[0].to_networkx()
    assert list(graph.edges) == ranker.predict_order([[0]])[0].pairs() == [("a", "c")]
    assert graph.graph["open"].edges["a", "b"] == pytest.approx({"conflict": 0.5, "ignorance": 0})
    assert graph.graph["open"].edges["b", "c"] == {"conflict": 0, "ignorance": 1}
    assert oracles.is_partial_order(ranker.predict_order([[0]], 0))


def test_the_rejecting_classifier_is_a_classifier():
    assert is_classifier(ra.RejectingClassifier())
