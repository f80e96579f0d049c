"""The rows of delimited text or of a workbook, before it is known which of them are the table."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, repeat
from operator import add

import numpy as np

from rankabstain._core.types import Array
from rankabstain.io._cells import numbered


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows that are not empty. Row k's cells are ``texts[codes[starts[k]:][:widths[k]]]``.

    The `texts` are stripped and distinct, and the first is empty. A row's last filled cell is
    number `reaches[k]`, from 1. It starts on `lines[k]` and ends on `last_lines[k]`.
    """

    texts: Array
    codes: Array
    starts: Array
    widths: Array
    reaches: Array
    lines: Array
    last_lines: Array

    @classmethod
    def of(cls, rows: Iterable[list[str]], breaks_are_lines: bool) -> "Grid":
        """`breaks_are_lines` says that a line break within a cell counts as a line of the file."""
        # None ends each row. Built from these iterators, the loop over the cells runs in C.
        codes, texts = numbered(chain.from_iterable(map(add, rows, repeat([None]))), None, "")
        ends, texts[0] = np.flatnonzero(codes == 0), ""
        starts = np.r_[0, ends + 1][:-1]
        heights = np.ones(len(ends), np.int64)
        if breaks_are_lines and "\n" in "".join(texts):
            breaks = np.array([text.count("\n") for text in texts], np.int32)
            heights += np.add.reduceat(breaks[codes], starts)
        if (stripped := list(map(str.strip, texts))) == texts:
            codes, texts = np.maximum(codes - 1, 0), texts[1:]
        else:
            merged, texts = numbered(stripped)
            codes = merged[codes]
        places = np.arange(1, len(codes) + 1, dtype=np.int32) * (codes > 0)
        reaches, last_lines = np.maximum.reduceat(places, starts) - starts, heights.cumsum()
        by_row = starts, ends - starts, reaches, last_lines - heights + 1, last_lines
        kept = reaches > 0
        return cls(np.array(texts, object), codes, *(values[kept] for values in by_row))

    def __len__(self) -> int:
        return len(self.starts)

    def row(self, k: int) -> list[str]:
        return self.texts[self.codes[self.starts[k] :][: self.widths[k]]].tolist()

    def head(self, count: int) -> list[list[str]]:
        return [self.row(k) for k in range(min(count, len(self)))]

    def column(self, j: int, rows: Array | slice) -> Array:
        """The codes of cell j of these rows. A row that is too short gives an empty cell."""
        # The code that ends a row is that of the empty cell.
        return self.codes[self.starts[rows] + np.minimum(self.widths[rows], j)]
