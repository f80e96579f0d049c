"""Strict partial orders over labels, single and in batches.

An order is a boolean (m, m) matrix that says whether label i precedes label j. A pair for which it
says neither is left open. Label i *covers* label j if it precedes j with no label in between. The
covers are the edges of the Hasse diagram, and imply all the rest.
"""

from collections.abc import Hashable, Iterable, Iterator
from importlib.util import find_spec
from io import BytesIO
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from rankabstain._data.tables import names_of, rows_like_columns
from rankabstain._data.validation import check_count, check_labels, require
from rankabstain._drawing import text
from rankabstain._relations.batches import Relations
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array, Labels, Table

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes

__all__ = ["PartialOrder", "PartialOrders"]

# A batch prints only its first orders, as a large data frame does.
_MOST_PRINTED = 5


def _two_steps(matrix: Array) -> Array:
    """Boolean (..., m, m): i precedes some label that precedes j."""
    # Numpy multiplies floats through BLAS, which is much faster than its loop for booleans.
    steps = matrix.astype(np.float32)
    return steps @ steps > 0


def _check_partial_orders(batch: Array) -> None:
    """Refuse a boolean (n, m, m) array unless every order is transitive and free of cycles."""
    n, m, _ = batch.shape
    for rows in chunks(n, m * m):
        block = batch[rows]
        both_ways = block & block.swapaxes(1, 2)
        implied_but_absent = _two_steps(block) & ~block
        broken = both_ways | implied_but_absent
        if broken.any():
            row = rows.start + np.argwhere(broken)[0, 0]
            raise ValueError(
                f"matrix: order {row} has a cycle or is not transitive. `threshold` makes a "
                "partial order of any relation."
            )


def _carried_names(matrix: Table) -> Iterable[Hashable] | None:
    """The label names of a named array, or of the orders in a list."""
    if not isinstance(matrix, list | tuple):
        return names_of(matrix)
    distinct = {order.labels for order in matrix if isinstance(order, PartialOrder)}
    if not distinct:
        return None
    if len(distinct) > 1:
        raise ValueError("orders must all have the same labels, in the same sequence.")
    return distinct.pop()


class _Orders:
    """What one order and a batch have in common. Shapes gain a leading n in a batch."""

    matrix: Array
    labels: Labels
    threshold: Any
    # The number of axes that `matrix` has, and its shape in words.
    _ndim: int
    _shape_in_words: str
    # The relations that were thresholded, if their values were kept.
    _source: Relations | None = None
    # Which row of those each order came from: a number, or an (n,) array for a batch. None in a
    # batch means all rows in sequence.
    _rows: Any = None

    def __init__(self, matrix: Table, labels: Iterable[Hashable] | None = None) -> None:
        array = np.asarray(rows_like_columns(matrix))
        if array.ndim != self._ndim or array.shape[-1] != array.shape[-2]:
            raise ValueError(f"matrix must have shape {self._shape_in_words}, got {array.shape}.")
        require((array == 0) | (array == 1), array, "matrix", "boolean")
        m = array.shape[-1]
        self.matrix = array.astype(bool)
        _check_partial_orders(self.matrix.reshape(-1, m, m))
        self.matrix.flags.writeable = False
        if labels is None:
            labels = _carried_names(matrix)
        self.labels = check_labels(labels, m)
        # The empty index turns the array without axes, of a single order, into a number.
        self.threshold = np.full(array.shape[:-2], np.nan)[()]

    @classmethod
    def _trusted(
        cls, matrix: Array, labels: Labels, used: Any, source: Relations | None, rows: Any = None
    ) -> Self:
        """Orders that the package made itself, without the checks and without a copy.

        `used` is their threshold. `source` and `rows` become `_source` and `_rows`.
        """
        orders = cls.__new__(cls)
        matrix.flags.writeable = False
        orders.matrix = matrix
        orders.labels = labels
        orders.threshold = used
        orders._source = source
        orders._rows = rows
        return orders

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy:
            return np.array(self.matrix, dtype)
        return np.asarray(self.matrix, dtype)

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
        n_above = self.matrix.sum(axis=-2)
        n_below = self.matrix.sum(axis=-1)
        return np.stack([1 + n_above, len(self.labels) - n_below], axis=-1)

    def _in_top(self, k: int, certain: bool) -> Array:
        """Boolean (m,): the labels that may be among the best k or, if `certain`, must be."""
        k = check_count(k, "k")
        best, worst = np.moveaxis(self.position_ranges(), -1, 0)
        if certain:
            return worst <= k
        return best <= k


class PartialOrder(_Orders):
    """A strict partial order: the comparisons that are asserted for one instance.

    It prints as chains. With more than 12 labels, chains that would be hard to read give way to a
    table of each label's possible positions. `to_string` always gives the chains.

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
    _shape_in_words = "(m, m)"
    threshold: float
    # A leaderboard's (m,) log-worths, by which texts and pictures then list the labels.
    _estimates: Array | None = None

    def _named_pairs(self, marked: Array) -> list[tuple[Hashable, Hashable]]:
        """The names of the pairs that a boolean (m, m) array marks."""
        return [(self.labels[i], self.labels[j]) for i, j in np.argwhere(marked)]

    def _values(self) -> Array:
        """The (m, m) relation that was thresholded, which must have been kept."""
        assert self._source is not None
        return self._source._block(slice(self._rows, self._rows + 1))[0]

    def _covers(self) -> Array:
        """Boolean (m, m): the edges of the Hasse diagram, as a new array."""
        return self.matrix & ~_two_steps(self.matrix)

    def pairs(self) -> list[tuple[Hashable, Hashable]]:
        """Every asserted comparison, as (better, worse)."""
        return self._named_pairs(self.matrix)

    def incomparable(self) -> list[tuple[Hashable, Hashable]]:
        """Every pair that is left open, once."""
        comparable = self.matrix | self.matrix.T
        return self._named_pairs(np.triu(~comparable, 1))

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
        return [self.labels[i] for i in np.flatnonzero(self._in_top(k, certain))]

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

        edges = self.matrix
        if reduce:
            edges = self._covers()
        values = None
        if self._source is not None:
            values = self._values()
        graph = nx.DiGraph(threshold=float(self.threshold))
        graph.add_nodes_from(self.labels)
        for i, j in np.argwhere(edges):
            attributes = {}
            if values is not None:
                value = float(values[i, j])
                attributes = {"value": value, "from_closure": value <= self.threshold}
            graph.add_edge(self.labels[i], self.labels[j], **attributes)
        return graph

    def to_string(self) -> str:
        """The whole order on one line: chains from which every asserted pair follows.

        Examples
        --------
        >>> PartialOrder([[0, 1, 0], [0, 0, 0], [0, 0, 0]], labels="ABC").to_string()
        'A > B; unordered: C'
        """
        return text.exact(self)

    def plot(self, ax: "Axes | None" = None, *, kind: str = "auto") -> "Axes":
        """Draw the order, best labels on top, on `ax` or a new figure; return the axes.

        Parameters
        ----------
        ax : matplotlib axes, optional
            Where to draw. By default a new figure.
        kind : {"auto", "hasse", "matrix"}
            The Hasse diagram, of at most 300 labels and 3,000 edges, or a sorted matrix of the
            pairs with each label's possible positions. "auto" is the diagram up to 12 labels,
            or 6 for a leaderboard's order.

        Examples
        --------
        >>> PartialOrder([[0, 1], [0, 0]]).plot(kind="matrix").get_title()
        '1 of 1 pairs are ordered'
        """
        from rankabstain._drawing.picture import draw

        return draw(self, kind, ax)

    def _repr_png_(self) -> bytes | None:
        """The picture that a notebook shows. Without matplotlib it shows the text instead."""
        if find_spec("matplotlib") is None:
            return None
        from rankabstain._drawing.picture import figure

        image = BytesIO()
        figure(self).savefig(image, format="png", dpi=100)
        return image.getvalue()

    def __str__(self) -> str:
        return text.legible(self)

    def __repr__(self) -> str:
        content = text.one_line(self)
        if np.isnan(self.threshold):
            return f"PartialOrder({content})"
        return f"PartialOrder({content}; threshold={self.threshold:.6g})"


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
    _shape_in_words = "(n, m, m)"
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
        """(n,): the row of `_source` that each order came from."""
        if self._rows is None:
            self._rows = np.arange(len(self))
        return self._rows

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            # Scikit-learn selects rows with `[rows, ...]`.
            if key[1:] != (Ellipsis,):
                raise IndexError("Orders take one index. For single entries use `.matrix`.")
            key = key[0]
        rows = self._source_rows()[key]
        matrix = self.matrix[key]
        threshold = self.threshold[key]
        if np.ndim(rows) == 0:
            return PartialOrder._trusted(matrix, self.labels, float(threshold), self._source, rows)
        return PartialOrders._trusted(matrix, self.labels, threshold, self._source, rows)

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
        return self._in_top(k, certain)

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
        # Unlike `np.array`, this keeps a name that is a tuple in one piece.
        names = np.fromiter(self.labels, object, len(self.labels))
        frame = pd.DataFrame({"row": row, "better": names[i], "worse": names[j]})
        if self._source is not None:
            values = _values_at(self._source, self._source_rows()[row], i, j)
            frame["value"] = values
            frame["from_closure"] = values <= self.threshold[row]
        return frame

    def __repr__(self) -> str:
        lines = [f"PartialOrders({len(self)} orders of {len(self.labels)} labels)"]
        for k in range(min(len(self), _MOST_PRINTED)):
            lines.append(f"{k}: {text.one_line(self[k])}")
        if len(self) > _MOST_PRINTED:
            lines.append("...")
        return "\n".join(lines)


def _values_at(relations: Relations, row: Array, i: Array, j: Array) -> Array:
    """``P[row, i, j]`` for three equally long arrays. Only the chunks that they touch are read."""
    values = np.empty(len(row))
    by_row = np.argsort(row, kind="stable")
    sorted_rows = row[by_row]
    for chunk in relations._chunks():
        first, end = np.searchsorted(sorted_rows, [chunk.start, chunk.stop])
        entries = by_row[first:end]
        if len(entries):
            block = relations._block(chunk)
            values[entries] = block[row[entries] - chunk.start, i[entries], j[entries]]
    return values
