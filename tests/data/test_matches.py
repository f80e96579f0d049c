"""Matches act like the ranks that they stand for, without taking their room."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split

import rankabstain as ra
from rankabstain import metrics
from rankabstain.rankings import from_matches, from_orders

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 2))
FIRST, SECOND = np.transpose([rng.choice(list("abcd"), 2, replace=False) for _ in X])
OUTCOME = np.where((FIRST < SECOND) == (X[:, 0] > 0), 1.0, 0)
OUTCOME[::5], OUTCOME[3] = 0.5, np.nan
Y = from_matches(FIRST, SECOND, OUTCOME)
RANKS = from_orders(
    {1: [a, b], 0: [b, a], 0.5: [{a, b}]}.get(result, [])
    for a, b, result in zip(FIRST, SECOND, OUTCOME, strict=True)
)


@pytest.mark.parametrize(
    "form", [list, pd.Series, pl.Series, pd.Categorical, lambda v: pd.Series(v, dtype="string")]
)
def test_any_column_of_names_will_do(form):
    made = from_matches(form(FIRST.tolist()), form(SECOND.tolist()), pd.Series(OUTCOME))
    assert made.labels == tuple("abcd")
    assert_array_equal(np.asarray(made), RANKS)


def test_names_are_equal_by_their_text_and_not_as_objects():
    first = pd.Series(["ant"] * 50 + ["".join(["a", "nt"]), "bee"], dtype=object)
    made = from_matches(first, ["cat"] * 52, np.ones(52))
    assert (made.labels, made.first.tolist()) == (("ant", "bee", "cat"), [0] * 51 + [1])
    with pytest.raises(ValueError, match="row 50 has no label"):
        from_matches(["ant"] * 50 + [None], ["cat"] * 51, np.ones(51))


def test_numbers_are_names_and_booleans_are_outcomes():
    made = from_matches([10, -1], np.array([2.0, 10.0]), [True, False], labels=[10, 2, -1, 7])
    assert ra.rankings.to_orders(made) == [[10, 2], [10, -1]]
    assert made.shape == (2, 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a", None], "bb", [1, 1]), "first: row 1 has no label"),
        (("ab", "bb", [1, 1]), "row 1 sets 'b' against itself"),
        (("ab", "ba", [1, -1]), r"0.5 for a draw.*\(row 1\) is -1"),
        (("ab", "ba", [1, "tie"]), "row 1 holds 'tie'"),
        (("ab", "ba", [1]), "first has 2, second has 2, outcome has 1"),
        (("ab", "bc", [1, 1], "ab"), "second: row 1 has the unknown label 'c'"),
    ],
)
def test_bad_matches_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        from_matches(*map(list, arguments))


@pytest.mark.slow
@pytest.mark.parametrize(
    "ranker",
    [
        *(
            kind(ties=ties, **options)
            for ties in ("unknown", "equal")
            for kind, options in [
                (ra.ConsensusRanker, {"model": "plackett_luce"}),
                (ra.KNeighborsRanker, {}),
                (ra.LinearRanker, {"alpha": 1}),
                (ra.PairwiseRanker, {}),
                (ra.StackingRanker, {"random_state": 0}),
            ]
        ),
        ra.KNeighborsRanker(9, "mallows", "footrule"),
        ra.LinearRanker("mallows", alpha=1),
        ra.LVPCRanker(n_estimators=3, random_state=0),
        ra.CalibratedRanker(ra.KNeighborsRanker(9), cv=2),
        ra.AbstainingRanker(GridSearchCV(ra.KNeighborsRanker(), {"n_neighbors": [2, 9]}, cv=2)),
    ],
    ids=lambda ranker: type(ranker).__name__,
)
def test_rankers_take_matches_for_their_ranks(ranker):
    sparse, dense = clone(ranker).fit(X, Y), clone(ranker).fit(X, RANKS)
    assert list(sparse.labels_) == list("abcd")
    assert_allclose(sparse.predict_pairwise(X), dense.predict_pairwise(X), atol=1e-6)
    assert sparse.score(X, Y) == pytest.approx(dense.score(X, RANKS))


@pytest.mark.parametrize("ties", ["unknown", "equal"])
def test_metrics_take_matches_for_their_ranks(ties):
    ranker = ra.KNeighborsRanker(9, ties=ties).fit(X, RANKS[list("dbac")])
    P, orders = ranker._relations(X), ranker.predict_order(X, 0.6)
    for score, predicted in [
        (metrics.gamma_score, orders),
        (metrics.brier_score, P),
        (metrics.tradeoff_area, P),
    ]:
        assert score(Y, predicted, ties=ties) == pytest.approx(score(RANKS, predicted, ties=ties))
    assert metrics.top_k_accuracy_score(Y, orders) == metrics.top_k_accuracy_score(RANKS, orders)


def test_new_matches_need_not_have_every_label():
    ranker = ra.ConsensusRanker().fit([[0]] * 3, from_matches([0, 1, 2], [1, 2, 3], [1, 1, 1]))
    assert ranker.score([[0]], from_matches([3], [2], [0])) == 1
    with pytest.raises(ValueError, match="unknown label 'z'"):
        ra.ConsensusRanker().fit(X, Y).score([[0, 0]], from_matches(["a"], ["z"], [1]))


def test_splitters_keep_them_sparse_and_named():
    ranker = ra.KNeighborsRanker(9)
    train, test = train_test_split(pickle.loads(pickle.dumps(Y)), shuffle=False)
    assert (type(train), test.labels) == (type(Y), Y.labels)
    assert_array_equal(np.asarray(test), RANKS[90:])
    assert_allclose(cross_val_score(ranker, X, Y), cross_val_score(ranker, X, RANKS))
    sparse, dense = (ra.evaluate(X, truth, {"knn": ranker}, cv=2) for truth in (Y, RANKS))
    assert_allclose(sparse, dense)
    assert np.isnan(ra.rankings.erase_labels(Y, 0.5, 0).outcome).mean() == pytest.approx(
        0.75, abs=0.1
    )


def test_memory_does_not_grow_with_the_labels():
    first = np.arange(100_000) % 200
    ra.ConsensusRanker("plackett_luce").fit(X, Y)
    tracemalloc.start()
    many = from_matches(first, (first + 1 + np.arange(100_000) % 7) % 200, first % 2)
    ra.ConsensusRanker("plackett_luce").fit(np.zeros((100_000, 1)), many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
