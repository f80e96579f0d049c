"""Columns that say yes or no."""

import numpy as np

from rankabstain._types import Array
from rankabstain.io._table.cells import is_missing, typed_values
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.labels import as_label

# The words for 1 and for 0 that programs, people, and spreadsheets in several languages write.
_TRUE = "true t yes y pass passed correct ✓ ✔ ✅ wahr vrai verdadero verdadeiro vero waar"
_FALSE = "false f no n fail failed incorrect ✗ ✘ ❌ falsch faux falso onwaar"
TRUTHS = dict.fromkeys(_TRUE.split(), "1") | dict.fromkeys(_FALSE.split(), "0")
# A column has no more spellings of the two answers than this.
_MOST_SPELLINGS = 10


def answer_in(cell: str) -> float:
    """1 for a cell such as TRUE, yes or 1.0, and 0 for its opposite. NaN for any other."""
    digit = TRUTHS.get(cell.casefold(), as_label(cell))
    if digit in ("0", "1"):
        return float(digit)
    return np.nan


def holds_yes_and_no(sheet: Sheet, column: str) -> bool:
    """Whether the column has both answers, and no other cell."""
    stored = typed_values(sheet.cells[column], "number")
    if stored is not None:
        return len(stored) == 2 and set(stored) == {0, 1}
    cells = sheet.cells[column].distinct
    return len(cells) <= _MOST_SPELLINGS and set(map(answer_in, cells)) == {0, 1}


def read_yes_or_no(sheet: Sheet, column: str) -> Array:
    """(n,): each row's `answer_in`. Only a missing cell may hold none."""
    cells = sheet.cells[column]
    for cell in cells.distinct:
        if np.isnan(answer_in(cell)) and not is_missing(cell):
            raise sheet.cell_fault(column, cell, "is none of true, false, yes, no, 1 and 0.")
    return cells.map(answer_in)
