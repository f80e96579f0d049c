"""The wrappers. The argument `ranker` of a loaded one is an unfitted copy of what it holds."""

from typing import Any

import numpy as np
from sklearn.base import clone

from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._estimators.unwrap import centre_of, final_step
from rankabstain._record import Fields, Record
from rankabstain.abstention import (
    _GUARANTEES,
    AbstainingRanker,
    BaggingRanker,
    CalibratedRanker,
    RiskControlledRanker,
    _LogOddsMap,
    _ModelMap,
    _OutcomeMap,
)
from rankabstain.distributions import PlackettLuce
from rankabstain.rankers import Ranker
from rankabstain.storage._kinds import read, reads, write, writes


def _write_wrapper(wrapper: Any) -> Fields:
    return ranker_header(wrapper) | {"ranker": write(wrapper.ranker_)}


def _around(kind: Any, record: Record, members: list[Any], **arguments: Any) -> Any:
    wrapper = build_ranker(kind, record, counted=False, ranker=clone(members[0]), **arguments)
    for final in map(final_step, members):
        same = final._labels == wrapper._labels and final._ties == wrapper._ties
        record.require(same, "labels", "be those of the ranker inside, and its ties too")
    wrapper._inner_threads = getattr(final_step(members[0]), "n_jobs", None)
    return wrapper


def _read_wrapper(kind: Any, record: Record, **arguments: Any) -> Any:
    inner = read(record.record("ranker"), Ranker)
    wrapper = _around(kind, record, [inner], **arguments)
    wrapper.ranker_ = inner
    return wrapper


@writes("abstaining", AbstainingRanker)
def _write_abstaining(wrapper: AbstainingRanker) -> Fields:
    return _write_wrapper(wrapper) | {"threshold": wrapper.threshold_}


@reads("abstaining")
def _read_abstaining(record: Record) -> AbstainingRanker:
    wrapper = _read_wrapper(AbstainingRanker, record, threshold=record.number("threshold", 0, 1))
    wrapper.threshold_ = wrapper.threshold
    return wrapper


@writes("risk_controlled", RiskControlledRanker)
def _write_risk(wrapper: RiskControlledRanker) -> Fields:
    fields = _write_wrapper(wrapper) | {
        "threshold": wrapper.threshold_,
        "certified": wrapper.certified_,
    }
    return fields | dict(
        zip(("guarantee", "max_error", "confidence"), wrapper._promise, strict=True)
    )


@reads("risk_controlled")
def _read_risk(record: Record) -> RiskControlledRanker:
    promise = {
        "guarantee": record.choice("guarantee", _GUARANTEES),
        **{field: record.number(field, 0, 1) for field in ("max_error", "confidence")},
    }
    wrapper = _read_wrapper(RiskControlledRanker, record, **promise)
    wrapper.threshold_, wrapper.certified_ = (
        record.number("threshold", 0, 1),
        record.flag("certified"),
    )
    wrapper._promise = tuple(promise.values())
    return wrapper


@writes("bagging", BaggingRanker)
def _write_bagging(bag: BaggingRanker) -> Fields:
    return ranker_header(bag) | {
        "alpha": bag._alpha,
        "members": list(map(write, bag.rankers_)),
        "uncompared": bag._uncompared,
    }


@reads("bagging")
def _read_bagging(record: Record) -> BaggingRanker:
    members = [read(member, Ranker) for member in record.records("members")]
    bag = _around(BaggingRanker, record, members, alpha=record.number("alpha", 0, 0.5))
    bag.rankers_, bag._alpha = members, bag.alpha
    if record.has("uncompared"):
        bag._uncompared = record.flags("uncompared", (len(bag._labels),) * 2)
    return bag


@writes("calibrated", CalibratedRanker)
def _write_calibrated(wrapper: CalibratedRanker) -> Fields:
    fields = _write_wrapper(wrapper)
    if isinstance(own := wrapper._map, _ModelMap):
        sharpness, shape = np.split(own.steps, [len(own.knots)])
        return fields | {"knots": own.knots, "sharpness_steps": sharpness, "shape_steps": shape}
    return fields | {"slopes": own.slopes}


@reads("calibrated")
def _read_calibrated(record: Record) -> CalibratedRanker:
    wrapper = _read_wrapper(CalibratedRanker, record)
    own: Any
    if record.has("slopes"):
        own = object.__new__(_OutcomeMap if wrapper._ties == "equal" else _LogOddsMap)
        # Each map has eight pieces. With ties there are two maps, and an offset.
        own.slopes = record.array("slopes", (17 if wrapper._ties == "equal" else 8,), -1e6, 1e6)
    else:
        own, knots = object.__new__(_ModelMap), record.array("knots", (None,))
        record.require(wrapper._has_distribution() and len(knots), "knots", "map a distribution")
        shape = PlackettLuce._shape_size * (centre_of(wrapper).model == "plackett_luce")
        sizes = {"sharpness_steps": len(knots), "shape_steps": shape}
        own.knots = knots
        own.steps = np.hstack([record.array(f, (size,), -1e3, 10) for f, size in sizes.items()])
    wrapper._map = own
    return wrapper
