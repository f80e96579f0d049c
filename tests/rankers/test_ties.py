"""Rankers that read equal ranks as equal labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import rankabstain as ra
from rankabstain.rankings import from_orders
from tests import oracles

RANKERS = {
    "consensus": ra.ConsensusRanker(),
    "consensus-davidson": ra.ConsensusRanker("plackett_luce"),
    "neighbours": ra.KNeighborsRanker(model="vote"),
    "neighbours-davidson": ra.KNeighborsRanker(),
    "forest": ra.ForestRanker(30, random_state=0),
    "forest-davidson": ra.ForestRanker(30, "plackett_luce", random_state=0),
    "linear": ra.LinearRanker(),
    "pairwise": ra.PairwiseRanker(),
    "stack": ra.StackingRanker(random_state=0),
    "own stack": ra.StackingRanker([ra.KNeighborsRanker(), ra.PairwiseRanker()], random_state=0),
}
every_ranker = pytest.mark.parametrize("name", RANKERS)
X, Y = oracles.tied_rankings(700, seed=0)


def fitted(name, X, Y, **options):
    return clone(RANKERS[name]).set_params(ties="equal").fit(X, Y, **options)


def constant(name, Y, **options):
    return fitted(name, np.zeros((len(Y), 1)), Y, **options).predict_pairwise([[0]])[0]


@pytest.mark.slow
@every_ranker
@pytest.mark.parametrize("form", ["{}", "{} > c", "c > {}"])
def test_three_wins_and_97_draws(name, form):
    P = constant(name, from_orders([form.format("a > b")] * 3 + [form.format("a = b")] * 97))
    assert P[0, 1] == pytest.approx(0.03, abs=0.012)
    assert P[1, 0] < 0.015
    assert len(P) == 2 or max(P[0, 2], P[2, 0]) > 0.95


@pytest.mark.slow
@every_ranker
def test_predictions_are_three_chances_and_dense_ranks(name):
    ranker = fitted(name, X[:400], Y[:400])
    P, ranks = ranker.predict_pairwise(X[400:]), ranker.predict(X[400:])
    assert P.min() >= 0
    assert (P + P.swapaxes(1, 2)).max() <= 1 + 1e-12
    assert not np.einsum("kii->ki", P).any()
    assert_array_equal(ranks, pd.DataFrame(ranks).rank(axis=1, method="dense"))
    assert ranker.score(X[400:], Y[400:]) == ra.metrics.tau_x_score(Y[400:], ranks)
    assert ra.metrics.calibration_error(Y[400:], P, ties="equal") < 0.08
    for q in (0, 0.3, 0.5, 0.9):
        assert all(map(oracles.is_partial_order, ranker.predict_order(X[400:440], q).matrix))
    blind = clone(RANKERS[name]).fit(X[:400], Y[:400]).predict(X[400:])
    assert ranker.score(X[400:], Y[400:]) > ra.metrics.tau_x_score(Y[400:], blind) + 0.03


@every_ranker
def test_a_row_of_ties_alone_is_evidence_and_a_gap_is_none(name):
    P = constant(name, [[1, 1, np.nan]] * 30 + [[1, np.nan, np.nan]] * 30)
    assert P[0, 1] == pytest.approx(P[1, 0])
    assert P[0, 1] < 0.05
    assert_allclose([P[2, :2], P[:2, 2]], 1 / 3)


@pytest.mark.slow
@every_ranker
def test_where_nothing_is_tied_no_tie_is_predicted(name):
    orders = ["a > b > c"] * 60 + ["b > a > c"] * 20
    pairs = ra.rankings.from_preferences([[("a", "c"), ("b", "c")]] * 40 + [[("a", "b")]] * 40)
    for P in (constant(name, from_orders(orders)), constant(name, pairs)):
        assert (P + P.T)[np.triu_indices(3, 1)].min() > 0.95


@every_ranker
def test_weights_count(name):
    P = constant(name, [[1, 2], [1, 1]] * 20, sample_weight=[9, 1] * 20)
    assert P[0, 1] == pytest.approx(0.9, abs=0.04)


def test_davidsons_puddings():
    # Davidson (1970): for each pair of six brands, the wins of each side and the ties.
    counts = np.array(
        [
            [19, 16, 18, 13, 18, 19, 23, 16, 22, 19, 16, 13, 17, 14, 11],
            [22, 19, 23, 19, 21, 19, 19, 20, 20, 20, 15, 18, 14, 19, 21],
            [16, 12, 13, 18, 12, 10, 9, 12, 12, 15, 17, 10, 16, 18, 12],
        ]
    ).T
    rows = np.full((15, 3, 6), np.nan)
    for row, pair in zip(rows, np.transpose(np.triu_indices(6, 1)), strict=True):
        row[:, pair] = [[1, 2], [2, 1], [1, 1]]
    P = constant("consensus-davidson", rows.reshape(45, 6), sample_weight=np.ravel(counts))
    worths = np.r_[1, P[1:, 0] / P[0, 1:]]
    assert_allclose(worths / worths.sum(), [0.139, 0.173, 0.162, 0.165, 0.159, 0.202], atol=5e-4)
    assert (1 - P[0, 1] - P[1, 0]) / np.sqrt(P[0, 1] * P[1, 0]) == pytest.approx(0.747, abs=5e-4)


def test_the_linear_ranker_recovers_davidsons_model():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(4000, 2))
    true = oracles.davidson(features[:, :1] * [1, -1], np.exp(features[:, 1, None, None]))
    lot = rng.random(4000)
    ranks = np.c_[lot > 1 - true[:, 1, 0], lot < true[:, 0, 1]] + 1
    ranker = fitted("linear", features, ranks)
    assert abs(ranker.predict_pairwise(features) - true).mean() < 0.01
    assert_allclose(ranker.coef_, [[1, -1], [0, 0]], atol=0.1)


def test_bootstrapped_classifiers_vote_on_three_outcomes():
    ranker = ra.PairwiseRanker(n_estimators=4, ties="equal", random_state=0)
    features, ranks = np.arange(30.0)[:, None], np.repeat([[1, 2], [1, 1], [2, 1]], 10, axis=0)
    assert ranker.fit(features, ranks).predict([[2], [15], [28]]).tolist() == [
        [1, 2],
        [1, 1],
        [2, 1],
    ]


def test_the_out_of_bag_score_is_tau_x():
    forest = ra.ForestRanker(oob_score=True, ties="equal", random_state=0).fit(X[:400], Y[:400])
    assert forest.oob_score_ == pytest.approx(forest.score(X[400:], Y[400:]), abs=0.04)


@pytest.mark.parametrize(
    "kind", [ra.ConsensusRanker, ra.KNeighborsRanker, ra.ForestRanker, ra.LinearRanker]
)
def test_what_has_no_meaning_with_ties_names_what_has(kind):
    with pytest.raises(ValueError, match="model='plackett_luce' can"):
        kind(model="mallows", ties="equal").fit(X, Y)
    with pytest.raises(AttributeError, match="ties='unknown'. predict_pairwise gives"):
        kind(model="plackett_luce", ties="equal").predict_distribution(X)
    with pytest.raises(ValueError, match="ties must be one of 'unknown', 'equal'"):
        kind(ties="Equal").fit(X, Y)


def test_the_full_likelihood_has_no_ties():
    with pytest.raises(ValueError, match="use 'pairs' or 'auto'"):
        ra.LinearRanker(likelihood="full", ties="equal").fit(X, Y)


def test_a_member_that_cannot_predict_ties_is_named():
    with pytest.raises(ValueError, match="as a ForestRanker can, but this LVPCRanker does not"):
        ra.StackingRanker([ra.LVPCRanker()], ties="equal").fit(X, Y)


@every_ranker
@pytest.mark.parametrize(("ties", "later"), [("equal", "unknown"), ("unknown", "equal")])
def test_a_fitted_ranker_keeps_its_reading_of_ties(name, ties, later):
    ranker = clone(RANKERS[name]).set_params(ties=ties).fit(X[:60], Y[:60])
    before = ranker.predict_pairwise(X[:5])
    had_distribution = hasattr(ranker, "predict_distribution")
    ranker.set_params(ties=later)
    assert_array_equal(ranker.predict_pairwise(X[:5]), before)
    assert hasattr(ranker, "predict_distribution") == had_distribution
