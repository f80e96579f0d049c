"""How far a row lies from the training rows, beside how far those lie from each other.

A row's *remoteness* is d · √(1 + e²). Here d is its mean distance to the five nearest training
rows, and e is the most that any of its features lies outside its range in training, in standard
deviations. The distance finds a new combination of usual values. The range finds a shift in one
feature, which many other features would hide.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from rankabstain._data.fingerprints import as_hashable_table, of_features
from rankabstain._data.tables import densified
from rankabstain._estimators.folds import split
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Features
from rankabstain.preprocessing import _DistancePreparer
from rankabstain.rankers import _Index

_NEIGHBOURS = 5
# A random sample of this many rows stands for a larger table. That bounds time and memory.
_MOST_ROWS = 20_000
# This many of them are measured against the others, which resolves a familiarity of 1 in 4,000.
_MOST_MEASURED = 4000
# Each is measured against all folds but its own. With many folds, those are nearly all the rows.
_FOLDS = 20
# Up to this quantile of the training rows' own remoteness, a row is ordinary.
_ORDINARY = 0.9
_QUERIES_PER_CHUNK = 1024


class _Reference:
    """Prepared training rows, and the range of each of their features."""

    def __init__(self, points: Features) -> None:
        self.points = points
        self.index = _Index(points, "euclidean", None)
        self.is_sparse = sparse.issparse(points)
        if not self.is_sparse:
            self.low = points.min(axis=0)
            self.high = points.max(axis=0)

    def nearest(self, queries: Features) -> tuple[Array, Array]:
        """The distances and the rows of each query's nearest points, (queries, k) each."""
        k = min(_NEIGHBOURS, self.points.shape[0])
        found = self.index.neighborhoods(queries, k)
        places = found.begin[:, None] + np.arange(k)
        return found.distances[places], found.rows[places]

    def outside(self, queries: Array) -> Array:
        """(queries, features): how far each value lies outside its range; 0 if inside."""
        return np.maximum(np.maximum(self.low - queries, queries - self.high), 0)

    def remoteness(self, queries: Features) -> Array:
        """(queries,), as the top of this file defines it."""
        distances = self.nearest(queries)[0].mean(axis=1)
        if self.is_sparse:
            # Most of its features are rare, so a value outside a range is nothing unusual.
            return distances
        farthest_outside = self.outside(queries).max(axis=1)
        return distances * np.hypot(1, farthest_outside)


class Familiarity(NamedTuple):
    """What is kept of the training rows to judge new ones.

    Attributes
    ----------
    preparer : Preparer
        Gives the features in which distances are measured.
    reference : _Reference
    held_out : ndarray
        The remoteness of training rows from the other training rows, in rising order.
    ordinary : float
        The remoteness up to which a row is ordinary.
    """

    preparer: _DistancePreparer
    reference: _Reference
    held_out: Array
    ordinary: float

    @classmethod
    def learn(cls, table: CheckedTable, units: Array, rng: np.random.Generator) -> Self:
        """From training rows. A row is never measured against one of its own unit."""
        rows = np.sort(rng.permutation(len(table))[:_MOST_ROWS])
        # Whatever is odd about a column, the ranker has said so, or deals with it in its own way.
        table = table.take(rows).quietly()
        preparer = _DistancePreparer().fit(table)
        points = preparer._prepare(table)
        units = pd.factorize(units[rows])[0]
        if not units.any():
            raise ValueError("A guard needs two rows, or two groups, but got one sample.")

        profiles = of_features(as_hashable_table(points))
        is_kept = _without_surplus(profiles, units)
        is_measured = rng.permutation(len(rows)) < _MOST_MEASURED
        held_out = []
        for train, test in split(units, _FOLDS, rng):
            if is_measured[test].any():
                searched = train[_without_surplus(profiles[train], units[train])]
                held_out.append(
                    _Reference(points[searched]).remoteness(points[test[is_measured[test]]])
                )
        in_order = np.sort(np.concatenate(held_out))

        ordinary = float(np.quantile(in_order, _ORDINARY))
        if not is_kept.all() or ordinary == 0:
            ordinary = max(ordinary, _half_step(points, profiles))
        return cls(preparer, _Reference(points[is_kept]), in_order, ordinary)

    def remoteness(self, table: CheckedTable, n_jobs: int | None = None) -> Array:
        """(n,) for new rows."""
        # No distance shows a category or a gap that training never saw, since the preparation puts
        # a usual value in its place. Such a row counts as more remote than nearly all others.
        least_if_novel = max(2 * self.ordinary, float(np.quantile(self.held_out, 0.995)))

        def of_chunk(rows: slice) -> Array:
            chunk = table.take(rows)
            found = self.reference.remoteness(self.preparer._prepare(chunk))
            is_novel = self.preparer._novel_cells(chunk).any(axis=1)
            return np.where(is_novel, np.maximum(found, least_if_novel), found)

        parts = chunks(len(table), self.preparer.n_features_out_, _QUERIES_PER_CHUNK)
        return np.concatenate(thread_map(of_chunk, parts, n_jobs))

    def p_values(self, remoteness: Array) -> Array:
        """The conformal p-value: the share of rows, this one included, that are as remote."""
        as_remote = len(self.held_out) - np.searchsorted(self.held_out, remoteness * (1 - 1e-9))
        return (as_remote + 1) / (len(self.held_out) + 1)

    def blame(self, table: CheckedTable) -> Array:
        """(d,): each column's mean share in what makes these rows remote."""
        queries = self.preparer._prepare(table)
        nearest = self.reference.points[self.reference.nearest(queries)[1][:, 0]]
        squares = densified(queries - nearest) ** 2
        if not self.reference.is_sparse:
            squares *= (1 + self.reference.outside(queries)) ** 2
        by_column = np.zeros((self.preparer.n_features_in_, len(table)))
        np.add.at(by_column, self.preparer._sources(), squares.T)
        # A novel cell was replaced by a usual value, so no distance shows it.
        totals = by_column.sum(axis=0)
        by_column += self.preparer._novel_cells(table).T * (1 + 3 * totals)
        return (by_column / np.maximum(by_column.sum(axis=0), 1e-300)).mean(axis=1)

    def export(self) -> Fields:
        """The saved fields."""
        return {
            "preparation": {"kind": "preparation"} | self.preparer.__export__(),
            "n_points": self.reference.points.shape[0],
            "search": self.reference.index.export(),
            "held_out": self.held_out,
            "ordinary": self.ordinary,
        }

    @classmethod
    def restore(cls, record: Record) -> Self:
        """The inverse of `export`."""
        preparer = _DistancePreparer.__restore__(record.record("preparation"))
        search = record.record("search")
        index = _Index.restore(search, record.count("n_points"), preparer.n_features_out_)
        reference = _Reference(index.points())
        held_out = record.array("held_out", (None,), 0)
        record.require(len(held_out) > 0, "held_out", "not be empty")
        record.require(np.diff(held_out) >= 0, "held_out", "rise")
        return cls(preparer, reference, held_out, record.number("ordinary", 1e-100))


def _without_surplus(profiles: Array, units: Array) -> Array:
    """Boolean (n,): the rows to search. Of equal rows, a few from different units are enough."""
    if len(np.unique(profiles)) == len(profiles):
        return np.ones(len(profiles), bool)
    rows = pd.DataFrame({"profile": profiles, "unit": units})
    is_first_of_unit = ~rows.duplicated()
    place_among_units = is_first_of_unit.groupby(rows.profile).cumsum()
    return (is_first_of_unit & (place_among_units <= _NEIGHBOURS)).to_numpy()


def _half_step(points: Features, profiles: Array) -> float:
    """Half the usual distance from a distinct row to the next.

    Where the features take few values, nearly every row has twins and a remoteness of 0. Beside
    that, any new combination of values would be infinitely remote.
    """
    distinct = points[np.unique(profiles, return_index=True)[1]]
    if distinct.shape[0] < 2:
        return 0.5
    distances = _Reference(distinct).nearest(distinct[:_MOST_MEASURED])[0]
    return max(float(np.median(distances[:, 1])) / 2, 1e-12)
