"""Weak preference, split into strict preference, conflict and ignorance."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rankabstain._data.tables import names_of, rows_like_columns
from rankabstain._data.validation import as_floats, check_choice, check_labels, require
from rankabstain._types import Array, Table
from rankabstain.thresholding import threshold as make_order

if TYPE_CHECKING:
    import networkx as nx

# The ways to split a pair's two weak preferences. `PreferenceStructure` gives their formulas.
DECOMPOSITIONS = ("interval", "product")


class PreferenceStructure:
    """What is known about each pair of labels, and why the rest is not.

    For i ≠ j, ``strict[i, j] + strict[j, i] + conflict[i, j] + ignorance[i, j]`` is 1. A batch has
    a length and can be indexed.

    Parameters
    ----------
    weak : array of shape (n, m, m) or (m, m)
        The degree r to which label i is at least as good as label j.
    labels : sequence of m names, optional
        By default the names that the input carries, or else 0..m-1.
    decomposition : {"interval", "product"}
        Conflict and ignorance are 2 r r' and 1 - r - r', or r r' and (1 - r)(1 - r').

    Attributes
    ----------
    weak, strict, conflict, ignorance : ndarrays of that shape
    labels : tuple of m names

    References
    ----------
    Hüllermeier and Brinker, "Learning valued preference structures for solving classification
    problems", Fuzzy Sets and Systems, 2008.

    Examples
    --------
    >>> s = PreferenceStructure([[1, 0.5], [0.25, 1]])
    >>> [float(part[0, 1]) for part in (s.strict, s.conflict, s.ignorance)]
    [0.375, 0.25, 0.25]
    """

    def __init__(
        self, weak: Table, labels: Iterable[Hashable] | None = None, decomposition: str = "interval"
    ) -> None:
        self.weak = as_floats(rows_like_columns(weak), "weak")
        if self.weak.ndim not in (2, 3) or self.weak.shape[-1] != self.weak.shape[-2]:
            raise ValueError(f"weak must have shape (m, m) or (n, m, m), got {self.weak.shape}.")
        require((self.weak >= 0) & (self.weak <= 1), self.weak, "weak", "between 0 and 1")
        if labels is None:
            labels = names_of(weak)
        self.labels = check_labels(labels, self.weak.shape[-1])
        self.decomposition = check_choice(decomposition, "decomposition", DECOMPOSITIONS)
        self._diagonal = np.eye(len(self.labels), dtype=bool)
        # This is r' in the formulas: the degree to which j is at least as good as i.
        self._reverse = self.weak.swapaxes(-1, -2)
        if decomposition == "interval":
            # Ignorance is 1 - r - r', which may be negative only by rounding.
            valid = self._diagonal | (self.weak + self._reverse <= 1 + 1e-9)
            require(valid, self.weak, "weak", "at most 1 minus its mirror image for an interval")

    @cached_property
    def strict(self) -> Array:
        """The evidence is for i and against j."""
        return np.where(self._diagonal, 0, self.weak * (1 - self._reverse))

    @cached_property
    def conflict(self) -> Array:
        """There is evidence for both, which more data would not remove."""
        conflict = self.weak * self._reverse
        if self.decomposition == "interval":
            conflict = 2 * conflict
        return np.where(self._diagonal, 1, conflict)

    @cached_property
    def ignorance(self) -> Array:
        """There is evidence for neither, which more data could supply."""
        if self.decomposition == "interval":
            ignorance = np.maximum(1 - (self.weak + self._reverse), 0)
        else:
            ignorance = (1 - self.weak) * (1 - self._reverse)
        return np.where(self._diagonal, 0, ignorance)

    def __len__(self) -> int:
        if self.weak.ndim == 2:
            raise TypeError("A single structure has no length and no index; only a batch has.")
        return len(self.weak)

    def __getitem__(self, key: Any) -> "PreferenceStructure":
        # Going through the row numbers keeps the key from reaching the axes of the labels.
        rows = np.arange(len(self))[key]
        return PreferenceStructure(self.weak[rows], self.labels, self.decomposition)

    def to_networkx(self, threshold: float = 0.8, reduce: bool = True) -> "nx.DiGraph":
        """The graph of one instance's order, with the reasons for what it leaves open.

        ``graph.graph["open"]`` is an undirected graph of the open pairs. Its edges, and those of
        the order, carry ``conflict`` and ``ignorance``.

        Parameters
        ----------
        threshold : float
            A comparison is asserted if its value exceeds this.
        reduce : bool
            Leave out the edges that others imply, which gives the Hasse diagram.

        Examples
        --------
        >>> graph = PreferenceStructure([[1, 0.5], [0.25, 1]], "AB").to_networkx()
        >>> graph.graph["open"].edges["A", "B"]
        {'conflict': 0.25, 'ignorance': 0.25}
        """
        import networkx as nx

        if self.weak.ndim == 3:
            raise ValueError("A graph is of one instance: use structure[k].to_networkx().")
        order = make_order(self.strict, threshold, self.labels)
        graph = order.to_networkx(reduce)
        graph.graph["open"] = nx.Graph(order.incomparable())
        self._add_reasons(graph)
        self._add_reasons(graph.graph["open"])
        return graph

    def _add_reasons(self, graph: "nx.Graph") -> None:
        """Give each edge between two labels their conflict and ignorance."""
        for first, second, attributes in graph.edges(data=True):
            i = self.labels.index(first)
            j = self.labels.index(second)
            attributes["conflict"] = float(self.conflict[i, j])
            attributes["ignorance"] = float(self.ignorance[i, j])

    def __repr__(self) -> str:
        return f"PreferenceStructure(shape={self.weak.shape}, decomposition={self.decomposition!r})"
