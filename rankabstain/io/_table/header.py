"""Which row of a grid names the columns."""

import re
from collections import Counter
from typing import NamedTuple

from rankabstain._data.cells import MISSING
from rankabstain.io._source import FilePath, fault, shown
from rankabstain.io._table.grid import Grid
from rankabstain.io._table.sheet import Columns
from rankabstain.io._table.surveys import starts_survey
from rankabstain.io._values.numbers import is_number

_SEARCHED_ROWS = 50
# Below a title, the one column of a file may have one of these names.
_ORDER_NAME = re.compile(r"(order|ranking|ballot|preference)s?", re.I)


class Hints(NamedTuple):
    """What the options say about the table: its header's line, and where the rankings are."""

    header: int | None = None
    order: str | None = None
    choices: Columns = None


def row_that_names(grid: Grid, column: str | None) -> int | None:
    """The widest of the first rows that hold this name. A title that repeats it is narrower."""
    # The columns of a file without a header are A1, A2 and so on, and a cell may be called so too.
    rows = grid.head(_SEARCHED_ROWS) if column and not re.fullmatch(r"[Aa]\d+", str(column)) else []
    found = [
        k for k, cells in enumerate(rows) if str(column).casefold() in map(str.casefold, cells)
    ]
    return max(found, key=lambda k: (grid.reaches[k], -k), default=None)


def _is_title(cells: list[str], width: int, fields: int) -> bool:
    """`width` is the most filled cells of any row, and `fields` a row's usual length."""
    words = [cell for cell in cells if cell]
    if words[0].startswith("#") and len(cells) != fields:
        return True
    if starts_survey(cells) or is_number(words[0]) or (">" in words[-1] and len(cells) >= fields):
        return False
    if len(words) == 1:
        return width > 2 or (width == 2 and bool(cells[0]))
    return 2 * len(words) <= width or (len(cells) < fields and len(words) < width - 1)


def _is_an_order(cell: str, below: list[str]) -> bool:
    if ">" in cell[1:]:
        return not below or any(">" in other[1:] for other in below)
    if "=" not in cell[1:]:
        return False
    # With ties alone, only its labels tell an order from a name such as "1=best".
    labels = {name.strip() for other in below for name in re.split("[>=]", other)}
    return all(name.strip() in labels for name in cell.split("="))


def _looks_like_data(first: list[str], below: list[list[str]]) -> str | None:
    if all(is_number(cell) or cell.lower() in MISSING for cell in first):
        return "there are only numbers here"
    words = [j for j, cell in enumerate(first) if cell and not is_number(cell)]
    again = [j for j in words if any(cells[j : j + 1] == [first[j]] for cells in below)]
    if len(again) > 1 or (again and any(map(is_number, first))):
        return f"these cells look like data, since {shown(first[again[0]])} recurs in its column"
    return None


def find_header(path: FilePath, grid: Grid, hints: Hints) -> tuple[int, bool]:
    """The table's first row, and whether it holds data rather than names."""
    if not len(grid):
        raise fault(path, "the file is empty.")
    if (header := hints.header) == 0:
        return 0, True
    if header is not None:
        if header not in grid.lines:
            cause = f"the option `header` must be 0 or the number of a filled line, got {header!r}."
            raise fault(path, cause)
        return int(grid.lines.searchsorted(header)), False
    if (named := row_that_names(grid, hints.order)) is not None:
        return named, False
    rows = grid.head(_SEARCHED_ROWS)
    width = max(len(cells) - cells.count("") for cells in rows)
    fields = Counter(map(len, rows)).most_common(1)[0][0]
    top = next((k for k, cells in enumerate(rows) if not _is_title(cells, width, fields)), 0)
    if width == 1 and len(rows) > 2 and _ORDER_NAME.fullmatch("".join(rows[1])):
        top = 1
    first, below, line = rows[top], rows[top + 1 :], grid.lines[top]
    columns = (["".join(cells[j : j + 1]) for cells in below] for j in range(len(first)))
    if any(map(_is_an_order, first, columns)):
        return top, True
    if sign := _looks_like_data(first, [cells for cells in below if cells != first]):
        cure = (
            f"Set the option `header` to {line} if they are the columns' names, or to 0 if there "
        )
        raise fault(path, f"{sign}. {cure}are no names.", line)
    return top, False
