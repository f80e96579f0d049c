import warnings

import choix
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import rankabstain as ra
from rankabstain.leaderboards._critical import critical_value
from rankabstain.rankings import from_matches, from_orders
from tests import oracles

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def play(u, n, rng, tie=0.0):
    """Random pairings under Davidson's model. `u` is (m,), or (n, m) with a row for each match."""
    m, rows = np.shape(u)[-1], np.arange(n)
    first = rng.integers(m, size=n)
    second = (first + rng.integers(1, m, size=n)) % m
    u = np.broadcast_to(u, (n, m))
    P, lot = oracles.davidson(np.c_[u[rows, first], u[rows, second]], tie), rng.random(n)
    outcome = np.select([lot < P[:, 0, 1], lot > 1 - P[:, 1, 0]], [1, 0], 0.5)
    return from_matches(first, second, outcome, range(m))


def by_label(board, column):
    return board.table[column][list(board.order.labels)].to_numpy()


def centred(covariance):
    centring = np.eye(len(covariance)) - 1 / len(covariance)
    return centring @ covariance @ centring


@pytest.mark.parametrize("prior", [0, 1e-9])
def test_matches_agree_with_choix_and_a_logistic_regression(prior):
    rng = np.random.default_rng(0)
    Y, groups = play(rng.normal(size=6), 600, rng), np.arange(600) % 40
    board = ra.leaderboard(Y, groups=groups, prior=prior)
    pairs = np.where(Y.outcome[:, None], np.c_[Y.first, Y.second], np.c_[Y.second, Y.first])
    assert_allclose(by_label(board, "log_worth"), choix.ilsr_pairwise(6, pairs), atol=1e-6)
    design = (np.eye(6)[Y.first] - np.eye(6)[Y.second])[:, 1:]
    model = LogisticRegression(C=1e12, fit_intercept=False, tol=1e-10).fit(design, Y.outcome)
    p = model.predict_proba(design)[:, 1]
    inverse = np.linalg.inv(design.T * p * (1 - p) @ design)
    assert_allclose(board.covariance, centred(np.pad(inverse, (1, 0))), atol=1e-7)
    scores = pd.DataFrame(design * (Y.outcome - p)[:, None]).groupby(groups).sum().to_numpy()
    sandwich = centred(np.pad(inverse @ scores.T @ scores @ inverse * 40 / 39, (1, 0)))
    assert_allclose(board.robust_covariance, sandwich, atol=1e-7)
    larger = np.sqrt(np.maximum(np.diag(board.covariance), np.diag(sandwich)))
    assert_allclose(by_label(board, "standard_error"), larger, atol=1e-6)
    assert_array_equal(by_label(board, "comparisons"), np.bincount(pairs.ravel()))
    assert board.tie == 0


@pytest.mark.parametrize("kind", ["rankings", "top-2", "draws"])
def test_the_covariances_match_numerical_derivatives(kind):
    rng = np.random.default_rng(0)
    Y = ra.PlackettLuce([4, 3, 2, 1]).sample(80, 0)
    Y = {"rankings": Y, "top-2": Y.clip(max=3), "draws": play(np.arange(4) / 2, 80, rng, 1)}[kind]
    board, weights = ra.leaderboard(Y, weights := rng.integers(1, 4, 80), prior=1e-9), weights

    def log_probs(x):
        if kind != "draws":
            return ra.PlackettLuce.from_log_worths(x).log_prob(Y)
        P = oracles.davidson(x[:4], np.exp(x[4]))
        won, lost = P[Y.first, Y.second], P[Y.second, Y.first]
        return np.log(np.select([Y.outcome == 1, Y.outcome == 0], [won, lost], 1 - won - lost))

    x = np.r_[by_label(board, "log_worth"), [np.log(board.tie)] if board.tie else []]
    scores = approx_fprime(x, log_probs, 1e-6)
    assert_allclose(weights @ scores, 0, atol=1e-3)
    hessian = -approx_fprime(x, lambda y: weights @ approx_fprime(y, log_probs, 1e-5), 1e-4)
    inverse = np.linalg.pinv(hessian, 1e-3)
    assert_allclose(board.covariance, inverse[:4, :4], atol=1e-4)
    sandwich = inverse @ (scores.T * weights @ scores) @ inverse
    assert_allclose(board.robust_covariance, sandwich[:4, :4], atol=1e-4)


@pytest.mark.parametrize("m", [2, 5, 40])
def test_the_critical_value_is_tukeys_for_equal_errors(m):
    found = critical_value(centred(np.eye(m)), np.ones((m, m), bool), 0.95)
    assert found == pytest.approx(stats.studentized_range.ppf(0.95, m, np.inf) / 2**0.5, rel=0.012)


def one_game(u, rng):
    others = play(u[:-1], 400, rng)
    result = rng.random() < expit(u[-1] - u[0])
    sides = np.r_[others.first, len(u) - 1], np.r_[others.second, 0]
    return {"Y": from_matches(*sides, np.r_[others.outcome, result])}


def grouped(u, rng):
    groups = np.arange(1800) % 30
    return {
        "Y": play((u + 0.7 * rng.normal(size=(30, len(u))))[groups], 1800, rng),
        "groups": groups,
    }


def coarse_rankings(u, rng):
    return {"Y": np.round(-u - rng.gumbel(size=(30, len(u)))) + 20, "ties": "equal"}


TRIALS = {
    "matches": lambda u, rng: {"Y": play(u, 400, rng)},
    "draws": lambda u, rng: {"Y": play(u, 400, rng, 1.5)},
    "rankings": lambda u, rng: {"Y": ra.PlackettLuce.from_log_worths(u).sample(40, rng)},
    "tied rankings": coarse_rankings,
    "one game": one_game,
    "groups": grouped,
}


@pytest.mark.slow
@pytest.mark.parametrize("worths", [[0] * 8, [0, 0, 0, 1, 1, 1.1, 2, 2]], ids=["equal", "unequal"])
@pytest.mark.parametrize("trial", TRIALS)
def test_all_assertions_hold_at_once(trial, worths):
    u, rng = np.array(worths, float), np.random.default_rng(0)
    orders = np.array([ra.leaderboard(**TRIALS[trial](u, rng)).order for _ in range(200)])
    false = (orders & (u[:, None] <= u)).any(axis=(1, 2)).mean()
    # In 200 runs, a true share of 0.05 has a standard error of 0.015.
    assert false <= 0.075
    assert orders.sum() / 200 > 4 or not u.any()


def test_it_still_says_much():
    rng = np.random.default_rng(0)
    boards = [ra.leaderboard(play(2 * rng.normal(size=20), 3000, rng)) for _ in range(30)]
    assert np.mean([board.order.matrix.sum() / 190 for board in boards]) > 0.65
    for board in boards:
        assert oracles.is_partial_order(board.order.matrix)
        assert board.table.log_worth.is_monotonic_decreasing
        assert_array_equal(by_label(board, "best_rank"), 1 + board.order.matrix.sum(axis=0))
        assert_array_equal(by_label(board, "worst_rank"), 20 - board.order.matrix.sum(axis=1))


def test_thin_evidence_is_ignorance_and_a_close_race_is_conflict():
    Y = from_orders(["a > b", "b > a", "b > c", "c > b", "new > c"])
    board = ra.leaderboard(Y, [5800, 4200, 90, 10, 1])
    assert str(board.order) == "a > b > c; unordered: new"
    assert board.structure.conflict[0, 1] > 0.45 and board.structure.ignorance[0, 1] < 0.02
    assert board.structure.ignorance[3, :3].min() > 0.6
    assert nx.get_edge_attributes(board.order.to_networkx(), "value")["a", "b"] == pytest.approx(
        0.58, abs=1e-3
    )


def test_coin_flips_establish_nothing():
    assert ra.leaderboard(play(np.zeros(59), 200, np.random.default_rng(0))).order.pairs() == []


@pytest.mark.parametrize("count", [200, 1e12])
def test_separate_parts_are_not_compared_and_the_unbeaten_stay_finite(count):
    Y = from_matches(["a", "c", "d"], ["b", "d", "c"], [1, 1, 1], "abcde")
    with pytest.warns(UserWarning, match="joins 'c', 'd', 'e' to the rest"):
        board = ra.leaderboard(Y, [count, 300, 100])
    assert board.order.pairs() == [("a", "b"), ("c", "d")]
    assert np.isfinite(board.table.to_numpy(float)).all()
    assert_array_equal(board.structure.ignorance[:2, 2:], 1)
    assert board.table.standard_error["e"] > 3
    with pytest.raises(ValueError, match="does not exist"):
        ra.leaderboard(Y, prior=0)


@pytest.mark.parametrize("groups", [None, np.arange(300) % 30])
def test_weights_are_repeats_and_order_does_not_matter(groups):
    rng = np.random.default_rng(0)
    Y, weights = play(rng.normal(size=5), 300, rng, 1), rng.integers(3, size=300)
    rows, board = (
        rng.permutation(np.repeat(np.arange(300), weights)),
        ra.leaderboard(Y, weights, groups),
    )
    mirrored = from_matches(Y.second[rows], Y.first[rows], 1 - Y.outcome[rows], [3, 1, 4, 0, 2])
    ranks = pd.DataFrame(np.asarray(Y))
    for other in (
        ra.leaderboard(mirrored, groups=None if groups is None else groups[rows]),
        ra.leaderboard(ranks, weights, groups, ties="equal"),
    ):
        pd.testing.assert_frame_equal(other.table, board.table, check_index_type=False)
        assert other.tie == pytest.approx(board.tie)


def test_only_the_draws_of_matches_count_by_themselves():
    Y = from_matches(["a"] * 3, ["b"] * 3, [1, 0, 0.5])
    ties = [
        ra.leaderboard(form, [30, 30, 60], ties=ties, prior=0).tie
        for form, ties in [(Y, "auto"), (Y, "unknown"), (np.asarray(Y), "auto")]
    ]
    assert_allclose(ties, [2, 0, 0])
    with pytest.raises(ValueError, match="use ties='equal'"):
        ra.leaderboard([[1, 1]])


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (np.zeros(300), "only one group"),
        (np.arange(300) % 4, "only 4 groups"),
        (np.arange(300).clip(max=40), "uneven"),
    ],
)
def test_few_groups_get_a_warning(groups, message):
    with pytest.warns(UserWarning, match=message):
        board = ra.leaderboard(play([0, 3], 300, np.random.default_rng(0)), groups=groups)
    # Where one group holds nearly all the matches, the fit is that group's alone.
    assert bool(board.order.pairs()) == (message == "only 4 groups")


def test_the_plot_shows_intervals_and_the_order():
    board = ra.leaderboard(from_orders(["$a$ > b > c", "b > $a$ > c"]), [90, 10])
    for given in (None, pyplot.subplots()[1], pyplot.subplots(1, 2)[1]):
        left, right = board.plot(given)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            left.figure.canvas.draw()
        assert [text.get_text() for text in left.get_yticklabels()] == ["$a$", "b", "c"]
        assert_allclose(left.lines[0].get_xydata()[:, 0], board.table.log_worth)
        assert {text.get_text() for text in right.texts} == {"$a$", "b", "c"}
