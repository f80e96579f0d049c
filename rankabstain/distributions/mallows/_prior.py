"""How far from the centre the imaginary rankings lie that keep θ finite.

A uniformly random ranking of many labels can be farther from the centre than a hundred real ones
together, and would then decide θ. So once there are a few rows, the imaginary ranking moves in,
to a little beyond them.
"""

import numpy as np

from rankabstain._types import Array

# The imaginary ranking lies at most this many times as far out as the mean real one.
_FARTHER = 1.4


def imaginary_distance(
    observed: Array | float, rows_per_prior: Array | float, swap: Array | float
) -> Array:
    """The imaginary ranking's distance. All distances here are shares of a random ranking's.

    Parameters
    ----------
    observed
        The mean distance of the real rows.
    rows_per_prior
        Their weight, over that of the imaginary ranking.
    swap
        The distance of one swap of neighbours. Adding it keeps θ finite if all rows agree.
    """
    return np.minimum(1, _FARTHER * observed + swap + np.exp2(1 - np.minimum(rows_per_prior, 100)))
