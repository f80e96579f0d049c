"""Thresholds that keep an error rate, from plain arrays of calibration results."""

import math

import numpy as np
from scipy.special import logsumexp

from rankabstain._core.types import Array

# Fixed before any data is seen, as the test requires; dense near 1 for overconfident rankers.
GRID = np.unique(np.r_[np.arange(0, 396) / 400, 1 - 10 ** -np.arange(2, 15.95, 0.1)])
# Testing runs down the grid, and each of these points adds an equal share of the error budget. One
# start would not do: a high threshold asserts too little to prove anything.
_STARTS = np.searchsorted(GRID, [1 - 1e-13, 1 - 1e-8, 0.9999, 0.99, 0.95, 0.875, 0.75, 0.55])
# The bettor stakes these shares of the most that cannot ruin it, with these prior weights.
_STAKES = np.array([0.99, 0.8, 0.55, 0.3, 0.12, 0.04])
_STAKE_WEIGHTS = np.array([0.4, 0.2, 0.15, 0.1, 0.1, 0.05])


def log_wealth(excess: Array, max_error: float) -> Array:
    """(stakes, grid): log-wealth from betting that `excess`, (units, grid), is negative.

    Excess is (wrong - max_error · asserted) / pairs, which is at most 1 - max_error. If its mean is
    not negative, the expected wealth is at most 1.
    """
    return np.array([np.log1p(-stake / (1 - max_error) * excess).sum(axis=0) for stake in _STAKES])


def learn_then_test(wealth: Array, confidence: float) -> float | None:
    """The lowest threshold of the grid that `wealth` certifies, if any.

    A threshold that passes hands its budget on to the next, and one that fails loses it. This is
    the fallback procedure, which bounds the chance of any false pass by 1 - confidence.
    """
    evidence = logsumexp(wealth, b=_STAKE_WEIGHTS[:, None], axis=0)
    budget, lowest = 0.0, None
    for k in reversed(range(len(GRID))):
        budget += (1 - confidence) / len(_STARTS) * (k in _STARTS)
        if budget and evidence[k] >= -math.log(budget):
            lowest = float(GRID[k])
        else:
            budget = 0.0
    return lowest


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
