"""Neither a penalty, nor a weight, nor the size of a single group may pass for evidence."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, log_expit

import rankabstain as ra
from rankabstain.distributions import _estimate_worths, _PooledLikelihood
from rankabstain.leaderboards._groups import effective_groups
from rankabstain.rankings import from_matches, from_orders
from tests import oracles

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def pairings(m, n, rng):
    first = rng.integers(m, size=n)
    return first, (first + rng.integers(1, m, size=n)) % m


def results(u, first, second, rng, groups=None):
    leads = u[first] - u[second]
    if groups is not None:
        effects = 0.7 * rng.normal(size=(groups.max() + 1, len(u)))
        leads = leads + effects[groups, first] - effects[groups, second]
    return from_matches(first, second, rng.random(len(leads)) < expit(leads), range(len(u)))


def any_false(board, u):
    assert oracles.is_partial_order(board.order.matrix)
    return (board.order.matrix & (u[:, None] <= u)).any()


def test_the_fit_maximises_the_likelihood_with_jeffreys_prior():
    rng = np.random.default_rng(0)
    Y = results(2 * rng.normal(size=6), *pairings(6, 30, rng), rng)
    design = (np.eye(6)[Y.first] - np.eye(6)[Y.second])[:, 1:]

    def information(x):
        return design.T * expit(design @ x) * expit(-design @ x) @ design

    def loss(x):
        likelihood = log_expit((2 * Y.outcome - 1) * (design @ x)).sum()
        return -likelihood - np.linalg.slogdet(information(x))[1] / 2

    best = minimize(loss, np.zeros(5)).x
    board = ra.leaderboard(Y)
    u = board.table.log_worth.sort_index().to_numpy()
    assert_allclose(u[1:] - u[0], best, atol=0.01)
    against_first = np.eye(6)[1:] - np.eye(6)[0]
    covariance = against_first @ board.covariance.to_numpy() @ against_first.T
    assert_allclose(covariance, np.linalg.inv(information(best)), rtol=0.01)


@pytest.mark.parametrize(("wins", "established"), [(5, False), (10, True), (60, True)])
def test_an_unbeaten_label_gets_half_a_loss(wins, established):
    board = ra.leaderboard([[1, 2]], [wins])
    assert np.ptp(board.table.log_worth) == pytest.approx(np.log(2 * wins + 1), abs=0.01)
    assert bool(board.order.pairs()) == established


def test_a_rout_is_established_among_many_labels():
    assert ra.leaderboard([np.arange(100)], [60]).order.matrix.sum() == 4950
    assert ra.leaderboard([np.arange(100)], [3]).order.matrix.diagonal(1).sum() == 0


def test_a_prior_that_is_given_is_a_normal_one():
    lead = ra.leaderboard([[1, 2]], [10], prior=0.1).table.log_worth[0]
    assert 10 * expit(-2 * lead) == pytest.approx(0.1 * lead)


@pytest.mark.parametrize("kind", ["matches", "draws", "rankings"])
def test_large_divisions_are_not_pulled_together(kind):
    within = [(k + j, k + (j + 1) % 60) for k in (0, 60) for j in range(60)]
    rows = [f"{a} > {b}" for pair in within for a, b in (pair, pair[::-1])]
    rows += ["0 > 60", "60 > 0"]
    weights = [500] * 240 + [19, 1]
    extra = {"matches": "1 > 2", "draws": "1 = 2", "rankings": "1 > 2 > 3"}[kind]
    u = ra.leaderboard(from_orders([*rows, extra]), [*weights, 1], ties="equal").table.log_worth
    assert u["0"] - u["60"] == pytest.approx(np.log(19.5 / 1.5), abs=0.02)


def test_divisions_that_seldom_meet_get_no_false_assertion():
    rng = np.random.default_rng(0)
    for _ in range(5):
        u = rng.normal(size=120) + np.repeat([0, 3], 60)
        first, second = np.array(pairings(60, 12_000, rng)) + 60 * rng.integers(2, size=12_000)
        second[:6] = (second[:6] + 60) % 120
        board = ra.leaderboard(results(u, first, second, rng))
        assert not any_false(board, u)
        assert board.order.matrix.sum() > 1000


@pytest.mark.slow
def test_a_ladder_keeps_its_length():
    rng = np.random.default_rng(0)
    u = np.linspace(-6, 6, 100)
    covered = []
    for _ in range(20):
        first = rng.integers(97, size=4000)
        Y = results(u, first, first + rng.integers(1, 4, size=4000), rng)
        table = ra.leaderboard(Y).table.sort_index()
        covered.append(abs(table.log_worth - u) < 1.96 * table.standard_error)
    assert np.mean(covered) > 0.88


def test_nothing_precedes_a_label_that_never_lost():
    steps = [f"{k} > {k + 1}" for k in range(6)] + [f"{k + 1} > {k}" for k in range(6)]
    board = ra.leaderboard(from_orders([*steps, "new > 6"]), [9500] * 6 + [500] * 6 + [10])
    assert board.table.log_worth["0"] - board.table.log_worth["new"] > 14
    assert set(board.order.maximal()) == {"0", "new"}


def test_matches_that_are_all_drawn_stay_finite():
    board = ra.leaderboard(from_matches(["a", "b"], ["b", "c"], [0.5, 0.5]), [30, 30])
    assert np.isfinite(board.table.to_numpy(float)).all()
    assert board.order.pairs() == [] and board.tie > 10


@pytest.mark.parametrize(("m", "count", "tolerance"), [(5, 8, 1e-6), (5, 300, 0.3), (80, 8, 0.3)])
def test_effective_groups_follow_satterthwaites_rule(m, count, tolerance):
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.arange(2400) % count)
    groups[:100] = 0
    Y = results(rng.normal(size=m), *pairings(m, 2400, rng), rng)
    likelihood = _PooledLikelihood(Y._as_targets(), np.ones(2400))
    fit = _estimate_worths(likelihood, None)

    design = np.eye(m)[Y.first] - np.eye(m)[Y.second]
    chances = expit(design @ fit.log_worths)
    rooted = design * np.sqrt(chances * (1 - chances))[:, None]
    contrast = np.linalg.pinv(rooted.T @ rooted, 1e-9) @ (np.eye(m)[0] - np.eye(m)[1])
    parts = [rooted[groups == g] for g in range(count)]
    terms = np.array([((part.T @ part @ contrast) ** 2).sum() for part in parts])
    found = effective_groups(likelihood, fit, groups)[0, 1]
    assert found == pytest.approx(terms.sum() ** 2 / (terms @ terms), rel=tolerance)


@pytest.mark.slow
def test_few_groups_of_many_labels_keep_the_promise():
    rng = np.random.default_rng(0)
    u, groups = np.zeros(40), np.arange(3000) % 15
    boards = [
        ra.leaderboard(results(u, *pairings(40, 3000, rng), rng, groups), groups=groups)
        for _ in range(100)
    ]
    assert np.mean([any_false(board, u) for board in boards]) <= 0.07


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_label_has_only_the_groups_that_it_played_in(count):
    rng = np.random.default_rng(0)
    first, second = pairings(3, 1200, rng)
    groups = np.r_[np.arange(1200) % 40, np.arange(3000) % count]
    first, second = np.r_[first, np.full(3000, 3)], np.r_[second, np.arange(3000) // count % 3]
    Y = results(np.array([0, 2, 4, 1]), first, second, rng)
    # The other labels play as much in all the other groups, so that the groups stay even.
    weights = np.r_[np.where(groups[:1200] < count, 1, 100 // count), np.ones(3000)]
    with pytest.warns(UserWarning, match="comparison of 3 with most other labels rests"):
        board = ra.leaderboard(Y, weights, groups)
    assert {(2, 1), (1, 0)} <= set(board.order.pairs())
    assert count > 1 or len(board.order.pairs()) == 3


def test_divisions_have_only_the_groups_in_which_they_met():
    rows = ["a > b", "b > a", "c > d", "d > c"] * 50 + ["b > c", "c > b"]
    groups = [*np.arange(50).repeat(4), 0, 0]
    weights = [90, 10] * 100 + [90, 10]
    with pytest.warns(UserWarning, match="rests mainly on three groups or fewer"):
        board = ra.leaderboard(from_orders(rows), weights, groups)
    assert board.order.pairs() == [("a", "b"), ("c", "d")]


@pytest.mark.slow
def test_sampling_weights_keep_the_promise():
    rng = np.random.default_rng(0)
    u = np.zeros(8)
    false = []
    for _ in range(60):
        Y = results(u, *pairings(8, 600, rng), rng)
        with pytest.warns(UserWarning, match="taken for sampling weights"):
            false.append(any_false(ra.leaderboard(Y, rng.exponential(size=600)), u))
    assert np.mean(false) <= 0.08


def test_the_scale_of_sampling_weights_says_nothing():
    rng = np.random.default_rng(0)
    Y = results(np.arange(4.0), *pairings(4, 600, rng), rng)
    weights = rng.integers(1, 4, size=600)
    boards = [ra.leaderboard(Y, weights * k, weights="sampling") for k in (1e-9, 1, 1000)]
    for board in boards:
        pd.testing.assert_frame_equal(board.table, boards[0].table)
        assert board.table.comparisons.sum() == 1200
        assert str(board.order) == "3 > 2 > 1 > 0"


def test_one_heavy_row_is_one_observation():
    Y = from_orders(["a > b"] * 90 + ["b > a"] * 10 + ["new > a"])
    board = ra.leaderboard(Y, [1] * 100 + [80], weights="sampling")
    assert board.order.pairs() == [("a", "b")]


def test_halves_are_counts_and_the_caller_has_the_last_word():
    Y = [[1, 2], [2, 1]]
    assert ra.leaderboard(Y, [5800.5, 4199.5]).order.pairs() == [(0, 1)]
    assert ra.leaderboard(Y, [0.58 * 10_000, 0.1 * 3 * 14_000]).order.pairs() == [(0, 1)]
    assert ra.leaderboard(Y, [5800.3, 4199.7], weights="counts").order.pairs() == [(0, 1)]
    assert ra.leaderboard(Y, [5800, 4200], weights="sampling").order.pairs() == []
    with pytest.raises(ValueError, match="weights must be one of"):
        ra.leaderboard(Y, weights="survey")
