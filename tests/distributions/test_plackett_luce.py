import math

import choix
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.special import logsumexp
from scipy.stats import chisquare

import rankabstain as ra
from rankabstain._data.chains import Votes
from rankabstain._data.target_checks import check_targets
from rankabstain.distributions.plackett_luce._fit import Fitter
from rankabstain.distributions.plackett_luce._likelihood import derivatives, row_losses
from tests import oracles


def test_the_slides_example():
    assert math.exp(ra.PlackettLuce([10, 6, 4]).log_prob([2, 1, 3])) == pytest.approx(3 / 14)


@pytest.mark.parametrize("m", range(2, 8))
def test_matches_enumeration(m):
    worths = np.exp(2 * np.random.default_rng(m).normal(size=m))
    model, logs = ra.PlackettLuce(worths), oracles.plackett_luce_log_probs(worths)
    assert_allclose(model.log_prob(oracles.all_rankings(m)), logs, atol=1e-9, rtol=0)
    assert_allclose(model.pairwise(), oracles.marginals(logs, m), atol=1e-9, rtol=0)
    assert_array_equal(model.mode(), oracles.all_rankings(m)[logs.argmax()])


def test_ties_missing_labels_and_preferences_are_summed_out():
    rng, worths = np.random.default_rng(0), [5, 1, 2, 0.3, 8]
    Y = ra.rankings.erase_labels(rng.integers(1, 5, (60, 5)), 0.25, 0)
    loose = oracles.pairs_of(Y) & (rng.random((60, 5, 5)) < 0.6)
    logs = oracles.plackett_luce_log_probs(worths)
    for given, pairs in [(Y, oracles.pairs_of(Y)), (loose, loose)]:
        expected = [logsumexp(logs[oracles.agreeing(row)]) for row in pairs]
        assert_allclose(ra.PlackettLuce(worths).log_prob(given), expected, atol=1e-9)


def test_log_prob_raises_rather_than_approximates():
    model = ra.PlackettLuce(np.ones(200))
    assert model.log_prob([1] + [2] * 199) == pytest.approx(-math.log(200))
    with pytest.raises(ValueError, match="row 0.*exact"):
        model.log_prob([1] * 199 + [2])


def test_samples_follow_the_distribution():
    sample = ra.PlackettLuce([4, 1, 2, 3]).sample(30_000, random_state=0)
    counts = [(sample == ranking).all(axis=1).sum() for ranking in oracles.all_rankings(4)]
    expected = 30_000 * np.exp(oracles.plackett_luce_log_probs([4, 1, 2, 3]))
    assert chisquare(counts, expected).pvalue > 1e-3


@pytest.mark.parametrize(
    "batch", [ra.PlackettLuce(np.eye(3) + 1), ra.Mallows(-np.eye(3), [1, 2, 3])]
)
def test_batches(batch):
    Y = batch.sample(4, random_state=0)
    assert Y.shape == (4, 3, 3)
    assert_array_equal(Y, batch.sample(4, random_state=0))
    assert_allclose(batch.log_prob(Y[0]), [m.log_prob(y) for m, y in zip(batch, Y[0], strict=True)])
    assert_allclose(batch[[2, 0]].pairwise(), batch.pairwise()[[2, 0]])
    assert_allclose(batch[-1].pairwise(), batch.pairwise()[2])
    with pytest.raises(ValueError, match="2 rows.*3 models"):
        batch.log_prob(Y[0, :2])


def test_names_align():
    model = ra.PlackettLuce(pd.Series({"a": 10, "b": 6, "c": 4}))
    assert model.log_prob(pd.Series({"c": 3, "b": 1, "a": 2})) == model.log_prob([2, 1, 3])


def test_extreme_worths():
    model = ra.PlackettLuce(np.geomspace(1e-300, 1e300, 200))
    assert model.pairwise()[-1, 0] == 1
    assert model.pairwise()[0, -1] == 0
    assert np.isfinite(model.log_prob(model.sample(3, 0))).all()
    assert np.isfinite(model.log_prob(np.arange(200)))


@pytest.mark.parametrize("missing", [0, 0.4])
def test_mle_matches_choix_and_the_truth(missing):
    truth = ra.PlackettLuce([1, 2, 3, 5, 8, 0.5])
    Y = ra.rankings.erase_labels(truth.sample(4000, 0), missing, 1)
    orders = [order for order in ra.rankings.to_orders(Y) if len(order) > 1]
    found = ra.PlackettLuce.fit(Y, prior=0).log_worths
    assert_allclose(found, choix.ilsr_rankings(6, orders, tol=1e-10), atol=1e-7)
    assert_allclose(found, truth.log_worths, atol=0.08)


def test_preferences_match_choix():
    Y = ra.PlackettLuce([1, 2, 3, 5]).sample(200, 0)
    loose = oracles.pairs_of(Y) & (np.random.default_rng(0).random((200, 4, 4)) < 0.5)
    expected = choix.ilsr_pairwise(4, np.argwhere(loose)[:, 1:].tolist(), tol=1e-10)
    assert_allclose(ra.PlackettLuce.fit(loose, prior=0).log_worths, expected, atol=1e-7)


@pytest.mark.parametrize(
    ("orders", "cause"), [(["A>B>C", "A>C>B"], "never lose"), (["B>C", "C>B"], "never compared")]
)
def test_says_why_there_is_no_mle(orders, cause):
    with pytest.raises(ValueError, match=rf"\['A'\] (are )?{cause}.*prior > 0"):
        ra.PlackettLuce.fit(ra.rankings.from_orders(orders, "ABC"), prior=0)


def efron_loss(Y, u):
    loss = 0
    for y in Y:
        for level in np.unique(y[~np.isnan(y)])[:-1]:
            tied = y == level
            loss -= u[tied].sum()
            for stage in range(tied.sum()):
                loss += logsumexp(u[y >= level], b=(1 - tied * stage / tied.sum())[y >= level])
    return loss


@pytest.mark.parametrize("scale", [1, 400])
def test_loss_and_gradient_with_ties(scale):
    rng = np.random.default_rng(0)
    Y = ra.rankings.erase_labels(rng.integers(1, 5, (30, 7)), 0.2, 0)
    u = scale * np.repeat(rng.normal(size=4), 2)[:7] + rng.normal(size=7)
    gradient = np.zeros((30, 7))
    loss = row_losses(*check_targets(Y).chains, np.ones(30), np.tile(u, (30, 1)), gradient)
    assert loss == pytest.approx(efron_loss(Y, u))
    assert_allclose(gradient.sum(0), approx_fprime(u, lambda u: efron_loss(Y, u), 1e-6), atol=1e-3)
    fitted = ra.PlackettLuce.fit(Y, prior=0).log_worths
    assert_allclose(approx_fprime(fitted, lambda u: efron_loss(Y, u), 1e-7), 0, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("weight", [5, 1e6, 1e12])
def test_unanimous_fits_of_200_labels_stay_finite(weight):
    u = ra.PlackettLuce.fit([np.arange(200)], [weight]).log_worths
    assert np.isfinite(u).all()
    assert (np.diff(u) < 0).all()


def test_the_few_labels_that_never_win_are_named():
    orders = ["a>b>c>d>e>x", "e>d>c>b>a>y"]
    with pytest.raises(ValueError, match=r"in Y, the labels \['x', 'y'\] never win against"):
        ra.PlackettLuce.fit(ra.rankings.from_orders(orders), prior=0)
    with pytest.raises(ValueError, match=r"\['w'\] never lose .* \['x', 'y'\] never win"):
        ra.PlackettLuce.fit(ra.rankings.from_orders([*orders, "w>a"]), prior=0)


@pytest.mark.slow
@pytest.mark.parametrize(("m", "n_sets"), [(2, 40), (7, 300), (260, 2)])
@pytest.mark.parametrize("prior", [1e-4, 0.5])
def test_each_set_of_a_batch_gets_its_own_maximum(m, n_sets, prior):
    rng = np.random.default_rng(m)
    whole = ra.PlackettLuce(np.geomspace(1, 1e3, m)).sample(40, random_state=0)
    missing = ra.rankings.erase_labels(whole, 0.3, 0)
    targets = check_targets(np.vstack([whole, np.minimum(whole, 3), missing, whole // 2]))
    sizes = rng.integers(0, 10, n_sets)
    sizes[0] = 120  # Alone, this set is shared out among the lanes.
    rows = np.concatenate([rng.integers(rng.choice([40, 120, 160]), size=s) for s in sizes])
    votes = Votes(np.r_[0, sizes.cumsum()], rows, rng.random(len(rows)))
    center, fitter = rng.normal(size=m), Fitter(targets)
    for q, u in enumerate(fitter.log_worths(votes, center, prior, 1e-7)):
        own = slice(*votes.start[q : q + 2])
        alone = Votes(np.array([0, sizes[q]]), rows[own], votes.weights[own])
        assert_allclose(derivatives(targets.chains, alone, u)[1], prior * (center - u), atol=1e-8)
        again = fitter.log_worths(alone, center, prior, 1e-7)[0]
        assert_allclose(again, u, atol=0 if q else 1e-6, rtol=0)
