"""The rows of delimited text or of a workbook, before it is known which of them are the table."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array
from rankabstain.io._table.cells import numbered
from rankabstain.io._table.cut import Rows


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows that are not empty.

    `texts` and `codes` are as in `Rows`, but the texts are stripped. The other arrays have an
    entry for each row: where its codes start, its number of cells, its number of cells up to the
    last filled one, and the lines on which it begins and ends.
    """

    texts: Array
    codes: Array
    starts: Array
    widths: Array
    filled_widths: Array
    lines: Array
    last_lines: Array

    @classmethod
    def of(cls, rows: Rows) -> "Grid":
        """The grid of text that has been cut."""
        texts = list(map(str.strip, rows.texts))
        codes = rows.codes
        if texts != rows.texts:
            # Texts that differed only in their spaces now share a code.
            merged_codes, texts = numbered(texts)
            codes = merged_codes[codes]
        starts = np.r_[0, rows.ends + 1][:-1]
        filled_widths = _filled_widths(codes, starts, rows.ends)
        kept = filled_widths > 0
        return cls(
            texts=np.array(texts, object),
            codes=codes,
            starts=starts[kept],
            widths=(rows.ends - starts)[kept],
            filled_widths=filled_widths[kept],
            lines=rows.lines[:-1][kept],
            last_lines=rows.lines[1:][kept] - 1,
        )

    @classmethod
    def of_lists(cls, rows: list[list[str]]) -> "Grid":
        """The grid with one of these rows on each line."""
        # `Rows` wants an empty cell after each row, and the code 0 for the empty text.
        cells = chain.from_iterable([*row, ""] for row in rows)
        codes, texts = numbered(cells, "")
        ends = np.cumsum([len(row) + 1 for row in rows], dtype=np.int64) - 1
        lines = np.arange(1, len(rows) + 2)
        return cls.of(Rows(texts, codes, ends, lines))

    def __len__(self) -> int:
        return len(self.starts)

    def row(self, k: int) -> list[str]:
        """The cells of row k."""
        start = self.starts[k]
        return self.texts[self.codes[start : start + self.widths[k]]].tolist()

    def head(self, count: int) -> list[list[str]]:
        """The cells of the first rows."""
        return [self.row(k) for k in range(min(count, len(self)))]

    def column(self, j: int, rows: Array) -> Array:
        """The codes of cell j of these rows. A row that is too short gives an empty cell."""
        # The extra code after a row's last cell is that of the empty text.
        return self.codes[self.starts[rows] + np.minimum(self.widths[rows], j)]


@kernel
def _filled_widths(codes: Array, starts: Array, ends: Array) -> Array:
    """Each row's number of cells, without the empty ones at its end."""
    widths = np.empty(len(starts), np.int64)
    for row in range(len(starts)):
        end = ends[row]
        while end > starts[row] and codes[end - 1] == 0:
            end -= 1
        widths[row] = end - starts[row]
    return widths
