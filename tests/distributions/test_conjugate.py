"""Conjugate gradients must find the fit that whole Hessians find."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankabstain as ra
from rankabstain._data.chains import Votes
from rankabstain._data.target_checks import check_targets
from rankabstain.distributions.plackett_luce._fit import Fitter

M = 45


def answers(kind, rng):
    ranks = ra.datasets.make_rankings(60, 3, M, random_state=0)[1].astype(float)
    if kind == "pairs":
        return np.triu(rng.random((60, M, M)) < 0.02, 1)[:, ::-1, ::-1] * 1
    return {
        "rankings": ranks,
        "top 3": ranks.clip(max=4),
        "ties": ranks // 6,
        "gaps": np.where(rng.random(ranks.shape) < 0.8, np.nan, ranks // 2),
        "unanimous": np.tile(np.arange(M), (60, 1)),
    }[kind]


@pytest.mark.parametrize("kind", ["rankings", "top 3", "ties", "gaps", "unanimous", "pairs"])
@pytest.mark.parametrize(("prior", "weight"), [(0.001, 1), (10.0, 1), (0.1, 1e9)])
def test_it_reaches_the_same_optimum(kind, prior, weight):
    rng = np.random.default_rng(0)
    targets = check_targets(answers(kind, rng))
    # The second set has no vote.
    votes = Votes(np.array([0, 2, 2, 30]), rng.integers(60, size=30), weight * rng.random(30))
    center = rng.normal(size=M)
    exact = Fitter(targets).log_worths(votes, center, prior, 1e-5)
    found = Fitter(targets, firm=True).log_worths(votes, center, prior, 1e-5)
    assert_allclose(found - found[:, :1], exact - exact[:, :1], atol=1e-3)


def test_a_query_does_not_depend_on_the_others_and_equal_labels_stay_equal():
    X, Y, _ = ra.datasets.make_rankings(80, 3, M, random_state=0)
    Y[:, :2] = M + 1
    ranker = ra.KNeighborsRanker(8).fit(X, Y)
    together = ranker.predict_pairwise(X[:20])
    assert np.array_equal(together[7], ranker.predict_pairwise(X[7:8])[0])
    assert (together[:, 0, 1] == 0.5).all()
