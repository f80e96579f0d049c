"""Spreadsheets, which calamine reads."""

import re
import zipfile
import zlib
from io import BytesIO
from typing import Any
from xml.parsers.expat import ExpatError

from rankabstain.io._formats.blt import MOST_TITLES
from rankabstain.io._formats.ods_merges import Range
from rankabstain.io._formats.workbook_xml import Patched, with_errors_as_text
from rankabstain.io._source import FilePath, as_text, fault, listing
from rankabstain.io._table.cells import is_number
from rankabstain.io._table.columns import sheet_of
from rankabstain.io._table.grid import Grid
from rankabstain.io._table.header import Hints, count_named, find_header, header_at
from rankabstain.io._table.sheet import Sheet

# The first bytes of a zip archive (.xlsx, .xlsb, .ods), and those of an .xls file.
_ZIP = b"PK\x03\x04"
_XLS = b"\xd0\xcf\x11\xe0"
# What a damaged or encrypted archive raises, beside calamine's own errors.
_ARCHIVE_ERRORS = (ExpatError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError)
# What people call a sheet that explains the others.
_EXPLANATION = re.compile(r"read.?me|notes?|about|info|instructions|legend|codebook", re.I)
# A sheet is chosen by this many of its rows.
_HEAD_ROWS = 200


class Worksheet:
    """A sheet from calamine. Only the one that is chosen becomes text as a whole."""

    def __init__(self, sheet: Any, merged: list[Range]) -> None:
        self._sheet = sheet
        self.name: str = sheet.name
        self.merged = merged
        first_filled_row, _ = sheet.start
        self.head = Grid.of_lists(self.rows(first_filled_row + _HEAD_ROWS))

    def rows(self, count: int | None = None) -> list[list[str]]:
        """The cells of the first rows as text, or of all rows."""
        rows = self._sheet.to_python(skip_empty_area=False, nrows=count, preserve_errors=True)
        return [list(map(as_text, row)) for row in rows]


def text_below_two_numbers(worksheets: list[Worksheet]) -> str:
    """The only sheet as lines of text, if it begins as BLT does. Otherwise nothing."""
    if len(worksheets) > 1:
        return ""
    for row in worksheets[0].head.head(MOST_TITLES + 1):
        cells = list(filter(None, row))
        if re.fullmatch(r"\d+ \d+", " ".join(cells)):
            # A spreadsheet may hold each line in a single cell.
            delimiter = "\t" if len(cells) == 2 else " "
            return "\n".join(delimiter.join(row) for row in worksheets[0].rows())
        # A title has only one cell.
        if len(cells) > 1:
            break
    return ""


def is_workbook(content: bytes) -> bool:
    """Whether the file begins as a workbook does."""
    return content.startswith((_ZIP, _XLS))


def read_workbook(path: FilePath, worksheets: list[Worksheet], hints: Hints) -> Sheet:
    """The table on the one worksheet that can be meant."""
    worksheet = _the_one_meant(path, worksheets, hints)
    # The header is found first, since a title that fills its merged range would look like one.
    rows = worksheet.rows()
    grid = Grid.of_lists(rows)
    top, headless = find_header(path, grid, hints)
    n_header_rows = header_at(grid, top, headless).n_rows
    header_end = 0
    if n_header_rows:
        header_end = grid.lines[top + n_header_rows - 1]
    n_merged = _fill_merged(rows, worksheet.merged, grid.lines[top] - 1, header_end)
    if n_merged:
        grid = Grid.of_lists(rows)
        # Names that are merged downward may have completed the row below them.
        if n_header_rows > 1:
            top, headless = find_header(path, grid, hints)

    sheet = sheet_of(path, grid, top, headless, hints)
    sheet.notes.insert(0, f"sheet {worksheet.name!r}")
    if n_merged:
        sheet.note(f"merged cells were filled with their value: {n_merged}")
    return sheet


def open_workbook(path: FilePath, content: bytes, name: str | None) -> list[Worksheet]:
    """The sheet of this name or else the visible ones, as far as they have data."""
    try:
        # Versions that are too old lack CellError.
        from python_calamine import (
            CalamineError,
            CalamineWorkbook,
            CellError,  # noqa: F401
            SheetTypeEnum,
            SheetVisibleEnum,
        )
    except ImportError:
        message = f"{path}: reading a workbook needs `pip install --upgrade python-calamine`."
        raise ImportError(message) from None
    try:
        patched = Patched(content, refusals={})
        if content.startswith(_ZIP):
            patched = with_errors_as_text(path, content)
        book = CalamineWorkbook.from_filelike(BytesIO(patched.content))
        # A chart may have a sheet of its own, which has no cells.
        with_cells = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        titles = [s.name for s in with_cells if s.visible == SheetVisibleEnum.Visible]
        if name is not None:
            titles = [s.name for s in with_cells if s.name.casefold() == str(name).casefold()]
        loaded = []
        for title in titles:
            if patched.merged is None:
                cells = book.get_sheet_by_name(title, load_merged_cells=True)
                merged = cells.merged_cell_ranges
            else:
                cells = book.get_sheet_by_name(title, load_merged_cells=False)
                merged = patched.merged.get(title, [])
            if cells.height:
                loaded.append(Worksheet(cells, merged))
    except (CalamineError, *_ARCHIVE_ERRORS) as error:
        cause = f"this is not a workbook that can be read ({error}). "
        raise fault(path, cause + "If it is an archive, unpack it.") from None

    worksheets = [sheet for sheet in loaded if len(sheet.head)]
    for sheet in worksheets:
        first_cell = sheet.head.row(0)[0]
        if first_cell in patched.refusals:
            raise patched.refusals[first_cell]
    if not worksheets:
        raise _which_sheet(path, [s.name for s in with_cells])
    return worksheets


def _the_one_meant(path: FilePath, worksheets: list[Worksheet], hints: Hints) -> Worksheet:
    """The sheet that has the most of the named columns, and does not just explain the others."""
    if len(worksheets) == 1:
        return worksheets[0]
    counts = [count_named(worksheet.head, hints) for worksheet in worksheets]
    if hints.any_column:
        counts = [min(count, 1) for count in counts]
    best = [sheet for sheet, count in zip(worksheets, counts, strict=True) if count == max(counts)]
    candidates = [sheet for sheet in best if not _only_explains(sheet)] or best
    if len(candidates) > 1:
        raise _which_sheet(path, [sheet.name for sheet in candidates])
    return candidates[0]


def _only_explains(worksheet: Worksheet) -> bool:
    """Whether the sheet has a name such as "Read me", and neither a number nor an order."""
    if not _EXPLANATION.fullmatch(worksheet.name.strip()):
        return False
    return not any(is_number(text) or ">" in text for text in worksheet.head.texts)


def _which_sheet(path: FilePath, names: list[str]) -> ValueError:
    """The error that asks the user to choose among these sheets."""
    return fault(path, f"the option `sheet` must name a sheet with data, among {listing(names)}.")


def _fill_merged(
    rows: list[list[str]], ranges: list[Range], first_row: int, header_end: int
) -> int:
    """Copy each merged cell's value to its whole range, from `first_row` on. Returns how many.

    The rows before `header_end` hold no data.
    """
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
        if top < header_end:
            right = left
        for row in rows[max(top, first_row) : bottom + 1]:
            for j in range(left, min(right + 1, len(row))):
                row[j] = value
    return n_filled
