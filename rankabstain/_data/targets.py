"""Rankings and pairwise preferences, checked once and held in the forms that kernels read."""

import warnings
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from rankabstain._catalog import TIES
from rankabstain._data.chains import Chains, Votes
from rankabstain._data.preferences import Preferences, check_acyclic, ranks_of_pairs
from rankabstain._data.tables import as_pandas, names_of
from rankabstain._data.validation import (
    Unnamed,
    alignment,
    as_floats,
    check_choice,
    check_labels,
    require,
)
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array, Labels, Table

_MOSTLY_RANKINGS = 0.9


class Targets(ABC):
    """A checked Y, whether it holds rankings or pairwise preferences.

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
    ties_count : bool
        Whether a tie is an observed outcome. Otherwise it is a pair whose order is unknown.
    """

    ranked: bool
    values: Array
    ranks: Array
    chains: Chains
    ties_count = False
    # Whether the values are costs, whose sizes count as well as their order.
    sizes_count = False

    def __init__(self, n_rows: int, labels: Labels) -> None:
        self._n, self.labels, self.m = n_rows, labels, len(labels)

    def __len__(self) -> int:
        return self._n

    @abstractmethod
    def take(self, rows: Array | slice) -> "Targets":
        """These rows."""

    @abstractmethod
    def relabelled(self, labels: Labels, columns: Array | None) -> "Targets":
        """The targets under these names, with the labels in the order of `columns` if given."""

    @abstractmethod
    def public(self) -> Table:
        """The targets as a user would pass them, with their names."""

    @abstractmethod
    def pairs(self, rows: Array | slice = slice(None)) -> Array:
        """Boolean (rows, m, m): i is known to precede j."""

    @abstractmethod
    def signs(self, i: Array, j: Array) -> Array:
        """Int8 (n, len(i)): 1 where i precedes j, -1 where j precedes i, else 0."""

    def tied(self, rows: Array | slice = slice(None)) -> Array:
        """Boolean (rows, m, m): i and j were given the same rank. Preferences have no ties."""
        return np.zeros_like(self.pairs(rows))

    def aligned(self, labels: Labels, name: str) -> "Targets":
        """The targets with their labels matched to these. Errors call them `name`."""
        columns = alignment(self.labels, labels, name)
        return self if self.labels == labels else self.relabelled(labels, columns)

    def condensed(self, weights: Array) -> tuple["Targets", Array]:
        """The same evidence, perhaps in fewer rows whose weights count the repeats."""
        return self, weights

    def reading(self, ties: str) -> "Targets":
        """The same rows, with equal ranks read as "unknown" or as "equal"."""
        check_choice(ties, "ties", TIES)
        return self

    def outcomes(self, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        """Two boolean (rows, m, m): where "i precedes j" is known to be true, and to be false."""
        true = self.pairs(rows)
        false = true.swapaxes(1, 2)
        return true, (false | self.tied(rows)) if self.ties_count else false

    def drawn(self, i: Array, j: Array) -> Array:
        """Boolean (n, len(i)): i and j are tied, and that counts as an outcome."""
        if self.ties_count:
            return self.ranks[:, i] == self.ranks[:, j]
        return np.zeros((len(self), len(i)), bool)

    def _as_preferences(self) -> Array:
        if isinstance(self.labels, Unnamed):
            return self.pairs()
        return Preferences.named(self.pairs(), self.labels)

    @cached_property
    def informative(self) -> Array:
        """Boolean (n,): the row compares at least two labels."""
        first, start = self.chains[:2]
        return start[first[1:]] > start[first[:-1]]

    @cached_property
    def strict(self) -> Array:
        """Boolean (n,): the row ranks all labels, without ties."""
        return np.asarray((np.diff(np.sort(self.ranks, axis=1), axis=1) > 0).all(axis=1))

    @property
    def complete(self) -> Array:
        """Boolean (n,): the outcome of every pair is known."""
        return np.asarray(~np.isnan(self.ranks).any(axis=1)) if self.ties_count else self.strict

    @cached_property
    def positions(self) -> Array:
        """Integer (n, m): positions from 0. Only those of `strict` rows have a meaning."""
        return positions_of(self.ranks)

    def wins(self, votes: Votes) -> Array:
        """Float (sets, m, m): the weight of the rows of each set in which i precedes j."""
        return self.chains.wins(votes, self.m)

    def draws(self, votes: Votes) -> Array:
        """Float (sets, m, m): the weight of the rows of each set with a tie that counts."""
        if self.ties_count:
            return self.chains.draws(votes, self.m)
        return np.zeros((len(votes.start) - 1, self.m, self.m))


class Ranks(Targets):
    """Targets that are a number for each label, lower first.

    `inferred` ranks were worked out from preferences. Equal ones then only lack a comparison.
    """

    ranked = True

    def __init__(
        self, values: Array, labels: Labels, inferred: bool = False, ties_count: bool = False
    ) -> None:
        super().__init__(len(values), labels)
        self.values = self.ranks = values
        self._inferred, self.ties_count = inferred, ties_count

    @cached_property
    def chains(self) -> Chains:  # type: ignore[override]
        return Chains.of_ranks(self.values, self.ties_count)

    def take(self, rows: Array | slice) -> "Ranks":
        return Ranks(self.values[rows], self.labels, self._inferred, self.ties_count)

    def reading(self, ties: str) -> "Ranks":
        counts = check_choice(ties, "ties", TIES) == "equal" and not self._inferred
        return self if counts == self.ties_count else Ranks(self.values, self.labels, False, counts)

    def relabelled(self, labels: Labels, columns: Array | None) -> "Ranks":
        values = self.values if columns is None else np.ascontiguousarray(self.values[:, columns])
        return Ranks(values, labels, self._inferred, self.ties_count)

    def public(self) -> Table:
        if self._inferred and (np.diff(np.sort(self.values, axis=1), axis=1) == 0).any():
            return self._as_preferences()
        if isinstance(self.labels, Unnamed):
            return self.values
        return pd.DataFrame(self.values, columns=list(self.labels))

    def pairs(self, rows: Array | slice = slice(None)) -> Array:
        values = self.values[rows]
        return values[:, :, None] < values[:, None, :]

    def signs(self, i: Array, j: Array) -> Array:
        a, b = self.values[:, i], self.values[:, j]
        return (a < b).view(np.int8) - (b < a).view(np.int8)

    def tied(self, rows: Array | slice = slice(None)) -> Array:
        if self._inferred:
            return super().tied(rows)
        values = self.values[rows]
        return (values[:, :, None] == values[:, None, :]) & ~np.eye(self.m, dtype=bool)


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
        ranks, rows = np.full((len(self), self.m), np.nan), self.chains.item_rows()
        ranks[rows, self.chains.items] = self.chains.group_end
        ranks[np.diff(self.chains.first) > 1] = np.nan
        return ranks

    @cached_property
    def _by_pair(self) -> sparse.csc_array:
        """(n, m²): 1 in the column i · m + j of each row in which i precedes j."""
        row, winner, loser = self.chains.comparisons()
        cells = row, winner.astype(np.int64) * self.m + loser
        return sparse.csc_array((np.ones(len(row), np.int8), cells), (len(self), self.m**2))

    def _row_numbers(self, rows: Array | slice) -> Array:
        if isinstance(rows, slice):
            return np.arange(*rows.indices(len(self)))
        return np.arange(len(self))[rows]

    def take(self, rows: Array | slice) -> "Comparisons":
        return Comparisons(self.chains.take(self._row_numbers(rows)), self.labels)

    def relabelled(self, labels: Labels, columns: Array | None) -> "Comparisons":
        if columns is None:
            return Comparisons(self.chains, labels)
        items = np.argsort(columns).astype(np.uint32)[self.chains.items]
        return Comparisons(self.chains._replace(items=items), labels)

    def public(self) -> Table:
        return self._as_preferences()

    def pairs(self, rows: Array | slice = slice(None)) -> Array:
        numbers = self._row_numbers(rows)
        out = np.zeros((len(numbers), self.m, self.m), bool)
        out[self.chains.take(numbers).comparisons()] = True
        return out

    def signs(self, i: Array, j: Array) -> Array:
        return (self._by_pair[:, i * self.m + j] - self._by_pair[:, j * self.m + i]).toarray("C")


def positions_of(keys: Array) -> Array:
    """Positions from 0 along the last axis, lowest key first, ties by index."""
    return np.argsort(np.argsort(keys, axis=-1, kind="stable"), axis=-1)


def check_targets(Y: Table, labels: Labels | None = None, name: str = "Y") -> Targets:
    """Check rankings or preferences, and align them to `labels` by name."""
    if Y is None:
        raise ValueError(f"A ranker requires y to be passed, but the target y is None ({name}).")
    targets = Y if isinstance(Y, Targets) else _parse(Y, name)
    return targets if labels is None else targets.aligned(labels, name)


def _parse(Y: Table, name: str) -> Targets:
    if hasattr(Y, "_as_targets"):  # Matches, which must not be spelled out as an array.
        if not len(Y):
            raise ValueError(f"{name} needs at least 1 row.")
        return Y._as_targets()
    Y = as_pandas(Y)
    try:
        boolean = np.asarray(Y).dtype == bool
    except ValueError:  # Ragged rows, which `as_floats` explains.
        boolean = False
    if boolean and isinstance(Y, np.ma.MaskedArray):
        Y = Y.filled(False)
    values = np.require(Y, bool, ["C", "W", "E"]) if boolean else as_floats(Y, name)
    square = values.ndim == 3 and values.shape[1] == values.shape[2]
    if not (square or (values.ndim == 2 and not boolean)):
        raise ValueError(
            f"{name} must be ranks of shape (n, m) or boolean preferences of shape (n, m, m), got "
            f"{values.dtype} of shape {values.shape}. For lists of labels, best first, use "
            "rankings.from_orders; for scores or relevance, rankings.from_scores."
        )
    if len(values) == 0 or values.shape[1] < 2:
        raise ValueError(f"{name} needs at least 1 row and 2 labels, got shape {values.shape}.")
    labels = check_labels(names_of(Y), values.shape[1], name)
    if not square:
        require(~np.isinf(values), values, name, "finite, or NaN where a label is not observed")
        _warn_of_padding(values, name)
        return Ranks(values, labels)
    if not boolean:
        require((values == 0) | (values == 1), values, name, "boolean when it holds preferences")
        values = values.astype(bool)
    check_acyclic(values, labels, name)
    return _from_preferences(values, labels)


def _from_preferences(pairs: Array, labels: Labels) -> Targets:
    n = len(pairs)
    nearest = Ranks(ranks_of_pairs(pairs), labels, inferred=True)
    is_ranking = np.concatenate(
        [(nearest.pairs(rows) == pairs[rows]).all(axis=(1, 2)) for rows in chunks(n, pairs[0].size)]
    )
    if is_ranking.all():
        return nearest
    row, winner, loser = np.nonzero(pairs)
    loose = Chains.of_pairs(n, row, winner, loser)
    # A few stray rows must not change how all the rankings are read. But where loose pairs are
    # common, a row that happens to form a ranking is still a set of separate comparisons.
    if is_ranking[np.diff(loose.first) > 1].mean() < _MOSTLY_RANKINGS:
        return Comparisons(loose, labels)
    return Comparisons(
        loose.followed_by(nearest.chains).take(np.arange(n) + n * is_ranking), labels
    )


def _warn_of_padding(ranks: Array, name: str) -> None:
    negative = ranks < 0
    padded = negative.any() and (ranks[negative] == -1).all() and (negative.sum(axis=1) != 1).any()
    if padded and not _are_negated_successes(ranks):
        warnings.warn(
            f"{name} holds -1 (first in row {np.argwhere(negative)[0, 0]}), which is read as the "
            "best rank. If it marks a label that was not observed, use NaN.",
            stacklevel=4,
        )


def _are_negated_successes(values: Array) -> bool:
    """Whether these look like the costs of scores of 0 and 1, in which a failed run costs 1.

    Ranks go above 0, and if they start from 0, then a row seldom holds it twice.
    """
    highest = np.nanmax(values)
    zeros_in_a_row = (values == 0).sum(axis=1).max()
    return bool(highest <= 0 or (highest == 1 and zeros_in_a_row > 1))
