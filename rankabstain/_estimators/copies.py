"""Tell copies of a row from separate answers that happen to be alike.

A row that is held out while its copy is fitted is predicted perfectly, which makes any model look
sure. So copies count once. But in a survey with a few kinds of respondent, equal rows are the
evidence itself, and must all count.

A *profile* is a distinct row of X. A *cell* is a profile together with one answer, a row of Y.
"""

import warnings
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtrc, pdtrc

from rankabstain._data import fingerprints
from rankabstain._data.tables import take_rows
from rankabstain._data.targets import Targets
from rankabstain._features.table import CheckedTable
from rankabstain._types import Array, Indexable

# Chance explains whatever has at least this probability.
_LEVEL = 1e-3
# The sizes of fewer cells than this can share a divisor by chance.
_CELLS_FOR_A_DIVISOR = 16
# More profiles than this are not "a few" if none of them ever got two different answers.
_FEW_PROFILES = 32
# Real features crowd into a part of their range, so they repeat more often than uniform ones.
_CROWDING = 4
# This many profiles are enough to measure how far two answers differ.
_PROFILES_COMPARED = 200


class Copies(NamedTuple):
    """For each row, the number of the row that it copies, or else its own."""

    original: Array

    @classmethod
    def none(cls, n_rows: int) -> Self:
        return cls(np.arange(n_rows))

    @property
    def kept(self) -> Array:
        """Boolean (n,): the row is no copy of an earlier one."""
        return self.original == np.arange(len(self.original))

    def merged(self, weights: Array) -> Array:
        """(n,): for each kept row the mean weight of its copies and itself, and 0 for the rest."""
        total, count = (np.bincount(self.original, w, len(weights)) for w in (weights, None))
        return total / np.maximum(count, 1)


def find_copies(table: CheckedTable, targets: Targets, weights: Array) -> Copies:
    """Find the copies among the rows that have weight and evidence, and warn if there are any."""
    copies = Copies.none(len(targets))
    rows = np.flatnonzero(targets.informative & (weights > 0))
    if len(rows) < 2:
        return copies
    grid = fingerprints.as_grid(table.as_converted())
    hashes = fingerprints.of_features(grid)[rows]
    in_order = np.sort(hashes)
    repeated = in_order[1:][in_order[1:] == in_order[:-1]]
    if len(repeated) in (0, len(rows) - 1):
        return copies
    # Only rows that share their profile can share a cell. Most tables have few, and stop here.
    shared = repeated.take(repeated.searchsorted(hashes), mode="clip") == hashes
    answers = np.zeros(len(rows), np.uint64)
    answers[shared] = _fingerprints(targets.take(rows[shared]))
    if np.diff(np.sort(hashes[shared] + answers[shared])).all():
        return copies
    profiles = pd.factorize(hashes)[0]
    cells = pd.factorize(profiles * len(rows) + pd.factorize(answers)[0])[0]
    grid, targets_used = take_rows(grid, rows), targets.take(rows)
    copies.original[rows] = rows[_originals(grid, targets_used, profiles, cells)]
    if len(extra := np.flatnonzero(~copies.kept)):
        warnings.warn(
            f"{len(extra)} of the {len(targets)} rows repeat an earlier row's features and answer, "
            f"more than chance explains: row {extra[0]} repeats row {copies.original[extra[0]]}, "
            "counting from 0. Such copies count once, or the model would be too sure. If they are "
            "separate answers, pass groups with a value for each respondent, or sample_weight.",
            stacklevel=5,
        )
    return copies


def _fingerprints(targets: Targets) -> Array:
    if targets.sizes_count:
        # NaN has many bit patterns.
        return fingerprints.of_features(np.nan_to_num(targets.values, nan=np.inf))
    return fingerprints.of_answers(targets.chains)


def _originals(grid: Indexable, targets: Targets, profiles: Array, cells: Array) -> Array:
    """For each row the row that it copies, or else itself."""
    sizes = np.bincount(cells)
    # A whole table that was pasted k times has a multiple of k rows in every cell.
    real = sizes // np.gcd.reduce(sizes) if len(sizes) >= _CELLS_FOR_A_DIVISOR else sizes
    by_cell, starts = np.argsort(cells, kind="stable"), sizes.cumsum() - sizes
    first = by_cell[starts]
    copied = _copied_profiles(take_rows(grid, first), targets.take(first), profiles[first], real)
    real = np.where(copied[profiles[first]], 1, real)
    place_in_cell = np.argsort(by_cell) - starts[cells]
    return by_cell[starts[cells] + place_in_cell % real[cells]]


def _copied_profiles(grid: Indexable, answers: Targets, profiles: Array, sizes: Array) -> Array:
    """Boolean for each profile: its equal rows are copies. The arguments list the cells."""
    n, rows, variety = sizes.sum(), np.bincount(profiles, sizes), np.bincount(profiles)
    mixed, unanimous = variety > 1, (variety == 1) & (rows > 1)
    n_mixed, n_unanimous = int(mixed.sum()), int(unanimous.sum())
    few = len(rows) ** 2 <= n and (n_mixed > 0 or len(rows) <= _FEW_PROFILES)
    if few or not n_unanimous:
        return np.zeros(len(rows), bool)
    # Where answers to one profile differ widely when they differ at all, they seldom agree.
    agreement = _chance_of_agreeing(answers, profiles, mixed)
    copied = bdtrc(n_unanimous - 1, n_unanimous + n_mixed, agreement) < _LEVEL
    # Answers that nearly always agree prove nothing. Then the features decide: would separate
    # rows meet in one profile so often?
    if not copied and n_unanimous > 4 * n_mixed:
        distinct = take_rows(grid, np.unique(profiles, return_index=True)[1])
        copied = pdtrc(n - len(rows) - 1, _repeats_by_chance(distinct, n)) < _LEVEL
    # A very common profile with varied answers, such as that of the rows without features, is a
    # small survey of its own.
    return copied & ~(mixed & (rows**2 >= n) & (variety > 2))


def _chance_of_agreeing(answers: Targets, profiles: Array, mixed: Array) -> float:
    """A generous bound on the chance that two separate answers to one profile are the same.

    If the number of pairs that they reverse is geometric, that chance is one over its mean among
    the answers that differ.
    """
    cells = np.flatnonzero(mixed[profiles])
    cells = cells[np.argsort(profiles[cells], kind="stable")]
    places = np.unique(profiles[cells], return_index=True)[1]
    reversed_pairs = [
        max(1, (one & other.T).sum())
        for place in places[:: 1 + len(places) // _PROFILES_COMPARED]
        for one, other in [answers.pairs(cells[place : place + 2])]
    ]
    return min(1.0, 1.5 / float(np.mean(reversed_pairs))) if reversed_pairs else 1.0


def _repeats_by_chance(distinct: Indexable, n: int) -> float:
    """How many of n rows would repeat a profile if the columns were drawn independently."""
    if isinstance(distinct, sparse.csr_matrix):
        # The columns of a sparse matrix are taken to draw their values from one stock.
        filled = distinct.getnnz(axis=0) / distinct.shape[0]
        values = _chance_of_equal(pd.Series(distinct.data)) if distinct.nnz else 1.0
        meeting = np.prod((1 - filled) ** 2 + filled**2 * values)
    else:
        meeting = _CROWDING * 1.0
        for _, column in pd.DataFrame(distinct).items():
            meeting *= _chance_of_equal(column)
            if meeting * n**2 < _LEVEL**2:
                break
    load = n * min(float(meeting), 1.0)
    return n * (load / 2 if load < 1e-6 else 1 + np.expm1(-load) / load)


def _chance_of_equal(column: pd.Series) -> float:
    """The chance that two rows agree in this column, which lists the distinct profiles."""
    counts, n = column.value_counts(dropna=False).to_numpy(), len(column)
    seen = (counts * (counts - 1.0)).sum() / max(n * (n - 1), 1)
    steps = float(np.count_nonzero(counts))
    if column.dtype.kind in "fiumM":
        # Numbers are taken to lie on a scale as fine as their smallest gap.
        values = column.dropna()
        values = values.astype("int64") if column.dtype.kind in "mM" else values
        values = np.unique(values.to_numpy(float))
        if len(values := values[np.isfinite(values)]) > 1:
            with np.errstate(over="ignore"):
                steps = 1 + np.ptp(values) / np.diff(values).min()
    elif steps == n > _FEW_PROFILES:
        return 0.0  # This is free text, such as a prompt, and not a choice among categories.
    return max(float(seen), 1 / steps)
