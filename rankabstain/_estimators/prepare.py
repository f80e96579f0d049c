"""From a raw table to standardised numbers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
from sklearn.utils import get_tags

from rankabstain._core.tables import as_pandas
from rankabstain._core.types import Array, Table
from rankabstain._core.validation import LARGEST_FEATURE, as_floats, require
from rankabstain._estimators.features import match_columns

_MOST_CATEGORIES = 32
# By what pandas infers a column to be. Anything else is text.
_KINDS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["boolean", "empty"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date", "period"], "date"),
    **dict.fromkeys(["timedelta64", "timedelta"], "duration"),
}


def _kind(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "text"
    return _KINDS.get(pd.api.types.infer_dtype(column.dropna()), "text")


def _seconds(column: pd.Series, kind: str) -> pd.Series:
    """The length of a duration, or the time from 1970 to a date or to the start of a period."""
    # pandas would take a plain number for nanoseconds. A date may be spelled out as text.
    allowed = ("date", "text") if kind == "date" else (kind,)
    if _kind(column) not in allowed and column.notna().any():
        raise ValueError(f"X: column {column.name!r} held {kind}s in training, but not here.")
    if kind == "duration":
        return pd.to_timedelta(column.astype(object)).dt.total_seconds()
    if pd.api.types.infer_dtype(column.dropna()) == "period":
        column = column.astype(object).map(lambda period: period.start_time, na_action="ignore")
    return (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()


def _text(cell: Any) -> str:
    """A category's key: the same for 1 and 1.0, and a category of its own for a missing cell."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if pd.isna(cell) is True else f"={cell}"


class Preparer(TransformerMixin, BaseEstimator):
    """Standardise numbers and times, impute and mark missing ones, and one-hot encode text."""

    def fit(self, X: Table, y: Table = None) -> Self:
        X = as_pandas(match_columns(self, X, reset=True))
        if sparse.issparse(X):
            # Standardising would blow up the rare columns that sparse data is made of.
            self.numbers_ = MaxAbsScaler().fit(X)
            self.kinds_ = ["number"] * X.shape[1]
            self.categories_ = None
            return self
        frame = pd.DataFrame(X)
        self.kinds_ = [_kind(column) for _, column in frame.items()]
        numbers, texts = self._split(frame)
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        encoder = OneHotEncoder(
            handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False
        )
        self.numbers_ = make_pipeline(imputer, StandardScaler()).fit(numbers)
        self.categories_ = encoder.fit(texts) if texts.size else None
        return self

    def _split(self, frame: pd.DataFrame) -> tuple[Array, Array]:
        kinds = np.array(self.kinds_, str)
        numbers, texts = (
            np.zeros(frame.shape),
            frame.iloc[:, kinds == "text"].astype(object).map(_text),
        )
        numbers[:, kinds == "number"] = as_floats(frame.iloc[:, kinds == "number"], "X")
        for j in np.flatnonzero(np.isin(kinds, ["date", "duration"])):
            numbers[:, j] = _seconds(frame.iloc[:, j], kinds[j])
        require(
            ~(abs(numbers) >= LARGEST_FEATURE),
            numbers,
            "X",
            f"NaN or below {LARGEST_FEATURE}, not inf",
        )
        # A table without any number still yields one column, of zeros.
        numbers = (
            numbers[:, kinds != "text"] if (kinds != "text").any() else np.zeros((len(frame), 1))
        )
        return numbers, texts.to_numpy(object)

    def transform(self, X: Table) -> Table:
        X = as_pandas(match_columns(self, X, reset=False))
        if isinstance(self.numbers_, MaxAbsScaler):
            return self.numbers_.transform(sparse.csr_matrix(X, dtype=float))
        numbers, texts = self._split(pd.DataFrame(X.toarray() if sparse.issparse(X) else X))
        parts = [self.numbers_.transform(numbers)]
        return np.hstack(
            parts if self.categories_ is None else [*parts, self.categories_.transform(texts)]
        )


def prepared(estimator: Any) -> Any:
    """The estimator behind a `Preparer`, unless it has a Pipeline or takes raw tables."""
    parts = [estimator, *estimator.get_params().values()]
    if any(isinstance(part, Pipeline) for part in parts) or get_tags(estimator).input_tags.string:
        return estimator
    return make_pipeline(Preparer(), estimator)
