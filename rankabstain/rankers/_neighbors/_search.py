"""The search for neighbours, whose result does not depend on the order of the training rows.

To that end a neighbourhood holds the k nearest rows, and every row that is as far as the k-th.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from rankabstain._data.chains import ranges
from rankabstain._data.fingerprints import as_hashable_table, of_features
from rankabstain._data.tables import densified
from rankabstain._permutations import name_of
from rankabstain._record import Fields, Record, whole
from rankabstain._runtime.kernels import chunks, kernel
from rankabstain._types import Array, Features
from rankabstain.rankers._neighbors._kdtree import KDTree
from rankabstain.rankers._neighbors._neighborhoods import SAME_DISTANCE, Neighborhoods
from rankabstain.rankers._neighbors._scan import Scan

# scikit-learn's names for the Euclidean distance, as long as no further argument is given.
_EUCLIDEAN = ("euclidean", "l2", "minkowski")
# The arguments that scikit-learn's metrics take, and how many axes each has. Every axis runs over
# the features.
_AXES_OF_PARAMS = {"p": 0, "w": 1, "V": 1, "VI": 2}
# A search that ends within a tie is repeated for this many times as many points.
_WIDENING = 4


class Units(NamedTuple):
    """The unit of each training row and of each query. No query gets a row of its own unit."""

    of_rows: Array
    of_queries: Array


class _Repeats(NamedTuple):
    """The training rows that lie on each distinct point p: ``rows[start[p]:start[p + 1]]``."""

    rows: Array
    start: Array


class Index:
    """The fastest exact search among the rows of X, for its shape and the metric.

    Rows with the same features lie on one point. If most rows repeat, only the points are searched.
    """

    def __init__(self, X: Features, metric: Any, metric_params: dict[str, Any] | None) -> None:
        self.metric = metric
        self.metric_params = dict(metric_params or {})
        self._n_rows = X.shape[0]
        self._is_sparse = sparse.issparse(X)

        self._repeats: _Repeats | None = None
        distinct = None
        if metric != "precomputed":
            distinct = distinct_rows(X)
        if distinct is not None:
            first_rows, point_of_row = distinct
            start = np.r_[0, np.bincount(point_of_row).cumsum()]
            self._repeats = _Repeats(np.argsort(point_of_row, kind="stable"), start)
            X = X[first_rows]
        self._n_points = X.shape[0]
        self._search = _fastest_search(X, metric, self.metric_params)

    @property
    def has_repeats(self) -> bool:
        """Whether most training rows have the same features as another."""
        return self._repeats is not None

    def points(self) -> Features:
        """The X that the index was built from."""
        points = self._search.points()
        if self._repeats is None:
            return points
        rows, start = self._repeats
        point_of_row = np.empty(self._n_rows, int)
        point_of_row[rows] = np.repeat(np.arange(self._n_points), np.diff(start))
        return points[point_of_row]

    def _nearest_points(self, X: Features, count: int) -> tuple[Array, Array]:
        """The distances and the numbers of each query's nearest points, (queries, count) each."""
        if sparse.issparse(X) and not self._is_sparse:
            X = densified(X)
        distances, points = self._search.query(X, count)
        if np.count_nonzero(np.isfinite(distances)) < distances.size:
            raise ValueError(
                "X gives distances that are not finite. Scale it, or change the metric."
            )
        return distances, points

    def neighborhoods(self, X: Features, k: int, units: Units | None = None) -> Neighborhoods:
        """Each query's k nearest rows, and all that tie with the last."""
        if self._repeats is None:
            return self._among_rows(X, k, units)
        return self._among_repeats(X, k, units, self._repeats)

    def _first_width(self, k: int, units: Units | None) -> int:
        """How many rows to ask for at first. Spare ones show whether a tie ends among them."""
        # Except in the tree, a few more rows cost far less than a second search after a tie.
        spare = 3
        if isinstance(self._search, KDTree):
            spare = 1
        if units is not None:
            spare += 1  # For the query's own row.
        return k + spare

    def _among_rows(self, X: Features, k: int, units: Units | None) -> Neighborhoods:
        """Search for a few more than k rows, and again for more where those were too few."""
        n = X.shape[0]
        begin = np.empty(n, np.int64)
        end = np.empty(n, np.int64)
        all_rows = []
        all_distances = []
        n_stored = 0
        first_width = self._first_width(k, units)
        width = first_width
        waiting = np.arange(n)
        while len(waiting):
            width = min(width, self._n_rows)
            unfinished = []
            for chunk in chunks(len(waiting), width):
                queries = waiting[chunk]
                features = X
                if len(queries) < n:
                    features = X[queries]
                distances, rows = self._nearest_points(features, width)
                is_exhaustive = width == self._n_rows
                if units is None and width == first_width and not is_exhaustive:
                    found, complete = _cut_in_place(distances, rows, k)
                else:
                    allowed = np.ones(rows.shape, bool)
                    if units is not None:
                        allowed = units.of_rows[rows] != units.of_queries[queries, None]
                    found, complete = _cut_and_pack(distances, rows, k, allowed, is_exhaustive)
                # Usually the first search settles every query, and there is nothing to join.
                if np.count_nonzero(complete) == n:
                    return found
                # For an incomplete neighbourhood, a later round overwrites these two.
                begin[queries] = n_stored + found.begin
                end[queries] = n_stored + found.end
                all_rows.append(found.rows)
                all_distances.append(found.distances)
                n_stored += len(found.rows)
                unfinished.append(queries[~complete])
            waiting = np.concatenate(unfinished)
            width *= _WIDENING
        return Neighborhoods(begin, end, np.concatenate(all_rows), np.concatenate(all_distances))

    def _among_repeats(
        self, X: Features, k: int, units: Units | None, repeats: _Repeats
    ) -> Neighborhoods:
        """Search the distinct points, each of which brings all its rows."""
        n = X.shape[0]
        if units is None:
            # The queries get a unit that no row has.
            units = Units(np.zeros(self._n_rows, np.int64), np.full(n, -1))
        # Every point has a row, so k points are enough unless the query's own unit holds some. One
        # more allows for that, and another shows whether a tie has ended.
        width = k + 2
        while True:
            distances, points = self._nearest_points(X, min(width, self._n_points))
            n_needed = _points_needed(distances, points, *repeats, *units, k, SAME_DISTANCE)
            if width >= self._n_points or n_needed.max() < width:
                break
            width *= _WIDENING

        # List the needed points, query after query, and then put each one's rows in its place.
        is_needed = np.arange(points.shape[1]) < n_needed[:, None]
        needed_points = points[is_needed]
        query_of_point, _ = np.nonzero(is_needed)
        rows_per_point = np.diff(repeats.start)[needed_points]
        rows = repeats.rows[ranges(repeats.start[needed_points], rows_per_point)]
        distance_of_row = np.repeat(distances[is_needed], rows_per_point)
        query_of_row = np.repeat(query_of_point, rows_per_point)

        allowed = units.of_rows[rows] != units.of_queries[query_of_row]
        sizes = np.bincount(query_of_row[allowed], minlength=n)
        end = sizes.cumsum()
        return Neighborhoods(end - sizes, end, rows[allowed], distance_of_row[allowed])

    def export(self) -> Fields:
        """The metric and the rows, from which `restore` builds the search again."""
        if not isinstance(self.metric, str):
            raise ValueError(f"its metric is {name_of(self.metric)}, and a file holds no code.")
        params = {}
        for name, value in self.metric_params.items():
            if name not in _AXES_OF_PARAMS:
                raise ValueError(f"its metric_params hold {name!r}, which has no saved form.")
            params[name] = np.array(value, float)
        return {
            "metric": self.metric,
            "metric_params": params,
            "points": _export_points(self.points()),
        }

    @classmethod
    def restore(cls, record: Record, n: int, d: int) -> Self:
        """The index of n rows with d features that `export` wrote."""
        saved_params = record.record("metric_params")
        params = {}
        for name, n_axes in _AXES_OF_PARAMS.items():
            if saved_params.has(name):
                value = saved_params.array(name, (d,) * n_axes, high=np.inf)
                params[name] = value[()]  # This turns an array without axes into a number.
        points = _restore_points(record, n, d)
        try:
            index = cls(points, record.text("metric"), params)
            # scikit-learn notices some wrong arguments only when it first searches.
            if isinstance(index._search, _AnyMetric):
                index.neighborhoods(points[:1], 1)
        except (TypeError, KeyError) as error:
            raise ValueError(
                f"{record.where}.metric_params do not suit the metric ({error})."
            ) from None
        return index


def distinct_rows(X: Features) -> tuple[Array, Array] | None:
    """One row for each distinct point, and each row's place among those; None if few repeat."""
    hashes = of_features(as_hashable_table(X))
    # Equal rows fall into the same bin, so there are at least as many points as filled bins. That
    # is much quicker to count than the points themselves, and most tables need no more.
    bits = len(hashes).bit_length() + 1
    is_filled = np.zeros(2**bits, bool)
    is_filled[(hashes >> np.uint64(64 - bits)).view(np.int64)] = True
    if 2 * np.count_nonzero(is_filled) > len(hashes):
        return None
    _, first_rows, place_of_row = np.unique(hashes, return_index=True, return_inverse=True)
    if 2 * len(first_rows) > len(hashes):
        return None
    return first_rows, place_of_row


class _AnyMetric:
    """scikit-learn's search, for sparse rows and for distances other than the Euclidean."""

    def __init__(self, X: Features, metric: Any, metric_params: dict[str, Any]) -> None:
        self._points = X.copy()
        # scikit-learn wants Minkowski's power apart from the other arguments.
        params = dict(metric_params)
        power = params.pop("p", 2)
        self._search = NearestNeighbors(metric=metric, p=power, metric_params=params or None)
        self._search.fit(self._points)

    def points(self) -> Features:
        """The (n, d) points."""
        return self._points

    def query(self, X: Features, k: int) -> tuple[Array, Array]:
        """The distances and the numbers of the k nearest points, (queries, k) each."""
        return self._search.kneighbors(X, k)


def _fastest_search(
    X: Features, metric: Any, metric_params: dict[str, Any]
) -> KDTree | Scan | _AnyMetric:
    """A search among the (n, d) points."""
    if metric not in _EUCLIDEAN or metric_params or sparse.issparse(X):
        return _AnyMetric(X, metric, metric_params)
    n, d = X.shape
    # A tree can skip most points once they far outnumber the 2**d orthants. With more than a dozen
    # features, so many points are likely to lie near a surface of fewer dimensions.
    tree_prunes = n >= 16 * 2 ** min(d, 12)
    # Among few points, the scan's fixed costs outweigh its speed.
    is_small = n < 512
    if d <= 32 and (tree_prunes or is_small):
        return KDTree(X)
    return Scan(X)


def _cut_in_place(distances: Array, rows: Array, k: int) -> tuple[Neighborhoods, Array]:
    """The neighbourhoods within a search's (queries, width) results, and which are complete.

    This is the usual case, with few rows to spare. Those stay where they are, which saves a copy.
    """
    width = rows.shape[1]
    radius = distances[:, k - 1] * (1 + SAME_DISTANCE)
    begin = np.arange(0, rows.size, width)
    end = begin + k
    for spare in range(k, width):
        is_tied = distances[:, spare] <= radius
        end += is_tied
    # A tie that includes the last row may go on beyond it.
    return Neighborhoods(begin, end, rows.ravel(), distances.ravel()), ~is_tied


def _cut_and_pack(
    distances: Array, rows: Array, k: int, allowed: Array, is_exhaustive: bool
) -> tuple[Neighborhoods, Array]:
    """Like `_cut_in_place`, but keep only the `allowed` rows of the complete neighbourhoods.

    If the search `is_exhaustive`, there are no further rows, and so all are complete.
    """
    has_enough = allowed.cumsum(axis=1) >= k
    kth_distance = np.where(has_enough, distances, np.inf).min(axis=1, keepdims=True)
    is_near = distances <= kth_distance * (1 + SAME_DISTANCE)
    complete = ~is_near[:, -1] | is_exhaustive
    kept = is_near & allowed & complete[:, None]
    sizes = kept.sum(axis=1)
    end = sizes.cumsum()
    return Neighborhoods(end - sizes, end, rows[kept], distances[kept]), complete


@kernel
def _points_needed(
    distances: Array,
    points: Array,
    rows: Array,
    start: Array,
    row_units: Array,
    query_units: Array,
    k: int,
    tolerance: float,
) -> Array:
    """(queries,): how many of the nearest points hold k rows of other units, and all that tie.

    `distances` and `points` are (queries, width), and `rows` and `start` are the `_Repeats`.
    """
    n_needed = np.zeros(len(points), np.int64)
    for q in range(len(points)):
        n_found = 0
        kth_distance = np.inf
        for place in range(points.shape[1]):
            if distances[q, place] > kth_distance * (1 + tolerance):
                break
            n_needed[q] = place + 1
            point = points[q, place]
            position = start[point]
            while n_found < k and position < start[point + 1]:
                n_found += row_units[rows[position]] != query_units[q]
                position += 1
                if n_found == k:
                    kth_distance = distances[q, place]
    return n_needed


def _export_points(points: Features) -> Array | Fields:
    """Dense points as they are, and sparse ones as the fields of their cells."""
    if isinstance(points, np.ndarray):
        return points
    return {
        "values": points.data,
        "columns": whole(points.indices),
        "per_row": whole(np.diff(points.indptr)),
    }


def _restore_points(record: Record, n: int, d: int) -> Features:
    """The (n, d) field "points", which `_export_points` wrote."""
    if not isinstance(record.fields.get("points"), dict):
        return record.array("points", (n, d))
    cells = record.record("points")
    start = np.r_[0, cells.integers("per_row", (n,), 0, d).cumsum()]
    n_cells = int(start[-1])
    values = cells.array("values", (n_cells,))
    columns = cells.integers("columns", (n_cells,), 0, d - 1)
    return sparse.csr_matrix((values, columns, start), (n, d))
