"""A column as numbers, however its decimals and thousands are marked."""

import re
from collections.abc import Callable

import numpy as np

from rankabstain._data.cells import MISSING, NUMBER
from rankabstain._features.kinds import NUMBER_LIKE, WITH_SPREAD
from rankabstain._types import Array
from rankabstain.io._table.cells import LONGEST_VALUE
from rankabstain.io._table.sheet import Advice, Sheet

_PLAIN = {".": NUMBER, ",": re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)?", re.I | re.A)}
# By the decimal mark: a number whose thousands are set off, all by the same sign.
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other} '’\u202f])\d{{3}}(\1\d{{3}})*([{mark}]\d+)?")
    for mark, other in [(".", ","), (",", ".")]
}


def is_number(cell: str) -> bool:
    return len(cell) <= LONGEST_VALUE and any(form.fullmatch(cell) for form in _PLAIN.values())


def _commas_are_decimal(sheet: Sheet) -> bool:
    """Some column is numeric with commas, and they cannot be marks of thousands."""

    def shows_it(cells: list[str]) -> bool:
        marked = [cell for cell in cells if "," in cell]
        numeric = all(_PLAIN[","].fullmatch(c) or _GROUPED[","].fullmatch(c) for c in marked)
        return numeric and (sheet.delimiter == ";" or not all(map(_GROUPED["."].fullmatch, marked)))

    if "decimal commas" not in sheet.habits:
        sheet.habits["decimal commas"] = any(
            shows_it(cells.distinct) for cells in sheet.cells.values() if "," in cells.joined
        )
    return bool(sheet.habits["decimal commas"])


def _points_may_mark_thousands(sheet: Sheet, texts: list[str]) -> bool:
    points = (text for text in texts if "." in text and text != ".")
    first = next(points, None)
    grouped = first is not None and _GROUPED[","].fullmatch(first)
    return (
        bool(grouped) and all(map(_GROUPED[","].fullmatch, points)) and _commas_are_decimal(sheet)
    )


def _decimal_mark(sheet: Sheet, column: str, texts: list[str]) -> str:
    """The decimal mark of `texts`, which stand for the column's distinct cells."""
    numeric = [text for text in texts if NUMBER_LIKE.fullmatch(text)]
    for mark, other in (".,", ",."):
        # Such as 1,200.5, which has no other reading.
        grouped = filter(_GROUPED[mark].fullmatch, numeric)
        if any(not (_PLAIN[other].fullmatch(t) or _GROUPED[other].fullmatch(t)) for t in grouped):
            return mark
    commas, points = ([text for text in numeric if mark in text] for mark in ",.")
    if commas and not points:
        surely = all(map(_PLAIN[","].fullmatch, commas)) and (
            sheet.delimiter == ";" or not all(map(_GROUPED["."].fullmatch, commas))
        )
        if surely or _commas_are_decimal(sheet):
            return ","
    if not commas and not _points_may_mark_thousands(sheet, points):
        return "."
    rarer = min(commas, points, key=lambda found: len(found) or len(texts) + 1)[0]
    cause = "could have '.' or ',' as its decimal mark; set the option `decimal`."
    raise sheet.cell_fault(column, sheet.cells[column].distinct[texts.index(rarer)], cause)


def _plain(sheet: Sheet, column: str, texts: list[str], advice: Advice) -> list[str]:
    """The `texts` as Python spells numbers."""
    texts = [text.replace("−", "-") if len(text) <= LONGEST_VALUE else "long" for text in texts]
    means = [match[1] if (match := WITH_SPREAD.fullmatch(text)) else text for text in texts]
    if means != texts:
        sheet.note("of a mean with its spread, the mean is used")
    mark, plain = sheet.decimal or _decimal_mark(sheet, column, means), []
    swap = str.maketrans(",.", ".,")
    for cell, text in zip(sheet.cells[column].distinct, means, strict=True):
        if grouped := _GROUPED[mark].fullmatch(text):
            text = text.replace(grouped[1], "")
        plain.append(text.translate(swap) if mark == "," else text)
        if text != "nan" and not NUMBER.fullmatch(plain[-1]):
            raise sheet.cell_fault(column, cell, f"is not a number. {advice(cell)}".rstrip())
    return plain


def numbers(
    sheet: Sheet,
    column: str,
    advice: Advice = lambda cell: "",
    finite: bool = True,
    rewrite: Callable[[str], str] | None = None,
) -> Array:
    """A column as floats, with NaN for a missing cell.

    If not all cells are plain numbers, `rewrite` sees each first. `advice` says what to do about a
    cell that is no number.
    """
    cells = sheet.cells[column]
    texts, shapes = cells.distinct, cells.shapes.keys() - MISSING
    if len(shapes) < len(cells.shapes):
        texts = ["nan" if cell.lower() in MISSING else cell for cell in texts]
    if sheet.decimal == "," or not all(map(NUMBER.fullmatch, shapes)):
        texts = _plain(sheet, column, list(map(rewrite or str, texts)), advice)
    elif not sheet.decimal and "." in cells.joined and _points_may_mark_thousands(sheet, texts):
        _decimal_mark(sheet, column, texts)
    values = np.fromiter(map(float, texts), float, len(texts))
    if finite and np.isinf(values).any():
        cell = cells.distinct[np.isinf(values).argmax()]
        raise sheet.cell_fault(column, cell, f"is not finite. {advice(cell)}".rstrip())
    return values[cells.codes]
