"""The terms on which the stack's smooth members regress: the features, and curves of them."""

from typing import NamedTuple, Self

import numpy as np
from sklearn.decomposition import TruncatedSVD

from rankabstain._data.tables import densified
from rankabstain._record import Fields, Record, whole
from rankabstain._types import Array, Features

# Newton's cost grows with the square of the terms, so more features are reduced to this many.
_MOST_FEATURES = 150
# For the same reason, if more features than this have curves, each gets only its square.
_MOST_KINKED = 50
# The curves have half the spread of standardised features, so the penalty prefers straight lines.
_CURVE_SPREAD = 0.5
# A curve that varies less than this is constant but for rounding, which must not be blown up.
_LEAST_SPREAD = 1e-6
# A saved basis with more knots than this is damaged, and could ask for any amount of memory.
_MOST_KNOTS = 100


class Basis(NamedTuple):
    """The terms: the centred features, the curves of the `bent` ones, and a constant 1.

    A feature's curves are its square, and its distance from each of its quartiles.

    Attributes
    ----------
    projection : ndarray of shape (d, features) or None
        What reduces a wide X to fewer features.
    mean : ndarray of shape (features,)
    bent : ndarray of shape (bent,)
        The numbers of the features that have curves.
    knots : ndarray of shape (knots, bent)
        Their least values, any quartiles, and their largest values.
    curve_offsets, curve_units : ndarrays of shape (curves,)
        What is taken from each curve, and what it is then multiplied by.
    """

    projection: Array | None
    mean: Array
    bent: Array
    knots: Array
    curve_offsets: Array
    curve_units: Array

    @classmethod
    def fit(cls, X: Features, curved: bool) -> Self:
        """The basis for a standardised training X. Unless it is `curved`, no feature is bent."""
        projection = _projection(X)
        features = _reduced(X, projection)
        mean = features.mean(axis=0)
        features = features - mean

        # A feature with only two values gains nothing from a curve.
        is_between = (features > features.min(axis=0)) & (features < features.max(axis=0))
        bent = np.flatnonzero(is_between.any(axis=0) & curved)
        quantiles = [0, 0.25, 0.5, 0.75, 1]
        if len(bent) > _MOST_KINKED:
            quantiles = [0, 1]
        knots = np.quantile(features, quantiles, axis=0)[:, bent]

        curves = _curves(features[:, bent], knots)
        curve_units = _CURVE_SPREAD / np.maximum(curves.std(axis=0), _LEAST_SPREAD)
        return cls(projection, mean, bent, knots, curves.mean(axis=0), curve_units)

    @property
    def n_terms(self) -> int:
        """The features, the curves and the constant."""
        return len(self.mean) + len(self.curve_units) + 1

    def expand(self, X: Features) -> Array:
        """The (rows, n_terms) terms of these rows."""
        features = _reduced(X, self.projection) - self.mean
        curves = _curves(features[:, self.bent], self.knots)
        curves = (curves - self.curve_offsets) * self.curve_units
        return np.column_stack([features, curves, np.ones(len(features))])

    def export(self) -> Fields:
        """The saved fields."""
        return {
            "projection": self.projection,
            "mean": self.mean,
            "bent": whole(self.bent),
            "knots": self.knots,
            "curve_offsets": self.curve_offsets,
            "curve_units": self.curve_units,
        }

    @classmethod
    def restore(cls, record: Record, d: int) -> Self:
        """The basis for an X of d columns that `export` wrote."""
        projection = None
        n_features = d
        if record.has("projection"):
            projection = record.array("projection", (d, None))
            n_features = projection.shape[1]
        mean = record.array("mean", (n_features,))
        bent = record.integers("bent", (None,), 0, n_features - 1)
        knots = record.array("knots", (None, len(bent)))
        record.require(2 <= len(knots) <= _MOST_KNOTS, "knots", f"have 2 to {_MOST_KNOTS} rows")
        # Each bent feature has its square, and a curve for each knot but the two ends.
        n_curves = (len(knots) - 1) * len(bent)
        curve_offsets = record.array("curve_offsets", (n_curves,))
        curve_units = record.array("curve_units", (n_curves,))
        return cls(projection, mean, bent, knots, curve_offsets, curve_units)


def _projection(X: Features) -> Array | None:
    """(d, features): the leading singular vectors of X, or None if it is narrow enough."""
    if X.shape[1] <= _MOST_FEATURES:
        return None
    reducer = TruncatedSVD(min(_MOST_FEATURES, X.shape[0]), random_state=0)
    # It also works out the share of the variance that it keeps, which is 0 / 0 for constant data.
    with np.errstate(all="ignore"):
        reducer.fit(X)
    return np.ascontiguousarray(reducer.components_.T)


def _reduced(X: Features, projection: Array | None) -> Array:
    """The dense (rows, features) features, not yet centred."""
    if projection is None:
        return densified(X)
    return X @ projection


def _curves(features: Array, knots: Array) -> Array:
    """(rows, curves) for the (rows, bent) features. Beyond the range of training they are flat."""
    inside = np.clip(features, knots[0], knots[-1])
    kinks = [abs(inside - knot) for knot in knots[1:-1]]
    return np.hstack([inside**2, *kinks])
