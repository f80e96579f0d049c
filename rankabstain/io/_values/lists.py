"""Ranks from lists of labels, best first: the cells of an order column, or a ballot's choices."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._runtime.memory import allocate
from rankabstain._types import Array
from rankabstain.io._table.cells import Cells
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values import marks as _marks


class Lists(NamedTuple):
    """List k is the `entries` from ``starts[k]`` to ``starts[k + 1]``.

    Distinct entry e stands for the tied labels ``groups[e]``, which may be none.
    """

    entries: Cells
    starts: Array
    groups: list[list[str]]

    def names(self) -> list[str]:
        return list(dict.fromkeys(name for group in self.groups for name in group))

    def without_marks(self, sheet: Sheet, marks: set[str], rows: Array | None = None) -> "Lists":
        """`rows` says how many rows hold each list, for the note that counts the marks."""
        found = {name for name in self.names() if _marks.key(name) in marks}
        if not found:
            return self
        weights = None if rows is None else np.repeat(rows, np.diff(self.starts))
        counts = Counter[str]()
        for group, uses in zip(self.groups, np.bincount(self.entries.codes, weights), strict=True):
            counts.update({_marks.key(name): int(uses) for name in group if name in found})
        _marks.note_marks(sheet, counts, "were skipped")
        return self._replace(groups=[[n for n in group if n not in found] for group in self.groups])

    def ranks(self, labels: list[str]) -> tuple[Array, Array]:
        """(lists, m) each: a label's first place, or NaN, and how often it is named again."""
        index = {label: j for j, label in enumerate(labels)}
        members = np.array([index[name] for group in self.groups for name in group], np.int64)
        bounds = np.cumsum([0, *map(len, self.groups)])
        ranks = allocate((len(self.starts) - 1, len(labels)), float, "Ranks")
        return ranks, _fill(ranks, self.entries.codes, self.starts, members, bounds)


def tied_where_known(entries: list[str], signs: str) -> list[list[str]]:
    """Each entry's labels. One of the `signs` joins tied labels only if those also occur alone."""
    alone = set(entries)

    def labels(entry: str) -> list[str]:
        for sign in signs:
            parts = [part.strip() for part in entry.split(sign)]
            if len(parts) > 1 and all(part and part in alone for part in parts):
                return parts
        return [entry] if entry else []

    return [labels(entry) for entry in entries]


@kernel
def _fill(ranks: Array, entries: Array, starts: Array, members: Array, bounds: Array) -> Array:
    again = np.zeros(ranks.shape, np.uint8)
    for k in range(len(ranks)):
        for j in range(ranks.shape[1]):
            ranks[k, j] = np.nan
        placed = 0
        for t in range(starts[k], starts[k + 1]):
            rank = placed + 1
            for place in range(bounds[entries[t]], bounds[entries[t] + 1]):
                j = members[place]
                if np.isnan(ranks[k, j]):
                    ranks[k, j] = rank
                    placed += 1
                elif again[k, j] < 255:
                    again[k, j] += 1
    return again
