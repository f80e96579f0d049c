"""LVPC's ranker, its classifier, and the reject option."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone

from rankabstain._data.validation import check_labels
from rankabstain._estimators.saving import build, build_ranker, header, ranker_header, with_features
from rankabstain._estimators.unwrap import final_step
from rankabstain._record import Fields, Record, names
from rankabstain._types import Array
from rankabstain.lvpc import (
    _DECOMPOSITIONS,
    LVPCClassifier,
    LVPCRanker,
    RejectingClassifier,
    _OneWay,
    _PairEnsembles,
    _Perceptrons,
)
from rankabstain.storage._kinds import read, reads, write, writes
from rankabstain.storage._pairwise import as_linear, read_classifier, write_classifier

_CLASS_TYPES = (
    "str",
    "object",
    "bool",
    "float32",
    "float64",
    *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)),
)


def _members(ensemble: Any) -> Array:
    """(d + 1, members): the slopes of the members' log-odds, and in the last row their offsets."""
    if isinstance(ensemble, _Perceptrons):
        return np.vstack([ensemble.slopes, ensemble.offsets])
    columns = []
    for member, sigmoid in ensemble.members:
        slope, offset = (1, 0) if sigmoid is None else sigmoid
        columns.append(slope * as_linear(member)[0])
        columns[-1][-1] += offset
    return np.column_stack(columns)


def _write_ensembles(model: Any) -> Fields:
    own, fields = model._ensembles, {"estimator": write_classifier(model.estimator)}
    one_way = [each for each in own.ensembles if isinstance(each, _OneWay)]
    members = [_members(each) for each in own.ensembles if not isinstance(each, _OneWay)]
    return fields | {
        "alpha": own.alpha,
        "decomposition": own.decomposition,
        "passes": int(own.passes),
        "one_way": np.array([isinstance(each, _OneWay) for each in own.ensembles]),
        "wins_and_losses": np.reshape([(each.wins, each.losses) for each in one_way], (-1, 2)),
        "members": np.array(members) if members else np.empty((0, model.n_features_in_ + 1, 1)),
    }


def _with_ensembles(model: Any, record: Record) -> Any:
    model._ensembles = own = _PairEnsembles.__new__(_PairEnsembles)
    own.m, own.alpha = len(model._labels), record.number("alpha", 0, 0.5)
    own.decomposition = record.choice("decomposition", _DECOMPOSITIONS)
    own.passes, one_way = record.count("passes", 0), record.flags("one_way", (math.comb(own.m, 2),))
    counts = iter(record.array("wins_and_losses", (int(one_way.sum()), 2), 0))
    members = record.array("members", (int((~one_way).sum()), model.n_features_in_ + 1, None))
    record.require(members.shape[2] > 0, "members", "not be empty")
    own.ensembles, tables = [], iter(members)
    for is_one_way in one_way:
        each: Any = object.__new__(_OneWay if is_one_way else _Perceptrons)
        if is_one_way:
            each.wins, each.losses = next(counts)
        else:
            each.slopes, each.offsets = (table := next(tables))[:-1], table[-1]
        own.ensembles.append(each)
    return model


@writes("lvpc_ranker", LVPCRanker)
def _write_ranker(ranker: LVPCRanker) -> Fields:
    return ranker_header(ranker) | _write_ensembles(ranker)


@reads("lvpc_ranker")
def _read_ranker(record: Record) -> LVPCRanker:
    return _with_ensembles(
        build_ranker(LVPCRanker, record, estimator=read_classifier(record)), record
    )


@writes("lvpc_classifier", LVPCClassifier)
def _write_classifier(model: LVPCClassifier) -> Fields:
    fields, dtype = header(model), model.classes_.dtype
    kind = "str" if dtype.kind == "U" else dtype.name
    return fields | {"classes": names(model.classes_), "class_type": kind} | _write_ensembles(model)


@reads("lvpc_classifier")
def _read_classifier(record: Record) -> LVPCClassifier:
    model = with_features(build(LVPCClassifier, record, estimator=read_classifier(record)), record)
    classes = record.names("classes")
    record.require(len(classes) > 1, "classes", "hold two or more")
    model._labels = check_labels(classes, len(classes), f"{record.where}.classes")
    try:
        model.classes_ = np.fromiter(classes, object).astype(
            record.choice("class_type", _CLASS_TYPES)
        )
    except (TypeError, OverflowError):
        record.require(False, "classes", "be of their class_type")
    return _with_ensembles(model, record)


@writes("rejecting", RejectingClassifier)
def _write_rejecting(model: RejectingClassifier) -> Fields:
    return header(model) | {
        "classifier": write(model.classifier_),
        "by": model._by,
        "level": np.array(model.level_),
        "rejection_rate": model.rejection_rate_,
    }


@reads("rejecting")
def _read_rejecting(record: Record) -> RejectingClassifier:
    inner = read(record.record("classifier"), LVPCClassifier)
    by = record.choice("by", ("both", "conflict", "ignorance"))
    model = build(RejectingClassifier, record, classifier=clone(inner), by=by)
    model._by, model.classifier_, model.classes_ = by, inner, final_step(inner).classes_
    model.level_ = float(record.array("level", (), -np.inf, np.inf))
    model.rejection_rate_ = record.number("rejection_rate", 0, 1)
    return with_features(model, record, counted=False)
