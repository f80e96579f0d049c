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
from rankabstain.io._source import as_options
from rankabstain.io._table.cells import TypedCells, is_missing, typed_values
from rankabstain.io._table.sheet import Advice, Sheet

# The next three patterns also work on a column's joined cells, where NUL ends a cell.
# A date such as 01/02/2024. The groups are its three numbers.
_YEAR_LAST = re.compile(r"(?<![^\0 ])(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)")
# A year that is followed by no month, as in 2024-13-01. pandas would take the 13 for the day.
_NO_MONTH = re.compile(r"(?<![^\0 ])\d{4}[-/.](1[3-9]|[2-9]\d|00?\D)")
# A zone's name, such as EST, does not fix its offset. After GMT or UTC an offset may follow.
_ZONE = re.compile(r"(?<=[\dM]) ?(?:GMT|UTC)(?=[+-])|(?<=[\dMm]) [A-Z]{3,5}(?![^\0])")
# A duration such as 1:30, with one colon and no fraction.
_TWO_FIELDS = re.compile(r"(?<![:\d])\d+:\d\d$")
# As in POSIX, a year of two digits from this one on lies in the 20th century.
_FIRST_OLD_YEAR = 69
# No date or duration has this many characters.
_TOO_LONG = 100


def read_dates(sheet: Sheet, column: str, advice: Advice) -> pd.Series:
    """(n,): the dates in UTC. A time without an offset is taken as it stands."""
    cells = sheet.cells[column]
    stored = typed_values(cells, "date")
    if stored is not None:
        return cells.by_row(_stored_dates(stored))
    _check_shapes(sheet, column, DATE, "date", advice)
    unread = pd.Series(_with_year_first(sheet, column), dtype=object)
    batches = []
    # From the fastest way to the slowest: ISO 8601, the format of the first cell that is left
    # (None here), and each cell on its own.
    for date_format in ("ISO8601", None, "mixed"):
        with warnings.catch_warnings(action="ignore"):
            date_format = date_format or guess_datetime_format(unread.iloc[0]) or "mixed"
            dates = pd.to_datetime(unread, format=date_format, errors="coerce", utc=True)
        batches.append(dates.dropna().dt.as_unit("us"))
        unread = unread[dates.isna()]
        unread = unread[~unread.str.lower().isin(MISSING)]
        if unread.empty:
            # The index still holds each distinct cell's code.
            return pd.concat(batches).reindex(cells.codes).reset_index(drop=True)
        # These are spoiled on purpose, since the more lenient ways would accept them.
        unread = unread.str.replace(_NO_MONTH, "no month ", regex=True)
    raise _not_a(sheet, column, cells.distinct[unread.index[0]], "date", advice)


def read_durations(sheet: Sheet, column: str, advice: Advice) -> pd.Series:
    """(n,). As in a spreadsheet, 1:30 is hours and minutes, and 1:30.5 is minutes and seconds."""
    cells = sheet.cells[column]
    stored = typed_values(cells, "duration")
    if stored is not None:
        return cells.by_row(_in_microseconds_if_exact(pd.TimedeltaIndex(stored)))
    _check_shapes(sheet, column, DURATION, "duration", advice)
    filled = [cell for cell in cells.distinct if not is_missing(cell)]
    with_two_fields = [cell for cell in filled if _TWO_FIELDS.search(cell)]
    if 0 < len(with_two_fields) < len(filled):
        cell = with_two_fields[0]
        cause = f"may be hours and minutes, or minutes and seconds. {advice(cell)}"
        raise sheet.cell_fault(column, cell, cause)

    texts = [_with_three_fields(cell, bool(with_two_fields)) for cell in cells.distinct]
    durations = pd.Series(pd.to_timedelta(texts, errors="coerce"))
    is_unread = durations.isna().to_numpy() & (np.array(texts) != "NaT")
    if is_unread.any():
        raise _not_a(sheet, column, cells.distinct[is_unread.argmax()], "duration", advice)
    return cells.by_row(durations)


def _stored_dates(values: pd.Series) -> pd.Series:
    """Dates of any type as times in UTC. A period, such as a month, becomes its start."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    return _in_microseconds_if_exact(pd.DatetimeIndex(pd.to_datetime(values, utc=True)))


def _in_microseconds_if_exact(times: pd.DatetimeIndex | pd.TimedeltaIndex) -> pd.Series:
    """Dates or durations in the unit that text is read in, unless that would round one."""
    try:
        return pd.Series(times.array.as_unit("us", round_ok=False))
    except ValueError:
        return pd.Series(times)


def _with_three_fields(cell: str, lacks_seconds: bool) -> str:
    """A duration as pandas reads it: with hours, minutes and seconds, and a decimal point."""
    if is_missing(cell):
        return "NaT"
    text = re.sub(r",(?=\d)", ".", cell)
    if lacks_seconds:
        return text + ":00"
    if text.count(":") == 1:
        return re.sub(r"(\d+:)", r"0:\1", text)
    return text


def _not_a(sheet: Sheet, column: str, cell: str, kind: str, advice: Advice) -> ValueError:
    """The error for a cell that is not of this kind."""
    return sheet.cell_fault(column, cell, f"is not a {kind}. {advice(cell)}")


def _check_shapes(
    sheet: Sheet, column: str, pattern: re.Pattern[str], kind: str, advice: Advice
) -> None:
    """Refuse the first cell whose shape does not fit the pattern, since pandas is too lenient."""
    cells = sheet.cells[column]
    wrong_shapes = {s for s in cells.shapes.keys() - MISSING if not pattern.fullmatch(s)}
    if not wrong_shapes:
        return
    for cell in cells.distinct:
        if len(cell) >= _TOO_LONG or re.sub("[0-9]", "0", cell.lower()) in wrong_shapes:
            raise _not_a(sheet, column, cell, kind, advice)


def _with_year_first(sheet: Sheet, column: str) -> list[str]:
    """The distinct cells, spelled so that pandas has nothing to guess."""
    cells = sheet.cells[column]
    joined = cells.joined.replace("\u202f", " ")
    # A search of the few shapes spares most searches of the many cells.
    shapes = "\0".join(cells.shapes).upper().replace("\u202f", " ")
    if _ZONE.search(shapes):
        joined = _ZONE.sub("", joined)
    if _YEAR_LAST.search(shapes):
        day_first = _is_day_first(sheet, column)
        joined = _YEAR_LAST.sub(lambda date: _year_month_day(date, day_first), joined)
    return joined.split("\0")


def _year_month_day(date: re.Match[str], day_first: bool) -> str:
    """Respell a match of `_YEAR_LAST`."""
    month, day, year = date.groups()
    if day_first:
        month, day = day, month
    if len(year) == 2:
        century = "20"
        if int(year) >= _FIRST_OLD_YEAR:
            century = "19"
        year = century + year
    return f"{year}-{month}-{day}"


def _day_first_evidence(joined: str) -> set[bool]:
    """A set with True if some date must have its day first, and False if one must its month."""
    evidence = set()
    for first, second, _ in set(_YEAR_LAST.findall(joined)):
        if int(first) > 12 >= int(second):
            evidence.add(True)
        elif int(second) > 12 >= int(first):
            evidence.add(False)
    return evidence


def _is_day_first(sheet: Sheet, column: str) -> bool:
    """Decide by the option, this column, the other columns or the training file, in that order."""
    if sheet.day_first is not None:
        return sheet.day_first
    cells = sheet.cells[column]
    evidence = _day_first_evidence(cells.joined)
    if not evidence:
        for other in sheet.cells.values():
            if not isinstance(other, TypedCells) and any(map(DATE.fullmatch, other.shapes)):
                evidence |= _day_first_evidence(other.joined)
    if not evidence and sheet.habits.get("day_first") is not None:
        evidence = {sheet.habits["day_first"]}
    if len(evidence) == 1:
        day_first = evidence.pop()
        sheet.habits["day_first"] = day_first
        return day_first

    reason = "the file does not show it"
    if evidence:
        reason = "the column has dates of both kinds"
    for cell in cells.distinct:
        date = _YEAR_LAST.search(cell)
        if date and int(date[1]) != int(date[2]):
            cause = (
                f"may have its day or its month first, and {reason}. "
                f"Set {as_options(day_first=True)} or {as_options(day_first=False)}, "
                "or name the column in the option `drop`."
            )
            raise sheet.cell_fault(column, cell, cause)
    # Every date reads the same both ways.
    return False
