"""How much of the way a choice goes from the best single label to the best for each row."""

import numpy as np

from rankabstain._core.costs import levels
from rankabstain._core.types import Array


def gaps(train: Array, weights: Array, test: Array, voters: Array, chosen: Array) -> Array:
    """From the costs of a fold: the test rows' savings by the `chosen` labels and by the best.

    Both are measured from the label that is best on the training rows. A row counts only if that
    label and the chosen one were measured in it.
    """
    single = test[:, np.nan_to_num(levels(train, weights)[1], nan=np.inf).argmin()]
    saved = single - test[np.arange(len(test)), chosen]
    known = ~np.isnan(saved)
    possible = single[known] - np.fmin.reduce(test[known], axis=1)
    return np.array([saved[known], possible]) @ voters[known]


def gap_closed(by_fold: Array) -> Array:
    """(folds,) from each fold's `gaps`. Their mean is the share over all rows.

    A fold's own ratio would be wild, or undefined, where it has little to gain.
    """
    possible = by_fold[:, 1].mean()
    return by_fold[:, 0] / possible if possible > 0 else np.full(len(by_fold), np.nan)
