"""Matches: targets that compare two labels in each row, and take the same room for any m.

`Matches` is what a user holds and passes as Y. `MatchTargets` is how the package reads it.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rankabstain._data.chains import Chains
from rankabstain._data.targets import Targets, as_signs, new_columns
from rankabstain._data.ties import Ties
from rankabstain._runtime.memory import allocate
from rankabstain._types import Array, Labels

# The outcomes of a match, as its first side sees them.
_LOST = 0
_DRAWN = 0.5
_WON = 1


class Matches:
    """The result of `rankings.from_matches`.

    It stands for ranks of shape (n, m) in which each row observes two labels, and ``np.asarray``
    gives those. It has a length, and rows can be selected by a slice, a mask or their numbers.

    Attributes
    ----------
    first, second : ndarray of shape (n,)
        Each side's position in `labels`.
    outcome : ndarray of shape (n,)
        1 if the first side won, 0.5 for a draw, 0 if it lost, and NaN without a result.
    labels : tuple of m names
    """

    ndim = 2

    def __init__(self, first: Array, second: Array, outcome: Array, labels: Labels) -> None:
        self.first = first
        self.second = second
        self.outcome = outcome
        self.labels = labels

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def shape(self) -> tuple[int, int]:
        """(n, m)."""
        return len(self), len(self.labels)

    def __getitem__(self, key: Any) -> "Matches":
        if isinstance(key, tuple):
            # Scikit-learn selects rows with `[rows, ...]`.
            if len(key) != 2 or not (key[1] is Ellipsis or np.all(key[1] == slice(None))):
                raise IndexError("Matches take one index. For single ranks use np.asarray.")
            key = key[0]
        return type(self)(
            np.atleast_1d(self.first[key]),
            np.atleast_1d(self.second[key]),
            np.atleast_1d(self.outcome[key]),
            self.labels,
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        ranks = allocate(self.shape, float, "The matches as ranks")
        ranks[:] = np.nan
        rows = np.arange(len(self))
        # A side has rank 2 if it lost, and else rank 1. Without a result, both stay NaN.
        ranks[rows, self.first] = 2 - np.ceil(self.outcome)
        ranks[rows, self.second] = 1 + np.floor(self.outcome)
        return np.asarray(ranks, dtype)

    def __repr__(self) -> str:
        draws = np.count_nonzero(self.outcome == _DRAWN)
        return f"Matches({len(self)} rows, {len(self.labels)} labels, {draws} draws)"

    def _as_targets(self) -> "MatchTargets":
        """What `check_targets` makes of these matches."""
        return MatchTargets(self)


class Chances(Matches):
    """Matches whose weights are chances of winning, and so do not say how many were played."""


class _Results(NamedTuple):
    """How each of n matches ended. All four arrays have the shape (n,).

    Where there is no winner, the side that comes first in the labels stands in as the `winner`.
    """

    winner: Array
    loser: Array
    decided: Array
    drawn: Array


class MatchTargets(Targets):
    """Checked matches. Only `values` and `ranks` spell out the (n, m) array."""

    ranked = True

    def __init__(self, matches: Matches, ties_count: bool = False) -> None:
        super().__init__(len(matches), matches.labels)
        self.matches = matches
        self.ties_count = ties_count

    @cached_property
    def _results(self) -> _Results:
        """The matches by winner and loser, instead of by first and second side."""
        first = self.matches.first
        second = self.matches.second
        outcome = self.matches.outcome
        decided = (outcome == _LOST) | (outcome == _WON)
        second_leads = np.where(decided, outcome == _LOST, first > second)
        return _Results(
            winner=np.where(second_leads, second, first),
            loser=np.where(second_leads, first, second),
            decided=decided,
            drawn=outcome == _DRAWN,
        )

    @cached_property
    def values(self) -> Array:  # type: ignore[override]
        return np.asarray(self.matches)

    @property
    def ranks(self) -> Array:  # type: ignore[override]
        return self.values

    @cached_property
    def chains(self) -> Chains:  # type: ignore[override]
        # Each row has one chain: of its two sides if it is informative, and else an empty one.
        kept = self.informative
        results = self._results
        items = np.column_stack([results.winner[kept], results.loser[kept]])
        # In a draw both sides are one tie, which ends after the second.
        group_end = np.full(items.shape, 2, np.int32)
        group_end[:, 0] = np.where(results.decided[kept], 1, 2)
        return Chains(
            first=np.arange(len(self) + 1),
            start=np.r_[0, 2 * kept.cumsum()],
            items=items.ravel().astype(np.uint32),
            group_end=group_end.ravel(),
        )

    def take(self, rows: Array | slice) -> "MatchTargets":
        return MatchTargets(self.matches[rows], self.ties_count)

    def relabelled(self, labels: Labels, columns: Array | None) -> "MatchTargets":
        if columns is not None:
            return self._renumbered(labels, new_columns(columns, self.m))
        old = self.matches
        return MatchTargets(Matches(old.first, old.second, old.outcome, labels), self.ties_count)

    def aligned(self, labels: Labels, name: str) -> Targets:
        # Matches list only the labels that played, so it is no fault if `labels` has more.
        if self.labels != labels and set(self.labels) <= set(labels):
            column_of = {label: j for j, label in enumerate(labels)}
            new_column = np.array([column_of[label] for label in self.labels], np.int32)
            return self._renumbered(labels, new_column)
        return super().aligned(labels, name)

    def _renumbered(self, labels: Labels, new_column: Array) -> "MatchTargets":
        """The same matches among `labels`, where the old label j is at ``new_column[j]``."""
        old = self.matches
        matches = Matches(new_column[old.first], new_column[old.second], old.outcome, labels)
        return MatchTargets(matches, self.ties_count)

    def _with_ties(self, ties: Ties) -> "MatchTargets":
        if ties.are_outcomes == self.ties_count:
            return self
        return MatchTargets(self.matches, ties.are_outcomes)

    def condensed(self, weights: Array) -> tuple[Targets, Array]:
        """One row for each result that occurs, "i beats j" or "i and j draw", and its weight."""
        m = self.m
        matches = self.matches
        # Sum the weights in three cells for each ordered pair: the first side lost, drew or won.
        # Twice the outcome numbers those cells. A match that says nothing adds no weight.
        result = np.where(self.informative, 2 * matches.outcome, 0).astype(np.int8)
        cells = 3 * self._pair_numbers(matches.first, matches.second) + result
        totals = np.bincount(cells, np.where(self.informative, weights, 0), 3 * m * m)
        lost, drew, won = np.moveaxis(totals.reshape(m, m, 3), 2, 0)

        # Which side came first no longer matters: layer 0 has the draws, and layer 1 the wins.
        counts = np.array([np.triu(drew + drew.T), won + lost.T])
        is_win, first, second = np.nonzero(counts)
        outcome = np.where(is_win, _WON, _DRAWN)
        distinct = Matches(first.astype(np.int32), second.astype(np.int32), outcome, self.labels)
        return MatchTargets(distinct, self.ties_count), counts[is_win, first, second]

    def public(self) -> Matches:
        return self.matches

    def pairs(self, rows: Array | slice = slice(None)) -> Array:
        return self._mark(rows, self._results.decided)

    def tied(self, rows: Array | slice = slice(None)) -> Array:
        one_way = self._mark(rows, self._results.drawn)
        return one_way | one_way.swapaxes(1, 2)

    def _mark(self, rows: Array | slice, counted: Array) -> Array:
        """Boolean (rows, m, m): true at (winner, loser) in each match that is `counted` (n,)."""
        winner = self._results.winner[rows]
        loser = self._results.loser[rows]
        marked = np.zeros((len(winner), self.m, self.m), bool)
        marked[np.arange(len(winner)), winner, loser] = counted[rows]
        return marked

    def signs(self, i: Array, j: Array) -> Array:
        decided = self._results.decided
        return as_signs(self._met(i, j, decided), self._met(j, i, decided))

    def drawn(self, i: Array, j: Array) -> Array:
        counted = self._results.drawn & self.ties_count
        return self._met(np.minimum(i, j), np.maximum(i, j), counted)

    def _met(self, i: Array, j: Array, counted: Array) -> Array:
        """Boolean (n, len(i)): the match is `counted`, with i as its winner and j as its loser."""
        played = self._pair_numbers(self._results.winner, self._results.loser)
        played = np.where(counted, played, -1)
        return played[:, None] == self._pair_numbers(i, j)

    def _pair_numbers(self, i: Array, j: Array) -> Array:
        """One number for each ordered pair of labels, in 64 bits because m² may not fit in 32."""
        return i * np.int64(self.m) + j

    @cached_property
    def informative(self) -> Array:
        outcome = self.matches.outcome
        has_result = ~np.isnan(outcome)
        if self.ties_count:
            return has_result
        return has_result & (outcome != _DRAWN)

    # A match covers all labels only if there are just two.

    @cached_property
    def strict(self) -> Array:
        return np.isin(self.matches.outcome, (_LOST, _WON)) & (self.m == 2)

    @property
    def complete(self) -> Array:
        return self.informative & (self.m == 2)
