"""Keep a fit from ordering labels that the data does not separate.

A fit may have several equally good centres. A pair is firm if all of them order it in the same way,
and otherwise it is in dispute. Labels in dispute are tied in the centre where a tie can express the
dispute. The remaining disputed pairs are marked, and get a probability of 1/2.
"""

from typing import NamedTuple, Self

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, kernel, unsigned
from rankabstain._types import Array
from rankabstain.distributions.mallows._distances.centers import ROUNDING, Centers


class Parameters(NamedTuple):
    """The arrays of a batch of Mallows models.

    Attributes
    ----------
    centers : (n, m)
        Ranks from 1. Tied labels share their lowest rank.
    theta : (n,)
    marks : (n, bytes)
        The (m, m) disputed pairs that are not tied, packed as bits.
    modes : (n, m)
        The ranks that give the mode. Not every way to break a fitted centre's ties is optimal.
    """

    centers: Array
    theta: Array
    marks: Array
    modes: Array

    @classmethod
    def undisputed(cls, centers: Array, theta: Array) -> Self:
        """The parameters of models whose centres have no rivals."""
        n, m = centers.shape
        no_marks = np.zeros((n, (m * m + 7) // 8), np.uint8)
        return cls(centers, theta, no_marks, centers)


def as_marks(pairs: Array) -> Array:
    """Pack boolean (n, m, m) pairs into bits, (n, bytes)."""
    n, m, _ = pairs.shape
    return np.packbits(pairs.reshape(n, m * m), axis=1)


def marked_pairs(marks: Array, m: int) -> Array:
    """The inverse of `as_marks`."""
    return np.unpackbits(marks, axis=1, count=m * m).view(bool).reshape(-1, m, m)


def tied_ranks(best: Centers, wins: Array, total_weights: Array) -> Array:
    """The centres as (sets, m) ranks with ties, given each set's (m, m) wins and its weight."""
    m = wins.shape[1]
    noise = ROUNDING * total_weights[:, None, None]
    even = abs(wins - wins.swapaxes(1, 2)) <= noise
    # If no pair has a majority, all labels are tied, whatever a swap would cost.
    free = (best.swaps <= noise * m) | even.all(axis=(1, 2), keepdims=True)
    return _tie_runs(np.argsort(best.positions, axis=1), free, even)


@kernel
def _tie_runs(order: Array, free: Array, even: Array) -> Array:
    """(n, m) ranks that tie the runs of `order` which the data does not separate.

    In such a run the two ends can swap at no cost, and either all its labels can (`free`), or
    none of them precedes another more often than it follows (`even`). Both are boolean (n, m, m).
    """
    n, m = order.shape
    ranks = np.empty((n, m))
    for q in range(n):
        first = 0
        while first < m:
            last = first
            all_free = True
            all_even = True
            for s in range(first + 1, m):
                for t in range(first, s):
                    all_free &= free[q, order[q, s], order[q, t]]
                    all_even &= even[q, order[q, s], order[q, t]]
                if not (all_free or all_even):
                    break
                if free[q, order[q, s], order[q, first]]:
                    last = s
            for s in range(first, last + 1):
                ranks[q, order[q, s]] = first + 1
            first = last + 1
    return ranks


def open_disputes(ranks: Array, firm: Array) -> tuple[Array, Array, Array]:
    """Tie the labels in dispute where a tie can express that, and mark the other disputed pairs.

    Parameters
    ----------
    ranks : (n, m)
        One optimal centre for each fit.
    firm : boolean (n, m, m)
        The firm pairs. Those that follow by transitivity may be left out. It is overwritten.

    Returns
    -------
    centers, marks
        As in `Parameters`.
    all_tied : boolean (n,)
        The centres that order no pair.
    """
    n, m = ranks.shape
    centers = ranks.copy()
    all_tied = np.empty(n, bool)
    _mark_disputes(centers, firm, all_tied, np.empty(m, unsigned), np.empty((m, m), bool))
    return centers, as_marks(firm), all_tied


@bare_kernel
def _mark_disputes(ranks: Array, pairs: Array, all_tied: Array, order: Array, firm: Array) -> None:
    """Add ties to `ranks`. `pairs` comes in as the firm pairs, and goes out as the disputed ones.

    The order is cut wherever all labels above are firmly ahead of all labels below. A run between
    two cuts becomes a tie if it holds no firm pair. Otherwise its pairs that are not firm are
    marked. `order` (m,) is room for one fit's labels, best first, and `firm` (m, m) for its firm
    pairs, by their places in that order.
    """
    n, m = ranks.shape
    for q in range(n):
        # Each label takes the first free place from its rank on. The number m marks a free place.
        for s in range(m):
            order[s] = m
        for label in range(m):
            place = int(ranks[q, label]) - 1
            while order[place] < m:
                place += 1
            order[place] = label

        # Usually all neighbours are firm, and then there is no other centre.
        unique = True
        for s in range(1, m):
            unique &= pairs[q, order[s - 1], order[s]]
        if not unique:
            # Copy the firm pairs, from the bottom up, and add those that follow from them.
            for s in range(m - 1, -1, -1):
                i = order[s]
                for t in range(m):
                    j = order[t]
                    firm[s, t] = pairs[q, i, j] and ranks[q, i] < ranks[q, j]
                for via in range(s + 1, m):
                    if firm[s, via]:
                        for t in range(via + 1, m):
                            firm[s, t] |= firm[via, t]
        for i in range(m):
            for j in range(m):
                pairs[q, i, j] = False
        all_tied[q] = ranks[q, order[m - 1]] == 1
        if unique:
            continue

        first = last = 0
        for s in range(m):
            # The run reaches at least to the last label that is not firmly behind this one.
            for t in range(s, m):
                if not firm[s, t]:
                    last = max(last, t)
            if last > s:
                continue
            any_firm = False
            for a in range(first, last + 1):
                for b in range(a, last + 1):
                    any_firm |= firm[a, b]
            for a in range(first, last + 1):
                i = order[a]
                if not any_firm:
                    ranks[q, i] = first + 1
                for b in range(first, a):
                    j = order[b]
                    disputed = not firm[b, a] and ranks[q, i] != ranks[q, j]
                    pairs[q, i, j] = pairs[q, j, i] = disputed
            first = s + 1
        all_tied[q] = ranks[q, order[m - 1]] == 1
