"""The maps by which `CalibratedRanker` rescales predictions.

Each kind is fitted to held-out folds, is applied to new predictions, and saves its own fields.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from rankabstain._data.targets import Targets
from rankabstain._estimators.blend import (
    fit_blend,
    fit_outcomes,
    log_chances,
    observed,
    predict_outcomes,
    unchanged,
)
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Computed, Relations, from_pairs, log_odds
from rankabstain._types import Array
from rankabstain.distributions import Distribution

# The log-odds at which the map for a plain relation may bend. Saved models rely on these.
_KNOTS = np.array([0, 0.25, 0.5, 1, 2, 3, 5, 8, 16])
# Such a map has a slope for each span between two knots.
_SPANS = len(_KNOTS) - 1
# A least slope keeps distinct values distinct.
_LEAST_SLOPE = 0.02
# No fit gives a steeper slope, so a file that has one is damaged.
_STEEPEST = 1e6
# The map for distributions may bend at these quantiles of their sharpness.
_SHARPNESS_QUANTILES = [0.02, 0.25, 0.5, 0.75, 0.98]
# The extra weight on miscalibration. Few parameters cannot make a model both sharp and reliable,
# and reliability is the purpose here.
_RELIABILITY = 3.0
# Miscalibration is measured at the chances 0, 1/10, ..., 1.
_BINS = 10


class Fold(NamedTuple):
    """Held-out rows: what was predicted for them, what was true, and their weights."""

    relations: Relations
    truth: Targets
    weights: Array


@dataclass
class DistributionMap:
    """Changes each distribution's sharpness, and its shape where the family allows.

    Attributes
    ----------
    knots : ndarray of shape (k,)
        Values of the log-sharpness, between which the log of its factor is interpolated.
    sharpness_steps : ndarray of shape (k,)
        That log at the first knot, and its change from each knot to the next.
    shape_steps : ndarray
        The family's own parameters of a change of shape.
    """

    knots: Array
    sharpness_steps: Array
    shape_steps: Array

    @classmethod
    def fit(cls, folds: list[Fold]) -> Self:
        """Minimise the Brier score, with extra weight on its calibration part.

        The log loss would be dominated by a model's rare gross errors, and leave every other pair
        underconfident. The folds' relations must be distributions.
        """
        fold_models: list[Any] = [fold.relations for fold in folds]
        models = fold_models[0]._joined(fold_models[1:])
        # The true pairs, as places in a flattened array (rows, m, m).
        true_pairs = np.flatnonzero(np.concatenate([fold.truth.pairs() for fold in folds]))
        row_weights = _weights(folds)
        row_weights = row_weights / (row_weights.mean() or 1)
        weights = row_weights[true_pairs // len(models.labels) ** 2]
        knots = _sharpness_knots(models._sharpness())

        def loss(steps: Array) -> float:
            candidate = cls(knots, *np.split(steps, [len(knots)]))
            chances = candidate.apply(models).pairwise().ravel()[true_pairs]
            brier_score = weights @ (1 - chances) ** 2
            error = brier_score + _RELIABILITY * _unreliability(chances, weights)
            # The penalty keeps the models as they are where there is little data.
            penalty = steps @ steps / 4
            return (error + penalty) / (1 + weights.sum())

        bounds = [(-8, 3)]
        # No step may undo more than the gap between its knots, so a sharper model stays sharper.
        bounds += [(-gap, 3) for gap in np.diff(knots)]
        bounds += [(-3, 3)] * models._shape_size
        start = np.zeros(len(bounds))
        options = {"eps": 1e-6, "ftol": 1e-8}
        result = minimize(loss, start, method="L-BFGS-B", bounds=bounds, options=options)
        return cls(knots, *np.split(result.x, [len(knots)]))

    def apply(self, models: Any) -> Any:
        """The calibrated batch of distributions."""
        log_sharpness = np.log(models._sharpness() + 1e-300)
        log_factors = np.interp(log_sharpness, self.knots, self.sharpness_steps.cumsum())
        return models._reshaped(self.shape_steps)._rescaled(np.exp(log_factors))

    def export(self) -> Fields:
        """The fields in a saved model."""
        return {
            "knots": self.knots,
            "sharpness_steps": self.sharpness_steps,
            "shape_steps": self.shape_steps,
        }

    @classmethod
    def restore(cls, record: Record, shape_size: int) -> Self:
        """The inverse of `export`, for a family with that many parameters of shape."""
        knots = record.array("knots", (None,))
        record.require(len(knots) > 0, "knots", "map a distribution")
        sharpness_steps = record.array("sharpness_steps", (len(knots),), -1e3, 10)
        shape_steps = record.array("shape_steps", (shape_size,), -1e3, 10)
        return cls(knots, sharpness_steps, shape_steps)


def _weights(folds: list[Fold]) -> Array:
    """The weights of the rows of all folds."""
    return np.concatenate([fold.weights for fold in folds])


def _sharpness_knots(sharpness: Array) -> Array:
    """A few rising values of the log-sharpness, which span those of the held-out models."""
    if not sharpness.any():
        return np.zeros(1)
    logs = np.log(sharpness[sharpness > 0])
    return np.unique(np.quantile(logs, _SHARPNESS_QUANTILES).round(3))


def _unreliability(chances: Array, weights: Array) -> float:
    """The part of the summed Brier score that miscalibration causes.

    `chances` are those that were given to the true pairs. Each is shared between its two nearest
    bins, so that the result is smooth enough for an optimiser.
    """
    place = np.minimum(chances * _BINS, _BINS - 1e-9)
    lower_bin = place.astype(int)
    upper_share = place % 1

    def binned(values: Array) -> Array:
        lower = np.bincount(lower_bin, values * (1 - upper_share), minlength=_BINS + 1)
        upper = np.bincount(lower_bin + 1, values * upper_share, minlength=_BINS + 1)
        return lower + upper

    shortfall = binned(weights * (1 - chances))
    mass = binned(weights)
    # The reverse of a true pair with the chance p is a false pair with the chance 1 - p. So the
    # bins of the false pairs are those of the true ones, mirrored.
    residuals = shortfall - shortfall[::-1]
    return float((residuals**2 / (mass + mass[::-1] + 1)).sum() / 2)


@dataclass
class PiecewiseMap:
    """A map of a plain relation that is rising and linear between the `_KNOTS`."""

    slopes: Array

    # The length of `slopes`.
    size = _SPANS

    def apply(self, relations: Relations) -> Relations:
        """The calibrated relations, which are computed a chunk at a time."""

        def compute(rows: slice) -> Array:
            return self._mapped(relations._block(rows))

        return Computed(compute, relations._chunks(), relations.labels)

    def _mapped(self, values: Array) -> Array:
        """The calibrated values of a chunk, (rows, m, m)."""
        raise NotImplementedError

    def export(self) -> Fields:
        """The fields in a saved model."""
        return {"slopes": self.slopes}

    @classmethod
    def restore(cls, record: Record) -> Self:
        """The inverse of `export`."""
        return cls(record.array("slopes", (cls.size,), -_STEEPEST, _STEEPEST))


def _span_lengths(values: Array) -> Array:
    """(..., spans): how much of the way from 0 to each value lies in each span, with its sign.

    A piecewise linear map is the product of these with its slopes, so a regression can fit it.
    """
    lengths = np.clip(abs(values)[..., None] - _KNOTS[:-1], 0, np.diff(_KNOTS))
    return np.sign(values)[..., None] * lengths


def _logits_and_signs(folds: list[Fold]) -> tuple[Array, Array]:
    """Two (rows, pairs) for all folds: the predicted log-odds, and the true directions."""
    i, j = np.triu_indices(folds[0].truth.m, 1)
    logits = np.vstack([log_odds(fold.relations._dense(), _KNOTS[-1]) for fold in folds])
    signs = np.vstack([fold.truth.signs(i, j) for fold in folds])
    return logits, signs


class LogOddsMap(PiecewiseMap):
    """Maps each pair's log-odds, and treats both directions alike."""

    @classmethod
    def fit(cls, folds: list[Fold]) -> Self:
        """Minimise the log loss, starting from the map that changes nothing."""
        logits, signs = _logits_and_signs(folds)
        inputs = _span_lengths(logits)
        identity = np.ones(_SPANS)
        return cls(fit_blend(inputs, signs, _weights(folds), identity, 1.0, _LEAST_SLOPE))

    def _mapped(self, values: Array) -> Array:
        heights = np.r_[0, np.cumsum(self.slopes * np.diff(_KNOTS))]
        logits = log_odds(values, _KNOTS[-1])
        mapped = np.sign(logits) * np.interp(abs(logits), _KNOTS, heights)
        return from_pairs(expit(mapped), values.shape[1])


class ScaleMap(PiecewiseMap):
    """Multiplies all log-odds by one slope, for a ranker of attributes that has distributions.

    `DistributionMap` looks at all of a row's labels. This map treats a pair alike whichever others
    are ranked or on offer, and whether it comes from a distribution or not.
    """

    size = 1

    @classmethod
    def fit(cls, folds: list[Fold]) -> Self:
        """Minimise the log loss, starting from the map that changes nothing."""
        logits, signs = _logits_and_signs(folds)
        inputs = logits[..., None]
        return cls(fit_blend(inputs, signs, _weights(folds), np.ones(1), 1.0, _LEAST_SLOPE))

    def apply(self, relations: Relations) -> Any:
        """The calibrated relations, which are distributions if these were."""
        if isinstance(relations, Distribution):
            return relations._rescaled(np.full(relations._n, self.slopes[0]))
        return super().apply(relations)

    def _mapped(self, values: Array) -> Array:
        return expit(self.slopes[0] * logit(values))

    def export(self) -> Fields:
        """The fields in a saved model."""
        return {"scale": float(self.slopes[0])}

    @classmethod
    def restore(cls, record: Record) -> Self:
        """The inverse of `export`."""
        return cls(np.array([record.number("scale", _LEAST_SLOPE, _STEEPEST)]))


class OutcomeMap(PiecewiseMap):
    """Maps the log-chances of a pair's three outcomes, where a tie is one of them."""

    # The slopes for both wins, those for the tie, and an offset for the tie.
    size = 2 * _SPANS + 1

    @classmethod
    def fit(cls, folds: list[Fold]) -> Self:
        """Minimise the log loss, starting from the map that changes nothing."""
        logs = np.hstack([log_chances(fold.relations._dense(), _KNOTS[-1]) for fold in folds])
        happened = np.hstack([observed(fold.truth) for fold in folds])
        inputs = _span_lengths(logs)
        identity = unchanged(np.ones(_SPANS))
        return cls(fit_outcomes(inputs, happened, _weights(folds), identity, 1.0, _LEAST_SLOPE))

    def _mapped(self, values: Array) -> Array:
        inputs = _span_lengths(log_chances(values, _KNOTS[-1]))
        return predict_outcomes(inputs, self.slopes, values.shape[1])
