"""The stack, and its smooth members."""

import math

from sklearn.base import clone

from rankabstain._data.validation import alignment
from rankabstain._estimators.prepare import Preparer
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._estimators.unwrap import final_step
from rankabstain._record import Fields, Record, whole
from rankabstain.rankers import (
    Ranker,
    StackingRanker,
    _Basis,
    _Blend,
    _BlendWithTies,
    _SmoothRanker,
)
from rankabstain.storage._kinds import read, reads, write, writes
from rankabstain.storage._widths import check_widths


@writes("stack", StackingRanker)
def _write_stack(ranker: StackingRanker) -> Fields:
    return ranker_header(ranker) | {
        "preparation": None if ranker._preparer is None else write(ranker._preparer),
        "members": [write(member) for member in ranker._fitted],
        "blend": ranker._blend.weights,
    }


@reads("stack")
def _read_stack(record: Record) -> StackingRanker:
    ranker = build_ranker(StackingRanker, record, rankers=None)
    ranker._fitted = members = [read(member, Ranker) for member in record.records("members")]
    ranker._preparer, width = None, ranker.n_features_in_
    if record.has("preparation"):
        ranker._preparer = read(record.record("preparation"), Preparer)
        width = check_widths(record, width, [ranker._preparer])
    else:
        ranker.rankers = clone(members)
    for member in members:
        check_widths(record, width, [member])
        alignment(final_step(member)._labels, ranker._labels, f"a member of {record.where}")
    kind = _BlendWithTies if ranker.ties == "equal" else _Blend
    ranker._blend = blend = kind(len(members), len(ranker._labels))
    blend.weights = record.array("blend", blend.weights.shape)
    return ranker


@writes("smooth", _SmoothRanker)
def _write_smooth(ranker: _SmoothRanker) -> Fields:
    basis = ranker._basis
    return ranker_header(ranker) | {
        "projection": basis.projection,
        "mean": basis.mean,
        "bent": whole(basis.bent),
        "knots": basis.knots,
        "curve_offsets": basis.offset,
        "curve_units": basis.unit,
        "coefficients": ranker._coefficients,
    }


@reads("smooth")
def _read_smooth(record: Record) -> _SmoothRanker:
    ranker = build_ranker(_SmoothRanker, record)
    ranker._basis = basis = _Basis.__new__(_Basis)
    basis.projection, d = None, ranker.n_features_in_
    if record.has("projection"):
        basis.projection = record.array("projection", (d, None))
        d = basis.projection.shape[1]
    basis.mean, basis.bent = record.array("mean", (d,)), record.integers("bent", (None,), 0, d - 1)
    basis.knots = record.array("knots", (None, len(basis.bent)))
    record.require(2 <= len(basis.knots) <= 100, "knots", "have 2 to 100 rows")
    curves = (len(basis.knots) - 1) * len(basis.bent)
    basis.offset, basis.unit = (
        record.array(f, (curves,)) for f in ("curve_offsets", "curve_units")
    )
    pairs = math.comb(len(ranker._labels), 2) * (2 if ranker.ties == "equal" else 1)
    ranker._coefficients = record.array("coefficients", (d + curves + 1, pairs))
    return ranker
