import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.base import clone

import rankabstain as ra
from rankabstain.rankers._neighbors._kdtree import KDTree
from rankabstain.rankers._neighbors._scan import Scan
from rankabstain.rankers._neighbors._search import Index, distinct_rows

X, Y, _ = ra.datasets.make_rankings(300, 3, 4, random_state=0)


@pytest.mark.parametrize(
    ("n", "d", "k"), [(1, 1, 1), (64, 2, 64), (65, 3, 5), (700, 7, 30), (5000, 2, 9)]
)
@pytest.mark.parametrize("digits", [0, 9])
@pytest.mark.parametrize("search", [KDTree, Scan])
def test_searches_find_the_nearest(search, n, d, k, digits):
    points, queries = (np.random.default_rng(s).normal(size=(s, d)).round(digits) for s in (n, 50))
    distances, rows = search(points).query(queries, k)
    everything = cdist(queries, points)
    assert_allclose(distances, np.sort(everything)[:, :k])
    assert_allclose(distances, np.take_along_axis(everything, rows, 1))
    assert (np.diff(np.sort(rows)) > 0).all()


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_scan_is_exact_where_single_precision_is_not(scale):
    rng = np.random.default_rng(0)
    points = scale * (rng.integers(2, size=(900, 1)) + 1e-9 * rng.normal(size=(900, 40)))
    queries = np.vstack([points[:20] * (1 + 1e-10), 1e30 * points[:2]])
    assert_allclose(Scan(points).query(queries, 300)[0], np.sort(cdist(queries, points))[:, :300])


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [("uniform", [1, 1, 0.5, 0.5]), ("distance", [1, 1 / 2, 1 / 8, 1 / 8]), ("dudani", [1, 2 / 3])],
)
def test_neighbour_weights(scheme, expected):
    around = Index(np.array([[1.0], [2], [4], [-4], [9]]), "euclidean", None).neighborhoods(
        np.zeros((1, 1)), 3
    )
    assert_allclose(around.votes(3, scheme, np.full(5, 2.0)).weights, 2 * np.array(expected))


def test_a_local_fit_is_the_penalised_maximum():
    ranker = ra.KNeighborsRanker(7, weights="uniform", prior=0.3).fit(X, Y)
    u, center = (
        ranker.predict_distribution(X[:1]).log_worths[0],
        ra.PlackettLuce.fit(Y, prior=1).log_worths,
    )
    near = Y[cdist(X[:1], X)[0].argsort()[:7]]

    def gain(u):
        return (
            ra.PlackettLuce.from_log_worths(u).log_prob(near).sum()
            - 0.15 * ((u - center) ** 2).sum()
        )

    assert_allclose(approx_fprime(u, gain), 0, atol=1e-3)


@pytest.mark.parametrize(
    ("metric", "params"), [("euclidean", {}), ("cosine", {}), ("minkowski", {"p": 3})]
)
def test_any_metric(metric, params):
    direct = ra.KNeighborsRanker(metric=metric, metric_params=params).fit(X[:200], Y[:200])
    given = ra.KNeighborsRanker(metric="precomputed").fit(
        cdist(X[:200], X[:200], metric, **params).clip(0), Y[:200]
    )
    expected = given.predict_pairwise(cdist(X[200:], X[:200], metric, **params))
    assert_allclose(direct.predict_pairwise(X[200:]), expected, atol=1e-6)


def test_auto_smooths_noise_more_than_signal():
    noisy, clean = (
        ra.KNeighborsRanker().fit(
            *ra.datasets.make_rankings(600, 2, sharpness=s, random_state=0)[:2]
        )
        for s in (0.3, 100)
    )
    assert noisy.n_neighbors_ > 3 * clean.n_neighbors_


def test_repeated_points_all_vote():
    ranks = np.random.default_rng(0).random((1500, 2))
    features = np.arange(1500)[:, None] % 3
    P = ra.KNeighborsRanker(5, "vote", prior=1e-9).fit(features, ranks).predict_pairwise(features)
    assert_allclose(P[:3, 0, 1], (ranks[:, 0] < ranks[:, 1]).reshape(-1, 3).mean(axis=0))


def test_precomputed_distances_must_be_square():
    with pytest.raises(ValueError, match="a column for each training row"):
        ra.CalibratedRanker(ra.KNeighborsRanker(3, metric="precomputed")).fit(cdist(X, X), Y)


@pytest.mark.slow
@pytest.mark.parametrize("groups", [None, np.arange(1500) % 7])
@pytest.mark.parametrize(
    "options", [{}, {"model": "vote", "weights": "distance"}, {"metric": "l1"}]
)
def test_repeated_rows_give_what_the_plain_search_gives(options, groups, monkeypatch):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.integers(2, size=(1440, 1)) * [1, 0], rng.integers(9, size=(60, 2))])
    Y, new = rng.random((1500, 4)) + X[:, :1] * [0, 1, 0, 0], np.tile(X[-80:] / 2, (2, 1))
    quick = ra.KNeighborsRanker(**options).fit(X, Y, groups=groups)
    assert quick._index._n_points < 70
    monkeypatch.setattr("rankabstain.rankers._neighbors._search.distinct_rows", lambda X: None)
    plain = ra.KNeighborsRanker(**options).fit(X, Y, groups=groups)
    assert (quick.n_neighbors_, quick.prior_) == (plain.n_neighbors_, plain.prior_)
    np.testing.assert_allclose(quick.predict_pairwise(new), plain.predict_pairwise(new), atol=1e-9)
    np.testing.assert_array_equal(quick._index.points(), X)


@pytest.mark.parametrize("worst", [4, 2], ids=["rankings", "ties"])
def test_merging_equal_answers_changes_no_prediction(worst, monkeypatch):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(6000, 2)), rng.random(6000) + 0.5
    scores = X @ rng.normal(size=(2, 4)) + rng.normal(size=(6000, 4))
    Y = np.minimum(scores.argsort().argsort() + 1.0, worst)
    Y[rng.random(Y.shape) < 0.1] = np.nan
    quick = ra.KNeighborsRanker(20, "plackett_luce").fit(X, Y, weights)
    monkeypatch.setattr("rankabstain.distributions.plackett_luce._family._MANY_ROWS", len(X))
    plain = clone(quick).fit(X, Y, weights)
    assert quick._local._repeats and not plain._local._repeats
    assert_allclose(quick.predict_pairwise(X[:300]), plain.predict_pairwise(X[:300]), atol=1e-9)


@pytest.mark.parametrize("n_distinct", [1, 499, 500, 501, 600, 1000])
def test_rows_are_merged_just_if_at_most_half_are_distinct(n_distinct):
    X = np.c_[np.arange(1000) % n_distinct, np.ones(1000)]
    distinct = distinct_rows(X)
    assert (distinct is not None) == (n_distinct <= 500)
    if distinct is not None:
        first_rows, place_of_row = distinct
        assert np.array_equal(X[first_rows][place_of_row], X)
