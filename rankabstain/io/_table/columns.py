"""From the rows of a grid to named columns."""

from contextlib import suppress

import numpy as np

from rankabstain._types import Array
from rankabstain.io._source import FilePath, check_size, counted, fault
from rankabstain.io._table.cells import Cells
from rankabstain.io._table.grid import Grid
from rankabstain.io._table.header import Hints
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._table.surveys import Header, header_at

# The name of a first column that has none, as in the files of pandas and R.
ROW_NAMES = "id"
# A survey records these, and they look like numbers.
_ADDRESSES = ("ipaddress", "ip address")
_KEBI_TYPES = {"DOUBLE", "NUMERIC", "INTEGER", "NOMINAL", "STRING", "REAL", "FLOAT"}


def _check_lengths(path: FilePath, grid: Grid, body: Array, wrong: Array, expected: str) -> None:
    if wrong.any():
        k = body[wrong.argmax()]
        cause = f"there are {grid.widths[k]} cells, but {expected}. Check the quotation marks, "
        raise fault(path, cause + "or set the option `delimiter` or `header`.", grid.lines[k])


def _repeats_of(grid: Grid, top: int, rows: Array) -> Array:
    """Those rows that repeat the header, as files that were joined do."""
    for j in range(grid.reaches[top]):
        if len(rows):
            rows = rows[grid.column(j, rows) == grid.codes[grid.starts[top] + j]]
    return rows


def _note_skipped(sheet: Sheet, grid: Grid, top: int, repeats: int) -> None:
    empty = int((grid.lines[top + 1 :] - grid.last_lines[top:-1] - 1).sum())
    skipped = {"title row": top, "empty row": empty, "repeated header": repeats}
    if any(skipped.values()):
        parts = (counted(count, thing) for thing, count in skipped.items() if count)
        sheet.note(f"skipped {', '.join(parts)}")
    if sheet.headless:
        sheet.note("no header, so the columns are A1, A2 and so on")


def _needed_cells(path: FilePath, names: list[str], headless: bool, hints: Hints) -> int:
    """How many cells a row must have. A ballot may end after its last choice."""
    if headless:
        names = [f"A{j + 1}" for j in range(len(names))]
    columns = Sheet(path, dict.fromkeys(names, Cells.of([])), np.zeros(0))
    with suppress(ValueError):  # The choices may be named by their captions.
        choices = columns.select(hints.choices, "choices")
        return max((j + 1 for j, name in enumerate(names) if name not in choices), default=0)
    return len(names)


def table(path: FilePath, grid: Grid, top: int, headless: bool, hints: Hints) -> Sheet:
    """The table that starts in row `top`, which holds the names unless it is `headless`."""
    header = Header(grid.row(top), 0, {}) if headless else header_at(grid, top)
    line, names, body = grid.lines[top], header.names, np.arange(top + header.rows, len(grid))
    if len(body) and sum(c in _KEBI_TYPES for c in grid.row(body[0])) >= max(2, len(names) / 2):
        body = body[1:]
    again = body[:0] if headless else _repeats_of(grid, top, body)
    body = np.setdiff1d(body, again, assume_unique=True) if len(again) else body
    if not len(body):
        raise fault(path, "there are no rows below the header.", line)
    reaches = grid.reaches[body]
    width = max(grid.reaches[top], reaches[reaches <= len(names)].max(initial=0))
    needed = _needed_cells(path, names[:width], headless, hints)
    wrong = (grid.widths[body] < needed) | (reaches > width)
    _check_lengths(path, grid, body, wrong, f"line {line} has {width}")
    check_size(path, 4 * len(body) * int(width), "as a table, ")
    sheet = Sheet(path, {}, grid.lines[body], headless=headless)
    sheet.captions, sheet.row_names = header.captions, header.id
    if header.rows > 1:
        sheet.note(f"a survey's header of {header.rows} rows")
        sheet.kinds = {name: "text" for name in names if name.casefold() in _ADDRESSES}
    _note_skipped(sheet, grid, top, len(again))
    is_first = True
    for j, name in enumerate(names[:width]):
        cells = Cells.picked(grid.texts, grid.column(j, body))
        if not name and cells.distinct == [""]:
            continue
        unnamed_first, is_first = is_first and not name, False
        if headless:
            name = f"A{len(sheet.cells) + 1}"
        elif unnamed_first:
            if ROW_NAMES in names:
                continue
            name = sheet.row_names = ROW_NAMES
        if not name or name in sheet.cells:
            cause = f"repeats the name {name!r}" if name else "has values but no name"
            cure = "If this line is not the header, set the option `header`."
            raise fault(path, f"column {j + 1} {cause}. {cure}", line)
        sheet.cells[name] = cells
    return sheet
