"""What a column of features holds: numbers, dates, durations or text."""

import re
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._data.cells import BLANK, MISSING
from rankabstain._features.kinds import spelled_kind
from rankabstain.io._source import shown, spelled, warn
from rankabstain.io._table.cells import Cells
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.numbers import is_number, numbers
from rankabstain.io._values.times import dates, durations

_ADVICE = "Correct it, or name the column in the option `text` or `drop`."
_READERS: dict[str, Any] = {"number": numbers, "date": dates, "duration": durations}
_WITH_UNIT = re.compile(r"[-+−]?[\d.,]*\d([^\W\d]{0,4}|°[cf]?)")


def kind(sheet: Sheet, column: str) -> str:
    """The kind that the file declares for a column, or else the one that its cells show."""
    if column in sheet.kinds:
        return sheet.kinds[column]
    cells = sheet.cells[column]
    # A column of blanks and one mark, such as "NA", holds numbers that are all missing.
    if set(cells.shapes) <= MISSING and len(set(cells.distinct) - BLANK) <= 1:
        return "number"
    return spelled_kind(cells.shapes)


def warn_of_units(sheet: Sheet, column: str) -> None:
    """Cells such as 5kg look like codes such as 3D. They stay categories, but not in silence."""
    cells = sheet.cells[column]
    units = {s: found[1] for s in cells.shapes if "0" in s and (found := _WITH_UNIT.fullmatch(s))}
    filled = sum(rows for shape, rows in cells.shapes.items() if shape not in MISSING)
    kinds = set(units.values()) - {"", "st", "nd", "rd", "th"}
    if 0 < len(kinds) <= 3 and 2 * sum(cells.shapes[shape] for shape in units) >= filled:
        cell = next(c for c in cells.distinct if c[-1:].isalpha() or c.endswith("°"))
        text = f"cells such as {shown(cell)} are read as categories. If they are numbers, "
        warn(sheet.path, text + f"remove the units; if not, set {spelled(text=column)}.", column)


def _text(cells: Cells, blank: frozenset[str]) -> pd.Series:
    values = np.array([None if cell in blank else cell for cell in cells.distinct], object)
    filled = {shape: rows for shape, rows in cells.shapes.items() if shape not in MISSING}
    # As plain text, numbers that are meant as codes would be read as numbers again.
    codes = 2 * sum(rows for shape, rows in filled.items() if is_number(shape)) > sum(
        filled.values()
    )
    return pd.Series(values[cells.codes].tolist(), dtype="category" if codes else object)


def features(sheet: Sheet, kinds: dict[str, str]) -> pd.DataFrame:
    """These columns, each read as its kind."""
    table = {}
    for column, wanted in kinds.items():
        if wanted == "text":
            table[column] = _text(sheet.cells[column], sheet.blank)
        else:
            table[column] = _READERS[wanted](sheet, column, lambda cell: _ADVICE)
    return pd.DataFrame(table, index=range(len(sheet.lines)))
