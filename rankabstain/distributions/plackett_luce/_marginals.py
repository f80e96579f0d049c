"""Plackett-Luce's pairwise probabilities, and a fast way to compare them with a threshold."""

import inspect
import math
from functools import lru_cache

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, inner_kernel, kernel, unsigned
from rankabstain._types import Array

# Eight models form a bundle, since their 8 m² booleans fill a whole number of 8-byte words.
_BUNDLE = 8
# This many bundles are thresholded side by side, by vector instructions.
_LANES = 32


@inner_kernel
def _chance(gap: float) -> float:
    """The chance that a label precedes one whose log-worth is lower by `gap`."""
    return 1.0 / (1.0 + math.exp(-gap))


@bare_kernel
def pairwise(u: Array, out: Array) -> None:
    """Fill `out`, (n, m, m), with the relation of the (n, m) log-worths u.

    The likelier direction is computed and mirrored, so that rounding never asserts both.
    """
    n, m = u.shape
    for row in range(n):
        for i in range(m):
            out[row, i, i] = 0.0
            for j in range(i):
                gap = u[row, i] - u[row, j]
                i_first = _chance(abs(gap))
                j_first = 1.0 - i_first
                if not gap > 0:
                    i_first, j_first = j_first, i_first
                out[row, i, j] = i_first
                out[row, j, i] = j_first


def above(u: Array, q: float, out: Array) -> None:
    """Fill the boolean `out` with ``pairwise(u) > q``, for q >= 1/2, by comparing gaps alone."""
    n, m = u.shape
    cutoff = _cutoff(q)
    # The kernel takes as many models as fill all its lanes, and numpy takes the rest.
    n_packed = n - n % (_BUNDLE * _LANES)
    if n_packed:
        n_bundles = n_packed // _BUNDLE
        words = out[:n_packed].reshape(n_bundles, -1).view("<u8")
        _above_packed(u[:n_packed].reshape(n_bundles, -1), m, cutoff, words)
    gaps = u[n_packed:, :, None] - u[n_packed:, None, :]
    np.greater(gaps, cutoff, out=out[n_packed:])


@lru_cache(256)
def _cutoff(q: float) -> float:
    """The greatest gap whose chance is at most q.

    logit(q) can be a few roundings off, and the orders must agree with `pairwise` exactly. So this
    bisects until its two ends are neighbouring floats.
    """
    if q >= 1:
        return math.inf
    # The plain Python function has the same arithmetic, and needs no compiling.
    chance = inspect.unwrap(_chance)
    low = 0.0
    high = 64.0
    middle = 32.0
    while low < middle < high:
        if chance(middle) > q:
            high = middle
        else:
            low = middle
        middle = (low + high) / 2
    return low


@kernel
def _above_packed(bundles: Array, m: int, cutoff: float, words: Array) -> None:
    """Compare every gap with the cutoff, and write the answers eight bytes at a time.

    A row of `bundles` holds the 8 m log-worths of eight models. The same row of `words` gets their
    8 m² answers, a byte for each. Every lane works on one bundle, and makes the same comparison at
    the same time, which stays fast however small m is.
    """
    # The present bundles and their words, transposed so that the lanes are the last axis.
    u = np.empty((_BUNDLE * m, _LANES))
    lane_words = np.empty((m * m, _LANES), np.uint64)
    lanes = u.shape[1]
    # Which two of a bundle's log-worths each answer compares.
    left = np.empty(_BUNDLE * m * m, np.uint64)
    right = np.empty(_BUNDLE * m * m, np.uint64)
    for answer in range(_BUNDLE * m * m):
        model = answer // (m * m)
        left[answer] = answer // m
        right[answer] = model * m + answer % m

    for start in range(0, len(bundles), lanes):
        first = unsigned(start)
        for lane in range(unsigned(lanes)):
            for j in range(_BUNDLE * m):
                u[j, lane] = bundles[first + lane, j]
        for word in range(m * m):
            for lane in range(lanes):
                lane_words[word, lane] = 0
            # Two bytes at a time halve the passes over the word.
            for byte in range(0, 8, 2):
                a = left[8 * word + byte]
                b = right[8 * word + byte]
                c = left[8 * word + byte + 1]
                d = right[8 * word + byte + 1]
                low_true = unsigned(1 << 8 * byte)
                high_true = unsigned(256 << 8 * byte)
                for lane in range(lanes):
                    low_byte = high_byte = unsigned(0)
                    if u[a, lane] - u[b, lane] > cutoff:
                        low_byte = low_true
                    if u[c, lane] - u[d, lane] > cutoff:
                        high_byte = high_true
                    lane_words[word, lane] |= low_byte | high_byte
        for lane in range(unsigned(lanes)):
            for word in range(m * m):
                words[first + lane, word] = lane_words[word, lane]
