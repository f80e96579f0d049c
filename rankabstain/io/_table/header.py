"""Which row of a grid names the columns."""

import re
from collections import Counter
from typing import NamedTuple

from rankabstain.io._source import FilePath, fault, shown
from rankabstain.io._table.cells import Cells, is_missing, is_number
from rankabstain.io._table.grid import Grid
from rankabstain.io._table.sheet import Columns, Sheet
from rankabstain.io._table.surveys import Header, header_of, holds_questions

# Titles and remarks above a table take fewer rows than this.
_SEARCHED_ROWS = 50
# Below a title, the one column of a file may have one of these names.
_ORDER_NAME = re.compile(r"(order|ranking|ballot|preference)s?", re.I)
# The columns of a file without a header are called A1, A2 and so on.
_GENERATED_NAME = re.compile(r"[Aa]\d+")
# What joins the names in an option: a list, a range, or a key of several columns.
_BETWEEN_NAMES = re.compile(r",|\.\.|\+")


class Hints(NamedTuple):
    """What the options say about the table: its header's line, and where the rankings are."""

    header: int | None = None
    order: str | None = None
    choices: Columns = None
    # What the option of the layout names, whichever that is.
    columns: Columns = None
    # Whether a sheet with any of those may be the one meant, and not just that with the most.
    any_column: bool = False


def find_header(path: FilePath, grid: Grid, hints: Hints) -> tuple[int, bool]:
    """The table's first row, and whether the table is headless, so that this row holds data."""
    if not len(grid):
        raise fault(path, "the file is empty.")
    if hints.header == 0:
        return 0, True
    if hints.header is not None:
        if hints.header not in grid.lines:
            cause = "the option `header` must be 0 or the number of a filled line, "
            raise fault(path, cause + f"got {hints.header!r}.")
        return int(grid.lines.searchsorted(hints.header)), False
    top = row_that_names(grid, hints.order)
    if top is not None:
        return top, False

    rows = grid.head(_SEARCHED_ROWS)
    top = _first_row_below_titles(rows)
    below = rows[top + 1 :]
    for j, cell in enumerate(rows[top]):
        if _is_an_order(cell, _column(below, j)):
            return top, True
    # The further rows of a header may repeat a name, which is no sign of data.
    n_header_rows = header_of(rows[top:]).n_rows
    evidence = _evidence_of_data(rows[top], rows[top + n_header_rows :])
    if evidence:
        line = grid.lines[top]
        cure = (
            f"Set the option `header` to {line} if they are the columns' names, "
            "or to 0 if there are no names."
        )
        raise fault(path, f"{evidence}. {cure}", line)
    return top, False


def header_at(grid: Grid, top: int, headless: bool) -> Header:
    """The header that starts in row `top`.

    The header of a `headless` table takes no rows. Its names only show which columns are in use.
    """
    if headless:
        return Header(grid.row(top), 0, {})
    return header_of([grid.row(k) for k in range(top, min(top + _SEARCHED_ROWS, len(grid)))])


def count_named(grid: Grid, hints: Hints) -> int:
    """How many of the names in `hints.columns` the grid's header has."""
    wanted = hints.columns or []
    if isinstance(wanted, str):
        wanted = [wanted]
    names = {name for item in map(str, wanted) for name in [item, *_BETWEEN_NAMES.split(item)]}
    top = _first_row_below_titles(grid.head(_SEARCHED_ROWS))
    if hints.header and hints.header in grid.lines:
        top = int(grid.lines.searchsorted(hints.header))
    header = header_at(grid, top, headless=False)
    no_cells = dict.fromkeys(filter(None, header.names), Cells.of([]))
    names_only = Sheet("", no_cells, grid.lines[:0], captions=header.captions)
    return sum(names_only.find(name) is not None for name in names)


def row_that_names(grid: Grid, column: str | None) -> int | None:
    """The widest of the first rows that hold this name. A title that repeats it is narrower."""
    # A cell of data may happen to read like a generated name.
    if not column or _GENERATED_NAME.fullmatch(str(column)):
        return None
    name = str(column).casefold()
    rows = grid.head(_SEARCHED_ROWS)
    candidates = [k for k, cells in enumerate(rows) if name in map(str.casefold, cells)]
    return max(candidates, key=lambda k: grid.filled_widths[k], default=None)


def _column(rows: list[list[str]], j: int) -> list[str]:
    """Cell j of the rows that have one, and an empty cell for the others."""
    return [cells[j] if j < len(cells) else "" for cells in rows]


def _first_row_below_titles(rows: list[list[str]]) -> int:
    """The first row that is no title or remark, or 0 if all look like one."""
    most_filled = max(len(cells) - cells.count("") for cells in rows)
    if most_filled == 1 and len(rows) > 2 and _ORDER_NAME.fullmatch("".join(rows[1])):
        return 1
    usual_length, _ = Counter(map(len, rows)).most_common(1)[0]
    for k, cells in enumerate(rows):
        if not _is_title(cells, most_filled, usual_length) or holds_questions(rows[k:]):
            return k
    return 0


def _is_title(cells: list[str], most_filled: int, usual_length: int) -> bool:
    """Whether a row is a comment, or too sparse to belong to the table.

    `most_filled` is the most filled cells of any row, and `usual_length` counts empty ones too.
    """
    filled = [cell for cell in cells if cell]
    if filled[0].startswith("#") and len(cells) != usual_length:
        return True
    ends_with_an_order = ">" in filled[-1] and len(cells) >= usual_length
    if is_number(filled[0]) or ends_with_an_order:
        return False
    if len(filled) == 1:
        # Of two columns, the first may be the rows' names and have no name itself.
        return most_filled > 2 or (most_filled == 2 and bool(cells[0]))
    if 2 * len(filled) <= most_filled:
        return True
    return len(cells) < usual_length and len(filled) < most_filled - 1


def _is_an_order(cell: str, below: list[str]) -> bool:
    """Whether a cell is an order such as ``a > b``, to judge by it and the cells below it."""
    if ">" in cell[1:]:
        return not below or any(">" in other[1:] for other in below)
    if "=" not in cell[1:]:
        return False
    # With ties alone, only its labels tell an order from a name such as "1=best".
    labels: set[str] = set()
    for other in below:
        labels.update(name.strip() for name in re.split("[>=]", other))
    return all(name.strip() in labels for name in cell.split("="))


def _evidence_of_data(first: list[str], below: list[list[str]]) -> str | None:
    """Why the first row may hold data and not names, or None if nothing suggests it."""
    if all(is_number(cell) or is_missing(cell) for cell in first):
        return "there are only numbers here"
    # Files that were joined repeat their whole header, which is no sign of data.
    other_rows = [cells for cells in below if cells != first]
    recurring = []
    for j, cell in enumerate(first):
        if cell and not is_number(cell) and cell in _column(other_rows, j):
            recurring.append(cell)
    if len(recurring) > 1 or (recurring and any(map(is_number, first))):
        return f"these cells look like data, since {shown(recurring[0])} recurs in its column"
    return None
