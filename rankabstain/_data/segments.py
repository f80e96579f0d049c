"""Segments: the rows that share a category, a league or a year, and are judged by themselves."""

import numpy as np
import pandas as pd

from rankabstain._data.tables import as_pandas
from rankabstain._data.validation import fill_mask
from rankabstain._types import Column

# A column with more values than this names rows, and does not divide them into segments.
_MOST_SEGMENTS = 1000
_NO_SEGMENT = "(missing)"


def check_segments(by: Column, n_rows: int) -> pd.Categorical:
    """Each row's segment. The rows without one form a segment of their own."""
    by = as_pandas(by)
    if isinstance(by, pd.DataFrame) and by.shape[1] == 1:
        by = by.iloc[:, 0]
    if not isinstance(by, pd.Series | pd.Categorical | np.ndarray):
        by = np.asarray(by, dtype=object)
    if by.shape != (n_rows,):
        raise ValueError(f"by must have shape ({n_rows},), got {by.shape}.")
    # Dates stay dates, and categories keep their order.
    segments = pd.Categorical(fill_mask(by)).remove_unused_categories()
    if len(segments.categories) > _MOST_SEGMENTS:
        raise ValueError(
            f"`by` has {len(segments.categories)} different values, and the limit is "
            f"{_MOST_SEGMENTS}. Gather them into fewer segments."
        )
    if not isinstance(by.dtype, pd.CategoricalDtype):
        segments = _numbers_in_order(segments)
    if segments.isna().any():
        if _NO_SEGMENT not in segments.categories:
            segments = segments.add_categories([_NO_SEGMENT])
        segments = segments.fillna(_NO_SEGMENT)
    return segments


def _numbers_in_order(segments: pd.Categorical) -> pd.Categorical:
    """The same segments. If all are numbers that a file gave as text, "9" comes before "10"."""
    names = segments.categories
    if names.inferred_type != "string":
        return segments
    numbers = pd.to_numeric(names, errors="coerce")
    if numbers.isna().any():
        return segments
    return segments.reorder_categories(names[numbers.argsort(kind="stable")])
