"""A column as numbers, however its decimals and thousands are marked."""

import re
from collections.abc import Callable

import numpy as np

from rankabstain._data.cells import MISSING, NUMBER
from rankabstain._features.kinds import NUMBER_LIKE, WITH_SPREAD
from rankabstain._types import Array
from rankabstain.io._table.cells import COMMA_NUMBER, LONGEST_VALUE, typed_values
from rankabstain.io._table.sheet import Advice, Sheet


def _grouped_pattern(decimal_mark: str, other_mark: str) -> re.Pattern[str]:
    """A number whose thousands are all set off by the same sign, which is the first group."""
    sign = f"[{other_mark} '’\u202f]"
    return re.compile(rf"[+-]?[1-9]\d{{0,2}}({sign})\d{{3}}(\1\d{{3}})*([{decimal_mark}]\d+)?")


# For each decimal mark, a number without marks of thousands, and one with them.
_PLAIN = {".": NUMBER, ",": COMMA_NUMBER}
_GROUPED = {".": _grouped_pattern(".", ","), ",": _grouped_pattern(",", ".")}
_SWAP_MARKS = str.maketrans(",.", ".,")


def read_numbers(
    sheet: Sheet,
    column: str,
    advice: Advice = lambda cell: "",
    finite: bool = True,
    rewrite: Callable[[str], str] = str,
) -> Array:
    """(n,): a column as floats, with NaN for a missing cell.

    If not all cells are plain numbers, `rewrite` sees each first. `advice` says what to do about a
    cell that is no number. With `finite`, an infinite one is refused.
    """
    cells = sheet.cells[column]
    stored = typed_values(cells, "number")
    if stored is None:
        values = _parse_distinct(sheet, column, advice, rewrite)
    else:
        values = stored.to_numpy(float, na_value=np.nan)
    if finite and np.isinf(values).any():
        cell = cells.distinct[np.isinf(values).argmax()]
        raise sheet.cell_fault(column, cell, f"is not finite. {advice(cell)}".rstrip())
    return values[cells.codes]


def _parse_distinct(
    sheet: Sheet, column: str, advice: Advice, rewrite: Callable[[str], str]
) -> Array:
    """The number in each distinct cell. Here and below, `texts` has an entry for each of those."""
    cells = sheet.cells[column]
    texts = cells.distinct
    filled_shapes = cells.shapes.keys() - MISSING
    if len(filled_shapes) < len(cells.shapes):
        texts = ["nan" if cell.lower() in MISSING else cell for cell in texts]

    if sheet.decimal == "," or not all(map(NUMBER.fullmatch, filled_shapes)):
        texts = _in_python_spelling(sheet, column, list(map(rewrite, texts)), advice)
    elif not sheet.decimal and "." in cells.joined and _points_may_mark_thousands(sheet, texts):
        # Python could read these cells, but 1.200 is refused unless the column shows its mark.
        _decimal_mark(sheet, column, texts)
    return np.fromiter(map(float, texts), float, len(texts))


def _in_python_spelling(sheet: Sheet, column: str, texts: list[str], advice: Advice) -> list[str]:
    """The texts as `float` reads them. One that is no number is refused."""
    texts = _without_spreads(sheet, texts)
    mark = sheet.decimal or _decimal_mark(sheet, column, texts)
    respelled = []
    for cell, text in zip(sheet.cells[column].distinct, texts, strict=True):
        grouped = _GROUPED[mark].fullmatch(text)
        if grouped:
            text = text.replace(grouped[1], "")
        if mark == ",":
            # A point becomes a comma, so that it is refused and not taken for a decimal mark.
            text = text.translate(_SWAP_MARKS)
        if text != "nan" and not NUMBER.fullmatch(text):
            raise sheet.cell_fault(column, cell, f"is not a number. {advice(cell)}".rstrip())
        respelled.append(text)
    return respelled


def _without_spreads(sheet: Sheet, texts: list[str]) -> list[str]:
    """The texts with a plain minus sign, and with 3.1 in the place of 3.1 ± 0.2."""
    means = []
    for text in texts:
        if len(text) > LONGEST_VALUE:
            # This is no number either, and the patterns are quick to say so.
            text = "long"
        text = text.replace("−", "-")
        with_spread = WITH_SPREAD.fullmatch(text)
        if with_spread:
            sheet.note("of a mean with its spread, the mean is used")
            text = with_spread[1]
        means.append(text)
    return means


def _is_written_with(mark: str, text: str) -> bool:
    """Whether the text is a number with this decimal mark."""
    return bool(_PLAIN[mark].fullmatch(text) or _GROUPED[mark].fullmatch(text))


def _decimal_mark(sheet: Sheet, column: str, texts: list[str]) -> str:
    """The column's decimal mark. It is refused if neither it nor the other columns show that."""
    numeric = [text for text in texts if NUMBER_LIKE.fullmatch(text)]
    # One cell such as 1,200.5, which has no other reading, settles it.
    for mark, other_mark in [(".", ","), (",", ".")]:
        grouped = filter(_GROUPED[mark].fullmatch, numeric)
        if not all(_is_written_with(other_mark, text) for text in grouped):
            return mark

    with_comma = [text for text in numeric if "," in text]
    with_point = [text for text in numeric if "." in text]
    if not with_comma:
        if not _points_may_mark_thousands(sheet, with_point):
            return "."
        unclear = with_point[0]
    elif not with_point:
        all_plain = all(map(_PLAIN[","].fullmatch, with_comma))
        if (all_plain and _rules_out_thousands(sheet, with_comma)) or _has_decimal_commas(sheet):
            return ","
        unclear = with_comma[0]
    else:
        # The rarer spelling is the likelier mistake.
        unclear = min(with_comma, with_point, key=len)[0]
    cell = sheet.cells[column].distinct[texts.index(unclear)]
    cause = "could have '.' or ',' as its decimal mark; set the option `decimal`."
    raise sheet.cell_fault(column, cell, cause)


def _rules_out_thousands(sheet: Sheet, with_comma: list[str]) -> bool:
    """Whether the commas in these numbers cannot be marks of thousands."""
    # Spreadsheets separate cells by semicolons in the countries that write decimal commas.
    return sheet.delimiter == ";" or not all(map(_GROUPED["."].fullmatch, with_comma))


def _has_decimal_commas(sheet: Sheet) -> bool:
    """Whether some column holds numbers whose commas must be decimal marks."""

    def shows_them(texts: list[str]) -> bool:
        with_comma = [text for text in texts if "," in text]
        all_numbers = all(_is_written_with(",", text) for text in with_comma)
        return all_numbers and _rules_out_thousands(sheet, with_comma)

    if "decimal commas" not in sheet.habits:
        sheet.habits["decimal commas"] = any(
            shows_them(cells.distinct) for cells in sheet.cells.values() if "," in cells.joined
        )
    return bool(sheet.habits["decimal commas"])


def _points_may_mark_thousands(sheet: Sheet, texts: list[str]) -> bool:
    """Whether all points stand as in 1.200, in a file that has decimal commas elsewhere."""
    has_points = False
    for text in texts:
        # A point alone is a missing value.
        if "." in text and text != ".":
            if not _GROUPED[","].fullmatch(text):
                return False
            has_points = True
    return has_points and _has_decimal_commas(sheet)
