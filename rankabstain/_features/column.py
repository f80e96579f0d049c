"""A column of a raw table that holds something other than plain numbers."""

import re
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._data.cells import MISSING, NUMBER
from rankabstain._features.kinds import count_shapes, spelled_kind, typed_kind
from rankabstain._types import Array

# Digits as a count is written. Only a code begins with a zero.
_COUNT = re.compile(r"0|[1-9][0-9]*")


class RawColumn:
    """A column as its distinct values, so that each is looked at once however often it occurs.

    Attributes
    ----------
    values : Series
        The distinct values, in the order of their first rows. The last one is always a gap.
    codes : ndarray of shape (n,)
        Each row's place in `values`.
    """

    def __init__(self, column: pd.Series) -> None:
        self.name = column.name
        self.is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        cells = column.to_numpy(object)
        try:
            codes, distinct = pd.factorize(cells)
        except TypeError:  # Some cells are lists or dicts.
            codes, distinct = pd.factorize(np.fromiter(map(_hashable, cells), object))
        self.values = pd.Series([*distinct, None], dtype=object)
        self.codes = np.where(codes < 0, len(distinct), codes)
        self._readings: dict[str, tuple[Array, Array]] = {}

    @cached_property
    def _filled(self) -> pd.Series:
        """The values without the gap, and without the marks of a gap such as "n/a"."""
        is_mark = self.values.map(_is_mark).astype(bool)
        return self.values[~is_mark].dropna()

    @cached_property
    def _apparent_kind(self) -> str:
        """The kind that most cells are meant as, even if some cannot be read as that."""
        if self.is_categorical:
            return "text"
        if self._filled.empty:
            # A column of nothing but marks, such as "None" and "NA", holds categories.
            has_marks = len(self.values) > 1
            return "text" if has_marks else "number"
        kind = typed_kind(self._filled)
        if kind != "text":
            return kind
        # Digits that were kept as text, with no mark among them to explain why, are codes.
        if all(isinstance(value, str) and value.isdigit() for value in self.values[:-1]):
            return "text"
        rows = np.bincount(self.codes, minlength=len(self.values))[self._filled.index]
        return spelled_kind(count_shapes(self._filled, rows.tolist()))

    @cached_property
    def kind(self) -> str:
        """One of `KINDS`. A column is text unless every cell can be read as another kind."""
        if self._stray_row is not None:
            return "text"
        return self._apparent_kind

    @cached_property
    def _stray_row(self) -> int | None:
        """The first row that cannot be read as the apparent kind, if any."""
        if self._apparent_kind == "text":
            return None
        return self._first_unreadable_row(self._apparent_kind)

    def spells_counts(self) -> bool:
        """Whether all cells are digits that may as well be numbers as codes, such as "42"."""
        if self.is_categorical:
            return False
        return all(isinstance(text, str) and _COUNT.fullmatch(text) for text in self.values[:-1])

    def doubt(self) -> str | None:
        """Why the column is taken for text although it seems to be meant otherwise, if it is."""
        row = self._stray_row
        if row is None:
            return None
        return (
            f"mostly holds numbers or dates, but row {row} holds {self._cell(row)!r}, so every "
            "value is taken for a category. Correct the cell, convert the column, or give it the "
            "dtype 'category'."
        )

    def numbers(self, kind: str) -> Array:
        """(n,): the numbers, the seconds of durations, or the seconds from 1970 to dates."""
        row = self._first_unreadable_row(kind)
        if row is None:
            numbers, _ = self._read(kind)
            return numbers[self.codes]
        stray = f"row {row} holds {self._cell(row)!r}"
        if kind == "number":
            raise ValueError(f"X, column {self.name!r}: {stray}, not a number.")
        raise ValueError(f"X: column {self.name!r} held {kind}s in training, but {stray}.")

    def plain_numbers(self) -> Array:
        """(n,): the cells that are numbers, with NaN for a gap and 0 for anything else."""
        if self.is_categorical:
            return np.where(self.codes == len(self.values) - 1, np.nan, 0)
        numbers, unreadable = self._read("number")
        return np.where(unreadable, 0, numbers)[self.codes]

    @cached_property
    def texts(self) -> list[str | None]:
        """Each of the `values` as text, which is the same for 1 and 1.0. The gap stays None."""
        texts: list[str | None] = []
        for value in self.values[:-1]:
            if isinstance(value, float) and value.is_integer():
                value = int(value)
            texts.append(f"{value}")
        return [*texts, None]

    def _cell(self, row: int) -> Any:
        return self.values[self.codes[row]]

    def _first_unreadable_row(self, kind: str) -> int | None:
        _, unreadable = self._read(kind)
        if not unreadable.any():
            return None
        return int(unreadable[self.codes].argmax())

    def _read(self, kind: str) -> tuple[Array, Array]:
        """For each of the `values`: its number or NaN, and whether it is not of that kind."""
        if kind not in self._readings:
            numbers = np.full(len(self.values), np.nan)
            unreadable = np.zeros(len(self.values), bool)
            places = self._filled.index
            numbers[places] = _READERS[kind](self._filled)
            unreadable[places] = np.isnan(numbers[places])
            self._readings[kind] = numbers, unreadable
        return self._readings[kind]


def _hashable(cell: Any) -> Hashable:
    if isinstance(cell, Hashable):
        return cell
    return str(cell)


def _is_mark(cell: Any) -> bool:
    """Whether the cell is a text that stands for a gap."""
    return isinstance(cell, str) and cell.strip().lower() in MISSING


def _as_number(value: Any) -> float:
    """The value as a float, or NaN if it is no number."""
    # Python would also read "1_000", and digits of other scripts.
    if isinstance(value, str) and not NUMBER.fullmatch(value.strip()):
        return np.nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def _read_numbers(values: pd.Series) -> Array:
    return np.array([_as_number(value) for value in values], float)


def _without_numbers(values: pd.Series) -> pd.Series:
    """A gap for each plain number, which pandas would take for nanoseconds."""
    return values.where(np.isnan(_read_numbers(values)), None)


def _read_dates(values: pd.Series) -> Array:
    """Seconds since 1970. Text must be written as in ISO 8601, since 01/02/2024 is ambiguous."""
    if pd.api.types.infer_dtype(values) == "period":
        values = values.map(lambda period: period.start_time).astype(object)
    dates = pd.to_datetime(_without_numbers(values), utc=True, format="ISO8601", errors="coerce")
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()


def _read_durations(values: pd.Series) -> Array:
    """Seconds."""
    return pd.to_timedelta(_without_numbers(values), errors="coerce").dt.total_seconds().to_numpy()


# Each gives NaN for a value that is not of its kind.
_READERS = {"number": _read_numbers, "date": _read_dates, "duration": _read_durations}
