"""A column of text, stored so that work on it grows with its distinct cells and not its rows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._core.types import Array

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
# No number or date is longer, and patterns can be slow on a long cell.
LONGEST_VALUE = 400


def numbered(texts: Iterable[Any], *first: Any) -> tuple[Array, list[Any]]:
    """Each text's number, and the distinct texts: `first`, and then the others as they come."""
    numbers = defaultdict(count(len(first)).__next__, {text: k for k, text in enumerate(first)})
    return np.fromiter(map(numbers.__getitem__, texts), np.int32), list(numbers)


@dataclass(frozen=True, eq=False)
class Cells:
    """Row k holds ``distinct[codes[k]]``. A column's cells are numbered as they come."""

    codes: Array
    distinct: list[str]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Cells":
        return cls(*numbered(texts))

    @classmethod
    def picked(cls, texts: Array, codes: Array) -> "Cells":
        """The cells ``texts[codes]``, for an array of distinct texts."""
        codes, used = pd.factorize(codes)
        return cls(codes.astype(np.int32), texts[used].tolist())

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
        return np.array(self.distinct, object)[self.codes]

    def map(self, function: Callable[[str], Any], dtype: Any = None) -> Array:
        """(n,): the function's value for each row."""
        return np.array([function(cell) for cell in self.distinct], dtype)[self.codes]

    def rewritten(self, function: Callable[[str], str]) -> "Cells":
        codes, distinct = numbered(map(function, self.distinct))
        return Cells(codes[self.codes], distinct)

    def without(self, cells: Collection[str]) -> "Cells":
        """With an empty cell in the place of each of these."""
        return self.rewritten(lambda cell: "" if cell in cells else cell)

    def take(self, rows: Array | Sequence[int]) -> "Cells":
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
        codes, shapes = numbered(
            self.joined.lower().encode(errors="replace").translate(_ZEROS).split(b"\0")
        )
        found: dict[str, int] = defaultdict(int)
        for shape, rows in zip(shapes, np.bincount(codes, self.counts).tolist(), strict=True):
            found[shape.decode() if len(shape) <= LONGEST_VALUE else "long text"] += int(rows)
        return dict(found)
