"""The saved fields that most estimators have: settings, features and labels.

An estimator's `__export__` starts from `header`, and its `__restore__` from `build` and
`with_features`. A ranker uses `ranker_header` and `build_ranker` instead.
"""

import inspect
import math
from typing import Any, TypeVar

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from rankabstain import _record
from rankabstain._catalog import TIES
from rankabstain._data.ties import Ties
from rankabstain._features.ranges import Ranges
from rankabstain._record import Fields, Record

T = TypeVar("T")


def _is_plain(value: Any) -> bool:
    """Whether JSON holds the value as it is."""
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (bool, int, str)


def settings(estimator: Any) -> Fields:
    """The arguments that are plain values. No prediction depends on them; they serve a refit."""
    plain = {}
    for name, value in estimator.get_params(deep=False).items():
        if isinstance(value, np.generic):
            value = value.item()
        if _is_plain(value):
            plain[name] = value
    if not type(estimator).__module__.startswith("sklearn"):
        return plain
    # scikit-learn's defaults are left out. They include marks such as "deprecated", which its other
    # versions refuse.
    parameters = inspect.signature(type(estimator)).parameters
    return {name: value for name, value in plain.items() if value != parameters[name].default}


def build(kind: type[T], record: Record, **arguments: Any) -> T:
    """An unfitted estimator from the record's settings, over which the `arguments` prevail."""
    saved = record.record("settings").fields
    record.require(all(map(_is_plain, saved.values())), "settings", "hold plain values")
    # Of all the settings, only this one is read by a prediction.
    n_jobs = saved.get("n_jobs")
    is_count = type(n_jobs) is int and n_jobs != 0
    record.require(n_jobs is None or is_count, "settings.n_jobs", "be a count")
    # Another version may have saved a setting that this one lacks.
    parameters = inspect.signature(kind).parameters
    known = {name: value for name, value in saved.items() if name in parameters}
    return kind(**(known | arguments))


def header(estimator: Any) -> Fields:
    """The settings, and the number, the names and the ranges of the features."""
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise ValueError(f"its {type(estimator).__name__} is not fitted.") from None
    n_features = getattr(estimator, "n_features_in_", None)
    if n_features is not None:
        n_features = int(n_features)
    # Our estimators keep names of any type in `_columns`. Those of scikit-learn keep only texts.
    columns = getattr(estimator, "_columns", getattr(estimator, "feature_names_in_", None))
    fields = {
        "settings": settings(estimator),
        "n_features": n_features,
        "feature_names": _record.names(columns),
    }
    ranges = getattr(estimator, "_ranges", None)
    if ranges is not None:
        fields["ranges"] = ranges.export()
    return fields


def with_features(estimator: T, record: Record, counted: bool = True) -> T:
    """Restore what `header` says of the features. If not `counted`, their number may be unknown."""
    restored: Any = estimator
    columns = None
    if record.has("feature_names"):
        columns = record.names("feature_names")
    restored._columns = columns

    if record.has("ranges"):
        restored._ranges = Ranges.restore(record.record("ranges"))
        fits = columns is None or len(columns) == restored._ranges.width
        record.require(fits, "ranges", "be as wide as the features")

    if counted or record.has("n_features"):
        n_features = record.count("n_features", 0)
        fits = columns is None or len(columns) == n_features
        record.require(fits, "feature_names", f"have {n_features} names")
        restored.n_features_in_ = n_features
        if columns and all(isinstance(column, str) for column in columns):
            restored.feature_names_in_ = np.array(columns, object)
    return estimator


def ranker_header(ranker: Any) -> Fields:
    """The `header`, and what every ranker has: labels, ties, open pairs and any preparation."""
    fields = header(ranker)
    fields["labels"] = _record.saved_labels(ranker._labels)
    fields["ties"] = ranker._ties
    fields["unconnected"] = getattr(ranker, "_unconnected", None)
    if ranker._preparer is not None:
        fields["preparation"] = {"kind": "preparation"} | ranker._preparer.__export__()
    return fields


def build_ranker(kind: Any, record: Record, counted: bool = True, **arguments: Any) -> Any:
    """A ranker with the fields of `ranker_header`.

    A wrapper is not `counted`: the ranker inside it knows the number of features, prepares them,
    and decides what ties mean.
    """
    if kind._takes_ties or not counted:
        ties = record.choice("ties", TIES)
    else:
        ties = record.choice("ties", [Ties.UNKNOWN])
    if kind._takes_ties:
        arguments["ties"] = ties
    ranker = build(kind, record, **arguments)
    ranker._ties = Ties(ties)

    ranker._labels = record.labels()
    m = len(ranker._labels)
    ranker.labels_ = np.fromiter(ranker._labels, object, m)
    ranker._unconnected = None
    if record.has("unconnected"):
        ranker._unconnected = record.flags("unconnected", (m, m))

    with_features(ranker, record, counted)
    if counted:
        _restore_preparation(ranker, record)
    return ranker


def _restore_preparation(ranker: Any, record: Record) -> None:
    """Give the ranker its fitted `Preparer`, if it had one, and the width of what comes out."""
    ranker._n_prepared = ranker.n_features_in_
    if ranker._preparation is None or not record.has("preparation"):
        return
    preparer = ranker._preparation.__restore__(record.record("preparation"))
    fits = preparer.n_features_in_ == ranker.n_features_in_
    record.require(fits, "preparation", "take the ranker's features")
    ranker._preparer = preparer
    ranker._n_prepared = preparer.n_features_out_
