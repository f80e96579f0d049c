"""Splitting rows into folds that keep each group whole."""

import numpy as np
import pandas as pd

from rankabstain._data.validation import check_count, fill_mask
from rankabstain._types import Array, Column


def unit_codes(groups: Column | None, n_rows: int) -> Array:
    """Number the independent units from 0: the groups, or else the rows."""
    if groups is None:
        return np.arange(n_rows)
    values = np.asarray(fill_mask(groups), dtype=object)
    if values.shape != (n_rows,):
        raise ValueError(f"groups must have shape ({n_rows},), got {values.shape}.")
    codes = pd.factorize(values)[0]
    if (codes < 0).any():
        raise ValueError(f"groups: row {np.argmin(codes)} has no group.")
    return codes


def split(units: Array, cv: int, rng: np.random.Generator) -> list[tuple[Array, Array]]:
    """Random (train, test) folds that keep each unit whole; none if there is only one unit."""
    n_units = units.max() + 1
    n_folds = min(check_count(cv, "cv", 2), n_units)
    fold_of_row = rng.permutation(n_units)[units] % n_folds
    if n_folds < 2:
        return []
    folds = []
    for fold in range(n_folds):
        is_test = fold_of_row == fold
        folds.append((np.flatnonzero(~is_test), np.flatnonzero(is_test)))
    return folds
