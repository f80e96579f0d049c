"""Delimited text and workbooks: find the table among the titles and the empty rows."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO, StringIO
from itertools import islice
from typing import Any

from rankabstain._core.cells import MISSING
from rankabstain.io._sheet import Sheet, is_number, listing
from rankabstain.io._source import FilePath, check_size, fault, tidy

Row = tuple[int, list[str]]

# The name of a first column that has none, as in the files of pandas and R.
ROW_NAMES = "id"
_KEBI_TYPES = {"DOUBLE", "NUMERIC", "INTEGER", "NOMINAL", "STRING", "REAL", "FLOAT"}
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.I)


def _rows(path: FilePath, text: str, delimiter: str) -> Iterator[Row]:
    """Python's reader, since pandas neither keeps line numbers nor tells a short row from gaps."""
    reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(
                cell.count("\n") > 1 and cell.count(delimiter) > 1 for cell in cells
            ) and not _closes(text, line):
                raise csv.Error("a quotation mark is never closed")
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise fault(path, f"{error}.", line) from None


def _closes(text: str, line: int) -> bool:
    return text.split("\n", line - 1)[-1].count('"') % 2 == 0


def _delimiter(path: FilePath, text: str) -> str:
    """The mark that cuts the most lines into the same number of cells."""

    def regularity(delimiter: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(ValueError):
            widths.update(
                len(cells) for _, cells in islice(_rows(path, text[:2_000_000], delimiter), 200)
            )
        return (
            max((count for width, count in widths.items() if width > 1), default=0)
            if 2 * widths[1] <= widths.total()
            else 0
        )

    best = max("\t;,|", key=regularity)
    return best if regularity(best) or text.count('"') % 2 else "\t"


def read_delimited(path: FilePath, text: str, delimiter: str | None, header: Any) -> Sheet:
    delimiter = {"tab": "\t", "\\t": "\t", None: None}.get(delimiter, delimiter) or _delimiter(
        path, text
    )
    if len(delimiter) != 1:
        raise fault(
            path, f"the option `delimiter` must be one character or 'tab', got {delimiter!r}."
        )
    sheet = _table(path, list(_rows(path, text, delimiter)), header)
    sheet.delimiter = delimiter
    return sheet


def read_workbook(path: FilePath, content: bytes, name: str | None, header: Any) -> Sheet:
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

    def text(value: Any) -> str:
        return (
            str(value).removesuffix(".0") if isinstance(value, float) else tidy(str(value)).strip()
        )

    rows = ([text(value) for value in row] for row in filled[0].to_python(skip_empty_area=False))
    return _table(path, [(line, cells) for line, cells in enumerate(rows, 1) if any(cells)], header)


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _find_header(path: FilePath, rows: list[Row]) -> tuple[int, bool]:
    """The table's first row, and whether it holds data rather than names."""
    width = max(_filled(cells) for _, cells in rows[:50])
    fields = Counter(len(cells) for _, cells in rows[:50]).most_common(1)[0][0]

    def is_title(cells: list[str]) -> bool:
        words = [cell for cell in cells if cell]
        if words[0].startswith("#") and len(cells) != fields:
            return True
        if is_number(words[0]) or (">" in words[-1] and len(cells) >= fields):
            return False
        if len(words) == 1:
            return width > 2 or (width == 2 and bool(cells[0]))
        return 2 * len(words) <= width or (len(cells) < fields and len(words) < width - 1)

    top = next((k for k, (_, cells) in enumerate(rows[:50]) if not is_title(cells)), 0)
    line, first = rows[top]
    below = [cells for _, cells in rows[top + 1 : top + 50]]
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


def _table(path: FilePath, rows: list[Row], header: Any) -> Sheet:
    if not rows:
        raise fault(path, "the file is empty.")
    if header is None:
        top, headless = _find_header(path, rows)
    elif header == 0:
        top, headless = 0, True
    elif header in (starts := [line for line, _ in rows]):
        top, headless = starts.index(header), False
    else:
        raise fault(
            path, f"the option `header` must be 0 or the number of a filled line, got {header!r}."
        )
    (line, names), body = rows[top], rows[top + (not headless) :]
    if body and sum(cell in _KEBI_TYPES for cell in body[0][1]) >= max(2, len(names) / 2):
        body = body[1:]
    if not body:
        raise fault(path, "there are no rows below the header.", line)
    number, last = body[-1]
    if len(body) > 2 and _SUMMARY.fullmatch(last[0]) and sum(c[0] == last[0] for _, c in body) == 1:
        cause = f"{last[0]!r} looks like a summary. Delete it, or move it up if it is data."
        raise fault(path, cause, number)
    used = {
        j for _, cells in [rows[top], *body] for j, cell in enumerate(cells[: len(names)]) if cell
    }
    width = max(used) + 1
    for number, cells in body:
        if len(cells) < width or any(cells[width:]):
            raise fault(
                path,
                f"there are {len(cells)} cells, but line {line} has {width}. Check the quotation "
                "marks, or set the option `delimiter` or `header`.",
                number,
            )
    columns = {}
    for place, j in enumerate(sorted(used)):
        name = f"A{place + 1}" if headless else names[j] or (ROW_NAMES if place == 0 else "")
        if name == ROW_NAMES and not names[j] and ROW_NAMES in names:
            continue
        if not name or name in columns:
            cause = f"repeats the name {name!r}" if name else "has values but no name"
            raise fault(
                path,
                f"column {j + 1} {cause}. If this line is not the header, set the option `header`.",
                line,
            )
        columns[name] = [cells[j] for _, cells in body]
    sheet = Sheet(path, columns, [number for number, _ in body], headless=headless)
    sheet.row_names = (
        ROW_NAMES if not headless and not names[min(used)] and ROW_NAMES not in names else None
    )
    return sheet
