"""A column of text, stored so that work on it grows with its distinct cells and not its rows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array
from rankabstain.io._table.cut import cut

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
        codes, used = _renumbered(codes, np.zeros(len(texts), np.int32))
        return cls(codes, texts[used].tolist())

    @classmethod
    def split(cls, texts: list[str], sign: str) -> tuple["Cells", Array]:
        """The pieces of all texts between the signs, and where each text's pieces begin."""
        rows = cut("\0".join(texts), sign, as_csv=False)
        pieces = cls.picked(np.array(rows.texts, object), np.delete(rows.codes, rows.ends))
        return pieces, np.r_[0, rows.ends - np.arange(len(rows.ends))]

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
        text = self.joined.lower().encode(errors="replace").translate(_ZEROS).decode()
        shapes = cut(text, "\0", as_csv=False)
        counts = np.bincount(shapes.codes[::2][: len(self.counts)], self.counts)
        found: dict[str, int] = defaultdict(int)
        for k in np.flatnonzero(counts).tolist():
            shape = shapes.texts[k]
            found[shape if len(shape) <= LONGEST_VALUE else "long text"] += int(counts[k])
        return dict(found)


@kernel
def _renumbered(codes: Array, seen: Array) -> tuple[Array, Array]:
    """Codes from 0 in the order that they come, and the old code of each. `seen` starts at 0."""
    new, old, count = np.empty(len(codes), np.int32), np.empty(len(codes), np.int32), 0
    for k in range(len(codes)):
        if not seen[codes[k]]:
            seen[codes[k]], old[count] = count + 1, codes[k]
            count += 1
        new[k] = seen[codes[k]] - 1
    return new, old[:count]
