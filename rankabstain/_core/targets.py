"""Rankings and pairwise preferences, checked once and held in the forms that kernels read."""

import warnings
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rankabstain._core.jit import chunks, kernel
from rankabstain._core.types import Array, Labels, Table
from rankabstain._core.validation import (
    RowError,
    Unnamed,
    alignment,
    as_floats,
    check_labels,
    names_of,
    require,
)


class Preferences(np.ndarray):
    """A boolean (n, m, m) array that keeps its label names when rows are selected."""

    labels: Labels | None = None

    @classmethod
    def named(cls, pairs: Array, labels: Labels | None) -> Self:
        view = np.asarray(pairs).view(cls)
        view.labels = labels
        return view

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        rest = key[1:] if isinstance(key, tuple) else ()
        whole = all(k is Ellipsis or (isinstance(k, slice) and k == slice(None)) for k in rest)
        return self.named(part, self.labels) if whole and np.ndim(part) == 3 else part

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.named, (np.asarray(self), self.labels)

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def copy(self, order: Any = "C") -> Self:
        return self.named(np.array(self, order=order), self.labels)


class Chains(NamedTuple):
    """Each row as a list of chains: a ranking is one chain, a preference is a chain of two.

    Row k owns chains ``first[k]:first[k + 1]``. Chain c lists the labels
    ``items[start[c]:start[c + 1]]``, best first. The tie group of item t ends at ``group_end[t]``,
    counted from the start of its chain.
    """

    first: Array
    start: Array
    items: Array
    group_end: Array


class Votes(NamedTuple):
    """Weighted sets of training rows: set q is ``rows[start[q]:start[q + 1]]``."""

    start: Array
    rows: Array
    weights: Array

    @classmethod
    def pooled(cls, weights: Array) -> Self:
        """One set of every row that has weight."""
        rows = np.flatnonzero(weights)
        return cls(np.array([0, len(rows)]), rows, weights[rows])

    def totals(self) -> Array:
        sizes = np.diff(self.start)
        return np.bincount(np.repeat(np.arange(len(sizes)), sizes), self.weights, len(sizes))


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
            start, items, ends = _rank_chains(self.values, np.argsort(self.values, axis=1))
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
        _count_wins(*self.chains, *votes, out)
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


def ranks_of_pairs(pairs: Array) -> Array:
    """The ranks that give these preferences, if any do."""
    above = pairs.sum(axis=1)
    return np.where((above > 0) | pairs.any(axis=2), above + 1.0, np.nan)


def check_acyclic(pairs: Array, labels: Labels, name: str) -> None:
    """Raise an error that shows a cycle, if a row has one."""
    row = _first_cyclic(pairs)
    if row >= 0:
        import networkx as nx

        edges = nx.find_cycle(nx.from_numpy_array(pairs[row], create_using=nx.DiGraph))
        cycle = " > ".join(str(labels[i]) for i, _ in [*edges, edges[0]])
        raise RowError(name, row, f"has a cycle: {cycle}.")


@kernel
def _first_cyclic(pairs: Array) -> int:
    n, m, _ = pairs.shape
    above = np.empty(m, np.int64)
    for k in range(n):
        for j in range(m):
            above[j] = 0
            for i in range(m):
                above[j] += pairs[k, i, j]
        for _ in range(m):
            top = 0
            while top < m and above[top] != 0:
                top += 1
            if top == m:
                return k
            for j in range(m):
                above[j] -= pairs[k, top, j]
            above[top] = -1
    return -1


@kernel
def _rank_chains(ranks: Array, order: Array) -> tuple[Array, Array, Array]:
    n, m = ranks.shape
    start = np.empty(n + 1, np.int64)
    items = np.empty(n * m, np.uint32)
    group_end = np.empty(n * m, np.int32)
    start[0] = 0
    for k in range(n):
        size = m
        while size and np.isnan(ranks[k, order[k, size - 1]]):
            size -= 1
        if size and ranks[k, order[k, 0]] == ranks[k, order[k, size - 1]]:
            size = 0
        end = size
        for t in range(size - 1, -1, -1):
            if t + 1 < size and ranks[k, order[k, t]] != ranks[k, order[k, t + 1]]:
                end = t + 1
            items[start[k] + t] = order[k, t]
            group_end[start[k] + t] = end
        start[k + 1] = start[k] + size
    return start, items[: start[n]], group_end[: start[n]]


@kernel
def _count_wins(
    first: Array,
    start: Array,
    items: Array,
    group_end: Array,
    vote_start: Array,
    rows: Array,
    weights: Array,
    out: Array,
) -> None:
    for q in range(len(out)):
        for v in range(vote_start[q], vote_start[q + 1]):
            weight = weights[v]
            for c in range(first[rows[v]], first[rows[v] + 1]):
                low, high = start[c], start[c + 1]
                for s in range(low, high):
                    winner = items[s]
                    for t in range(np.uint64(low + group_end[s]), np.uint64(high)):
                        out[q, winner, items[t]] += weight
