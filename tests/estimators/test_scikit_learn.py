import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import rankabstain as ra
from rankabstain.metrics import get_scorer
from tests import oracles


def as_ranks(y):
    """The checks pass classes: put the class first, among three labels."""
    if y is None:
        return None
    values = np.asarray(y)
    values = values.reshape(len(values), -1)[:, 0] if values.size else values
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        return np.full((len(values), 3), np.inf)
    return (np.arange(3) - np.unique(values, return_inverse=True)[1][:, None]) % 3


class FromClasses:
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, as_ranks(y), sample_weight)

    def score(self, X, y):
        return super().score(X, as_ranks(y))


class AsArray(FromClasses):
    def predict(self, X):
        return np.asarray(super().predict(X)).reshape(-1, 9).astype(float)


class Neighbors(FromClasses, ra.KNeighborsRanker): ...


class Linear(FromClasses, ra.LinearRanker): ...


class Forest(FromClasses, ra.ForestRanker): ...


class Tree(FromClasses, ra.TreeRanker): ...


class Logit(FromClasses, ra.LogitRanker): ...


class Dyad(FromClasses, ra.DyadRanker): ...


class Pairwise(FromClasses, ra.PairwiseRanker): ...


class LVPC(FromClasses, ra.LVPCRanker): ...


class Stacking(FromClasses, ra.StackingRanker): ...


class Consensus(FromClasses, ra.ConsensusRanker): ...


class Calibrated(FromClasses, ra.CalibratedRanker): ...


class Abstaining(AsArray, ra.AbstainingRanker): ...


class RiskControlled(AsArray, ra.RiskControlledRanker): ...


def treats_weights_as_copies(estimator):
    """Whether it does so on the data of scikit-learn's check. Not all of these always do."""
    if isinstance(estimator, Neighbors):
        return estimator.model == "mallows"
    return isinstance(estimator, Consensus | Linear | Logit | Abstaining | ra.LVPCClassifier)


def expected_failures(estimator):
    """These are strict: a check that is listed here and passes fails the run."""
    failures = {}
    if not treats_weights_as_copies(estimator):
        reason = (
            "A weight multiplies a row's vote; copies also change neighbours, folds and samples."
        )
        failures |= {
            f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")
        }
    if isinstance(estimator, FromClasses):
        reason = "It expects one prediction a row. Sparse input is tested in test_rankers.py."
        failures |= {f"check_estimator_sparse_{kind}": reason for kind in ("array", "matrix")}
    if isinstance(estimator, Consensus):
        reason = "It is the baseline even where only the labels have features."
        failures["check_estimators_empty_data_messages"] = reason
    return failures


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [
        Neighbors(),
        Neighbors(model="mallows"),
        Linear(alpha=1.0),
        Linear("mallows", alpha=1.0),
        Forest(5),
        Tree(),
        Logit(alpha=1.0),
        Dyad(),
        Pairwise(),
        LVPC(n_estimators=3, max_iter=50),
        Stacking([ra.ConsensusRanker(), ra.KNeighborsRanker(1)], cv=2),
        Consensus(),
        Calibrated(ra.KNeighborsRanker(1), cv=2),
        Abstaining(ra.KNeighborsRanker(1)),
        RiskControlled(ra.KNeighborsRanker(1), 0.3, "order"),
        ra.LVPCClassifier(n_estimators=10, max_iter=100),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


X, Y, _ = ra.datasets.make_rankings(120, 3, 4, random_state=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "ranker",
    [
        ra.KNeighborsRanker(model="mallows", distance="spearman_rho"),
        ra.StackingRanker(random_state=0),
        ra.CalibratedRanker(ra.ForestRanker(10)),
    ],
    ids=str,
)
def test_clone_and_pickle(ranker):
    P = ranker.fit(X, Y).predict_pairwise(X)
    assert_array_equal(pickle.loads(pickle.dumps(ranker)).predict_pairwise(X), P)
    assert_array_equal(clone(ranker).fit(X, Y).predict_pairwise(X), P)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["ranks", "pairs"])
def test_scorers_work_on_incomplete_truth(form):
    known = ra.rankings.erase_labels(np.minimum(Y, 3), 0.3, 0)
    if form == "pairs":
        known = ra.rankings.from_preferences(
            [
                [("abcd"[i], "abcd"[j]) for i, j in np.argwhere(row)[::2]]
                for row in oracles.pairs_of(known)
            ]
        )
    pipeline = make_pipeline(StandardScaler(), ra.KNeighborsRanker(10))
    assert cross_val_score(pipeline, X, known).mean() > 0.3
    names = ["kendall_tau", "gamma", "completeness", "tradeoff_area", "neg_brier", "neg_log_loss"]
    search = GridSearchCV(
        pipeline,
        {"kneighborsranker__n_neighbors": [1, 25]},
        scoring={name: get_scorer(name) for name in names},
        refit="neg_brier",
    ).fit(X, known)
    assert search.best_params_ == {"kneighborsranker__n_neighbors": 25}
    assert all(np.isfinite(search.cv_results_[f"mean_test_{name}"]).all() for name in names)
    assert search.best_estimator_[-1].labels_[0] == ("a" if form == "pairs" else 0)
    wrapped = ra.AbstainingRanker(search, 0.7).fit(X, known)
    assert get_scorer("gamma")(wrapped, X, known) == get_scorer("gamma", 0.7)(search, X, known)
    assert get_scorer("kendall_tau")(wrapped, X, known) == search.best_estimator_.score(X, known)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("refit", ["kendall_tau", "neg_brier", "score"])
def test_a_weighted_search_weighs_its_test_rows(routing, refit):
    weights, names = np.arange(120) % 3, ["kendall_tau", "neg_brier"]
    scoring = {"scoring": {name: get_scorer(name) for name in names}, "refit": refit}
    options = {} if refit == "score" else scoring
    search = GridSearchCV(ra.LinearRanker(), {"alpha": [1]}, cv=2, **options)
    with config_context(enable_metadata_routing=routing):
        search.fit(X, Y, sample_weight=weights)
    first = ra.LinearRanker(alpha=1).fit(X[60:], Y[60:], weights[60:])
    rows = np.repeat(np.arange(60), weights[:60])
    expected = get_scorer("kendall_tau" if refit == "score" else refit)(first, X[rows], Y[rows])
    assert search.cv_results_[f"split0_test_{refit}"][0] == pytest.approx(expected)
