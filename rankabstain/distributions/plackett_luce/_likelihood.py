"""Kernels for the Plackett-Luce likelihood of chains, and its derivatives.

Tied labels follow Efron's rule, and the last group of a chain drops out exactly.
"""

import math

import numpy as np

from rankabstain._data.chains import Chains, Votes
from rankabstain._runtime.kernels import bare_kernel, kernel, unsigned
from rankabstain._types import Array

# Beyond this spread of log-worths, squares of worths underflow and each stage needs its own scale.
WIDE = 300.0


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
    """Add the gradient of the rows' negative log-likelihood.

    If `coupling` has room, add the Hessian's off-diagonal, negated and split between (i, j) and
    (j, i). If it has none, return the loss instead.
    """
    m = len(u)
    second = len(coupling) > 0
    worth, own, tail, scale, carry = 0, 1, 2, 3, 4  # Rows of `work`.
    top = bottom = u[0]
    for j in range(m):
        top, bottom = max(top, u[j]), min(bottom, u[j])
    wide = top - bottom > WIDE
    for j in range(m):
        work[worth, j] = math.exp(u[j] - top)
    loss = 0.0
    one = unsigned(1)
    for v in range(len(rows)):
        weight = weights[v]
        for c in range(first[rows[v]], first[rows[v] + 1]):
            base, size = unsigned(start[c]), unsigned(start[c + 1] - start[c])
            if not wide:
                # The usual chain has no ties, and takes half the time without the general case.
                total, ends, t = 0.0, 0, size
                while t:
                    t -= one
                    x = work[worth, items[base + t]]
                    total += x
                    work[own, t], work[tail, t] = x, 1.0 / total
                    ends += group_end[base + t]
                if 2 * ends == size * (size + one):
                    once = twice = 0.0
                    for t in range(size):
                        j, x, inverse = items[base + t], weight * work[own, t], work[tail, t]
                        last = t + one == size
                        once += 0.0 if last else inverse
                        twice += inverse * inverse
                        gradient[j] += x * once - (0.0 if last else weight)
                        if second:
                            share = x * twice
                            for r in range(t + one, size):
                                coupling[j, items[base + r]] += share * work[own, r]
                        else:
                            loss -= weight * math.log(work[own, t] * inverse)
                    continue
            total, level = 0.0, -math.inf if wide else top
            t = size
            while t:
                t -= one
                x = work[worth, items[base + t]]
                if wide:
                    highest = level
                    s = t + one
                    while s and group_end[base + s - one] == group_end[base + t]:
                        s -= one
                        highest = max(highest, u[items[base + s]])
                    total *= math.exp(level - highest)
                    level = highest
                    x = math.exp(u[items[base + t]] - level)
                total += x
                work[own, t], work[tail, t], work[scale, t] = x, total, level
            # Sums over the earlier stages of 1 / (worth left), and of its square.
            once = twice = 0.0
            while t < size:
                end = unsigned(group_end[base + t])
                if wide and t:
                    shrink = math.exp(work[scale, t] - work[scale, t - one])
                    once, twice = once * shrink, twice * shrink * shrink
                    for s in range(t):
                        work[carry, s] *= shrink
                inside, within, across, chosen = once, twice, twice, 0.0
                if end < size:
                    chosen = weight
                    tied = 0.0
                    if end > t + one:
                        for s in range(t, end):
                            tied += work[own, s]
                    for s in range(t, end):
                        gone = (s - t) / (end - t) if s > t else 0.0
                        inverse = 1.0 / (work[tail, t] - gone * tied)
                        share = (1.0 - gone) * inverse
                        once += inverse
                        inside += share
                        twice += inverse * inverse
                        across += share * inverse
                        within += share * share
                        if not second:
                            loss += weight * (
                                work[scale, t] - u[items[base + s]] - math.log(inverse)
                            )
                for s in range(t, end):
                    j, x = items[base + s], weight * work[own, s]
                    gradient[j] += x * inside - chosen
                    if second:
                        for r in range(t):
                            coupling[j, items[base + r]] += x * work[carry, r]
                        for r in range(t, s):
                            coupling[j, items[base + r]] += x * work[own, r] * within
                        work[carry, s] = work[own, s] * across
                t = end
    return loss


def derivatives(chains: Chains, votes: Votes, u: Array) -> tuple[float, Array, Array]:
    """Minus the log-likelihood of one set of votes, with its gradient and its Hessian."""
    m = len(u)
    given = *chains, votes.rows, votes.weights, u, np.empty((5, m))
    gradient, coupling = np.zeros(m), np.zeros((m, m))
    loss = _accumulate(*given, np.zeros(m), np.empty((0, 0)))
    _accumulate(*given, gradient, coupling)
    coupling += coupling.T
    return loss, gradient, np.diag(coupling.sum(axis=1)) - coupling


def item_gradients(chains: Chains, u: Array) -> Array:
    """What each item adds to the gradient of its chain's loss, for its own log-worth."""
    # Each item passes for a label of its own, in one row that holds all the chains.
    size, everything = len(chains.items), np.array([0, len(chains.start) - 1])
    alone = Chains(everything, chains.start, np.arange(size, dtype=np.uint32), chains.group_end)
    gradient = np.zeros(size)
    if size:
        given = *alone, np.zeros(1, np.int64), np.ones(1), u[chains.items], np.empty((5, size))
        _accumulate(*given, gradient, np.empty((0, 0)))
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
    """For the set ``sets[k]``, unless ``done[k]``, add to ``gradient[k]`` and fill ``H[..., k]``.

    H gets minus the Hessian, below its diagonal. `coupling` is (m, m) zeros, and is left so.
    """
    for k in range(len(sets)):
        if not done[k]:
            q = sets[k]
            own = slice(vote_start[q], vote_start[q + 1])
            u, slopes = U[q], gradient[k]
            _accumulate(
                first, start, items, group_end, rows[own], weights[own], u, work, slopes, coupling
            )
            for i in range(len(u)):
                for j in range(i):
                    H[i, j, k] = coupling[i, j] + coupling[j, i]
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
    """The weighted loss of row k under log-worths U[k], summed; its gradient goes to `gradient`."""
    n, m = U.shape
    work, nothing, rows = np.empty((5, m)), np.empty((0, 0)), np.empty(1, np.int64)
    loss = 0.0
    for k in range(n):
        rows[0] = k
        loss += _accumulate(
            first, start, items, group_end, rows, weights[k:], U[k], work, gradient[k], nothing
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
    """As `row_losses`, but of the marginals of each chain's ordered pairs.

    A chain of s labels holds s - 1 choices in s (s - 1) / 2 pairs, so each pair counts 2 / s.
    """
    worth, loss = np.empty(U.shape[1]), 0.0
    for k in range(len(U)):
        u, top, bottom = U[k], -math.inf, math.inf
        for j in range(len(u)):
            top, bottom = max(top, u[j]), min(bottom, u[j])
        wide = top - bottom > WIDE
        for j in range(len(u)):
            worth[j] = math.exp(u[j] - top)
        for c in range(first[k], first[k + 1]):
            low, high = unsigned(start[c]), unsigned(start[c + 1])
            # One logarithm serves a product of many pairs.
            weight, total, product = 2 * weights[k] / max(start[c + 1] - start[c], 2), 0.0, 1.0
            for s in range(low, high):
                winner, pull = items[s], 0.0
                inverse = 1.0 / worth[winner]
                for t in range(low + unsigned(group_end[s]), high):
                    loser = items[t]
                    odds = worth[loser] * inverse
                    if wide:
                        gap = u[loser] - u[winner]
                        odds = math.exp(min(gap, WIDE))
                        total += max(gap - WIDE, 0.0)
                    product *= 1.0 + odds
                    if product > 1e150:
                        total, product = total + math.log(product), 1.0
                    upset = weight * odds / (1.0 + odds)
                    gradient[k, loser] += upset
                    pull += upset
                gradient[k, winner] -= pull
            loss += weight * (total + math.log(product))
    return loss


@bare_kernel
def merge_close(U: Array, tolerance: float) -> None:
    """Make equal the values that only rounding sets apart, so that no order rests on it."""
    n, m = U.shape
    for k in range(n):
        for i in range(m):
            for j in range(i):
                if abs(U[k, i] - U[k, j]) <= tolerance:
                    U[k, i] = U[k, j]
                    break


# The losses that a regression of log-worths can minimise.
LIKELIHOODS = {"full": row_losses, "pairs": pair_losses}
