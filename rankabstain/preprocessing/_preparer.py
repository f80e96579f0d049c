"""The transformer that turns a raw table into numbers."""

from collections.abc import Hashable, Sequence
from functools import wraps
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from rankabstain._data.validation import LARGEST_FEATURE
from rankabstain._estimators.door import (
    all_or_nothing,
    check_columns,
    new_rows,
    training_ranges,
    training_table,
    warn_of_new_rows,
)
from rankabstain._estimators.saving import build, header, with_features
from rankabstain._features.kinds import KINDS
from rankabstain._features.ranges import tamed
from rankabstain._features.table import CheckedTable
from rankabstain._record import ANY_SIZE, Fields, Record
from rankabstain._types import Array, Column, Features, Table
from rankabstain.preprocessing._categories import Categories
from rankabstain.preprocessing._words import Words, is_free_text

# A table without any numbers gets one column of zeros in their place, which has this name.
NO_NUMBERS = "(no numbers)"
# The least positive float. A saved scale is divided by, so it must not be 0.
_POSITIVE = 5e-324


class Preparer(TransformerMixin, BaseEstimator):
    """Turn a raw table into the scaled numbers that any estimator takes.

    Numbers, dates and durations are standardised. A missing one becomes its column's median, and is
    marked by an indicator if training had such gaps. Categories become indicators. Free text
    becomes the TF-IDF weights of its commonest words, and a truncated SVD of the others. A sparse
    matrix stays sparse, and is only scaled.

    Parameters
    ----------
    words : "auto", or the names of columns
        The columns of free text; by position if X has no names. "auto" takes those that hold
        mostly different sentences, unless their dtype is "category". An empty list takes none.

    Attributes
    ----------
    kinds_ : ndarray of shape (d,)
        What each column was taken for: "number", "date", "duration", "text" or "words".

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [20, 40, None], "area": ["town", "farm", "town"]})
    >>> preparer = Preparer().fit(X)
    >>> preparer.get_feature_names_out().tolist()
    ['age', 'age is missing', 'area=farm', 'area=town']
    >>> preparer.transform({"age": 30, "area": "farm"}).round(1).tolist()
    [[0.0, -0.7, 1.0, 0.0]]
    """

    n_features_in_: int
    _columns: list[Hashable] | None
    # A number of this size is refused.
    _largest = LARGEST_FEATURE

    def __init__(self, words: str | Sequence[Hashable] = "auto") -> None:
        self.words = words

    @all_or_nothing
    def fit(self, X: Table, y: Column | None = None) -> Self:
        """Learn each column's kind, and its scale, categories or words.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        y : ignored
            For the sake of a Pipeline.
        """
        table = training_table(X)
        table.require_columns()
        check_columns(self, table, reset=True)
        self._ranges = training_ranges(table)
        # For each column of text, by its position.
        self._encoders: dict[int, Categories | Words] = {}
        self._sparse_scale: Array | None = None
        named = self._named_as_words(table)
        if self._stays_sparse(table):
            self.kinds_ = np.full(self.n_features_in_, "number")
            self._sparse_scale = self._learn_sparse_scale(table.matrix())
            return self

        kinds = self._kinds(table)
        for j, kind in enumerate(kinds):
            if kind == "text" or j in (named or ()):
                self._encoders[j] = _learn_text(table, j, named)
                kinds[j] = "words" if isinstance(self._encoders[j], Words) else "text"
        self.kinds_ = np.array(kinds, str)

        numbers = self._for_learning(self._numbers(table))
        # The columns of numbers that have gaps, and so get an indicator.
        self._flagged: Array = np.asarray(np.isnan(numbers).any(axis=0))
        self._fill = _medians(numbers, self._flagged)
        self._learn_scale(self._without_gaps(numbers))
        return self

    def _named_as_words(self, table: CheckedTable) -> list[int] | None:
        """The positions of the columns that `words` names. None if they are to be detected."""
        if isinstance(self.words, str) and self.words == "auto":
            return None
        if isinstance(self.words, str):
            wanted: list[Hashable] = [self.words]
        else:
            wanted = list(self.words or ())
        names = table.names or list(range(self.n_features_in_))
        for name in wanted:
            if name not in names:
                raise ValueError(f"words names the column {name!r}, which X does not have.")
        return [names.index(name) for name in wanted]

    # The variants of this class override the methods from here to `_scaled`.

    def _stays_sparse(self, table: CheckedTable) -> bool:
        return table.is_sparse

    def _kinds(self, table: CheckedTable) -> list[str]:
        return table.kinds()

    def _for_learning(self, numbers: Features) -> Features:
        """One wild cell would set its column's scale, and squeeze all the others into a point."""
        return tamed(numbers)

    def _learn_sparse_scale(self, matrix: Features) -> Array:
        # Standardising would blow up the rare columns that sparse data is made of.
        return MaxAbsScaler().fit(self._for_learning(matrix)).scale_

    def _learn_scale(self, numbers: Array) -> None:
        scaler = StandardScaler().fit(numbers)
        self._mean = scaler.mean_
        self._scale = scaler.scale_

    def _scaled(self, numbers: Array) -> Array:
        return (numbers - self._mean) / self._scale

    def _numbers(self, table: CheckedTable) -> Array:
        """The columns that are not text, with NaN in their gaps."""
        kinds = ["text" if kind == "words" else kind for kind in self.kinds_.tolist()]
        numbers = table.numbers(kinds)
        too_large = abs(numbers) >= self._largest
        if too_large.any():
            row, j = np.argwhere(too_large)[0].tolist()
            raise ValueError(
                f"X may hold NaN, but not inf or a value beyond {self._largest}: row "
                f"{table.row_number(row)}, column {table.name_of(j)!r} is {numbers[row, j]}."
            )
        if not self._encoders:
            return numbers
        if len(self._encoders) == len(kinds):
            # This is the column NO_NUMBERS, since a scaler refuses a table without columns.
            return np.zeros((len(table), 1))
        return np.delete(numbers, list(self._encoders), axis=1)

    def _without_gaps(self, numbers: Array) -> Array:
        """The numbers with their gaps filled, followed by the indicators of gaps."""
        gaps = np.isnan(numbers)
        if gaps.any():
            numbers = np.where(gaps, self._fill, numbers)
        if self._flagged.any():
            numbers = np.hstack([numbers, gaps[:, self._flagged]])
        return numbers

    def transform(self, X: Table) -> Features:
        """The numbers for some rows, of shape (n, len(get_feature_names_out())).

        Parameters
        ----------
        X : table of shape (n, d)
            Features. If training's columns had names, a dict, a list of dicts or a row will do.
        """
        check_is_fitted(self)
        table = new_rows(self, X)
        check_columns(self, table, reset=False)
        self._check_new_rows(table)
        prepared = self._prepare(table)
        warn_of_new_rows(self, table)
        return prepared

    def _check_new_rows(self, table: CheckedTable) -> None:
        """Refuse other columns, and warn of texts that training never saw."""
        if self._columns is not None and table.names not in (None, self._columns):
            self._refuse_columns(table)
        # The rows that a fit holds out are bound to have some, and the user cannot help that.
        if not table.call.training:
            for j, encoder in self._encoders.items():
                encoder.warn_of_unseen(table, j)

    def _refuse_columns(self, table: CheckedTable) -> None:
        raise ValueError(f"X has the columns {table.names}, but training had {self._columns}.")

    def _prepare(self, table: CheckedTable) -> Features:
        """`transform` for a table that has the columns of training."""
        if self._sparse_scale is not None:
            matrix = sparse.csr_matrix(table.matrix(), copy=True)
            matrix.data *= (1 / self._sparse_scale)[matrix.indices]
            return matrix
        numbers = self._scaled(self._without_gaps(self._numbers(table)))
        if not self._encoders:
            return numbers
        encoded = [encoder.encode(table, j) for j, encoder in self._encoders.items()]
        return np.hstack([numbers, *encoded])

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """A name for each column of `transform`, such as "age", "area=farm" or "prompt has tax".

        Parameters
        ----------
        input_features : sequence of d names, optional
            By default those of training, or else "x0", "x1" and so on.
        """
        check_is_fitted(self)
        if input_features is None:
            names = self._columns or [f"x{j}" for j in range(self.n_features_in_)]
        else:
            names = list(input_features)
            if len(names) != self.n_features_in_:
                raise ValueError(f"input_features should have length equal to {len(self.kinds_)}.")
            if hasattr(self, "feature_names_in_") and names != self._columns:
                raise ValueError("input_features is not equal to feature_names_in_.")
        return np.array([name for _, name in self._outputs(names)], object)

    @property
    def n_features_out_(self) -> int:
        """The number of columns of `transform`."""
        if self._sparse_scale is not None:
            return self.n_features_in_
        of_texts = sum(len(encoder.names("")) for encoder in self._encoders.values())
        return len(self._fill) + int(self._flagged.sum()) + of_texts

    def _sources(self) -> Array:
        """For each column of `transform`, the position of the column of X that it comes from."""
        return np.array([j for j, _ in self._outputs(range(self.n_features_in_))])

    def _outputs(self, names: Sequence[Hashable]) -> list[tuple[int, str]]:
        """The source and the name of each column of `transform`."""
        numeric = [(j, str(name)) for j, name in enumerate(names) if j not in self._encoders]
        if self._sparse_scale is not None:
            return numeric
        outputs = list(numeric or [(0, NO_NUMBERS)])
        for k in np.flatnonzero(self._flagged):
            j, name = outputs[k]
            outputs.append((j, f"{name} is missing"))
        for j, encoder in self._encoders.items():
            outputs += [(j, name) for name in encoder.names(str(names[j]))]
        return outputs

    def _only_fills_gaps(self) -> bool:
        """Whether training held nothing but numbers, and no gap."""
        if self._sparse_scale is not None:
            return True
        return bool((self.kinds_ == "number").all() and not self._flagged.any())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "kinds_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags

    def __export__(self) -> Fields:
        fields = header(self) | {"by_quantiles": False}
        if not isinstance(self.words, str):
            # A list is no plain setting, so the columns that it named are saved for a refit.
            fields["words"] = self.kinds_ == "words"
        if self._sparse_scale is not None:
            return fields | {"sparse_scale": self._sparse_scale.astype(float)}
        columns = [{"kind": kind} for kind in self.kinds_.tolist()]
        for j, encoder in self._encoders.items():
            columns[j] = encoder.export()
        fields |= {"columns": columns, "fill": self._fill, "flagged": self._flagged}
        return fields | self._export_scale()

    def _export_scale(self) -> Fields:
        return {"mean": self._mean, "scale": self._scale}

    @classmethod
    def __restore__(cls, record: Record) -> "Preparer":
        preparer = with_features(build(cls, record), record, counted=False)
        preparer._encoders = {}
        preparer._sparse_scale = None
        if record.has("sparse_scale"):
            preparer._sparse_scale = record.array("sparse_scale", (None,), _POSITIVE, ANY_SIZE)
            preparer.kinds_ = np.full(len(preparer._sparse_scale), "number")
        else:
            preparer._restore_columns(record)

        width = len(preparer.kinds_)
        preparer.n_features_in_ = width
        names = preparer._columns
        record.require(names is None or len(names) == width, "feature_names", "name each column")
        if names and all(isinstance(name, str) for name in names):
            preparer.feature_names_in_ = np.array(names, object)
        if record.has("words"):
            positions = np.flatnonzero(record.flags("words", (width,))).tolist()
            columns = names or range(width)
            preparer.words = [columns[j] for j in positions]
        return preparer

    def _restore_columns(self, record: Record) -> None:
        """Read all that was learnt from a dense table."""
        columns = record.records("columns")
        kinds = [column.choice("kind", (*KINDS, "words")) for column in columns]
        self.kinds_ = np.array(kinds)
        for j, kind in enumerate(kinds):
            if kind == "text":
                self._encoders[j] = Categories.restore(columns[j])
            elif kind == "words":
                self._encoders[j] = Words.restore(columns[j])
        count = max(1, len(columns) - len(self._encoders))
        self._fill = record.array("fill", (count,), -ANY_SIZE, ANY_SIZE)
        self._flagged = record.flags("flagged", (count,))
        self._restore_scale(record, count + int(self._flagged.sum()))

    def _restore_scale(self, record: Record, width: int) -> None:
        self._mean = record.array("mean", (width,))
        self._scale = record.array("scale", (width,), _POSITIVE)


def _taking_a_row(transform: Any) -> Any:
    """Let `transform` get a row of a frame as a frame of one row."""

    @wraps(transform)
    def with_row_as_frame(self: Preparer, X: Table) -> Features:
        if isinstance(X, pd.Series) and getattr(self, "_columns", None) is not None:
            X = X.to_frame().T
        return transform(self, X)

    return with_row_as_frame


# After `set_output`, scikit-learn gives the result the index of X, which for a row lists its
# columns. It wraps `transform` when the class is made, so only this later wrapper comes before it.
Preparer.transform = _taking_a_row(Preparer.transform)  # type: ignore[method-assign]


def _learn_text(table: CheckedTable, j: int, named: list[int] | None) -> Categories | Words:
    """The encoder of a column of text.

    It has words if the column is among the `named` or, if those are None, looks like free text.
    """
    as_words = is_free_text(table, j) if named is None else j in named
    if as_words:
        words = Words.learn(table, j)
        if words is not None:
            return words
    return Categories.learn(table, j)


def _medians(numbers: Array, has_gaps: Array) -> Array:
    """Each column's median, or 0 if it has nothing but gaps."""
    medians = np.median(numbers, axis=0)
    for k in np.flatnonzero(has_gaps):
        known = numbers[~np.isnan(numbers[:, k]), k]
        medians[k] = 0
        if len(known):
            medians[k] = np.median(known)
    return medians
