"""Strict partial orders over labels, single and in batches."""

from collections.abc import Hashable, Iterable, Iterator
from importlib.util import find_spec
from io import BytesIO
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from rankabstain._data.cells import quoted
from rankabstain._data.tables import names_of, rows_like_columns
from rankabstain._data.validation import check_count, check_labels, require
from rankabstain._relations.batches import Relations
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array, Labels, Table

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes

__all__ = ["PartialOrder", "PartialOrders"]


def _two_steps(matrix: Array) -> Array:
    steps = matrix.astype(np.float32)
    return steps @ steps > 0


def _carried_names(matrix: Table) -> Iterable[Hashable] | None:
    """The label names of a named array, or of the orders in a list."""
    if not isinstance(matrix, list | tuple):
        return names_of(matrix)
    names = {part.labels for part in matrix if isinstance(part, PartialOrder)}
    if len(names) > 1:
        raise ValueError("orders must all have the same labels, in the same sequence.")
    return names.pop() if names else None


class _Orders:
    """What one order and a batch have in common. Shapes gain a leading n in a batch."""

    matrix: Array
    labels: Labels
    threshold: Any
    _ndim: int
    # The relations that were thresholded, and which of them belongs to each order.
    _source: Relations | None = None
    _rows: Any = None

    def __init__(self, matrix: Table, labels: Iterable[Hashable] | None = None) -> None:
        given = np.asarray(rows_like_columns(matrix))
        if given.ndim != self._ndim or given.shape[-1] != given.shape[-2]:
            wanted = "(m, m)" if self._ndim == 2 else "(n, m, m)"
            raise ValueError(f"matrix must have shape {wanted}, got {given.shape}.")
        require((given == 0) | (given == 1), given, "matrix", "boolean")
        self.matrix = given.astype(bool)
        m = given.shape[-1]
        batch = self.matrix.reshape(-1, m, m)
        for rows in chunks(len(batch), m * m):
            block = batch[rows]
            broken = (block & block.swapaxes(1, 2)) | (_two_steps(block) & ~block)
            if broken.any():
                raise ValueError(
                    f"matrix: order {rows.start + np.argwhere(broken)[0, 0]} has a cycle or is not "
                    "transitive. `threshold` makes a partial order of any relation."
                )
        self.matrix.flags.writeable = False
        self.labels = check_labels(_carried_names(matrix) if labels is None else labels, m)
        self.threshold = np.full(given.shape[:-2], np.nan)[()]

    @classmethod
    def _trusted(
        cls, matrix: Array, labels: Labels, used: Any, source: Relations | None, rows: Any = None
    ) -> Self:
        self = cls.__new__(cls)
        matrix.flags.writeable = False
        self.matrix, self.labels, self.threshold = matrix, labels, used
        self._source, self._rows = source, rows
        return self

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.matrix, dtype) if copy else np.asarray(self.matrix, dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Orders):
            return NotImplemented
        return self.labels == other.labels and np.array_equal(self.matrix, other.matrix)

    def position_ranges(self) -> Array:
        """The best and the worst position, from 1, that each label can still take.

        Returns
        -------
        ndarray of shape (m, 2), or (n, m, 2) for a batch

        Examples
        --------
        >>> PartialOrder([[0, 1, 0], [0, 0, 0], [0, 0, 0]]).position_ranges().tolist()
        [[1, 2], [2, 3], [1, 3]]
        """
        best = 1 + self.matrix.sum(axis=-2)
        return np.stack([best, len(self.labels) - self.matrix.sum(axis=-1)], axis=-1)

    def _top(self, k: int, certain: bool) -> Array:
        return self.position_ranges()[..., int(certain)] <= check_count(k, "k")


class PartialOrder(_Orders):
    """A strict partial order: the comparisons that are asserted for one instance.

    Parameters
    ----------
    matrix : boolean array of shape (m, m)
        Whether label i precedes label j. It must be transitive and free of cycles.
    labels : sequence of m names, optional
        By default the names that the input carries, or else 0..m-1.

    Attributes
    ----------
    matrix : read-only boolean ndarray of shape (m, m)
    labels : tuple of m names
    threshold : float
        The threshold that was used; NaN for an order that did not come from `threshold`.

    Examples
    --------
    >>> order = PartialOrder([[0, 1, 1], [0, 0, 0], [0, 0, 0]], labels=["tea", "milk", "rum"])
    >>> print(order)
    tea > milk, tea > rum
    >>> order.maximal(), order.incomparable()
    (['tea'], [('milk', 'rum')])
    """

    _ndim = 2
    threshold: float

    def _named(self, marked: Array) -> list[tuple[Hashable, Hashable]]:
        return [(self.labels[i], self.labels[j]) for i, j in np.argwhere(marked)]

    def _values(self) -> Array:
        """The (m, m) relation that was thresholded, which must have been kept."""
        assert self._source is not None
        return self._source._block(slice(self._rows, self._rows + 1))[0]

    def _covers(self) -> Array:
        return self.matrix & ~_two_steps(self.matrix)

    def pairs(self) -> list[tuple[Hashable, Hashable]]:
        """Every asserted comparison, as (better, worse)."""
        return self._named(self.matrix)

    def incomparable(self) -> list[tuple[Hashable, Hashable]]:
        """Every pair that is left open, once."""
        return self._named(np.triu(~(self.matrix | self.matrix.T), 1))

    def maximal(self) -> list[Hashable]:
        """The labels that may be best: nothing is asserted to precede them."""
        return self.top_k(1)

    def top_k(self, k: int, certain: bool = False) -> list[Hashable]:
        """The labels that may be among the best k or, if `certain`, that must be.

        Parameters
        ----------
        k : int
            How many labels are on the shortlist.
        certain : bool
            List the labels that must be among them, instead of those that may be.
        """
        return [self.labels[i] for i in np.flatnonzero(self._top(k, certain))]

    def to_networkx(self, reduce: bool = True) -> "nx.DiGraph":
        """A graph with a node for every label and edges from better to worse.

        Parameters
        ----------
        reduce : bool
            Leave out the edges that others imply, which gives the Hasse diagram.

        Returns
        -------
        networkx.DiGraph
            If the values were kept, each edge has its ``value``, and ``from_closure`` says that
            transitivity added it although that value does not exceed the threshold.

        Examples
        --------
        >>> import rankabstain as ra
        >>> list(ra.threshold([[0, .9], [.1, 0]], 0.8, "AB").to_networkx().edges(data=True))
        [('A', 'B', {'value': 0.9, 'from_closure': False})]
        """
        import networkx as nx

        graph = nx.DiGraph(threshold=float(self.threshold))
        graph.add_nodes_from(self.labels)
        values = None if self._source is None else self._values()
        for i, j in np.argwhere(self._covers() if reduce else self.matrix):
            known = {}
            if values is not None:
                value = float(values[i, j])
                known = {"value": value, "from_closure": value <= self.threshold}
            graph.add_edge(self.labels[i], self.labels[j], **known)
        return graph

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the Hasse diagram, best labels on top, on `ax` or a new figure; return the axes.

        Parameters
        ----------
        ax : matplotlib axes, optional
            Where to draw. By default a new figure.
        """
        from rankabstain._drawing.hasse import draw

        return draw(self._covers(), self.labels, ax)

    def _repr_png_(self) -> bytes | None:
        if find_spec("matplotlib") is None:
            return None
        from rankabstain._drawing.hasse import figure

        image = BytesIO()
        figure(self._covers(), self.labels).savefig(image, format="png", dpi=100)
        return image.getvalue()

    def _parts(self) -> list[str]:
        """The Hasse diagram as chains, and then the labels that it leaves alone."""
        covers, depth = self._covers(), self.matrix.sum(axis=0)
        chains = []
        while covers.any():
            path = [min(np.flatnonzero(covers.any(axis=1)), key=lambda i: depth[i])]
            while covers[path[-1]].any():
                path.append(covers[path[-1]].argmax())
                covers[path[-2], path[-1]] = False
            chains.append(" > ".join(quoted(self.labels[i]) for i in path))
        alone = np.flatnonzero(~(self.matrix | self.matrix.T).any(axis=0))
        parts = [", ".join(chains)] if chains else []
        if len(alone):
            parts.append("unordered: " + ", ".join(quoted(self.labels[i]) for i in alone))
        return parts

    def __str__(self) -> str:
        return "; ".join(self._parts())

    def __repr__(self) -> str:
        used = "" if np.isnan(self.threshold) else f"; threshold={self.threshold:.6g}"
        return f"PartialOrder({self}{used})"


class PartialOrders(_Orders):
    """A batch of strict partial orders. It has a length, and can be indexed and iterated.

    Parameters
    ----------
    matrix : boolean array of shape (n, m, m)
        Whether label i precedes label j. Each order must be transitive and free of cycles.
    labels : sequence of m names, optional
        By default the names that the input carries, or else 0..m-1.

    Attributes
    ----------
    matrix : read-only boolean ndarray of shape (n, m, m)
        Also given by ``np.asarray(orders)``.
    labels : tuple of m names
    threshold : ndarray of shape (n,)
        The threshold used for each order, which a cycle may have raised.

    Examples
    --------
    >>> import rankabstain as ra
    >>> orders = ra.threshold(ra.PlackettLuce([[9, 1, 1], [1, 1, 1]]), 0.8, labels="ABC")
    >>> print(orders[0])
    A > B, A > C
    >>> orders.maximal()
    array([[ True, False, False],
           [ True,  True,  True]])
    """

    _ndim = 3
    threshold: Array

    def __len__(self) -> int:
        return len(self.matrix)

    @property
    def shape(self) -> tuple[int, ...]:
        """(n, m, m)."""
        return self.matrix.shape

    def __iter__(self) -> Iterator[PartialOrder]:
        return (self[k] for k in range(len(self)))

    def _source_rows(self) -> Array:
        if self._rows is None:
            self._rows = np.arange(len(self))
        return self._rows

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            if key[1:] != (Ellipsis,):  # Scikit-learn selects rows with `[rows, ...]`.
                raise IndexError("Orders take one index. For single entries use `.matrix`.")
            key = key[0]
        rows, used = self._source_rows()[key], self.threshold[key]
        if np.ndim(rows):
            return PartialOrders._trusted(self.matrix[key], self.labels, used, self._source, rows)
        return PartialOrder._trusted(self.matrix[key], self.labels, float(used), self._source, rows)

    def maximal(self) -> Array:
        """Boolean (n, m): the labels that may be best."""
        return self.top_k(1)

    def top_k(self, k: int, certain: bool = False) -> Array:
        """Boolean (n, m): the labels that may be among the best k or, if `certain`, must be.

        Parameters
        ----------
        k : int
            How many labels are on the shortlist.
        certain : bool
            List the labels that must be among them, instead of those that may be.
        """
        return self._top(k, certain)

    def to_frame(self) -> pd.DataFrame:
        """One line for each asserted comparison.

        Returns
        -------
        DataFrame
            Columns ``row``, ``better``, ``worse`` and, if the values were kept, ``value`` and
            ``from_closure``. An empty order has no line.

        Examples
        --------
        >>> import rankabstain as ra
        >>> ra.threshold([[[0, .9], [.1, 0]]], 0.8, "AB").to_frame()
           row better worse  value  from_closure
        0    0      A     B    0.9         False
        """
        row, i, j = np.nonzero(self.matrix)
        names = np.fromiter(self.labels, object, len(self.labels))
        frame = pd.DataFrame({"row": row, "better": names[i], "worse": names[j]})
        if self._source is not None:
            origin, values = self._source_rows()[row], np.empty(len(row))
            by_origin = np.argsort(origin, kind="stable")
            ascending = origin[by_origin]
            for part in self._source._chunks():
                lines = by_origin[slice(*np.searchsorted(ascending, [part.start, part.stop]))]
                if len(lines):
                    block = self._source._block(part)
                    values[lines] = block[origin[lines] - part.start, i[lines], j[lines]]
            frame["value"], frame["from_closure"] = values, values <= self.threshold[row]
        return frame

    def __repr__(self) -> str:
        lines = [f"PartialOrders({len(self)} orders of {len(self.labels)} labels)"]
        lines += [f"{k}: {self[k]}" for k in range(min(len(self), 5))]
        return "\n".join(lines + ["..."] * (len(self) > 5))
