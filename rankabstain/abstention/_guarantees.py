"""For each guarantee of `RiskControlledRanker`, the rule that chooses the threshold.

A rule also explains a target that it did not meet. To add a guarantee, subclass one of these and
list it in `RULES`, at the end of this file:

- `_Conformal`, if the promise is that a new row's order is seldom wrong in some sense;
- `_HoldOut`, for any other proof on rows that the ranker has not seen;
- `Rule`, if the ranker is cross-validated and then fitted to all rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rankabstain._data.targets import Targets
from rankabstain._relations.scoring import pair_counts
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.progress import steps
from rankabstain._types import Array
from rankabstain.abstention import _bounds
from rankabstain.abstention._errors import Totals, counts_by_row, shares_by_unit, with_strengths
from rankabstain.abstention._training import Training

# The share of the units that is held out, unless the user says otherwise.
_USUAL_SHARE = 0.3
# The next two are sizes of a calibration set, measured by the wrong rows that the target would
# allow in it. Up to this size, one more row gains more in calibration than in training.
_ENOUGH_ERRORS = 15
# From this size on, the test with fixed starts loses so little that planning is not worth its fits.
_AMPLE_ERRORS = 75

_TRY_WITHOUT_PROOF = (
    "guarantee='cautious' uses every row and suits small tables, but like 'estimate' it proves "
    "nothing."
)


class Choice(NamedTuple):
    """The `threshold`, if one met the target, and the least error that any threshold reached."""

    threshold: float | None
    least_error: float


@dataclass
class Rule:
    """A way to choose the threshold. Its fields are the wrapper's data and arguments."""

    data: Training
    max_error: float
    confidence: float
    calibration_size: float | None
    cv: int

    # The value of the argument `guarantee`.
    name: ClassVar[str]
    # Of what `max_error` is a share.
    error_of: ClassVar[str] = "the asserted pairs"
    # What else to try if the error was below the target, but not surely so.
    if_unsure: ClassVar[str] = ""

    @classmethod
    def errors(cls, orders: Array, truth: Targets, units: Array) -> tuple[Array, Array, float]:
        """How much of each unit is wrong, how much of it counts, and the most that could count.

        The first two have the shape (units,), and the ratio of their sums is the error that
        `max_error` is about. `orders` is boolean (n, m, m), and the rows' `units` count from 0.
        """
        right, wrong, known = pair_counts(truth, lambda rows: orders[rows])
        n_rows = np.bincount(units)
        mean_wrong = np.bincount(units, wrong) / n_rows
        mean_asserted = np.bincount(units, right + wrong) / n_rows
        return mean_wrong, mean_asserted, float(known.max())

    def gaps(self, rows: Array) -> str | None:
        """What these calibration rows leave unknown, so that the promise does not cover it."""
        if self.data.truth.complete[rows].all():
            return None
        gaps = "missing labels" if self.data.ties.are_outcomes else "missing labels or ties"
        return (
            f"Some calibration rows have {gaps}. The error target covers only the pairs that such "
            "rows observe; other asserted pairs may be wrong more often."
        )

    def fit(self) -> tuple[Any, Array, Choice]:
        """The fitted ranker, the rows that the choice rests on, and the choice."""
        ranker = self.data.fit()
        return ranker, np.flatnonzero(self.data.usable), self._cross_validate()

    def _cross_validate(self) -> Choice:
        """Choose by predictions for all rows, each from a fit that lacks the row."""
        raise NotImplementedError

    def _held_out_shares(self, rows: Array) -> Iterator[Array]:
        """`shares_by_unit` for these rows, each from a fit to other folds of them."""
        for train, test in steps(self.data.folds(self.cv, rows), "folds"):
            test = self.data.usable_by_unit(test)
            if len(test):
                yield from self._shares(self.data.fit(train), test)

    def _shares(self, ranker: Any, rows: Array) -> Iterator[Array]:
        """`shares_by_unit` of a fitted ranker, on rows that are sorted by their unit."""
        relations, truth = self.data.predict(ranker, rows)
        return shares_by_unit(relations, truth, self.data.units_of(rows))

    def _units_needed(self) -> int:
        """How many units the guarantee needs if the ranker is faultless."""
        return 0

    def _if_too_few(self, n_units: int, unit: str) -> str:
        """What to do with fewer units than that. `unit` is "rows" or "groups"."""
        raise NotImplementedError

    def advice(self, rows: Array, least_error: float) -> str:
        """Why the target was not met on these rows: they are too few, or the ranker too weak."""
        n_units = self.data.count_units(rows)
        unit = "rows" if self.data.groups is None else "groups"
        unmet = f"max_error={self.max_error} cannot be met"
        if n_units < self._units_needed():
            cure = self._if_too_few(n_units, unit)
            return f"{unmet} on {n_units} calibration {unit}, so every order is empty. {cure}"
        return f"{unmet}, so every order is empty. {self._if_too_weak(least_error)}"

    def _if_too_weak(self, least_error: float) -> str:
        """How far the ranker is from the target, and what to do."""
        if math.isnan(least_error):
            return "The ranker is too weak: it asserts no known pair at any threshold."
        reached = f"the least error that it reached is {least_error:.3g} of {self.error_of}"
        if least_error > self.max_error:
            return (
                f"The ranker is too weak for this target: {reached}. Raise max_error above that, "
                "or improve the ranker."
            )
        return (
            f"The ranker is too weak to be sure of this target: {reached}, but by too small a "
            f"margin, or on too few pairs. Raise max_error, or improve the ranker. {self.if_unsure}"
        ).rstrip()


class _Estimate(Rule):
    """The lowest threshold whose cross-validated share of wrong pairs meets the target."""

    name = "estimate"

    def _cross_validate(self) -> Choice:
        totals = Totals()
        for rows, relations, truth in self.data.held_out(self.cv):
            for chunk, wrong, asserted in counts_by_row(relations, truth):
                weights = self.data.weights[rows[chunk], None]
                totals.add(weights * wrong, weights * asserted)
        is_met = (totals.asserted > 0) & (totals.wrong <= self.max_error * totals.asserted)
        return Choice(_lowest_threshold(is_met), totals.least_error())


class _Cautious(Rule):
    """The lowest threshold that would meet the target even after one more, very bad unit.

    That unit asserts as much as any other did, and all of it is wrong.
    """

    name = "cautious"

    def _cross_validate(self) -> Choice:
        totals = Totals()
        excess = np.zeros(len(_bounds.THRESHOLDS))
        most_asserted = np.zeros(len(_bounds.THRESHOLDS))
        all_rows = np.arange(len(self.data.units))
        for wrong, asserted in self._held_out_shares(all_rows):
            totals.add(wrong, asserted)
            excess += (wrong - self.max_error * asserted).sum(axis=0)
            most_asserted = np.maximum(most_asserted, asserted.max(axis=0, initial=0))
        excess_of_bad_unit = (1 - self.max_error) * most_asserted
        is_met = (most_asserted > 0) & (excess + excess_of_bad_unit <= 1e-12)
        return Choice(_lowest_threshold(is_met), totals.least_error())

    def _units_needed(self) -> int:
        return _bounds.units_for_order(self.max_error)

    def _if_too_few(self, n_units: int, unit: str) -> str:
        return (
            f"guarantee='cautious' needs at least {self._units_needed()} {unit}. "
            "guarantee='estimate' needs no minimum, but is often too bold."
        )


def _lowest_threshold(is_met: Array) -> float | None:
    """The lowest threshold of the grid that met the target, if any."""
    if not is_met.any():
        return None
    return float(_bounds.THRESHOLDS[is_met][0])


class _HoldOut(Rule):
    """A rule with a proof, for which the ranker must never see the calibration rows."""

    def fit(self) -> tuple[Any, Array, Choice]:
        is_held_out = self._held_out_units()[self.data.units]
        train = np.flatnonzero(~is_held_out)
        ranker = self.data.fit(train)
        rows = self.data.usable_by_unit(np.flatnonzero(is_held_out))
        if not len(rows):
            return ranker, rows, Choice(None, math.nan)
        return ranker, rows, self._certify(ranker, rows, train)

    def _certify(self, ranker: Any, rows: Array, train: Array) -> Choice:
        """Choose by the calibration `rows`, sorted by unit, for a ranker fitted to `train`."""
        raise NotImplementedError

    def _held_out_units(self) -> Array:
        """Boolean (units,): a random choice for calibration. A frozen ranker can spare them all."""
        n_units = self.data.n_units
        if self.data.frozen:
            return np.ones(n_units, bool)
        n_held_out = min(math.ceil(self._units_wanted()), n_units - 1)
        return self.data.rng.permutation(n_units) < n_held_out

    def _units_wanted(self) -> float:
        """How many units to hold out."""
        return self.data.n_units * (self.calibration_size or _USUAL_SHARE)

    def _need(self, unit: str) -> str:
        """The start of a sentence that says how many units are needed."""
        return f"guarantee={self.name!r} needs at least {self._units_needed()} calibration {unit}"


class _Conformal(_HoldOut):
    """Split conformal prediction: a new unit has a wrong order with a chance of `max_error`."""

    error_of = "the orders"

    @staticmethod
    def _lowest_safe_thresholds(true: Array, false: Array, strengths: Array) -> Array:
        """(rows,): from which threshold on each order is right. See `with_strengths`."""
        raise NotImplementedError

    @classmethod
    def errors(cls, orders: Array, truth: Targets, units: Array) -> tuple[Array, Array, float]:
        is_wrong = np.zeros(units.max() + 1)
        for rows in chunks(len(truth), truth.m**2):
            # As strengths, an order's pairs are 1 and all others 0. So a wrong order scores 1.
            scores = cls._lowest_safe_thresholds(*truth.outcomes(rows), orders[rows].astype(float))
            np.maximum.at(is_wrong, units[rows], scores)
        return is_wrong, np.ones(len(is_wrong)), 1.0

    def _certify(self, ranker: Any, rows: Array, train: Array) -> Choice:
        units = self.data.units_of(rows)
        relations, truth = self.data.predict(ranker, rows)
        # A unit's score is the threshold from which on all of its rows are right.
        scores = np.zeros(units[-1] + 1)
        strongest = 0.0
        for chunk, true, false, strengths in with_strengths(relations, truth):
            safe_from = self._lowest_safe_thresholds(true, false, strengths)
            np.maximum.at(scores, units[chunk], safe_from)
            strongest = max(strongest, strengths.max())
        if not strongest:
            return Choice(None, math.nan)

        # These units are wrong at every threshold that asserts anything at all.
        least_error = float(np.mean(scores >= strongest))
        threshold = _bounds.conformal(scores, self.max_error)
        if threshold is None or threshold >= strongest:
            return Choice(None, least_error)
        return Choice(threshold, least_error)

    def _units_needed(self) -> int:
        return _bounds.units_for_order(self.max_error)

    def _if_too_few(self, n_units: int, unit: str) -> str:
        return f"{self._need(unit)}. {_TRY_WITHOUT_PROOF}"


class _Order(_Conformal):
    """An order is wrong if it asserts any false pair."""

    name = "order"

    @staticmethod
    def _lowest_safe_thresholds(true: Array, false: Array, strengths: Array) -> Array:
        return (strengths * false).max(axis=(1, 2))


class _Best(_Conformal):
    """An order is wrong if something precedes every one of the truly best labels."""

    name = "best"
    error_of = "the rows' best labels"

    @staticmethod
    def _lowest_safe_thresholds(true: Array, false: Array, strengths: Array) -> Array:
        is_observed = true.any(axis=2) | false.any(axis=2)
        is_best = is_observed & ~true.any(axis=1)
        # From this threshold on, nothing precedes the label.
        maximal_from = strengths.max(axis=1)
        return np.where(is_best, maximal_from, 1).min(axis=1)

    def gaps(self, rows: Array) -> str | None:
        truth = self.data.truth
        ranks = truth.ranks[rows]
        if truth.offered is not None:
            # A label that is not on offer is not missing: it cannot be the best.
            ranks = np.where(truth.offered[rows], ranks, np.inf)
        if np.isnan(ranks).any():
            return (
                "Some calibration rows have missing labels. The error target is about the best of "
                "the labels that such a row observes, which need not be the best of all."
            )
        # A tie further down hides nothing that this guarantee is about.
        in_first_place = (ranks == ranks.min(axis=1, keepdims=True)).sum(axis=1)
        if not self.data.ties.are_outcomes and (in_first_place > 1).any():
            return (
                "Some calibration rows have a tie for first place. The error target counts each of "
                "those labels as the best, even if one of them is truly better."
            )
        return None


class _Pairs(_HoldOut):
    """Learn then test: with the given confidence, few of the asserted pairs are wrong."""

    name = "pairs"
    if_unsure = f"More data would help too. {_TRY_WITHOUT_PROOF}"

    def _units_wanted(self) -> float:
        usual = super()._units_wanted()
        half = self.data.n_units / 2
        # A small table gives up to half of its units, unless even those could prove nothing.
        if self.calibration_size is None and math.ceil(half) >= self._units_needed():
            return max(usual, min(half, _ENOUGH_ERRORS / self.max_error))
        return usual

    def _certify(self, ranker: Any, rows: Array, train: Array) -> Choice:
        plan = self._plan(train, self.data.count_units(rows))
        totals = Totals()

        def excess_by_chunk() -> Iterator[Array]:
            for wrong, asserted in self._shares(ranker, rows):
                totals.add(wrong, asserted)
                yield wrong - self.max_error * asserted

        if plan is None:
            # There may be very many units, so only one chunk of them is held at a time.
            wealth = np.zeros(())
            for excess in excess_by_chunk():
                wealth = wealth + _bounds.log_wealth(excess, self.max_error)
            threshold = _bounds.learn_then_test(wealth, self.confidence)
        else:
            shuffled = self.data.rng.permutation(np.vstack(list(excess_by_chunk())))
            threshold = plan.test(shuffled, self.max_error, self.confidence)
        return Choice(threshold, totals.least_error())

    def _plan(self, train: Array, n_units: int) -> _bounds.Plan | None:
        """A test for that many calibration units, from folds of the training rows, if it pays."""
        is_worthwhile = self._units_needed() <= n_units < _AMPLE_ERRORS / self.max_error
        if self.data.frozen or not is_worthwhile:
            return None
        try:
            wrong, asserted = np.hstack(list(self._held_out_shares(train)))
        except ValueError:
            # The ranker may refuse a fold's even fewer rows. The fixed starts need no plan.
            return None
        excess = wrong - self.max_error * asserted
        return _bounds.Plan.from_pilot(excess, n_units, self.max_error, self.confidence)

    def _units_needed(self) -> int:
        # A frozen ranker comes without training rows, on which a test could be planned.
        if self.data.frozen:
            return _bounds.units_for_pairs(self.max_error, self.confidence)
        return _bounds.units_for_plan(self.max_error, self.confidence)

    def _if_too_few(self, n_units: int, unit: str) -> str:
        text = self._need(unit)
        if not self.data.frozen:
            in_all = math.ceil(self._units_needed() / (self.calibration_size or 0.5))
            text += f", so {in_all} in all,"
        text += " for a faultless ranker, and more the less it can assert. "
        if n_units >= _bounds.units_for_order(self.max_error):
            text += "There are enough for guarantee='order'. "
        return text + _TRY_WITHOUT_PROOF


RULES: dict[str, type[Rule]] = {
    rule.name: rule for rule in (_Pairs, _Order, _Best, _Cautious, _Estimate)
}
