"""Matches: targets that compare two labels in each row, and take the same room for any m."""

from functools import cached_property
from typing import Any

import numpy as np

from rankabstain._catalog import TIES
from rankabstain._data.chains import Chains
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_choice
from rankabstain._runtime.memory import allocate
from rankabstain._types import Array, Labels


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
        self.first, self.second, self.outcome, self.labels = first, second, outcome, labels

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
        first, second, outcome = (
            np.atleast_1d(v[key]) for v in (self.first, self.second, self.outcome)
        )
        return Matches(first, second, outcome, self.labels)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        ranks, rows = allocate(self.shape, float, "The matches as ranks"), np.arange(len(self))
        ranks[:] = np.nan
        ranks[rows, self.first] = 2 - np.ceil(self.outcome)
        ranks[rows, self.second] = 1 + np.floor(self.outcome)
        return np.asarray(ranks, dtype)

    def __repr__(self) -> str:
        draws = np.count_nonzero(self.outcome == 0.5)
        return f"Matches({len(self)} rows, {len(self.labels)} labels, {draws} draws)"

    def _as_targets(self) -> "MatchTargets":
        return MatchTargets(self)


class MatchTargets(Targets):
    """Checked matches. Only `values` and `ranks` spell out the (n, m) array."""

    ranked = True

    def __init__(self, matches: Matches, ties_count: bool = False) -> None:
        super().__init__(len(matches), matches.labels)
        self.matches, self.ties_count = matches, ties_count

    @cached_property
    def values(self) -> Array:  # type: ignore[override]
        return np.asarray(self.matches)

    @property
    def ranks(self) -> Array:  # type: ignore[override]
        return self.values

    @cached_property
    def informative(self) -> Array:
        outcome = self.matches.outcome
        return ~np.isnan(outcome) & ((outcome != 0.5) | self.ties_count)

    @cached_property
    def strict(self) -> Array:
        return np.isin(self.matches.outcome, (0, 1)) & (self.m == 2)

    @property
    def complete(self) -> Array:
        return self.informative & (self.m == 2)

    @cached_property
    def _sides(self) -> tuple[Array, Array, Array, Array]:
        """The winner and the loser of each row, and whether it was decided or drawn.

        Without a winner, the side that comes first in the labels stands in its place.
        """
        first, second, outcome = self.matches.first, self.matches.second, self.matches.outcome
        decided = (outcome == 0) | (outcome == 1)
        swap = np.where(decided, outcome == 0, first > second)
        return np.where(swap, second, first), np.where(swap, first, second), decided, outcome == 0.5

    @cached_property
    def chains(self) -> Chains:  # type: ignore[override]
        winner, loser, decided, _ = (values[self.informative] for values in self._sides)
        return Chains(
            np.arange(len(self) + 1),
            np.r_[0, 2 * self.informative.cumsum()],
            np.column_stack([winner, loser]).ravel().astype(np.uint32),
            np.column_stack([2 - decided, np.full(len(decided), 2)]).ravel().astype(np.int32),
        )

    def take(self, rows: Array | slice) -> "MatchTargets":
        return MatchTargets(self.matches[rows], self.ties_count)

    def reading(self, ties: str) -> "MatchTargets":
        counts = check_choice(ties, "ties", TIES) == "equal"
        return self if counts == self.ties_count else MatchTargets(self.matches, counts)

    def relabelled(self, labels: Labels, columns: Array | None) -> "MatchTargets":
        first, second = self.matches.first, self.matches.second
        if columns is not None:
            first, second = (np.argsort(columns).astype(np.int32)[side] for side in (first, second))
        return MatchTargets(Matches(first, second, self.matches.outcome, labels), self.ties_count)

    def aligned(self, labels: Labels, name: str) -> Targets:
        # Matches list only the labels that played, so some of the others' may be absent.
        if self.labels != labels and set(self.labels) <= set(labels):
            place = {label: j for j, label in enumerate(labels)}
            places = np.array([place[label] for label in self.labels], np.int32)
            own = self.matches
            renamed = Matches(places[own.first], places[own.second], own.outcome, labels)
            return MatchTargets(renamed, self.ties_count)
        return super().aligned(labels, name)

    def public(self) -> Matches:
        return self.matches

    def _marked(self, rows: Array | slice, which: Array) -> Array:
        winner, loser, which = self._sides[0][rows], self._sides[1][rows], which[rows]
        out = np.zeros((len(which), self.m, self.m), bool)
        out[np.arange(len(which)), winner, loser] = which
        return out

    def pairs(self, rows: Array | slice = slice(None)) -> Array:
        return self._marked(rows, self._sides[2])

    def tied(self, rows: Array | slice = slice(None)) -> Array:
        marked = self._marked(rows, self._sides[3])
        return marked | marked.swapaxes(1, 2)

    def _met(self, i: Array, j: Array, which: Array) -> Array:
        winner, loser = self._sides[:2]
        return np.where(which, winner * np.int64(self.m) + loser, -1)[:, None] == i * self.m + j

    def signs(self, i: Array, j: Array) -> Array:
        decided = self._sides[2]
        return self._met(i, j, decided).view(np.int8) - self._met(j, i, decided).view(np.int8)

    def drawn(self, i: Array, j: Array) -> Array:
        return self._met(np.minimum(i, j), np.maximum(i, j), self._sides[3] & self.ties_count)

    def condensed(self, weights: Array) -> tuple[Targets, Array]:
        own = self.matches
        # Three cells for each ordered pair: the first side lost, drew or won.
        cells = (
            (own.first * np.int64(self.m) + own.second) * 3
            + (own.outcome > 0)
            + (own.outcome > 0.5)
        )
        totals = np.bincount(cells, weights * self.informative, 3 * self.m**2).reshape(
            self.m, self.m, 3
        )
        wins, draws = totals[..., 2] + totals[..., 0].T, np.triu(totals[..., 1] + totals[..., 1].T)
        decided, first, second = np.nonzero(counts := np.array([draws, wins]))
        distinct = Matches(
            first.astype(np.int32), second.astype(np.int32), (1 + decided) / 2, self.labels
        )
        return MatchTargets(distinct, self.ties_count), counts[decided, first, second]
