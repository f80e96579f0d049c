"""Thresholds that keep an error rate, from plain arrays of calibration results.

The share of wrong pairs is tested by betting. At some threshold, a unit's *excess* is

    (wrong pairs - max_error · asserted pairs) / all pairs,

and the target is met if its mean is negative. A bettor starts with a wealth of 1, and on each unit
stakes a share of it on a negative excess. If the target is not met, no stake gains on average, so
the wealth reaches 1 / p with a chance of at most p. Great wealth therefore certifies the threshold.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import logsumexp

from rankabstain._types import Array

# The thresholds that are tried. The proof needs them fixed before any data is seen. They are dense
# near 1, where an overconfident ranker has all its values.
THRESHOLDS = np.unique(np.r_[np.arange(0, 396) / 400, 1 - 10 ** -np.arange(2, 15.95, 0.1)])
# Testing runs down the grid, and each of these points adds an equal share of the error budget. One
# start would not do: a high threshold asserts too little to prove anything.
_STARTS = np.searchsorted(THRESHOLDS, [1 - 1e-13, 1 - 1e-8, 0.9999, 0.99, 0.95, 0.875, 0.75, 0.55])
# The stakes that are tried, as shares of the largest one that cannot ruin the bettor.
_STAKES = np.array([0.99, 0.8, 0.55, 0.3, 0.12, 0.04])
# Without a plan, the starting wealth is divided among the stakes in these shares.
_STAKE_WEIGHTS = np.array([0.4, 0.2, 0.15, 0.1, 0.1, 0.05])
# A planned start is judged together with its neighbours: this many thresholds in all.
_WINDOW = 21
# A threshold that misses by more standard deviations than this lowers its neighbours no further.
_WORST_MARGIN = -3
# This keeps a count that should be whole, such as 1 / 0.05, from being rounded to its neighbour.
_ROUNDING = 1e-9


def _log_gains(excess: Array, stake: Array | float, max_error: float) -> Array:
    """The log of the factor by which each unit multiplies the wealth.

    No excess is above 1 - max_error, so with a stake below 1 the factor is positive.
    """
    return np.log1p(-stake / (1 - max_error) * excess)


def log_wealth(excess: Array, max_error: float) -> Array:
    """(stakes, grid): the log of the wealth after betting on every `excess`, (units, grid)."""
    return np.array([_log_gains(excess, stake, max_error).sum(axis=0) for stake in _STAKES])


def learn_then_test(wealth: Array, confidence: float) -> float | None:
    """The lowest threshold that the result of `log_wealth` certifies, from the fixed starts."""
    over_all_stakes = logsumexp(wealth, b=_STAKE_WEIGHTS[:, None], axis=0)
    return _lowest_passing(over_all_stakes, _STARTS, confidence)


def _lowest_passing(evidence: Array, starts: Array, confidence: float) -> float | None:
    """Test down the grid, with the log of the bettor's wealth as each threshold's `evidence`.

    A threshold that passes hands its budget on to the next, and one that fails loses it. This is
    the fallback procedure, which bounds the chance of any false pass by 1 - confidence.
    """
    budget = 0.0
    lowest = None
    for k in reversed(range(len(THRESHOLDS))):
        if k in starts:
            budget += (1 - confidence) / len(starts)
        if budget > 0 and evidence[k] >= -math.log(budget):
            lowest = float(THRESHOLDS[k])
        else:
            budget = 0.0
    return lowest


class Plan(NamedTuple):
    """A test that was fitted to other rows than the calibration rows, which keeps it valid.

    It spends the whole error budget on one `start`, and has one of the `stakes` for each threshold.
    """

    start: int
    stakes: Array

    @classmethod
    def from_pilot(
        cls, excess: Array, n_units: int, max_error: float, confidence: float
    ) -> "Plan | None":
        """The plan most likely to pass on that many units, by the `excess` of other units.

        Those other units are the pilot. None if no threshold seems to meet the target on them.
        """
        if not (excess.mean(axis=0) < 0).any():
            return None
        # At each threshold, about the most that one unit asserts.
        most_asserted = np.maximum(-excess.min(axis=0) / max_error, 0)
        gain_needed = -math.log(1 - confidence) / n_units
        # For each stake and threshold: by how many standard deviations a unit's mean gain exceeds
        # the one that is needed.
        margins = np.empty((len(_STAKES), len(THRESHOLDS)))
        for k, stake in enumerate(_STAKES):
            gains = _log_gains(excess, stake, max_error)
            # A pilot without a bad unit does not show that there are none, so one is added that
            # gets a quarter of its pairs wrong.
            gain_of_bad_unit = np.log1p(-stake * most_asserted / 4)
            spread = np.sqrt(gains.var(axis=0) + gain_of_bad_unit**2 / len(excess))
            margins[k] = (gains.mean(axis=0) - gain_needed) / (spread + 1e-12)
        # The start lies amid good thresholds, since the pilot's ranker is not quite the final one.
        best_margins = margins.max(axis=0).clip(min=_WORST_MARGIN)
        smoothed = uniform_filter1d(best_margins, _WINDOW, mode="nearest")
        return cls(start=int(smoothed.argmax()), stakes=_STAKES[margins.argmax(axis=0)])

    def test(self, excess: Array, max_error: float, confidence: float) -> float | None:
        """The lowest threshold that `excess`, (units, grid), certifies, if any.

        The units must come in random order. By Ville's inequality, the greatest wealth that the
        bettor ever holds is then as good evidence as its last.
        """
        wealth = _log_gains(excess, self.stakes, max_error).cumsum(axis=0)
        return _lowest_passing(wealth.max(axis=0), np.array([self.start]), confidence)


def units_for_plan(max_error: float, confidence: float) -> int:
    """How many units a `Plan` needs at best, if their orders are complete and faultless."""
    gain = math.log1p(_STAKES[0] * max_error / (1 - max_error))
    return math.ceil(-math.log(1 - confidence) / gain)


def units_for_pairs(max_error: float, confidence: float) -> int:
    """How many units `learn_then_test` needs if their orders are complete and faultless."""
    gains = np.log1p(_STAKES * max_error / (1 - max_error))
    goal = math.log(len(_STARTS) / (1 - confidence))
    # Bisect between a number of units that is too small, and one with which every stake wins.
    too_few = 0
    enough = math.ceil(goal / gains.min()) + 1
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if logsumexp(middle * gains, b=_STAKE_WEIGHTS) >= goal:
            enough = middle
        else:
            too_few = middle
    return enough


def units_for_order(max_error: float) -> int:
    """How many units `conformal` needs."""
    return math.ceil(1 / max_error - 1 - _ROUNDING)


def conformal(scores: Array, max_error: float) -> float | None:
    """The threshold that a new unit's score exceeds with probability at most `max_error`.

    Among n scores and the new one, the new one is equally likely to have any rank. None if the
    scores are too few.
    """
    n = len(scores)
    ranks_above = math.floor((n + 1) * max_error + _ROUNDING)
    if n == 0 or ranks_above == 0:
        return None
    return float(np.sort(scores)[max(n - ranks_above, 0)])
