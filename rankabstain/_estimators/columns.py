"""What a raw column holds, and its numbers, dates and durations as floats."""

import warnings
from numbers import Real
from typing import Any

import pandas as pd

from rankabstain._data.cells import MISSING, NUMBER
from rankabstain._data.validation import as_floats
from rankabstain._estimators.state import first_time
from rankabstain._types import Array

# By what pandas infers a column to be. Anything else is text.
_KINDS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["boolean", "empty"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date", "period"], "date"),
    **dict.fromkeys(["timedelta64", "timedelta"], "duration"),
}


def warn_of_column(column: pd.Series, message: str) -> None:
    """Warn of a training column, once however many copies of a ranker are fitted to it."""
    if first_time(f"column {column.name!r}"):
        warnings.warn(f"X: column {column.name!r} {message}", stacklevel=2)


def _inferred(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "text"
    return _KINDS.get(pd.api.types.infer_dtype(column.dropna()), "text")


def is_mark(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip().lower() in MISSING


def _is_number(cell: Any) -> bool:
    return bool(NUMBER.fullmatch(cell.strip())) if isinstance(cell, str) else isinstance(cell, Real)


def _without_marks(column: pd.Series) -> pd.Series:
    """The column with a gap for each mark of a missing value, such as "n/a"."""
    if _inferred(column) != "text":
        return column
    cells = column.astype(object)
    return cells.mask(cells.map(is_mark).astype(bool))


def kind_of(column: pd.Series) -> str:
    """Whether a training column is of the kind "number", "date", "duration" or "text"."""
    if (kind := _inferred(column)) != "text" or isinstance(column.dtype, pd.CategoricalDtype):
        return kind
    filled = _without_marks(column).reset_index(drop=True).dropna()
    if filled.empty:
        return "text"
    if (kind := _inferred(filled)) != "text":
        return kind
    numeric = filled.map(_is_number).astype(bool)
    if numeric.all():
        # Digits that were kept as text, with no mark among them to explain why, are codes.
        digits = all(isinstance(cell, str) and cell.isdigit() for cell in filled)
        return "text" if digits and len(filled) == column.count() else "number"
    typed = numeric | ~filled.map(lambda cell: isinstance(cell, str)).astype(bool)
    if 0.5 < typed.mean() < 1:
        row = typed.idxmin()
        warn_of_column(
            column,
            f"mostly holds numbers or dates, but row {row} holds {filled[row]!r}, so every value "
            "is taken for a category. Correct the cell, or give the column the dtype 'category'.",
        )
    return "text"


def as_numbers(column: pd.Series, kind: str) -> Array:
    """A number, the seconds of a duration, or those from 1970 to a date or a period's start."""
    column = _without_marks(column)
    if kind == "number":
        return as_floats(column, f"X, column {column.name!r}")
    # pandas would take a plain number for nanoseconds. A date may be spelled out as text.
    allowed = ("date", "text") if kind == "date" else (kind,)
    if _inferred(column) not in allowed and column.notna().any():
        raise ValueError(f"X: column {column.name!r} held {kind}s in training, but not here.")
    if kind == "duration":
        return pd.to_timedelta(column.astype(object)).dt.total_seconds().to_numpy()
    if pd.api.types.infer_dtype(column.dropna()) == "period":
        column = column.astype(object).map(lambda period: period.start_time, na_action="ignore")
    since = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    return since.dt.total_seconds().to_numpy()
