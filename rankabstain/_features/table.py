"""The user's X, as it travels through the estimators of one fit or one prediction."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from rankabstain._data.tables import take_rows
from rankabstain._features.call import Call
from rankabstain._features.whole_table import WholeTable
from rankabstain._types import Array, Features, Indexable, Table


class CheckedTable:
    """Some rows of the user's X, in whichever form an estimator asks for.

    Each form is made when it is first needed, for all the rows, and shared with every subset. So a
    column is read once however many folds use it, and an error gives the row's number in the user's
    own table. X may be anything that a Pipeline takes, as long as only `as_given` is asked for.

    Attributes
    ----------
    call : Call
        The fit or prediction that the table belongs to.
    is_prepared : bool
        Whether a `Preparer` made these numbers, so that they need no other.
    """

    def __init__(self, X: Table, call: Call, is_prepared: bool = False) -> None:
        self.call = call
        self.is_prepared = is_prepared
        self._whole = WholeTable(X)
        # The positions of these rows in X. None stands for all of them.
        self._rows: Array | None = None

    def __len__(self) -> int:
        if self._rows is None:
            return self._whole.n_rows
        return len(self._rows)

    def take(self, rows: Array | slice) -> "CheckedTable":
        """These rows, which are given by position."""
        if isinstance(rows, slice):
            if rows.indices(len(self)) == (0, len(self), 1):
                return self
            rows = np.arange(*rows.indices(len(self)))
        subset = copy.copy(self)
        if self._rows is not None:
            rows = self._rows[rows]
        subset._rows = rows
        return subset

    def only(self, columns: Sequence[int]) -> "CheckedTable":
        """The same rows of a frame, with only the columns at these positions."""
        subset = copy.copy(self)
        subset._whole = self._whole.only(tuple(columns))
        return subset

    def quietly(self) -> "CheckedTable":
        """The same rows, for a use that must give no warning."""
        quiet = copy.copy(self)
        quiet.call = Call(self.call.training, checked=True)
        return quiet

    def _select(self, of_all_rows: Any) -> Any:
        """From something that has a row for each row of X, the rows of this table."""
        if self._rows is None:
            return of_all_rows
        return take_rows(of_all_rows, self._rows)

    @property
    def names(self) -> list[Hashable] | None:
        """The columns of a data frame; None for any other table."""
        return self._whole.names

    @property
    def all_rows(self) -> Indexable:
        """The whole table with its cells unread, which shows its width and its column names."""
        return self._whole.cells

    @property
    def is_sparse(self) -> bool:
        """Whether X is a sparse matrix."""
        return sparse.issparse(self._whole.given)

    @property
    def is_sparse_frame(self) -> bool:
        """Whether X is a frame of sparse columns, whose `matrix` is sparse too."""
        return self._whole.is_sparse_frame

    def as_given(self) -> Table:
        """The rows in the user's own kind of table, for an estimator from elsewhere."""
        return self._select(self._whole.given)

    def as_converted(self) -> Table:
        """The rows as pandas or numpy holds them, with their shape and their cells unchecked."""
        return self._select(self._whole.converted)

    def row_number(self, row: int) -> int:
        """Where one of these rows stands in the user's own table."""
        if self._rows is None:
            return row
        return int(self._rows[row])

    def require_columns(self) -> None:
        """Refuse an array without columns, in scikit-learn's words."""
        if self.names is None and not self.all_rows.shape[1]:
            check_array(self.all_rows, "csr")

    def matrix(self) -> Features:
        """A float array or CSR matrix. Any cell that is not a finite number is an error."""
        matrix = self._whole.matrix
        for j, dtype in self._whole.times.items():
            self.warn_of_column(
                j,
                f"is read as a plain count of the unit of its type, {dtype}, so new rows must have "
                "that very type. Put ra.preprocessing.Preparer() before the estimator in a "
                "Pipeline, or turn the column into numbers.",
            )
        return self._select(matrix)

    def kinds(self) -> list[str]:
        """The kind of each column, as all rows show it. A doubtful one gets a warning."""
        kinds = ["number"] * self.all_rows.shape[1]
        for j in self._whole.not_plain:
            kinds[j] = self._whole.column(j).kind
            doubt = self._whole.column(j).doubt()
            if doubt is not None:
                self.warn_of_column(j, doubt)
        return kinds

    def numbers(self, kinds: Sequence[str]) -> Array:
        """(n, d) floats, with each column read as its kind. A gap is NaN, and a text is 0."""
        return self._select(self._whole.numbers(tuple(kinds)))

    def gaps(self) -> Array:
        """Boolean (n, d): the cell is missing."""
        return self._select(self._whole.gaps)

    def texts(self, j: int) -> tuple[list[str | None], Array]:
        """A column's distinct texts, with None for a gap, and each row's place among them."""
        column = self._whole.column(j)
        return column.texts, self._select(column.codes)

    def is_categorical(self, j: int) -> bool:
        """Whether the user gave the column as categories."""
        return self._whole.column(j).is_categorical

    def spells_counts(self, j: int) -> bool:
        """Whether a column of text holds only whole numbers, none with a leading zero."""
        return self._whole.column(j).spells_counts()

    def plain_numbers(self) -> Features | None:
        """The cells that are numbers, with NaN for a gap and 0 for anything else.

        None if X is no table at all, as the texts that a Pipeline takes need not be.
        """
        numbers = self._whole.plain_numbers
        if numbers is None:
            return None
        return self._select(numbers)

    def name_of(self, j: int) -> Hashable:
        """A column's name, or else its position."""
        return self._whole.name_of(j)

    def warn_of_column(self, j: int, message: str) -> None:
        """Warn once in the call, however many estimators meet the column."""
        name = self.name_of(j)
        self.call.warn(f"column {name!r}", f"X: column {name!r} {message}")
