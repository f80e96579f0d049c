"""The sparse form in which kernels read rankings and preferences."""

from typing import NamedTuple, Self

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, kernel, unsigned
from rankabstain._types import Array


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

    @classmethod
    def of_ranks(cls, ranks: Array, ties_count: bool = False) -> Self:
        """One chain for each row of (n, m) ranks. It is empty if the row compares nothing."""
        (n, m), items = ranks.shape, np.empty(ranks.size, np.uint32)
        ends = np.empty(ranks.size, np.int32)
        if m > 1 and _invert_rankings(ranks, items, ends):
            return cls(np.arange(n + 1), np.arange(n + 1) * m, items, ends)
        start = np.zeros(n + 1, np.int64)
        _rank_chains(ranks, np.argsort(ranks, axis=1), ties_count, start, items, ends)
        return cls(np.arange(n + 1), start, items[: start[n]], ends[: start[n]])

    @classmethod
    def of_pairs(cls, n_rows: int, row: Array, winner: Array, loser: Array) -> Self:
        """One chain for each comparison. They must come sorted by row."""
        return cls(
            np.searchsorted(row, np.arange(n_rows + 1)),
            2 * np.arange(len(row) + 1),
            np.column_stack([winner, loser]).ravel().astype(np.uint32),
            np.tile(np.array([1, 2], np.int32), len(row)),
        )

    def take(self, rows: Array) -> "Chains":
        """The chains of these rows, which are given by number."""
        counts = self.first[rows + 1] - self.first[rows]
        chains = ranges(self.first[rows], counts)
        sizes = self.start[chains + 1] - self.start[chains]
        places = ranges(self.start[chains], sizes)
        return Chains(
            np.r_[0, counts.cumsum()],
            np.r_[0, sizes.cumsum()],
            self.items[places],
            self.group_end[places],
        )

    def followed_by(self, other: "Chains") -> "Chains":
        """These rows, and then the other's."""
        return Chains(
            np.r_[self.first, self.first[-1] + other.first[1:]],
            np.r_[self.start, self.start[-1] + other.start[1:]],
            np.r_[self.items, other.items],
            np.r_[self.group_end, other.group_end],
        )

    def item_rows(self) -> Array:
        """The row that each item belongs to."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.start[self.first]))

    def comparisons(self) -> tuple[Array, Array, Array]:
        """The row, the winner and the loser of every pair that the chains order."""
        sizes = np.diff(self.start)
        next_group = np.repeat(self.start[:-1], sizes) + self.group_end
        beaten = np.repeat(sizes, sizes) - self.group_end
        losers = self.items[ranges(next_group, beaten)]
        return np.repeat(self.item_rows(), beaten), np.repeat(self.items, beaten), losers

    def wins(self, votes: "Votes", m: int) -> Array:
        """Float (sets, m, m): the weight of the rows of each set in which i precedes j."""
        out = np.zeros((len(votes.start) - 1, m, m))
        _count_wins(*self, *votes, out)
        return out

    def draws(self, votes: "Votes", m: int) -> Array:
        """Float (sets, m, m): the weight of the rows of each set in which i and j are tied."""
        out = np.zeros((len(votes.start) - 1, m, m))
        _count_draws(*self, *votes, out)
        return out + out.swapaxes(1, 2)


def ranges(starts: Array, sizes: Array) -> Array:
    """``range(start, start + size)`` for each start and size, joined into one array."""
    return np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())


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

    def restricted(self, kept: Array) -> Self:
        """The same sets, with no weight on the rows that the boolean (n,) `kept` leaves out."""
        return self._replace(weights=self.weights * kept[self.rows])

    def merged(self, kind: Array, first: Array) -> "Votes":
        """The same sets with fewer votes: row k's weight goes to the row ``first[kind[k]]``."""
        return Votes(*_merge(*self, kind, first))

    def totals(self) -> Array:
        """The weight of each set."""
        sizes = np.diff(self.start)
        return np.bincount(np.repeat(np.arange(len(sizes)), sizes), self.weights, len(sizes))


@bare_kernel
def _invert_rankings(ranks: Array, items: Array, group_end: Array) -> bool:
    """Whether each row holds the ranks 1..m. If so, the chains are filled without a sort."""
    n, m = ranks.shape
    for k in range(n):
        for t in range(m):
            group_end[unsigned(k * m + t)] = 0
        for j in range(m):
            rank = ranks[k, j]
            if not (1 <= rank <= m and rank == int(rank)):
                return False
            place = unsigned(k * m + int(rank) - 1)
            if group_end[place]:
                return False
            items[place], group_end[place] = j, int(rank)
    return True


@bare_kernel
def _rank_chains(
    ranks: Array, order: Array, ties_count: bool, start: Array, items: Array, group_end: Array
) -> None:
    n, m = ranks.shape
    for k in range(n):
        size = m
        while size and np.isnan(ranks[k, order[k, size - 1]]):
            size -= 1
        if size < 2 or (not ties_count and ranks[k, order[k, 0]] == ranks[k, order[k, size - 1]]):
            size = 0
        end = size
        for t in range(size - 1, -1, -1):
            if t + 1 < size and ranks[k, order[k, t]] != ranks[k, order[k, t + 1]]:
                end = t + 1
            items[start[k] + t] = order[k, t]
            group_end[start[k] + t] = end
        start[k + 1] = start[k] + size


@bare_kernel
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


@bare_kernel
def _count_draws(
    first: Array,
    start: Array,
    items: Array,
    group_end: Array,
    vote_start: Array,
    rows: Array,
    weights: Array,
    out: Array,
) -> None:
    """Count each tied pair in one of its two cells."""
    for q in range(len(out)):
        for v in range(vote_start[q], vote_start[q + 1]):
            for c in range(first[rows[v]], first[rows[v] + 1]):
                for s in range(start[c], start[c + 1]):
                    for t in range(np.uint64(s + 1), np.uint64(start[c] + group_end[s])):
                        out[q, items[s], items[t]] += weights[v]


@kernel
def _merge(
    start: Array, rows: Array, weights: Array, kind: Array, first: Array
) -> tuple[Array, Array, Array]:
    starts, voters, sums = (
        np.zeros(len(start), np.int64),
        np.empty(len(rows), np.int64),
        np.zeros(len(rows)),
    )
    place, count = np.full(len(first), -1), 0
    for q in range(len(start) - 1):
        for v in range(start[q], start[q + 1]):
            k = kind[rows[v]]
            if place[k] < starts[q]:
                place[k], voters[count] = count, first[k]
                count += 1
            sums[place[k]] += weights[v]
        starts[q + 1] = count
    return starts, voters[:count], sums[:count]
