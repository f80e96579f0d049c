"""A text column as indicators of its categories."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._estimators.columns import warn_of_column
from rankabstain._estimators.state import fitting
from rankabstain._types import Array

# A column with this many categories keeps them all.
_ALWAYS_KEPT = 32
# One with more keeps those that have enough rows to learn from, up to a limit.
_FEWEST_ROWS, _MOST_KEPT = 3, 256
# A column of at least this many values, nearly all different, names its rows and describes none.
_FEWEST_NAMES, _NEARLY_ALL = 10, 0.8
_GAP = ""


def _key(cell: Any) -> str:
    """The same for 1 and 1.0. A missing cell is a category of its own."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return _GAP if pd.isna(cell) is True else f"={cell}"


def _keys(column: pd.Series) -> pd.Series:
    return pd.Series([_key(cell) for cell in column.astype(object)], dtype=object)


class Categories:
    """An indicator for each kept category of a training column, and one that the rest share."""

    def __init__(self, column: pd.Series) -> None:
        counts = _keys(column).value_counts().sort_index()
        common = counts if len(counts) <= _ALWAYS_KEPT else counts[counts >= _FEWEST_ROWS]
        self.seen, self.kept = counts.index, common.nlargest(_MOST_KEPT).index.sort_values()
        filled = counts.drop(_GAP, errors="ignore")
        self.names_rows = filled.sum() >= _FEWEST_NAMES and len(filled) > _NEARLY_ALL * filled.sum()
        if self.names_rows:
            warn_of_column(
                column,
                f"has {len(filled)} different texts in {filled.sum()} rows, so it says nothing "
                "about a new row. Drop it, use it as the id, or turn it into numbers, such as "
                "descriptors or an embedding.",
            )
        elif len(rare := counts.drop(self.kept)):
            warn_of_column(
                column,
                f"has {len(counts)} categories. The {len(rare)} rarest, in {rare.sum()} rows, are "
                f"merged into one: at most {_MOST_KEPT} are kept, each with {_FEWEST_ROWS} rows or "
                "more.",
            )

    def encode(self, column: pd.Series) -> Array:
        """Boolean (n, indicators). A category that training never saw counts as a rare one."""
        keys = _keys(column)
        unseen = keys[self.seen.get_indexer(keys) < 0]
        # Rows that a fit holds out are bound to have some, and its user can do nothing about it.
        if len(unseen) and not self.names_rows and not fitting():
            shown = ["a missing value" if k == _GAP else repr(k[1:]) for k in unseen.unique()]
            warnings.warn(
                f"X: column {column.name!r} holds {', '.join(shown[:3])}"
                f"{' and more' * (len(shown) > 3)}, which training never saw. "
                "Those rows are predicted without knowing their category.",
                stacklevel=2,
            )
        places = np.arange(-(len(self.kept) < len(self.seen)), len(self.kept))
        return self.kept.get_indexer(keys)[:, None] == places
