"""Ranks from lists of labels, best first: the cells of an order column, or a ballot's choices."""

from collections import Counter
from itertools import chain
from typing import NamedTuple

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._runtime.memory import allocate
from rankabstain._types import Array
from rankabstain.io._table.cells import Cells
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.marks import mark_key, note_marks

# Repeats are counted in one byte.
_MOST_REPEATS = 255


class Lists(NamedTuple):
    """List k is the `entries` from ``starts[k]`` to ``starts[k + 1]``.

    An entry is one place in a list, such as ``b = c`` in ``a > b = c``. The entry with the code e
    stands for the labels ``tied_names[e]``, which may be one, several or none.
    """

    entries: Cells
    starts: Array
    tied_names: list[list[str]]

    def names(self) -> list[str]:
        """The distinct names, as they come."""
        return list(dict.fromkeys(chain.from_iterable(self.tied_names)))

    def without_marks(self, sheet: Sheet, marks: set[str], n_rows: Array | None = None) -> "Lists":
        """The lists without these marks, which a note counts.

        `n_rows` says how many rows hold each list. By default that is one.
        """
        marked = {name for name in self.names() if mark_key(name) in marks}
        if not marked:
            return self
        if n_rows is None:
            uses = np.bincount(self.entries.codes)
        else:
            uses = np.bincount(self.entries.codes, np.repeat(n_rows, np.diff(self.starts)))

        counts: Counter[str] = Counter()
        kept_names = []
        for names, n_uses in zip(self.tied_names, uses, strict=True):
            counts.update({mark_key(name): int(n_uses) for name in names if name in marked})
            kept_names.append([name for name in names if name not in marked])
        note_marks(sheet, counts, "were skipped")
        return self._replace(tied_names=kept_names)

    def ranks(self, labels: list[str]) -> tuple[Array, Array]:
        """(lists, m) each: a label's first place, or NaN, and how often it is named again."""
        position = {label: j for j, label in enumerate(labels)}
        all_names = chain.from_iterable(self.tied_names)
        members = np.array([position[name] for name in all_names], np.int64)
        bounds = np.cumsum([0, *map(len, self.tied_names)])
        ranks = allocate((len(self.starts) - 1, len(labels)), float, "Ranks")
        repeats = _fill_ranks(ranks, self.entries.codes, self.starts, members, bounds)
        return ranks, repeats


def split_known_ties(entries: list[str], signs: str, labels: list[str] | None) -> list[list[str]]:
    """Each entry's names.

    One of the `signs` may as well be part of a name. So it joins tied names only if each of them
    is also a whole entry, or among the `labels`.
    """
    whole_names = {*entries, *(labels or ())}

    def names_in(entry: str) -> list[str]:
        if not entry:
            return []
        for sign in signs:
            pieces = [piece.strip() for piece in entry.split(sign)]
            if len(pieces) > 1 and all(piece and piece in whole_names for piece in pieces):
                return pieces
        return [entry]

    return [names_in(entry) for entry in entries]


@kernel
def _fill_ranks(ranks: Array, codes: Array, starts: Array, members: Array, bounds: Array) -> Array:
    """Fill `ranks`, (lists, m), and return how often each label is repeated in each list.

    The entry with the code e holds the labels ``members[bounds[e]:bounds[e + 1]]``.
    """
    repeats = np.zeros(ranks.shape, np.uint8)
    for k in range(len(ranks)):
        for label in range(ranks.shape[1]):
            ranks[k, label] = np.nan
        n_placed = 0
        for entry in range(starts[k], starts[k + 1]):
            # Tied labels share a rank, and the next entry's rank counts them all.
            rank = n_placed + 1
            code = codes[entry]
            for member in range(bounds[code], bounds[code + 1]):
                label = members[member]
                if np.isnan(ranks[k, label]):
                    ranks[k, label] = rank
                    n_placed += 1
                elif repeats[k, label] < _MOST_REPEATS:
                    repeats[k, label] += 1
    return repeats
