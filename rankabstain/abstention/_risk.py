"""Abstention at the threshold that keeps an error rate."""

import math
import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from rankabstain._core.closure import path_strengths
from rankabstain._core.relations import Relations
from rankabstain._core.scoring import blocks, counts_above
from rankabstain._core.targets import Targets
from rankabstain._core.types import Array, Column, Seed, Table
from rankabstain._core.validation import check_choice, check_number
from rankabstain._estimators.state import all_or_nothing
from rankabstain.abstention import _bounds
from rankabstain.abstention._wrapper import Abstainer, Training

GUARANTEES = ("pairs", "order", "estimate")


class RiskControlledRanker(Abstainer):
    """Predict the most complete orders that keep the error below a target.

    Each promise assumes that new rows, or groups, are drawn like the calibration ones, and covers
    the pairs that such a row would have observed. If the target cannot be certified, every order
    is empty and a warning says what would help. If the ranker has ``ties="equal"``, an assertion
    on a tied pair is an error.

    Parameters
    ----------
    ranker : a ranker, or a Pipeline or search that ends in one
        With a `FrozenEstimator`, all the rows given to `fit` calibrate; it must not have seen them.
    max_error : float
        The error rate to stay below. `guarantee` says of what.
    guarantee : {"pairs", "order", "estimate"}
        "pairs": with probability `confidence`, at most `max_error` of the asserted pairs are wrong
        in the long run. "order": a new order has any wrong pair with probability at most
        `max_error`. "estimate": the cross-validated share of wrong pairs is `max_error`; no proof.
    confidence : float
        How sure "pairs" must be of its promise.
    calibration_size : float
        The share of the rows, or groups, that is held out for "pairs" and "order".
    cv : int
        The folds of "estimate", after which the ranker is fitted to all rows.
    random_state : int or generator, optional
        The seed of every random choice.

    Attributes
    ----------
    threshold_ : float
    certified_ : bool
        Whether a threshold that asserts something met the target.
    ranker_ : the fitted ranker

    References
    ----------
    Angelopoulos, Bates, Candès, Jordan and Lei, "Learn then test: calibrating predictive algorithms
    to achieve risk control", 2021.

    Vovk, Gammerman and Shafer, "Algorithmic learning in a random world", 2005.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y, _ = ra.datasets.make_rankings(2000, random_state=0)
    >>> ranker = RiskControlledRanker(ra.LinearRanker(), max_error=0.1).fit(X[:1500], Y[:1500])
    >>> ra.metrics.gamma_score(Y[1500:], ranker.predict(X[1500:]), "pairs") > 0.8
    True
    """

    def __init__(
        self,
        ranker: Any,
        max_error: float = 0.05,
        guarantee: str = "pairs",
        confidence: float = 0.9,
        *,
        calibration_size: float = 0.3,
        cv: int = 5,
        random_state: Seed = 0,
    ) -> None:
        self.ranker = ranker
        self.max_error = max_error
        self.guarantee = guarantee
        self.confidence = confidence
        self.calibration_size = calibration_size
        self.cv = cv
        self.random_state = random_state

    @all_or_nothing
    def fit(
        self, X: Table, Y: Table, sample_weight: Column | None = None, groups: Column | None = None
    ) -> Self:
        """Fit the ranker and choose the threshold.

        Parameters
        ----------
        X, Y
            As for any ranker.
        sample_weight : array of shape (n,), optional
            For the ranker and for "estimate". The guarantees count each row once, unless it has
            weight 0.
        groups : array of shape (n,), optional
            Rows that depend on each other. No group is split, and groups become the units.
        """
        for name in ("max_error", "confidence", "calibration_size"):
            check_number(getattr(self, name), name, 0, 1, strict=True)
        check_choice(self.guarantee, "guarantee", GUARANTEES)
        data = Training(self, X, Y, sample_weight, groups)
        usable = data.targets.informative & (data.weights > 0)
        if self.guarantee == "estimate":
            fitted, rows = data.fit(), np.flatnonzero(usable)
            q = self._estimate(data)
        else:
            held = self._held_units(data)[data.units]
            fitted, rows = data.fit(np.flatnonzero(~held)), np.flatnonzero(held & usable)
            rows = rows[np.argsort(data.units[rows], kind="stable")]
            choose = self._certify_pairs if self.guarantee == "pairs" else self._certify_order
            units = np.unique(data.units[rows], return_inverse=True)[1]
            q = choose(*data.predict(fitted, rows), units) if len(rows) else None
        self._keep(fitted, data)
        self.threshold_, self.certified_ = (1.0, False) if q is None else (q, True)
        if q is None:
            warnings.warn(self._advice(len(np.unique(data.units[rows])), data), stacklevel=3)
        elif not data.targets.complete[rows].all():
            gaps = "missing labels" if data.ties == "equal" else "missing labels or ties"
            warnings.warn(
                f"Some calibration rows have {gaps}. The error target covers only the pairs that "
                "such rows observe; other asserted pairs may be wrong more often.",
                stacklevel=3,
            )
        return self

    def _held_units(self, data: Training) -> Array:
        count = data.units.max() + 1
        if data.frozen:
            return np.ones(count, bool)
        return data.rng.permutation(count) < min(
            math.ceil(count * self.calibration_size), count - 1
        )

    def _certify_pairs(self, relations: Relations, truth: Targets, units: Array) -> float | None:
        sizes, wealth = np.bincount(units), np.zeros(())
        unfinished = np.zeros(len(_bounds.GRID))
        for rows, wrong, asserted in _counts(relations, truth):
            excess = (wrong - self.max_error * asserted) / math.comb(truth.m, 2)
            # The rows come sorted by unit, so only a chunk's last unit can go on in the next.
            own = units[rows]
            means = np.add.reduceat(excess / sizes[own, None], np.unique(own, return_index=True)[1])
            means[0] += unfinished
            goes_on = rows.stop < len(units) and units[rows.stop] == own[-1]
            unfinished = means[-1] * goes_on
            wealth = wealth + _bounds.log_wealth(means[: len(means) - goes_on], self.max_error)
        return _bounds.learn_then_test(wealth, self.confidence)

    def _certify_order(self, relations: Relations, truth: Targets, units: Array) -> float | None:
        scores, strongest = np.zeros(units[-1] + 1), 0.0
        for rows, _, false, strengths in _scored(relations, truth):
            np.maximum.at(scores, units[rows], (strengths * false).max(axis=(1, 2)))
            strongest = max(strongest, strengths.max())
        q = _bounds.conformal(scores, self.max_error)
        return q if q is not None and q < strongest else None

    def _estimate(self, data: Training) -> float | None:
        totals = np.zeros((2, len(_bounds.GRID)))
        for held, relations, truth in data.held_out(self.cv):
            for rows, wrong, asserted in _counts(relations, truth):
                totals += [
                    (data.weights[held[rows], None] * c).sum(axis=0) for c in (wrong, asserted)
                ]
        met = (totals[1] > 0) & (totals[0] <= self.max_error * totals[1])
        return float(_bounds.GRID[met][0]) if met.any() else None

    def _advice(self, count: int, data: Training) -> str:
        unit = "rows" if data.groups is None else "groups"
        text = f"max_error={self.max_error} cannot be met on {count} calibration {unit}, "
        text += "so every order is empty. "
        for_order = _bounds.units_for_order(self.max_error)
        if self.guarantee == "estimate" or (self.guarantee == "order" and count >= for_order):
            return (
                text
                + "Even the ranker's surest pairs are wrong too often: "
                + "raise max_error, or improve the ranker."
            )
        if self.guarantee == "order":
            text += f"guarantee='order' needs at least {for_order} calibration {unit}. "
        else:
            needed = _bounds.units_for_pairs(self.max_error, self.confidence)
            text += (
                f"guarantee='pairs' needs at least {needed} calibration {unit} for a faultless "
                "ranker, and more the less it can assert. "
            )
            if count >= for_order:
                text += "There are enough for guarantee='order'. "
        return text + "guarantee='estimate' needs no minimum, but proves nothing."


def _scored(relations: Relations, truth: Targets) -> Iterator[tuple[slice, Array, Array, Array]]:
    """Chunks of rows, their true and false pairs, and up to what threshold each is asserted."""
    for rows, true, false, values in blocks(truth, relations, len(_bounds.GRID)):
        yield rows, true, false, path_strengths(values)


def _counts(relations: Relations, truth: Targets) -> Iterator[tuple[slice, Array, Array]]:
    """Chunks of rows with their wrong and their asserted known pairs, (rows, grid) each."""
    for rows, true, false, strengths in _scored(relations, truth):
        wrong = counts_above(strengths, false, _bounds.GRID)
        yield rows, wrong, wrong + counts_above(strengths, true, _bounds.GRID)
