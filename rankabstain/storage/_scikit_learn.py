"""Pipelines, and those of scikit-learn's transformers that a few arrays describe.

Each is rebuilt from its documented attributes, so a file does not depend on the version.
"""

from itertools import pairwise
from typing import Any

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
from rankabstain.storage._kinds import read, reads, write, writes
from rankabstain.storage._widths import check_widths, missing_flags

# For each kind: its class, and its arrays of one number for each feature, with the switch that
# turns each on.
_SCALERS: dict[str, tuple[Any, dict[str, str | None]]] = {
    "standard_scaler": (StandardScaler, {"mean": "with_mean", "scale": "with_std"}),
    "robust_scaler": (RobustScaler, {"center": "with_centering", "scale": "with_scaling"}),
    "max_abs_scaler": (MaxAbsScaler, {"scale": None}),
    "min_max_scaler": (MinMaxScaler, {"min": None, "scale": None}),
}
# A scaler's `fit` first deletes these, which no prediction needs, and fails if they are not there.
_STATISTICS = {
    StandardScaler: ("n_samples_seen_", "var_"),
    MaxAbsScaler: ("n_samples_seen_", "max_abs_"),
    MinMaxScaler: ("n_samples_seen_", "data_min_", "data_max_", "data_range_"),
}


def _list_scaler(kind: str, scaler: Any, arrays: dict[str, str | None]) -> None:
    @writes(kind, scaler)
    def write_scaler(step: Any) -> Fields:
        fields = header(step) | {"clip": bool(getattr(step, "clip", False))}
        for name, switch in arrays.items():
            used = switch is None or getattr(step, switch)
            fields[name] = np.asarray(getattr(step, f"{name}_"), float) if used else None
        if scaler is MinMaxScaler:
            fields["range"] = np.array(step.feature_range, float)
        return fields

    @reads(kind)
    def read_scaler(record: Record) -> Any:
        switches = {switch: record.has(name) for name, switch in arrays.items() if switch}
        step = with_features(build(scaler, record, copy=True, **switches), record)
        for name, switch in arrays.items():
            shape, used = (step.n_features_in_,), switch is None or switches[switch]
            setattr(
                step, f"{name}_", record.array(name, shape, -ANY_SIZE, ANY_SIZE) if used else None
            )
        for name in _STATISTICS.get(scaler, ()):
            setattr(step, name, None)
        if record.flag("clip") or hasattr(step, "clip"):
            step.set_params(clip=record.flag("clip"))
        if scaler is MinMaxScaler:
            step.feature_range = tuple(record.array("range", (2,)).tolist())
        return step


for _kind, _details in _SCALERS.items():
    _list_scaler(_kind, *_details)


@writes("normalizer", Normalizer)
def _write_normalizer(step: Normalizer) -> Fields:
    return header(step) | {"norm": step.norm}


@reads("normalizer")
def _read_normalizer(record: Record) -> Normalizer:
    return with_features(Normalizer(record.choice("norm", ("l1", "l2", "max"))), record)


@writes("imputer", SimpleImputer)
def _write_imputer(step: SimpleImputer) -> Fields:
    fields = header(step)
    if step.statistics_.dtype.kind != "f" or step.missing_values == step.missing_values:
        raise refusal(step, "Only one that fills NaN among numbers has.")
    return fields | {"fill": step.statistics_.astype(float), "flagged": missing_flags(step)}


@reads("imputer")
def _read_imputer(record: Record) -> SimpleImputer:
    usual = build(SimpleImputer, record)
    step = imputer(record, record.count("n_features"), usual.add_indicator is True)
    with_features(step, record)
    # For a refit. How the saved values were found makes no difference to them.
    complete = not np.isnan(step.statistics_).any()
    if usual.strategy in ("mean", "median") or (usual.strategy == "constant" and complete):
        step.strategy = usual.strategy
        step.fill_value = usual.fill_value
    step.keep_empty_features = usual.keep_empty_features is True and complete
    if step.indicator_ is not None:
        with_features(step.indicator_, record)
    return step


@writes("projection", PCA, TruncatedSVD)
def _write_projection(step: Any) -> Fields:
    fields = header(step) | {"components": step.components_.astype(float)}
    if isinstance(step, PCA):
        fields |= {"mean": step.mean_.astype(float), "whiten": bool(step.whiten)}
    return fields | {"variances": step.explained_variance_.astype(float)}


@reads("projection")
def _read_projection(record: Record) -> Any:
    d = record.count("n_features")
    if record.has("mean"):
        step = build(PCA, record, whiten=record.flag("whiten"))
        step.mean_ = record.array("mean", (d,))
    else:
        step = build(TruncatedSVD, record)
    step.components_ = record.array("components", (None, d))
    step.n_components_ = len(step.components_)
    step.explained_variance_ = record.array("variances", (step.n_components_,))
    return with_features(step, record)


@writes("frozen", FrozenEstimator)
def _write_frozen(frozen: FrozenEstimator) -> Fields:
    return {"estimator": write(frozen.estimator)}


@reads("frozen")
def _read_frozen(record: Record) -> FrozenEstimator:
    part = read(record.record("estimator"))
    record.require(hasattr(part, "get_params"), "estimator", "be an estimator")
    return FrozenEstimator(part)


@writes("pipeline", Pipeline)
def _write_pipeline(pipeline: Pipeline) -> Fields:
    steps = [(name, step) for name, step in pipeline.steps if step not in (None, "passthrough")]
    return {"steps": [{"name": name, "step": write(step)} for name, step in steps]}


@reads("pipeline")
def _read_pipeline(record: Record) -> Pipeline:
    steps = [(each.text("name"), read(each.record("step"))) for each in record.records("steps")]
    parts = [step for _, step in steps]
    record.require(all(hasattr(part, "get_params") for part in parts), "steps", "be estimators")
    record.require(all(hasattr(part, "transform") for part in parts[:-1]), "steps", "transform X")
    check_widths(record, None, parts)
    for part, following in pairwise(parts):
        # A step that was fitted to named columns had them from the one before.
        if hasattr(following, "feature_names_in_") and hasattr(part, "set_output"):
            part.set_output(transform="pandas")
    return Pipeline(steps)


def imputer(record: Record, d: int, add_indicator: bool = False) -> SimpleImputer:
    """An imputer has private state, so it is fitted to two rows that give it the saved values."""
    fill = record.array("fill", (d,), -ANY_SIZE, ANY_SIZE, gaps=True)
    flagged = record.flags("flagged", (d,))
    add_indicator = add_indicator or bool(flagged.any())
    step = SimpleImputer(strategy="most_frequent", add_indicator=add_indicator)
    return step.fit([fill, np.where(flagged, np.nan, fill)])
