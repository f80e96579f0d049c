"""Columns that say yes or no."""

import numpy as np

from rankabstain._types import Array
from rankabstain.io._table.cells import is_missing, typed_values
from rankabstain.io._table.sheet import Sheet

YES = {"true", "t", "yes", "y", "1", "1.0", "1,0", "1.00", "1,00"}
NO = {"false", "f", "no", "n", "0", "0.0", "0,0", "0.00", "0,00"}


def holds_yes_and_no(sheet: Sheet, column: str) -> bool:
    """Whether the column has both answers, and no other cell."""
    stored = typed_values(sheet.cells[column], "number")
    if stored is not None:
        return len(stored) == 2 and set(stored) == {0, 1}
    if len(sheet.cells[column].distinct) > len(YES):
        return False
    words = {cell.casefold() for cell in sheet.cells[column].distinct}
    return words <= YES | NO and not words <= YES and not words <= NO


def read_yes_or_no(sheet: Sheet, column: str) -> Array:
    """(n,): 1 for a cell such as TRUE, yes or 1, and 0 for its opposite. A missing one is NaN."""

    def value_of(cell: str) -> float:
        if cell.casefold() in YES:
            return 1.0
        if cell.casefold() in NO:
            return 0.0
        if is_missing(cell):
            return np.nan
        raise sheet.cell_fault(column, cell, "is none of true, false, yes, no, 1 and 0.")

    return sheet.cells[column].map(value_of)
