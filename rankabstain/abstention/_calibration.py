"""Probabilities that mean what they say."""

from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from rankabstain._data.targets import Targets
from rankabstain._estimators.blend import fit_blend
from rankabstain._estimators.door import all_or_nothing
from rankabstain._estimators.outcomes import (
    fit_outcomes,
    log_chances,
    observed,
    predict_outcomes,
    unchanged,
)
from rankabstain._estimators.unwrap import centre_of
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import (
    Computed,
    Masked,
    Relations,
    from_pairs,
    log_odds,
    unmasked,
)
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array, Column, Seed, Table
from rankabstain.abstention._wrapper import Training, Wrapper
from rankabstain.distributions import Distribution, PlackettLuce

# The log-odds at which the map for a plain relation may bend.
_KNOTS = np.array([0, 0.25, 0.5, 1, 2, 3, 5, 8, 16])
# A least slope keeps distinct values distinct.
_LEAST_SLOPE = 0.02
# Few parameters cannot make a model both sharp and reliable, and reliability is the purpose here.
_RELIABILITY = 3.0
# About this many held-out pairs are used, which is ample for a few parameters.
_PAIRS_USED = 200_000

Fold = tuple[Relations, Targets, Array]


class CalibratedRanker(Wrapper):
    """Rescale a ranker's confidence to fit its results on held-out pairs.

    A distribution stays in its family, so its orders still need no repair: θ, or the gaps between
    the log-worths, shrink or grow by an amount that depends on their size. Any other relation goes
    through a rising map of its log-odds, and comes out reciprocal. If the ranker has
    ``ties="equal"``, the chances of all three outcomes are mapped, and add up to 1.

    Parameters
    ----------
    ranker : a ranker, or a Pipeline or search that ends in one
        Cross-validated, and then fitted to all rows. With a `FrozenEstimator`, the rows given to
        `fit` are the held-out ones.
    cv : int
        The number of folds.
    random_state : int or generator, optional
        The seed of every random choice.

    Attributes
    ----------
    ranker_ : the fitted ranker

    References
    ----------
    Platt, "Probabilistic outputs for support vector machines and comparisons to regularized
    likelihood methods", 1999.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y, _ = ra.datasets.make_rankings(600, sharpness=1, random_state=0)
    >>> ranker = CalibratedRanker(ra.KNeighborsRanker(5)).fit(X[:400], Y[:400])
    >>> ra.metrics.calibration_error(Y[400:], ranker.predict_pairwise(X[400:])) < 0.05
    True
    """

    def __init__(self, ranker: Any, *, cv: int = 5, random_state: Seed = 0) -> None:
        self.ranker = ranker
        self.cv = cv
        self.random_state = random_state

    @all_or_nothing
    def fit(
        self, X: Table, Y: Table, sample_weight: Column | None = None, groups: Column | None = None
    ) -> Self:
        """Fit and calibrate.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        Y : ranks of shape (n, m) or preferences of shape (n, m, m)
            The rankings to learn.
        sample_weight : array of shape (n,), optional
            How much each row counts.
        groups : array of shape (n,), optional
            Rows with the same value depend on each other, and are held out together. Without
            groups, copies of a row that chance does not explain count once, with a warning.
        """
        data = Training(self, X, Y, sample_weight, groups)
        fitted, m = data.fit(), data.targets.m
        # Three outcomes take more memory for each pair.
        most = _PAIRS_USED // (2 if data.ties == "equal" else 1)
        stride = 1 + len(data.targets) * m * (m - 1) // (2 * most)
        folds: list[Fold] = [
            (unmasked(relations), truth, data.weights[rows])
            for rows, relations, truth in data.held_out(self.cv, stride)
        ]
        within_family = all(isinstance(fold[0], Distribution) for fold in folds)
        self._keep(fitted, data)
        within_family &= isinstance(
            unmasked(super()._relations(data.table.take(slice(1)))), Distribution
        )
        with serial_blas():
            plain = _OutcomeMap if data.ties == "equal" else _LogOddsMap
            self._map: Any = _ModelMap(folds) if within_family else plain(folds)
        return self

    def _relations(self, X: Table) -> Relations:
        raw = super()._relations(X)
        mapped = self._map.apply(unmasked(raw))
        return Masked(mapped, raw.mask, raw.even) if isinstance(raw, Masked) else mapped

    def _has_distribution(self) -> bool:
        if hasattr(self, "_map"):
            return isinstance(self._map, _ModelMap)
        return super()._has_distribution()

    def _distribution(self, X: Table) -> Distribution:
        return self._map.apply(super()._distribution(X))

    def __export__(self) -> Fields:
        fields = super().__export__()
        if isinstance(own := self._map, _ModelMap):
            sharpness, shape = np.split(own.steps, [len(own.knots)])
            return fields | {"knots": own.knots, "sharpness_steps": sharpness, "shape_steps": shape}
        return fields | {"slopes": own.slopes}

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        wrapper = cls._restore_around_ranker(record)
        own: Any
        if record.has("slopes"):
            own = object.__new__(_OutcomeMap if wrapper._ties == "equal" else _LogOddsMap)
            # Each map has eight pieces. With ties there are two maps, and an offset.
            own.slopes = record.array("slopes", (17 if wrapper._ties == "equal" else 8,), -1e6, 1e6)
        else:
            own, knots = object.__new__(_ModelMap), record.array("knots", (None,))
            record.require(
                wrapper._has_distribution() and len(knots), "knots", "map a distribution"
            )
            shape = PlackettLuce._shape_size * (centre_of(wrapper).model == "plackett_luce")
            sizes = {"sharpness_steps": len(knots), "shape_steps": shape}
            own.knots = knots
            own.steps = np.hstack([record.array(f, (size,), -1e3, 10) for f, size in sizes.items()])
        wrapper._map = own
        return wrapper


class _ModelMap:
    """Changes each model's sharpness, and its shape where the family allows, to fit the truth.

    The changes minimise the Brier score, with extra weight on its calibration part. A model's rare
    gross errors would dominate the log loss, and leave every other pair underconfident.
    """

    def __init__(self, folds: list[Any]) -> None:
        model = folds[0][0]._joined([fold[0] for fold in folds[1:]])
        known = np.flatnonzero(np.concatenate([truth.pairs() for _, truth, _ in folds]))
        weights = np.concatenate([weights for *_, weights in folds])
        weights = (weights / (weights.mean() or 1))[known // len(model.labels) ** 2]
        sharpness = model._sharpness()
        logs = np.log(sharpness[sharpness > 0]) if sharpness.any() else np.zeros(1)
        self.knots = np.unique(np.quantile(logs, [0.02, 0.25, 0.5, 0.75, 0.98]).round(3))
        bounds = [(-8, 3), *((-gap, 3) for gap in np.diff(self.knots))]
        bounds += [(-3, 3)] * model._shape_size

        def loss(steps: Array) -> float:
            self.steps = steps
            chances = self.apply(model).pairwise().ravel()[known]
            error = weights @ (1 - chances) ** 2 + _RELIABILITY * _unreliability(chances, weights)
            # The penalty stands in for the data where there is little of it.
            return (error + steps @ steps / 4) / (1 + weights.sum())

        options = {"eps": 1e-6, "ftol": 1e-8}
        self.steps = minimize(
            loss, np.zeros(len(bounds)), method="L-BFGS-B", bounds=bounds, options=options
        ).x

    def apply(self, model: Any) -> Any:
        factor_steps, shape_steps = np.split(self.steps, [len(self.knots)])
        log_sharpness = np.log(model._sharpness() + 1e-300)
        factor = np.exp(np.interp(log_sharpness, self.knots, factor_steps.cumsum()))
        return model._reshaped(shape_steps)._rescaled(factor)


def _unreliability(chances: Array, weights: Array) -> float:
    """The part of the summed Brier score that miscalibration causes, in smoothly joined bins.

    `chances` are the probabilities given to the true directions; their mirror images are those of
    the false ones.
    """
    place = np.minimum(chances * 10, 10 - 1e-9)
    low, share = place.astype(int), place % 1

    def binned(values: Array) -> Array:
        return np.bincount(low, values * (1 - share), 11) + np.bincount(low + 1, values * share, 11)

    surplus, mass = binned(weights * (1 - chances)), binned(weights)
    return float(((surplus - surplus[::-1]) ** 2 / (mass + mass[::-1] + 1)).sum() / 2)


def _segments(z: Array) -> Array:
    """The signed length of [0, z] within each span between knots."""
    return np.sign(z)[..., None] * np.clip(abs(z)[..., None] - _KNOTS[:-1], 0, np.diff(_KNOTS))


class _LogOddsMap:
    """A rising, piecewise linear map of the log-odds that treats both directions alike."""

    def __init__(self, folds: list[Fold]) -> None:
        i, j = np.triu_indices(folds[0][1].m, 1)
        z = np.vstack([log_odds(relations._dense(), _KNOTS[-1]) for relations, _, _ in folds])
        signs = np.vstack([truth.signs(i, j) for _, truth, _ in folds])
        weights = np.concatenate([weights for *_, weights in folds])
        self.slopes = fit_blend(
            _segments(z), signs, weights, np.ones(len(_KNOTS) - 1), 1.0, _LEAST_SLOPE
        )

    def apply(self, relations: Relations) -> Relations:
        heights = np.r_[0, np.cumsum(self.slopes * np.diff(_KNOTS))]

        def compute(rows: slice) -> Array:
            z = log_odds(relations._block(rows), _KNOTS[-1])
            return from_pairs(
                expit(np.sign(z) * np.interp(abs(z), _KNOTS, heights)), len(relations.labels)
            )

        return Computed(compute, relations._chunks(), relations.labels)


class _OutcomeMap:
    """Rising, piecewise linear maps of the log-chances: one for both wins, and one for the tie."""

    def __init__(self, folds: list[Fold]) -> None:
        logs = np.hstack([log_chances(relations._dense(), _KNOTS[-1]) for relations, _, _ in folds])
        happened = np.hstack([observed(truth) for _, truth, _ in folds])
        weights = np.concatenate([weights for *_, weights in folds])
        default = unchanged(np.ones(len(_KNOTS) - 1))
        self.slopes = fit_outcomes(_segments(logs), happened, weights, default, 1.0, _LEAST_SLOPE)

    def apply(self, relations: Relations) -> Relations:
        def compute(rows: slice) -> Array:
            logs = log_chances(relations._block(rows), _KNOTS[-1])
            return predict_outcomes(_segments(logs), self.slopes, len(relations.labels))

        return Computed(compute, relations._chunks(), relations.labels)
