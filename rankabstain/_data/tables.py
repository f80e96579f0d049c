"""Rows, columns and names of any kind of table: arrays, lists, sparse matrices and data frames.

Pandas is read directly. Every other library's frames, such as those of polars, go through narwhals.
"""

from collections.abc import Hashable, Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from rankabstain._types import Array, Column, Indexable, Table


def _foreign(table: Any) -> Any:
    """A frame or series of another library as narwhals sees it; None for anything else."""
    if isinstance(table, np.ndarray | list | tuple | pd.DataFrame | pd.Series):
        return None
    seen = nw.from_native(table, eager_only=True, allow_series=True, pass_through=True)
    return seen if isinstance(seen, nw.DataFrame | nw.Series) else None


def as_pandas(table: Any) -> Any:
    """Another library's frame as a DataFrame, and its series as an array. The rest is unchanged."""
    seen = _foreign(table)
    if seen is None:
        return table
    if isinstance(seen, nw.Series):
        return seen.to_numpy()
    # Column by column, since a conversion of the whole frame would need pyarrow.
    columns = {
        column.name: pd.Series(column.to_numpy(), dtype="category")
        if column.dtype in (nw.Categorical, nw.Enum)
        else column.to_numpy()
        for column in seen.iter_columns()
    }
    return pd.DataFrame(columns, index=range(len(seen)))


def column_names(table: Any) -> list[Hashable] | None:
    """The columns of a data frame; None for any other table."""
    if isinstance(table, pd.DataFrame) or isinstance(table := _foreign(table), nw.DataFrame):
        return list(table.columns)
    return None


def names_of(table: Any) -> Iterable[Hashable] | None:
    """The label names that a table carries, if any."""
    if isinstance(table, pd.Series):
        return table.index
    columns = column_names(table)
    return getattr(table, "labels", None) if columns is None else columns


def select_columns(frame: Any, names: list[Hashable]) -> Table:
    """These columns of a data frame, in a frame of the same library."""
    if isinstance(frame, pd.DataFrame):
        return frame[names]
    return _foreign(frame).select(names).to_native()


def rows_like_columns(matrix: Table) -> Table:
    """A frame with a row and a column for each label, with its rows in the order of its columns."""
    if isinstance(matrix, pd.DataFrame) and set(matrix.index) == set(matrix.columns):
        return matrix.loc[list(matrix.columns)]
    return matrix


def count_rows(X: Any) -> int:
    """The number of rows."""
    if hasattr(X, "shape"):
        return int(X.shape[0])
    return len(X if hasattr(X, "__len__") else np.asarray(X, dtype=object))


def take_rows(X: Any, rows: Array | slice) -> Any:
    """Rows by position, in the same kind of table. None stays None."""
    if X is None:
        return None
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if sparse.issparse(X):
        return X.tocsr()[rows]
    if isinstance(X, list | tuple):
        return X[rows] if isinstance(rows, slice) else [X[k] for k in rows]
    if (seen := _foreign(X)) is not None:
        return seen[rows].to_native()
    return X[rows] if hasattr(X, "__getitem__") else np.asarray(X)[rows]


def shaped_like(template: Table, values: Array) -> Any:
    """The values as a frame with the template's names and of its library, if it is a frame."""
    if isinstance(template, pd.DataFrame):
        return pd.DataFrame(values, index=template.index, columns=template.columns)
    if isinstance(seen := _foreign(template), nw.DataFrame):
        return nw.from_numpy(values, seen.columns, backend=seen.implementation).to_native()
    return values


def densified(X: Indexable) -> Array:
    """A sparse matrix as an array. Other tables stay as they are."""
    table: Any = X
    return table.toarray() if sparse.issparse(table) else table


def factorized(values: Column) -> tuple[Array, list[Any]]:
    """Each value's number among the distinct ones, or -1 if it is missing, and those."""
    if not hasattr(values, "dtype"):
        values = np.asarray(values)
    column: Any = values
    if column.dtype == object or getattr(column.dtype, "storage", None) == "python":
        # A long column of names mostly repeats the very same objects. Their addresses, which are
        # the array's bytes, are counted several times as fast as their texts.
        objects = np.asarray(column)
        if len(set(map(id, objects[:4096]))) < min(len(objects), 4096) / 2:
            alike = pd.factorize(np.frombuffer(objects.tobytes(), np.uintp))[0]
            examples = np.empty(alike.max() + 1, np.intp)
            examples[alike] = np.arange(len(alike))
            codes, distinct = pd.factorize(objects[examples])
            return codes[alike], distinct.tolist()
    codes, distinct = pd.factorize(column)
    return codes, distinct.tolist()
