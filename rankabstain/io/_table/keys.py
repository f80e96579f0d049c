"""Keys: several columns that name one thing together, written "a+b"."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rankabstain.io._table.cells import Cells

# A longer text is no key that anyone typed, and trying all its cuts would be slow.
_MOST_PLUS_SIGNS = 50


def key_parts(name: str, find: Callable[[str], str | None]) -> list[str]:
    """The columns that a text such as "a+b" joins, or none. `find` looks up a single column."""
    pieces = name.split("+", _MOST_PLUS_SIGNS)
    # A column's own name may hold a plus sign. So this maps each number of leading pieces that
    # spell whole columns to those columns, and the longest names win.
    spelled: dict[int, list[str]] = {0: []}
    for stop in range(1, len(pieces) + 1):
        for start in list(spelled):
            column = find("+".join(pieces[start:stop]))
            if column is not None:
                spelled[stop] = [*spelled[start], column]
                break
    return spelled.get(len(pieces), [])


class CellsByName(dict[str, Cells]):
    """A sheet's columns. It also gives the cells of a key, but does not list that as a column."""

    def __init__(self, columns: dict[str, Cells]) -> None:
        super().__init__(columns)
        self._of_keys: dict[str, Cells] = {}

    def __missing__(self, key: str) -> Cells:
        if key not in self._of_keys:
            parts = key_parts(key, lambda name: name if name in self else None)
            if not parts:
                raise KeyError(key)
            self._of_keys[key] = _joined([self[part] for part in parts])
        return self._of_keys[key]


def _joined(parts: list[Cells]) -> Cells:
    """Cells such as "KOH+THF". A row whose parts are all empty has an empty cell."""
    codes = np.zeros(len(parts[0]), np.int64)
    for part in parts:
        # Numbering the combinations afresh after each part keeps the codes small.
        codes = pd.factorize(codes * len(part.distinct) + part.codes)[0]
    first_rows = np.unique(codes, return_index=True)[1]
    by_part = [part.take(first_rows).rewritten(_quoted) for part in parts]
    texts = ["+".join(cells) if any(cells) else "" for cells in zip(*by_part, strict=True)]
    return Cells(codes.astype(np.int32), texts)


def _quoted(cell: str) -> str:
    """A part of a key. Without quotes, (a+b, c) and (a, b+c) would be the same key."""
    if "+" in cell or '"' in cell:
        return '"' + cell.replace('"', '""') + '"'
    return cell
