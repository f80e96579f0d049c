"""From the rows of a grid to the named columns of a sheet."""

import numpy as np

from rankabstain._types import Array
from rankabstain.io._source import FilePath, check_size, counted, fault
from rankabstain.io._table.cells import Cells
from rankabstain.io._table.grid import Grid
from rankabstain.io._table.header import Hints, header_at
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._table.surveys import Header, describe_survey

# The name of a first column that has none, as in the files of pandas and R.
_ROW_NAMES = "id"
# A cell's code is a 32-bit integer.
_BYTES_PER_CELL = 4


def sheet_of(path: FilePath, grid: Grid, top: int, headless: bool, hints: Hints) -> Sheet:
    """The table that starts in row `top`, which holds the names unless it is `headless`."""
    header = header_at(grid, top, headless)
    body, n_repeats = _body(grid, top, header)
    if not len(body):
        raise fault(path, "there are no rows below the header.", grid.lines[top])
    width = _checked_width(path, grid, top, header, body, hints)
    check_size(path, _BYTES_PER_CELL * len(body) * width, "as a table, ")

    sheet = Sheet(path, cells={}, lines=grid.lines[body], headless=headless)
    _note_skipped_rows(sheet, grid, top, n_repeats)
    if headless:
        sheet.note("no header, so the columns are A1, A2 and so on")
    columns = [Cells.picked(grid.texts, grid.column(j, body)) for j in range(width)]
    _add_columns(sheet, header.names, columns, grid.lines[top])
    if header.n_rows > 1:
        describe_survey(sheet, header)
    return sheet


def _body(grid: Grid, top: int, header: Header) -> tuple[Array, int]:
    """The rows that hold data, and how many others repeat the header, as joined files do."""
    body = np.arange(top + header.n_rows, len(grid))
    is_repeat = np.zeros(len(grid), bool)
    for row in range(top, top + header.n_rows):
        is_repeat[_copies(grid, row, body)] = True
    return body[~is_repeat[body]], int(is_repeat.sum())


def _copies(grid: Grid, row: int, among: Array) -> Array:
    """Those rows that begin with the cells of this one."""
    for j in range(grid.filled_widths[row]):
        among = among[grid.column(j, among) == grid.codes[grid.starts[row] + j]]
        if not len(among):
            break
    return among


def _checked_width(
    path: FilePath, grid: Grid, top: int, header: Header, body: Array, hints: Hints
) -> int:
    """The number of columns. A row with too few cells or too many is refused."""
    filled_widths = grid.filled_widths[body]
    # The header may end with empty cells. Their columns count if some row fills them.
    within_header = filled_widths[filled_widths <= len(header.names)]
    width = int(max(grid.filled_widths[top], within_header.max(initial=0)))

    names = header.names[:width]
    if not header.n_rows:
        names = [f"A{j + 1}" for j in range(width)]
    is_wrong = (grid.widths[body] < _fewest_cells(path, names, hints)) | (filled_widths > width)
    if is_wrong.any():
        row = body[is_wrong.argmax()]
        cause = (
            f"there are {grid.widths[row]} cells, but line {grid.lines[top]} has {width}. "
            "Check the quotation marks, or set the option `delimiter` or `header`."
        )
        raise fault(path, cause, grid.lines[row])
    return width


def _fewest_cells(path: FilePath, names: list[str], hints: Hints) -> int:
    """How many cells a row must have. A ballot may end after its last choice."""
    names_only = Sheet(path, dict.fromkeys(names, Cells.of([])), np.zeros(0))
    try:
        choices = names_only.select(hints.choices, "choices")
    except ValueError:
        # The choices may be named by their captions. If not, the error comes again later.
        return len(names)
    return max((j + 1 for j, name in enumerate(names) if name not in choices), default=0)


def _note_skipped_rows(sheet: Sheet, grid: Grid, top: int, n_repeats: int) -> None:
    """Say how many rows are no part of the table."""
    lines_between_rows = grid.lines[top + 1 :] - grid.last_lines[top:-1] - 1
    counts = {
        "title row": top,
        "empty row": int(lines_between_rows.sum()),
        "repeated header": n_repeats,
    }
    skipped = [counted(count, thing) for thing, count in counts.items() if count]
    if skipped:
        sheet.note(f"skipped {', '.join(skipped)}")


def _add_columns(sheet: Sheet, names: list[str], columns: list[Cells], header_line: int) -> None:
    """Put the columns into the sheet under their names. One with no name and no cell is skipped."""
    used = [j for j, cells in enumerate(columns) if names[j] or cells.distinct != [""]]
    for j in used:
        name = names[j]
        if sheet.headless:
            name = f"A{len(sheet.cells) + 1}"
        elif j == used[0] and not name:
            # Beside a column that is called id, this one only counts the rows.
            if _ROW_NAMES in names:
                continue
            name = _ROW_NAMES
            sheet.row_names = name

        cure = "If this line is not the header, set the option `header`."
        if not name:
            raise fault(sheet.path, f"column {j + 1} has values but no name. {cure}", header_line)
        if name in sheet.cells:
            cause = f"column {j + 1} repeats the name {name!r}. {cure}"
            raise fault(sheet.path, cause, header_line)
        sheet.cells[name] = columns[j]
