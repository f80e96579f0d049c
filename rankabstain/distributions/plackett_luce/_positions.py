"""The chance of each position, as an integral over the time at which a label is drawn.

Plackett-Luce is a race in which label j arrives at an exponential time, with its worth as the rate.
Given that time, each other label has arrived or not, independently, and their number is j's
position. The trapezoid rule in log time converges geometrically, so the sum is exact to rounding.
"""

import math
from collections.abc import Callable

import numpy as np

from rankabstain._runtime.kernels import inner_kernel, kernel, unsigned
from rankabstain._types import Array

# A label arrives while log(time · worth) lies between these, but for a chance below 1e-15.
_EARLIEST = -35.0
_LATEST = 3.6
# This much further out, a label counts as surely there or surely absent.
_MARGIN = 0.2
# Smaller chances of a number of arrivals are dropped. Only a narrow band of numbers is then left.
_NEGLIGIBLE = 1e-30


def position_probabilities(u: Array) -> Array:
    """(n, m, m): the chance that label j is at position k, from log-worths (n, m)."""
    n, m = u.shape
    # A wider gap changes no probability, and would only lengthen the integral.
    narrowed = with_gaps(u, lambda gaps: np.minimum(gaps, _LATEST - _EARLIEST))
    # The more labels there are, the more narrowly a time fixes the position.
    step = 0.85 / math.sqrt(m + 10)
    out = np.zeros((n, m, m))
    best_first = np.argsort(-narrowed, axis=1)
    _integrate(np.take_along_axis(narrowed, best_first, axis=1), best_first, step, out)
    return out


def with_gaps(u: Array, change: Callable[[Array], Array]) -> Array:
    """(n, m) log-worths from 0 up, in the order of u, with a `change` to each neighbours' gap."""
    order = np.argsort(u, axis=1)
    ascending = np.take_along_axis(u, order, axis=1)
    gaps = np.diff(ascending, prepend=ascending[:, :1])
    changed = np.empty(u.shape)
    np.put_along_axis(changed, order, change(gaps).cumsum(axis=1), axis=1)
    return changed


@kernel
def _integrate(u: Array, labels: Array, step: float, out: Array) -> None:
    """Fill `out` with the integral. Each row of u falls to 0, and `labels` says whose it is."""
    n, m = u.shape
    # At the present time, each label's chance to have arrived, to be waiting, and to arrive now.
    arrived, waiting, arriving, others, inverses = np.empty((5, m))
    # Each label's worth times the present time.
    rates = np.empty(m)
    decay = math.exp(-step)
    # The chance that exactly k labels have arrived.
    counts = np.empty(m + 2)
    # The labels are the last axis here, so that vector instructions serve several at once.
    by_position = np.empty((m, m))
    for row in range(n):
        by_position[:] = 0.0
        # The labels before `begin` have surely arrived, and those from `end` on surely have not.
        begin = end = m
        # Log time runs down from `_LATEST`, until even the best label has hardly ever arrived.
        for node in range(int((u[row, 0] + _LATEST - _EARLIEST) / step) + 2):
            time = _LATEST - node * step
            while begin > 0 and u[row, begin - 1] + time < _LATEST + _MARGIN:
                begin -= 1
                rates[begin] = math.exp(u[row, begin] + time)
            while end > begin and u[row, end - 1] + time < _EARLIEST - _MARGIN:
                end -= 1
            # The labels before `middle` have arrived more likely than not.
            middle = begin
            for j in range(begin, end):
                rate = rates[j]
                rates[j] *= decay
                # Most of the time most rates are so small that three terms of the series are exact.
                arrived[j] = rate * (1 - rate / 2 * (1 - rate * (1 / 3)))
                if rate > 1e-5:
                    arrived[j] = -math.expm1(-rate)
                waiting[j] = 1 - arrived[j]
                arriving[j] = step * rate * waiting[j]
                middle += arrived[j] > 0.5
                inverses[j] = 1 / max(arrived[j], waiting[j])
                others[j] = 0.0
            low, high = _count_arrivals(arrived, waiting, begin, end, counts)

            # Undo each label's part in the counts, to get the chance that k others have arrived.
            # Start from the end at which that divides by the larger number, so errors shrink.
            for k in range(unsigned(low), unsigned(min(high + 1, m))):
                count = counts[k]
                for j in range(unsigned(middle), unsigned(end)):
                    others[j] = (count - arrived[j] * others[j]) * inverses[j]
                    by_position[k, j] += arriving[j] * others[j]
            if middle == begin:
                continue
            for k in range(high - 1, max(low - 1, 0) - 1, -1):
                count = counts[k + 1]
                for j in range(unsigned(begin), unsigned(middle)):
                    others[j] = (count - waiting[j] * others[j]) * inverses[j]
                    by_position[k, j] += arriving[j] * others[j]
        for j in range(m):
            for k in range(m):
                out[row, labels[row, j], k] = by_position[k, j]


@inner_kernel
def _count_arrivals(
    arrived: Array, waiting: Array, begin: int, end: int, counts: Array
) -> tuple[int, int]:
    """Build the `counts`, a label at a time. Return the least and the greatest number filled."""
    low = high = begin
    counts[begin] = 1.0
    for j in range(begin, end):
        high += 1
        counts[high] = 0.0
        comes = arrived[j]
        stays = waiting[j]
        one_fewer = 0.0
        for k in range(unsigned(low), unsigned(high + 1)):
            before = counts[k]
            counts[k] = before * stays + one_fewer * comes
            one_fewer = before
        low += counts[low] < _NEGLIGIBLE
        high -= counts[high] < _NEGLIGIBLE
    return low, high
