import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

import rankabstain as ra
from tests import oracles


def lists(theta, m, depths, n, seed=0):
    return np.minimum(ra.Mallows(range(m), theta).sample(n, seed), np.c_[np.resize(depths, n)] + 1)


def enumerated(Y, center, theta):
    logs = oracles.mallows_log_probs(center, theta, "kendall")
    return [np.logaddexp.reduce(logs[oracles.agreeing(pairs)]) for pairs in oracles.pairs_of(Y)]


@pytest.mark.parametrize("theta", [0, 0.4, 30])
def test_log_prob_matches_enumeration(theta):
    Y = np.vstack([lists(0, 5, [1, 2, 3, 4], 20), [[1, 1, 2, 2, 2], [1, np.nan, 2, 2, 2]]])
    center = (2, 5, 1, 3, 4)
    assert_allclose(ra.Mallows(center, theta).log_prob(Y), enumerated(Y, center, theta), atol=1e-9)


def test_the_fit_maximises_the_likelihood():
    Y = lists(0.6, 5, [1, 2, 3, 4], 120)
    model = ra.Mallows.fit(Y, prior=0)
    best = minimize_scalar(lambda t: -sum(enumerated(Y, tuple(model.mode()), t)), bounds=(0, 3))
    assert model.theta == pytest.approx(best.x, abs=1e-4)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_theta_is_recovered(depth):
    Y = lists(0.3, 10, [depth], 20_000)
    assert ra.Mallows.fit(Y).theta == pytest.approx(0.3, rel=0.03)
    X = np.zeros((len(Y), 1))
    for ranker in (ra.LinearRanker("mallows", alpha=1), ra.KNeighborsRanker(5000, "mallows")):
        theta = ranker.fit(X[:5000], Y[:5000]).predict_distribution(X[:1]).theta
        assert theta == pytest.approx(0.3, rel=0.06)


def test_a_short_list_of_many_labels_has_a_log_prob():
    first = ra.Mallows(range(100), 0.1).position_probabilities()[:, 0]
    assert_allclose(ra.Mallows(range(100), 0.1).log_prob(1 - np.eye(100)), np.log(first))
