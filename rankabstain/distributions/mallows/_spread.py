"""The Mallows model's θ as a function of the instance."""

from typing import Self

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
from rankabstain.distributions.mallows._disputes import undisputed
from rankabstain.distributions.mallows._distance import Distance
from rankabstain.distributions.mallows._lists import (
    list_depths,
    list_log_normalisers,
    mean_skips,
    skips,
)
from rankabstain.distributions.mallows._model import Mallows
from rankabstain.distributions.mallows._prior import imaginary_distance
from rankabstain.distributions.mallows._registry import get_distance

_KNOTS = 48
_FEATURE_PENALTY, _SPREAD_PENALTY = 100.0, 1.0


def _log_spread(scores: Array) -> Array:
    return np.log(scores.std(axis=1) + 1e-3)


class LinearSpread:
    """log θ = a + b · x + c · log(spread of the scores), by penalised maximum likelihood.

    Each row's loss depends on its θ alone, so it is tabulated once and read through a spline.
    """

    def __init__(
        self,
        name: str | DistanceFunction,
        design: Design,
        scores: Array,
        targets: Targets,
        weights: Array,
    ) -> None:
        self._name, self._labels = name, targets.labels
        distance = get_distance(name, targets.m)
        self._limits = np.log([distance.theta_unit * 1e-3, distance.theta_max / 2])
        knots = np.linspace(self._limits[0], self._limits[1], _KNOTS)
        losses = _losses(distance, np.exp(knots), positions_of(-scores), targets, weights)
        pieces, rows = CubicSpline(knots, losses.T).c, np.arange(len(losses))
        spread = _log_spread(scores)
        middle = np.average(spread, weights=weights)
        penalty = np.r_[np.full(design.width - 1, _FEATURE_PENALTY), 0, _SPREAD_PENALTY]

        def objective(z: Array) -> tuple[float, Array]:
            free = design.apply(z[:-1, None])[:, 0] + z[-1] * (spread - middle)
            x = np.clip(free, *self._limits)
            piece = np.minimum(np.searchsorted(knots, x, "right") - 1, _KNOTS - 2)
            (a, b, c, d), t = pieces[:, piece, rows], x - knots[piece]
            slope = ((3 * a * t + 2 * b) * t + c) * (x == free)
            gradient = np.r_[design.transposed(slope[:, None])[:, 0], slope @ (spread - middle)]
            return (
                ((a * t + b) * t + c) * t + d
            ).sum() + penalty @ z**2 / 2, gradient + penalty * z

        start = np.zeros(len(penalty))
        start[-2] = knots[losses.sum(axis=0).argmin()]
        z = minimize(objective, start, jac=True, method="L-BFGS-B").x
        self._slopes, offset = design.in_own_units(z[:-1, None])
        self._power, self._offset = z[-1], offset[0] - z[-1] * middle

    def __call__(self, X: Features, scores: Array) -> Mallows:
        """A batch of models whose centres follow the (n, m) scores."""
        x = (X @ self._slopes)[:, 0] + self._offset + self._power * _log_spread(scores)
        ranks = np.ascontiguousarray(rankdata(-scores, method="min", axis=1), float)
        theta = np.exp(np.clip(x, *self._limits))
        return Mallows._of(undisputed(ranks, theta), self._name, self._labels)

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


def _losses(
    distance: Distance, theta: Array, centers: Array, targets: Targets, weights: Array
) -> Array:
    """(n, θ): the negative log-likelihood of each row, or of its pairs if that has no closed form.

    The rows share one imaginary ranking, which keeps θ finite.
    """
    out, imaginary = np.empty((len(targets), len(theta))), weights / weights.sum()
    listed = list_depths(targets, distance) > 0
    kinds = [targets.strict, listed, ~targets.strict & ~listed]
    for kind, losses in zip(kinds, [_ranking_losses, _list_losses, _pair_losses], strict=True):
        if len(rows := np.flatnonzero(kind)):
            own = centers[rows], targets.take(rows), weights[rows], imaginary[rows]
            out[rows] = losses(distance, theta, *own)
    return out


def _ranking_losses(
    distance: Distance,
    theta: Array,
    centers: Array,
    targets: Targets,
    weights: Array,
    imaginary: Array,
) -> Array:
    apart, uniform = distance.between(targets.ranks, centers), distance.grid_distances[0]
    total = _with_imaginary(apart, uniform, distance.least_share, weights, imaginary)
    return np.outer(total, theta) + np.outer(weights + imaginary, distance.log_normaliser(theta))


def _list_losses(
    distance: Distance,
    theta: Array,
    centers: Array,
    targets: Targets,
    weights: Array,
    imaginary: Array,
) -> Array:
    depths, m = list_depths(targets, distance), targets.m
    uniform = mean_skips(np.zeros(1), m)[0].cumsum()[depths - 1]
    total = _with_imaginary(skips(targets, centers), uniform, 1 / uniform, weights, imaginary)
    normalisers = list_log_normalisers(theta, m).T[depths]
    return np.outer(total, theta) + (weights + imaginary)[:, None] * normalisers


def _with_imaginary(
    apart: Array, uniform: Array, swap: Array | float, weights: Array, imaginary: Array
) -> Array:
    """(n,): each row's weighted distance, plus that of its share of the imaginary ranking."""
    observed = weights @ apart / (weights * uniform).sum()
    share = imaginary_distance(observed, weights.sum() / imaginary.sum(), swap)
    return weights * apart + imaginary * share * uniform


def _pair_losses(
    distance: Distance,
    theta: Array,
    centers: Array,
    targets: Targets,
    weights: Array,
    imaginary: Array,
) -> Array:
    a, b = np.triu_indices(targets.m, 1)
    right = np.clip(distance.marginals(theta)[:, distance.cells[a, b]], 0.5, 1 - 1e-12).T
    log_right, log_wrong = np.log(right), np.log1p(-right)
    out, counts = np.empty((len(targets), len(theta))), np.zeros((2, len(a)))
    for rows in chunks(len(targets), targets.m**2):
        known, order = targets.pairs(rows), np.argsort(centers[rows], axis=1)
        k, i, j = np.arange(len(known))[:, None], order[:, a], order[:, b]
        kept, flipped = known[k, i, j], known[k, j, i]
        out[rows] = -weights[rows, None] * (kept @ log_right + flipped @ log_wrong)
        counts += [weights[rows] @ kept, weights[rows] @ flipped]
    # Pair by pair, as a share of the 1/2 with which a random ranking reverses it.
    observed = 2 * counts[1] / np.maximum(counts.sum(axis=0), 1e-300)
    swap = (b - a == 1) * 2 / (targets.m - 1)
    wrong = imaginary_distance(observed, counts.sum() / len(a) / imaginary.sum(), swap) / 2
    return out - np.outer(imaginary, (1 - wrong) @ log_right + wrong @ log_wrong)
