"""Newton's steps for many labels, by conjugate gradients.

A Hessian of m labels takes m² operations for each vote, and m³ to solve. But its product with a
vector takes only two passes over each vote, and a few such products give a step that is good
enough. With the worths v, and T for the worth that is left at a draw, `_likelihood.py` gives

    (Hessian · x)[j] = expected[j] · x[j]  -  v_j · Σ (Σ v_i · x_i) / T²

The outer sum is over the draws that j takes part in, and the inner over the labels left at each.
`expected[j]` is v_j · Σ 1 / T, the number of draws that j is expected to win.

The kernels take `data`: the arrays of the `Chains`, then a boolean (rows,) that is false where a
row has no tie before its last place, and then the arrays of the `Votes`. The prior must be
positive, and no set's log-worths may spread wider than `WIDEST`.
"""

import math

import numpy as np

from rankabstain._runtime.kernels import inner_kernel, kernel, sum_kernel, unsigned
from rankabstain._types import Array

Data = tuple[Array, ...]

# Worths are measured from the middle of their range, so within this spread no square overflows.
WIDEST = 600.0
# A step is good enough when this share of the gradient's length is left to explain.
_LEFT_OVER = 0.01
# After this many rough steps, Newton's do better.
_ROUGH_STEPS = 4
# Together they add less than half of `WIDEST` to the spread.
_LONGEST_ROUGH_STEP = 20.0


@kernel
def rough_start(data: Data, U: Array, center: Array, prior: float) -> None:
    """Move each set's log-worths in U until its labels are expected to win about what they won.

    Far from the optimum, Newton's step overshoots for a label that wins much more than expected.
    Scaling each worth by that ratio does not, and costs only one pass.
    """
    m = len(center)
    worths, won, expected, by_draw = np.empty((4, m))
    for q in range(len(U)):
        u = U[q]
        factors = np.empty(_count_items(data, q))
        _count_wins(data, q, won)
        for _ in range(_ROUGH_STEPS):
            _expect(data, q, u, worths, expected, factors, by_draw)
            shift = 0.0
            for j in range(m):
                # The penalty's pull goes where it is positive, so that the logarithm exists.
                pull = prior * (u[j] - center[j])
                upward = won[j] + prior + max(-pull, 0.0)
                downward = expected[j] + prior + max(pull, 0.0)
                step = math.log(upward / downward)
                u[j] += min(max(step, -_LONGEST_ROUGH_STEP), _LONGEST_ROUGH_STEP)
                shift += (u[j] - center[j]) / m
            for j in range(m):
                u[j] -= shift


@kernel
def conjugate_steps(
    data: Data, U: Array, sets: Array, center: Array, prior: float, gradients: Array, steps: Array
) -> None:
    """Fill the penalised `gradients` (lanes, m) and Newton's `steps` (m, lanes) of the `sets`."""
    m = len(center)
    worths, won, expected, diagonal, by_draw = np.empty((5, m))
    step, residual, direction, product, values = np.empty((5, m))
    for lane in range(len(sets)):
        q = sets[lane]
        factors = np.empty(_count_items(data, q))
        _count_wins(data, q, won)
        _expect(data, q, U[q], worths, expected, factors, by_draw)
        _sum_over_draws(data, q, factors, worths[:0], by_draw, diagonal)
        for j in range(m):
            gradients[lane, j] = expected[j] - won[j] + prior * (U[q, j] - center[j])
            # The diagonal only scales the search, so it need not be exact for ties.
            own_curvature = expected[j] - worths[j] * worths[j] * diagonal[j]
            diagonal[j] = prior + max(own_curvature, 1e-3 * expected[j])
            step[j] = 0.0
            residual[j] = gradients[lane, j]
            direction[j] = residual[j] / diagonal[j]

        length = _dot(residual, direction)
        enough = _LEFT_OVER**2 * length
        # Without rounding, m rounds would give the exact step.
        for _ in range(m):
            for j in range(m):
                values[j] = worths[j] * direction[j]
            _sum_over_draws(data, q, factors, values, by_draw, product)
            for j in range(m):
                product[j] = (expected[j] + prior) * direction[j] - worths[j] * product[j]
            curvature = _dot(direction, product)
            if not curvature > 0:
                break
            for j in range(m):
                step[j] += length / curvature * direction[j]
                residual[j] -= length / curvature * product[j]
                values[j] = residual[j] / diagonal[j]
            last_length = length
            length = _dot(residual, values)
            if not length > enough:
                break
            for j in range(m):
                direction[j] = values[j] + length / last_length * direction[j]

        # A common shift changes no likelihood, and would only add to the penalty.
        shift = step.sum() / m
        for j in range(m):
            steps[j, lane] = step[j] - shift


@sum_kernel
def _dot(x: Array, y: Array) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * y[j]
    return total


@inner_kernel
def _count_items(data: Data, q: int) -> int:
    """The number of items in all votes of set q."""
    first, start, _, _, _, vote_start, rows, _ = data
    count = 0
    for row in rows[vote_start[q] : vote_start[q + 1]]:
        count += start[first[row + 1]] - start[first[row]]
    return count


@inner_kernel
def _count_wins(data: Data, q: int, won: Array) -> None:
    """Fill `won` (m,) with the weight of the draws that each label won in set q."""
    first, start, items, group_end, _, vote_start, rows, weights = data
    for j in range(len(won)):
        won[j] = 0.0
    for vote in range(vote_start[q], vote_start[q + 1]):
        for chain in range(first[rows[vote]], first[rows[vote] + 1]):
            size = start[chain + 1] - start[chain]
            for item in range(unsigned(start[chain]), unsigned(start[chain + 1])):
                won[items[item]] += weights[vote] * (group_end[item] < size)


@inner_kernel
def _expect(
    data: Data, q: int, u: Array, worths: Array, expected: Array, factors: Array, by_draw: Array
) -> None:
    """Fill the `worths` and `expected` of set q, and `factors` with each draw's weight over T².

    Each item stands for the draw at its place. The last place is no draw, and has no weight.
    """
    first, start, items, group_end, may_tie, vote_start, rows, weights = data
    highest = lowest = u[0]
    for j in range(len(u)):
        highest = max(highest, u[j])
        lowest = min(lowest, u[j])
    for j in range(len(u)):
        worths[j] = math.exp(u[j] - (highest + lowest) / 2)
        expected[j] = 0.0
    place = 0
    for vote in range(vote_start[q], vote_start[q + 1]):
        row = rows[vote]
        weight = weights[vote]
        for chain in range(first[row], first[row + 1]):
            labels = items[start[chain] : start[chain + 1]]
            ends = group_end[start[chain] : start[chain + 1]]
            own = factors[place : place + len(labels)]
            place += len(labels)
            _left(labels, ends, may_tie[row], worths, by_draw)
            for t in range(len(labels)):
                inverse = 1.0 / by_draw[t]
                by_draw[t] = weight * (ends[t] < len(labels)) * inverse
                own[t] = by_draw[t] * inverse
            _take_part(labels, ends, may_tie[row], by_draw, expected)
    for j in range(len(u)):
        expected[j] *= worths[j]


@inner_kernel
def _sum_over_draws(
    data: Data, q: int, factors: Array, values: Array, by_draw: Array, sums: Array
) -> None:
    """For each label, sum over its draws in set q the draw's factor times the `values` left.

    If `values` is empty, the factors alone are summed.
    """
    first, start, items, group_end, may_tie, vote_start, rows, _ = data
    for j in range(len(sums)):
        sums[j] = 0.0
    place = 0
    for row in rows[vote_start[q] : vote_start[q + 1]]:
        for chain in range(first[row], first[row + 1]):
            labels = items[start[chain] : start[chain + 1]]
            ends = group_end[start[chain] : start[chain + 1]]
            own = factors[place : place + len(labels)]
            place += len(labels)
            if len(values):
                _left(labels, ends, may_tie[row], values, by_draw)
                for t in range(len(labels)):
                    by_draw[t] *= own[t]
            else:
                for t in range(len(labels)):
                    by_draw[t] = own[t]
            _take_part(labels, ends, may_tie[row], by_draw, sums)


@inner_kernel
def _left(labels: Array, ends: Array, may_tie: bool, values: Array, by_draw: Array) -> None:
    """Fill `by_draw` with the sum of the `values` of the labels left at each draw of a chain."""
    size = len(labels)
    total = 0.0
    for t in range(size - 1, -1, -1):
        total += values[labels[unsigned(t)]]
        by_draw[unsigned(t)] = total
    # Efron's rule: each draw from a tie takes an equal share of the whole tie away.
    begin = 0
    while may_tie and size and ends[begin] < size:
        end = ends[begin]
        for t in range(begin + 1, end):
            gone = (t - begin) / (end - begin)
            by_draw[t] = (1 - gone) * by_draw[begin] + gone * by_draw[end]
        begin = end


@inner_kernel
def _take_part(labels: Array, ends: Array, may_tie: bool, by_draw: Array, sums: Array) -> None:
    """Add to each label's sum the values `by_draw` of the draws that it takes part in.

    This is the transpose of `_left`, and it changes `by_draw`.
    """
    size = len(labels)
    begin = 0
    while may_tie and size and ends[begin] < size:
        end = ends[begin]
        for t in range(begin + 1, end):
            gone = (t - begin) / (end - begin)
            by_draw[begin] += (1 - gone) * by_draw[t]
            by_draw[end] += gone * by_draw[t]
            by_draw[t] = 0.0
        begin = end
    total = 0.0
    for t in range(size):
        total += by_draw[t]
        sums[labels[t]] += total
