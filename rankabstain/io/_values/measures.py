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
from rankabstain.io._source import as_options
from rankabstain.io._table.cells import Cells, is_missing, is_number, typed_values
from rankabstain.io._table.sheet import Advice, Sheet
from rankabstain.io._values.answers import TRUTHS
from rankabstain.io._values.marks import empty_marks, mark_key, mark_keys, note_marks
from rankabstain.io._values.numbers import read_numbers
from rankabstain.io._values.places import place
from rankabstain.io._values.times import read_durations

# Nines, which people write for a missing value: 99, -999 and so on.
_NINES = [sign * (10**digits - 1) for digits in range(2, 10) for sign in (1, -1)]
# Nines are suspect if they are this many times as large as any other value.
_FAR = 5
# It takes more than this many other values to tell what is far from them.
_FEWEST_TO_COMPARE = 10
# A mark is a short word, and a message suggests only a few.
_TOO_LONG_FOR_A_MARK = 30
_MOST_STRAY_WORDS = 8


class Measures(NamedTuple):
    """(n, columns) each: the values, and whether a mark puts the cell last. Such a cell is NaN."""

    values: Array
    is_last: Array

    def as_scores(self, options: Options) -> Array:
        """(n, columns): the values, with an infinitely bad one for each cell that is last."""
        if options.high_scores_win:
            return np.where(self.is_last, -np.inf, self.values)
        return np.where(self.is_last, np.inf, self.values)


def read_ranks(sheet: Sheet, columns: list[str], options: Options) -> Measures:
    """Numbers, or places such as "2nd"."""
    sheet, is_last = _without_marks(sheet, columns, options)
    advice = _advice(sheet, columns, options)
    by_column = [
        read_numbers(sheet, column, advice, rewrite=_place_as_number) for column in columns
    ]
    ranks = np.array(by_column).T
    _warn_of_nines(sheet, columns, ranks)
    return Measures(ranks, is_last)


def read_scores(sheet: Sheet, columns: list[str], options: Options) -> Measures:
    """Numbers, percentages, times or truths. All must be written in the same one of these ways.

    In a transposed table that holds for each row, since it was a column with a measure of its own.
    """
    sheet, is_last = _without_marks(sheet, columns, options)
    if options.transpose:
        scores = np.empty(is_last.shape)
        ways = np.bitwise_or.reduce([sheet.cells[column].map(_way_of) for column in columns])
        for way in np.unique(ways):
            rows = np.flatnonzero(ways == way)
            scores[rows] = _read_alike(sheet.take(rows), columns, options)
    else:
        scores = _read_alike(sheet, columns, options)
    _warn_of_nines(sheet, columns, scores)
    return Measures(scores, is_last)


def holds_truths(cells: Cells) -> bool:
    """Whether the column has words such as True and False, and no other value."""
    if typed_values(cells, "number") is not None:
        return False
    filled = cells.shapes.keys() - MISSING
    return bool(filled) and filled <= TRUTHS.keys()


def _way_of(cell: str) -> int:
    """A bit for the way in which a score is written, or 0 if there is no score."""
    if is_missing(cell):
        return 0
    if cell.lower() in TRUTHS:
        return 1
    if "%" in cell:
        return 2
    if ":" in cell:
        return 4
    return 8


def _are_truths(sheet: Sheet, columns: list[str]) -> bool:
    """Whether some column holds truths, and the others do too or hold 0 and 1.

    Among other numbers, a word such as "fail" or FALSE does not mean 0.
    """
    if not any(holds_truths(sheet.cells[column]) for column in columns):
        return False
    keys = {mark_key(cell) for column in columns for cell in sheet.cells[column].distinct}
    words = keys - MISSING - {"0", "1"}
    if not words <= TRUTHS.keys():
        return False
    # Beside a 1 and no word for it, "fail" may as well stand beside a time of one second.
    return "1" not in keys or any(TRUTHS[word] == "1" for word in words)


def _read_alike(sheet: Sheet, columns: list[str], options: Options) -> Array:
    """(n, columns): times become seconds, truths become 1 and 0, and percent signs are dropped."""
    advice = _advice(sheet, columns, options)
    shapes: set[str] = set()
    for column in columns:
        shapes |= _shapes_with_digits(sheet.cells[column])
    if shapes and all(map(_is_clearly_a_time, shapes)):
        sheet.note("times were read as seconds")
        seconds = [read_durations(sheet, column, advice).dt.total_seconds() for column in columns]
        return np.array(seconds).T
    all_in_percent = all("%" in shape for shape in shapes)
    are_truths = _are_truths(sheet, columns)
    if are_truths:
        sheet.note("words such as True and False were read as 1 and 0")

    def bare_number(cell: str) -> str:
        if are_truths:
            return TRUTHS.get(cell.lower(), mark_key(cell))
        text = cell
        if all_in_percent:
            text = text.replace("%", "")
        # Stars set a table's best results in bold, or mark them as significant.
        return text.strip("* ") or cell

    by_column = [
        read_numbers(sheet, column, advice, finite=False, rewrite=bare_number) for column in columns
    ]
    return np.array(by_column).T


def stray_words(sheet: Sheet, columns: list[str], options: Options) -> list[str]:
    """The first few words among these numbers that nothing explains."""
    word_by_key = {}
    for column in columns:
        for cell in filter(_could_be_a_mark, sheet.cells[column].distinct):
            word_by_key[mark_key(cell)] = cell
    explained = MISSING | empty_marks(options) | mark_keys(options.last)
    return [word for key, word in word_by_key.items() if key not in explained][:_MOST_STRAY_WORDS]


def _could_be_a_mark(cell: str) -> bool:
    """Whether the cell is a word that the options `marks` and `last` could list."""
    if cell[:1].isdigit() or "," in cell or len(cell) >= _TOO_LONG_FOR_A_MARK:
        return False
    return not (is_number(cell) or place(cell) or ERROR.fullmatch(cell))


def _shapes_with_digits(cells: Cells) -> set[str]:
    """The shapes that show how a column's values are written. Stored numbers are all plain."""
    stored = typed_values(cells, "number")
    if stored is None:
        return {shape for shape in cells.shapes if "0" in shape}
    if stored.isna().all():
        return set()
    return {"0"}


def _is_clearly_a_time(shape: str) -> bool:
    """1:30 alone is not, since it could be hours or minutes, and 2:00 a result of two to none."""
    has_only_two_fields = shape.replace(":", "", 1).isdigit()
    return bool(DURATION.fullmatch(shape)) and not has_only_two_fields


def _place_as_number(cell: str) -> str:
    """The digits of a cell such as "2nd". Any other cell stays as it is."""
    if is_number(cell):
        return cell
    value = place(cell)
    if value is None:
        return cell
    return str(value)


def _how_to_declare(last: list[str], marks: list[str]) -> str:
    """The two options that could explain a cell, with these words as their values."""
    return (
        f"If it means that the label came last, set {as_options(last=','.join(last))}; "
        f"if it means nothing, {as_options(marks=','.join(marks))}."
    )


def _advice(sheet: Sheet, columns: list[str], options: Options) -> Advice:
    """What to do about a cell of these columns that is no number."""

    def advise(cell: str) -> str:
        if "%" in cell:
            return "Percentages are read as scores, if all that are compared have the sign."
        if all(holds_truths(sheet.cells[column]) for column in columns):
            return "Such words are no ranks, but the option `scores` reads them."
        strays = stray_words(sheet, columns, options)
        if mark_key(cell) not in mark_keys(strays):
            return "Correct it, or empty the cell."
        return _how_to_declare((options.last or []) + strays, (options.marks or []) + strays)

    return advise


def _find_marks(cells: Cells, marks: set[str], counts: Counter[str]) -> set[str]:
    """The distinct cells that are marks. Their rows are added to `counts`."""
    # Only a number, such as -999, can be a mark among stored numbers.
    if typed_values(cells, "number") is not None and not any(map(is_number, marks)):
        return set()
    # A mark without digits is its own shape, so most columns need no search.
    if not any(mark in cells.shapes or any(map(str.isdigit, mark)) for mark in marks):
        return set()
    marked = set()
    for code, cell in enumerate(cells.distinct):
        if mark_key(cell) in marks:
            marked.add(cell)
            counts[mark_key(cell)] += int(cells.counts[code])
    return marked


def _without_marks(sheet: Sheet, columns: list[str], options: Options) -> tuple[Sheet, Array]:
    """The sheet with an empty cell for each mark, and (n, columns): which of those mean last."""
    unmarked = dict(sheet.cells)
    is_last = np.zeros((len(sheet), len(columns)), bool)
    last_counts: Counter[str] = Counter()
    empty_counts: Counter[str] = Counter()
    for j, column in enumerate(columns):
        cells = sheet.cells[column]
        last_cells = _find_marks(cells, mark_keys(options.last), last_counts)
        empty_cells = _find_marks(cells, empty_marks(options), empty_counts)
        if last_cells or empty_cells:
            is_last[:, j] = cells.map(last_cells.__contains__)
            unmarked[column] = cells.without(last_cells | empty_cells)
    note_marks(sheet, empty_counts, "were skipped")
    note_marks(sheet, last_counts, "tie for last")
    return replace(sheet, cells=unmarked), is_last


def _warn_of_nines(sheet: Sheet, columns: list[str], table: Array) -> None:
    """Warn of a code for "no value", such as -9999, which would win or lose its row in silence."""
    is_nines = np.isin(table, _NINES)
    if not is_nines.any():
        return
    others = table[~is_nines & np.isfinite(table)]
    is_far = is_nines & (abs(table) > _FAR * abs(others).max(initial=0))
    if len(others) > _FEWEST_TO_COMPARE and is_far.any():
        row, j = np.argwhere(is_far)[0]
        nines = f"{table[row, j]:.0f}"
        cause = f"{nines} is far from all other values. {_how_to_declare([nines], [nines])}"
        warnings.warn(str(sheet.fault(cause, row, columns[j])), stacklevel=2)
