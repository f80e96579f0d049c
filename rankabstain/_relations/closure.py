"""The transitive closure of a valued relation, and the threshold that frees it of cycles.

Read a relation as a graph with an edge of strength ``P[i, j]`` from label i to label j. A path is
as strong as its weakest edge. Two facts then give the order at a threshold q:

- The closure of ``P > q`` holds (i, j) exactly if some path from i to j is stronger than q.
- It is free of cycles exactly if no cycle is stronger than q. So q is raised to the strongest one.

Both kernels find the strongest paths as Floyd and Warshall find the shortest: each label in turn
becomes a stop `via` which all paths may go. They use np.fmax, because `max` in place compiles to
masked stores at half the speed.
"""

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, kernel
from rankabstain._types import Array

# Up to this many labels, a row of a relation is too short for vector instructions, so several
# relations are closed side by side. That kernel needs a bit of a 64-bit integer for each label.
_FEW_LABELS = 48
# How many relations are closed side by side: enough to fill several vector registers.
_LANES = 64


def path_strengths(block: Array) -> Array:
    """S of shape (n, m, m) such that `threshold(block, q)` is ``S > q`` for every q at once."""
    strengths = np.array(block, float, order="C")
    n, m, _ = strengths.shape
    _strongest_paths(strengths, np.zeros(n), np.empty(m))
    return strengths


def close(block: Array, q: Array, out: Array) -> None:
    """Raise each q until no cycle is left above it, and write the closure of ``block > q``.

    `block` is (n, m, m). The thresholds `q` (n,) change in place, and `out` is boolean (n, m, m).
    """
    n, m, _ = block.shape
    if m <= _FEW_LABELS:
        _close_side_by_side(block, q, out, min(n, _LANES))
    else:
        strengths = block.copy()
        _strongest_paths(strengths, q, np.empty(m))
        np.greater(strengths, 0, out=out)


@bare_kernel
def _strongest_paths(strengths: Array, q: Array, from_via: Array) -> None:
    """Turn edges (n, m, m) into the strongest paths in place, and raise each q (n,) as needed.

    Paths that do not exceed the raised q, and the diagonal, become 0. `from_via` (m,) is scratch.
    """
    n, m, _ = strengths.shape
    for k in range(n):
        for via in range(m):
            # With a copy, the compiler knows that the loop over j does not write what it reads.
            for j in range(m):
                from_via[j] = strengths[k, via, j]
            for i in range(m):
                to_via = strengths[k, i, via]
                # A path that is too weak already cannot become stronger by going on.
                if to_via > q[k]:
                    for j in range(m):
                        strengths[k, i, j] = np.fmax(strengths[k, i, j], min(to_via, from_via[j]))
                    # Going to `via` and back is a cycle, unless it starts at `via` itself.
                    cycle = min(to_via, from_via[i]) * (i != via)
                    q[k] = max(q[k], cycle)
        for i in range(m):
            for j in range(m):
                strengths[k, i, j] *= (strengths[k, i, j] > q[k]) & (i != j)


@kernel
def _close_side_by_side(block: Array, q: Array, out: Array, lanes: int) -> None:
    """Do the work of `close` for `lanes` relations at a time.

    The lane is the last axis of every scratch array and the innermost loop, so one vector
    instruction serves several relations. Only the raised q needs floats. Once it is known, what is
    left is a closure of booleans, which are packed into bits.

    The four steps stand in one function, because a kernel that another calls is compiled twice.
    """
    n, m, _ = block.shape
    cells = block.reshape(n, m * m)
    # The strongest path found from i to j is in row i * m + j.
    strengths = np.zeros((m * m, lanes))
    raised_q = np.zeros(lanes)
    to_via = np.empty(lanes)
    from_via = np.empty((m, lanes))
    # Bit j of ``below[i]`` says that label i precedes label j.
    below = np.empty((m, lanes), np.int64)
    below_via = np.empty(lanes, np.int64)
    for start in range(0, n, lanes):
        # Step 1: load the next relations. Lanes beyond `count` are worked on, but never read out.
        first = np.uint64(start)
        count = np.uint64(min(lanes, n - start))
        for lane in range(count):
            raised_q[lane] = q[first + lane]
        for cell in range(m * m):
            for lane in range(count):
                strengths[cell, lane] = cells[first + lane, cell]

        # Step 2: raise q to the strongest cycle. Take away the last label, and give the others
        # direct edges for their paths via it. Each cycle so shrinks to two labels, where it is
        # seen. With ever fewer labels left, this takes a third of the work of a full closure.
        for via in range(m - 1, 0, -1):
            for j in range(via):
                for lane in range(lanes):
                    from_via[j, lane] = strengths[via * m + j, lane]
            for i in range(via):
                for lane in range(lanes):
                    to_via[lane] = strengths[i * m + via, lane]
                    cycle = min(to_via[lane], from_via[i, lane])
                    raised_q[lane] = np.fmax(raised_q[lane], cycle)
                for j in range(via):
                    if j != i:
                        for lane in range(lanes):
                            detour = min(to_via[lane], from_via[j, lane])
                            strengths[i * m + j, lane] = np.fmax(strengths[i * m + j, lane], detour)

        # Step 3: set a bit for each edge above q, and close the bits. In place of a branch, a
        # truth value is negated, which gives a mask of all ones or of all zeros.
        for i in range(m):
            for lane in range(lanes):
                below[i, lane] = 0
            for j in range(m):
                bit = np.int64(i != j) << j
                for lane in range(lanes):
                    if_above_q = -np.int64(strengths[i * m + j, lane] > raised_q[lane])
                    below[i, lane] |= bit & if_above_q
        for via in range(m):
            for lane in range(lanes):
                below_via[lane] = below[via, lane]
            for i in range(m):
                for lane in range(lanes):
                    if_precedes_via = -((below[i, lane] >> via) & 1)
                    below[i, lane] |= below_via[lane] & if_precedes_via

        # Step 4: write out the orders and their thresholds.
        for i in range(m):
            for j in range(m):
                for lane in range(count):
                    out[first + lane, i, j] = (below[i, lane] >> j) & 1
        for lane in range(count):
            q[first + lane] = raised_q[lane]
