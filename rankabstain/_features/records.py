"""New rows in the forms that a service has them in: dicts, and single rows of a frame."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._data.tables import column_names, select_columns
from rankabstain._types import Table


def with_columns(X: Any, names: list[Hashable] | None) -> Table:
    """X with just the columns of training, in their order, if those had `names`.

    A frame that lacks one of them stays as it is. Whoever reads it then says which.
    """
    if names is None:
        return X
    if isinstance(X, pd.Series):
        if not _goes_by_name(X, names):
            return _from_frame(X.to_frame().T, names)
        X = X.to_dict()
    # X may be a single named tuple.
    X = _as_record(X, names)
    if isinstance(X, Mapping):
        return _from_dict(X, names)
    if isinstance(X, list | tuple):
        records = [_as_record(row, names) for row in X]
        if all(isinstance(record, Mapping) for record in records):
            return _from_records(records, names)
        return X
    return _from_frame(X, names)


def _as_record(row: Any, names: list[Hashable]) -> Any:
    """A row of a frame, or a named tuple, as a dict if it has these names. Else the row itself."""
    if isinstance(row, pd.Series) and _goes_by_name(row, names):
        record = row.to_dict()
    elif isinstance(row, tuple) and hasattr(row, "_asdict"):
        record = row._asdict()
    else:
        return row
    if all(name in record for name in names):
        return record
    return row


def _from_frame(X: Table, names: list[Hashable]) -> Table:
    """These columns of a frame that has each of them once. Any other table stays as it is."""
    columns = column_names(X)
    if columns is None or columns == names:
        return X
    occurrences = Counter(columns)
    if any(occurrences[name] != 1 for name in names):
        return X
    if _may_be_shifted(len(columns), names):
        return X
    return select_columns(X, names)


def _goes_by_name(row: pd.Series, names: list[Hashable]) -> bool:
    """Whether the index of a row says beyond doubt which value is which."""
    return row.index.is_unique and not _may_be_shifted(len(row), names)


def _may_be_shifted(width: int, names: list[Hashable]) -> bool:
    """Columns that are only numbered go by position, so one more may have shifted the rest."""
    return width > len(names) and names == list(range(len(names)))


def _from_dict(X: Mapping[Any, Any], names: list[Hashable]) -> pd.DataFrame:
    """One row, or several if the dict holds a list, a Series or a dict for each column."""
    if not all(name in X and _is_column(X[name]) for name in names):
        return _from_records([X], names)
    columns = {}
    first_index = None
    for name in names:
        column = X[name]
        if isinstance(column, Mapping):
            column = pd.Series(column)
        if isinstance(column, pd.Series):
            if first_index is None:
                first_index = column.index
            if not column.index.equals(first_index):
                raise ValueError(
                    f"X: the rows of {name!r} have another index than those of the columns before "
                    "it. Join the columns in a DataFrame, or give them as lists."
                )
        columns[name] = list(column)
    return pd.DataFrame(columns)


def _is_column(value: Any) -> bool:
    return isinstance(value, Mapping) or np.ndim(value) == 1


def _from_records(records: Any, names: list[Hashable]) -> pd.DataFrame:
    """A row for each dict."""
    for number, record in enumerate(records):
        # A misspelled key must not pass for a missing value.
        absent = [name for name in names if name not in record]
        if absent:
            raise ValueError(
                f"X: row {number} lacks the feature {absent[0]!r}. For a missing value, give None."
            )
    return pd.DataFrame({name: [record[name] for record in records] for name in names})
