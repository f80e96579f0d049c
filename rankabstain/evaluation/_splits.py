"""Who trains and who tests, in every fold of every repeat.

A row may stand for many voters who gave the same answer. They are independent, so it is the voters
that are split, and one row may have some on each side of a fold. Usually a row is one voter.
"""

import copy
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, check_cv

from rankabstain._data.tables import take_rows
from rankabstain._data.targets import Targets
from rankabstain._data.validation import as_floats, check_count, require
from rankabstain._types import Array, Column, Table

# A splitter needs an index of every voter. Beyond this many, only a number of folds will do.
_MOST_VOTERS = 5_000_000
# A fold's training voters are written out as up to this many rows, beside one for each counted row.
_MOST_PIECES = 5000
# Above this, a float cannot hold every whole number.
_LARGEST_COUNT = 2**53


class Voters(NamedTuple):
    """One side of a fold: row numbers, and how many voters each of them stands for."""

    rows: Array
    counts: Array

    @classmethod
    def counted(cls, count_by_row: Array) -> "Voters":
        """From the number of voters in every row of the table, which may be 0."""
        rows = np.flatnonzero(count_by_row)
        return cls(rows, count_by_row[rows].astype(float))

    @classmethod
    def listed(cls, row_by_voter: Array) -> "Voters":
        """From the row number of each single voter."""
        return cls.counted(np.bincount(row_by_voter))

    def where(self, is_kept: Array) -> "Voters":
        """Without the rows that the boolean (n,) leaves out."""
        stays = is_kept[self.rows]
        return Voters(self.rows[stays], self.counts[stays])

    def in_pieces(self) -> "Voters":
        """The same voters in more rows.

        A ranker that tunes itself holds out whole rows. If a row held all voters of an answer,
        that answer would never be among those it trains on.
        """
        voters_per_piece = max(1, self.counts.sum() / _MOST_PIECES)
        pieces = np.ceil(self.counts / voters_per_piece).astype(int)
        return Voters(np.repeat(self.rows, pieces), np.repeat(self.counts / pieces, pieces))


class Fold(NamedTuple):
    """The voters that a ranker learns from, and those that it is measured on.

    `held_out_labels` is boolean (m,), if training is to know nothing of some labels.
    """

    train: Voters
    test: Voters
    held_out_labels: Array | None = None


def with_held_out_labels(folds: list[Fold], m: int, repeats: int, seed: int) -> list[Fold]:
    """The same folds of rows, each of which also holds out its share of the m labels.

    Each repeat deals the labels anew. With more folds than labels, they take turns.
    """
    if m < 3:
        raise ValueError(
            f"hold_out='labels' needs three labels or more, so that two remain, but Y has {m}."
        )
    folds_per_repeat = len(folds) // repeats
    n_shares = min(max(folds_per_repeat, 2), m)
    if m == 3:
        # Of two shares, the larger would leave one label to train on.
        n_shares = 3
    rng = np.random.default_rng(seed)
    dealt = []
    for number, fold in enumerate(folds):
        turn = number % folds_per_repeat
        if turn == 0:
            share_of_label = rng.permutation(m) % n_shares
        dealt.append(fold._replace(held_out_labels=share_of_label == turn % n_shares))
    return dealt


def usable_folds(splits: list[Fold], weights: Array) -> dict[int, Fold]:
    """The folds that have test rows with weight, by their numbers, ready for a ranker."""
    folds = {}
    for number, split in enumerate(splits):
        test = split.test.where(weights > 0)
        if len(test.rows):
            folds[number] = split._replace(train=split.train.in_pieces(), test=test)
    if not folds:
        raise ValueError("cv gives no fold that has test rows with weight.")
    return folds


def check_counts(counts: Column, n_rows: int) -> Array:
    """The user's `counts` as integers of shape (n_rows,)."""
    values = as_floats(counts, "counts")
    if values.shape != (n_rows,):
        raise ValueError(f"counts must have shape ({n_rows},), got {values.shape}.")
    is_whole = (values >= 0) & (values <= _LARGEST_COUNT) & (values == values.round())
    require(is_whole, values, "counts", "whole numbers of voters, from 0")
    return values.astype(np.int64)


class Population(NamedTuple):
    """What is to be split.

    `counts` (n,) says how many voters each row has, and is 0 for a row that takes no part. `groups`
    (n,) numbers the groups, if there are any. Only a user's splitter looks at X and the targets.
    """

    X: Table
    targets: Targets
    counts: Array
    groups: Array | None

    def folds(self, cv: Any, repeats: int, seed: int) -> list[Fold]:
        """The folds of all repeats. `seed` seeds the first repeat, unless `cv` has its own seed."""
        further_repeats = check_count(repeats, "repeats") - 1
        later_seeds = np.random.default_rng(seed).integers(2**32, size=further_repeats).tolist()
        folds: list[Fold] = []
        if isinstance(cv, Real | str | None):
            for repeat_seed in [seed, *later_seeds]:
                folds += self._shuffled_folds(cv, repeat_seed)
            return folds

        splitter = check_cv(cv)
        names_rows = isinstance(cv, PredefinedSplit) or not hasattr(cv, "split")
        shuffles = hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)
        if not shuffles:
            if repeats > 1:
                raise ValueError(
                    "repeats needs a cv that shuffles; this one always gives the same folds."
                )
            return list(self._folds_by(splitter, names_rows))

        # The user's own splitter must keep its seed.
        splitter = copy.deepcopy(splitter)
        if splitter.random_state is not None:
            seed = splitter.random_state
        for repeat_seed in [seed, *later_seeds]:
            splitter.random_state = repeat_seed
            folds += self._folds_by(splitter, names_rows)
        return folds

    def _shuffled_folds(self, n_folds: Any, seed: int) -> Iterator[Fold]:
        """The folds of one repeat, if `cv` is their number."""
        rows = np.flatnonzero(self.counts)
        n_voters = self.counts.sum(dtype=float)
        if self.groups is not None:
            _check_enough(n_folds, len(np.unique(self.groups[rows])), "groups")
            splitter = GroupKFold(n_folds, shuffle=True, random_state=seed)
            for train, test in splitter.split(rows, groups=self.groups[rows]):
                yield Fold(self._whole_rows(rows[train]), self._whole_rows(rows[test]))
            return

        _check_enough(n_folds, n_voters, "rows")
        if n_voters > max(_MOST_VOTERS, len(rows)):
            # The voters are too many to list, so each row's are dealt to the folds in one draw.
            dealt = np.random.default_rng(seed).multinomial(self.counts, [1 / n_folds] * n_folds)
            for test_counts in dealt.T:
                yield Fold(Voters.counted(self.counts - test_counts), Voters.counted(test_counts))
            return

        row_by_voter = np.repeat(rows, self.counts[rows])
        for train, test in KFold(n_folds, shuffle=True, random_state=seed).split(row_by_voter):
            yield Fold(Voters.listed(row_by_voter[train]), Voters.listed(row_by_voter[test]))

    def _folds_by(self, splitter: Any, names_rows: bool) -> Iterator[Fold]:
        """The folds of a user's splitter. One that `names_rows` by number cannot split a row."""
        # The splitter divides items, which are rows or single voters. `rows` has each item's row.
        rows = np.arange(len(self.counts))
        voters_of: Callable[[Array], Voters] = self._whole_rows
        if self.counts.max() > 1 and self.groups is None and not names_rows:
            if self.counts.sum(dtype=float) > _MOST_VOTERS:
                raise ValueError(f"With more than {_MOST_VOTERS:,} voters, cv must be a number.")
            rows = np.repeat(rows, self.counts)
            voters_of = Voters.listed

        # A stratified splitter gets each row's first label as its class.
        classes = _first_labels(self.targets)[rows]
        for train, test in splitter.split(take_rows(self.X, rows), classes, self.groups):
            self._check_apart(train, test, len(rows))
            fold = Fold(voters_of(rows[train]), voters_of(rows[test]))
            if not len(fold.train.rows):
                raise ValueError("cv gives a fold without training rows.")
            yield fold

    def _whole_rows(self, rows: Array) -> Voters:
        """All voters of these rows."""
        return Voters(rows, self.counts[rows].astype(float)).where(self.counts > 0)

    def _check_apart(self, train: Array, test: Array, n_items: int) -> None:
        """Refuse a fold that tests a ranker on a unit that it has learnt from."""
        if self.groups is None:
            units = np.arange(n_items)
            unit_name = "row"
        else:
            units = self.groups
            unit_name = "group"
        if len(np.intersect1d(units[train], units[test])):
            raise ValueError(
                f"cv puts a {unit_name} into both the training and the test rows of a fold."
            )


def _check_enough(n_folds: Any, n_units: float, unit_name: str) -> None:
    """Refuse a `cv` that is not a count of at least 2, or that would leave some folds empty."""
    if check_count(n_folds, "cv", 2) > n_units:
        raise ValueError(f"cv is {n_folds}, but there are only {n_units:.0f} {unit_name}.")


def _first_labels(targets: Targets) -> Array:
    """(n,): the label that heads each row's first chain, or 0 if the row compares nothing."""
    first_chain, chain_start, labels, _ = targets.chains
    # An empty last row points one past the end of the labels, so one more is appended.
    padded = np.r_[labels, 0]
    heads = padded[chain_start[first_chain[:-1]]]
    return np.where(targets.informative, heads, 0)
