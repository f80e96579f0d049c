"""The chance of each position, as an integral over the time at which a label is drawn.

Plackett-Luce is a race in which label j arrives at an exponential time, with its worth as the rate.
Given that time, each other label has arrived or not, independently, and their number is j's
position. The trapezoid rule in log time converges geometrically, so the sum is exact to rounding.
"""

import math
from collections.abc import Callable

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array

# A label arrives while log(time · worth) lies between these, but for a chance below 1e-15.
_EARLIEST = -35.0
_LATEST = 3.6


def position_probabilities(u: Array) -> Array:
    """(n, m, m): the chance that label j is at position k, from log-worths (n, m)."""
    n, m = u.shape
    # A wider gap changes no probability, and would only lengthen the integral.
    narrowed = with_gaps(u, lambda gaps: np.minimum(gaps, _LATEST - _EARLIEST))
    # The more labels there are, the more narrowly a time fixes the position.
    step = 0.85 / math.sqrt(m + 10)
    out = np.zeros((n, m, m))
    _integrate(narrowed, narrowed.max(axis=1), step, out)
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
def _integrate(u: Array, highest: Array, step: float, out: Array) -> None:
    """Add the integral to `out`. Each row of the log-worths u lies between 0 and its `highest`."""
    n, m = u.shape
    # At the present time, each label's chance to have arrived, to be waiting, and to arrive now.
    arrived = np.empty(m)
    waiting = np.empty(m)
    arriving = np.empty(m)
    # The chance that exactly k labels have arrived.
    counts = np.empty(m + 1)
    for row in range(n):
        # Log time runs down from `_LATEST`, until even the best label has hardly ever arrived.
        n_nodes = int((highest[row] + _LATEST - _EARLIEST) / step) + 2
        for node in range(n_nodes):
            # Build the counts, one label at a time.
            counts[0] = 1.0
            for j in range(m):
                rate = math.exp(min(u[row, j] + _LATEST - node * step, 10.0))
                arrived[j] = -math.expm1(-rate)
                waiting[j] = math.exp(-rate)
                arriving[j] = step * rate * waiting[j]
                counts[j + 1] = 0.0
                for k in range(j + 1, 0, -1):
                    chance = counts[k] * waiting[j] + counts[k - 1] * arrived[j]
                    # Tiny chances are dropped, since denormal numbers are very slow.
                    if not chance > 1e-100:
                        chance = 0.0
                    counts[k] = chance
                counts[0] *= waiting[j]

            for j in range(m):
                if arriving[j] < 1e-17:
                    continue
                # Undo j's step above, to get the chance that k of the other labels have arrived.
                # Start from the end at which that divides by the larger number, so errors shrink.
                others = 0.0
                if arrived[j] < 0.5:
                    for k in range(m):
                        others = (counts[k] - arrived[j] * others) * (1 / waiting[j])
                        out[row, j, k] += arriving[j] * others
                else:
                    for k in range(m - 1, -1, -1):
                        others = (counts[k + 1] - waiting[j] * others) * (1 / arrived[j])
                        out[row, j, k] += arriving[j] * others
