"""Scikit-learn classifiers that decide one pair of labels."""

from typing import Any

import numpy as np

from rankabstain._data.validation import draw_seed
from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain._types import Array, Features


def bootstrap(
    estimator: Any, X: Features, outcomes: Array, weights: Array, rng: np.random.Generator
) -> Any:
    """A classifier fitted to a resample.

    At least two `outcomes` must occur. Each is resampled by itself, so that a rare one is never
    lost.
    """
    sides = [np.flatnonzero(outcomes == outcome) for outcome in np.unique(outcomes)]
    shares = [len(outcomes) * weights[side].sum() / weights.sum() for side in sides]
    rows = np.concatenate(
        [
            rng.choice(side, int(size), p=weights[side] / weights[side].sum())
            for side, size in zip(sides, np.maximum(1, np.round(shares)), strict=True)
        ]
    )
    return fit_clone(seeded(estimator, draw_seed(rng)), X[rows], outcomes[rows].astype(int), None)
