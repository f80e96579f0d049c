"""How much of the way a choice goes from the best single label to the best for each row."""

import numpy as np

from rankabstain._core.costs import levels
from rankabstain._core.types import Array


def gaps(costs: Array, weights: Array, train: Array, test: Array, chosen: Array) -> Array:
    """On the test rows, the summed savings of the `chosen` labels and of the best ones.

    Both are measured from the label that is best on the training rows. A row counts only if that
    label and the chosen one were measured in it.
    """
    usual = levels(costs[train], weights[train])[1]
    single = costs[test, np.nan_to_num(usual, nan=np.inf).argmin()]
    saved = single - costs[test, chosen]
    known = ~np.isnan(saved)
    possible = single[known] - np.fmin.reduce(costs[test[known]], axis=1)
    return np.array([saved[known].sum(), possible.sum()])


def gap_closed(by_fold: Array) -> Array:
    """(folds,) from each fold's `gaps`. Their mean is the share over all rows.

    A fold's own ratio would be wild, or undefined, where it has little to gain.
    """
    possible = by_fold[:, 1].mean()
    return by_fold[:, 0] / possible if possible > 0 else np.full(len(by_fold), np.nan)
