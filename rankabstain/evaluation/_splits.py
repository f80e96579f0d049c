"""Which voters of each row train and which test, in every fold of every repeat."""

import copy
from collections.abc import Iterator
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


class Part(NamedTuple):
    """Row numbers, and how many voters each of them stands for."""

    rows: Array
    voters: Array

    @classmethod
    def counted(cls, voters: Array) -> "Part":
        return cls(np.flatnonzero(voters), voters[voters > 0].astype(float))

    def where(self, kept: Array) -> "Part":
        """Without the rows that the boolean (n,) leaves out."""
        return Part(self.rows[kept[self.rows]], self.voters[kept[self.rows]])

    def in_pieces(self) -> "Part":
        """The same voters in more rows.

        A ranker that tunes itself holds out whole rows. If a row held all voters of an answer,
        that answer would never be among those it trains on.
        """
        pieces = np.ceil(self.voters / max(1, self.voters.sum() / _MOST_PIECES)).astype(int)
        return Part(np.repeat(self.rows, pieces), np.repeat(self.voters / pieces, pieces))


def check_counts(counts: Column, n_rows: int) -> Array:
    values = as_floats(counts, "counts")
    if values.shape != (n_rows,):
        raise ValueError(f"counts must have shape ({n_rows},), got {values.shape}.")
    whole = (values >= 0) & (values <= 2**53) & (values == values.round())
    require(whole, values, "counts", "whole numbers of voters, from 0")
    return values.astype(np.int64)


class Splits(NamedTuple):
    """What is to be split. `voters` (n,) is 0 for a row that takes no part."""

    X: Table
    targets: Targets
    voters: Array
    groups: Array | None

    def folds(self, cv: Any, repeats: int, seed: int) -> list[tuple[Part, Part]]:
        """The (train, test) parts. `seed` seeds the first repeat, unless `cv` has its own."""
        later = np.random.default_rng(seed).integers(
            2**32, size=check_count(repeats, "repeats") - 1
        )
        if isinstance(cv, Real | str | None):
            return [fold for own in [seed, *later.tolist()] for fold in self._k_fold(cv, own)]
        splitter = check_cv(cv)
        shuffles = hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)
        if repeats > 1 and not shuffles:
            raise ValueError(
                "repeats needs a cv that shuffles; this one always gives the same folds."
            )
        if shuffles:
            splitter = copy.deepcopy(splitter)
            seed = seed if splitter.random_state is None else splitter.random_state
        folds: list[tuple[Part, Part]] = []
        for own in [seed, *later.tolist()]:
            if shuffles:
                splitter.random_state = own
            folds += self._by(
                splitter, names_rows=isinstance(cv, PredefinedSplit) or not hasattr(cv, "split")
            )
        return folds

    def _k_fold(self, cv: Any, seed: int) -> Iterator[tuple[Part, Part]]:
        used, total = np.flatnonzero(self.voters), self.voters.sum(dtype=float)
        count = total if self.groups is None else len(np.unique(self.groups[used]))
        if check_count(cv, "cv", 2) > count:
            unit = "rows" if self.groups is None else "groups"
            raise ValueError(f"cv is {cv}, but there are only {count:.0f} {unit}.")
        if self.groups is not None:
            splitter = GroupKFold(cv, shuffle=True, random_state=seed)
            for train, test in splitter.split(used, groups=self.groups[used]):
                yield self._whole_rows(used[train]), self._whole_rows(used[test])
        elif total > max(_MOST_VOTERS, len(used)):
            for test in np.random.default_rng(seed).multinomial(self.voters, [1 / cv] * cv).T:
                yield Part.counted(self.voters - test), Part.counted(test)
        else:
            rows = np.repeat(used, self.voters[used])
            for train, test in KFold(cv, shuffle=True, random_state=seed).split(rows):
                yield Part.counted(np.bincount(rows[train])), Part.counted(np.bincount(rows[test]))

    def _whole_rows(self, rows: Array) -> Part:
        return Part(rows, self.voters[rows].astype(float)).where(self.voters > 0)

    def _by(self, splitter: Any, names_rows: bool) -> Iterator[tuple[Part, Part]]:
        rows = np.arange(len(self.voters))
        by_voter = self.voters.max() > 1 and self.groups is None and not names_rows
        if by_voter:
            if self.voters.sum(dtype=float) > _MOST_VOTERS:
                raise ValueError(f"With more than {_MOST_VOTERS:,} voters, cv must be a number.")
            rows = np.repeat(rows, self.voters)
        # A stratified splitter gets each row's first label as its class.
        first, start, items, _ = self.targets.chains
        best = np.where(self.targets.informative, np.r_[items, 0][start[first[:-1]]], 0)
        for fold in splitter.split(take_rows(self.X, rows), best[rows], self.groups):
            units = np.arange(len(rows)) if self.groups is None else self.groups
            if len(np.intersect1d(units[fold[0]], units[fold[1]])):
                unit = "row" if self.groups is None else "group"
                raise ValueError(
                    f"cv puts a {unit} into both the training and the test rows of a fold."
                )
            train, test = (
                Part.counted(np.bincount(rows[own])) if by_voter else self._whole_rows(rows[own])
                for own in fold
            )
            if not len(train.rows):
                raise ValueError("cv gives a fold without training rows.")
            yield train, test
