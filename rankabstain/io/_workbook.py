"""Spreadsheets, which calamine reads."""

import zipfile
from io import BytesIO

from rankabstain.io._grid import Grid
from rankabstain.io._source import FilePath, as_text, check_size, fault, listing


def read_workbook(path: FilePath, content: bytes, name: str | None) -> Grid:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise ImportError(
            f"{path}: reading a workbook needs `pip install python-calamine`."
        ) from None
    try:
        if content.startswith(b"PK"):
            check_size(
                path, sum(part.file_size for part in zipfile.ZipFile(BytesIO(content)).infolist())
            )
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        sheets = {
            title: book.get_sheet_by_name(title)
            for title in book.sheet_names
            if name in (None, title)
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise fault(path, f"this is not a workbook that can be read ({error}).") from None
    filled = [sheet for sheet in sheets.values() if sheet.height]
    if len(filled) != 1:
        raise fault(
            path,
            f"the option `sheet` must name a sheet with data, among {listing(book.sheet_names)}.",
        )
    rows = ([*map(as_text, row)] for row in filled[0].to_python(skip_empty_area=False))
    return Grid.of(rows, breaks_are_lines=False)
