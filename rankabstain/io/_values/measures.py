"""Columns of ranks or scores, with the marks among them."""

import warnings
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankabstain._data.cells import ERROR, MISSING
from rankabstain._features.kinds import DURATION
from rankabstain._types import Array
from rankabstain.io._options import Options
from rankabstain.io._source import spelled
from rankabstain.io._table.cells import Cells
from rankabstain.io._table.sheet import Advice, Sheet
from rankabstain.io._values import marks as _marks
from rankabstain.io._values.numbers import is_number, numbers
from rankabstain.io._values.places import place
from rankabstain.io._values.times import durations

# Nines, which people write for a missing value: 99, -999 and so on.
_CODES = [sign * (10**k - 1) for k in range(2, 10) for sign in (1, -1)]
_FEWEST_TO_COMPARE = 10


class Measures(NamedTuple):
    """(n, columns) each: the values, and whether a mark puts the cell last. Such a cell is NaN."""

    values: Array
    last: Array


def stray_words(sheet: Sheet, columns: list[str], options: Options) -> list[str]:
    """The first few words among these numbers that nothing explains."""
    known = MISSING | _marks.empty_marks(options) | _marks.keys(options.last)
    cells = (cell for column in columns for cell in sheet.cells[column].distinct)
    words = (c for c in cells if not c[:1].isdigit() and "," not in c and not is_number(c))
    found = {_marks.key(c): c for c in words if not (place(c) or ERROR.fullmatch(c))}
    return [cell for key, cell in found.items() if key not in known and len(cell) < 30][:8]


def _advice(sheet: Sheet, columns: list[str], options: Options) -> Advice:
    def advise(cell: str) -> str:
        strays = stray_words(sheet, columns, options)
        if _marks.key(cell) not in _marks.keys(strays):
            return "Correct it, or empty the cell."
        last = spelled(last=",".join([*(options.last or []), *strays]))
        marks = spelled(marks=",".join([*(options.marks or []), *strays]))
        return f"If it means that the label came last, set {last}; if it means nothing, {marks}."

    return advise


def _found(cells: Cells, marks: set[str], counts: Counter[str]) -> set[str]:
    """The distinct cells that are marks. Their rows are added to `counts`."""
    if not any(mark in cells.shapes or any(map(str.isdigit, mark)) for mark in marks):
        return set()
    found = [k for k, cell in enumerate(cells.distinct) if _marks.key(cell) in marks]
    for k in found:
        counts[_marks.key(cells.distinct[k])] += int(cells.counts[k])
    return {cells.distinct[k] for k in found}


def _unmarked(sheet: Sheet, columns: list[str], options: Options) -> tuple[Sheet, Array]:
    """The sheet with an empty cell for each mark, and which of those mean last."""
    cells, last = dict(sheet.cells), np.zeros((len(sheet.lines), len(columns)), bool)
    empty, lost = Counter[str](), Counter[str]()
    for j, column in enumerate(columns):
        behind = _found(cells[column], _marks.keys(options.last), lost)
        if marked := behind | _found(cells[column], _marks.empty_marks(options), empty):
            last[:, j] = cells[column].map(behind.__contains__)
            cells[column] = cells[column].without(marked)
    _marks.note_marks(sheet, empty, "were skipped")
    _marks.note_marks(sheet, lost, "tie for last")
    return replace(sheet, cells=cells), last


def _checked(sheet: Sheet, columns: list[str], values: list[Array], last: Array) -> Measures:
    """Warn of a code for "no value", such as -9999, which would win or lose its row in silence."""
    table = np.array(values).T
    is_code = np.isin(table, _CODES)
    if is_code.any():
        others = table[~is_code & np.isfinite(table)]
        wild = is_code & (abs(table) > 5 * abs(others).max(initial=0))
        if len(others) > _FEWEST_TO_COMPARE and wild.any():
            row, j = np.argwhere(wild)[0]
            code = f"{table[row, j]:.0f}"
            cause = f"{code} is far from all other values. If it means that the label came last, "
            cause += f"set {spelled(last=code)}; if it means nothing, {spelled(marks=code)}."
            warnings.warn(str(sheet.fault(cause, row, columns[j])), stacklevel=2)
    return Measures(table, last)


def _as_place(cell: str) -> str:
    return cell if is_number(cell) or (value := place(cell)) is None else str(value)


def ranks(sheet: Sheet, columns: list[str], options: Options) -> Measures:
    sheet, last = _unmarked(sheet, columns, options)
    advice = _advice(sheet, columns, options)
    values = [numbers(sheet, column, advice, rewrite=_as_place) for column in columns]
    return _checked(sheet, columns, values, last)


def scores(sheet: Sheet, columns: list[str], options: Options) -> Measures:
    """Times on a clock become seconds. Percent signs are dropped, if every score has one."""
    sheet, last = _unmarked(sheet, columns, options)
    shapes = {s for column in columns for s in sheet.cells[column].shapes if "0" in s}
    advice = _advice(sheet, columns, options)
    # 1:30 alone could be hours or minutes, and 2:00 a result of two to none.
    if shapes and all(
        DURATION.fullmatch(s) and not s.replace(":", "", 1).isdigit() for s in shapes
    ):
        sheet.note("times were read as seconds")
        times = (durations(sheet, column, advice) for column in columns)
        return Measures(np.array([own.dt.total_seconds() for own in times]).T, last)
    percent = all("%" in shape for shape in shapes)

    def plain(cell: str) -> str:
        # Stars set a table's best results in bold, or mark them as significant.
        return (cell.replace("%", "") if percent else cell).strip("* ") or cell

    values = [numbers(sheet, column, advice, finite=False, rewrite=plain) for column in columns]
    return _checked(sheet, columns, values, last)
