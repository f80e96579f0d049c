"""The guarantee that the labels which nothing precedes include a best one."""

import warnings

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

import rankabstain as ra

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


class Cyclic(BaseEstimator):
    """Its features are the true log-worths. It is far too sure, and its relations have cycles."""

    def fit(self, X, Y):
        self.labels_ = range(X.shape[1])
        return self

    def predict_pairwise(self, X):
        twist = np.sin(7 * X[:, :, None] * X[:, None] ** 2)
        leads = X[:, :, None] - X[:, None] + twist - twist.swapaxes(1, 2)
        return (1 - np.eye(X.shape[1])) / (1 + np.exp(-3 * leads))


def draw(n, rng, size=1):
    """Rows in groups of that size, which share most of their noise."""
    u = 2 * rng.normal(size=(n, 5))
    noise = rng.gumbel(size=(n // size, 5)).repeat(size, axis=0)
    return u, 50 - u - noise


FROZEN = FrozenEstimator(Cyclic().fit(np.zeros((1, 5)), None))


def is_covered(model, X, Y):
    return (model.predict(X).maximal() & (Y.min(axis=1, keepdims=True) == Y)).any(axis=1)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "thin", "tied", "top-1", "grouped"])
def test_the_promise_holds_and_is_not_much_too_cautious(kind):
    if kind == "tied":
        warnings.filterwarnings("ignore", "Some calibration rows have a tie for first")
    rng = np.random.default_rng(0)
    n, size = {"thin": (19, 1), "grouped": (200, 4)}.get(kind, (200, 1))
    covered = []
    for _ in range(150):
        X, Y = draw(n + 200 * size, rng, size)
        if kind == "tied":
            Y = (Y / 2).round()
        if kind == "top-1":
            Y = 1.0 + (Y.min(axis=1, keepdims=True) < Y)
        model = ra.RiskControlledRanker(FROZEN, 0.1, "best")
        model.fit(X[:n], Y[:n], groups=np.arange(n) // size)
        covered.append(is_covered(model, X[n:], Y[n:]).reshape(-1, size).all(axis=1).mean())
    assert 0.888 < np.mean(covered) < 0.93


def test_its_sets_are_smaller_than_those_of_order():
    X, Y = draw(2000, np.random.default_rng(0))
    best, order = (
        ra.RiskControlledRanker(FROZEN, 0.1, guarantee).fit(X, Y).predict(X).maximal().mean()
        for guarantee in ("best", "order")
    )
    assert best < 0.85 * order


def test_a_tie_is_named_only_if_it_is_for_first_place():
    X, Y = draw(100, np.random.default_rng(0))
    ranks = Y.argsort(axis=1).argsort(axis=1)
    ra.RiskControlledRanker(FROZEN, 0.1, "best").fit(X, np.minimum(ranks, 1))
    with pytest.warns(UserWarning, match="tie for first place"):
        ra.RiskControlledRanker(FROZEN, 0.1, "best").fit(X, np.maximum(ranks, 1))


def test_missing_labels_and_too_few_rows_are_named():
    X, Y = draw(100, np.random.default_rng(0))
    with pytest.warns(UserWarning, match="guarantee='best' needs at least 9 calibration rows"):
        assert not ra.RiskControlledRanker(FROZEN, 0.1, "best").fit(X[:8], Y[:8]).certified_
    Y[::3, 0] = np.nan
    with pytest.warns(UserWarning, match="need not be the best of all"):
        ra.RiskControlledRanker(FROZEN, 0.1, "best").fit(X, Y)
