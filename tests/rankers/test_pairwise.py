import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import rankabstain as ra
from tests import oracles

X, Y, _ = ra.datasets.make_rankings(300, 3, 4, random_state=0)


def test_pairwise_is_its_classifiers():
    expected = LogisticRegression().fit(X, Y[:, 1] < Y[:, 3]).predict_proba(X)[:, 1]
    assert_allclose(ra.PairwiseRanker().fit(X, Y).predict_pairwise(X)[:, 1, 3], expected, atol=1e-3)


def test_pairwise_votes():
    P = ra.PairwiseRanker(LinearSVC(), 5, random_state=0).fit(X, Y).predict_pairwise(X)
    assert set(np.unique((5 * P).round(9))) == set(range(6))
    with pytest.raises(ValueError, match="n_estimators"):
        ra.PairwiseRanker(LinearSVC()).fit(X, Y)


@pytest.mark.parametrize("ties", ["unknown", "equal"])
@pytest.mark.parametrize("scale", [1e-3, 1, 30])
def test_the_default_is_scikit_learns_regression_at_its_optimum(ties, scale):
    X, Y = oracles.tied_rankings(80, 0, 5)
    X, weights = scale * X + [0, 1, 5], np.arange(80) % 3 + 0.5
    Y[::4, 1], Y[:, 3], Y[:, 4] = np.nan, np.maximum(Y[:, 3], Y[:, 2]), 9
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    ours, theirs = (ra.PairwiseRanker(e, ties=ties).fit(X, Y, weights) for e in (None, exact))
    np.testing.assert_allclose(ours.predict_pairwise(X), theirs.predict_pairwise(X), atol=1e-5)


@pytest.mark.filterwarnings("error")
def test_the_default_takes_enormous_and_repeated_features():
    x = np.linspace(-1, 1, 40)
    X, Y = np.column_stack([1e12 * x, 1e12 * x, 0 * x + 1e9]), np.column_stack([x, -x])
    assert ra.PairwiseRanker().fit(X, Y).score(X, Y) == 1
