"""Awkward targets, for every global fit and every ranker."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import rankabstain as ra
from rankabstain.rankings import erase_labels, from_orders, from_preferences
from tests import oracles

_ = np.nan
MODELS = {"pl": {"model": "plackett_luce"}} | {
    name: {"model": "mallows", "distance": name} for name in oracles.DISTANCES
}
MODEL_RANKERS = {
    f"{kind.__name__}-{name}": kind(**model)
    for kind in (ra.KNeighborsRanker, ra.LinearRanker, ra.ConsensusRanker)
    for name, model in MODELS.items()
}
RANKERS = MODEL_RANKERS | {
    "knn-vote": ra.KNeighborsRanker(model="vote"),
    "forest": ra.ForestRanker(10, random_state=0),
    "forest-pl": ra.ForestRanker(10, "plackett_luce", random_state=0),
    "forest-mallows": ra.ForestRanker(10, "mallows", random_state=0),
    "tree": ra.TreeRanker(),
    "logit": ra.LogitRanker(),
    "dyad": ra.DyadRanker(random_state=0),
    "pairwise": ra.PairwiseRanker(),
    "lvpc": ra.LVPCRanker(n_estimators=5, random_state=0),
    "stacking": ra.StackingRanker(random_state=0),
}
every_fit = pytest.mark.parametrize("name", [*MODELS, *MODEL_RANKERS])
every_model = pytest.mark.parametrize("name", MODELS)
every_ranker = pytest.mark.parametrize("name", RANKERS)
everything = pytest.mark.parametrize("name", [*MODELS, *RANKERS])


def fit_model(name, Y, weights=None):
    return ra.PlackettLuce.fit(Y, weights) if name == "pl" else ra.Mallows.fit(Y, weights, name)


def relation(name, Y):
    """What a fit makes of rows that all have the same features."""
    Y = from_orders(Y) if isinstance(Y[0] if isinstance(Y, list) else None, str) else Y
    if name in MODELS:
        return fit_model(name, Y).pairwise()
    ranker = clone(RANKERS[name])
    if isinstance(ranker, ra.KNeighborsRanker):
        ranker.set_params(n_neighbors=len(Y))
    return ranker.fit(np.zeros((len(Y), 1)), Y).predict_pairwise([[0]])[0]


@pytest.mark.slow
@everything
def test_unanimity_is_finite_and_grows(name):
    few, many = relation(name, ["A>B>C"] * 5)[0, 1], relation(name, ["A>B>C"] * 25)[0, 1]
    assert 0.5 < few < many < 1


@pytest.mark.slow
@every_fit
def test_more_data_is_more_confident(name):
    small, large = (relation(name, ["A>B", "A>B", "B>A"] * k)[0, 1] for k in (1, 100))
    assert 0.5 < small < large < 2 / 3 + 1e-3


def test_a_chain_has_symmetric_log_worths():
    u = ra.PlackettLuce.fit(from_orders(["A>B", "B>C", "C>D"])).log_worths
    assert_allclose(u, -u[::-1], atol=1e-9)


@every_fit
def test_a_chain_is_ordered(name):
    assert (relation(name, ["A>B", "B>C", "C>D"])[np.triu_indices(4, 1)] > 0.5).all()


@everything
def test_an_unseen_label_stays(name):
    P = relation(name, [[1, 2, _], [1, 2, _], [2, 1, _]])
    assert P.shape == (3, 3)
    assert P[0, 1] > P[1, 0]
    if name in RANKERS:
        assert_array_equal([P[:2, 2], P[2, :2]], 0.5)


@pytest.mark.slow
@everything
def test_a_tie_for_last(name):
    P = relation(name, ["A>B>C=D"] * 5)
    assert (P[:2, 2:] > 0.5).all()
    assert P[2, 3] == P[3, 2] == (0 if name == "lvpc" else 0.5)


@pytest.mark.slow
@everything
def test_a_tie_for_first(name):
    P = relation(name, ["A=B>C>D"] * 5)
    assert P[0, 1] == P[1, 0]
    assert P[0, 2] == pytest.approx(P[1, 2])
    assert P[0, 2] > 0.5


@pytest.mark.slow
@every_fit
def test_mixed_tie_sizes(name):
    P = relation(name, ["A=B=C>D", "D>A>B>C"])
    assert_allclose(P + P.T, 1 - np.eye(4))
    assert P[0, 2] > 0.5


@everything
def test_a_single_listed_label(name):
    assert (relation(name, from_orders([["C"]] * 3, "ABC", "last"))[2, :2] > 0.5).all()
    assert_array_equal(relation(name, from_orders([["C"]] * 3, "ABC")), (1 - np.eye(3)) / 2)


@pytest.mark.slow
@everything
def test_only_the_order_counts(name):
    given, tidy = [[1, _, 4], [0, 1, 2], [1.5, 1.5, 3]], [[1, _, 2], [1, 2, 3], [1, 1, 2]]
    assert_array_equal(relation(name, given), relation(name, tidy))
    assert_array_equal(relation(name, oracles.pairs_of(given)), relation(name, tidy))


@pytest.mark.slow
@every_ranker
def test_rows_without_evidence_or_weight_change_nothing(name):
    X, Y, _truth = ra.datasets.make_rankings(24, 2, 3, random_state=0)
    padded_X, padded_Y = np.vstack([X[:3], X]), np.vstack([[1, _, _], [_, _, _], [3, 2, 1], Y])
    padded = clone(RANKERS[name]).fit(padded_X, padded_Y, [1, 1, 0] + [1] * 24)
    assert_array_equal(
        padded.predict_pairwise(X), clone(RANKERS[name]).fit(X, Y).predict_pairwise(X)
    )


@every_model
@pytest.mark.parametrize("last", [[2, 1, 3, 4], [2, 1, 2, _]])
def test_weights_count_rows(name, last):
    Y = np.array([[1, 2, 3, 4], [4, 3, _, 1], [1, 3, 2, 4], last])
    assert_allclose(
        fit_model(name, Y, [1, 0, 1, 2]).pairwise(),
        fit_model(name, Y[[0, 2, 3, 3]]).pairwise(),
        atol=1e-8,
    )


@every_model
def test_erasing_noise_gives_no_confidence(name):
    Y = ra.PlackettLuce(np.ones(6)).sample(200, 0)
    fit = fit_model(name, erase_labels(Y, 0.6, 0))
    assert ra.threshold(fit, 0.7).pairs() == []
    if name == "kendall":
        assert fit.theta < 0.2


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("weights", ["uniform", "distance", "dudani"])
def test_equidistant_neighbours_share_the_boundary(name, weights):
    for seed in range(4):
        Y = np.random.default_rng(seed).permutation([[1, 2]] * 3 + [[2, 1]] * 3)
        ranker = ra.KNeighborsRanker(3, weights=weights, **MODELS[name]).fit(np.ones((6, 2)), Y)
        assert_array_equal(ranker.predict_pairwise([[1, 1], [0, 5]])[:, 0, 1], 0.5)


@every_ranker
def test_two_rows_are_enough(name):
    assert clone(RANKERS[name]).fit([[0], [1]], [[1, 2], [1, 2]]).predict([[0]]).tolist() == [
        [1, 2]
    ]


def test_too_many_neighbours():
    with pytest.raises(ValueError, match="n_neighbors is 3.* 2 rows"):
        ra.KNeighborsRanker(3).fit([[0], [1]], [[1, 2], [2, 1]])


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "KNeighborsRanker-pl",
        "KNeighborsRanker-kendall",
        "KNeighborsRanker-hamming",
        "LinearRanker-kendall",
        "forest",
    ],
)
def test_200_labels(name):
    X, Y, _truth = ra.datasets.make_rankings(12, 2, 200, sharpness=50, random_state=0)
    P = clone(RANKERS[name]).fit(X, Y).predict_pairwise(X[:2])
    assert ra.metrics.brier_score(Y[:2], P) < 0.2


@every_ranker
def test_named_targets_align(name):
    X, Y = np.arange(6.0)[:, None], from_orders(["b>c>a"] * 6)
    ranker = clone(RANKERS[name]).fit(X, Y)
    assert list(ranker.labels_) == list(ranker.predict_order(X).labels) == ["a", "b", "c"]
    assert ranker.score(X, Y[["c", "a", "b"]]) == 1
    with pytest.raises(ValueError, match="unknown label 'z'"):
        ranker.score(X, Y.rename(columns={"a": "z"}))


@pytest.mark.slow
@every_ranker
@pytest.mark.parametrize("kind", ["complete", "missing", "ties", "top_k", "pairs"])
def test_every_kind_of_target_trains(name, kind):
    X, Y, _truth = ra.datasets.make_rankings(150, 2, 4, sharpness=5, random_state=1)
    given = {
        "complete": Y,
        "missing": erase_labels(Y, 0.3, 0),
        "ties": (Y + np.arange(150)[:, None] % 2) // 2,
        "top_k": np.minimum(Y, 3),
        "pairs": oracles.pairs_of(Y) & (np.random.default_rng(0).random((150, 4, 4)) < 0.5),
    }[kind]
    ranker = clone(RANKERS[name]).fit(X[:110], given[:110])
    P, ranks = ranker.predict_pairwise(X[110:]), ranker.predict(X[110:])
    assert_array_equal(np.sort(ranks), np.tile([1, 2, 3, 4], (40, 1)))
    assert ranker.score(X[110:], Y[110:]) > (-0.4 if "Consensus" in name else 0.5)
    for q in (0, 0.5, P[0, 0, 1], P[0, 1, 0], 1):
        orders = ranker.predict_order(X[110:], q)
        assert orders == ra.threshold(P, q) == ranker.predict_order(X[110:], q, keep_values=False)
        assert not (orders.matrix & ~oracles.pairs_of(ranks)).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_orders([[0, 1], [1, 0, 1]]), "row 1 repeats the label '1'"),
        (lambda: from_orders(np.array([[0, 1, 2], [1, 0, -1]])), "row 1 is padded with -1"),
        (lambda: from_orders(["a>b", "a>z"], "ab"), "row 1 has the unknown label 'z'"),
        (lambda: from_preferences([[], ["ab", "ba"]]), "row 1 holds 'ab'"),
        (lambda: from_preferences([[], [("a", "b"), ("b", "a")]]), "row 1 has a cycle: a > b > a"),
        (
            lambda: ra.Mallows.fit(np.roll(np.eye(3, dtype=bool), 1, 0)[None]),
            "Y: row 0 has a cycle",
        ),
        (lambda: ra.Mallows.fit([[1, 2], [1, np.inf]]), r"Y\[1, 1\] \(row 1\) is inf"),
        (lambda: ra.Mallows.fit([[1, 2], [1, "x"]]), "Y: row 1 holds 'x'"),
        (lambda: ra.Mallows.fit([[1, 2], [1]]), "Y: row 1 has 1 values"),
        (lambda: ra.Mallows.fit([1, 2]), "Y must be ranks of shape"),
        (lambda: ra.Mallows.fit([[True, False]]), "from_scores"),
        (
            lambda: ra.Mallows.fit(pd.DataFrame([[1, 2]], columns=["a", "a"])),
            "repeats the label 'a'",
        ),
        (lambda: ra.Mallows.fit([[1, 2]] * 2, [1, -1]), r"sample_weight\[1\]"),
        (
            lambda: ra.PairwiseRanker().fit([[0], [_]], [[1, 2]] * 2),
            "X contains NaN.*row 1, column 0",
        ),
        (lambda: ra.LinearRanker().fit([[0], [1e200]], [[1, 2]] * 2), "beyond.*row 1"),
        (lambda: ra.PairwiseRanker().fit([[0], ["x"]], [[1, 2]] * 2), "0: row 1 holds 'x'"),
        (lambda: ra.LinearRanker().fit([[0]], [[1, 2]] * 2), "X has 1, Y has 2"),
        (lambda: ra.KNeighborsRanker(model="x").fit([[0]], [[1, 2]]), "model must be one of"),
    ],
)
def test_bad_input_names_argument_row_and_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_minus_one_as_a_rank_warns():
    with pytest.warns(UserWarning, match="row 1.*use NaN"):
        ra.PlackettLuce.fit([[1, 2, 3], [1, 2, -1]])
