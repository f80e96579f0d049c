import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize

from rankabstain._data.chains import Chains
from rankabstain.distributions.plackett_luce import _davidson
from tests import oracles

pytestmark = pytest.mark.filterwarnings("error")


def minus_log_likelihood(parameters, wins, draws):
    P = oracles.davidson(parameters[:-1], np.exp(parameters[-1]))
    return -(wins * np.log(P + np.eye(len(P))) + draws * np.log(1 - P - P.T) / 2).sum()


def test_the_chances_are_davidsons():
    parameters = 3 * np.random.default_rng(0).normal(size=(50, 5))
    expected = oracles.davidson(parameters[:, :4], np.exp(parameters[:, 4, None, None]))
    assert_allclose(_davidson.pairwise(parameters), expected)
    extreme = _davidson.pairwise(np.array([[1e4, -1e4, 0], [0, 0, 1e4], [0, 0, -1e4]]))
    assert_allclose(extreme[:, [0, 1], [1, 0]], [[1, 0], [0, 0], [0.5, 0.5]], atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("prior", [0.01, 1, 30])
@pytest.mark.parametrize("m", [2, 5])
def test_the_fit_is_the_optimum(m, prior):
    rng = np.random.default_rng(m)
    wins, draws = rng.poisson(1.0, (2, 6, m, m)) * (1 - np.eye(m))
    draws, center = draws + draws.swapaxes(1, 2), rng.normal(size=m + 1)
    fitted = _davidson.fit_parameters(wins, draws, center, prior, 1e-10)
    for found, *counts in zip(fitted, wins, draws, strict=True):

        def loss(x, counts=counts):
            return minus_log_likelihood(x, *counts) + prior * ((x - center) ** 2).sum() / 2

        assert_allclose(found, minimize(loss, center, tol=1e-9).x, atol=2e-3)


@pytest.mark.parametrize("count", [0, 1e-9, 1, 1e6, 1e15])
@pytest.mark.parametrize("ranks", [[1, 2, 3], [1, 1, 1], [1, 2, 2]])
def test_unanimous_counts_of_any_size_give_a_finite_fit(ranks, count):
    wins = oracles.pairs_of([ranks])
    draws = ~(wins | wins.swapaxes(1, 2) | np.eye(3, dtype=bool))
    fitted = _davidson.fit_parameters(
        wins * float(count), draws * float(count), np.zeros(4), 0.01, 1e-10
    )
    expected = wins if count >= 1 else (1 - np.eye(3))[None] / 3
    assert_allclose(_davidson.pairwise(fitted), expected, atol=0.15 if count == 1 else 1e-4)


def test_the_regressions_loss_and_gradient():
    rng = np.random.default_rng(0)
    ranks, parameters = np.array([[2, 1, 2, np.nan, 3]]), rng.normal(size=(1, 6))
    wins = oracles.pairs_of(ranks)[0]
    draws, gradient = (ranks == ranks.T) & ~np.eye(5, dtype=bool), np.zeros((1, 6))
    # With four labels and a weight of 2, each pair counts once.
    loss = _davidson.row_losses(
        *Chains.of_ranks(ranks, True), np.full(1, 2.0), parameters, gradient, True
    )
    assert_allclose(loss, minus_log_likelihood(parameters[0], wins, draws))
    slopes = approx_fprime(parameters[0], minus_log_likelihood, 1e-7, wins, draws)
    assert_allclose(gradient[0], slopes, atol=1e-5)
