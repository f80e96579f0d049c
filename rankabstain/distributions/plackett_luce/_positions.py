"""The chance of each position, as an integral over the time at which a label is drawn.

Plackett-Luce is a race in which label j arrives at an exponential time, with its worth as the rate.
Given that time, each other label has arrived or not, independently, and their number is j's
position. The trapezoid rule in log time converges geometrically, so the sum is exact to rounding.
"""

import math

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array

# A label arrives outside this span of log time, less its log-worth, with a chance below 1e-15.
_EARLIEST, _LATEST = -35.0, 3.6


def position_probabilities(u: Array) -> Array:
    """(n, m, m) from log-worths (n, m)."""
    order = np.argsort(u, axis=1)
    ascending = np.take_along_axis(u, order, 1)
    # A wider gap changes no probability, and would only lengthen the integral.
    gaps = np.minimum(np.diff(ascending, prepend=ascending[:, :1]), _LATEST - _EARLIEST)
    narrow, out = np.empty(u.shape), np.zeros((*u.shape, u.shape[1]))
    np.put_along_axis(narrow, order, gaps.cumsum(axis=1), 1)
    # The more labels there are, the more narrowly a time fixes the position.
    _integrate(narrow, narrow.max(axis=1), 0.85 / math.sqrt(u.shape[1] + 10), out)
    return out


@kernel
def _integrate(u: Array, tops: Array, step: float, out: Array) -> None:
    n, m = u.shape
    arrived, waiting, density, counts = np.empty(m), np.empty(m), np.empty(m), np.empty(m + 1)
    for row in range(n):
        for node in range(int((tops[row] + _LATEST - _EARLIEST) / step) + 2):
            counts[0] = 1.0
            for j in range(m):
                rate = math.exp(min(u[row, j] + _LATEST - node * step, 10.0))
                arrived[j], waiting[j] = -math.expm1(-rate), math.exp(-rate)
                density[j], counts[j + 1] = step * rate * waiting[j], 0.0
                for k in range(j + 1, 0, -1):
                    value = counts[k] * waiting[j] + counts[k - 1] * arrived[j]
                    counts[k] = value if value > 1e-100 else 0.0  # Denormals are very slow.
                counts[0] *= waiting[j]
            for j in range(m):
                if density[j] < 1e-17:
                    continue
                # Take j out of the counts again, from the end at which errors shrink.
                others = 0.0
                if arrived[j] < 0.5:
                    for k in range(m):
                        others = (counts[k] - arrived[j] * others) * (1 / waiting[j])
                        out[row, j, k] += density[j] * others
                else:
                    for k in range(m - 1, -1, -1):
                        others = (counts[k + 1] - waiting[j] * others) * (1 / arrived[j])
                        out[row, j, k] += density[j] * others
