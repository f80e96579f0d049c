"""The likelihood's derivatives for many sets of votes at once, where the votes have no ties.

Each set has a lane of the processor's vectors, which is the last axis of the arrays.
"""

import math

import numpy as np

from rankabstain._data.chains import Chains
from rankabstain._runtime.kernels import bare_kernel, unsigned
from rankabstain._types import Array

# The Hessians are read and written once for this many votes of each set.
SLOTS = 4


def untied_spans(chains: Chains) -> Array:
    """(rows, 3): where each row's items begin, where its draws end, and where its items end.

    A row must be one chain, with ties only at its end. Any other gets 1, 0, 0.
    """
    spans = np.empty((len(chains.first) - 1, 3), np.int64)
    _find_spans(chains.first, chains.start, chains.group_end, spans)
    return spans


@bare_kernel
def _find_spans(first: Array, start: Array, group_end: Array, spans: Array) -> None:
    for k in range(len(spans)):
        t = low = start[first[k]]
        high = start[first[k + 1]]
        while t + 1 < high and group_end[t] == t + 1 - low:
            t += 1
        if first[k + 1] > first[k] + 1 or (t < high and group_end[t] != high - low):
            low, t, high = 1, 0, 0
        spans[k, 0], spans[k, 1], spans[k, 2] = low, t, high


@bare_kernel
def untied_derivatives(
    items: Array,
    spans: Array,
    vote_start: Array,
    rows: Array,
    weights: Array,
    wide: float,
    U: Array,
    sets: Array,
    done: Array,
    gradient: Array,
    H: Array,
    worth: Array,
    reach: Array,
    inverse: Array,
    lanes: int,
) -> int:
    """Fill ``gradient[k]``, and ``H[..., k]`` below its diagonal with minus the Hessian.

    Lane k is for the set ``sets[k]``. It gets zeros and is not marked `done` if the set has ties,
    or log-worths that spread beyond `wide`. The number of such lanes is returned. `reach` is zeros,
    and is left so. `inverse` is room for `SLOTS` chains and 7 numbers more.

    A label's reach in a vote is the weighted sum of 1 / (worth left)² over the draws that it takes
    part in. Two labels share the draws of the one that leaves first. So their entry in the Hessian
    is minus the smaller reach, times both worths.
    """
    m, one, most, others = U.shape[1], unsigned(1), 0, 0
    for k in range(len(sets)):
        q, top, bottom = sets[k], -math.inf, math.inf
        for j in range(m):
            top = U[q, j] if U[q, j] > top else top
            bottom = U[q, j] if U[q, j] < bottom else bottom
        for j in range(m):
            worth[k, j], gradient[k, j] = math.exp(U[q, j] - top), 0.0
        count, filled, suits = vote_start[q + 1] - vote_start[q], 0, top - bottom <= wide
        for v in range(vote_start[q], vote_start[q + 1]):
            size = spans[rows[v], 2] - spans[rows[v], 0]
            filled, suits = filled + size * size, suits & (size >= 0)
        # Short chains fill too little of a Hessian.
        done[k] = suits & (16 * filled >= count * m * m)
        others += not done[k]
        most = count if done[k] and count > most else most
    for offset in range(0, most, SLOTS):
        for k in range(len(sets)):
            begin, end = unsigned(vote_start[sets[k]] + offset), unsigned(vote_start[sets[k] + 1])
            end = begin + unsigned(SLOTS) if begin + unsigned(SLOTS) < end else end
            # The worth left at each draw comes first, so that vector instructions can invert it.
            votes, at = range(begin, end if done[k] else begin), unsigned(0)
            for v in votes:
                low, t = (
                    unsigned(spans[unsigned(rows[v]), 0]),
                    unsigned(spans[unsigned(rows[v]), 2]),
                )
                shift, at, total = at - low, at + t - low, 0.0
                while t > low:
                    t -= one
                    total += worth[k, items[t]]
                    inverse[t + shift] = total
            for x in range((at + unsigned(7)) & ~unsigned(7)):
                inverse[x] = 1.0 / inverse[x]
            at = unsigned(0)
            for v in votes:
                row, weight, once, twice = unsigned(rows[v]), weights[v], 0.0, 0.0
                drawn = unsigned(spans[row, 1])
                for t in range(unsigned(spans[row, 0]), unsigned(spans[row, 2])):
                    j, chosen = items[t], 0.0
                    if t < drawn:
                        chosen, share = weight, weight * inverse[at]
                        once, twice = once + share, twice + share * inverse[at]
                    gradient[k, j] += worth[k, j] * once - chosen
                    reach[v - begin, j, k], at = twice, at + one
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
        # The diagonal is free, and holds the worths lane by lane for the vector instructions.
        for k in range(lanes):
            H[i, i, k] = worth[k, i]
        for j in range(i):
            for k in range(lanes):
                H[i, j, k] = H[i, j, k] * (H[i, i, k] * H[j, j, k]) if most else 0.0
    return others
