"""Pairwise preferences as a boolean (n, m, m) array."""

from typing import Any, Self

import numpy as np

from rankabstain._data.validation import RowError
from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array, Labels


class Preferences(np.ndarray):
    """A boolean (n, m, m) array that keeps its label names when rows are selected."""

    labels: Labels | None = None

    @classmethod
    def named(cls, pairs: Array, labels: Labels | None) -> Self:
        view = np.asarray(pairs).view(cls)
        view.labels = labels
        return view

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        rest = key[1:] if isinstance(key, tuple) else ()
        whole = all(k is Ellipsis or (isinstance(k, slice) and k == slice(None)) for k in rest)
        return self.named(part, self.labels) if whole and np.ndim(part) == 3 else part

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.named, (np.asarray(self), self.labels)

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def copy(self, order: Any = "C") -> Self:
        return self.named(np.array(self, order=order), self.labels)


def ranks_of_pairs(pairs: Array) -> Array:
    """The ranks that give these preferences, if any do."""
    above = pairs.sum(axis=1)
    return np.where((above > 0) | pairs.any(axis=2), above + 1.0, np.nan)


def check_acyclic(pairs: Array, labels: Labels, name: str) -> None:
    """Raise an error that shows a cycle, if a row has one."""
    row = _first_cyclic(pairs)
    if row >= 0:
        import networkx as nx

        edges = nx.find_cycle(nx.from_numpy_array(pairs[row], create_using=nx.DiGraph))
        cycle = " > ".join(str(labels[i]) for i, _ in [*edges, edges[0]])
        raise RowError(name, row, f"has a cycle: {cycle}.")


@kernel
def _first_cyclic(pairs: Array) -> int:
    n, m, _ = pairs.shape
    above = np.empty(m, np.int64)
    for k in range(n):
        for j in range(m):
            above[j] = 0
            for i in range(m):
                above[j] += pairs[k, i, j]
        for _ in range(m):
            top = 0
            while top < m and above[top] != 0:
                top += 1
            if top == m:
                return k
            for j in range(m):
                above[j] -= pairs[k, top, j]
            above[top] = -1
    return -1
