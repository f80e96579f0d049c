"""Pipelines, and those of scikit-learn's transformers that a few arrays describe.

Each is rebuilt from its documented attributes, so a file does not depend on the version. The
table `KINDS`, at the end, lists the writer and the reader of each.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)

from rankabstain._estimators.saving import build, header, with_features
from rankabstain._record import ANY_SIZE, Fields, Record, refusal
from rankabstain._types import Array
from rankabstain.preprocessing import Preparer


class Kind(NamedTuple):
    """The classes that are saved as one kind of part, with their writer and their reader."""

    classes: tuple[type, ...]
    write: Callable[[Any], Fields]
    read: Callable[[Record], Any]


class _Scaler(NamedTuple):
    """How to save a scaler, which has a few arrays with a number for each feature.

    Attributes
    ----------
    scaler_class : type
    arrays : dict
        Each array's name, with the argument that switches it on, or None if it is always used.
    statistics : tuple of str
        Attributes that no prediction needs. They are restored as None, since a later `fit` first
        deletes them, and fails if they are not there.
    """

    scaler_class: Any
    arrays: dict[str, str | None]
    statistics: tuple[str, ...] = ()

    def kind(self) -> Kind:
        """The scaler's entry in `KINDS`."""
        return Kind((self.scaler_class,), self._write, self._read)

    def _write(self, scaler: Any) -> Fields:
        fields = header(scaler)
        fields["clip"] = bool(getattr(scaler, "clip", False))
        for name, switch in self.arrays.items():
            fields[name] = None
            if switch is None or getattr(scaler, switch):
                fields[name] = np.asarray(getattr(scaler, f"{name}_"), float)
        if self.scaler_class is MinMaxScaler:
            fields["range"] = np.array(scaler.feature_range, float)
        return fields

    def _read(self, record: Record) -> Any:
        switches = {switch: record.has(name) for name, switch in self.arrays.items() if switch}
        scaler = build(self.scaler_class, record, copy=True, **switches)
        with_features(scaler, record)
        for name, switch in self.arrays.items():
            values = None
            if switch is None or record.has(name):
                values = record.array(name, (scaler.n_features_in_,), -ANY_SIZE, ANY_SIZE)
            setattr(scaler, f"{name}_", values)
        for name in self.statistics:
            setattr(scaler, name, None)
        # If the file needs clipping and this version's scaler has none, set_params refuses.
        if record.flag("clip") or hasattr(scaler, "clip"):
            scaler.set_params(clip=record.flag("clip"))
        if self.scaler_class is MinMaxScaler:
            scaler.feature_range = tuple(record.array("range", (2,)).tolist())
        return scaler


def _write_normalizer(normalizer: Normalizer) -> Fields:
    return header(normalizer) | {"norm": normalizer.norm}


def _read_normalizer(record: Record) -> Normalizer:
    norm = record.choice("norm", ("l1", "l2", "max"))
    return with_features(Normalizer(norm), record)


def _write_imputer(imputer: SimpleImputer) -> Fields:
    fields = header(imputer)
    marker = imputer.missing_values
    fills_nan = isinstance(marker, float | np.floating) and np.isnan(marker)
    if imputer.statistics_.dtype.kind != "f" or not fills_nan:
        raise refusal(imputer, "Only one that fills NaN among numbers has.")
    return fields | {"fill": imputer.statistics_.astype(float), "flagged": _flagged(imputer)}


def _flagged(imputer: SimpleImputer) -> Array:
    """Boolean (d,): the columns whose gaps get an indicator."""
    flagged = np.zeros(imputer.n_features_in_, bool)
    if imputer.indicator_ is not None:
        flagged[imputer.indicator_.features_] = True
    return flagged


def _read_imputer(record: Record) -> SimpleImputer:
    """An imputer has private state, so it is fitted to two rows that give it the saved values."""
    unfitted = build(SimpleImputer, record)
    n_features = record.count("n_features")
    fill = record.array("fill", (n_features,), -ANY_SIZE, ANY_SIZE, gaps=True)
    flagged = record.flags("flagged", (n_features,))
    add_indicator = unfitted.add_indicator is True or bool(flagged.any())
    imputer = SimpleImputer(strategy="most_frequent", add_indicator=add_indicator)
    imputer.fit([fill, np.where(flagged, np.nan, fill)])
    with_features(imputer, record)
    if imputer.indicator_ is not None:
        with_features(imputer.indicator_, record)

    # The user's settings are put back for a refit, unless they would change what is predicted now.
    # A column whose fill is NaN is dropped, and two of the settings would keep it.
    drops_none = not np.isnan(imputer.statistics_).any()
    if unfitted.strategy in ("mean", "median") or (unfitted.strategy == "constant" and drops_none):
        imputer.strategy = unfitted.strategy
        imputer.fill_value = unfitted.fill_value
    imputer.keep_empty_features = unfitted.keep_empty_features is True and drops_none
    return imputer


def _write_projection(projection: PCA | TruncatedSVD) -> Fields:
    fields = header(projection)
    fields["components"] = projection.components_.astype(float)
    if isinstance(projection, PCA):
        fields["mean"] = projection.mean_.astype(float)
        fields["whiten"] = bool(projection.whiten)
    fields["variances"] = projection.explained_variance_.astype(float)
    return fields


def _read_projection(record: Record) -> PCA | TruncatedSVD:
    n_features = record.count("n_features")
    # Of the two classes, only PCA centres its input.
    if record.has("mean"):
        projection = build(PCA, record, whiten=record.flag("whiten"))
        projection.mean_ = record.array("mean", (n_features,))
    else:
        projection = build(TruncatedSVD, record)
    projection.components_ = record.array("components", (None, n_features))
    projection.n_components_ = len(projection.components_)
    projection.explained_variance_ = record.array("variances", (projection.n_components_,))
    return with_features(projection, record)


def _write_frozen(frozen: FrozenEstimator) -> Fields:
    return {"estimator": frozen.estimator}


def _read_frozen(record: Record) -> FrozenEstimator:
    part = record.record("estimator").part()
    record.require(hasattr(part, "get_params"), "estimator", "be an estimator")
    return FrozenEstimator(part)


def _write_pipeline(pipeline: Pipeline) -> Fields:
    steps = []
    for name, step in pipeline.steps:
        if step not in (None, "passthrough"):
            steps.append({"name": name, "step": step})
    return {"steps": steps}


def _read_pipeline(record: Record) -> Pipeline:
    names = []
    steps = []
    for entry in record.records("steps"):
        names.append(entry.text("name"))
        steps.append(entry.record("step").part())
    record.require(all(hasattr(step, "get_params") for step in steps), "steps", "be estimators")
    record.require(all(hasattr(step, "transform") for step in steps[:-1]), "steps", "transform X")
    check_widths(record, None, steps)
    for step, following in pairwise(steps):
        # A step that was fitted to named columns had them from the one before.
        if hasattr(following, "feature_names_in_") and hasattr(step, "set_output"):
            step.set_output(transform="pandas")
    return Pipeline(list(zip(names, steps, strict=True)))


def check_widths(record: Record, width: int | None, parts: list[Any]) -> None:
    """Refuse the record unless each of these parts takes as many columns as the one before gives.

    The first gets `width` columns, if that is known.
    """
    for step in _single_steps(parts):
        expected = getattr(step, "n_features_in_", None)
        if width is not None and expected not in (None, width):
            raise ValueError(
                f"in {record.where}, a part takes {expected} features, but gets {width}."
            )
        width = _width_after(step)


def _single_steps(parts: list[Any]) -> Iterator[Any]:
    """The parts in turn, with each Pipeline and FrozenEstimator replaced by what is in it."""
    for part in parts:
        if isinstance(part, FrozenEstimator):
            yield from _single_steps([part.estimator])
        elif isinstance(part, Pipeline):
            yield from _single_steps([step for _, step in part.steps])
        else:
            yield part


def _width_after(step: Any) -> int:
    """The number of columns that a step gives."""
    if isinstance(step, Preparer):
        return step.n_features_out_
    if isinstance(step, SimpleImputer):
        is_kept = ~np.isnan(step.statistics_)
        return int(is_kept.sum() + _flagged(step).sum())
    if hasattr(step, "components_"):
        return len(step.components_)
    return getattr(step, "n_features_in_", 0)


# By what a saved file calls them.
KINDS = {
    "standard_scaler": _Scaler(
        StandardScaler,
        arrays={"mean": "with_mean", "scale": "with_std"},
        statistics=("n_samples_seen_", "var_"),
    ).kind(),
    "robust_scaler": _Scaler(
        RobustScaler,
        arrays={"center": "with_centering", "scale": "with_scaling"},
    ).kind(),
    "max_abs_scaler": _Scaler(
        MaxAbsScaler,
        arrays={"scale": None},
        statistics=("n_samples_seen_", "max_abs_"),
    ).kind(),
    "min_max_scaler": _Scaler(
        MinMaxScaler,
        arrays={"min": None, "scale": None},
        statistics=("n_samples_seen_", "data_min_", "data_max_", "data_range_"),
    ).kind(),
    "normalizer": Kind((Normalizer,), _write_normalizer, _read_normalizer),
    "imputer": Kind((SimpleImputer,), _write_imputer, _read_imputer),
    "projection": Kind((PCA, TruncatedSVD), _write_projection, _read_projection),
    "frozen": Kind((FrozenEstimator,), _write_frozen, _read_frozen),
    "pipeline": Kind((Pipeline,), _write_pipeline, _read_pipeline),
}
