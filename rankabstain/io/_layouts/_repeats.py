"""Repeated scores, combined so that rounding does not order two results that are equal."""

import numpy as np
import pandas as pd

from rankabstain._types import Array

# A spreadsheet saves 15 digits, so a score may be off by half of this share of its size. The other
# half covers the arithmetic.
_ROUNDING = 1e-14


def _errors(keys: Array, scores: Array, how: str) -> Array:
    """How far rounding may have moved each combined score, in the order of the keys."""
    if how == "mean":
        sizes = pd.Series(abs(scores)).groupby(keys).mean().to_numpy()
    else:
        # Only the two middle scores enter a median, so a wild one must not widen its error.
        groups = pd.Series(scores).groupby(keys)
        lower = groups.quantile(0.5, interpolation="lower").to_numpy()
        higher = groups.quantile(0.5, interpolation="higher").to_numpy()
        sizes = np.maximum(abs(lower), abs(higher))
    counts = pd.Series(scores).groupby(keys).count().to_numpy()
    return np.where((counts > 1) & np.isfinite(sizes), _ROUNDING * sizes, 0)


def _level(table: Array, errors: Array) -> None:
    """Give one value to those scores of a row that are within their errors of each other."""
    order = np.argsort(table, axis=1)
    ascending = np.take_along_axis(table, order, axis=1)
    errors = np.take_along_axis(errors, order, axis=1)
    for j in range(1, table.shape[1]):
        tied = ascending[:, j] <= ascending[:, j - 1] + (errors[:, j - 1] + errors[:, j])
        ascending[tied, j] = ascending[tied, j - 1]
        # One vague score must not join two others that differ.
        errors[tied, j] = np.minimum(errors[tied, j], errors[tied, j - 1])
    np.put_along_axis(table, order, ascending, axis=1)


def combined(keys: Array, scores: Array, shape: tuple[int, int], how: str) -> Array:
    """The table of that shape, for scores whose cells are numbered row by row in `keys`."""
    results = pd.Series(scores).groupby(keys).agg(how)
    cells = results.index.to_numpy()
    table = np.full(shape, np.nan)
    np.put(table, cells, results.to_numpy())
    if how in ("mean", "median"):
        errors = np.zeros(shape)
        np.put(errors, cells, _errors(keys, scores, how))
        _level(table, errors)
    return table
