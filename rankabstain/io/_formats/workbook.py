"""Spreadsheets, which calamine reads."""

import zipfile
import zlib
from io import BytesIO
from typing import Any
from xml.parsers.expat import ExpatError

from rankabstain.io._formats.workbook_xml import with_errors_as_text
from rankabstain.io._source import FilePath, as_text, fault, listing, warn
from rankabstain.io._table.columns import sheet_of
from rankabstain.io._table.grid import Grid
from rankabstain.io._table.header import Hints, find_header
from rankabstain.io._table.sheet import Sheet

# The first bytes of a zip archive (.xlsx, .xlsb, .ods), and those of an .xls file.
_ZIP = b"PK\x03\x04"
_XLS = b"\xd0\xcf\x11\xe0"
# What a damaged or encrypted archive raises before calamine sees it.
_ARCHIVE_ERRORS = (ExpatError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError)


def is_workbook(content: bytes) -> bool:
    """Whether the file begins as a workbook does."""
    return content.startswith((_ZIP, _XLS))


def read_workbook(path: FilePath, content: bytes, name: str | None, hints: Hints) -> Sheet:
    """The table on the worksheet of this name, or on the only visible one that has data."""
    worksheet, errors_show = _open_worksheet(path, content, name)
    rows = [list(map(as_text, row)) for row in worksheet.to_python(skip_empty_area=False)]
    # The header is found first, since a title that fills its merged range would look like one.
    grid = Grid.of_lists(rows)
    top, headless = find_header(path, grid, hints)
    n_merged = _fill_merged(rows, worksheet.merged_cell_ranges or [], grid.lines[top] - 1, headless)
    if n_merged:
        grid = Grid.of_lists(rows)

    sheet = sheet_of(path, grid, top, headless, hints)
    sheet.notes.insert(0, f"sheet {worksheet.name!r}")
    if n_merged:
        sheet.note(f"merged cells were filled with their value: {n_merged}")
    if not errors_show and any("" in cells.distinct for cells in sheet.cells.values()):
        text = "in this format a cell with an error, such as #DIV/0!, reads as empty. "
        warn(path, text + "Save the workbook as .xlsx to have its empty cells checked.")
    return sheet


def _open_worksheet(path: FilePath, content: bytes, name: str | None) -> tuple[Any, bool]:
    """The worksheet from calamine, and whether its error cells can be told from empty ones."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError:
        message = f"{path}: reading a workbook needs `pip install python-calamine`."
        raise ImportError(message) from None
    try:
        errors_show = False
        if content.startswith(_ZIP):
            content, errors_show = with_errors_as_text(path, content)
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        titles = visible
        if name is not None:
            titles = [
                title for title in book.sheet_names if title.casefold() == str(name).casefold()
            ]
        with_data = [sheet for sheet in map(book.get_sheet_by_name, titles) if sheet.height]
    except (CalamineError, *_ARCHIVE_ERRORS) as error:
        cause = f"this is not a workbook that can be read ({error}). "
        raise fault(path, cause + "If it is an archive, unpack it.") from None
    if len(with_data) != 1:
        cause = f"the option `sheet` must name a sheet with data, among {listing(visible)}."
        raise fault(path, cause)
    return with_data[0], errors_show


def _fill_merged(rows: list[list[str]], ranges: list[Any], first_row: int, headless: bool) -> int:
    """Copy each merged cell's value to its whole range, from `first_row` on. Returns how many."""
    n_filled = 0
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(rows[top]) or bottom < first_row:
            continue
        value = rows[top][left]
        # A heading or a footnote that runs across the table is no value of its columns.
        is_alone_in_its_row = top == bottom and sum(map(bool, rows[top])) == 1
        if not value or is_alone_in_its_row:
            continue
        n_filled += 1
        # Within the header, a name that fills several columns would repeat.
        if top <= first_row and not headless:
            right = left
        for row in rows[max(top, first_row) : bottom + 1]:
            for j in range(left, min(right + 1, len(row))):
                row[j] = value
    return n_filled
