"""Spreadsheets, which calamine reads."""

import zipfile
import zlib
from io import BytesIO
from typing import Any
from xml.parsers.expat import ExpatError

from rankabstain.io._formats.workbook_xml import with_errors_as_text
from rankabstain.io._source import FilePath, as_text, fault, listing, warn
from rankabstain.io._table.columns import table
from rankabstain.io._table.grid import Grid
from rankabstain.io._table.header import Hints, find_header
from rankabstain.io._table.sheet import Sheet


def _choose_sheet(path: FilePath, content: bytes, name: str | None) -> tuple[Any, bool]:
    """The sheet, and whether its error cells show."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError:
        raise ImportError(
            f"{path}: reading a workbook needs `pip install python-calamine`."
        ) from None
    try:
        errors_show = False
        if content.startswith(b"PK"):
            content, errors_show = with_errors_as_text(path, content)
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        named = [title for title in book.sheet_names if title.casefold() == str(name).casefold()]
        sheets = (book.get_sheet_by_name(title) for title in (visible if name is None else named))
        filled = [sheet for sheet in sheets if sheet.height]
    except (
        CalamineError,
        ExpatError,
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        EOFError,
    ) as error:
        cause = (
            f"this is not a workbook that can be read ({error}). If it is an archive, unpack it."
        )
        raise fault(path, cause) from None
    if len(filled) != 1:
        raise fault(
            path, f"the option `sheet` must name a sheet with data, among {listing(visible)}."
        )
    return filled[0], errors_show


def _fill_merged(rows: list[list[str]], merged: list[Any], first_line: int, headless: bool) -> int:
    """Copy each merged cell's value to its whole range, from `first_line` on. Returns how many."""
    count = 0
    for (top, left), (bottom, right) in merged:
        if top >= len(rows) or bottom + 1 < first_line or not "".join(rows[top][left : left + 1]):
            continue
        value, row = rows[top][left], rows[top]
        # A heading or a footnote that runs across the table is no value of its columns.
        if top == bottom and len(row) - row.count("") == 1:
            continue
        count += 1
        # Within the header, a name that fills several columns would repeat.
        right = left if top < first_line and not headless else right
        for row in rows[max(top, first_line - 1) : bottom + 1]:
            row[left : right + 1] = [value] * len(row[left : right + 1])
    return count


def read_workbook(path: FilePath, content: bytes, name: str | None, hints: Hints) -> Sheet:
    chosen, errors_show = _choose_sheet(path, content, name)
    rows = [[*map(as_text, row)] for row in chosen.to_python(skip_empty_area=False)]
    # The header is found first, since a title that fills its merged range would look like one.
    grid = Grid.of_lists(rows)
    top, headless = find_header(path, grid, hints)
    if filled := _fill_merged(rows, chosen.merged_cell_ranges or [], grid.lines[top], headless):
        grid = Grid.of_lists(rows)
    sheet = table(path, grid, top, headless, hints)
    sheet.notes.insert(0, f"sheet {chosen.name!r}")
    if filled:
        sheet.note(f"merged cells were filled with their value: {filled}")
    if not errors_show and any("" in cells.distinct for cells in sheet.cells.values()):
        text = "in this format a cell with an error, such as #DIV/0!, reads as empty. "
        warn(path, text + "Save the workbook as .xlsx to have its empty cells checked.")
    return sheet
