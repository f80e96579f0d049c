import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import rankabstain as ra
from rankabstain._core.targets import check_targets
from rankabstain._estimators.routing import seeded
from rankabstain.rankers._neighbors._kdtree import KDTree
from rankabstain.rankers._neighbors._scan import Scan
from rankabstain.rankers._neighbors._search import Index
from rankabstain.rankers._stacking._smooth import SmoothRanker

X, Y, TRUTH = ra.datasets.make_rankings(300, 3, 4, random_state=0)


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


@pytest.mark.parametrize(
    "ranker",
    [
        ra.KNeighborsRanker(9),
        ra.LinearRanker(),
        ra.LinearRanker("mallows"),
        ra.PairwiseRanker(),
        ra.LVPCRanker(None, 5, random_state=0),
    ],
    ids=str,
)
def test_sparse_features_give_the_same(ranker):
    Z = np.maximum(X, 0)
    dense, thin = (clone(ranker).fit(A, Y).predict_pairwise(A) for A in (Z, sparse.csr_matrix(Z)))
    assert_allclose(dense, thin, atol=1e-3)


def test_forest_out_of_bag_and_importances():
    wide = np.column_stack([X, np.random.default_rng(5).normal(size=300)])
    forest = ra.ForestRanker(oob_score=True, random_state=0).fit(wide[:200], Y[:200])
    assert forest.oob_score_ == pytest.approx(forest.score(wide[200:], Y[200:]), abs=0.1)
    assert forest.oob_score_ < forest.score(wide[:200], Y[:200]) - 0.2
    assert forest.oob_pairwise_.shape == (200, 4, 4)
    assert forest.feature_importances_.argmin() == 3
    assert forest.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("features", [X + 1e12, X * 1e-12, X * 1e100, sparse.csr_matrix(X * 1e-12)])
def test_forest_ignores_offset_and_unit(features):
    assert ra.ForestRanker(random_state=0).fit(features, Y).score(features, Y) > 0.9


def test_repeated_points_all_vote():
    ranks = np.random.default_rng(0).random((1500, 2))
    features = np.arange(1500)[:, None] % 3
    P = ra.KNeighborsRanker(5, "vote", prior=1e-9).fit(features, ranks).predict_pairwise(features)
    assert_allclose(P[:3, 0, 1], (ranks[:, 0] < ranks[:, 1]).reshape(-1, 3).mean(axis=0))


def test_pairwise_is_its_classifiers():
    expected = LogisticRegression().fit(X, Y[:, 1] < Y[:, 3]).predict_proba(X)[:, 1]
    assert_allclose(ra.PairwiseRanker().fit(X, Y).predict_pairwise(X)[:, 1, 3], expected)


def test_pairwise_votes():
    P = ra.PairwiseRanker(LinearSVC(), 5, random_state=0).fit(X, Y).predict_pairwise(X)
    assert set(np.unique((5 * P).round(9))) == set(range(6))
    with pytest.raises(ValueError, match="n_estimators"):
        ra.PairwiseRanker(LinearSVC()).fit(X, Y)


def test_approximate_leave_one_out_is_near_the_real_one():
    ranker = SmoothRanker().fit(X[:80], Y[:80])
    held = ranker._held_out(X[:80], check_targets(Y[:80]), np.ones(80), np.arange(80))[:, 0, 1]
    model = LogisticRegression(C=1 / ranker._penalty, tol=1e-8)
    for k in range(0, 80, 8):
        rest = np.delete(np.arange(80), k)
        real = model.fit(X[rest], Y[rest, 0] < Y[rest, 1]).predict_proba(X[[k]])[0, 1]
        assert held[k] == pytest.approx(real, abs=0.01)


def test_stacking_takes_a_raw_table_of_20_rows():
    table = pd.DataFrame(
        {
            "kind": ["NA", "b", None, "b"] * 5,
            "size": pd.array([*range(10**9, 10**9 + 19), None], "Int64"),
            "when": pd.date_range("2020-01-01", periods=20),
            "empty": np.nan,
            "code": pd.Categorical([1, 2, 3, 4, 5] * 4),
            "flag": [True] * 10 + [False] * 10,
        }
    )
    ranks = ra.rankings.from_orders(["x>y>z", "z>y>x"] * 10)
    ranker = ra.StackingRanker(random_state=0).fit(table, ranks)
    assert ranker.score(table, ranks) == 1
    assert np.isfinite(ranker.predict_pairwise(table.assign(kind="unseen", size=None))).all()
    with pytest.raises(ValueError, match="row 0"):
        ranker.predict(table.assign(size="many"))


def test_stacking_follows_its_better_member():
    members = [make_pipeline(StandardScaler(), ra.KNeighborsRanker(1)), ra.LinearRanker()]
    P = ra.StackingRanker(members, random_state=0).fit(X[:200], Y[:200]).predict_pairwise(X[200:])
    assert ra.metrics.brier_score(Y[200:], P) < ra.metrics.brier_score(Y[200:], TRUTH[200:]) + 0.006


def test_groups_keep_the_stack_from_trusting_copies():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    features, noise = rng.normal(size=(40, 3))[groups], rng.random((40, 3))[groups]
    new = rng.normal(size=(100, 3))
    boldness = [
        ra.metrics.completeness_score(
            ra.StackingRanker(random_state=0).fit(features, noise, groups=g).predict_order(new)
        )
        for g in (None, groups)
    ]
    assert boldness[1] < 0.15 < boldness[0]


def test_a_failed_fit_leaves_no_mixture():
    ranker = ra.KNeighborsRanker(5).fit(X, Y)
    before = ranker.predict(X)
    with pytest.raises(ValueError, match="n_neighbors"):
        ranker.fit(X[:3, :2], Y[:3, :3])
    assert_array_equal(ranker.predict(X), before)


def test_a_fit_keeps_its_own_data():
    features, ranks = X.copy(), Y.astype(float)
    ranker = ra.KNeighborsRanker(5, "mallows", "footrule", metric="manhattan").fit(features, ranks)
    before = ranker.predict_pairwise(X)
    features[:], ranks[:] = 0, 0
    assert_array_equal(ranker.predict_pairwise(X), before)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_scan_is_exact_where_single_precision_is_not(scale):
    rng = np.random.default_rng(0)
    points = scale * (rng.integers(2, size=(900, 1)) + 1e-9 * rng.normal(size=(900, 40)))
    queries = np.vstack([points[:20] * (1 + 1e-10), 1e30 * points[:2]])
    assert_allclose(Scan(points).query(queries, 300)[0], np.sort(cdist(queries, points))[:, :300])


@pytest.mark.parametrize(
    "ranker",
    [ra.ForestRanker(20), ra.StackingRanker(), ra.CalibratedRanker(ra.ForestRanker(20))],
    ids=str,
)
def test_wide_sparse_features(ranker):
    wide = sparse.coo_array(
        sparse.hstack([X, sparse.random(300, 200, 0.01, random_state=0)])
    ).tocsr()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    assert seeded(ranker, 0).fit(wide[:200], Y[:200]).score(wide[200:], Y[200:]) > 0.4


def test_groups_keep_tuning_from_trusting_copies():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    features, noise = rng.normal(size=(40, 30))[groups], rng.random((40, 3))[groups]
    for ranker, name in [(ra.KNeighborsRanker(), "prior_"), (ra.LinearRanker(), "alpha_")]:
        alone, grouped = (
            getattr(ranker.fit(features, noise, groups=g), name) for g in (None, groups)
        )
        assert grouped > 10 * alone


def test_precomputed_distances_must_be_square():
    with pytest.raises(ValueError, match="a column for each training row"):
        ra.CalibratedRanker(ra.KNeighborsRanker(3, metric="precomputed")).fit(cdist(X, X), Y)
