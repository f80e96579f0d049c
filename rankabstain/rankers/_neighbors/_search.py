"""Neighbourhoods that do not depend on the order of the training rows."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from rankabstain._data.chains import Votes, ranges
from rankabstain._data.fingerprints import as_grid, of_features
from rankabstain._data.tables import densified
from rankabstain._runtime.kernels import bare_kernel, chunks, kernel
from rankabstain._types import Array, Features
from rankabstain.rankers._neighbors._kdtree import KDTree
from rankabstain.rankers._neighbors._scan import Scan

WEIGHTS = ("uniform", "distance", "dudani")
# Distances this close, relatively, differ by rounding alone.
_TIE = 1e-9


class Neighborhoods(NamedTuple):
    """Query q's rows and distances, nearest first, are at ``begin[q]:end[q]``."""

    begin: Array
    end: Array
    rows: Array
    distances: Array

    def votes(self, k: int, scheme: str, row_weights: Array) -> Votes:
        """Weigh the k nearest. Rows as far as the k-th share what weight is left."""
        size = len(self.rows)
        start, voters, weights = (
            np.zeros(len(self.begin) + 1, np.int64),
            np.empty(size, np.int64),
            np.empty(size),
        )
        _weigh(*self, k, WEIGHTS.index(scheme), row_weights, start, voters, weights)
        return Votes(start, voters[: start[-1]], weights[: start[-1]])


class Index:
    """The fastest exact search for the data's shape and metric."""

    def __init__(self, X: Features, metric: Any, metric_params: dict[str, Any] | None) -> None:
        self.size, self.metric, self.metric_params = X.shape[0], metric, dict(metric_params or {})
        self._sparse = sparse.issparse(X)
        plain = metric in ("euclidean", "l2", "minkowski") and not metric_params
        self._own: KDTree | Scan | None = None
        # For repeated rows: those of each distinct point, and where each point's begin among them.
        self._members: tuple[Array, Array] | None = None
        if metric != "precomputed" and (repeats := distinct_rows(X)) is not None:
            first, point = repeats
            self._members = np.argsort(point, kind="stable"), np.r_[0, np.bincount(point).cumsum()]
            X = X[first]
        self._n_points = X.shape[0]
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
        points = self._own.points() if self._own else self._points
        if self._members is None:
            return points
        rows, starts = self._members
        return points[np.repeat(np.arange(self._n_points), np.diff(starts))[np.argsort(rows)]]

    def _query(self, X: Features, k: int) -> tuple[Array, Array]:
        if sparse.issparse(X) and not self._sparse:
            X = densified(X)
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
        if self._members is not None:
            return self._among_repeats(X, k, units, *self._members)
        n = X.shape[0]
        begin, end = np.empty(n, np.int64), np.empty(n, np.int64)
        all_rows, all_distances, filled = [], [], 0
        # Except in the tree, a few more rows cost far less than a second search after a tie.
        usual = k + (1 if isinstance(self._own, KDTree) else 3)
        waiting, width = np.arange(n), usual + (units is not None)
        while len(waiting):
            width, unfinished = min(width, self.size), []
            for part in chunks(len(waiting), width):
                queries = waiting[part]
                distances, rows = self._query(X if len(queries) == n else X[queries], width)
                if units is None and width == usual < self.size:
                    # Usually the ties end among the rows found, which can then stay where they are.
                    ties = (distances[:, k:] <= distances[:, k - 1 : k] * (1 + _TIE)).sum(axis=1)
                    begin[queries] = starts = np.arange(filled, filled + rows.size, width)
                    end[queries], done = starts + k + ties, ties < width - k
                else:
                    allowed, last = np.ones(rows.shape, bool), distances[:, k - 1 : k]
                    if units is not None:
                        allowed = units[0][rows] != units[1][queries, None]
                        enough = allowed.cumsum(axis=1) >= k
                        last = np.where(enough, distances, np.inf).min(axis=1, keepdims=True)
                    near = distances <= last * (1 + _TIE)
                    done = ~near[:, -1] | (width == self.size)
                    kept = near & allowed & done[:, None]
                    sizes, rows, distances = kept.sum(axis=1), rows[kept], distances[kept]
                    end[queries] = filled + sizes.cumsum()
                    begin[queries] = end[queries] - sizes
                filled += rows.size
                all_rows.append(rows.ravel())
                all_distances.append(distances.ravel())
                unfinished.append(queries[~done])
            waiting, width = np.concatenate(unfinished), 4 * width
        return Neighborhoods(begin, end, np.concatenate(all_rows), np.concatenate(all_distances))

    def _among_repeats(
        self, X: Features, k: int, units: tuple[Array, Array] | None, members: Array, starts: Array
    ) -> Neighborhoods:
        """Search the distinct points, each of which brings all its rows."""
        given = units or (np.zeros(self.size, np.int64), np.full(X.shape[0], -1))
        # Every point has a row, so k points are enough unless the query's own unit holds some.
        width = k + 2
        while True:
            distances, points = self._query(X, min(width, self._n_points))
            taken = _points_needed(distances, points, members, starts, *given, k)
            if width >= self._n_points or taken.max() < width:
                break
            width *= 4
        kept = np.arange(points.shape[1]) < taken[:, None]
        sizes = np.diff(starts)[points[kept]]
        rows, apart = (
            members[ranges(starts[points[kept]], sizes)],
            np.repeat(distances[kept], sizes),
        )
        query = np.repeat(np.nonzero(kept)[0], sizes)
        allowed = given[0][rows] != given[1][query]
        counts = np.bincount(query[allowed], minlength=len(taken))
        return Neighborhoods(
            counts.cumsum() - counts, counts.cumsum(), rows[allowed], apart[allowed]
        )


def distinct_rows(X: Features) -> tuple[Array, Array] | None:
    """The first of each kind of row, and each row's kind; None if most rows are distinct."""
    hashes = of_features(as_grid(X))
    in_order = np.sort(hashes)
    if 2 * np.count_nonzero(in_order[1:] != in_order[:-1]) + 2 > len(hashes):
        return None
    _, first, kind = np.unique(hashes, return_index=True, return_inverse=True)
    return first, kind


@kernel
def _points_needed(
    distances: Array, points: Array, members: Array, starts: Array, units: Array, own: Array, k: int
) -> Array:
    """How many of each query's points it takes for k rows of other units, with all ties."""
    taken = np.zeros(len(points), np.int64)
    for q in range(len(points)):
        found, last = 0, np.inf
        for t in range(points.shape[1]):
            if distances[q, t] > last * (1 + _TIE):
                break
            taken[q], member = t + 1, starts[points[q, t]]
            while found < k and member < starts[points[q, t] + 1]:
                found, member = found + (units[members[member]] != own[q]), member + 1
                last = distances[q, t] if found == k else last
    return taken


@bare_kernel
def _weigh(
    begin: Array,
    end: Array,
    rows: Array,
    distances: Array,
    k: int,
    scheme: int,
    row_weights: Array,
    start: Array,
    voters: Array,
    weights: Array,
) -> None:
    count = 0
    for q in range(len(begin)):
        last = begin[q] + k - 1 if begin[q] + k < end[q] else end[q] - 1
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
