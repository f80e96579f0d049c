"""The saved fields that most estimators have: settings, features and labels."""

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
    return (
        value is None
        or type(value) in (bool, int, str)
        or (type(value) is float and math.isfinite(value))
    )


def settings(estimator: Any) -> Fields:
    """The arguments that are plain values. No prediction depends on them; they serve a refit."""
    given = estimator.get_params(deep=False).items()
    values = {key: value.item() if isinstance(value, np.generic) else value for key, value in given}
    plain = {key: value for key, value in values.items() if _is_plain(value)}
    if not type(estimator).__module__.startswith("sklearn"):
        return plain
    # Their defaults include marks such as "deprecated", which other versions refuse.
    usual = inspect.signature(type(estimator)).parameters
    return {key: value for key, value in plain.items() if value != usual[key].default}


def build(kind: type[T], record: Record, **arguments: Any) -> T:
    """An unfitted estimator from the record's settings, over which the `arguments` prevail."""
    given, known = record.record("settings").fields, inspect.signature(kind).parameters
    record.require(all(map(_is_plain, given.values())), "settings", "hold plain values")
    jobs = given.get("n_jobs")
    record.require(
        jobs is None or (type(jobs) is int and jobs != 0), "settings.n_jobs", "be a count"
    )
    return kind(**{key: value for key, value in given.items() if key in known} | arguments)


def header(estimator: Any) -> Fields:
    """The settings, and the number, the names and the ranges of the features."""
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise ValueError(f"its {type(estimator).__name__} is not fitted.") from None
    count = getattr(estimator, "n_features_in_", None)
    columns = getattr(estimator, "_columns", getattr(estimator, "feature_names_in_", None))
    fields = {
        "settings": settings(estimator),
        "n_features": None if count is None else int(count),
        "feature_names": _record.names(columns),
    }
    ranges = getattr(estimator, "_ranges", None)
    if ranges is not None:
        fields["ranges"] = ranges._asdict()
    return fields


def with_features(estimator: T, record: Record, counted: bool = True) -> T:
    """Restore what `header` says of the features. If not `counted`, their number may be unknown."""
    own: Any = estimator
    columns = record.names("feature_names") if record.has("feature_names") else None
    own._columns = columns
    if record.has("ranges"):
        own._ranges = Ranges.restore(record.record("ranges"))
        same = columns is None or len(columns) == own._ranges.width
        record.require(same, "ranges", "be as wide as the features")
    if counted or record.has("n_features"):
        own.n_features_in_ = count = record.count("n_features", 0)
        record.require(
            columns is None or len(columns) == count, "feature_names", f"have {count} names"
        )
        if columns and all(isinstance(column, str) for column in columns):
            own.feature_names_in_ = np.array(columns, object)
    return estimator


def ranker_header(ranker: Any) -> Fields:
    return (
        header(ranker)
        | {
            "labels": _record.saved_labels(ranker._labels),
            "ties": ranker._ties,
            "unconnected": getattr(ranker, "_unconnected", None),
        }
        | _preparation_of(ranker)
    )


def _preparation_of(ranker: Any) -> Fields:
    if ranker._preparer is None:
        return {}
    return {"preparation": {"kind": "preparation"} | ranker._preparer.__export__()}


def build_ranker(kind: Any, record: Record, counted: bool = True, **arguments: Any) -> Any:
    """A ranker with the fields of `ranker_header`."""
    ties = record.choice("ties", TIES if kind._takes_ties or not counted else ["unknown"])
    ranker = build(kind, record, **arguments, **({"ties": ties} if kind._takes_ties else {}))
    ranker._ties = Ties(ties)
    ranker._labels = record.labels()
    m = len(ranker._labels)
    ranker.labels_ = np.fromiter(ranker._labels, object, m)
    ranker._unconnected = record.flags("unconnected", (m, m)) if record.has("unconnected") else None
    with_features(ranker, record, counted)
    if counted:
        _restore_preparation(ranker, record)
    return ranker


def _restore_preparation(ranker: Any, record: Record) -> None:
    ranker._n_prepared = ranker.n_features_in_
    if ranker._preparation is None or not record.has("preparation"):
        return
    ranker._preparer = ranker._preparation.__restore__(record.record("preparation"))
    takes = ranker._preparer.n_features_in_
    record.require(takes == ranker.n_features_in_, "preparation", "take the ranker's features")
    ranker._n_prepared = ranker._preparer.n_features_out_
