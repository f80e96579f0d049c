"""Text whose cells are separated by commas, semicolons, tabs or bars."""

from collections import Counter

from rankabstain.io._source import FilePath, fault
from rankabstain.io._table.columns import sheet_of
from rankabstain.io._table.cut import cut
from rankabstain.io._table.grid import Grid
from rankabstain.io._table.header import Hints, find_header, row_that_names
from rankabstain.io._table.sheet import Sheet

# Of two that fit equally well, the earlier one is less likely to be part of a cell.
_DELIMITERS = "\t;,|"
# The delimiter is judged by this many rows. They are looked for in the file's first lines, which
# are many more, since a cell may have line breaks.
_EXAMINED_ROWS = 200
_EXAMINED_LINES = 5000
_EXAMINED_CHARACTERS = 2_000_000


def read_delimited(path: FilePath, text: str, delimiter: str | None, hints: Hints) -> Sheet:
    """The table in this text. The delimiter is detected if it is not given."""
    if delimiter:
        delimiter = _checked_delimiter(path, delimiter)
        grid = _grid(path, text, delimiter)
    else:
        delimiter = _detect_delimiter(text)
        grid = _grid(path, text, delimiter)
        header_row = row_that_names(grid, hints.order)
        if header_row is not None and grid.widths[header_row] == 1 and delimiter != "\t":
            # The file has one column, so what looked like a delimiter separates the labels.
            delimiter = "\t"
            grid = _grid(path, text, delimiter)
    top, headless = find_header(path, grid, hints)
    sheet = sheet_of(path, grid, top, headless, hints)
    sheet.delimiter = delimiter
    return sheet


def _checked_delimiter(path: FilePath, delimiter: str) -> str:
    """The character that the option names."""
    if delimiter in ("tab", "\\t"):
        return "\t"
    if len(delimiter) != 1 or delimiter in '"\r\n':
        cause = f"the option `delimiter` must be one character or 'tab', got {delimiter!r}."
        raise fault(path, cause)
    return delimiter


def _detect_delimiter(text: str) -> str:
    """The sign that cuts the most rows into the same number of cells. A tab, for one column."""
    lines = text[:_EXAMINED_CHARACTERS].split("\n", _EXAMINED_LINES)
    head = "\n".join(lines[:_EXAMINED_LINES])
    regular_rows = {sign: _count_regular_rows(head, sign) for sign in _DELIMITERS if sign in head}
    if not any(regular_rows.values()):
        return "\t"
    return max(regular_rows, key=lambda sign: regular_rows[sign])


def _count_regular_rows(text: str, delimiter: str) -> int:
    """How many rows have the most common width above 1. It is 0 if most rows are not cut at all."""
    grid = Grid.of(cut(text, delimiter, as_csv=True))
    rows_by_width = Counter(grid.widths[:_EXAMINED_ROWS].tolist())
    if 2 * rows_by_width[1] > rows_by_width.total():
        return 0
    return max((n_rows for width, n_rows in rows_by_width.items() if width > 1), default=0)


def _grid(path: FilePath, text: str, delimiter: str) -> Grid:
    """All rows of the text. A stray quotation mark is refused."""
    rows = cut(text, delimiter, as_csv=True)
    if rows.unclosed:
        raise fault(path, "a quotation mark is never closed.", rows.unclosed)
    return Grid.of(rows)
