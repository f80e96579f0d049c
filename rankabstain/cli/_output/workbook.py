"""A table as an Excel workbook, which XlsxWriter writes."""

import math
from collections.abc import Sequence
from io import BytesIO
from numbers import Integral, Real
from typing import Any

import numpy as np

# Excel's limits. XlsxWriter would drop or cut what lies beyond them.
_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_MOST_CHARACTERS = 32_767
# Excel rounds a whole number from this size on, which would change an id.
_TOO_LONG_A_NUMBER = 10**15
_CURE = "Write a .csv or .jsonl file instead."


def require_workbooks() -> Any:
    """The class that writes workbooks, or an error that says how to get it."""
    try:
        from xlsxwriter import Workbook
    except ImportError:
        raise ImportError("writing a workbook needs `pip install xlsxwriter`.") from None
    return Workbook


def workbook_bytes(names: list[str], rows: Sequence[Sequence[Any]]) -> bytes:
    """One sheet with these rows below their columns' names."""
    if len(rows) >= _MOST_ROWS or len(names) > _MOST_COLUMNS:
        raise ValueError(
            f"the result has {len(rows):,} rows and {len(names):,} columns, but a workbook holds "
            f"{_MOST_ROWS - 1:,} and {_MOST_COLUMNS:,}. {_CURE}"
        )
    content = BytesIO()
    book = require_workbooks()(content, {"in_memory": True})
    sheet = book.add_worksheet("Results")
    sheet.freeze_panes(1, 0)
    # With this format a text stays text even after someone has edited its cell.
    as_text = book.add_format({"quote_prefix": True})
    for k, row in enumerate([names, *rows]):
        for j, value in enumerate(row):
            if isinstance(value, bool | np.bool_):
                sheet.write_boolean(k, j, bool(value))
            elif _fits_as_number(value):
                sheet.write_number(k, j, value)
            elif not _is_empty(value):
                _check_length(str(value), k, names[j])
                _write_text(sheet, k, j, str(value), as_text)
    book.close()
    return content.getvalue()


def _fits_as_number(value: Any) -> bool:
    """Whether Excel can hold the value as a number. It has no infinity."""
    if isinstance(value, Integral):
        return abs(int(value)) < _TOO_LONG_A_NUMBER
    return isinstance(value, Real) and math.isfinite(value)


def _is_empty(value: Any) -> bool:
    """Whether the value leaves its cell empty."""
    if isinstance(value, Real):
        return math.isnan(value)
    return value is None or value == ""


def _check_length(text: str, row: int, name: str) -> None:
    """Refuse a text that a cell cannot hold. Excel counts an emoji as two characters."""
    length = len(text.encode("utf-16-le")) // 2
    if length > _MOST_CHARACTERS:
        raise ValueError(
            f"{name[:60]!r} has {length:,} characters in row {row + 1} of the result, but a "
            f"workbook's cell holds {_MOST_CHARACTERS:,}. {_CURE}"
        )


def _write_text(sheet: Any, row: int, column: int, text: str, cell_format: Any) -> None:
    """Write a text as it is, and never as a formula, a link or a number."""
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own XML of formatted text. In pieces, it is escaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], cell_format)
    else:
        sheet.write_string(row, column, text, cell_format)
