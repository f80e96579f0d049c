"""Columns of features, each read as its kind: number, date, duration or text."""

import re
from collections.abc import Collection

import pandas as pd

from rankabstain._data.cells import MISSING
from rankabstain._features.kinds import spelled_kind
from rankabstain.io._source import as_options, shown, warn
from rankabstain.io._table.cells import TypedCells
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.numbers import read_numbers
from rankabstain.io._values.times import read_dates, read_durations

_ADVICE = "Correct it, or name the column in the option `text` or `drop`."
# The shape of a number, and as its group the few letters that follow, as in 5kg or 20°C.
_WITH_UNIT = re.compile(r"[-+−]?[\d.,]*\d([^\W\d]{0,4}|°[cf]?)")
_NOT_UNITS = {"", "st", "nd", "rd", "th"}
# A column with more different endings than this holds codes, such as seat numbers.
_MOST_UNITS = 3


def column_kind(sheet: Sheet, column: str) -> str:
    """The kind that the file declares for a column, or else the one that its cells show."""
    if column in sheet.kinds:
        return sheet.kinds[column]
    cells = sheet.cells[column]
    if isinstance(cells, TypedCells):
        return cells.kind
    return spelled_kind(cells.shapes)


def feature_kind(sheet: Sheet, column: str) -> str:
    """The kind to read a feature as, with a warning if it is text that may be meant as numbers."""
    if column in sheet.strings:
        return _kind_of_strings(sheet, column)
    kind = column_kind(sheet, column)
    if kind == "text" and column not in sheet.kinds:
        _warn_of_units(sheet, column)
    return kind


def _kind_of_strings(sheet: Sheet, column: str) -> str:
    """Parquet's strings are text. But dates are so often stored as strings that they stay dates."""
    shapes = sheet.cells[column].shapes
    if shapes.keys() <= MISSING:
        return "text"
    spelled_as = spelled_kind(shapes)
    if spelled_as == "date":
        return "date"
    if spelled_as == "text":
        _warn_of_units(sheet, column)
    else:
        text = (
            "it is stored as text, so its cells are read as categories. "
            f"If they are {spelled_as}s, store them as such; if not, set {as_options(text=column)}."
        )
        warn(sheet.path, text, column)
    return "text"


def _warn_of_units(sheet: Sheet, column: str) -> None:
    """Cells such as 5kg look like codes such as 3D. They stay categories, but not in silence."""
    cells = sheet.cells[column]
    endings = set()
    n_filled = 0
    n_numeric = 0
    for shape, n_rows in cells.shapes.items():
        if shape in MISSING:
            continue
        n_filled += n_rows
        if "0" not in shape:
            continue
        match = _WITH_UNIT.fullmatch(shape)
        if match:
            n_numeric += n_rows
            endings.add(match[1])
    if 0 < len(endings - _NOT_UNITS) <= _MOST_UNITS and 2 * n_numeric >= n_filled:
        example = next(cell for cell in cells.distinct if cell[-1:].isalpha() or cell.endswith("°"))
        text = (
            f"cells such as {shown(example)} are read as categories. If they are numbers, "
            f"remove the units; if not, set {as_options(text=column)}."
        )
        warn(sheet.path, text, column)


def needs_category_dtype(sheet: Sheet, column: str) -> bool:
    """Whether a column that is meant as text must say so by its dtype.

    Otherwise codes such as 02134 would be taken for numbers when the features are prepared.
    """
    return column in sheet.categorical or spelled_kind(sheet.cells[column].shapes) != "text"


def feature_table(
    sheet: Sheet, kinds: dict[str, str], categorical: Collection[str] = (), advice: str = _ADVICE
) -> pd.DataFrame:
    """(n, kinds): these columns, each read as its kind.

    Text has the dtype "category" in the `categorical` columns, and object in the others. The
    `advice` follows the error about a cell that cannot be read.
    """
    readers = {"number": read_numbers, "date": read_dates, "duration": read_durations}
    table = {}
    for column, kind in kinds.items():
        if column in categorical:
            table[column] = _read_text(sheet, column, "category")
        elif kind == "text":
            table[column] = _read_text(sheet, column, "object")
        else:
            table[column] = readers[kind](sheet, column, lambda cell: advice)
    return pd.DataFrame(table, index=range(len(sheet)))


def _read_text(sheet: Sheet, column: str, dtype: str) -> pd.Series:
    """(n,): the cells, with a missing value for a blank one."""
    cells = sheet.cells[column]
    texts = [None if cell in sheet.blank else cell for cell in cells.distinct]
    return cells.by_row(pd.Series(texts, dtype=dtype))
