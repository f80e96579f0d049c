"""Sums over all the rankings that agree with a partial order (its linear extensions)."""

from collections.abc import Callable

import numpy as np

from rankabstain._types import Array

# A sum that needs more numbers than this for one position would take gigabytes, and is refused.
_MOST_CELLS = 2**25


def log_sum(
    before: Array, step: Callable[[Array, Array], Array], row: int, width: int = 1
) -> Array:
    """Log of the sum, over the rankings that agree with `before`, of a product over positions.

    Rankings are built from the front. A factor depends only on which labels are placed, and not on
    their order, so all beginnings with the same set of labels share one running sum. The work
    grows with the number of such sets.

    Parameters
    ----------
    before : boolean (m, m)
        Label i must precede label j.
    step : function of `placed`, boolean (s, m), and `label`, (s,)
        The log-factors, (s, width), of putting each label directly after its set.
    row : int
        For the error message.
    width : int
        The number of sums that are made side by side.

    Returns
    -------
    ndarray of shape (width,)
    """
    m = len(before)
    placed = np.zeros((1, m), bool)
    sums = np.zeros((1, width))
    for _ in range(m):
        # A label may come next once no label that must precede it is still waiting.
        waiting = ~placed
        blocked = waiting @ before
        parent, label = np.nonzero(waiting & ~blocked)
        if len(parent) * (m + width) > _MOST_CELLS:
            raise too_open(row)
        grown = placed[parent]
        terms = sums[parent] + step(grown, label)
        grown[np.arange(len(label)), label] = True
        placed, sums = _add_up_equal_sets(grown, terms)
    return sums[0]


def _add_up_equal_sets(sets: Array, log_terms: Array) -> tuple[Array, Array]:
    """The distinct rows of the boolean (s, m) `sets`, and the log of the sum of their terms."""
    keys = np.packbits(sets, axis=1)
    by_key = np.lexsort(keys.T)
    differs = np.diff(keys[by_key], axis=0).any(axis=1)
    starts = np.flatnonzero(np.r_[True, differs])
    return sets[by_key[starts]], np.logaddexp.reduceat(log_terms[by_key], starts)


def too_open(row: int) -> ValueError:
    """The error for a sum that cannot be made exactly."""
    return ValueError(
        f"Y: row {row} and the model leave too many labels tied or missing for an exact "
        "log_prob. Score the known pairs instead, with metrics.log_loss(Y, model)."
    )
