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

# This many cells are enough to tell whether a column repeats the very same objects.
_CELLS_EXAMINED = 4096
# The kinds of table that are read without narwhals.
_NATIVE = (np.ndarray, list, tuple, pd.DataFrame, pd.Series)


def _foreign(table: Any) -> Any:
    """A frame or series of another library as narwhals sees it; None for anything else."""
    if isinstance(table, _NATIVE):
        return None
    wrapped = nw.from_native(table, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.DataFrame | nw.Series):
        return wrapped
    return None


def as_pandas(table: Any) -> Any:
    """Another library's frame as a DataFrame, and its series as an array. The rest is unchanged."""
    foreign = _foreign(table)
    if foreign is None:
        return table
    if isinstance(foreign, nw.Series):
        return foreign.to_numpy()
    # Column by column, since a conversion of the whole frame would need pyarrow.
    columns = {}
    for column in foreign.iter_columns():
        values = column.to_numpy()
        if column.dtype in (nw.Categorical, nw.Enum):
            values = pd.Series(values, dtype="category")
        columns[column.name] = values
    return pd.DataFrame(columns, index=range(len(foreign)))


def column_names(table: Any) -> list[Hashable] | None:
    """The columns of a data frame; None for any other table."""
    if isinstance(table, pd.DataFrame):
        return list(table.columns)
    foreign = _foreign(table)
    if isinstance(foreign, nw.DataFrame):
        return list(foreign.columns)
    return None


def names_of(table: Any) -> Iterable[Hashable] | None:
    """The label names that a table carries, if any."""
    if isinstance(table, pd.Series):
        return table.index
    columns = column_names(table)
    if columns is not None:
        return columns
    return getattr(table, "labels", None)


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
    if hasattr(X, "__len__"):
        return len(X)
    return len(np.asarray(X, dtype=object))


def take_rows(X: Any, rows: Array | slice) -> Any:
    """Rows by position, in the same kind of table. None stays None."""
    if X is None:
        return None
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if sparse.issparse(X):
        return X.tocsr()[rows]
    if isinstance(X, list | tuple):
        if isinstance(rows, slice):
            return X[rows]
        return [X[row] for row in rows]
    foreign = _foreign(X)
    if foreign is not None:
        return foreign[rows].to_native()
    if hasattr(X, "__getitem__"):
        return X[rows]
    return np.asarray(X)[rows]


def shaped_like(template: Table, values: Array) -> Any:
    """The values as a frame with the template's names and of its library, if it is a frame."""
    if isinstance(template, pd.DataFrame):
        return pd.DataFrame(values, index=template.index, columns=template.columns)
    foreign = _foreign(template)
    if isinstance(foreign, nw.DataFrame):
        return nw.from_numpy(values, foreign.columns, backend=foreign.implementation).to_native()
    return values


def densified(X: Indexable) -> Array:
    """A sparse matrix as an array. Other tables stay as they are."""
    table: Any = X
    if sparse.issparse(table):
        return table.toarray()
    return table


def factorized(values: Column) -> tuple[Array, list[Any]]:
    """Each value's place among the distinct values, or -1 if it is missing; and those values."""
    if not hasattr(values, "dtype"):
        values = np.asarray(values)
    column: Any = values
    holds_objects = column.dtype == object or getattr(column.dtype, "storage", None) == "python"
    if holds_objects:
        objects = np.asarray(column)
        examined = objects[:_CELLS_EXAMINED]
        if len(set(map(id, examined))) < len(examined) / 2:
            return _factorized_by_address(objects)
    codes, distinct = pd.factorize(column)
    return codes, distinct.tolist()


def _factorized_by_address(objects: Array) -> tuple[Array, list[Any]]:
    """`factorized` for an array that mostly repeats the very same objects, as long columns do.

    The bytes of such an array are the objects' addresses, which are compared several times as fast
    as texts. Only one object from each address is then compared by its value.
    """
    addresses = np.frombuffer(objects.tobytes(), np.uintp)
    address_codes = pd.factorize(addresses)[0]
    example_rows = np.empty(address_codes.max() + 1, np.intp)
    example_rows[address_codes] = np.arange(len(objects))
    example_codes, distinct = pd.factorize(objects[example_rows])
    return example_codes[address_codes], distinct.tolist()
