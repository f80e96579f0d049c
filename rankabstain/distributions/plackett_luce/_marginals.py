"""Kernels for Plackett-Luce's pairwise probabilities."""

import inspect
import math
from functools import lru_cache

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, inner_kernel, kernel
from rankabstain._types import Array

_LANES = 32


@inner_kernel
def _chance(gap: float) -> float:
    return 1.0 / (1.0 + math.exp(-gap))


@bare_kernel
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


def above(u: Array, q: float, out: Array) -> None:
    """Write ``pairwise(u) > q``, for q >= 1/2, by comparing log-worths alone."""
    (n, m), cutoff = u.shape, _cutoff(q)
    packed = n // (8 * _LANES) * (8 * _LANES)
    if packed:
        words = out[:packed].reshape(packed // 8, -1).view("<u8")
        _above_packed(u[:packed].reshape(packed // 8, -1), m, cutoff, words)
    np.greater(u[packed:, :, None] - u[packed:, None, :], cutoff, out=out[packed:])


@lru_cache(256)
def _cutoff(q: float) -> float:
    """The greatest gap whose probability is at most q. logit(q) can be a few roundings off."""
    chance = inspect.unwrap(_chance)  # The same arithmetic, with nothing to compile.
    cutoff, middle, high = 0.0, 32.0, 64.0
    while cutoff < middle < high:
        if chance(middle) > q:
            high = middle
        else:
            cutoff = middle
        middle = (cutoff + high) / 2
    return cutoff if q < 1 else math.inf


@kernel
def _above_packed(u: Array, m: int, cutoff: float, words: Array) -> None:
    """Eight models fill a whole number of 8-byte words. Each lane builds such a set."""
    tile, built = np.empty((8 * m, _LANES)), np.empty((m * m, _LANES), np.uint64)
    lanes = tile.shape[1]
    left, right = np.empty(8 * m * m, np.uint64), np.empty(8 * m * m, np.uint64)
    for cell in range(8 * m * m):
        left[cell], right[cell] = cell // m, cell // (m * m) * m + cell % m
    for start in range(0, len(u), lanes):
        first = np.uint64(start)
        for k in range(np.uint64(lanes)):
            for j in range(8 * m):
                tile[j, k] = u[first + k, j]
        for w in range(m * m):
            for k in range(lanes):
                built[w, k] = 0
            for byte in range(0, 8, 2):
                a, b = left[8 * w + byte], right[8 * w + byte]
                c, d = left[8 * w + byte + 1], right[8 * w + byte + 1]
                low, high, none = np.uint64(1 << 8 * byte), np.uint64(256 << 8 * byte), np.uint64(0)
                for k in range(lanes):
                    one = low if tile[a, k] - tile[b, k] > cutoff else none
                    built[w, k] |= one | (high if tile[c, k] - tile[d, k] > cutoff else none)
        for k in range(np.uint64(lanes)):
            for w in range(m * m):
                words[first + k, w] = built[w, k]
