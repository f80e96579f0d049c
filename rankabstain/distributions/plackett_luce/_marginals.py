"""Kernels for Plackett-Luce's pairwise probabilities."""

import math

from rankabstain._jit import kernel
from rankabstain._types import Array


@kernel
def _chance(gap: float) -> float:
    return 1.0 / (1.0 + math.exp(-gap))


@kernel
def pairwise(u: Array, out: Array) -> None:
    """Compute the likelier direction and mirror it, so that rounding never asserts both."""
    n, m = u.shape
    for k in range(n):
        for i in range(m):
            out[k, i, i] = 0.0
            for j in range(i):
                gap = u[k, i] - u[k, j]
                p = _chance(abs(gap))
                out[k, i, j] = p if gap > 0 else 1.0 - p
                out[k, j, i] = 1.0 - p if gap > 0 else p


@kernel
def above(u: Array, q: float, out: Array) -> None:
    """Write ``pairwise(u) > q``, for q >= 1/2, by comparing log-worths alone."""
    # logit(q) can be off by a few roundings, which matters when q is one of the probabilities.
    cutoff, middle, high = 0.0, 32.0, 64.0
    while cutoff < middle < high:
        if _chance(middle) > q:
            high = middle
        else:
            cutoff = middle
        middle = (cutoff + high) / 2
    if q >= 1:
        cutoff = math.inf
    n, m = u.shape
    for k in range(n):
        for i in range(m):
            own = u[k, i]
            for j in range(m):
                out[k, i, j] = own - u[k, j] > cutoff
