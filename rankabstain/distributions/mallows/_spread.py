"""The Mallows model's θ as a function of a row's features, for the linear ranker."""

from typing import NamedTuple, Self

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize
from scipy.stats import rankdata

from rankabstain._catalog import DISTANCES
from rankabstain._data.design import Design
from rankabstain._data.targets import Targets, positions_of
from rankabstain._permutations import DistanceFunction
from rankabstain._record import Fields, Record
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array, Features, Labels
from rankabstain.distances import _saved_name
from rankabstain.distributions.mallows._distances import get_distance
from rankabstain.distributions.mallows._distances.base import Distance
from rankabstain.distributions.mallows._fit import imaginary_distance
from rankabstain.distributions.mallows._lists import (
    list_depths,
    list_log_normalisers,
    mean_skips,
    skips,
)
from rankabstain.distributions.mallows._model import Mallows
from rankabstain.distributions.mallows._ties import Parameters

# The number of values of log θ at which each row's loss is computed.
_KNOTS = 48
# The ridge penalty on each feature's slope is strong, since one row says little about its θ.
_FEATURE_PENALTY = 100.0
# That on the spread's power is weak, since it is one parameter which all rows inform.
_SPREAD_PENALTY = 1.0


class LinearSpread:
    """Turns a row's linear scores into a Mallows model, whose centre is their order.

    log θ = offset + slopes · x + power · log(spread of the scores), within limits. The
    coefficients are fitted by penalised maximum likelihood.
    """

    def __init__(
        self,
        name: str | DistanceFunction,
        design: Design,
        scores: Array,
        targets: Targets,
        weights: Array,
    ) -> None:
        self._name = name
        self._labels = targets.labels
        distance = get_distance(name, targets.m)
        self._limits = np.log([distance.theta_unit * 1e-3, distance.theta_max / 2])

        # A row's loss depends on its θ alone, so it is tabulated once and read through a spline.
        knots = np.linspace(self._limits[0], self._limits[1], _KNOTS)
        rows = _Rows(targets, positions_of(-scores), weights, weights / weights.sum())
        losses = _LossCurves(knots, _losses(distance, np.exp(knots), rows))

        log_spread = _log_spread(scores)
        mean_log_spread = np.average(log_spread, weights=weights)
        coefficients, self._power = _regress(losses, design, log_spread - mean_log_spread)
        self._slopes, offset = design.in_own_units(coefficients)
        self._offset = offset[0] - self._power * mean_log_spread

    def __call__(self, X: Features, scores: Array) -> Mallows:
        """A batch of models whose centres follow the (n, m) scores."""
        log_theta = (X @ self._slopes)[:, 0] + self._offset + self._power * _log_spread(scores)
        theta = np.exp(np.clip(log_theta, *self._limits))
        centers = np.ascontiguousarray(rankdata(-scores, method="min", axis=1), float)
        return Mallows._of(Parameters.undisputed(centers, theta), self._name, self._labels)

    def export(self) -> Fields:
        """The fields of a saved linear ranker's "mallows"."""
        return {
            "distance": _saved_name(self._name),
            "slopes": self._slopes[:, 0],
            "offset": float(self._offset),
            "power": float(self._power),
            "limits": self._limits,
        }

    @classmethod
    def restore(cls, record: Record, labels: Labels, n_features: int) -> Self:
        """The inverse of `export`."""
        spread = cls.__new__(cls)
        spread._name = record.choice("distance", DISTANCES)
        # This refuses more labels than the distance can take.
        get_distance(spread._name, len(labels))
        spread._labels = labels
        spread._limits = record.array("limits", (2,), -100, 100)
        spread._slopes = record.array("slopes", (n_features,))[:, None]
        spread._offset = record.number("offset")
        spread._power = record.number("power")
        return spread


def _log_spread(scores: Array) -> Array:
    """(n,): the log of the standard deviation of each row's scores. It is finite even for 0."""
    return np.log(scores.std(axis=1) + 1e-3)


class _LossCurves:
    """Each row's loss as a cubic spline in log θ, through its (n, knots) `losses`."""

    def __init__(self, knots: Array, losses: Array) -> None:
        self._knots = knots
        self._polynomials = CubicSpline(knots, losses.T).c
        self._rows = np.arange(len(losses))
        self.best_knot = knots[losses.sum(axis=0).argmin()]

    def at(self, log_theta: Array) -> tuple[Array, Array]:
        """The (n,) losses and slopes, each row at its own log θ. Curves are flat beyond the knots.

        scipy would evaluate every row's curve at every row's value.
        """
        inside = np.clip(log_theta, self._knots[0], self._knots[-1])
        interval = np.searchsorted(self._knots, inside, "right") - 1
        interval = np.minimum(interval, len(self._knots) - 2)
        a, b, c, d = self._polynomials[:, interval, self._rows]
        t = inside - self._knots[interval]
        losses = ((a * t + b) * t + c) * t + d
        slopes = (3 * a * t + 2 * b) * t + c
        return losses, np.where(inside == log_theta, slopes, 0.0)


def _regress(losses: _LossCurves, design: Design, log_spread: Array) -> tuple[Array, float]:
    """The best (width, 1) coefficients of the design, and that of the centred (n,) `log_spread`."""
    # The design's last column is the intercept, which is not penalised.
    penalties = np.r_[np.full(design.width - 1, _FEATURE_PENALTY), 0, _SPREAD_PENALTY]

    def loss_and_gradient(coefficients: Array) -> tuple[float, Array]:
        log_theta = design.apply(coefficients[:-1, None])[:, 0] + coefficients[-1] * log_spread
        row_losses, slopes = losses.at(log_theta)
        loss = row_losses.sum() + penalties @ coefficients**2 / 2
        gradient = np.r_[design.transposed(slopes[:, None])[:, 0], slopes @ log_spread]
        return loss, gradient + penalties * coefficients

    # The search starts from the one θ that suits all rows best.
    start = np.zeros(len(penalties))
    start[-2] = losses.best_knot
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x
    return best[:-1, None], best[-1]


class _Rows(NamedTuple):
    """Training rows, each with its own centre, (n, m) positions, and its (n,) weight.

    The rows share one imaginary ranking, which keeps θ finite. `imaginary` (n,) holds their shares.
    """

    targets: Targets
    centers: Array
    weights: Array
    imaginary: Array

    def take(self, rows: Array) -> "_Rows":
        targets = self.targets.take(rows)
        return _Rows(targets, self.centers[rows], self.weights[rows], self.imaginary[rows])


def _losses(distance: Distance, theta: Array, rows: _Rows) -> Array:
    """(n, θ): minus the log-likelihood of each row, or of its pairs if that has no closed form."""
    complete = rows.targets.strict
    listed = list_depths(rows.targets, distance) > 0
    losses = np.empty((len(rows.targets), len(theta)))
    for chosen, losses_of in [
        (complete, _ranking_losses),
        (listed, _list_losses),
        (~complete & ~listed, _pair_losses),
    ]:
        if chosen.any():
            losses[chosen] = losses_of(distance, theta, rows.take(np.flatnonzero(chosen)))
    return losses


def _ranking_losses(distance: Distance, theta: Array, rows: _Rows) -> Array:
    """(n, θ) for complete rankings."""
    apart = distance.between(rows.targets.ranks, rows.centers)
    totals = _with_imaginary(rows, apart, distance.random_distance, distance.swap_share)
    log_normalisers = distance.log_normaliser(theta)
    return np.outer(totals, theta) + np.outer(rows.weights + rows.imaginary, log_normalisers)


def _list_losses(distance: Distance, theta: Array, rows: _Rows) -> Array:
    """(n, θ) for top-k lists."""
    depths = list_depths(rows.targets, distance)
    random_skips_by_stage = mean_skips(np.zeros(1), distance.m)[0]
    if_random = random_skips_by_stage.cumsum()[depths - 1]
    totals = _with_imaginary(rows, skips(rows.targets, rows.centers), if_random, 1 / if_random)
    log_normalisers = list_log_normalisers(theta, distance.m).T[depths]
    return np.outer(totals, theta) + (rows.weights + rows.imaginary)[:, None] * log_normalisers


def _with_imaginary(
    rows: _Rows, apart: Array, if_random: Array | float, swap: Array | float
) -> Array:
    """(n,): each row's weighted distance, plus that of its share of the imaginary ranking.

    A row lies `apart` from its centre, and a random one would lie at `if_random`. One swap of
    neighbours is the share `swap` of that.
    """
    observed = rows.weights @ apart / (rows.weights * if_random).sum()
    share = imaginary_distance(observed, rows.weights.sum() / rows.imaginary.sum(), swap)
    return rows.weights * apart + rows.imaginary * share * if_random


def _pair_losses(distance: Distance, theta: Array, rows: _Rows) -> Array:
    """(n, θ) for any other rows: their known pairs count as independent, by their marginals."""
    m = distance.m
    a, b = np.triu_indices(m, 1)
    # (pairs, θ): the chance that a ranking keeps the centre's order of positions a < b.
    keeps = np.clip(distance.marginals(theta)[:, distance.cells[a, b]], 0.5, 1 - 1e-12).T
    log_keeps = np.log(keeps)
    log_reverses = np.log1p(-keeps)

    losses = np.empty((len(rows.targets), len(theta)))
    # The weight of the rows that keep each pair of positions, and of those that reverse it.
    counts = np.zeros((2, len(a)))
    kept_counts, reversed_counts = counts
    for chunk in chunks(len(losses), m**2):
        known = rows.targets.pairs(chunk)
        order = np.argsort(rows.centers[chunk], axis=1)
        row = np.arange(len(known))[:, None]
        label_at_a = order[:, a]
        label_at_b = order[:, b]
        is_kept = known[row, label_at_a, label_at_b]
        is_reversed = known[row, label_at_b, label_at_a]
        log_likelihoods = is_kept @ log_keeps + is_reversed @ log_reverses
        losses[chunk] = -rows.weights[chunk, None] * log_likelihoods
        kept_counts += rows.weights[chunk] @ is_kept
        reversed_counts += rows.weights[chunk] @ is_reversed

    # The imaginary ranking is placed pair by pair. A random ranking reverses a pair half of the
    # time, so a chance of reversal is doubled to make it a share of a random ranking's.
    observed = 2 * reversed_counts / np.maximum(kept_counts + reversed_counts, 1e-300)
    swap = np.where(b - a == 1, 2 / (m - 1), 0.0)
    rows_per_prior = counts.sum() / len(a) / rows.imaginary.sum()
    reverses = imaginary_distance(observed, rows_per_prior, swap) / 2
    imaginary_log_likelihood = (1 - reverses) @ log_keeps + reverses @ log_reverses
    return losses - np.outer(rows.imaginary, imaginary_log_likelihood)
