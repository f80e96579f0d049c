"""The tasks of a best-worst survey. A row may hold several, each with columns of its own."""

import re
from typing import NamedTuple

import numpy as np

from rankabstain._types import Array
from rankabstain.io._layouts._guesses import filled_cells
from rankabstain.io._source import listing
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import column_kind
from rankabstain.io._values.labels import as_label
from rankabstain.io._values.marks import mark_key

_BEST = re.compile(r"\b(most|best)\b|^\+?1$", re.I)
_WORST = re.compile(r"\b(least|worst)\b|^[-−]1$", re.I)
# The end of a column's name that gives its place in a task, as in S2_3, S2c or "Set 2 [third]".
_PLACE = re.compile(r"(\d+|(?<=[\W_\d])[a-z]|\[[^\[]*\])$", re.I)
_NAMING = "The columns of one task have names that differ only at the end, as S1_1 and S1_2 do."


class Task(NamedTuple):
    """The columns of the labels that were shown, and those of the answer.

    The `answers` are the best and the worst or, if they `are_marks`, one for each of `shown`.
    """

    shown: list[str]
    answers: list[str]
    are_marks: bool = False


def tasks_in(sheet: Sheet, columns: list[str], shown: list[str]) -> list[Task]:
    """The tasks of each row, from the columns of `best_worst` and of `shown`."""
    if len(columns) == 2:
        return [Task(shown, columns)]
    sets = _by_task(shown)
    if len(columns) == len(shown):
        marks = _by_task(columns)
        if list(map(len, marks)) != list(map(len, sets)):
            raise sheet.fault(f"`best_worst` and `shown` fall into different tasks. {_NAMING}")
        return [Task(*both, are_marks=True) for both in zip(sets, marks, strict=True)]
    if not shown or len(columns) != 2 * len(sets):
        raise sheet.fault(
            "`best_worst` takes BEST,WORST, or such a pair for each task, or a column of marks for "
            f"each of `shown`. But it got {listing(columns, 10)}. {_NAMING}"
        )
    # In another order, the best of one task would pass for the worst of another.
    kinds = [re.sub(r"\d+", "", column.casefold()) for column in columns]
    if kinds != kinds[:2] * len(sets):
        raise sheet.fault("`best_worst` must name the best and then the worst of each task.")
    return [Task(names, columns[2 * k : 2 * k + 2]) for k, names in enumerate(sets)]


def _by_task(columns: list[str]) -> list[list[str]]:
    """The columns in sets whose names differ only at the end. Unrelated names are one set."""
    sets: dict[str, list[str]] = {}
    for column in columns:
        sets.setdefault(_PLACE.sub("", column.casefold()), []).append(column)
    if len(sets) == len(columns):
        return [columns]
    return list(sets.values())


def holds_marks(sheet: Sheet, column: str) -> bool:
    """Whether the column has words such as Most and Least, and no other cells."""
    if column_kind(sheet, column) != "text":
        return False
    cells = filled_cells(sheet, column)
    return bool(cells) and all(_BEST.search(cell) or _WORST.search(cell) for cell in cells)


def marked_places(sheet: Sheet, columns: list[str], empty: set[str]) -> Array:
    """Boolean (2, n, columns): the place that each row marks as best, and the one marked worst."""

    def side_of(cell: str, column: str) -> int:
        is_best = bool(_BEST.search(as_label(cell)))
        is_worst = bool(_WORST.search(as_label(cell)))
        if mark_key(cell) in empty or as_label(cell) == "0":
            return 0
        if is_best == is_worst:
            cure = "Write Most or Least, Best or Worst, or 1 or -1; or name it in `marks`."
            raise sheet.cell_fault(column, cell, f"marks neither the best nor the worst. {cure}")
        return is_best - is_worst

    by_column = []
    for column in columns:
        cells = sheet.cells[column]
        by_column.append(np.array([side_of(cell, column) for cell in cells.distinct])[cells.codes])
    sides = np.column_stack(by_column)
    is_marked = np.array([sides > 0, sides < 0])
    for side, row, place in np.argwhere(is_marked.cumsum(axis=2) > 1)[:1]:
        cause = f"the task has a second {('best', 'worst')[side]} label. {_NAMING}"
        raise sheet.fault(cause, row, columns[place])
    return is_marked
