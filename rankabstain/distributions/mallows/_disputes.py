"""Keep a fit from ordering labels on which its equally good centres disagree."""

import numpy as np

from rankabstain._runtime.kernels import bare_kernel
from rankabstain._types import Array


def open_disputes(ranks: Array, firm: Array) -> tuple[Array, Array]:
    """Tie the labels in dispute where a tie can express that, and mark the other disputed pairs.

    Parameters
    ----------
    ranks : (n, m)
        One optimal centre for each fit.
    firm : boolean (n, m, m)
        All optimal centres keep these pairs, and so those that follow from them. It is overwritten.

    Returns
    -------
    centers : (n, m)
        The ranks, with a tie for each run of labels that has no firm pair and a firm place.
    marks : (n, bytes)
        The (m, m) disputed pairs that are not tied, packed as bits.
    """
    centers = ranks.copy()
    _mark_disputes(np.argsort(ranks, axis=1), centers, firm, np.empty(firm.shape[1:], bool))
    return centers, np.packbits(firm.reshape(len(firm), -1), axis=1)


def undisputed(centers: Array, theta: Array) -> tuple[Array, ...]:
    """The parameters of a `Mallows` batch whose centres, (n, m), have no rivals."""
    n, m = centers.shape
    return centers, theta, np.zeros((n, (m * m + 7) // 8), np.uint8), centers


def disputed(marks: Array, m: int) -> Array:
    """Boolean (n, m, m) from the `marks` of `open_disputes`."""
    return np.unpackbits(marks, axis=1, count=m * m).view(bool).reshape(-1, m, m)


@bare_kernel
def _mark_disputes(order: Array, ranks: Array, pairs: Array, firm: Array) -> None:
    """`pairs` comes in as the firm pairs, and goes out as the disputed ones.

    `firm` is room for one set's firm pairs, by their places in the order.
    """
    n, m = order.shape
    for k in range(n):
        unique = True
        for s in range(1, m):
            unique &= pairs[k, order[k, s - 1], order[k, s]]
        for s in range(-1 if unique else m - 1, -1, -1):
            for t in range(m):
                i, j = order[k, s], order[k, t]
                firm[s, t] = pairs[k, i, j] and ranks[k, i] < ranks[k, j]
            for via in range(s + 1, m):
                for t in range(via + 1, m if firm[s, via] else 0):
                    firm[s, t] |= firm[via, t]
        for i in range(m):
            for j in range(m):
                pairs[k, i, j] = False
        # Cut the order wherever all labels above are firmly ahead of all labels below.
        low = high = 0
        for s in range(0 if unique else m):
            for t in range(s, m):
                high = high if firm[s, t] else max(high, t)
            if high == s:
                all_open = True
                for a in range(low, high + 1):
                    for b in range(a, high + 1):
                        all_open &= not firm[a, b]
                for a in range(low, high + 1):
                    i = order[k, a]
                    ranks[k, i] = low + 1 if all_open else ranks[k, i]
                    for b in range(low, a):
                        j = order[k, b]
                        pairs[k, i, j] = pairs[k, j, i] = (
                            not firm[b, a] and ranks[k, i] != ranks[k, j]
                        )
                low = s + 1
