"""The conversions of the user's X into checked numbers, each made once for all rows."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array

from rankabstain._data.tables import as_pandas, column_names, count_rows
from rankabstain._data.validation import LARGEST_FEATURE, as_floats, fill_mask, gaps_as_nan
from rankabstain._features.column import RawColumn
from rankabstain._types import Array, Features, Indexable, Table

# Sums of larger numbers could overflow.
_HUGE = 1e300
# How every refusal of a cell that is no finite number ends.
_CURE = (
    "For text and missing values in a dense table, put ra.preprocessing.Preparer() before the "
    "estimator in a Pipeline, or use StackingRanker, ForestRanker or LinearRanker."
)


class WholeTable:
    """All rows of X, with each conversion that has been asked for so far.

    The conversions build on each other: X as `given`, then `converted`, then its `cells`, and from
    those the `matrix` or the `numbers`. `CheckedTable` describes what it passes on.
    """

    def __init__(self, X: Table) -> None:
        self.given = X
        self._columns: dict[int, RawColumn] = {}
        self._numbers: dict[tuple[str, ...], Array] = {}
        self._parts: dict[tuple[int, ...], WholeTable] = {}

    def only(self, columns: tuple[int, ...]) -> "WholeTable":
        if columns not in self._parts:
            self._parts[columns] = WholeTable(self.frame.iloc[:, list(columns)])
        return self._parts[columns]

    @cached_property
    def n_rows(self) -> int:
        return count_rows(self.given)

    @cached_property
    def names(self) -> list[Hashable] | None:
        return column_names(self.given)

    def name_of(self, j: int) -> Hashable:
        if self.names is None:
            return j
        return self.names[j]

    @cached_property
    def converted(self) -> Any:
        """X as pandas or numpy has it, if it is a frame or a list. Its shape is not checked."""
        X = as_pandas(self.given)
        if isinstance(X, list | tuple):
            return _list_as_array(X)
        if not isinstance(X, np.ndarray | pd.DataFrame) and hasattr(X, "__array__"):
            return np.asarray(X)
        return fill_mask(X)

    @cached_property
    def cells(self) -> Indexable:
        """X as a frame, array or CSR matrix that has two axes and some rows."""
        X = self.converted
        if isinstance(X, pd.DataFrame):
            if not len(X):
                raise ValueError("X has no rows.")
            return X
        # For a plain array, scikit-learn's checks would take as long as a small prediction.
        if _is_float_matrix(X):
            return X
        if isinstance(self.given, list | tuple) and X.dtype == object and X.ndim == 1:
            # This names the row if the rows differ in length.
            as_floats(self.given, "X")
        # Some rankers need no columns. For the others, the conversion to numbers refuses that.
        return check_array(
            X, "csr", dtype=None, ensure_all_finite=False, ensure_min_features=0, input_name="X"
        )

    @cached_property
    def is_sparse_frame(self) -> bool:
        X = self.converted
        return isinstance(X, pd.DataFrame) and not X.empty and all(map(_omits_zeros, X.dtypes))

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The cells as a frame, from which single columns are read."""
        X: Any = self.cells
        return pd.DataFrame(X.toarray() if sparse.issparse(X) else X, copy=False)

    @cached_property
    def not_plain(self) -> list[int]:
        """The columns whose type is not one of numpy's numbers."""
        if isinstance(self.cells, pd.DataFrame):
            return [j for j, dtype in enumerate(self.cells.dtypes) if not _is_plain(dtype)]
        if _is_plain(self.cells.dtype):
            return []
        return list(range(self.cells.shape[1]))

    @cached_property
    def times(self) -> dict[int, Any]:
        """The types of the columns that hold dates or durations, by position."""
        if not self.not_plain:
            return {}
        if isinstance(self.cells, pd.DataFrame):
            dtypes = list(self.cells.dtypes)
        else:
            dtypes = [self.cells.dtype] * self.cells.shape[1]
        return {j: dtype for j, dtype in enumerate(dtypes) if dtype.kind in "mM"}

    def column(self, j: int) -> RawColumn:
        if j not in self._columns:
            self._columns[j] = RawColumn(self.frame.iloc[:, j])
        return self._columns[j]

    @cached_property
    def _plain_columns(self) -> Array:
        """(n, d) floats, with 0 in the columns that are `not_plain`. It must not be changed."""
        if not self.not_plain and not sparse.issparse(self.cells):
            return np.ascontiguousarray(self.cells, float)
        # The plain columns are copied at once, since a table may have thousands.
        is_plain = np.ones(self.frame.shape[1], bool)
        is_plain[self.not_plain] = False
        numbers = np.zeros(self.frame.shape)
        numbers[:, is_plain] = self.frame.iloc[:, is_plain].to_numpy(float)
        return numbers

    @cached_property
    def gaps(self) -> Array:
        gaps = np.isnan(self._plain_columns)
        for j in self.not_plain:
            column = self.column(j)
            gaps[:, j] = np.array([text is None for text in column.texts])[column.codes]
        return gaps

    def numbers(self, kinds: tuple[str, ...]) -> Array:
        if kinds not in self._numbers:
            other_kinds = {j for j, kind in enumerate(kinds) if kind != "number"}
            to_read = sorted(other_kinds.union(self.not_plain))
            numbers = self._plain_columns
            if to_read:
                numbers = numbers.copy()
            for j in to_read:
                if kinds[j] == "text":
                    numbers[:, j] = 0
                else:
                    numbers[:, j] = self.column(j).numbers(kinds[j])
            self._numbers[kinds] = numbers
        return self._numbers[kinds]

    @cached_property
    def plain_numbers(self) -> Features | None:
        # A table that has passed as a matrix of finite numbers needs no further look.
        if "matrix" in vars(self) and not self.not_plain:
            return self.matrix
        X = self.converted
        if getattr(X, "ndim", None) != 2 or not all(X.shape):
            return None
        if sparse.issparse(X):
            return sparse.csr_matrix(X, dtype=float)
        if self.is_sparse_frame:
            return sparse.csr_matrix(X.sparse.to_coo(), dtype=float)
        numbers = self._plain_columns
        if self.not_plain:
            numbers = numbers.copy()
        for j in self.not_plain:
            numbers[:, j] = self.column(j).plain_numbers()
        # Most rankers refuse such numbers later, in their own words.
        if np.fmax.reduce(numbers, None) > _HUGE or np.fmin.reduce(numbers, None) < -_HUGE:
            return numbers.clip(-_HUGE, _HUGE)
        return numbers

    @cached_property
    def matrix(self) -> Features:
        if sparse.issparse(self.cells) or self.is_sparse_frame:
            matrix = check_array(self.cells, "csr", dtype=float, ensure_all_finite=False)
        elif self.not_plain or not self.cells.shape[1]:
            matrix = self._read_as_numbers()
        else:
            matrix = self._plain_columns
        self._require_finite(matrix)
        return matrix

    def _read_as_numbers(self) -> Array:
        """The matrix of a table whose types do not show that all cells are numbers."""
        try:
            with_nan = gaps_as_nan(self.cells)
            return check_array(with_nan, dtype=float, order="C", ensure_all_finite=False)
        except ValueError:
            self._refuse_cell_that_is_no_number()
            raise
        except TypeError as error:
            # scikit-learn's checks of an estimator expect this type of error, and its words.
            try:
                self._refuse_cell_that_is_no_number()
            except ValueError as located:
                raise TypeError(f"{located} ({error})") from None
            raise

    def _refuse_cell_that_is_no_number(self) -> None:
        """Name the first such cell and the cure, if there is one."""
        try:
            self.numbers(("number",) * self.cells.shape[1])
        except ValueError as error:
            raise ValueError(f"{error} {_CURE}") from None

    def _require_finite(self, matrix: Features) -> None:
        """Refuse the first cell that is NaN or too large, and say where it is."""
        values = matrix if isinstance(matrix, np.ndarray) else matrix.data
        if not values.size or -LARGEST_FEATURE < values.min() <= values.max() < LARGEST_FEATURE:
            return
        entries = sparse.coo_matrix(matrix)
        first = np.flatnonzero(~(abs(entries.data) < LARGEST_FEATURE))[0]
        j = int(entries.col[first])
        column = f"{j}" if self.names is None else f"{j} ({self.names[j]!r})"
        raise ValueError(
            f"X contains NaN, infinity or a value beyond {LARGEST_FEATURE}: "
            f"row {entries.row[first]}, column {column} is {entries.data[first]}. {_CURE}"
        )


def _is_plain(dtype: Any) -> bool:
    """Whether this is one of numpy's own types of number, which need no reading."""
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def _omits_zeros(dtype: Any) -> bool:
    """Whether this is a sparse type of numbers that leaves out zeros, and not gaps."""
    if not isinstance(dtype, pd.SparseDtype) or not _is_plain(dtype.subtype):
        return False
    return pd.notna(dtype.fill_value) and dtype.fill_value == 0


def _is_float_matrix(X: Any) -> bool:
    return type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0


def _list_as_array(rows: Sequence[Any]) -> Array:
    """An array of numbers if all cells are, and else of the cells as they were given."""
    try:
        array = np.asarray(rows)
    except ValueError:  # The rows differ in length.
        return np.fromiter(rows, object, len(rows))
    if array.dtype.kind in "US":
        # Beside a text, numpy would turn the numbers into text too.
        return np.array(rows, object)
    return array
