"""A column of cells, stored so that work on it grows with its distinct cells and not its rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._data.cells import MISSING, NUMBER
from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array
from rankabstain.io._source import as_text
from rankabstain.io._table.cut import cut

# No number or date is longer, and patterns can be slow on a long cell.
LONGEST_VALUE = 400
# A number with a decimal comma, and without marks of thousands.
COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)?", re.I | re.A)
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")


def is_number(cell: str) -> bool:
    """Whether the cell is a plain number, with a decimal point or a decimal comma."""
    if len(cell) > LONGEST_VALUE:
        return False
    return bool(NUMBER.fullmatch(cell) or COMMA_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether the cell is empty or says "no value", as NA does among numbers."""
    return cell.lower() in MISSING


def numbered(texts: Iterable[str], *first: str) -> tuple[Array, list[str]]:
    """Each text's code, and the distinct texts: `first`, and then the others as they come."""
    # A text that is looked up for the first time gets the next free code.
    free_codes = count(len(first))
    code_of = defaultdict(free_codes.__next__, {text: code for code, text in enumerate(first)})
    codes = np.fromiter(map(code_of.__getitem__, texts), np.int32)
    return codes, list(code_of)


class Cells:
    """Row k holds ``distinct[codes[k]]``. The distinct cells are numbered as they come."""

    def __init__(self, codes: Array, distinct: list[str]) -> None:
        self.codes = codes
        self.distinct = distinct

    @staticmethod
    def of(texts: Iterable[str]) -> "Cells":
        """The column with one of these texts in each row."""
        return Cells(*numbered(texts))

    @staticmethod
    def picked(texts: Array, codes: Array) -> "Cells":
        """The cells ``texts[codes]``, for an array of distinct texts."""
        new_codes, old_codes = _renumbered(codes, np.zeros(len(texts), np.int32))
        return Cells(new_codes, texts[old_codes].tolist())

    @staticmethod
    def split(texts: list[str], separator: str) -> tuple["Cells", Array]:
        """The pieces of all texts, and (texts + 1,): where the pieces of each text begin."""
        rows = cut("\0".join(texts), separator, as_csv=False)
        # The extra code that follows each row is no piece.
        codes = np.delete(rows.codes, rows.ends)
        stops = rows.ends - np.arange(len(rows.ends))
        return Cells.picked(np.array(rows.texts, object), codes), np.r_[0, stops]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int | np.integer) -> str:
        return self.distinct[self.codes[row]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.array())

    def index(self, cell: str) -> int:
        """The first row that holds this cell."""
        return int(np.argmax(self.codes == self.distinct.index(cell)))

    def array(self) -> Array:
        """(n,): each row's text."""
        return np.array(self.distinct, object)[self.codes]

    def map(self, function: Callable[[str], Any], dtype: Any = None) -> Array:
        """(n,): the function's value for each row."""
        return np.array([function(cell) for cell in self.distinct], dtype)[self.codes]

    def is_filled(self) -> Array:
        """(n,): whether each row's cell is not empty."""
        return self.map(bool)

    def by_row(self, values: pd.Series) -> pd.Series:
        """(n,): each row's value, from a value for each distinct cell."""
        return values.take(self.codes).reset_index(drop=True)

    def rewritten(self, function: Callable[[str], str]) -> "Cells":
        """The column with the function's text in the place of each cell."""
        new_codes, distinct = numbered(map(function, self.distinct))
        return Cells(new_codes[self.codes], distinct)

    def without(self, unwanted: Collection[str]) -> "Cells":
        """The column with an empty cell in the place of each of these."""
        replacements = dict.fromkeys(unwanted, "")
        return self.rewritten(lambda cell: replacements.get(cell, cell))

    def take(self, rows: Array | Sequence[int]) -> "Cells":
        """The column of these rows."""
        return Cells.picked(np.array(self.distinct, object), self.codes[rows])

    @cached_property
    def counts(self) -> Array:
        """How many rows hold each distinct cell."""
        return np.bincount(self.codes, minlength=len(self.distinct))

    @cached_property
    def joined(self) -> str:
        """The distinct cells between NUL characters, which no cell holds, for quick searches."""
        return "\0".join(self.distinct)

    @cached_property
    def shapes(self) -> dict[str, int]:
        """How many rows have each shape: the cell in lower case, with 0 for every digit.

        A million different numbers or dates have only a few shapes.
        """
        lower_case = self.joined.lower().encode(errors="replace")
        # Cutting at NUL makes a row of each shape, and gives equal shapes the same code.
        shapes = cut(lower_case.translate(_DIGITS_TO_ZERO).decode(), "\0", as_csv=False)
        # Every second code is the one that ends a row.
        shape_codes = shapes.codes[::2][: len(self.counts)]
        rows_by_code = np.bincount(shape_codes, self.counts)

        rows_by_shape: dict[str, int] = defaultdict(int)
        for code in np.flatnonzero(rows_by_code).tolist():
            shape = shapes.texts[code]
            if len(shape) > LONGEST_VALUE:
                shape = "long text"
            rows_by_shape[shape] += int(rows_by_code[code])
        return dict(rows_by_shape)


class TypedCells(Cells):
    """A column that its file stores as numbers, dates or durations, which is its `kind`.

    Row k holds ``values[codes[k]]``. The values are distinct, and one of them may be missing. They
    are spelled as text only on demand: for a message, or if the column is used as names.
    """

    def __init__(self, codes: Array, values: pd.Series, kind: str) -> None:
        self.codes = codes
        self.values = values
        self.kind = kind

    @cached_property
    def distinct(self) -> list[str]:  # type: ignore[override]
        """The values as a CSV file would spell them."""
        return _spelled(self.values)

    def __getitem__(self, row: int | np.integer) -> str:
        return _spelled(self.values.take([self.codes[row]]))[0]

    def is_filled(self) -> Array:
        """(n,): whether each row has a value."""
        return self.values.notna().to_numpy()[self.codes]

    def take(self, rows: Array | Sequence[int]) -> "TypedCells":
        """The column of these rows."""
        new_codes, old_codes = _renumbered(self.codes[rows], np.zeros(len(self.values), np.int32))
        return TypedCells(new_codes, self.values.take(old_codes), self.kind)


def typed_values(cells: Cells, kind: str) -> pd.Series | None:
    """The distinct values of a column that is stored as this kind. None if it must be parsed."""
    if isinstance(cells, TypedCells) and cells.kind == kind:
        return cells.values
    return None


def _spelled(values: pd.Series) -> list[str]:
    """Each value's text, which is empty for a missing one."""
    pairs = zip(values.tolist(), values.isna().tolist(), strict=True)
    return ["" if is_absent else as_text(value) for value, is_absent in pairs]


@kernel
def _renumbered(codes: Array, seen: Array) -> tuple[Array, Array]:
    """New codes that count from 0 as the old ones come, and the old code of each new one.

    `seen` has a 0 for each old code. It is filled with the new code plus 1.
    """
    new_codes = np.empty(len(codes), np.int32)
    old_codes = np.empty(len(codes), np.int32)
    n_seen = 0
    for row in range(len(codes)):
        code = codes[row]
        if not seen[code]:
            old_codes[n_seen] = code
            n_seen += 1
            seen[code] = n_seen
        new_codes[row] = seen[code] - 1
    return new_codes, old_codes[:n_seen]
