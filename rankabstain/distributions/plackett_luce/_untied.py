"""The fast kernel for the derivatives in `_fit.py`, for sets of votes that have no ties.

`_likelihood.py` has the formulas, and the general kernel. Here each set has a lane, the last axis
of the Hessians, so that one vector instruction serves several sets.
"""

import math

import numpy as np

from rankabstain._data.chains import Chains
from rankabstain._runtime.kernels import bare_kernel, unsigned
from rankabstain._types import Array

# The Hessians are read and written once for this many votes of each set. The kernel's innermost
# loop is written out for exactly four.
SLOTS = 4

# The columns of the spans, which are indices into the chains' items.
_BEGIN = 0  # The row's first item.
_DRAWN = 1  # The end of the items that are drawn. The rest are last, alone or tied.
_END = 2  # The end of the row's items.


def untied_spans(chains: Chains) -> Array:
    """(rows, 3): where each row's items begin, where its draws end, and where its items end.

    A row suits the fast kernel if it is one chain, with ties only at its end. Any other row gets a
    span that ends before it begins.
    """
    spans = np.empty((len(chains.first) - 1, 3), np.int64)
    _find_spans(chains.first, chains.start, chains.group_end, spans)
    return spans


def are_unsuited(spans: Array) -> Array:
    """Boolean (rows,): the row has several chains, or a tie before its last place."""
    return spans[:, _END] < spans[:, _BEGIN]


@bare_kernel
def _find_spans(first: Array, start: Array, group_end: Array, spans: Array) -> None:
    """Fill the result of `untied_spans`."""
    for row in range(len(spans)):
        begin = start[first[row]]
        end = start[first[row + 1]]
        # Pass the items that are alone in their tie group.
        drawn = begin
        while drawn + 1 < end and group_end[drawn] == drawn + 1 - begin:
            drawn += 1
        several_chains = first[row + 1] > first[row] + 1
        if several_chains or (drawn < end and group_end[drawn] != end - begin):
            begin = 1
            drawn = end = 0
        spans[row, _BEGIN] = begin
        spans[row, _DRAWN] = drawn
        spans[row, _END] = end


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
    worths: Array,
    reach: Array,
    inverses: Array,
    lanes: int,
) -> int:
    """Fill ``gradient[lane]``, and ``H[..., lane]`` below its diagonal with minus the Hessian.

    A label's reach in a vote is the weighted sum of 1 / (worth left)² over the draws that it takes
    part in. Two labels share the draws of the one that leaves first. So their entry in the Hessian
    is minus the smaller reach, times both worths. That needs no look at the vote's order, and so is
    the same work in every lane.

    Parameters
    ----------
    wide : float
        The greatest spread of log-worths that this kernel can take.
    U : (all sets, m)
        The log-worths.
    sets : (at most `lanes`,)
        The set of each lane.
    done : boolean (lanes,)
        Filled with whether the set suits this kernel. The others get zeros.
    worths : (lanes, m)
        Room to work in.
    reach : (`SLOTS`, m, lanes)
        Zeros, and left so.
    inverses : (`SLOTS` · m + 7,)
        Room to work in, which can be rounded up to whole vectors of 8.

    Returns
    -------
    int
        The number of sets that are not done.
    """
    m = U.shape[1]
    one = unsigned(1)

    # Turn the log-worths into worths, and decide which sets suit this kernel.
    most_votes = 0
    n_left = 0
    for lane in range(len(sets)):
        q = sets[lane]
        highest = -math.inf
        lowest = math.inf
        for j in range(m):
            log_worth = U[q, j]
            if log_worth > highest:
                highest = log_worth
            if log_worth < lowest:
                lowest = log_worth
        for j in range(m):
            worths[lane, j] = math.exp(U[q, j] - highest)
            gradient[lane, j] = 0.0
        n_votes = vote_start[q + 1] - vote_start[q]
        suits = highest - lowest <= wide
        filled_cells = 0
        for vote in range(vote_start[q], vote_start[q + 1]):
            size = spans[rows[vote], _END] - spans[rows[vote], _BEGIN]
            filled_cells += size * size
            suits &= size >= 0
        # Every vote costs a whole Hessian here, so the general kernel is faster for short chains.
        done[lane] = suits & (16 * filled_cells >= n_votes * m * m)
        n_left += not done[lane]
        if done[lane] and n_votes > most_votes:
            most_votes = n_votes

    # Each round takes the next `SLOTS` votes of every set.
    for offset in range(0, most_votes, SLOTS):
        for lane in range(len(sets)):
            first_vote = unsigned(vote_start[sets[lane]] + offset)
            end_vote = unsigned(vote_start[sets[lane] + 1])
            if first_vote + unsigned(SLOTS) < end_vote:
                end_vote = first_vote + unsigned(SLOTS)
            if not done[lane]:
                end_vote = first_vote

            # List the worth left at each draw, so that vector instructions can invert them all.
            n_listed = unsigned(0)
            for vote in range(first_vote, end_vote):
                row = unsigned(rows[vote])
                begin = unsigned(spans[row, _BEGIN])
                t = unsigned(spans[row, _END])
                shift = n_listed - begin
                n_listed += t - begin
                worth_left = 0.0
                while t > begin:
                    t -= one
                    worth_left += worths[lane, items[t]]
                    inverses[t + shift] = worth_left
            in_whole_vectors = (n_listed + unsigned(7)) & ~unsigned(7)
            for entry in range(in_whole_vectors):
                inverses[entry] = 1.0 / inverses[entry]

            # Go through the draws, for the gradient and each label's reach.
            draw = unsigned(0)
            for vote in range(first_vote, end_vote):
                row = unsigned(rows[vote])
                weight = weights[vote]
                end_of_draws = unsigned(spans[row, _DRAWN])
                inverse_sum = 0.0
                square_sum = 0.0
                for t in range(unsigned(spans[row, _BEGIN]), unsigned(spans[row, _END])):
                    j = items[t]
                    won = 0.0
                    if t < end_of_draws:
                        won = weight
                        weighted_inverse = weight * inverses[draw]
                        inverse_sum += weighted_inverse
                        square_sum += weighted_inverse * inverses[draw]
                    gradient[lane, j] += worths[lane, j] * inverse_sum - won
                    reach[vote - first_vote, j, lane] = square_sum
                    draw += one

        # Add up the smaller reach of each pair over the four votes.
        for i in range(m):
            for j in range(i):
                for lane in range(lanes):
                    i0 = reach[0, i, lane]
                    i1 = reach[1, i, lane]
                    i2 = reach[2, i, lane]
                    i3 = reach[3, i, lane]
                    j0 = reach[0, j, lane]
                    j1 = reach[1, j, lane]
                    j2 = reach[2, j, lane]
                    j3 = reach[3, j, lane]
                    # Unlike `min`, each of these choices compiles to one vector instruction.
                    first_two = (i0 if i0 < j0 else j0) + (i1 if i1 < j1 else j1)
                    last_two = (i2 if i2 < j2 else j2) + (i3 if i3 < j3 else j3)
                    total = first_two + last_two
                    if offset > 0:
                        total += H[i, j, lane]
                    H[i, j, lane] = total
        for cell in range(reach.size):
            reach.flat[cell] = 0.0

    # Multiply by both worths. The diagonal is free, and holds them lane by lane for the vectors.
    for i in range(m):
        for lane in range(lanes):
            H[i, i, lane] = worths[lane, i]
        for j in range(i):
            for lane in range(lanes):
                # If no round was run, H still holds what the last call left.
                coupling = 0.0
                if most_votes > 0:
                    coupling = H[i, j, lane] * (H[i, i, lane] * H[j, j, lane])
                H[i, j, lane] = coupling
    return n_left
