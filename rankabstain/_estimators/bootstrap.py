"""Fit a classifier of one pair of labels to a resample of its rows."""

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
    drawn = []
    for outcome in np.unique(outcomes):
        candidates = np.flatnonzero(outcomes == outcome)
        outcome_weight = weights[candidates].sum()
        size = max(1, round(len(outcomes) * outcome_weight / weights.sum()))
        drawn.append(rng.choice(candidates, size, p=weights[candidates] / outcome_weight))
    rows = np.concatenate(drawn)
    classifier = seeded(estimator, draw_seed(rng))
    return fit_clone(classifier, X[rows], outcomes[rows].astype(int), None)
