"""LinearRanker: its two likelihoods, the choice between them, and what it recovers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from scipy.stats import rankdata

import rankabstain as ra
from rankabstain._data.target_checks import check_targets
from rankabstain.distributions.plackett_luce._likelihood import pair_losses


def targets_of_kind(kind, rng, n, m):
    ranks = rankdata(rng.random((n, m)), axis=1)
    return {
        "complete": ranks,
        "missing": np.where(rng.random((n, m)) < 0.4, np.nan, ranks),
        "ties": rng.integers(1, 4, (n, m)).astype(float),
        "top-k": np.minimum(ranks, 3),
        "preferences": (ranks[:, :, None] < ranks[:, None, :]) & (rng.random((n, m, m)) < 0.4),
    }[kind]


def pair_weights(Y, weights):
    if Y.ndim == 3:
        return Y * weights[:, None, None]
    share = 2 * weights / np.maximum(np.isfinite(Y).sum(axis=1), 1)
    return (Y[:, :, None] < Y[:, None, :]) * share[:, None, None]


@pytest.mark.parametrize("kind", ["complete", "missing", "ties", "top-k", "preferences"])
@pytest.mark.parametrize("scale", [0, 1, 50, 5000])
@pytest.mark.parametrize("m", [5, 60])
def test_pair_losses_follow_the_formula(kind, scale, m):
    rng = np.random.default_rng(0)
    Y, U = targets_of_kind(kind, rng, 30, m), scale * rng.normal(size=(30, m))
    weights, gradient = rng.random(30), np.zeros(U.shape)
    loss = pair_losses(*check_targets(Y).chains, weights, U, gradient)
    counts, gaps = pair_weights(Y, weights), U[:, :, None] - U[:, None, :]
    upsets = counts * expit(-gaps)
    assert loss == pytest.approx(-(counts * log_expit(gaps)).sum(), rel=1e-12)
    assert_allclose(gradient, upsets.sum(axis=1) - upsets.sum(axis=2), atol=1e-11)


@pytest.mark.parametrize("likelihood", ["full", "pairs"])
def test_the_fit_maximises_the_stated_objective(likelihood):
    X, Y, _ = ra.datasets.make_rankings(60, 2, 4, random_state=0)
    X, Y = np.asarray(X), ra.rankings.erase_labels(np.asarray(Y), 0.2, 0)
    keep = np.isfinite(Y).sum(axis=1) > 1
    X, Y = X[keep], Y[keep]
    Z = (X - X.mean(axis=0)) / X.std(axis=0)

    def objective(flat):
        slopes, offsets = flat[:8].reshape(2, 4), flat[8:]
        U = Z @ slopes + offsets
        if likelihood == "pairs":
            fit = (pair_weights(Y, np.ones(len(Y))) * log_expit(U[:, :, None] - U[:, None])).sum()
        else:
            left = ((Y[:, :, None] <= Y[:, None, :]) * np.exp(U)[:, None, :]).sum(axis=2)
            fit = (U[np.isfinite(Y)] - np.log(left[np.isfinite(Y)])).sum()
        return 3 / 2 * (slopes**2).sum() + 0.1 / 2 * (offsets**2).sum() - fit

    expected = minimize(objective, np.zeros(12), tol=1e-9).x[:8].reshape(2, 4)
    ranker = ra.LinearRanker(alpha=3, likelihood=likelihood).fit(X, Y)
    assert ranker.likelihood_ == likelihood
    assert_allclose(ranker.coef_ * X.std(axis=0)[:, None], expected, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("likelihood", ["auto", "full", "pairs"])
@pytest.mark.parametrize("kind", ["complete", "missing", "top-k"])
def test_coefficients_are_recovered_in_own_units(likelihood, kind):
    rng, slopes = np.random.default_rng(0), [1e-3, 0, 0, -1e-3]
    table = pd.DataFrame({"km": rng.normal(5e6, 1000, 6000), "noise": rng.normal(size=6000)})
    truth = ra.PlackettLuce.from_log_worths(np.outer(table.km - 5e6, slopes))
    ranks = pd.DataFrame(truth.sample(1, 0)[0], columns=list("abcd"))
    seen = {
        "complete": ranks,
        "missing": ra.rankings.erase_labels(ranks, 0.4, 0),
        "top-k": ranks.clip(upper=3),
    }[kind]
    ranker = ra.LinearRanker(likelihood=likelihood).fit(table, seen)
    assert_allclose(ranker.coef_.loc["km", list("abcd")], slopes, atol=1e-4)
    assert_allclose(ranker.coef_.loc["noise"], 0, atol=0.08)


def test_pairs_are_chosen_where_the_full_likelihood_misleads():
    # Label 0 is first or last. It beats each other label in 55% of the rows, but the full
    # likelihood charges it for every choice that it loses on the way to the last place.
    rng = np.random.default_rng(0)
    costs = rng.random((2000, 6))
    costs[:, 0] = np.where(np.arange(2000) % 20 < 11, -1, 2)
    X, Y = rng.normal(size=(2000, 2)), rankdata(costs, axis=1)
    chosen, full = (ra.LinearRanker(likelihood=name).fit(X, Y) for name in ("auto", "full"))
    assert chosen.likelihood_ == "pairs"
    assert_allclose(chosen.predict_pairwise([[0, 0]])[0, 0, 1:], 0.55, atol=0.02)
    assert (full.predict_pairwise([[0, 0]])[0, 0, 1:] < 0.45).all()


def test_the_full_likelihood_is_chosen_where_it_is_true():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 20))
    Y = ra.PlackettLuce.from_log_worths(X @ rng.normal(0, 0.2, (20, 15))).sample(1, 0)[0]
    assert ra.LinearRanker().fit(X, Y).likelihood_ == "full"


def test_a_given_alpha_means_the_full_likelihood():
    X, Y, _ = ra.datasets.make_rankings(50, 2, 4, random_state=0)
    default, full = (ra.LinearRanker(alpha=2, likelihood=n).fit(X, Y) for n in ("auto", "full"))
    assert default.likelihood_ == "full"
    assert_array_equal(default.coef_, full.coef_)


def test_the_likelihoods_agree_on_preferences():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(80, 2)), targets_of_kind("preferences", rng, 80, 5)
    full, pairs = (ra.LinearRanker(alpha=2, likelihood=n).fit(X, Y) for n in ("full", "pairs"))
    assert_allclose(pairs.coef_, full.coef_, atol=1e-6)
    assert ra.LinearRanker().fit(X, Y).likelihood_ == "full"


def test_an_unknown_likelihood_is_refused():
    with pytest.raises(ValueError, match="likelihood.*pairs"):
        ra.LinearRanker(likelihood="pairwise").fit([[0], [1]], [[1, 2], [2, 1]])


@pytest.mark.slow
@pytest.mark.parametrize("distance", ["kendall", "footrule"])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_linear_mallows_recovers_theta(distance, missing):
    x = np.random.default_rng(0).normal(size=(5000, 1))
    theta = np.exp(-0.3 + 0.5 * x[:, 0])
    ranks = ra.Mallows([2, 1, 4, 3, 5], theta, distance).sample(1, 0)[0]
    ranker = ra.LinearRanker("mallows", distance).fit(
        x, ra.rankings.erase_labels(ranks, missing, 0)
    )
    assert np.median(abs(np.log(ranker.predict_distribution(x).theta / theta))) < 0.1
