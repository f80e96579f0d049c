"""A finished leaderboard: its table, its order, its effects and its segments."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from rankabstain._relations.batches import Stored
from rankabstain._structure import PreferenceStructure
from rankabstain._types import Array, Labels
from rankabstain.orders import PartialOrder


def effects_table(names: list[Hashable], estimates: Array, errors: Array) -> pd.DataFrame:
    """The table of `Leaderboard.effects`."""
    index = pd.Index(names, object, name="effect", tupleize_cols=False)
    return pd.DataFrame({"estimate": estimates, "standard_error": errors}, index)


def order_of(matrix: Array, log_worths: Array, labels: Labels) -> PartialOrder:
    """The order of a closed (m, m) matrix, whose edges carry the fitted chances."""
    chances = Stored(expit(log_worths[:, None] - log_worths)[None], labels)
    order = PartialOrder._trusted(matrix, labels, np.nan, chances, 0)
    order._estimates = log_worths
    return order


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """The result of `leaderboard`.

    Attributes
    ----------
    table : DataFrame
        A row for each label, best first: ``log_worth``, with mean 0; its ``standard_error``, the
        larger of the two below; the ``best_rank`` and ``worst_rank`` that `order` leaves it; and
        the number of its ``comparisons``.
    order : PartialOrder
        The differences that are established, all at once. The value of a graph's edge is the
        fitted chance that its better label wins a comparison that is not drawn.
    structure : PreferenceStructure
        Conflict and ignorance about such a comparison, for each pair.
    covariance : DataFrame of shape (m, m)
        Of the log-worths, if the model is right and the rows are independent.
    robust_covariance : DataFrame of shape (m, m)
        The same, estimated from the scatter of the rows or of the groups.
    tie : float
        Davidson's ν: two equal labels draw with the chance ν / (2 + ν). It is 0 without draws.
    confidence : float
    effects : DataFrame
        The ``estimate`` and the ``standard_error`` of "advantage" and of each covariate, in
        log-worth for the first side. They are NaN in a segment that cannot measure them.
    segments : dict of Leaderboard
        With `by`, a board for each segment, of the labels that occur in it.
    reversals : DataFrame
        A row for each pair that is established both ways. The label ``better`` leads ``worse`` on
        this board, and ``overall`` says whether that is established. ``holds_in`` lists the
        segments that establish it, and ``reversed_in`` those that establish the opposite.

    Examples
    --------
    >>> import rankabstain as ra
    >>> board = ra.leaderboard([[1, 2], [2, 1]], sample_weight=[5800, 4200])
    >>> board.order.pairs(), round(float(board.structure.conflict[0, 1]), 2)
    ([(0, 1)], 0.47)
    """

    table: pd.DataFrame
    order: PartialOrder
    covariance: pd.DataFrame
    robust_covariance: pd.DataFrame
    tie: float
    confidence: float
    _weak: Array
    _sampled: bool = False
    effects: pd.DataFrame = field(default_factory=lambda: effects_table([], np.ones(0), np.ones(0)))
    segments: dict[Hashable, "Leaderboard"] = field(default_factory=dict)

    @cached_property
    def structure(self) -> PreferenceStructure:
        """Conflict and ignorance for each pair, in the order of ``order.labels``."""
        return PreferenceStructure(self._weak, self.order.labels)

    @cached_property
    def reversals(self) -> pd.DataFrame:
        """The pairs that one board establishes one way, and another the other way."""
        # With the labels best first, the pairs above the diagonal are (better, worse).
        labels = self.table.index
        overall = self._matrix_of(labels)
        somewhere = overall.copy()
        places = {}
        for name, board in self.segments.items():
            places[name] = board._places_of(labels)
            known = np.flatnonzero(places[name] >= 0)
            somewhere[np.ix_(known, known)] |= board._matrix_of(labels[known])
        better, worse = np.nonzero(np.triu(somewhere & somewhere.T))

        holds_in: list[list[Hashable]] = [[] for _ in better]
        reversed_in: list[list[Hashable]] = [[] for _ in better]
        for name, board in self.segments.items():
            i = places[name][better]
            j = places[name][worse]
            has_both = (i >= 0) & (j >= 0)
            for pair in np.flatnonzero(has_both & board.order.matrix[i, j]):
                holds_in[pair].append(name)
            for pair in np.flatnonzero(has_both & board.order.matrix[j, i]):
                reversed_in[pair].append(name)
        table = pd.DataFrame({"better": labels[better], "worse": labels[worse]})
        table["overall"] = overall[better, worse]
        table["holds_in"] = pd.Series(holds_in, dtype=object)
        table["reversed_in"] = pd.Series(reversed_in, dtype=object)
        return table

    def _places_of(self, labels: pd.Index) -> Array:
        """Where these labels are in `order`, or -1 for one that is not."""
        return self.covariance.index.get_indexer(labels)

    def _matrix_of(self, labels: pd.Index) -> Array:
        """The order's matrix among these of its labels."""
        places = self._places_of(labels)
        return self.order.matrix[np.ix_(places, places)]

    def _only_labels_with(self, comparisons: float) -> Self:
        """The same fit without the labels of fewer comparisons. Ranks are among those that stay.

        A segment loses the labels that are thin in it, and is left out if none stays.
        """
        table = self.table[self.table.comparisons >= comparisons].copy()
        kept = np.sort(self._places_of(table.index))
        labels = self.covariance.index[kept]
        pairs = np.ix_(kept, kept)
        names = tuple(self.order.labels[j] for j in kept)
        order = order_of(self.order.matrix[pairs], table.log_worth[labels].to_numpy(), names)
        table[["best_rank", "worst_rank"]] = pd.DataFrame(order.position_ranges(), labels)
        segments = {
            name: board._only_labels_with(comparisons)
            for name, board in self.segments.items()
            if board.table.comparisons.max() >= comparisons
        }
        return replace(
            self,
            table=table,
            order=order,
            covariance=self.covariance.iloc[kept, kept],
            robust_covariance=self.robust_covariance.iloc[kept, kept],
            _weak=self._weak[pairs],
            segments=segments,
        )

    def plot(self, ax: Any = None, *, kind: str = "auto") -> Any:
        """Draw each log-worth's own interval, and `order` beside them in the same rows.

        Parameters
        ----------
        ax : matplotlib axes, or a sequence of two, optional
            Where to draw. One is divided in two. By default a new figure.
        kind : {"auto", "hasse", "matrix"}
            How the order is drawn, as in `PartialOrder.plot`. Here "auto" is the Hasse diagram up
            to 6 labels.

        Returns
        -------
        ndarray of the two axes
        """
        from rankabstain._drawing import intervals

        return intervals.draw(self.table, self.confidence, self.order, kind, ax)

    def __repr__(self) -> str:
        m = len(self.table)
        ordered = f"{self.order.matrix.sum()} of {m * (m - 1) // 2} pairs ordered"
        # Pandas' own choice would drop the columns of the ranks to make room for long names.
        table = self.table.round(3).to_string(max_rows=60, min_rows=30)
        lines = [f"Leaderboard({ordered} at confidence {self.confidence})", table]
        if len(self.effects):
            lines.append(self.effects.round(3))
        if self.segments:
            lines.append(f"segments: {len(self.segments)}, reversals: {len(self.reversals)}")
        return "\n".join(map(str, lines))
