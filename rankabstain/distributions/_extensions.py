"""Sums over all the rankings that agree with a partial order."""

from collections.abc import Callable

import numpy as np

from rankabstain._types import Array

_MOST_CELLS = 2**25


def log_sum(
    before: Array, step: Callable[[Array, Array], Array], row: int, width: int = 1
) -> Array:
    """Log of the sum, over the rankings that agree with `before`, of a product over positions.

    The work grows with the number of sets of labels that can fill the first positions.

    Parameters
    ----------
    before : boolean (m, m)
    step : function of `placed`, boolean (s, m), and `label`, (s,)
        The log-factors, (s, width), of putting each label directly after its set.
    row : int
        For the error message.
    width : int
        The number of sums that are made side by side.
    """
    m = len(before)
    placed, total = np.zeros((1, m), bool), np.zeros((1, width))
    for _ in range(m):
        state, label = np.nonzero(~placed & ~(~placed @ before))
        if len(state) * (m + width) > _MOST_CELLS:
            raise too_open(row)
        grown = placed[state]
        terms = total[state] + step(grown, label)
        grown[np.arange(len(label)), label] = True
        keys = np.packbits(grown, axis=1)
        by_key = np.lexsort(keys.T)
        starts = np.flatnonzero(np.r_[True, np.diff(keys[by_key], axis=0).any(axis=1)])
        placed, total = grown[by_key[starts]], np.logaddexp.reduceat(terms[by_key], starts)
    return total[0]


def too_open(row: int) -> ValueError:
    """The error for a sum that cannot be made exactly."""
    return ValueError(
        f"Y: row {row} and the model leave too many labels tied or missing for an exact "
        "log_prob. Score the known pairs instead, with metrics.log_loss(Y, model)."
    )
