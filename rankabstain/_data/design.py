"""Standardised features with an intercept, kept sparse if they were."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from rankabstain._types import Array, Features


class Design(NamedTuple):
    """The matrix ``[scaled - shift, 1]``, in which a sparse `scaled` is centred only implicitly."""

    scaled: Features
    shift: Array
    mean: Array
    scale: Array

    @classmethod
    def standardising(cls, X: Features, weights: Array) -> Self:
        scaler = StandardScaler(with_mean=not sparse.issparse(X)).set_output(transform="default")
        scaler.fit(X, sample_weight=weights)
        shift = scaler.mean_ / scaler.scale_ * sparse.issparse(X)
        return cls(scaler.transform(X), shift, scaler.mean_, scaler.scale_)

    @property
    def width(self) -> int:
        return len(self.mean) + 1

    def take(self, rows: Array) -> Self:
        return self._replace(scaled=self.scaled[rows])

    def apply(self, coefficients: Array) -> Array:
        return self.scaled @ coefficients[:-1] + (coefficients[-1] - self.shift @ coefficients[:-1])

    def transposed(self, by_row: Array) -> Array:
        total = by_row.sum(axis=0, keepdims=True)
        return np.vstack([self.scaled.T @ by_row - self.shift[:, None] * total, total])

    def in_own_units(self, coefficients: Array) -> tuple[Array, Array]:
        """Slopes and offsets that apply to the features as they were given."""
        slopes = coefficients[:-1] / self.scale[:, None]
        return slopes, coefficients[-1] - self.mean @ slopes
