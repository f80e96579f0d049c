"""Scikit-learn classifiers that decide one pair of labels."""

from typing import Any

import numpy as np

from rankabstain._core.types import Array, Features
from rankabstain._core.validation import draw_seed
from rankabstain._estimators.routing import fit_clone, seeded


def bootstrap(
    estimator: Any, X: Features, first: Array, weights: Array, rng: np.random.Generator
) -> Any:
    """A classifier fitted to a resample.

    `first` says in which rows the first label wins. Both outcomes must occur, and each is
    resampled by itself, so that a rare one is never lost.
    """
    sides = [np.flatnonzero(first == side) for side in (False, True)]
    sizes = np.maximum(1, np.round([len(first) * weights[s].sum() / weights.sum() for s in sides]))
    rows = np.concatenate(
        [
            rng.choice(s, int(k), p=weights[s] / weights[s].sum())
            for s, k in zip(sides, sizes, strict=True)
        ]
    )
    return fit_clone(seeded(estimator, draw_seed(rng)), X[rows], first[rows].astype(int), None)
