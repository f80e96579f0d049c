"""Columns of dates and durations.

pandas reads them. What is decided here is whether the day or the month comes first, which pandas
would guess for each cell.
"""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from rankabstain._data.cells import MISSING
from rankabstain._features.kinds import DATE, DURATION
from rankabstain.io._source import spelled
from rankabstain.io._table.sheet import Advice, Sheet

# These three patterns also work on a column's joined cells.
_YEAR_LAST = re.compile(r"(?<![^\0 ])(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)")
_NO_MONTH = re.compile(r"(?<![^\0 ])\d{4}[-/.](1[3-9]|[2-9]\d|00?\D)")
# A zone's name, such as EST, does not fix its offset. After GMT or UTC an offset may follow.
_ZONE = re.compile(r"(?<=[\dM]) ?(?:GMT|UTC)(?=[+-])|(?<=[\dMm]) [A-Z]{3,5}(?![^\0])")


def _orders_shown(joined: str) -> set[bool]:
    """True if some day must come first, and False if some month must."""
    pairs = {(int(a), int(b)) for a, b, _ in set(_YEAR_LAST.findall(joined))}
    return {a > 12 for a, b in pairs if max(a, b) > 12 >= min(a, b)}


def _day_first(sheet: Sheet, column: str) -> bool:
    """By the option, this column, the other columns or the training file, in that order."""
    cells = sheet.cells[column]
    if sheet.day_first is not None:
        return sheet.day_first
    if len(found := _orders_shown(cells.joined)) != 1:
        others = (c for c in sheet.cells.values() if any(map(DATE.fullmatch, c.shapes)))
        found = found or set().union(*(_orders_shown(other.joined) for other in others))
        found = found or {sheet.habits.get("day_first")} - {None}  # type: ignore[assignment]
    if len(found) == 1:
        sheet.habits["day_first"] = first = found.pop()
        return first
    for cell in cells.distinct:
        if (parts := _YEAR_LAST.search(cell)) and int(parts[1]) != int(parts[2]):
            cure = f"{spelled(day_first=True)} or {spelled(day_first=False)}"
            cause = "the column has dates of both kinds" if found else "the file does not show it"
            raise sheet.cell_fault(
                column,
                cell,
                f"may have its day or its month first, and {cause}. Set {cure}, or name the "
                "column in the option `drop`.",
            )
    return False


def _year_first(sheet: Sheet, column: str) -> list[str]:
    """The distinct cells, spelled so that pandas has nothing to guess."""
    cells = sheet.cells[column]
    joined = cells.joined.replace("\u202f", " ")
    # A search of the few shapes spares most searches of the many cells.
    shapes = "\0".join(cells.shapes).upper().replace("\u202f", " ")
    if _ZONE.search(shapes):
        joined = _ZONE.sub("", joined)
    if _YEAR_LAST.search(shapes):
        day, month = (1, 2) if _day_first(sheet, column) else (2, 1)

        def turned(parts: re.Match[str]) -> str:
            century = "" if len(parts[3]) == 4 else "20" if parts[3] < "69" else "19"
            return f"{century}{parts[3]}-{parts[month]}-{parts[day]}"

        joined = _YEAR_LAST.sub(turned, joined)
    return joined.split("\0")


def _check_shapes(
    sheet: Sheet, column: str, form: re.Pattern[str], cause: str, advice: Advice
) -> None:
    cells = sheet.cells[column]
    if wrong := {shape for shape in cells.shapes.keys() - MISSING if not form.fullmatch(shape)}:
        cell = next(
            c for c in cells.distinct if len(c) > 99 or re.sub(r"\d", "0", c.lower()) in wrong
        )
        raise sheet.cell_fault(column, cell, f"{cause} {advice(cell)}")


def dates(sheet: Sheet, column: str, advice: Advice) -> pd.Series:
    """In UTC. A time without an offset is taken as it stands."""
    cells, cause = sheet.cells[column], "is not a date."
    _check_shapes(sheet, column, DATE, cause, advice)
    left, parts = pd.Series(_year_first(sheet, column), dtype=object), []
    # From the fastest way to the slowest, which reads each cell on its own.
    for form in ("ISO8601", None, "mixed"):
        with warnings.catch_warnings(action="ignore"):
            form = form or guess_datetime_format(left.iloc[0]) or "mixed"
            found = pd.to_datetime(left, format=form, errors="coerce", utc=True)
        parts.append(found.dropna().dt.as_unit("us"))
        left = left[found.isna()]
        left = left[~left.str.lower().isin(MISSING)].str.replace(_NO_MONTH, "no month ", regex=True)
        if left.empty:
            return pd.concat(parts).reindex(cells.codes).reset_index(drop=True)
    cell = cells.distinct[left.index[0]]
    raise sheet.cell_fault(column, cell, f"{cause} {advice(cell)}")


def durations(sheet: Sheet, column: str, advice: Advice) -> pd.Series:
    """As in a spreadsheet, 1:30 is hours and minutes, and 1:30.5 is minutes and seconds."""
    cells = sheet.cells[column]
    _check_shapes(sheet, column, DURATION, "is not a duration.", advice)
    texts = ["NaT" if cell.lower() in MISSING else cell for cell in cells.distinct]
    short = [text for text in texts if re.search(r"(?<![:\d])\d+:\d\d$", text)]
    if short and len(short) < len(texts) - texts.count("NaT"):
        cause = f"may be hours and minutes, or minutes and seconds. {advice(short[0])}"
        raise sheet.cell_fault(column, short[0], cause)
    texts = [_with_hours(text + ":00" * bool(short and text != "NaT")) for text in texts]
    found = pd.Series(pd.to_timedelta(texts, errors="coerce"))
    if len(wrong := np.flatnonzero(found.isna() & (np.array(texts) != "NaT"))):
        cell = cells.distinct[wrong[0]]
        raise sheet.cell_fault(column, cell, f"is not a duration. {advice(cell)}")
    return found.iloc[cells.codes].reset_index(drop=True)


def _with_hours(text: str) -> str:
    text = re.sub(r",(?=\d)", ".", text)
    return re.sub(r"(\d+:)", r"0:\1", text) if text.count(":") == 1 else text
