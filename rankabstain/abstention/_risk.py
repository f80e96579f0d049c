"""Abstention at the threshold that keeps an error rate."""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

import numpy as np

from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_choice, check_count, check_number
from rankabstain._estimators.door import all_or_nothing
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Relations
from rankabstain._types import Array, Column, Seed, Table
from rankabstain.abstention import _bounds
from rankabstain.abstention._advice import advice, least_share
from rankabstain.abstention._errors import by_unit, counts, scored
from rankabstain.abstention._wrapper import Abstainer, Training

_WITHOUT_PROOF = ("cautious", "estimate")
GUARANTEES = ("pairs", "order", *_WITHOUT_PROOF)
_USUAL_SHARE = 0.3
# Sizes of the calibration set, as the wrong rows that the target would allow in it. Up to the
# first, more calibration rows gain more than training rows would. Beyond the second, the fixed
# starts cost so little that a pilot is not worth its fits.
_ENOUGH_ERRORS, _AMPLE_ERRORS = 15, 75

# What a rule finds: the threshold, if one met the target, and the least error that was reached.
_Choice = tuple[float | None, float]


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
    guarantee : {"pairs", "order", "cautious", "estimate"}
        "pairs": with probability `confidence`, at most `max_error` of the asserted pairs are wrong
        in the long run. "order": a new order has any wrong pair with probability at most
        `max_error`. "estimate": the cross-validated share of wrong pairs is `max_error`; no proof.
        "cautious": that share is below `max_error` even with one more row that is all wrong. It has
        no proof either, and is for tables that are too small for one.
    confidence : float
        How sure "pairs" must be of its promise.
    calibration_size : float, optional
        The share of the rows, or groups, that is held out for "pairs" and "order". By default 0.3,
        but for "pairs" up to half of a small table.
    cv : int
        The folds of "cautious" and "estimate", after which the ranker is fitted to all rows. With
        few calibration rows, "pairs" plans its test by such folds of the training rows.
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
        calibration_size: float | None = None,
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
            For the ranker and for "estimate". The other rules count each row once, unless it has
            weight 0.
        groups : array of shape (n,), optional
            Rows that depend on each other. No group is split, and groups become the units.
        """
        for name in ("max_error", "confidence"):
            check_number(getattr(self, name), name, 0, 1, strict=True)
        if self.calibration_size is not None:
            check_number(self.calibration_size, "calibration_size", 0, 1, strict=True)
        check_choice(self.guarantee, "guarantee", GUARANTEES)
        check_count(self.cv, "cv", 2)
        data = Training(self, X, Y, sample_weight, groups)
        if self.guarantee in _WITHOUT_PROOF:
            fitted, rows = data.fit(), np.flatnonzero(data.usable)
            rule = self._estimate if self.guarantee == "estimate" else self._cautious
            q, least = rule(data)
        else:
            held = self._held_units(data)[data.units]
            fitted, rows = data.fit(np.flatnonzero(~held)), data.by_unit(np.flatnonzero(held))
            if not len(rows):
                q = None
                least = math.nan
            elif self.guarantee == "pairs":
                q, least = self._certify_pairs(data, fitted, rows, np.flatnonzero(~held))
            else:
                units = np.unique(data.units[rows], return_inverse=True)[1]
                q, least = self._certify_order(*data.predict(fitted, rows), units)
        self._keep(fitted, data)
        # What was certified stays on record, even if the arguments are changed later.
        self._promise = self.guarantee, float(self.max_error), float(self.confidence)
        self.threshold_, self.certified_ = (1.0, False) if q is None else (q, True)
        if q is None:
            count = len(np.unique(data.units[rows]))
            warnings.warn(advice(self, data, count, least), stacklevel=3)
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
        size = count * (self.calibration_size or _USUAL_SHARE)
        # A small table gives up to half of its rows, unless even those could prove nothing.
        helps = count / 2 > _bounds.units_for_plan(self.max_error, self.confidence) - 1
        if self.calibration_size is None and self.guarantee == "pairs" and helps:
            size = max(size, min(count / 2, _ENOUGH_ERRORS / self.max_error))
        return data.rng.permutation(count) < min(math.ceil(size), count - 1)

    def _certify_pairs(self, data: Training, fitted: Any, rows: Array, train: Array) -> _Choice:
        alpha, count = self.max_error, len(np.unique(data.units[rows]))
        fewest, plan = _bounds.units_for_plan(alpha, self.confidence), None
        if not data.frozen and fewest <= count < _AMPLE_ERRORS / alpha:
            # The ranker may refuse even fewer rows. The fixed starts need no pilot.
            with suppress(ValueError):
                wrong, asserted = np.hstack(list(self._cross_validated(data, train)))
                plan = _bounds.Plan.from_pilot(
                    wrong - alpha * asserted, count, alpha, self.confidence
                )
        totals = np.zeros((2, len(_bounds.GRID)))

        def parts() -> Iterator[Array]:
            for shares in by_unit(*data.predict(fitted, rows), data.units[rows]):
                totals[:] += shares.sum(axis=1)
                yield shares[0] - alpha * shares[1]

        if plan is not None:
            q = plan.test(data.rng.permutation(np.vstack(list(parts()))), alpha, self.confidence)
        else:
            wealth = sum((_bounds.log_wealth(excess, alpha) for excess in parts()), np.zeros(()))
            q = _bounds.learn_then_test(wealth, self.confidence)
        return q, least_share(*totals)

    def _cross_validated(self, data: Training, rows: Array) -> Iterator[Array]:
        """`by_unit` for these rows, each from a fit to the others among them."""
        for train, test in data.folds(self.cv, rows):
            if len(test := data.by_unit(test)):
                yield from by_unit(*data.predict(data.fit(train), test), data.units[test])

    def _cautious(self, data: Training) -> _Choice:
        excess, most = np.zeros((2, len(_bounds.GRID)))
        totals = np.zeros((2, len(_bounds.GRID)))
        for wrong, asserted in self._cross_validated(data, np.arange(len(data.units))):
            excess += (wrong - self.max_error * asserted).sum(axis=0)
            totals += [wrong.sum(axis=0), asserted.sum(axis=0)]
            most = np.maximum(most, asserted.max(axis=0, initial=0))
        # The target must survive one more unit that asserts as much as any, and is all wrong.
        met = (most > 0) & (excess + (1 - self.max_error) * most <= 1e-12)
        return _lowest(met), least_share(*totals)

    def _certify_order(self, relations: Relations, truth: Targets, units: Array) -> _Choice:
        scores, strongest = np.zeros(units[-1] + 1), 0.0
        for rows, _, false, strengths in scored(relations, truth):
            np.maximum.at(scores, units[rows], (strengths * false).max(axis=(1, 2)))
            strongest = max(strongest, strengths.max())
        q = _bounds.conformal(scores, self.max_error)
        if q is not None and q >= strongest:
            q = None
        # These orders are wrong at every threshold that asserts anything at all.
        least = float(np.mean(scores >= strongest)) if strongest else math.nan
        return q, least

    def _estimate(self, data: Training) -> _Choice:
        totals = np.zeros((2, len(_bounds.GRID)))
        for held, relations, truth in data.held_out(self.cv):
            for rows, wrong, asserted in counts(relations, truth):
                totals += [
                    (data.weights[held[rows], None] * c).sum(axis=0) for c in (wrong, asserted)
                ]
        met = (totals[1] > 0) & (totals[0] <= self.max_error * totals[1])
        return _lowest(met), least_share(*totals)

    def __export__(self) -> Fields:
        fields = super().__export__() | {
            "threshold": self.threshold_,
            "certified": self.certified_,
        }
        return fields | dict(
            zip(("guarantee", "max_error", "confidence"), self._promise, strict=True)
        )

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        promise = {
            "guarantee": record.choice("guarantee", GUARANTEES),
            **{field: record.number(field, 0, 1) for field in ("max_error", "confidence")},
        }
        wrapper = cls._restore_around_ranker(record, **promise)
        wrapper.threshold_, wrapper.certified_ = (
            record.number("threshold", 0, 1),
            record.flag("certified"),
        )
        wrapper._promise = tuple(promise.values())
        return wrapper


def _lowest(met: Array) -> float | None:
    """The lowest threshold of the grid that met the target, if any."""
    return float(_bounds.GRID[met][0]) if met.any() else None
