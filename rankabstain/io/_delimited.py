"""Text whose cells are separated by commas, semicolons, tabs or bars.

Python's reader cuts the cells, since pandas neither keeps line numbers nor tells a short row from
one with gaps.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from itertools import islice
from typing import Any

import numpy as np

from rankabstain.io._grid import Grid
from rankabstain.io._source import MOST_CHARACTERS, TOO_LONG, FilePath, fault


def _reader(text: str, delimiter: str, strict: bool = False) -> Any:
    return csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(MOST_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _delimiter(text: str) -> str:
    """The mark that cuts the most lines into the same number of cells."""

    def regularity(delimiter: str) -> int:
        rows = (cells for cells in _reader(text[:2_000_000], delimiter) if "".join(cells).strip())
        widths = Counter(map(len, islice(rows, 200)))
        if 2 * widths[1] > widths.total():
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max("\t;,|", key=regularity)
    return best if regularity(best) or text.count('"') % 2 else "\t"


def _check_quotes(path: FilePath, text: str, delimiter: str, grid: Grid) -> None:
    """Refuse a stray quotation mark, which would swallow the rows below it into one cell."""
    long = np.flatnonzero(grid.last_lines > grid.lines)
    lines = text.split("\n") if len(long) else []
    closing = rf'" +(?={re.escape(delimiter)}|$)'
    for k in long.tolist():
        record = "\n".join(lines[grid.lines[k] - 1 : grid.last_lines[k]])
        if any("\n" in cell for cell in grid.row(k)):
            try:
                # Spaces after a closing mark do no harm, but the strict reader refuses them.
                list(_reader(re.sub(closing, '"', record), delimiter, strict=True))
            except csv.Error:
                raise fault(path, "a quotation mark is never closed.", grid.lines[k]) from None


def read_delimited(path: FilePath, text: str, delimiter: str | None) -> tuple[Grid, str]:
    """The rows, and the delimiter."""
    with _long_cells():
        delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter or _delimiter(text)
        if len(delimiter) != 1 or delimiter in '"\r\n':
            cause = f"the option `delimiter` must be one character or 'tab', got {delimiter!r}."
            raise fault(path, cause)
        reader = _reader(text, delimiter)
        try:
            grid = Grid.of(reader, breaks_are_lines=True)
        except csv.Error:
            raise fault(path, f"{TOO_LONG} Check the quotation marks.", reader.line_num) from None
        _check_quotes(path, text, delimiter, grid)
    return grid, delimiter
