"""Targets of which only some pairs count, toward the error and the completeness alike."""

from functools import cached_property

import numpy as np

from rankabstain._data.chains import Chains
from rankabstain._data.targets import Targets
from rankabstain._data.ties import Ties
from rankabstain._types import Array, Labels, Table


class Selection(Targets):
    """The pairs of two labels on offer, of which at least one is in focus.

    It is a truth to score against. `ranks`, `values` and `chains` cannot leave out single pairs,
    so they hold all the labels on offer.

    Attributes
    ----------
    inner : Targets
        Without the labels that are not on offer.
    offered : boolean ndarray of shape (n, m)
    focus : boolean ndarray of shape (m,)
    """

    offered: Array

    def __init__(self, inner: Targets, offered: Array, focus: Array) -> None:
        super().__init__(len(inner), inner.labels)
        self.inner = inner
        self.offered = offered
        self.focus = focus
        self.ranked = inner.ranked
        self.ties_count = inner.ties_count
        self._pairs_in_focus = (focus[:, None] | focus) & ~np.eye(self.m, dtype=bool)

    @cached_property
    def values(self) -> Array:  # type: ignore[override]
        return self.inner.values

    @cached_property
    def ranks(self) -> Array:  # type: ignore[override]
        return self.inner.ranks

    @cached_property
    def chains(self) -> Chains:  # type: ignore[override]
        return self.inner.chains

    def take(self, rows: Array | slice) -> "Selection":
        return Selection(self.inner.take(rows), self.offered[rows], self.focus)

    def relabelled(self, labels: Labels, columns: Array | None) -> "Selection":
        inner = self.inner.relabelled(labels, columns)
        if columns is None:
            return Selection(inner, self.offered, self.focus)
        return Selection(inner, self.offered[:, columns], self.focus[columns])

    def _with_ties(self, ties: Ties) -> "Selection":
        return Selection(self.inner.reading(ties), self.offered, self.focus)

    def public(self) -> Table:
        return self.inner.public()

    def pairs(self, rows: Array | slice = slice(None)) -> Array:
        return self.inner.pairs(rows) & self._pairs_in_focus

    def tied(self, rows: Array | slice = slice(None)) -> Array:
        return self.inner.tied(rows) & self._pairs_in_focus

    def signs(self, i: Array, j: Array) -> Array:
        return self.inner.signs(i, j) * self._pairs_in_focus[i, j]

    def drawn(self, i: Array, j: Array) -> Array:
        return self.inner.drawn(i, j) & self._pairs_in_focus[i, j]

    def only_counted(self, block: Array, rows: Array | slice, other: float = 0) -> Array:
        offered = self.offered[rows]
        counts = offered[:, :, None] & offered[:, None] & self._pairs_in_focus
        return np.where(counts, block, block.dtype.type(other))

    @cached_property
    def n_counted(self) -> Array:
        on_offer = self.offered.sum(axis=1)
        out_of_focus = (self.offered & ~self.focus).sum(axis=1)
        return (on_offer * (on_offer - 1) - out_of_focus * (out_of_focus - 1)) // 2

    @property
    def complete(self) -> Array:
        is_observed = ~(np.isnan(self.ranks) & self.offered).any(axis=1)
        if self.ties_count:
            return np.asarray(is_observed)
        has_tie = (np.diff(np.sort(self.ranks, axis=1), axis=1) == 0).any(axis=1)
        return np.asarray(is_observed & ~has_tie)


def selected(truth: Targets, offered: Array | None = None, focus: Array | None = None) -> Targets:
    """The truth, narrowed to the labels `offered` (n, m) and to the pairs with one in `focus` (m,).

    None leaves out nothing.
    """
    if offered is None and focus is None:
        return truth
    if offered is None:
        offered = np.ones((len(truth), truth.m), bool)
    if focus is None:
        focus = np.ones(truth.m, bool)
    if isinstance(truth, Selection):
        offered = offered & truth.offered
        focus = focus & truth.focus
        truth = truth.inner
    return Selection(truth.only(offered), offered, focus)
