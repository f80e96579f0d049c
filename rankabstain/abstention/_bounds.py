"""Thresholds that keep an error rate, from plain arrays of calibration results."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import logsumexp

from rankabstain._types import Array

# Fixed before any data is seen, as the test requires; dense near 1 for overconfident rankers.
GRID = np.unique(np.r_[np.arange(0, 396) / 400, 1 - 10 ** -np.arange(2, 15.95, 0.1)])
# Testing runs down the grid, and each of these points adds an equal share of the error budget. One
# start would not do: a high threshold asserts too little to prove anything.
_STARTS = np.searchsorted(GRID, [1 - 1e-13, 1 - 1e-8, 0.9999, 0.99, 0.95, 0.875, 0.75, 0.55])
# The bettor stakes these shares of the most that cannot ruin it, with these prior weights.
_STAKES = np.array([0.99, 0.8, 0.55, 0.3, 0.12, 0.04])
_STAKE_WEIGHTS = np.array([0.4, 0.2, 0.15, 0.1, 0.1, 0.05])
# A planned start is judged together with its neighbours: this many thresholds in all.
_WINDOW = 21


def log_wealth(excess: Array, max_error: float) -> Array:
    """(stakes, grid): log-wealth from betting that `excess`, (units, grid), is negative.

    Excess is (wrong - max_error · asserted) / pairs, which is at most 1 - max_error. If its mean is
    not negative, the expected wealth is at most 1.
    """
    return np.array([np.log1p(-stake / (1 - max_error) * excess).sum(axis=0) for stake in _STAKES])


def learn_then_test(wealth: Array, confidence: float) -> float | None:
    """The lowest threshold of the grid that `wealth` certifies, from the fixed starts, if any."""
    return _lowest_passing(
        logsumexp(wealth, b=_STAKE_WEIGHTS[:, None], axis=0), _STARTS, confidence
    )


def _lowest_passing(evidence: Array, starts: Array, confidence: float) -> float | None:
    """Test down the grid, with the log of the bettor's wealth as each threshold's `evidence`.

    A threshold that passes hands its budget on to the next, and one that fails loses it. This is
    the fallback procedure, which bounds the chance of any false pass by 1 - confidence.
    """
    budget, lowest = 0.0, None
    for k in reversed(range(len(GRID))):
        budget += (1 - confidence) / len(starts) * (k in starts)
        if budget and evidence[k] >= -math.log(budget):
            lowest = float(GRID[k])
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
        cls, excess: Array, units: int, max_error: float, confidence: float
    ) -> "Plan | None":
        """The plan most likely to pass on that many units, by the `excess` of other units.

        None if no threshold looks as if it met the target.
        """
        if not (excess.mean(axis=0) < 0).any():
            return None
        fullest = np.maximum(-excess.min(axis=0) / max_error, 0)
        margins = []
        for stake in _STAKES:
            gains = np.log1p(-stake / (1 - max_error) * excess)
            # A pilot without a bad unit does not show that there are none, so one is added that
            # gets a quarter of its pairs wrong.
            spread = np.sqrt(gains.var(axis=0) + np.log1p(-stake * fullest / 4) ** 2 / len(excess))
            # By how many standard deviations a unit's expected gain exceeds what it must be.
            margins.append(
                (gains.mean(axis=0) + math.log(1 - confidence) / units) / (spread + 1e-12)
            )
        # The start lies amid good thresholds, since the pilot's ranker is not quite the final one.
        smoothed = uniform_filter1d(np.max(margins, axis=0).clip(min=-3), _WINDOW, mode="nearest")
        return cls(int(smoothed.argmax()), _STAKES[np.argmax(margins, axis=0)])

    def test(self, excess: Array, max_error: float, confidence: float) -> float | None:
        """The lowest threshold that `excess`, (units, grid), certifies, if any.

        The units must come in random order. By Ville's inequality, the greatest wealth that the
        bettor ever holds is then as good evidence as its last.
        """
        wealth = np.log1p(-self.stakes / (1 - max_error) * excess).cumsum(axis=0)
        return _lowest_passing(wealth.max(axis=0), np.array([self.start]), confidence)


def units_for_plan(max_error: float, confidence: float) -> int:
    """How many units a `Plan` needs at best, if their orders are complete and faultless."""
    return math.ceil(
        -math.log(1 - confidence) / math.log1p(_STAKES[0] * max_error / (1 - max_error))
    )


def units_for_pairs(max_error: float, confidence: float) -> int:
    """How many units `learn_then_test` needs if their orders are complete and faultless."""
    gain = np.log1p(_STAKES * max_error / (1 - max_error))
    goal = math.log(len(_STARTS) / (1 - confidence))
    low, high = 0, math.ceil(goal / gain.min()) + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (low, middle) if logsumexp(middle * gain, b=_STAKE_WEIGHTS) >= goal else (middle, high)
        )
    return high


def units_for_order(max_error: float) -> int:
    """How many units `conformal` needs."""
    return math.ceil(1 / max_error - 1 - 1e-9)


def conformal(scores: Array, max_error: float) -> float | None:
    """The threshold that a new unit's score exceeds with probability at most `max_error`."""
    rank = len(scores) + 1 - math.floor((len(scores) + 1) * max_error + 1e-9)
    return float(np.sort(scores)[max(rank, 1) - 1]) if 0 < len(scores) >= rank else None
