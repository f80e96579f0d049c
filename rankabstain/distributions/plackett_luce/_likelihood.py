"""Kernels for the Plackett-Luce likelihood of chains, and its derivatives.

A chain is a sequence of draws. Each draw picks label j, of log-worth u_j and worth v_j, with the
chance v_j / T, where T is the worth that is left: that of j and all later labels. The loss is minus
the log-likelihood. Its derivatives are sums over draws:

    gradient[j] = v_j · Σ 1 / T  -  (1 if j is drawn)     over the draws that j takes part in
    Hessian[i, j] = -v_i · v_j · Σ 1 / T²                 over those that both take part in

Each row of the Hessian sums to 0, so only its off-diagonal is computed. That, negated, is called
the coupling.

The last tie group of a chain is not drawn: its order is unknown, and sums out exactly. Any other
group of g labels follows Efron's rule: it takes g draws, and in the r-th of them, counted from 0,
each of its labels has only 1 - r / g of its worth left.
"""

import math

import numpy as np

from rankabstain._data.chains import Chains, Votes
from rankabstain._runtime.kernels import bare_kernel, kernel, unsigned
from rankabstain._types import Array

# Beyond this spread of log-worths, squares of worths underflow and each draw needs its own scale.
WIDE = 300.0

# The rows of the array `work`. The first is indexed by label, the others by the place in a chain.
_LABEL_WORTH = 0  # The worth, over the greatest one.
_WORTH = 1  # The item's worth.
_LEFT = 2  # The worth that is left at the item. A chain without ties keeps its inverse instead.
_SCALE = 3  # The logarithm of the unit in which those two are measured.
_CARRY = 4  # The item's worth times its sum of 1 / T², for its coupling with later groups.
WORK_ROWS = 5


@bare_kernel
def _accumulate(
    first: Array,
    start: Array,
    items: Array,
    group_end: Array,
    rows: Array,
    weights: Array,
    u: Array,
    work: Array,
    gradient: Array,
    coupling: Array,
) -> float:
    """Add the gradient of the weighted rows' loss under the log-worths u.

    If `coupling` is (m, m), add the coupling to it, split between (i, j) and (j, i). If it is
    empty, return the loss instead. No caller needs both from one pass, and both are costly.
    """
    m = len(u)
    wants_coupling = len(coupling) > 0
    highest = lowest = u[0]
    for j in range(m):
        highest = max(highest, u[j])
        lowest = min(lowest, u[j])
    wide = highest - lowest > WIDE
    for j in range(m):
        work[_LABEL_WORTH, j] = math.exp(u[j] - highest)
    loss = 0.0
    one = unsigned(1)
    for vote in range(len(rows)):
        weight = weights[vote]
        for chain in range(first[rows[vote]], first[rows[vote] + 1]):
            base = unsigned(start[chain])
            size = unsigned(start[chain + 1] - start[chain])

            # The usual chain has no ties, and takes half the time without the general case.
            if not wide:
                # Backward: the worth that is left at each item.
                left = 0.0
                sum_of_ends = 0
                t = size
                while t:
                    t -= one
                    worth = work[_LABEL_WORTH, items[base + t]]
                    left += worth
                    work[_WORTH, t] = worth
                    work[_LEFT, t] = 1.0 / left
                    sum_of_ends += group_end[base + t]
                # Without ties the groups end at 1, 2, ..., size. Any tie raises that sum.
                if 2 * sum_of_ends == size * (size + one):
                    # Forward: the sums of 1 / T and of 1 / T² over the draws so far.
                    inverse_sum = square_sum = 0.0
                    for t in range(size):
                        j = items[base + t]
                        weighted_worth = weight * work[_WORTH, t]
                        inverse = work[_LEFT, t]
                        won = 0.0
                        if t + one != size:
                            won = weight
                            inverse_sum += inverse
                        square_sum += inverse * inverse
                        gradient[j] += weighted_worth * inverse_sum - won
                        if wants_coupling:
                            factor = weighted_worth * square_sum
                            for later in range(t + one, size):
                                coupling[j, items[base + later]] += factor * work[_WORTH, later]
                        else:
                            loss -= weight * math.log(work[_WORTH, t] * inverse)
                    continue

            # The general case. Backward: the worth that is left at each item. If the log-worths
            # are wide, each group measures it in units of the greatest worth from that group on.
            left = 0.0
            scale = highest
            if wide:
                scale = -math.inf
            t = size
            while t:
                t -= one
                worth = work[_LABEL_WORTH, items[base + t]]
                if wide:
                    new_scale = scale
                    s = t + one
                    while s and group_end[base + s - one] == group_end[base + t]:
                        s -= one
                        new_scale = max(new_scale, u[items[base + s]])
                    left *= math.exp(scale - new_scale)
                    scale = new_scale
                    worth = math.exp(u[items[base + t]] - scale)
                left += worth
                work[_WORTH, t] = worth
                work[_LEFT, t] = left
                work[_SCALE, t] = scale

            # Forward, one tie group at a time. The group holds the items from t up to `end`.
            inverse_sum = square_sum = 0.0
            while t < size:
                end = unsigned(group_end[base + t])
                if wide and t:
                    # Convert the sums so far to this group's unit.
                    shrink = math.exp(work[_SCALE, t] - work[_SCALE, t - one])
                    inverse_sum *= shrink
                    square_sum = square_sum * shrink * shrink
                    for s in range(t):
                        work[_CARRY, s] *= shrink
                # The group's labels take part in its draws with only some of their worth. So they
                # need sums of their own: for the gradient, for the coupling within the group, and
                # for that with later groups.
                group_inverse_sum = inverse_sum
                square_sum_within = square_sum
                square_sum_across = square_sum
                won = 0.0
                if end < size:
                    won = weight
                    group_worth = 0.0
                    if end > t + one:
                        for s in range(t, end):
                            group_worth += work[_WORTH, s]
                    for s in range(t, end):
                        gone = 0.0
                        if s > t:
                            gone = (s - t) / (end - t)
                        inverse = 1.0 / (work[_LEFT, t] - gone * group_worth)
                        group_inverse = (1.0 - gone) * inverse
                        inverse_sum += inverse
                        group_inverse_sum += group_inverse
                        square_sum += inverse * inverse
                        square_sum_across += group_inverse * inverse
                        square_sum_within += group_inverse * group_inverse
                        if not wants_coupling:
                            surprise = work[_SCALE, t] - u[items[base + s]] - math.log(inverse)
                            loss += weight * surprise
                for s in range(t, end):
                    j = items[base + s]
                    weighted_worth = weight * work[_WORTH, s]
                    gradient[j] += weighted_worth * group_inverse_sum - won
                    if wants_coupling:
                        for earlier in range(t):
                            coupling[j, items[base + earlier]] += (
                                weighted_worth * work[_CARRY, earlier]
                            )
                        for tied in range(t, s):
                            coupling[j, items[base + tied]] += (
                                weighted_worth * work[_WORTH, tied] * square_sum_within
                            )
                        work[_CARRY, s] = work[_WORTH, s] * square_sum_across
                t = end
    return loss


def derivatives(chains: Chains, votes: Votes, u: Array) -> tuple[float, Array, Array]:
    """The loss of one set of votes, with its (m,) gradient and its (m, m) Hessian."""
    m = len(u)
    work = np.empty((WORK_ROWS, m))
    unused_gradient = np.zeros(m)
    no_coupling = np.empty((0, 0))
    loss = _accumulate(*chains, votes.rows, votes.weights, u, work, unused_gradient, no_coupling)
    gradient = np.zeros(m)
    coupling = np.zeros((m, m))
    _accumulate(*chains, votes.rows, votes.weights, u, work, gradient, coupling)
    coupling += coupling.T
    return loss, gradient, np.diag(coupling.sum(axis=1)) - coupling


def item_gradients(chains: Chains, u: Array) -> Array:
    """(items,): what each item adds to the gradient of its chain's loss, for its own log-worth."""
    n_items = len(chains.items)
    gradient = np.zeros(n_items)
    if n_items == 0:
        return gradient
    # The kernel adds up by label. To keep the items apart, each is renamed to be a label of its
    # own, and all the chains are put into one row of weight 1.
    first = np.array([0, len(chains.start) - 1])
    renamed = Chains(first, chains.start, np.arange(n_items, dtype=np.uint32), chains.group_end)
    only_row = np.zeros(1, np.int64)
    work = np.empty((WORK_ROWS, n_items))
    no_coupling = np.empty((0, 0))
    _accumulate(*renamed, only_row, np.ones(1), u[chains.items], work, gradient, no_coupling)
    return gradient


@bare_kernel
def set_derivatives(
    first: Array,
    start: Array,
    items: Array,
    group_end: Array,
    vote_start: Array,
    rows: Array,
    weights: Array,
    U: Array,
    sets: Array,
    done: Array,
    gradient: Array,
    H: Array,
    work: Array,
    coupling: Array,
) -> None:
    """The general kernel for `_fit.py`: the derivatives of each of the `sets` that is not `done`.

    It adds to ``gradient[lane]``, and fills ``H[..., lane]`` below its diagonal with minus the
    Hessian. `coupling` is (m, m) zeros, and is left so.
    """
    for lane in range(len(sets)):
        if done[lane]:
            continue
        q = sets[lane]
        votes = slice(vote_start[q], vote_start[q + 1])
        u = U[q]
        slopes = gradient[lane]
        _accumulate(
            first, start, items, group_end, rows[votes], weights[votes], u, work, slopes, coupling
        )
        for i in range(len(u)):
            for j in range(i):
                H[i, j, lane] = coupling[i, j] + coupling[j, i]
                coupling[i, j] = coupling[j, i] = 0.0


@kernel
def row_losses(
    first: Array,
    start: Array,
    items: Array,
    group_end: Array,
    weights: Array,
    U: Array,
    gradient: Array,
) -> float:
    """The weighted sum of the rows' losses, each under its own row of the (n, m) log-worths U.

    Its gradient is added to the (n, m) `gradient`.
    """
    n, m = U.shape
    work = np.empty((WORK_ROWS, m))
    no_coupling = np.empty((0, 0))
    rows = np.empty(1, np.int64)
    loss = 0.0
    for k in range(n):
        rows[0] = k
        loss += _accumulate(
            first, start, items, group_end, rows, weights[k:], U[k], work, gradient[k], no_coupling
        )
    return loss


@kernel
def pair_losses(
    first: Array,
    start: Array,
    items: Array,
    group_end: Array,
    weights: Array,
    U: Array,
    gradient: Array,
) -> float:
    """As `row_losses`, but each ordered pair of a chain counts by itself.

    A pair's loss is log(1 + odds), where the odds are the loser's worth over the winner's. A chain
    of s labels holds s - 1 choices in s (s - 1) / 2 pairs, so each pair counts 2 / s.
    """
    worths = np.empty(U.shape[1])
    loss = 0.0
    for row in range(len(U)):
        u = U[row]
        highest = -math.inf
        lowest = math.inf
        for j in range(len(u)):
            highest = max(highest, u[j])
            lowest = min(lowest, u[j])
        wide = highest - lowest > WIDE
        for j in range(len(u)):
            worths[j] = math.exp(u[j] - highest)
        for chain in range(first[row], first[row + 1]):
            begin = unsigned(start[chain])
            end = unsigned(start[chain + 1])
            weight = 2 * weights[row] / max(start[chain + 1] - start[chain], 2)
            # Logarithms are slow, so the pairs are multiplied up until the product grows too large.
            # The chain's loss so far is `logged` + log(`product`).
            logged = 0.0
            product = 1.0
            for s in range(begin, end):
                winner = items[s]
                winners_pull = 0.0
                inverse_worth = 1.0 / worths[winner]
                for t in range(begin + unsigned(group_end[s]), end):
                    loser = items[t]
                    odds = worths[loser] * inverse_worth
                    if wide:
                        # Beyond `WIDE`, the loss is linear in the gap.
                        gap = u[loser] - u[winner]
                        odds = math.exp(min(gap, WIDE))
                        logged += max(gap - WIDE, 0.0)
                    product *= 1.0 + odds
                    if product > 1e150:
                        logged += math.log(product)
                        product = 1.0
                    pull = weight * odds / (1.0 + odds)
                    gradient[row, loser] += pull
                    winners_pull += pull
                gradient[row, winner] -= winners_pull
            loss += weight * (logged + math.log(product))
    return loss


@bare_kernel
def merge_close(U: Array, tolerance: float) -> None:
    """Within each row of U, make equal the values that only rounding sets apart.

    No order is then asserted between labels that the data treats alike.
    """
    n, m = U.shape
    for row in range(n):
        for i in range(m):
            for j in range(i):
                if abs(U[row, i] - U[row, j]) <= tolerance:
                    U[row, i] = U[row, j]
                    break


# The losses that a regression of log-worths can minimise.
LIKELIHOODS = {"full": row_losses, "pairs": pair_losses}
