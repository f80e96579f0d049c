"""New rows in the forms that a service has them in: dicts, and single rows of a frame."""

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
        X = X.to_dict()
    if isinstance(X, Mapping):
        return _from_dict(X, names)
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        return _from_records(X, names)

    columns = column_names(X)
    if columns is None or columns == names or len(set(columns)) < len(columns):
        return X
    # Columns that are only numbered go by position, so one more of them may have shifted the rest.
    is_numbered = names == list(range(len(names)))
    if not set(names) <= set(columns) or (is_numbered and len(columns) > len(names)):
        return X
    return select_columns(X, names)


def _from_dict(given: Mapping[Any, Any], names: list[Hashable]) -> pd.DataFrame:
    """One row, or several if the dict holds a list for each column."""
    if all(name in given and np.ndim(given[name]) == 1 for name in names):
        return pd.DataFrame({name: list(given[name]) for name in names})
    return _from_records([given], names)


def _from_records(records: Any, names: list[Hashable]) -> pd.DataFrame:
    for number, record in enumerate(records):
        # A misspelled key must not pass for a missing value.
        absent = [name for name in names if name not in record]
        if absent:
            raise ValueError(
                f"X: row {number} lacks the feature {absent[0]!r}. For a missing value, give None."
            )
    return pd.DataFrame({name: [record[name] for record in records] for name in names})
