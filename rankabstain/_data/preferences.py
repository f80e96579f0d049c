"""Pairwise preferences: a boolean (n, m, m) array, true where a row prefers label i to label j."""

from typing import Any, Self

import numpy as np

from rankabstain._data.validation import RowError
from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array, Labels


class Preferences(np.ndarray):
    """A boolean (n, m, m) array that keeps its label names when rows are selected.

    Cross-validation selects, copies and pickles the rows of Y, and the names must survive that. Any
    other operation might move the labels, and so gives an array without names.
    """

    labels: Labels | None = None

    @classmethod
    def named(cls, pairs: Array, labels: Labels | None) -> Self:
        """A view of `pairs` that carries these names."""
        view = np.asarray(pairs).view(cls)
        view.labels = labels
        return view

    def __getitem__(self, key: Any) -> Any:
        selected = np.asarray(self)[key]
        if np.ndim(selected) == 3 and _keeps_all_labels(key):
            return self.named(selected, self.labels)
        return selected

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # Numpy calls this on the result of arithmetic or of a sum, which is no longer preferences.
        if return_scalar:
            return array[()]
        return np.asarray(array)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.named, (np.asarray(self), self.labels)

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def copy(self, order: Any = "C") -> Self:
        """A copy with the same names."""
        return self.named(np.array(self, order=order), self.labels)


def _keeps_all_labels(key: Any) -> bool:
    """Whether an index selects only along the rows, as ``[rows]`` and ``[rows, ...]`` do."""
    if not isinstance(key, tuple):
        return True
    for index in key[1:]:
        is_full_slice = isinstance(index, slice) and index == slice(None)
        if not (is_full_slice or index is Ellipsis):
            return False
    return True


def ranks_of_pairs(pairs: Array) -> Array:
    """The ranks (n, m) that give these preferences, if any do. A label in no pair gets NaN."""
    n_above = pairs.sum(axis=1)
    is_compared = (n_above > 0) | pairs.any(axis=2)
    return np.where(is_compared, n_above + 1.0, np.nan)


def check_acyclic(pairs: Array, labels: Labels, name: str) -> None:
    """Raise an error that shows a cycle, if a row has one."""
    row = _first_cyclic(pairs)
    if row < 0:
        return
    # networkx is slow to import, and only this error needs it.
    import networkx as nx

    graph = nx.from_numpy_array(pairs[row], create_using=nx.DiGraph)
    members = [str(labels[winner]) for winner, _ in nx.find_cycle(graph)]
    cycle = " > ".join([*members, members[0]])
    raise RowError(name, row, f"has a cycle: {cycle}.")


@kernel
def _first_cyclic(pairs: Array) -> int:
    """The first row that has a cycle, or -1.

    Labels that nothing precedes are taken away one by one. That gets stuck only on a cycle.
    """
    n, m, _ = pairs.shape
    # How many of the remaining labels precede each label, or -1 once it has been taken away.
    n_above = np.empty(m, np.int64)
    for k in range(n):
        for j in range(m):
            n_above[j] = 0
            for i in range(m):
                n_above[j] += pairs[k, i, j]
        for _ in range(m):
            top = 0
            while top < m and n_above[top] != 0:
                top += 1
            if top == m:
                return k
            for j in range(m):
                n_above[j] -= pairs[k, top, j]
            n_above[top] = -1
    return -1
