"""The preparations that rankers use inside, and how one is put before a ranker that has none."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import QuantileTransformer
from sklearn.utils import get_tags

from rankabstain._estimators.unwrap import parts
from rankabstain._features.table import CheckedTable
from rankabstain._record import ANY_SIZE, Fields, Record
from rankabstain._types import Array, Features
from rankabstain.preprocessing._categories import Categories
from rankabstain.preprocessing._preparer import Preparer

# As in scikit-learn. Values between two quantiles are interpolated.
_MOST_QUANTILES = 1000
# The variance of larger numbers would overflow.
_LARGEST_NUMBER = 1e100
# A value is no more unfamiliar for lying beyond this many standard deviations.
_FARTHEST = 1e6


class UnscaledPreparer(Preparer):
    """Leaves the numbers in their own units, for a ranker that scales them itself."""

    def _stays_sparse(self, table: CheckedTable) -> bool:
        return table.is_sparse or table.is_sparse_frame

    def _kinds(self, table: CheckedTable) -> list[str]:
        # Programs rely on these rankers to read "42" as a number, as scikit-learn's models do.
        kinds = table.kinds()
        for j, kind in enumerate(kinds):
            if kind == "text" and table.spells_counts(j):
                kinds[j] = "number"
        return kinds

    def _for_learning(self, numbers: Features) -> Features:
        return numbers

    def _learn_sparse_scale(self, matrix: Features) -> Array:
        return np.ones(matrix.shape[1])

    def _learn_scale(self, numbers: Array) -> None:
        pass

    def _scaled(self, numbers: Array) -> Array:
        return numbers

    def _refuse_columns(self, table: CheckedTable) -> None:
        # Plain numbers whose columns have no text for names go by position, as in scikit-learn.
        if not self._only_fills_gaps():
            super()._refuse_columns(table)

    def _export_scale(self) -> Fields:
        return {}

    def _restore_scale(self, record: Record, width: int) -> None:
        pass


class QuantilePreparer(Preparer):
    """Gives each number's quantile instead. Beside one enormous value, the others stay apart."""

    # Quantiles square nothing, so they can take nearly any float.
    _largest = 1e307

    def _for_learning(self, numbers: Features) -> Features:
        return numbers

    def _learn_scale(self, numbers: Array) -> None:
        self._quantiles = _transformer(min(len(numbers), _MOST_QUANTILES)).fit(numbers)

    def _scaled(self, numbers: Array) -> Array:
        return self._quantiles.transform(numbers)

    def __export__(self) -> Fields:
        return super().__export__() | {"by_quantiles": True}

    def _export_scale(self) -> Fields:
        return {"quantiles": self._quantiles.quantiles_}

    def _restore_scale(self, record: Record, width: int) -> None:
        quantiles = record.array("quantiles", (None, width), -ANY_SIZE, ANY_SIZE)
        record.require(len(quantiles) > 0, "quantiles", "not be empty")
        self._quantiles = _transformer(len(quantiles))
        self._quantiles.quantiles_ = quantiles
        self._quantiles.references_ = np.linspace(0, 1, len(quantiles))
        self._quantiles.n_features_in_ = width


def _transformer(n_quantiles: int) -> QuantileTransformer:
    """A transformer that uses all rows, and gives arrays whatever scikit-learn's settings are."""
    transformer = QuantileTransformer(n_quantiles=n_quantiles, subsample=None)
    return transformer.set_output(transform="default")


class DistancePreparer(Preparer):
    """Gives features in which distances can be measured, however large the numbers are."""

    _largest = np.inf

    def _stays_sparse(self, table: CheckedTable) -> bool:
        return table.is_sparse or table.is_sparse_frame

    def _numbers(self, table: CheckedTable) -> Array:
        return super()._numbers(table).clip(-_LARGEST_NUMBER, _LARGEST_NUMBER)

    def _scaled(self, numbers: Array) -> Array:
        return super()._scaled(numbers).clip(-_FARTHEST, _FARTHEST)

    def _novel_cells(self, table: CheckedTable) -> Array:
        """Boolean (n, d): the cell is a category, or a gap, of which training had no example.

        `transform` hides those, since it puts a usual value in their place.
        """
        if self._sparse_scale is not None:
            return np.zeros((len(table), 1), bool)
        novel = np.zeros((len(table), self.n_features_in_), bool)
        numeric = [j for j in range(self.n_features_in_) if j not in self._encoders]
        if numeric:
            novel[:, numeric] = np.isnan(self._numbers(table)) & ~self._flagged
        for j, encoder in self._encoders.items():
            if isinstance(encoder, Categories):
                novel[:, j] = ~encoder.encode(table, j).any(axis=1)
        return novel


def has_own_preparation(estimator: Any) -> bool:
    """Whether the user has settled what X this estimator gets, by a Pipeline or by fitting it."""
    return any(isinstance(part, Pipeline | FrozenEstimator) for part in parts(estimator))


def prepared(estimator: Any) -> Any:
    """The estimator behind a `Preparer`, unless it has its own preparation or takes raw tables."""
    takes_text = hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.string
    if takes_text or has_own_preparation(estimator):
        return estimator
    return make_pipeline(Preparer(), estimator)
