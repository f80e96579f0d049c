"""What kind of value a column holds: a number, a date, a duration or text.

A typed column says so itself. A column of text is judged by how its cells are spelled, and by the
same rule whether it comes from a file or from a data frame. The rule looks at *shapes*: cells in
lower case, with 0 for every digit. A million different numbers or dates have only a few shapes.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import pandas as pd

from rankabstain._data.cells import BLANK, ERROR, MISSING

KINDS = ("number", "date", "duration", "text")

# A cell that is meant as a number, even if it has a currency sign, a bound such as "<5", a percent
# sign or a unit.
NUMBER_LIKE = re.compile(
    r"[-+−(<>≤≥~=$€£¥' ]*[.,]?\d[\d.,'’/: \u202f]*([eE][+-]?\d+)?([%)$€£¥*-]|\s\S{1,5})?"
)
_DIGITS = r"[\d.,]*\d(?:[eE][+-]?\d+)?%?"
# A mean with its spread, as tables of results print it.
WITH_SPREAD = re.compile(
    rf"([-+−]?{_DIGITS}) ?(?:(?:±|\+/?-|\$?\\pm\$?) ?{_DIGITS}|\((?:± ?)?{_DIGITS}\))\**"
)
_INFINITE = re.compile(r"[-+−]?(inf|infinity|∞)")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# The ways to write a day: 2024-01-31, 31/01/2024, 31 January 2024, January 31, 2024, 31-Jan-24.
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d",
    r"\d\d?(st|nd|rd|th|\.)?[ -][^\W\d]{3,9}[.,]?[ -]\d{4}",
    r"[^\W\d]{3,9}\.? \d\d?(st|nd|rd|th)?,?[ -]\d{4}",
    rf"\d\d?[ -]{_MONTH}[ -]\d\d",
)
# A day, perhaps after its weekday, and perhaps before a time and its zone.
DATE = re.compile(
    rf"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({'|'.join(_DAYS)})"
    r"((,? |t| at )\d\d?:\d\d[\d:.,]*(\s?[ap]\.?m\.?)?( ?[a-z]{1,5})?( ?[+-][\d:]+)?)?"
)
# Such as 1:30, 01:30:05.5 or 2 days 01:30:00.
DURATION = re.compile(r"(-?\d+ days?,? \+?|-)?\d+:\d\d(:\d\d)?([.,]\d+)?")

# No number or date is longer than this, so a longer cell need not be matched.
_LONGEST_SHAPE = 80
_ZEROS = str.maketrans("123456789", "000000000")

# The kind for each name that pandas gives to the type of a column's values.
_KIND_OF_TYPE = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["boolean", "empty"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date", "period"], "date"),
    **dict.fromkeys(["timedelta64", "timedelta"], "duration"),
}


def typed_kind(values: pd.Series) -> str:
    """The kind that the types of the values show. It is "text" if they are mixed."""
    return _KIND_OF_TYPE.get(pd.api.types.infer_dtype(values.dropna()), "text")


def spelled_kind(shapes: Mapping[str, int]) -> str:
    """The kind that at least half of the filled cells are spelled as, or else "text".

    `shapes` says how many rows have each shape. Half is enough, so that a stray cell among numbers
    is reported when they are read, and does not turn them into text without a word.
    """
    filled = {shape: rows for shape, rows in shapes.items() if shape not in MISSING}
    if not filled:
        # One mark, such as "NA", stands for missing numbers. Several may be categories.
        return "number" if len(shapes.keys() - BLANK) <= 1 else "text"
    # Only shapes with a digit need be matched, and those with a #: a spreadsheet's error, such
    # as #DIV/0!, stands where a number was meant.
    with_digits = {shape: rows for shape, rows in filled.items() if "0" in shape or "#" in shape}
    total = sum(filled.values())
    if _rows_matching(with_digits, DATE) >= total / 2:
        return "date"
    if _rows_matching(with_digits, DURATION) >= total / 2:
        return "duration"

    numeric = _rows_matching(with_digits, NUMBER_LIKE, WITH_SPREAD, ERROR, DATE)
    infinite = _rows_matching(filled, _INFINITE)
    # Among other words alone, "Inf" is a word too.
    if infinite == total or (numeric and numeric + infinite >= total / 2):
        return "number"
    return "text"


def _rows_matching(shapes: Mapping[str, int], *patterns: re.Pattern[str]) -> int:
    """How many rows have a shape that one of the patterns matches."""
    return sum(
        rows
        for shape, rows in shapes.items()
        if any(pattern.fullmatch(shape) for pattern in patterns)
    )


def count_shapes(values: Iterable[object], counts: Iterable[int]) -> Counter[str]:
    """How many rows have each shape, from distinct values and the number of rows of each."""
    shapes: Counter[str] = Counter()
    for value, rows in zip(values, counts, strict=True):
        text = str(value).strip()
        if len(text) > _LONGEST_SHAPE:
            text = "long text"
        shapes[text.lower().translate(_ZEROS)] += rows
    return shapes
