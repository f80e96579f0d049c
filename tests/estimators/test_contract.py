"""Changes to the input that must not matter, for every estimator in every setting.

A new estimator joins by a line in `ESTIMATORS`.
"""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from packaging.version import Version
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler

import rankabstain as ra
from rankabstain._estimators.unwrap import unwrap

# What draws lots over the rows or the labels changes a little with their order.
EXACT, RANDOM = 1e-6, 0.11
PERCEPTRONS = {"n_estimators": 8, "max_iter": 30, "random_state": 0}
ESTIMATORS = {
    "consensus": (ra.ConsensusRanker("mallows"), EXACT),
    "neighbours": (ra.KNeighborsRanker(), EXACT),
    "linear": (ra.LinearRanker(alpha=1.0), EXACT),
    "pairwise": (ra.PairwiseRanker(), EXACT),
    "forest": (ra.ForestRanker(12, random_state=0), RANDOM),
    "cost": (ra.CostRanker(random_state=0, n_estimators=12), RANDOM),
    "lvpc": (ra.LVPCRanker(**PERCEPTRONS), RANDOM),
    "stack": (ra.StackingRanker([ra.KNeighborsRanker(5)], cv=2, random_state=0), RANDOM),
    "default stack": (ra.StackingRanker(cv=2, random_state=0), RANDOM),
    "ties": (ra.KNeighborsRanker(ties="equal"), EXACT),
    "classifier": (ra.LVPCClassifier(**PERCEPTRONS), RANDOM),
}

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.uniform(-1, 1, (120, 3)), columns=["mass", "heat", "age"])
X, NEW = TABLE[:80], TABLE[80:]
COSTS = 6 * X.to_numpy() @ [[1, -1, 0], [0, 0.5, -1], [0, 0, 0]] + [0, 1, 2]
Y = pd.DataFrame((COSTS + rng.normal(size=(80, 3)) / 2).round(), columns=["a", "b", "c"]).rank(
    axis=1
)
WEIGHTS, GROUPS = 1.0 + np.arange(80) % 2, np.arange(80) // 2


def pipeline(estimator):
    columns = make_column_transformer((MaxAbsScaler(), list(X)))
    return Pipeline([("columns", columns), ("last", estimator)])


def search(estimator):
    return GridSearchCV(estimator, {}, cv=2, error_score="raise")


# Each setting, and whether it draws lots itself.
SETTINGS = {
    "bare": (lambda estimator: estimator, EXACT),
    "pipeline": (pipeline, EXACT),
    "search": (search, EXACT),
    "abstaining": (ra.AbstainingRanker, EXACT),
    "abstaining search": (lambda ranker: ra.AbstainingRanker(search(pipeline(ranker))), EXACT),
    "calibrated": (lambda ranker: ra.CalibratedRanker(ranker, cv=2), RANDOM),
    "controlled": (lambda ranker: ra.RiskControlledRanker(ranker, 0.3, "order"), RANDOM),
    "bagged": (lambda ranker: ra.BaggingRanker(ranker, 2, 0.5), RANDOM),
    "rejecting": (lambda model: ra.RejectingClassifier(model, 0.8, cv=2, random_state=0), RANDOM),
}


def settings_for(name):
    if name == "default stack":  # It is slow, and "stack" covers the wrappers.
        return ["bare"]
    if is_classifier(ESTIMATORS[name][0]):
        return ["bare", "pipeline", "search", "rejecting"]
    return [setting for setting in SETTINGS if setting != "rejecting"]


def relation(name, setting, X=X, Y=Y, new=NEW, rows=slice(None)):
    """The fitted relation for the new rows, with the labels in alphabetical order."""
    estimator = SETTINGS[setting][0](clone(ESTIMATORS[name][0]))
    given = {"sample_weight": WEIGHTS[rows]}
    if is_classifier(estimator):
        Y = np.array(Y.columns)[np.argmin(Y.to_numpy(), axis=1)].astype(str)
    elif setting != "search":  # Without routing, a search keeps the groups to itself.
        given["groups"] = GROUPS[rows]
    if setting == "pipeline" and not get_config()["enable_metadata_routing"]:
        given = {f"last__{key}": values for key, values in given.items()}
    fitted = estimator.fit(X, Y, **given)
    final, new = unwrap(getattr(fitted, "classifier_", fitted), new)
    order = np.argsort(final.predict_order(new).labels)
    return final.predict_pairwise(new)[:, order][:, :, order]


def configured(**config):
    def run(*case):
        with config_context(**config):
            return relation(*case)

    return run


SHUFFLED = rng.permutation(80)
REORDERINGS = {
    "rows": lambda *case: relation(*case, X.iloc[SHUFFLED], Y.iloc[SHUFFLED], rows=SHUFFLED),
    "labels": lambda *case: relation(*case, Y=Y[["c", "a", "b"]]),
}
REWRITINGS = {
    "columns": lambda *case: relation(*case, new=NEW[["age", "mass", "heat"]]),
    "polars": lambda *case: relation(
        *case, *(pl.DataFrame(t.to_dict("list")) for t in (X, Y, NEW[["age", "mass", "heat"]]))
    ),
    "routing": configured(enable_metadata_routing=True),
    "frames": configured(transform_output="pandas"),
}
expected = cache(relation)
# Before 1.9, scikit-learn finds columns by name through a method that polars 2 no longer has.
SELECTS_FROM_POLARS = Version(sklearn.__version__) >= Version("1.9")


@pytest.mark.filterwarnings("error", "ignore:max_error", "ignore:Some calibration rows")
@pytest.mark.parametrize("change", REORDERINGS | REWRITINGS)
@pytest.mark.parametrize(
    ("name", "setting"), [(name, each) for name in ESTIMATORS for each in settings_for(name)]
)
def test_the_change_does_not_matter(name, setting, change):
    selects_columns = setting in ("pipeline", "abstaining search")
    if change == "polars" and selects_columns and not SELECTS_FROM_POLARS:
        pytest.skip("This scikit-learn's own ColumnTransformer fails on polars.")
    found = (REORDERINGS | REWRITINGS)[change](name, setting)
    slack = max(ESTIMATORS[name][1], SETTINGS[setting][1]) if change in REORDERINGS else 1e-12
    assert abs(found - expected(name, setting)).mean() < slack


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name != "consensus"])
def test_a_mix_up_would_be_noticed(name):
    swapped = NEW.set_axis(["heat", "mass", "age"], axis=1)
    assert abs(relation(name, "bare", new=swapped) - expected(name, "bare")).mean() > 1.5 * RANDOM


def test_every_public_estimator_takes_part():
    public = [kind for name in ra.__all__ if isinstance(kind := getattr(ra, name), type)]
    estimators = {kind for kind in public if issubclass(kind, BaseEstimator)}
    covered = {type(estimator) for estimator, _ in ESTIMATORS.values()}
    covered |= {type(wrap(ra.ConsensusRanker())) for wrap, _ in SETTINGS.values()}
    assert estimators <= covered
