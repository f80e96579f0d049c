"""Tell copies of a row from separate answers that happen to be alike.

A row that is held out while its copy is fitted is predicted perfectly, which makes any model look
sure. So copies count once. But in a survey with a few kinds of respondent, equal rows are the
evidence itself, and must all count.

A *profile* is a distinct row of X, and an *answer* is a row of Y. A *cell* holds the rows that have
the same profile and the same answer, as in a contingency table.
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
# Answers nearly always agree if this many profiles have one answer for each that has several.
_NEARLY_ALWAYS = 4


class Copies(NamedTuple):
    """For each row, the number of the row that it copies, or else its own."""

    original: Array

    @classmethod
    def none(cls, n_rows: int) -> Self:
        """Each of the rows stands for itself."""
        return cls(np.arange(n_rows))

    @property
    def kept(self) -> Array:
        """Boolean (n,): the row is no copy of an earlier one."""
        return self.original == np.arange(len(self.original))

    def merged(self, weights: Array) -> Array:
        """(n,): for each kept row the mean weight of its copies and itself, and 0 for the rest."""
        total = np.bincount(self.original, weights, minlength=len(weights))
        count = np.bincount(self.original, minlength=len(weights))
        return total / np.maximum(count, 1)


def find_copies(table: CheckedTable, targets: Targets, weights: Array) -> Copies:
    """Find the copies among the rows that have weight and evidence, and warn if there are any."""
    copies = Copies.none(len(targets))
    (rows,) = (targets.informative & (weights > 0)).nonzero()
    if len(rows) < 2:
        return copies
    features = fingerprints.as_hashable_table(table.as_converted())
    numbered = _profiles_and_cells(features, targets, rows)
    if numbered is None:
        return copies

    profiles, cells = numbered
    originals = _originals(take_rows(features, rows), targets.take(rows), profiles, cells)
    copies.original[rows] = rows[originals]
    extra = np.flatnonzero(~copies.kept)
    if len(extra):
        warnings.warn(
            f"{len(extra)} of the {len(targets)} rows repeat an earlier row's features and answer, "
            f"more than chance explains: row {extra[0]} repeats row {copies.original[extra[0]]}, "
            "counting from 0. Such copies count once, or the model would be too sure. If they are "
            "separate answers, pass groups with a value for each respondent, or sample_weight.",
            stacklevel=5,
        )
    return copies


def _profiles_and_cells(
    features: Indexable, targets: Targets, rows: Array
) -> tuple[Array, Array] | None:
    """For each of the `rows`, the number of its profile and that of its cell.

    None if there can be no copies, which for most tables is clear from the features alone.
    """
    feature_hashes = fingerprints.of_features(features)[rows]
    in_order = np.sort(feature_hashes)
    repeated = in_order[1:][in_order[1:] == in_order[:-1]]
    # Where all rows have one profile, the table has no real features, and equal rows are normal.
    if len(repeated) in (0, len(rows) - 1):
        return None

    # Only rows that share their profile can share a cell, so only their answers are hashed.
    nearest_repeated = repeated.take(repeated.searchsorted(feature_hashes), mode="clip")
    is_shared = nearest_repeated == feature_hashes
    answer_hashes = np.zeros(len(rows), np.uint64)
    answer_hashes[is_shared] = _hash_answers(targets.take(rows[is_shared]))
    cell_hashes = feature_hashes[is_shared] + answer_hashes[is_shared]
    all_differ = np.diff(np.sort(cell_hashes)).all()
    if all_differ:
        return None

    profiles = pd.factorize(feature_hashes)[0]
    answers = pd.factorize(answer_hashes)[0]
    cells = pd.factorize(profiles * len(rows) + answers)[0]
    return profiles, cells


def _hash_answers(targets: Targets) -> Array:
    """(n,) hashes of the rows' costs if their sizes count, and else of their rankings."""
    if targets.sizes_count:
        # NaN has many bit patterns, which would hash differently.
        return fingerprints.of_features(np.nan_to_num(targets.values, nan=np.inf))
    return fingerprints.of_answers(targets.chains)


def _originals(features: Indexable, targets: Targets, profiles: Array, cells: Array) -> Array:
    """For each row the row that it copies, or else itself."""
    sizes = np.bincount(cells)
    rows_by_cell = np.argsort(cells, kind="stable")
    starts = sizes.cumsum() - sizes
    first_rows = rows_by_cell[starts]

    # How many rows of each cell are separate answers. A whole table that was pasted k times has a
    # multiple of k rows in every cell.
    separate = sizes
    if len(sizes) >= _CELLS_FOR_A_DIVISOR:
        separate = sizes // np.gcd.reduce(sizes)
    cell_profiles = profiles[first_rows]
    is_copied = _copied_profiles(
        take_rows(features, first_rows), targets.take(first_rows), cell_profiles, separate
    )
    separate = np.where(is_copied[cell_profiles], 1, separate)

    # The first rows of a cell are the separate ones, and its later rows copy those in turn.
    place_in_cell = np.argsort(rows_by_cell) - starts[cells]
    return rows_by_cell[starts[cells] + place_in_cell % separate[cells]]


def _copied_profiles(features: Indexable, answers: Targets, profiles: Array, sizes: Array) -> Array:
    """Boolean (profiles,): the profile's equal rows are copies.

    Each argument has an entry for each cell; `sizes` are their numbers of rows.
    """
    n_rows = sizes.sum()
    rows_per_profile = np.bincount(profiles, sizes)
    answers_per_profile = np.bincount(profiles)
    n_profiles = len(rows_per_profile)
    # A profile with several rows is "mixed" if their answers differ, and else "unanimous".
    is_mixed = answers_per_profile > 1
    n_mixed = int(is_mixed.sum())
    n_unanimous = int(np.sum(~is_mixed & (rows_per_profile > 1)))

    is_survey = n_profiles**2 <= n_rows and (n_mixed > 0 or n_profiles <= _FEW_PROFILES)
    if is_survey or not n_unanimous:
        return np.zeros(n_profiles, bool)

    # If the answers in mixed profiles differ widely, then separate answers seldom agree, and many
    # unanimous profiles betray copies. bdtrc(k - 1, n, p) is the binomial chance of k or more.
    agreement = _chance_of_agreeing(answers, profiles, is_mixed)
    has_copies = bdtrc(n_unanimous - 1, n_unanimous + n_mixed, agreement) < _LEVEL
    # Answers that nearly always agree prove nothing. Then the features decide: would separate
    # rows meet in one profile so often? pdtrc(k - 1, mean) is the Poisson chance of k or more.
    if not has_copies and n_unanimous > _NEARLY_ALWAYS * n_mixed:
        first_cells = np.unique(profiles, return_index=True)[1]
        expected_repeats = _repeats_by_chance(take_rows(features, first_cells), n_rows)
        has_copies = pdtrc(n_rows - n_profiles - 1, expected_repeats) < _LEVEL

    # A very common profile with varied answers, such as that of the rows without features, is a
    # small survey of its own.
    is_small_survey = (rows_per_profile**2 >= n_rows) & (answers_per_profile > 2)
    return has_copies & ~is_small_survey


def _chance_of_agreeing(answers: Targets, profiles: Array, is_mixed: Array) -> float:
    """A generous bound on the chance that two separate answers to one profile are the same.

    If the number of pairs that they reverse is geometric, that chance is one over its mean among
    the answers that differ. Half as much again is allowed.
    """
    cells = np.flatnonzero(is_mixed[profiles])
    if not len(cells):
        return 1.0
    cells = cells[np.argsort(profiles[cells], kind="stable")]
    starts = np.unique(profiles[cells], return_index=True)[1]
    stride = 1 + len(starts) // _PROFILES_COMPARED
    reversed_pairs = []
    for start in starts[::stride]:
        first_answer, second_answer = answers.pairs(cells[start : start + 2])
        reversed_pairs.append(max(1, (first_answer & second_answer.T).sum()))
    return min(1.0, 1.5 / float(np.mean(reversed_pairs)))


def _repeats_by_chance(distinct: Indexable, n: int) -> float:
    """How many of n rows would repeat a profile if the columns were drawn independently.

    `distinct` has the features of each profile once.
    """
    if isinstance(distinct, sparse.csr_matrix):
        # The columns of a sparse matrix are taken to draw their values from one stock.
        filled = distinct.getnnz(axis=0) / distinct.shape[0]
        same_value = 1.0
        if distinct.nnz:
            same_value = _chance_of_equal(pd.Series(distinct.data))
        same_profile = np.prod((1 - filled) ** 2 + filled**2 * same_value)
    else:
        same_profile = float(_CROWDING)
        for _, column in pd.DataFrame(distinct).items():
            same_profile *= _chance_of_equal(column)
            # Even one repeat is beyond chance by now, so the other columns need not be read.
            if same_profile * n**2 < _LEVEL**2:
                break

    # The mean number of rows for each possible profile.
    load = n * min(float(same_profile), 1.0)
    if load < 1e-6:
        # This is the limit of the formula below, which would lose its digits here.
        return n * (load / 2)
    return n * (1 + np.expm1(-load) / load)


def _chance_of_equal(column: pd.Series) -> float:
    """The chance that two rows agree in this column, which lists the distinct profiles."""
    n = len(column)
    counts = column.value_counts(dropna=False).to_numpy()
    share_of_equal_pairs = (counts * (counts - 1.0)).sum() / max(n * (n - 1), 1)
    possible_values = float(np.count_nonzero(counts))
    if column.dtype.kind in "fiumM":
        # Numbers and times are taken to lie on a scale as fine as their smallest gap.
        values = _distinct_finite(column)
        if len(values) > 1:
            with np.errstate(over="ignore"):
                possible_values = 1 + np.ptp(values) / np.diff(values).min()
    elif possible_values == n and n > _FEW_PROFILES:
        # This is free text, such as a prompt, and not a choice among categories.
        return 0.0
    return max(float(share_of_equal_pairs), 1 / possible_values)


def _distinct_finite(column: pd.Series) -> Array:
    """The finite values of a column of numbers or times, as sorted distinct floats."""
    filled = column.dropna()
    if column.dtype.kind in "mM":
        filled = filled.astype("int64")
    values = np.unique(filled.to_numpy(float))
    return values[np.isfinite(values)]
