"""Standardised features with an intercept, kept sparse if they were."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from rankabstain._types import Array, Features


class Design(NamedTuple):
    """The design matrix of a regression: d standardised features, and a last column of ones.

    That matrix is ``[scaled - shift, 1]``. It is never built, since centring would make a sparse
    matrix dense. The methods multiply by it instead.

    Attributes
    ----------
    scaled : array or sparse matrix of shape (n, d)
        The features divided by their `scale`. A dense array is centred too.
    shift : ndarray of shape (d,)
        What is still to be subtracted from each column, which is 0 for a dense array.
    mean, scale : ndarrays of shape (d,)
        The weighted mean and standard deviation of the features as they were given.
    """

    scaled: Features
    shift: Array
    mean: Array
    scale: Array

    @classmethod
    def standardising(cls, X: Features, weights: Array) -> Self:
        """The design of the features X (n, d), whose rows have these weights (n,)."""
        is_sparse = sparse.issparse(X)
        # A user's setting of scikit-learn must not turn the result into a data frame.
        scaler = StandardScaler(with_mean=not is_sparse).set_output(transform="default")
        scaler.fit(X, sample_weight=weights)
        shift = np.zeros(len(scaler.mean_))
        if is_sparse:
            shift = scaler.mean_ / scaler.scale_
        return cls(scaler.transform(X), shift, scaler.mean_, scaler.scale_)

    @property
    def width(self) -> int:
        """The number of columns, d + 1."""
        return len(self.mean) + 1

    def take(self, rows: Array) -> Self:
        """These rows, standardised as before."""
        return self._replace(scaled=self.scaled[rows])

    def apply(self, coefficients: Array) -> Array:
        """(n, k): the matrix times the (d + 1, k) `coefficients`."""
        slopes = coefficients[:-1]
        offsets = coefficients[-1] - self.shift @ slopes
        return self.scaled @ slopes + offsets

    def transposed(self, by_row: Array) -> Array:
        """(d + 1, k): the transposed matrix times the (n, k) values `by_row`."""
        totals = by_row.sum(axis=0, keepdims=True)
        by_feature = self.scaled.T @ by_row - self.shift[:, None] * totals
        return np.vstack([by_feature, totals])

    def in_own_units(self, coefficients: Array) -> tuple[Array, Array]:
        """Slopes (d, k) and offsets (k,) that apply to the features as they were given."""
        slopes = coefficients[:-1] / self.scale[:, None]
        offsets = coefficients[-1] - self.mean @ slopes
        return slopes, offsets
