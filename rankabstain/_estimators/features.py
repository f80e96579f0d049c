"""Checks of X, which also record its width and column names on the estimator."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from rankabstain._data.tables import as_pandas, column_names, in_column_order
from rankabstain._data.validation import LARGEST_FEATURE, as_floats, fill_mask, gaps_as_nan
from rankabstain._types import Array, Features, Table


def _moderate(values: Array) -> bool:
    return bool(values.min() > -LARGEST_FEATURE and values.max() < LARGEST_FEATURE)


def match_columns(estimator: Any, X: Table, reset: bool) -> Table:
    """Record a frame's column names, or put its columns into the recorded order."""
    if reset:
        estimator._columns = column_names(X)
    return in_column_order(X, estimator._columns)


def check_features(estimator: Any, X: Table, reset: bool) -> Features:
    """A finite float array or CSR matrix, with errors that name the row."""
    X = as_pandas(match_columns(estimator, X, reset))
    # For a plain array that fits, scikit-learn's checks would take as long as a small prediction.
    plain = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size
    expected = plain and (reset or X.shape[1] == estimator.n_features_in_)
    if expected and not hasattr(estimator, "feature_names_in_") and _moderate(X):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        return np.ascontiguousarray(X)
    try:
        checked = validate_data(
            estimator,
            gaps_as_nan(X),
            reset=reset,
            accept_sparse="csr",
            dtype=np.float64,
            order="C",
            ensure_all_finite=False,
        )
    except ValueError as error:
        if "could not convert" in str(error) or "inhomogeneous" in str(error):
            as_floats(X, "X")
        raise
    values = checked.data if sparse.issparse(checked) else checked
    if values.size and not _moderate(values):
        cells = sparse.coo_matrix(checked)
        first = np.flatnonzero(~(abs(cells.data) < LARGEST_FEATURE))[0]
        raise ValueError(
            f"X contains NaN, infinity or a value beyond {LARGEST_FEATURE}: "
            f"row {cells.row[first]}, column {cells.col[first]} is "
            f"{cells.data[first]}. StackingRanker takes missing values."
        )
    return checked


def check_table(estimator: Any, X: Table, reset: bool) -> Table:
    """Check a raw table's shape and column names, and leave its cells as they are."""
    X = as_pandas(match_columns(estimator, X, reset))
    if not isinstance(X, pd.DataFrame):
        mixed = isinstance(X, list | tuple) and any(
            isinstance(cell, str) for cell in np.array(X, object).flat
        )
        X = np.array(X, object) if mixed else X
        X = check_array(fill_mask(X), "csr", dtype=None, ensure_all_finite=False, input_name="X")
    elif not len(X):
        raise ValueError("X has no rows.")
    return validate_data(estimator, X, reset=reset, skip_check_array=True)
