import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import rankabstain as ra

X, Y, _ = ra.datasets.make_rankings(300, 3, 4, random_state=0)


def test_pairwise_is_its_classifiers():
    expected = LogisticRegression().fit(X, Y[:, 1] < Y[:, 3]).predict_proba(X)[:, 1]
    assert_allclose(ra.PairwiseRanker().fit(X, Y).predict_pairwise(X)[:, 1, 3], expected)


def test_pairwise_votes():
    P = ra.PairwiseRanker(LinearSVC(), 5, random_state=0).fit(X, Y).predict_pairwise(X)
    assert set(np.unique((5 * P).round(9))) == set(range(6))
    with pytest.raises(ValueError, match="n_estimators"):
        ra.PairwiseRanker(LinearSVC()).fit(X, Y)
