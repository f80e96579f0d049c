"""From a raw table to standardised numbers."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, QuantileTransformer, StandardScaler
from sklearn.utils import get_tags

from rankabstain._data.tables import as_pandas, column_names
from rankabstain._data.validation import LARGEST_FEATURE, fill_mask, require
from rankabstain._estimators.categories import Categories
from rankabstain._estimators.columns import as_numbers, kind_of
from rankabstain._estimators.features import match_columns
from rankabstain._estimators.ranges import tamed, training_ranges, warn_of_new_rows
from rankabstain._estimators.unwrap import parts
from rankabstain._types import Array, Column, Features, Table


class Preparer(TransformerMixin, BaseEstimator):
    """Standardise numbers and times, impute and mark missing ones, and one-hot encode text."""

    _columns: list[Hashable] | None
    _largest = LARGEST_FEATURE

    def _scaler(self, n_rows: int) -> Any:
        return StandardScaler()

    def _for_scaling(self, numbers: Features) -> Features:
        """One wild cell would set its column's scale, and squeeze all the others into a point."""
        return tamed(numbers)

    def fit(self, X: Table, y: Column | None = None) -> Self:
        X = as_pandas(match_columns(self, X, reset=True))
        self._ranges = training_ranges(X, self._columns)
        self.categories_: dict[int, Categories] = {}
        if sparse.issparse(X):
            # Standardising would blow up the rare columns that sparse data is made of.
            numbers = self._for_scaling(sparse.csr_matrix(X, dtype=float))
            self.numbers_ = MaxAbsScaler().set_output(transform="default").fit(numbers)
            return self
        frame = pd.DataFrame(fill_mask(X))
        self.kinds_ = np.array([kind_of(column) for _, column in frame.items()], str)
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        scaling = make_pipeline(imputer, self._scaler(len(frame))).set_output(transform="default")
        self.numbers_ = scaling.fit(self._for_scaling(self._numbers(frame)))
        for j in np.flatnonzero(self.kinds_ == "text").tolist():
            self.categories_[j] = Categories(frame.iloc[:, j])
        return self

    def _numbers(self, frame: pd.DataFrame) -> Array:
        """The columns that are not text. A table without any yields one column of zeros."""
        if frame.shape[1] != len(self.kinds_):
            raise ValueError(
                f"X has {frame.shape[1]} features, but training had {len(self.kinds_)}."
            )
        numbers, wanted = np.zeros(frame.shape), self.kinds_ != "text"
        # Columns that are numbers already are copied at once, since a table may have thousands.
        plain = np.array([isinstance(t, np.dtype) and t.kind in "fiub" for t in frame.dtypes], bool)
        plain &= self.kinds_ == "number"
        numbers[:, plain] = frame.iloc[:, plain].to_numpy(float)
        for j in np.flatnonzero(wanted & ~plain):
            numbers[:, j] = as_numbers(frame.iloc[:, j], self.kinds_[j])
        rule = f"NaN or below {self._largest}, not inf"
        require(~(abs(numbers) >= self._largest), numbers, "X", rule)
        return numbers[:, wanted] if wanted.any() else np.zeros((len(frame), 1))

    @property
    def n_features_out_(self) -> int:
        """The number of columns of `transform`."""
        scaler = self.numbers_ if isinstance(self.numbers_, MaxAbsScaler) else self.numbers_[-1]
        indicators = (min(len(own.kept) + 1, len(own.seen)) for own in self.categories_.values())
        return int(scaler.n_features_in_) + sum(indicators)

    def transform(self, X: Table) -> Features:
        X = as_pandas(match_columns(self, X, reset=False))
        warn_of_new_rows(self, X)
        if isinstance(self.numbers_, MaxAbsScaler):
            return self.numbers_.transform(sparse.csr_matrix(X, dtype=float))
        frame = pd.DataFrame(X.toarray() if sparse.issparse(X) else fill_mask(X))
        own = column_names(X)
        if own is not None and self._columns is not None and own != self._columns:
            raise ValueError(f"X has the columns {own}, but training had {self._columns}.")
        numbers = self.numbers_.transform(self._numbers(frame))
        return np.hstack(
            [numbers, *(c.encode(frame.iloc[:, j]) for j, c in self.categories_.items())]
        )


class QuantilePreparer(Preparer):
    """Gives each number's quantile instead. Beside one enormous value, the others stay apart."""

    _largest = 1e307

    def _scaler(self, n_rows: int) -> Any:
        return QuantileTransformer(n_quantiles=min(n_rows, 1000), subsample=None)

    def _for_scaling(self, numbers: Features) -> Features:
        return numbers


def has_own_preparation(estimator: Any) -> bool:
    """Whether the user has settled what X this estimator gets, by a Pipeline or by fitting it."""
    return any(isinstance(part, Pipeline | FrozenEstimator) for part in parts(estimator))


def prepared(estimator: Any) -> Any:
    """The estimator behind a `Preparer`, unless it has its own preparation or takes raw tables."""
    takes_text = hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.string
    if takes_text or has_own_preparation(estimator):
        return estimator
    return make_pipeline(Preparer(), estimator)
