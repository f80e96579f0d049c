"""Chains and votes: the flat arrays in which kernels read rankings and preferences.

A *chain* lists labels best first, and may tie neighbours. A ranking is one chain, and a preference
"a beats b" is a chain of two. So a kernel that reads chains serves every kind of target, and a row
takes room only for what it observes.

*Votes* say which training rows a fit uses, and with what weights. They hold many such sets at
once, such as the neighbours of each query. A global fit is a single set of all rows.

Both are lists of lists. A kernel cannot take those, so each is stored as one flat array, with a
second array that says where each inner list starts.
"""

from typing import NamedTuple, Self

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, kernel, unsigned
from rankabstain._types import Array


class Chains(NamedTuple):
    """The chains of n rows.

    Attributes
    ----------
    first : ndarray of shape (n + 1,)
        Row k has the chains from ``first[k]`` up to ``first[k + 1]``.
    start : ndarray of shape (chains + 1,)
        Chain c is ``items[start[c]:start[c + 1]]``.
    items : ndarray of shape (items,)
        The labels of all chains, each chain best first.
    group_end : ndarray of shape (items,)
        For each item, where the run of items that are tied with it ends, counted from the start of
        its chain. The item precedes all that come from there on.

    Examples
    --------
    Row 0 ranks label 2 above the tied labels 0 and 1. Row 1 ranks 0 above 2, and lacks label 1.

    >>> chains = Chains.of_ranks(np.array([[2, 2, 1], [1, np.nan, 2]]))
    >>> chains.first.tolist(), chains.start.tolist()
    ([0, 1, 2], [0, 3, 5])
    >>> chains.items[[0, 3, 4]].tolist(), chains.group_end.tolist()
    ([2, 0, 2], [1, 3, 3, 1, 2])
    """

    first: Array
    start: Array
    items: Array
    group_end: Array

    @classmethod
    def of_ranks(cls, ranks: Array, ties_count: bool = False) -> Self:
        """One chain for each row of (n, m) ranks. It is empty if the row compares nothing.

        A row that ties all its labels compares them only if `ties_count`.
        """
        n, m = ranks.shape
        first = np.arange(n + 1)
        items = np.empty(n * m, np.uint32)
        group_end = np.empty(n * m, np.int32)
        # Most data holds complete rankings, which need no sort.
        if m > 1 and _invert_rankings(ranks, items, group_end):
            return cls(first, first * m, items, group_end)
        start = np.zeros(n + 1, np.int64)
        _rank_chains(ranks, np.argsort(ranks, axis=1), ties_count, start, items, group_end)
        n_items = start[n]
        return cls(first, start, items[:n_items], group_end[:n_items])

    @classmethod
    def of_pairs(cls, n_rows: int, row: Array, winner: Array, loser: Array) -> Self:
        """One chain for each comparison. The three arrays list them, sorted by row."""
        return cls(
            first=np.searchsorted(row, np.arange(n_rows + 1)),
            start=2 * np.arange(len(row) + 1),
            items=np.column_stack([winner, loser]).ravel().astype(np.uint32),
            group_end=np.tile(np.array([1, 2], np.int32), len(row)),
        )

    def take(self, rows: Array) -> "Chains":
        """The chains of these rows, which are given by number."""
        chains_per_row = self.first[rows + 1] - self.first[rows]
        chains = ranges(self.first[rows], chains_per_row)
        items_per_chain = self.start[chains + 1] - self.start[chains]
        places = ranges(self.start[chains], items_per_chain)
        return Chains(
            first=np.r_[0, chains_per_row.cumsum()],
            start=np.r_[0, items_per_chain.cumsum()],
            items=self.items[places],
            group_end=self.group_end[places],
        )

    def only(self, is_kept: Array) -> "Chains":
        """The same chains, with only the items that the boolean (items,) marks.

        A chain may then compare nothing, and yet not be empty.
        """
        kept_before = np.r_[0, is_kept.cumsum()]
        chain_start = np.repeat(self.start[:-1], np.diff(self.start))
        group_end = kept_before[chain_start + self.group_end] - kept_before[chain_start]
        return Chains(
            first=self.first,
            start=kept_before[self.start],
            items=self.items[is_kept],
            group_end=group_end[is_kept].astype(np.int32),
        )

    def followed_by(self, other: "Chains") -> "Chains":
        """These rows, and then the other's."""
        return Chains(
            first=np.r_[self.first, self.first[-1] + other.first[1:]],
            start=np.r_[self.start, self.start[-1] + other.start[1:]],
            items=np.r_[self.items, other.items],
            group_end=np.r_[self.group_end, other.group_end],
        )

    def item_rows(self) -> Array:
        """(items,): the row that each item belongs to."""
        return _list_numbers(self.start[self.first])

    def comparisons(self) -> tuple[Array, Array, Array]:
        """The row, the winner and the loser of every pair that the chains order."""
        sizes = np.diff(self.start)
        # Each item beats the rest of its chain, from the end of its tie on.
        first_beaten = np.repeat(self.start[:-1], sizes) + self.group_end
        n_beaten = np.repeat(sizes, sizes) - self.group_end
        rows = np.repeat(self.item_rows(), n_beaten)
        winners = np.repeat(self.items, n_beaten)
        losers = self.items[ranges(first_beaten, n_beaten)]
        return rows, winners, losers

    def wins(self, votes: "Votes", m: int) -> Array:
        """Float (sets, m, m): the weight of the rows of each set in which i precedes j."""
        wins = np.zeros((votes.n_sets, m, m))
        _count_wins(*self, *votes, wins)
        return wins

    def draws(self, votes: "Votes", m: int) -> Array:
        """Float (sets, m, m): the weight of the rows of each set in which i and j are tied."""
        one_way = np.zeros((votes.n_sets, m, m))
        _count_draws(*self, *votes, one_way)
        return one_way + one_way.swapaxes(1, 2)


class Votes(NamedTuple):
    """Weighted sets of training rows. A *vote* is one row in one set, with its weight there.

    Attributes
    ----------
    start : ndarray of shape (sets + 1,)
        Set q has the votes from ``start[q]`` up to ``start[q + 1]``.
    rows, weights : ndarrays of shape (votes,)
        The training row of each vote, and its weight.

    Examples
    --------
    One set of the rows 4 and 7, and another of row 4 alone:

    >>> Votes(np.array([0, 2, 3]), np.array([4, 7, 4]), np.array([1, 0.5, 2])).totals().tolist()
    [1.5, 2.0]
    """

    start: Array
    rows: Array
    weights: Array

    @classmethod
    def pooled(cls, weights: Array) -> Self:
        """One set of every row that has weight, for the (n,) weights of the rows."""
        (rows,) = weights.nonzero()
        return cls(np.array([0, len(rows)]), rows, weights[rows])

    @property
    def n_sets(self) -> int:
        """The number of sets."""
        return len(self.start) - 1

    def restricted(self, kept: Array) -> Self:
        """The same sets, with no weight on the rows that the boolean (n,) `kept` leaves out."""
        return self._replace(weights=np.where(kept[self.rows], self.weights, 0))

    def merged(self, kind: Array, first: Array) -> "Votes":
        """The same sets, in which rows that give the same answer share one vote.

        `kind` (n,) is the number of each row's answer among the distinct ones, and `first` names a
        row to stand for each of those. A kernel then reads an answer only once for each set.
        """
        return Votes(*_merge(*self, kind, first))

    def totals(self) -> Array:
        """(sets,): the weight of each set."""
        return np.bincount(_list_numbers(self.start), self.weights, self.n_sets)


def ranges(starts: Array, sizes: Array) -> Array:
    """``range(start, start + size)`` for each start and size, joined into one array."""
    # Count through the whole result, and shift each range from its place there to its own start.
    places = sizes.cumsum() - sizes
    return np.arange(sizes.sum()) + np.repeat(starts - places, sizes)


def _list_numbers(start: Array) -> Array:
    """For each entry of a flat array, the number of the inner list that it belongs to."""
    return np.repeat(np.arange(len(start) - 1), np.diff(start))


@bare_kernel
def _invert_rankings(ranks: Array, items: Array, group_end: Array) -> bool:
    """Whether each row of (n, m) ranks holds just 1..m. If so, the chains have been filled."""
    n, m = ranks.shape
    for k in range(n):
        # A zero marks a place that no label has taken yet.
        for t in range(m):
            group_end[unsigned(k * m + t)] = 0
        for label in range(m):
            rank = ranks[k, label]
            if not (1 <= rank <= m and rank == int(rank)):
                return False
            place = unsigned(k * m + int(rank) - 1)
            if group_end[place]:
                return False
            items[place] = label
            group_end[place] = int(rank)
    return True


@bare_kernel
def _rank_chains(
    ranks: Array, order: Array, ties_count: bool, start: Array, items: Array, group_end: Array
) -> None:
    """Fill a chain for each row of any (n, m) ranks. `order` sorts each row, with NaN last."""
    n, m = ranks.shape
    for k in range(n):
        # Leave out the labels that were not observed, and a chain that compares nothing.
        size = m
        while size and np.isnan(ranks[k, order[k, size - 1]]):
            size -= 1
        if size < 2:
            size = 0
        else:
            all_tied = ranks[k, order[k, 0]] == ranks[k, order[k, size - 1]]
            if all_tied and not ties_count:
                size = 0
        # Going from the worst label to the best, the end of each tie is met before its members.
        tie_end = size
        for t in range(size - 1, -1, -1):
            if t + 1 < size and ranks[k, order[k, t]] != ranks[k, order[k, t + 1]]:
                tie_end = t + 1
            items[start[k] + t] = order[k, t]
            group_end[start[k] + t] = tie_end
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
    wins: Array,
) -> None:
    """Add each vote's weight to `wins` (sets, m, m), for every pair that its row orders."""
    for q in range(len(wins)):
        for vote in range(vote_start[q], vote_start[q + 1]):
            row = rows[vote]
            weight = weights[vote]
            for chain in range(first[row], first[row + 1]):
                low = start[chain]
                high = start[chain + 1]
                for item in range(low, high):
                    winner = items[item]
                    for beaten in range(unsigned(low + group_end[item]), unsigned(high)):
                        wins[q, winner, items[beaten]] += weight


@bare_kernel
def _count_draws(
    first: Array,
    start: Array,
    items: Array,
    group_end: Array,
    vote_start: Array,
    rows: Array,
    weights: Array,
    draws: Array,
) -> None:
    """Add each vote's weight to `draws` (sets, m, m), in one of the two cells of each tied pair."""
    for q in range(len(draws)):
        for vote in range(vote_start[q], vote_start[q + 1]):
            row = rows[vote]
            for chain in range(first[row], first[row + 1]):
                low = start[chain]
                for item in range(low, start[chain + 1]):
                    for tied in range(unsigned(item + 1), unsigned(low + group_end[item])):
                        draws[q, items[item], items[tied]] += weights[vote]


@kernel
def _merge(
    start: Array, rows: Array, weights: Array, answer_of_row: Array, row_of_answer: Array
) -> tuple[Array, Array, Array]:
    """The three arrays of `Votes.merged`."""
    new_start = np.zeros(len(start), np.int64)
    new_rows = np.empty(len(rows), np.int64)
    new_weights = np.zeros(len(rows))
    # The latest new vote for each answer. It is not cleared between sets: a vote that lies before
    # the start of the present set belongs to an earlier one.
    vote_of_answer = np.full(len(row_of_answer), -1)
    count = 0
    for q in range(len(start) - 1):
        for vote in range(start[q], start[q + 1]):
            answer = answer_of_row[rows[vote]]
            if vote_of_answer[answer] < new_start[q]:
                vote_of_answer[answer] = count
                new_rows[count] = row_of_answer[answer]
                count += 1
            new_weights[vote_of_answer[answer]] += weights[vote]
        new_start[q + 1] = count
    return new_start, new_rows[:count], new_weights[:count]
