"""Targets: a user's Y, checked once and held in the forms that the rest of the package reads.

Y may be ranks, pairwise preferences or matches. `check_targets`, in target_checks.py, turns each
into a `Targets`, which answers the same questions whatever it holds:

- `Ranks` holds a number for each row and label. Its subclass in costs.py also uses their sizes.
- `Comparisons` holds preferences that no ranking expresses, such as "a beats b, and c beats d".
- `MatchTargets`, in matches.py, holds one comparison for each row.
- `Selection`, in selection.py, narrows any of these to the pairs that are to be scored.

Kernels read `Targets.chains`. Metrics and pairwise learners ask for `pairs`, `outcomes` or `signs`.
"""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from rankabstain._data.chains import Chains, Votes
from rankabstain._data.preferences import Preferences
from rankabstain._data.ties import Ties
from rankabstain._data.validation import (
    Unnamed,
    alignment,
)
from rankabstain._types import Array, Labels, Table


class Targets(ABC):
    """A checked Y of n rows and m labels.

    Wherever a method takes `rows`, they are a slice, a mask or row numbers. Where it takes `i` and
    `j`, they are two equally long arrays of labels' columns, which list the pairs that are wanted.

    Attributes
    ----------
    labels : tuple of m names
    m : int
    ranked : bool
        Whether ranks can express every row.
    values : ndarray
        If `ranked`, the (n, m) numbers as they were given. Otherwise a boolean (n, m, m) array,
        which is built on request.
    ranks : ndarray of shape (n, m)
        Lower is better. NaN for a label that was not observed, or a row that is no ranking.
    chains : Chains
        Each row as lists of labels, best first.
    ties_count : bool
        Whether a tie is an observed outcome. Otherwise it is a pair whose order is unknown.
    sizes_count : bool
        Whether the values are costs, whose sizes count as well as their order.
    offered : boolean ndarray of shape (n, m), or None
        The labels on offer in each row. None stands for all.
    """

    ranked: bool
    values: Array
    ranks: Array
    chains: Chains
    inferred = False
    ties_count = False
    sizes_count = False
    offered: Array | None = None

    def __init__(self, n_rows: int, labels: Labels) -> None:
        self._n = n_rows
        self.labels = labels
        self.m = len(labels)

    def __len__(self) -> int:
        return self._n

    # The same evidence in another form.

    @abstractmethod
    def take(self, rows: Array | slice) -> "Targets":
        """The targets of these rows."""

    @abstractmethod
    def relabelled(self, labels: Labels, columns: Array | None) -> "Targets":
        """The targets under these names. New label j is the old one at ``columns[j]``, if given.

        Only labels that occur in no row may be left out.
        """

    def aligned(self, labels: Labels, name: str) -> "Targets":
        """The targets with their labels matched to these. Errors call them `name`."""
        if self.labels == labels:
            return self
        return self.relabelled(labels, alignment(self.labels, labels, name))

    def reading(self, ties: str) -> "Targets":
        """The same rows, with equal ranks read as `ties` says: a `Ties`, or the name of one."""
        return self._with_ties(Ties.of(ties))

    def _with_ties(self, ties: Ties) -> "Targets":
        """Do the work of `reading`. Targets that cannot hold a tie stay as they are."""
        return self

    def only(self, is_kept: Array) -> "Targets":
        """The targets in which just the labels that the boolean (n, m) marks are observed."""
        if self.ranked:
            values = np.where(is_kept, self.values, np.nan)
            return Ranks(values, self.labels, self.inferred, self.ties_count)
        row, winner, loser = self.chains.comparisons()
        stays = is_kept[row, winner] & is_kept[row, loser]
        chains = Chains.of_pairs(len(self), row[stays], winner[stays], loser[stays])
        return Comparisons(chains, self.labels)

    def condensed(self, weights: Array) -> tuple["Targets", Array]:
        """The same evidence, perhaps in fewer rows whose weights count the repeats."""
        return self, weights

    @abstractmethod
    def public(self) -> Table:
        """The targets as a user would pass them, with their names."""

    def _as_preferences(self) -> Array:
        """A boolean (n, m, m) array that carries the labels' names, if they have any."""
        if isinstance(self.labels, Unnamed):
            return self.pairs()
        return Preferences.named(self.pairs(), self.labels)

    # What some rows say about every pair.

    @abstractmethod
    def pairs(self, rows: Array | slice = slice(None)) -> Array:
        """Boolean (rows, m, m): i is known to precede j."""

    def tied(self, rows: Array | slice = slice(None)) -> Array:
        """Boolean (rows, m, m): i and j were given the same rank. Preferences have no ties."""
        return np.zeros_like(self.pairs(rows))

    def outcomes(self, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        """Two boolean (rows, m, m): where "i precedes j" is known to be true, and to be false."""
        true = self.pairs(rows)
        false = true.swapaxes(1, 2)
        if self.ties_count:
            false = false | self.tied(rows)
        return true, false

    # Which pairs count toward completeness, known or not. Only a `Selection` leaves any out.

    def only_counted(self, block: Array, rows: Array | slice, other: float = 0) -> Array:
        """The `block` (rows, m, m) of these rows, with `other` where a pair does not count."""
        return block

    @cached_property
    def n_counted(self) -> Array:
        """(n,): how many pairs of each row count."""
        return np.full(len(self), math.comb(self.m, 2))

    # What every row says about some pairs.

    @abstractmethod
    def signs(self, i: Array, j: Array) -> Array:
        """Int8 (n, len(i)): 1 where i precedes j, -1 where j precedes i, else 0."""

    def drawn(self, i: Array, j: Array) -> Array:
        """Boolean (n, len(i)): i and j are tied, and that counts as an outcome."""
        if self.ties_count:
            return self.ranks[:, i] == self.ranks[:, j]
        return np.zeros((len(self), len(i)), bool)

    # What weighted sets of rows say about every pair.

    def wins(self, votes: Votes) -> Array:
        """Float (sets, m, m): the weight of the rows of each set in which i precedes j."""
        return self.chains.wins(votes, self.m)

    def draws(self, votes: Votes) -> Array:
        """Float (sets, m, m): the weight of the rows of each set with a tie that counts."""
        if self.ties_count:
            return self.chains.draws(votes, self.m)
        return np.zeros((votes.n_sets, self.m, self.m))

    # How much each row says.

    @cached_property
    def informative(self) -> Array:
        """Boolean (n,): the row compares at least two labels."""
        first_items = self.chains.start[self.chains.first]
        return first_items[1:] > first_items[:-1]

    @cached_property
    def strict(self) -> Array:
        """Boolean (n,): the row ranks all labels, without ties."""
        return np.asarray((_rank_gaps(self.ranks) > 0).all(axis=1))

    @property
    def complete(self) -> Array:
        """Boolean (n,): the outcome of every pair is known."""
        if self.ties_count:
            return np.asarray(~np.isnan(self.ranks).any(axis=1))
        return self.strict

    @cached_property
    def positions(self) -> Array:
        """Integer (n, m): positions from 0. Only those of `strict` rows have a meaning."""
        return positions_of(self.ranks)


class Ranks(Targets):
    """Targets that are a number for each label, lower first: `values` of shape (n, m).

    `inferred` ranks were worked out from preferences. Two labels then have the same rank only
    because they were not compared, so that is never a tie.
    """

    ranked = True

    def __init__(
        self, values: Array, labels: Labels, inferred: bool = False, ties_count: bool = False
    ) -> None:
        super().__init__(len(values), labels)
        self.values = values
        self.ranks = values
        self.inferred = inferred
        self.ties_count = ties_count

    @cached_property
    def chains(self) -> Chains:  # type: ignore[override]
        return Chains.of_ranks(self.values, self.ties_count)

    def take(self, rows: Array | slice) -> "Ranks":
        return Ranks(self.values[rows], self.labels, self.inferred, self.ties_count)

    def relabelled(self, labels: Labels, columns: Array | None) -> "Ranks":
        values = self.values
        if columns is not None:
            values = np.ascontiguousarray(values[:, columns])
        return Ranks(values, labels, self.inferred, self.ties_count)

    def _with_ties(self, ties: Ties) -> "Ranks":
        ties_count = ties.are_outcomes and not self.inferred
        if ties_count == self.ties_count:
            return self
        return Ranks(self.values, self.labels, ties_count=ties_count)

    def public(self) -> Table:
        # As ranks, labels that were only not compared would come back as a tie.
        if self.inferred and (_rank_gaps(self.values) == 0).any():
            return self._as_preferences()
        if isinstance(self.labels, Unnamed):
            return self.values
        return pd.DataFrame(self.values, columns=list(self.labels))

    def pairs(self, rows: Array | slice = slice(None)) -> Array:
        values = self.values[rows]
        return values[:, :, None] < values[:, None, :]

    def tied(self, rows: Array | slice = slice(None)) -> Array:
        if self.inferred:
            return super().tied(rows)
        values = self.values[rows]
        equal = values[:, :, None] == values[:, None, :]
        return equal & ~np.eye(self.m, dtype=bool)

    def signs(self, i: Array, j: Array) -> Array:
        rank_i = self.values[:, i]
        rank_j = self.values[:, j]
        return as_signs(rank_i < rank_j, rank_j < rank_i)


class Comparisons(Targets):
    """Targets that ranks cannot express. Their memory grows with the comparisons, not with m²."""

    ranked = False

    def __init__(self, chains: Chains, labels: Labels) -> None:
        super().__init__(len(chains.first) - 1, labels)
        self.chains = chains

    @cached_property
    def values(self) -> Array:  # type: ignore[override]
        return self.pairs()

    @cached_property
    def ranks(self) -> Array:  # type: ignore[override]
        ranks = np.full((len(self), self.m), np.nan)
        # The end of a label's tie serves as its rank. A row of several chains is no ranking.
        ranks[self.chains.item_rows(), self.chains.items] = self.chains.group_end
        ranks[np.diff(self.chains.first) > 1] = np.nan
        return ranks

    def take(self, rows: Array | slice) -> "Comparisons":
        return Comparisons(self.chains.take(self._row_numbers(rows)), self.labels)

    def relabelled(self, labels: Labels, columns: Array | None) -> "Comparisons":
        if columns is None:
            return Comparisons(self.chains, labels)
        new_column = new_columns(columns, self.m).astype(np.uint32)
        return Comparisons(self.chains._replace(items=new_column[self.chains.items]), labels)

    def public(self) -> Table:
        return self._as_preferences()

    def pairs(self, rows: Array | slice = slice(None)) -> Array:
        numbers = self._row_numbers(rows)
        row, winner, loser = self.chains.take(numbers).comparisons()
        pairs = np.zeros((len(numbers), self.m, self.m), bool)
        pairs[row, winner, loser] = True
        return pairs

    def signs(self, i: Array, j: Array) -> Array:
        ahead = self._by_pair[:, i * self.m + j]
        behind = self._by_pair[:, j * self.m + i]
        return (ahead - behind).toarray("C")

    @cached_property
    def _by_pair(self) -> sparse.csc_array:
        """(n, m²): 1 in the column i · m + j of each row in which i precedes j."""
        row, winner, loser = self.chains.comparisons()
        column = winner.astype(np.int64) * self.m + loser
        ones = np.ones(len(row), np.int8)
        return sparse.csc_array((ones, (row, column)), shape=(len(self), self.m**2))

    def _row_numbers(self, rows: Array | slice) -> Array:
        """The numbers of the selected rows."""
        if isinstance(rows, slice):
            # A small chunk must not pay for an array of all rows.
            return np.arange(*rows.indices(len(self)))
        return np.arange(len(self))[rows]


def positions_of(keys: Array) -> Array:
    """Positions from 0 along the last axis, lowest key first, ties by index."""
    order = np.argsort(keys, axis=-1, kind="stable")
    return np.argsort(order, axis=-1)


def new_columns(columns: Array, m: int) -> Array:
    """(m,): for each old label, its place among the `columns` that are kept."""
    places = np.zeros(m, np.int32)
    places[columns] = np.arange(len(columns))
    return places


def as_signs(positive: Array, negative: Array) -> Array:
    """Int8 signs from two boolean arrays: 1 where `positive`, -1 where `negative`, else 0."""
    return positive.view(np.int8) - negative.view(np.int8)


def _rank_gaps(ranks: Array) -> Array:
    """(n, m - 1): the steps between a row's sorted ranks. 0 is a tie, and NaN a missing label."""
    return np.diff(np.sort(ranks, axis=1), axis=1)
