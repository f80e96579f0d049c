"""The rows of delimited text or of a workbook, before it is known which of them are the table."""

from dataclasses import dataclass

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array
from rankabstain.io._table.cells import numbered
from rankabstain.io._table.cut import Rows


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
    def of(cls, rows: Rows) -> "Grid":
        texts, codes, ends = rows.texts, rows.codes, rows.ends
        if (stripped := list(map(str.strip, texts))) != texts:
            merged, texts = numbered(stripped)
            codes = merged[codes]
        starts = np.r_[0, ends + 1][:-1]
        reaches = _reaches(codes, starts, ends)
        by_row = starts, ends - starts, reaches, rows.lines[:-1], rows.lines[1:] - 1
        return cls(np.array(texts, object), codes, *(values[reaches > 0] for values in by_row))

    @classmethod
    def of_lists(cls, rows: list[list[str]]) -> "Grid":
        codes, texts = numbered((cell for row in rows for cell in [*row, ""]), "")
        ends = np.cumsum([len(row) + 1 for row in rows], dtype=np.int64) - 1
        return cls.of(Rows(texts, codes, ends, np.arange(len(rows) + 1) + 1))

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


@kernel
def _reaches(codes: Array, starts: Array, ends: Array) -> Array:
    reaches = np.empty(len(starts), np.int64)
    for k in range(len(starts)):
        end = ends[k]
        while end > starts[k] and codes[end - 1] == 0:
            end -= 1
        reaches[k] = end - starts[k]
    return reaches
