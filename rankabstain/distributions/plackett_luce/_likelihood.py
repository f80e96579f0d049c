"""Kernels for the Plackett-Luce likelihood of chains, and its maximisation.

Tied labels follow Efron's rule, and the last group of a chain drops out exactly.
"""

import math

import numpy as np

from rankabstain._core.chains import Chains, Votes
from rankabstain._core.jit import bare_kernel, inner_kernel, kernel, unsigned
from rankabstain._core.types import Array

# Beyond this spread of log-worths, squares of worths underflow and each stage needs its own scale.
_WIDE = 300.0
_MOST_STEPS = 500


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
    wide = top - bottom > _WIDE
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


@inner_kernel
def _add_untied(
    items: Array,
    base: int,
    size: int,
    depth: int,
    weight: float,
    worth: Array,
    inverse: Array,
    gradient: Array,
    reach: Array,
    slot: int,
    lane: int,
) -> None:
    """Add the gradient of a chain that draws `depth` labels one by one, and note their `reach`.

    A label's reach is the weighted sum of 1 / (worth left)² over the stages that it takes part in.
    Two labels share the stages of the one that leaves first. So their entry in the Hessian is
    minus the smaller reach, times both worths.
    """
    total = once = twice = 0.0
    for t in range(size - 1, -1, -1):
        total += worth[lane, items[unsigned(base + t)]]
        inverse[unsigned(t)] = 1.0 / total
    for t in range(depth):
        j, share = items[unsigned(base + t)], weight * inverse[unsigned(t)]
        once, twice = once + share, twice + share * inverse[unsigned(t)]
        gradient[lane, j] += worth[lane, j] * once - weight
        reach[slot, j, lane] = twice
    for t in range(depth, size):
        j = items[unsigned(base + t)]
        gradient[lane, j] += worth[lane, j] * once
        reach[slot, j, lane] = twice


@inner_kernel
def _solve(H: Array, b: Array, lanes: int, prior: float, pin: Array) -> None:
    """Turn the gradients b, (m, lanes), into Newton's steps, by an LDLᵀ factorisation.

    Below its diagonal, H comes in as minus the likelihood's Hessian.
    """
    m = len(b)
    for k in range(lanes):
        pin[k] = 0.0
    for i in range(m):
        for k in range(lanes):
            H[i, i, k] = prior
        for j in range(i):
            for k in range(lanes):
                H[i, i, k] += H[i, j, k]
                H[j, j, k] += H[i, j, k]
                # A common shift leaves the likelihood as it is; this term pins it.
                pin[k] += H[i, j, k] * (1 / (m * m))
    for j in range(m):
        for i in range(j, m):
            for k in range(lanes):
                H[j, i, k] = pin[k] + (H[i, j, k] if i == j else -H[i, j, k])
            for t in range(j):
                for k in range(lanes):
                    H[j, i, k] -= H[i, t, k] * H[t, j, k]
            if i == j:
                for k in range(lanes):
                    H[j, j, k] = 1.0 / max(H[j, j, k], 1e-14 * (prior + 2 * m * pin[k]))
            else:
                for k in range(lanes):
                    H[i, j, k] = H[j, i, k] * H[j, j, k]
    for i in range(m):
        for t in range(i):
            for k in range(lanes):
                b[i, k] -= H[i, t, k] * b[t, k]
    for i in range(m - 1, -1, -1):
        for t in range(i + 1, m):
            for k in range(lanes):
                b[i, k] -= H[i, t, k] * b[t, k]
        for k in range(lanes):
            b[i, k] *= H[i, i, k]


@inner_kernel
def _is_untied(
    first: Array,
    start: Array,
    group_end: Array,
    rows: Array,
    low: int,
    high: int,
    m: int,
    depths: Array,
) -> bool:
    """Whether these votes suit `_add_untied`, for which each gets its depth.

    Each must be one chain, with ties only at its end. Short chains fill too little of a Hessian.
    """
    filled = 0
    for v in range(low, high):
        chain = first[rows[v]]
        if first[rows[v] + 1] != chain + 1:
            return False
        base, size, depth = start[chain], start[chain + 1] - start[chain], 0
        while depth + 1 < size and group_end[unsigned(base + depth)] == depth + 1:
            depth += 1
        if size and group_end[base + depth] != size:
            return False
        depths[v], filled = depth, filled + size * size
    return 16 * filled >= (high - low) * m * m


def maximise(
    chains: Chains, votes: Votes, center: Array, prior: float, tolerance: float
) -> tuple[Array, int]:
    """Log-worths (sets, m) by Newton's method from `center`, and the number of unfinished sets.

    The penalty is ``prior / 2 * |u - center|²``. Several sets are solved side by side, each in a
    lane of the processor's vectors. No result depends on the other lanes.
    """
    n, m = len(votes.start) - 1, len(center)
    lanes = max(1, min(n, 32 if m <= 32 else 16 if m <= 256 else 1))
    u, steps = np.empty((n, m)), np.zeros((n, m))
    u[:] = center
    by_lane = np.zeros((m, m, lanes)), np.zeros((4, m, lanes)), np.zeros((m, lanes))
    scratch = np.zeros((2 * lanes + 5, m)), np.zeros((m, m)), np.zeros((4, n + m + lanes))
    # A lone set of many rows would leave the lanes empty for long.
    untied = np.full(n, int(n > 1 or len(votes.rows) < 100))
    numbers = np.arange(n), untied, np.zeros(len(votes.rows), np.int64)
    return u, _newton(
        *chains, *votes, center, prior, tolerance, u, steps, *by_lane, *scratch, *numbers
    )


@bare_kernel
def _newton(
    first: Array,
    start: Array,
    items: Array,
    group_end: Array,
    vote_start: Array,
    rows: Array,
    weights: Array,
    center: Array,
    prior: float,
    tolerance: float,
    out: Array,
    steps: Array,
    H: Array,
    reach: Array,
    solved: Array,
    scratch: Array,
    coupling: Array,
    state: Array,
    waiting: Array,
    untied: Array,
    depths: Array,
) -> int:
    (n, m), width = out.shape, H.shape[2]
    worth, gradient, work = scratch[:width], scratch[width : 2 * width], scratch[2 * width :]
    lengths, safes, gains, spare = state[0], state[1], state[2], state[3]
    for q in range(n):
        untied[q] = untied[q] and _is_untied(
            first, start, group_end, rows, vote_start[q], vote_start[q + 1], m, depths
        )
    count, unfinished = n, 0
    for step_number in range(_MOST_STEPS):
        left = 0
        for block in range(0, count, width):
            lanes, most = min(width, count - block), 0
            for k in range(lanes):
                q, top, bottom = waiting[block + k], -math.inf, math.inf
                for j in range(m):
                    top, bottom = max(top, out[q, j]), min(bottom, out[q, j])
                    gradient[k, j] = prior * (out[q, j] - center[j])
                untied[q] &= top - bottom <= _WIDE
                most = max(most, (vote_start[q + 1] - vote_start[q]) * untied[q])
                for j in range(m):
                    worth[k, j] = math.exp(out[q, j] - top)
            for i in range(m):
                for j in range(i):
                    for k in range(lanes):
                        H[i, j, k] = 0.0
            for offset in range(0, most, 4):
                for slot in range(4):
                    for j in range(m):
                        for k in range(lanes):
                            reach[slot, j, k] = 0.0
                for k in range(lanes):
                    q = waiting[block + k]
                    low = vote_start[q] + offset
                    for v in range(low, min(low + 4, vote_start[q + 1]) * untied[q]):
                        base, end = start[first[rows[v]]], start[first[rows[v]] + 1]
                        _add_untied(
                            items,
                            base,
                            end - base,
                            depths[v],
                            weights[v],
                            worth,
                            spare,
                            gradient,
                            reach,
                            v - low,
                            k,
                        )
                for i in range(m):
                    for j in range(i):
                        for k in range(lanes):
                            a = _least(reach[0, i, k], reach[0, j, k]) + _least(
                                reach[1, i, k], reach[1, j, k]
                            )
                            b = _least(reach[2, i, k], reach[2, j, k]) + _least(
                                reach[3, i, k], reach[3, j, k]
                            )
                            H[i, j, k] += a + b
            for i in range(m):
                for k in range(lanes):
                    solved[i, k] = worth[k, i]
                for j in range(i):
                    for k in range(lanes):
                        H[i, j, k] *= solved[i, k] * solved[j, k]
            for k in range(lanes):
                q = waiting[block + k]
                if not untied[q]:
                    low, high = vote_start[q], vote_start[q + 1]
                    _accumulate(
                        first,
                        start,
                        items,
                        group_end,
                        rows[low:high],
                        weights[low:high],
                        out[q],
                        work,
                        gradient[k],
                        coupling,
                    )
                    for i in range(m):
                        for j in range(i):
                            H[i, j, k] = coupling[i, j] + coupling[j, i]
                            coupling[i, j] = coupling[j, i] = 0.0
                for j in range(m):
                    solved[j, k] = gradient[k, j]
            _solve(H, solved, lanes, prior, spare)
            for k in range(lanes):
                q, slope = waiting[block + k], 0.0
                waiting[left], length, safe = q, lengths[q], safes[q]
                for j in range(m):
                    slope -= gradient[k, j] * steps[q, j]
                # By convexity, the rest of the last step lost at most its length times this slope.
                if length > safe and not slope * (length - safe) < 0.9 * gains[q]:
                    lengths[q], left = max(safe, length / 2), left + 1
                    for j in range(m):
                        out[q, j] += (length - lengths[q]) * steps[q, j]
                    unfinished += step_number == _MOST_STEPS - 1
                    continue
                top, bottom, gain = -math.inf, math.inf, 0.0
                for j in range(m):
                    steps[q, j] = step = solved[j, k]
                    top, bottom = max(top, step), min(bottom, step)
                    gain += gradient[k, j] * step
                    out[q, j] -= step
                # The Hessian changes by at most exp(span) along a step. So a short step always
                # descends, and the part `safe` of a long one gains at least `gain`.
                span, safe = top - bottom, 1.0
                if span > 1.5:
                    safe = math.log1p(span) / span
                    gain *= ((1 + span) * safe - 1) / span
                lengths[q], safes[q], gains[q] = 1.0, safe, gain
                left += not 0 <= span < tolerance
                unfinished += step_number == _MOST_STEPS - 1 and not 0 <= span < max(
                    tolerance, 1e-2
                )
        count = left
    return unfinished


@inner_kernel
def _least(a: float, b: float) -> float:
    """Unlike `min`, this is one vector instruction."""
    return a if a < b else b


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
        wide = top - bottom > _WIDE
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
                        odds = math.exp(min(gap, _WIDE))
                        total += max(gap - _WIDE, 0.0)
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
