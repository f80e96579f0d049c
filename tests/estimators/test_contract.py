"""Changes to the input that must not matter, for every estimator in every setting.

Each public estimator of the catalogue takes part with its default arguments, and each wrapper is a
setting. `CHEAPER` and `WRAPPED_AS` hold other arguments where the defaults are slow or will not do.
"""

import inspect
from functools import cache, partial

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
from rankabstain._catalog import public_models
from rankabstain._estimators.unwrap import unwrap

# What draws lots over the rows or the labels changes a little with their order.
EXACT = 1e-6
RANDOM = 0.11
PERCEPTRONS = {"n_estimators": 8, "max_iter": 30}
CHEAPER = {
    "ConsensusRanker": {"model": "mallows"},
    "LinearRanker": {"alpha": 1.0},
    "LogitRanker": {"alpha": 1.0},
    "ForestRanker": {"n_estimators": 12},
    "CostRanker": {"n_estimators": 12},
    "LVPCRanker": PERCEPTRONS,
    "LVPCClassifier": PERCEPTRONS,
    "StackingRanker": {"rankers": [ra.KNeighborsRanker(5)], "cv": 2},
}
WRAPPED_AS = {
    "CalibratedRanker": {"cv": 2},
    "RiskControlledRanker": {"max_error": 0.3, "guarantee": "order"},
    "BaggingRanker": {"n_estimators": 2, "alpha": 0.5},
    "RejectingClassifier": {"target_accuracy": 0.8, "cv": 2},
}


def parameters_of(kind):
    return inspect.signature(kind).parameters


def wrapped_by(kind):
    """A wrapper's first argument, "ranker" or "classifier". None for any other class."""
    first = next(iter(parameters_of(kind)), None)
    return first if first in ("ranker", "classifier") else None


def slack_of(kind):
    # PairwiseRanker has a seed, but draws no lots with its default arguments.
    draws_lots = "random_state" in parameters_of(kind) and kind is not ra.PairwiseRanker
    return RANDOM if draws_lots else EXACT


def made(kind, *inner, **arguments):
    """An instance, with a seed if it takes one."""
    if "random_state" in parameters_of(kind):
        arguments["random_state"] = 0
    return kind(*inner, **arguments)


CLASSES = {name: entry.load() for name, entry in public_models().items()}
CLASSES = {name: kind for name, kind in CLASSES.items() if issubclass(kind, BaseEstimator)}
WRAPPERS = {name: kind for name, kind in CLASSES.items() if wrapped_by(kind)}
# Each estimator, and how much a reordering may change it.
ESTIMATORS = {
    name: (made(kind, **CHEAPER.get(name, {})), slack_of(kind))
    for name, kind in CLASSES.items()
    if name not in WRAPPERS
}
ESTIMATORS["default stack"] = (ra.StackingRanker(cv=2, random_state=0), RANDOM)
ESTIMATORS["ties"] = (ra.KNeighborsRanker(ties="equal"), EXACT)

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


# Each setting, and how much a reordering may change it.
SETTINGS = {
    "bare": (lambda estimator: estimator, EXACT),
    "pipeline": (pipeline, EXACT),
    "search": (search, EXACT),
    "abstaining search": (lambda ranker: ra.AbstainingRanker(search(pipeline(ranker))), EXACT),
}
for name, kind in WRAPPERS.items():
    SETTINGS[name] = (partial(made, kind, **WRAPPED_AS.get(name, {})), slack_of(kind))


def settings_for(name):
    if name == "default stack":  # It is slow, and "StackingRanker" covers the wrappers.
        return ["bare"]
    if is_classifier(ESTIMATORS[name][0]):
        return ["bare", "pipeline", "search", *wrappers_of("classifier")]
    return ["bare", "pipeline", "search", "abstaining search", *wrappers_of("ranker")]


def wrappers_of(inner):
    return [name for name, kind in WRAPPERS.items() if wrapped_by(kind) == inner]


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


@pytest.mark.slow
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


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name != "ConsensusRanker"])
def test_a_mix_up_would_be_noticed(name):
    swapped = NEW.set_axis(["heat", "mass", "age"], axis=1)
    assert abs(relation(name, "bare", new=swapped) - expected(name, "bare")).mean() > 1.5 * RANDOM


def test_every_public_estimator_takes_part():
    public = [kind for name in ra.__all__ if isinstance(kind := getattr(ra, name), type)]
    estimators = {kind for kind in public if issubclass(kind, BaseEstimator)}
    covered = {type(estimator) for estimator, _ in ESTIMATORS.values()}
    covered |= {type(wrap(ra.ConsensusRanker())) for wrap, _ in SETTINGS.values()}
    assert estimators <= covered
