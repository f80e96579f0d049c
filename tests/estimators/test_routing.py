"""Weights and groups on their way through pipelines and searches."""

from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankabstain as ra

rng = np.random.default_rng(0)
GROUPS = rng.permutation(np.repeat(np.arange(40), 5))
# The rows of a group are nearly alike, and their ranking has nothing to do with the features.
X = rng.normal(size=(40, 30))[GROUPS] + 0.01 * rng.normal(size=(200, 30))
NOISE, WEIGHTS = rng.random((40, 3))[GROUPS], 1.0 + GROUPS % 3

NESTINGS = {
    "search": lambda r: GridSearchCV(r, {}, cv=GroupKFold(2)),
    "search with default folds": lambda r: GridSearchCV(r, {}, cv=2),
    "pipeline": lambda r: make_pipeline(StandardScaler(), r),
    "search of a pipeline": lambda r: GridSearchCV(make_pipeline(StandardScaler(), r), {}, cv=2),
    "pipeline of a search": lambda r: make_pipeline(StandardScaler(), GridSearchCV(r, {}, cv=2)),
}


@pytest.fixture(params=[False, True], ids=["off", "on"], autouse=True)
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("nesting", NESTINGS)
def test_a_nested_ranker_gets_groups_and_weights(nesting):
    bare = ra.LinearRanker(likelihood="full")
    nested = ra.AbstainingRanker(NESTINGS[nesting](bare)).fit(X, NOISE, WEIGHTS, GROUPS)
    new = np.random.default_rng(1).normal(size=(50, 30))
    expected = bare.fit(X, NOISE, WEIGHTS, GROUPS).predict_pairwise(new)
    assert_allclose(nested.predict_pairwise(new), expected, atol=1e-4)
    ungrouped = bare.fit(X, NOISE, WEIGHTS).predict_order(new)
    assert nested.predict(new).matrix.sum() < ungrouped.matrix.sum() / 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_search_fits_and_scores_with_the_weights(wrapped):
    # In each half, two light rows say that the first label wins, and a heavy one that it loses.
    Y = np.array([[1, 2], [1, 2], [2, 1]] * 2)
    weights = np.array([1, 1, 8] * 2)
    search = GridSearchCV(ra.ConsensusRanker(), {}, cv=2)
    if wrapped:
        search = ra.AbstainingRanker(search).fit(X[:6], Y, sample_weight=weights).ranker_
    else:
        search.fit(X[:6], Y, sample_weight=weights)
    assert search.predict(X[:1]).tolist() == [[2, 1]]
    # Scored without the weights, that prediction would have a tau of -1/3.
    assert search.best_score_ == pytest.approx((8 - 2) / 10)


class Spy(ra.ConsensusRanker):
    """Its `fit` takes no groups."""

    seen: ClassVar[list] = []

    def fit(self, X, Y, sample_weight=None):
        self.seen.append(X[:, 0])
        return super().fit(X, Y, sample_weight)


def test_a_searchs_default_folds_keep_groups_whole():
    Spy.seen.clear()
    ra.AbstainingRanker(GridSearchCV(Spy(), {})).fit(GROUPS[:, None], NOISE, groups=GROUPS)
    assert len(Spy.seen) == 6
    assert all((np.unique(seen, return_counts=True)[1] == 5).all() for seen in Spy.seen)


def test_a_transformer_that_asks_for_weights_gets_them():
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        ranker = ra.AbstainingRanker(make_pipeline(scaler, ra.ConsensusRanker()))
        ranker.fit(X, NOISE, WEIGHTS)
    assert_allclose(ranker.ranker_[0].mean_, np.average(X, 0, WEIGHTS))


@pytest.mark.parametrize(
    "classifier",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        BaggingClassifier(LogisticRegression(), 2),
    ],
)
def test_weights_reach_a_pairs_classifier_on_any_thread(classifier):
    def predictions(weights, n_jobs):
        ranker = ra.PairwiseRanker(classifier, n_jobs=n_jobs, random_state=0)
        return ranker.fit(X[:, :2], NOISE, weights).predict_pairwise(X[:5, :2])

    assert_array_equal(predictions(WEIGHTS, 2), predictions(WEIGHTS, 1))
    assert abs(predictions(WEIGHTS, 1) - predictions(None, 1)).max() > 0.01


def test_evaluate_passes_both(routing):
    def table():
        rankers = {"knn": ra.KNeighborsRanker()}
        return ra.evaluate(X, NOISE, rankers, cv=2, groups=GROUPS, sample_weight=WEIGHTS)

    found = table()
    with config_context(enable_metadata_routing=not routing):
        assert_array_equal(found, table())
