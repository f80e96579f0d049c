"""The transitive closure of a valued relation, and the threshold that frees it of cycles."""

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, kernel
from rankabstain._types import Array

# Up to this many labels, a row is too short for vector instructions, so relations are interleaved.
_FEW_LABELS, _LANES = 48, 64


def path_strengths(block: Array) -> Array:
    """S of shape (n, m, m) such that `threshold(block, q)` is ``S > q`` for every q at once."""
    out = np.array(block, float, order="C")
    _widest_paths(out, np.zeros(len(out)), np.empty(out.shape[1]))
    return out


def close(block: Array, q: Array, out: Array) -> None:
    """Raise each q until no cycle is left above it, and write the closure of ``block > q``."""
    if block.shape[1] <= _FEW_LABELS:
        _close_interleaved(block, q, out, min(len(block), _LANES))
    else:
        widest = block.copy()
        _widest_paths(widest, q, np.empty(block.shape[1]))
        np.greater(widest, 0, out=out)


# Both kernels use np.fmax, since `max` in place compiles to masked stores at half the speed.


@bare_kernel
def _widest_paths(W: Array, q: Array, onward: Array) -> None:
    """The max-min closure in place, with 0 for all that does not exceed the raised q."""
    n, m, _ = W.shape
    for k in range(n):
        for via in range(m):
            for j in range(m):
                onward[j] = W[k, via, j]
            for i in range(m):
                reach = W[k, i, via]
                if reach > q[k]:
                    for j in range(m):
                        W[k, i, j] = np.fmax(W[k, i, j], min(reach, onward[j]))
                    q[k] = max(q[k], min(reach, onward[i]) * (i != via))
        for i in range(m):
            for j in range(m):
                W[k, i, j] *= (W[k, i, j] > q[k]) & (i != j)


@kernel
def _close_interleaved(P: Array, q: Array, out: Array, lanes: int) -> None:
    """Eliminating the labels one by one finds the strongest cycle in a third of the closure's work.

    What is left is a closure of booleans, with the labels below label i as the bits of one integer.
    """
    n, m, _ = P.shape
    W, level = np.zeros((m * m, lanes)), np.zeros(lanes)
    onward, reach = np.empty((m, lanes)), np.empty(lanes)
    below, through = np.empty((m, lanes), np.int64), np.empty(lanes, np.int64)
    flat = P.reshape(n, m * m)
    for start in range(0, n, lanes):
        first, count = np.uint64(start), np.uint64(min(lanes, n - start))
        for k in range(count):
            level[k] = q[first + k]
        for cell in range(m * m):
            for k in range(count):
                W[cell, k] = flat[first + k, cell]
        for via in range(m - 1, 0, -1):
            for j in range(via):
                for k in range(lanes):
                    onward[j, k] = W[via * m + j, k]
            for i in range(via):
                for k in range(lanes):
                    reach[k] = W[i * m + via, k]
                    level[k] = np.fmax(level[k], min(reach[k], onward[i, k]))
                for j in range(via):
                    if j != i:
                        for k in range(lanes):
                            W[i * m + j, k] = np.fmax(W[i * m + j, k], min(reach[k], onward[j, k]))
        for i in range(m):
            for k in range(lanes):
                below[i, k] = 0
            for j in range(m):
                bit = np.int64(i != j) << j
                for k in range(lanes):
                    below[i, k] |= bit & -np.int64(W[i * m + j, k] > level[k])
        for via in range(m):
            for k in range(lanes):
                through[k] = below[via, k]
            for i in range(m):
                for k in range(lanes):
                    below[i, k] |= through[k] & -(below[i, k] >> via & 1)
        for i in range(m):
            for j in range(m):
                for k in range(count):
                    out[first + k, i, j] = below[i, k] >> j & 1
        for k in range(count):
            q[first + k] = level[k]
