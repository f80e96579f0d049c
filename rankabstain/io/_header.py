"""Which row of a grid names the columns."""

from collections import Counter
from typing import NamedTuple

from rankabstain._core.cells import MISSING
from rankabstain.io._grid import Grid
from rankabstain.io._numbers import is_number
from rankabstain.io._source import FilePath, fault

_SEARCHED_ROWS = 50


class Hints(NamedTuple):
    """What the options say about the table."""

    header: int | None = None


def _is_title(cells: list[str], width: int, fields: int) -> bool:
    """`width` is the most filled cells of any row, and `fields` a row's usual length."""
    words = [cell for cell in cells if cell]
    if words[0].startswith("#") and len(cells) != fields:
        return True
    if is_number(words[0]) or (">" in words[-1] and len(cells) >= fields):
        return False
    if len(words) == 1:
        return width > 2 or (width == 2 and bool(cells[0]))
    return 2 * len(words) <= width or (len(cells) < fields and len(words) < width - 1)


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
    rows = grid.head(_SEARCHED_ROWS)
    width = max(len(cells) - cells.count("") for cells in rows)
    fields = Counter(map(len, rows)).most_common(1)[0][0]
    top = next((k for k, cells in enumerate(rows) if not _is_title(cells, width, fields)), 0)
    first, below, line = rows[top], rows[top + 1 :], grid.lines[top]
    for j, cell in enumerate(first):
        if ">" in cell[1:] and (
            not below or any(">" in "".join(cells[j : j + 1])[1:] for cells in below)
        ):
            return top, True
    if all(is_number(cell) or cell.lower() in MISSING for cell in first):
        raise fault(
            path,
            f"there are only numbers here. Set the option `header` to {line} if they are the "
            "columns' names, or to 0 if there are no names.",
            line,
        )
    return top, False
