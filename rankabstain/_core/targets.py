"""Rankings and pairwise preferences, checked once and held in the forms that kernels read."""

import warnings
from functools import cached_property

import numpy as np
import pandas as pd

from rankabstain._core.chains import Chains, Votes, count_wins, rank_chains
from rankabstain._core.jit import chunks
from rankabstain._core.preferences import Preferences, check_acyclic, ranks_of_pairs
from rankabstain._core.types import Array, Labels, Table
from rankabstain._core.validation import (
    Unnamed,
    alignment,
    as_floats,
    check_labels,
    names_of,
    require,
)


class Targets:
    """Checked targets: either `ranks` (n, m) or, if no ranks can express them, `pairs`."""

    def __init__(self, values: Array, labels: Labels) -> None:
        self.values = values
        self.labels = labels
        self.m = len(labels)
        self.ranked = values.ndim == 2

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> "Targets":
        return Targets(self.values[rows], self.labels)

    def public(self) -> Table:
        """The targets as a user would pass them, with their names."""
        if isinstance(self.labels, Unnamed):
            return self.values
        if self.ranked:
            return pd.DataFrame(self.values, columns=list(self.labels))
        return Preferences.named(self.values, self.labels)

    def pairs(self, rows: Array | slice = slice(None)) -> Array:
        """Boolean (rows, m, m): i is known to precede j."""
        values = self.values[rows]
        return values[:, :, None] < values[:, None, :] if self.ranked else values

    def signs(self, i: Array, j: Array) -> Array:
        """Int8 (n, len(i)): 1 where i precedes j, -1 where j precedes i, else 0."""
        if self.ranked:
            a, b = self.values[:, i], self.values[:, j]
            return (a < b).view(np.int8) - (b < a).view(np.int8)
        return self.values[:, i, j].view(np.int8) - self.values[:, j, i].view(np.int8)

    @cached_property
    def chains(self) -> Chains:
        if self.ranked:
            start, items, ends = rank_chains(self.values, np.argsort(self.values, axis=1))
            return Chains(np.arange(len(self) + 1), start, items, ends)
        row, winner, loser = np.nonzero(self.values)
        return Chains(
            np.searchsorted(row, np.arange(len(self) + 1)),
            2 * np.arange(len(row) + 1),
            np.column_stack([winner, loser]).ravel().astype(np.uint32),
            np.tile(np.array([1, 2], np.int32), len(row)),
        )

    @cached_property
    def informative(self) -> Array:
        """Boolean (n,): the row compares at least two labels."""
        first, start = self.chains[:2]
        return start[first[1:]] > start[first[:-1]]

    def complete(self, weights: Array | None = None) -> bool:
        """Whether every row that gives evidence ranks all labels, without ties."""
        used = self.informative if weights is None else self.informative & (weights > 0)
        return bool(self.strict[used].all())

    @cached_property
    def strict(self) -> Array:
        """Boolean (n,): the row ranks all labels, without ties."""
        if not self.ranked:
            return np.zeros(len(self), bool)
        return np.asarray((np.diff(np.sort(self.values, axis=1), axis=1) > 0).all(axis=1))

    @cached_property
    def positions(self) -> Array:
        """Integer (n, m): positions from 0. Only those of `strict` rows have a meaning."""
        return positions_of(self.values)

    def wins(self, votes: Votes) -> Array:
        """Float (sets, m, m): the weight of the rows of each set in which i precedes j."""
        out = np.zeros((len(votes.start) - 1, self.m, self.m))
        count_wins(*self.chains, *votes, out)
        return out


def positions_of(keys: Array) -> Array:
    """Positions from 0 along the last axis, lowest key first, ties by index."""
    return np.argsort(np.argsort(keys, axis=-1, kind="stable"), axis=-1)


def check_targets(Y: Table, labels: Labels | None = None, name: str = "Y") -> Targets:
    """Check rankings or preferences, and align them to `labels` by name."""
    if Y is None:
        raise ValueError(f"A ranker requires y to be passed, but the target y is None ({name}).")
    targets = Y if isinstance(Y, Targets) else _parse(Y, name)
    if labels is None:
        return targets
    columns = alignment(targets.labels, labels, name)
    if columns is None:
        return targets if targets.labels == labels else Targets(targets.values, labels)
    values = targets.values[:, columns]
    return Targets(np.ascontiguousarray(values if targets.ranked else values[..., columns]), labels)


def _parse(Y: Table, name: str) -> Targets:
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
        return Targets(values, labels)
    if not boolean:
        require((values == 0) | (values == 1), values, name, "boolean when it holds preferences")
        values = values.astype(bool)
    check_acyclic(values, labels, name)
    ranks = ranks_of_pairs(values)
    for rows in chunks(len(values), values[0].size):
        if not np.array_equal(Targets(ranks, labels).pairs(rows), values[rows]):
            return Targets(values, labels)
    return Targets(ranks, labels)


def _warn_of_padding(ranks: Array, name: str) -> None:
    negative = ranks < 0
    if negative.any() and (ranks[negative] == -1).all() and (negative.sum(axis=1) != 1).any():
        warnings.warn(
            f"{name} holds -1 (first in row {np.argwhere(negative)[0, 0]}), which is read as the "
            "best rank. If it marks a label that was not observed, use NaN.",
            stacklevel=4,
        )
