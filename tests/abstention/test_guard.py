"""The guard against rows that are unlike those of training."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.special import logit
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline

import rankabstain as ra
from rankabstain.abstention import _familiarity
from rankabstain.abstention._guard import _with_less_lead
from tests import oracles

LINEAR = ra.LinearRanker(alpha=1.0)


def sample(n, d=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, 50 - np.outer(X[:, 0], [3, 0, -3, 1]) - [4, 2, 0, -2] - rng.gumbel(size=(n, 4))


def guard_of(X, groups=None):
    Y = sample(X.shape[0])[1]
    return ra.GuardedRanker(ra.ConsensusRanker()).fit(X, Y, groups=groups)


def test_remoteness_is_the_distance_to_neighbours_and_the_way_beyond_a_range():
    X, new = 5 * sample(200)[0] + 100, 8 * sample(50, seed=1)[0] + 100
    points, queries = ((rows - X.mean(axis=0)) / X.std(axis=0) for rows in (X, new))
    distances = NearestNeighbors(n_neighbors=5).fit(points).kneighbors(queries)[0].mean(axis=1)
    beyond = abs(queries - queries.clip(points.min(axis=0), points.max(axis=0))).max(axis=1)
    assert_allclose(guard_of(X)._remoteness(new), distances * np.sqrt(1 + beyond**2))


@pytest.mark.parametrize("kind", ["normal", "heavy tails", "wide", "sparse", "sampled"])
def test_familiarity_is_about_uniform_on_rows_like_those_of_training(kind, monkeypatch):
    X = sample(3000, 40 if kind in ("wide", "sparse") else 3)[0]
    if kind == "heavy tails":
        X = np.exp(2 * X)
    if kind == "sparse":
        X = sparse.csr_matrix(X * (X > 1))
    if kind == "sampled":
        monkeypatch.setattr(_familiarity, "_MOST_ROWS", 1000)
    guard = guard_of(X[:1500])
    found = guard.familiarity(X[1500:])
    assert found.min() > 0 and found.max() <= 1
    assert stats.kstest(found, "uniform").statistic < 0.07
    assert guard._familiarity.reference.points.shape[0] == (1000 if kind == "sampled" else 1500)


@pytest.mark.parametrize("kind", ["groups", "copies"])
def test_a_rows_own_relatives_do_not_make_new_rows_look_remote(kind):
    X, Y = sample(600)
    rows = np.arange(300).repeat(6)
    guard = ra.GuardedRanker(LINEAR)
    if kind == "groups":
        guard.fit(X[rows] + sample(1800, seed=1)[0] / 100, Y[rows], groups=rows)
    else:
        with pytest.warns(UserWarning, match="copies count once"):
            guard.fit(X[rows], Y[rows])
    assert 0.4 < guard.familiarity(X[300:]).mean() < 0.6


@pytest.mark.filterwarnings("ignore:X")
@pytest.mark.parametrize(
    "ranker",
    [
        LINEAR,
        ra.ForestRanker(10, ties="equal", random_state=0),
        ra.CostRanker(random_state=0, n_estimators=10),
        ra.LVPCRanker(n_estimators=5, random_state=0),
        ra.BaggingRanker(ra.LinearRanker(alpha=1.0, ties="equal"), 3),
    ],
)
def test_it_asserts_less_the_farther_a_row_is_and_ranks_as_its_ranker_does(ranker):
    X, Y = sample(300)
    X, Y = X / 3, Y.round()
    guard, bare = ra.GuardedRanker(ranker).fit(X, Y), clone(ranker).fit(X, Y)
    new = np.c_[np.full(6, 0.4), [0, 0.5, 1.3, 2, 5, 1e4], np.zeros(6)]
    guarded, unguarded = (each.predict_order(new, 0.6).matrix for each in (guard, bare))
    assert all(map(oracles.is_partial_order, guarded))
    assert not (guarded & ~unguarded).any()
    assert_array_equal(guard.predict_pairwise(new[:1]), bare.predict_pairwise(new[:1]))
    assert guarded[0].any() and not guarded[-1].any()
    assert (np.diff(guard.familiarity(new)[1:]) <= 0).all()
    assert_array_equal(guard.predict(new), bare.predict(new))


def test_only_the_lead_shrinks():
    pairs = np.array([[0.9, 0.1], [0.4, 0.1], [1, 0], [0, 0], [0.3, 0.3]])
    values = np.zeros((5, 2, 2))
    values[:, 0, 1], values[:, 1, 0] = pairs.T
    moved = _with_less_lead(values, np.full(5, 0.5))
    assert logit(moved[0, 0, 1]) == pytest.approx(logit(0.9) - 0.5)
    assert moved[1, 0, 1] / moved[1, 1, 0] == pytest.approx(4 * np.exp(-0.5))
    assert moved[2, 0, 1] < 1
    assert_allclose(moved.sum(axis=(1, 2)), pairs.sum(axis=1))
    assert_allclose(_with_less_lead(values, np.full(5, 1e-12)), values, atol=1e-9)
    assert_allclose(_with_less_lead(values, np.full(5, 30.0))[:, 0, 1], pairs.mean(axis=1))


def test_a_shift_in_one_of_many_features_is_found_and_named():
    X = pd.DataFrame(sample(1200, 60)[0]).add_prefix("x")
    guard, new = guard_of(X[:1000]), X[1000:].assign(x7=lambda t: t.x7 + 6)
    assert np.mean(guard.familiarity(new) <= 0.01) > 0.9
    assert guard._blame(new, np.arange(200)).index[0] == "x7"


@pytest.mark.filterwarnings("ignore:X")
def test_among_a_few_kinds_of_row_only_a_new_kind_is_unfamiliar():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"level": rng.integers(3, size=600), "area": rng.choice(["a", "b"], 600)})
    guard = ra.GuardedRanker(LINEAR).fit(X, sample(600)[1])
    assert_array_equal(guard.familiarity(X), 1)
    assert_array_equal(guard.predict_pairwise(X), guard.ranker_.predict_pairwise(X))
    new = pd.DataFrame({"level": [9, 1, None], "area": ["a", "c", "a"]})
    assert (guard.familiarity(new) < 0.01).all()
    assert guard.predict_order(new).matrix.sum() < guard.ranker_.predict_order(new).matrix.sum()
    assert [guard._blame(new, np.array([k])).index[0] for k in range(3)] == [
        "level",
        "area",
        "level",
    ]
    assert guard._familiarity.reference.points.shape[0] == 30


def test_rows_without_weight_were_not_seen():
    X, Y = sample(400)
    X[200:] += 10
    guard = ra.GuardedRanker(LINEAR).fit(X, Y, sample_weight=np.arange(400) < 200)
    assert guard.familiarity(X[200:]).max() < 0.01


def test_bare_texts_are_measured_as_their_pipeline_sees_them():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["red", "green", "blue", "grey"], 9)) for _ in range(100)]
    guard = ra.GuardedRanker(make_pipeline(TfidfVectorizer(), LINEAR)).fit(texts, sample(100)[1])
    assert guard.familiarity([texts[0], "quite other words"]).round(2).tolist()[1] == 0.01


@pytest.mark.filterwarnings("ignore:X")
def test_around_a_ranker_that_abstains_it_keeps_that_threshold():
    X, Y = sample(600)
    certified = ra.RiskControlledRanker(LINEAR, 0.05).fit(X, Y)
    guard = ra.GuardedRanker(FrozenEstimator(certified)).fit(X, Y)
    orders = guard.predict([[0.1, 0, 0], [0.1, 90, 0]])
    assert_array_equal(orders.matrix[0], certified.predict([[0.1, 0, 0]]).matrix[0])
    assert not orders.matrix[1].any()
    assert guard.score(X, Y) == pytest.approx(certified.score(X, Y), abs=0.05)


def test_it_lowers_the_error_where_the_ranker_extrapolates_wrongly():
    def world(X, rng):
        # Beyond the training rows, the effect of the first feature turns round.
        lead = 4 * np.where(X[:, 0] > 3, -1, X[:, 0])
        return np.c_[-lead, np.zeros(len(X))] + rng.gumbel(size=(len(X), 2)) + 50

    rng = np.random.default_rng(0)
    X, far = rng.uniform(-1, 1, (1500, 2)), rng.uniform([4, -1], [6, 1], (300, 2))
    Y, truth = world(X, rng), world(far, rng)
    bare, guarded = (
        ra.RiskControlledRanker(ranker, 0.1).fit(X, Y)
        for ranker in (LINEAR, ra.GuardedRanker(LINEAR))
    )
    assert ra.metrics.gamma_score(truth, bare.predict(far)) < -0.8
    assert not guarded.predict(far).matrix.any()
    assert guarded.predict(X).matrix.sum() > 0.97 * bare.predict(X).matrix.sum()


def test_what_cannot_be_guarded_is_refused():
    X, Y = sample(20)
    with pytest.raises(ValueError, match="X holds distances"):
        ra.GuardedRanker(ra.KNeighborsRanker(3, metric="precomputed")).fit(abs(X @ X.T), Y)
    with pytest.raises(ValueError, match="two groups"):
        ra.GuardedRanker(LINEAR).fit(X, Y, groups=np.zeros(20))
