"""Neighbourhoods that do not depend on the order of the training rows."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from rankabstain._core.chains import Votes
from rankabstain._core.jit import chunks, kernel
from rankabstain._core.tables import densified
from rankabstain._core.types import Array, Features
from rankabstain.rankers._neighbors._kdtree import KDTree
from rankabstain.rankers._neighbors._scan import Scan

WEIGHTS = ("uniform", "distance", "dudani")
# Distances this close, relatively, differ by rounding alone.
_TIE = 1e-9
_WIDE = 320


class Neighborhoods(NamedTuple):
    """Query q's rows and distances, nearest first, are at ``begin[q]:end[q]``."""

    begin: Array
    end: Array
    rows: Array
    distances: Array

    def votes(self, k: int, scheme: str, row_weights: Array) -> Votes:
        """Weigh the k nearest. Rows as far as the k-th share what weight is left."""
        return Votes(*_weigh(*self, k, WEIGHTS.index(scheme), row_weights))


class Index:
    """The fastest exact search for the data's shape and metric."""

    def __init__(self, X: Features, metric: Any, metric_params: dict[str, Any] | None) -> None:
        self.size, self.metric, self.metric_params = X.shape[0], metric, dict(metric_params or {})
        self._sparse = sparse.issparse(X)
        plain = metric in ("euclidean", "l2", "minkowski") and not metric_params
        self._own: KDTree | Scan | None = None
        if plain and not self._sparse:
            # A tree prunes once the rows outnumber the orthants, or with many features once they
            # are so many that they are likely to lie near a surface of fewer dimensions.
            n, d = X.shape
            self._own = KDTree(X) if d <= 32 and (n < 512 or n >= 16 * 2 ** min(d, 12)) else Scan(X)
        else:
            params = dict(metric_params or {})
            power = params.pop("p", 2)
            self._points = X.copy()
            self._library = NearestNeighbors(
                metric=metric, p=power, metric_params=params or None
            ).fit(self._points)

    def points(self) -> Features:
        """The rows that are searched."""
        return self._own.points() if self._own else self._points

    def _query(self, X: Features, k: int) -> tuple[Array, Array]:
        if sparse.issparse(X) and not self._sparse:
            X = densified(X)
        if self._own and k > _WIDE:
            # So many ties come from repeated points, among which the queries repeat as well.
            distinct, back = np.unique(X, axis=0, return_inverse=True)
            if len(distinct) < len(X):
                distances, rows = self._query(distinct, k)
                return distances[back.ravel()], rows[back.ravel()]
        distances, rows = self._own.query(X, k) if self._own else self._library.kneighbors(X, k)
        if not np.isfinite(distances).all():
            raise ValueError(
                "X gives distances that are not finite. Scale it, or change the metric."
            )
        return distances, rows

    def neighborhoods(
        self, X: Features, k: int, units: tuple[Array, Array] | None = None
    ) -> Neighborhoods:
        """The k nearest rows and all that tie with the last.

        `units` are those of the rows and of the queries. A query never gets a row of its own unit.
        """
        n = X.shape[0]
        begin, end = np.empty(n, np.int64), np.empty(n, np.int64)
        all_rows, all_distances, filled = [], [], 0
        waiting, width = np.arange(n), k + 1 + (units is not None)
        while len(waiting):
            width, unfinished = min(width, self.size), []
            for part in chunks(len(waiting), width):
                queries = waiting[part]
                distances, rows = self._query(X[queries], width)
                allowed, last = np.ones(rows.shape, bool), distances[:, [k - 1]]
                if units is not None:
                    allowed = units[0][rows] != units[1][queries, None]
                    enough = allowed.cumsum(axis=1) >= k
                    last = np.where(enough, distances, np.inf).min(axis=1, keepdims=True)
                near = distances <= last * (1 + _TIE)
                done = ~near[:, -1] | (width == self.size)
                kept = near & allowed & done[:, None]
                sizes = kept.sum(axis=1)
                end[queries] = filled + sizes.cumsum()
                begin[queries] = end[queries] - sizes
                filled += int(sizes.sum())
                all_rows.append(rows[kept])
                all_distances.append(distances[kept])
                unfinished.append(queries[~done])
            waiting, width = np.concatenate(unfinished), 4 * width
        return Neighborhoods(begin, end, np.concatenate(all_rows), np.concatenate(all_distances))


@kernel
def _weigh(
    begin: Array, end: Array, rows: Array, distances: Array, k: int, scheme: int, row_weights: Array
) -> tuple[Array, Array, Array]:
    start = np.empty(len(begin) + 1, np.int64)
    voters, weights = np.empty(len(rows), np.int64), np.empty(len(rows))
    count = start[0] = 0
    for q in range(len(begin)):
        last = min(begin[q] + k, end[q]) - 1
        nearest, farthest = distances[begin[q]], distances[last]
        low, high = last, last + 1
        while low > begin[q] and distances[low - 1] >= farthest * (1 - _TIE):
            low -= 1
        while high < end[q] and distances[high] <= farthest * (1 + _TIE):
            high += 1
        for t in range(begin[q], high):
            weight = 1.0 if t < low else (last + 1 - low) / (high - low)
            if scheme == 1 and distances[t] > 0:
                weight *= nearest / distances[t]
            elif scheme == 2 and low > begin[q]:
                weight = (farthest - distances[t]) / (farthest - nearest) if t < low else 0.0
            if weight > 0:
                voters[count], weights[count] = rows[t], weight * row_weights[rows[t]]
                count += 1
        start[q + 1] = count
    return start, voters[:count], weights[:count]
