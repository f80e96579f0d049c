"""The likelihood's derivatives for many sets of votes at once, where the votes have no ties.

Each set has a lane of the processor's vectors, which is the last axis of the arrays.
"""

import math

from rankabstain._core.jit import bare_kernel, unsigned
from rankabstain._core.types import Array

# The Hessians are read and written once for this many votes of each set.
SLOTS = 4


@bare_kernel
def find_untied(
    first: Array,
    start: Array,
    group_end: Array,
    vote_start: Array,
    rows: Array,
    m: int,
    spans: Array,
    untied: Array,
) -> None:
    """Mark the sets whose votes are one chain each, with ties only at its end.

    A vote's row of `spans` gets where its items begin, where the draws end, and where they all end.
    """
    for q in range(len(untied)):
        suits, filled = True, 0
        for v in range(unsigned(vote_start[q]), unsigned(vote_start[q + 1])):
            row = unsigned(rows[v])
            low, high = start[unsigned(first[row])], start[unsigned(first[row + unsigned(1)])]
            t = low
            while t + 1 < high and group_end[unsigned(t)] == t + 1 - low:
                t += 1
            suits &= first[row + unsigned(1)] == first[row] + 1
            suits &= t == high or group_end[unsigned(t)] == high - low
            spans[v, 0], spans[v, 1], spans[v, 2] = low, t, high
            filled += (high - low) * (high - low)
        # Short chains fill too little of a Hessian.
        untied[q] = suits and 16 * filled >= (vote_start[q + 1] - vote_start[q]) * m * m


@bare_kernel
def untied_derivatives(
    items: Array,
    spans: Array,
    vote_start: Array,
    weights: Array,
    wide: float,
    U: Array,
    sets: Array,
    untied: Array,
    gradient: Array,
    H: Array,
    worth: Array,
    reach: Array,
    inverse: Array,
) -> int:
    """Fill ``gradient[k]``, and ``H[..., k]`` below its diagonal with minus the Hessian.

    Lane k is for the set ``sets[k]``. Sets that are not `untied`, or whose log-worths spread
    beyond `wide`, get zeros. Their number is returned. `reach` is zeros, and is left so.

    A label's reach in a vote is the weighted sum of 1 / (worth left)² over the draws that it takes
    part in. Two labels share the draws of the one that leaves first. So their entry in the Hessian
    is minus the smaller reach, times both worths.
    """
    m, lanes, one = U.shape[1], len(sets), unsigned(1)
    most = others = 0
    for k in range(lanes):
        q, top, bottom = sets[k], -math.inf, math.inf
        for j in range(m):
            top = U[q, j] if U[q, j] > top else top
            bottom = U[q, j] if U[q, j] < bottom else bottom
        for j in range(m):
            worth[k, j], gradient[k, j] = math.exp(U[q, j] - top), 0.0
        untied[q] &= top - bottom <= wide
        others += not untied[q]
        count = (vote_start[q + 1] - vote_start[q]) * untied[q]
        most = count if count > most else most
    for offset in range(0, most, SLOTS):
        for k in range(lanes):
            q = sets[k]
            for slot in range(len(reach)):
                v = unsigned(vote_start[q] + offset + slot)
                if not untied[q] or v >= unsigned(vote_start[q + 1]):
                    break
                low, drawn, t = spans[v, 0], spans[v, 1], spans[v, 2]
                high, weight, total, once, twice = t, weights[v], 0.0, 0.0, 0.0
                while t > low:
                    t -= one
                    total += worth[k, items[t]]
                    inverse[t - low] = 1.0 / total
                while t < high:
                    j, chosen = items[t], 0.0
                    if t < drawn:
                        chosen, share = weight, weight * inverse[t - low]
                        once, twice = once + share, twice + share * inverse[t - low]
                    gradient[k, j] += worth[k, j] * once - chosen
                    reach[slot, j, k] = twice
                    t += one
        for i in range(m):
            for j in range(i):
                for k in range(lanes):
                    a, b, c, d = reach[0, i, k], reach[1, i, k], reach[2, i, k], reach[3, i, k]
                    e, f, g, h = reach[0, j, k], reach[1, j, k], reach[2, j, k], reach[3, j, k]
                    # Unlike `min`, each of these is one vector instruction.
                    shared = ((a if a < e else e) + (b if b < f else f)) + (
                        (c if c < g else g) + (d if d < h else h)
                    )
                    H[i, j, k] = H[i, j, k] + shared if offset else shared
        for cell in range(reach.size):
            reach.flat[cell] = 0.0
    for i in range(m):
        for j in range(i):
            for k in range(lanes):
                H[i, j, k] = H[i, j, k] * (worth[k, i] * worth[k, j]) if most else 0.0
    return others
