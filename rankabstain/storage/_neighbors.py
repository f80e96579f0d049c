"""The neighbour ranker. Its search structure is built afresh from the training rows."""

from typing import Any

import numpy as np
from scipy import sparse

from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._permutations import name_of
from rankabstain._record import Fields, Record, whole
from rankabstain._types import Features
from rankabstain.rankers import _SCHEMES, KNeighborsRanker, _Index
from rankabstain.storage._kinds import reads, writes
from rankabstain.storage._votes import WIDEST, read_votes, write_votes

# The arguments that scikit-learn's metrics take.
_METRIC_PARAMS = ("p", "w", "V", "VI")


@writes("neighbors", KNeighborsRanker)
def _write(ranker: KNeighborsRanker) -> Fields:
    fields, index = ranker_header(ranker), ranker._index
    if not isinstance(index.metric, str):
        raise ValueError(f"its metric is {name_of(index.metric)}, and a file holds no code.")
    if unknown := set(index.metric_params) - set(_METRIC_PARAMS):
        raise ValueError(f"its metric_params hold {unknown.pop()!r}, which has no saved form.")
    points: Any = index.points()
    if sparse.issparse(points):
        points = {
            "values": points.data,
            "columns": whole(points.indices),
            "per_row": whole(np.diff(points.indptr)),
        }
    return fields | {
        "votes": write_votes(ranker._local, ranker._weights),
        "n_neighbors": int(ranker.n_neighbors_),
        "prior": ranker.prior_,
        "weighting": ranker._scheme,
        "metric": index.metric,
        "metric_params": {
            key: np.array(value, float) for key, value in index.metric_params.items()
        },
        "points": points,
        "used_columns": ranker._used if index.metric == "precomputed" else None,
    }


def _points(record: Record, n: int, d: int) -> Features:
    if not isinstance(record.fields.get("points"), dict):
        return record.array("points", (n, d))
    cells = record.record("points")
    starts = np.r_[0, cells.integers("per_row", (n,), 0, d).cumsum()]
    size = (int(starts[-1]),)
    given = cells.array("values", size), cells.integers("columns", size, 0, d - 1), starts
    return sparse.csr_matrix(given, (n, d))


@reads("neighbors")
def _read(record: Record) -> KNeighborsRanker:
    scheme, metric = record.choice("weighting", _SCHEMES), record.text("metric")
    ranker = build_ranker(KNeighborsRanker, record, weights=scheme, metric=metric)
    ranker._local, ranker._weights = read_votes(record.record("votes"), ranker)
    n, d = len(ranker._weights), record.count("n_features")
    ranker._scheme, ranker.n_neighbors_ = scheme, record.count("n_neighbors", 1, n)
    ranker.prior_ = record.number("prior", 1 / WIDEST, WIDEST)
    if metric == "precomputed":
        ranker._used, d = record.flags("used_columns", (d,)), n
        record.require(ranker._used.sum() == n, "used_columns", f"mark {n} columns")
    given, params = record.record("metric_params"), {}
    for key in filter(given.has, _METRIC_PARAMS):
        shape = {"p": (), "w": (d,), "V": (d,), "VI": (d, d)}[key]
        params[key] = given.array(key, shape, high=np.inf)[()]
    ranker.metric_params, points = params or None, _points(record, n, d)
    try:
        ranker._index = _Index(points, metric, params)
        if ranker._index._own is None:
            ranker._index.neighborhoods(points[:1], 1)
    except (TypeError, KeyError) as error:
        raise ValueError(
            f"{record.where}.metric_params do not suit the metric ({error})."
        ) from None
    return ranker
