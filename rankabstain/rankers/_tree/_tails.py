"""The p-values of the tree's tests. They are logarithms, since large tables take them to 0."""

import math

import numpy as np
from scipy.special import chdtrc, logit, ndtr

from rankabstain._types import Array

# Below this a p-value is about to underflow, and the first term of its expansion is as good.
_TINY = 1e-300
# Below this logarithm, the chance of any of several events is the sum of their chances.
_LOG_OF_RARE = -30.0
# The rate of crossings changes slowly along a feature, so its mean over these points will do.
_GRID = (np.arange(16) + 0.5) / 16


def _log_density(x: float, df: float) -> float:
    """The logarithm of the density of χ²."""
    return (df / 2 - 1) * math.log(x) - x / 2 - df / 2 * math.log(2) - math.lgamma(df / 2)


def log_chi_square(statistic: float, df: float) -> float:
    """The log of the chance that χ² exceeds the statistic."""
    p_value = chdtrc(df, statistic)
    if p_value > _TINY:
        return math.log(p_value)
    return _log_density(statistic, df) + math.log(2 * statistic / (statistic - df + 2))


def log_supremum(statistic: float, df: float, shares: Array, n_steps: float) -> float:
    """The log of the chance that the greatest χ² of several cuts exceeds the statistic.

    The cuts leave these rising `shares` of the data on their first side. The data has `n_steps`
    independent pieces.

    Along the logit of the share, the root of χ² is a stationary diffusion. It exceeds a level
    either at the first cut or by crossing it later, which happens at a known rate (Siegmund,
    "Sequential Analysis", 1985). That counts a cut after every piece. Where tied values leave few
    cuts, Bonferroni's bound is the closer one.
    """
    at_one_cut = log_chi_square(statistic, df)
    first, last = logit(shares[[0, -1]])
    if last <= first:
        return at_one_cut

    # The rate holds for high levels. Below its peak it would fall, although the chance rises.
    level = max(statistic, df + math.sqrt(2 * df))
    pull = level - df + 1
    times = first + (last - first) * _GRID
    step_lengths = (2 + 2 * np.cosh(times)) / n_steps
    seen = _share_seen(pull * np.sqrt(step_lengths / level)).mean()
    crossings = _log_density(level, df) + math.log(pull * seen * (last - first))

    at_any_cut = float(np.logaddexp(at_one_cut, crossings))
    if at_any_cut > _LOG_OF_RARE:
        never = -math.expm1(at_one_cut) * math.exp(-math.exp(crossings))
        at_any_cut = math.log1p(-never)
    return min(at_any_cut, at_one_cut + math.log(len(shares)))


def _share_seen(x: Array) -> Array:
    """Siegmund's ν: the share of a diffusion's crossings that show if it is seen only in steps."""
    half = x / 2
    density = np.exp(-(half**2) / 2) / math.sqrt(2 * math.pi)
    return (ndtr(half) - 0.5) / half / (half * ndtr(half) + density)


def log_any_of(log_p: float, n_tests: int) -> float:
    """The log of 1 - (1 - p)^n: the chance that any of n tests has so small a p-value."""
    if log_p < _LOG_OF_RARE:
        return log_p + math.log(n_tests)
    log_of_none = n_tests * math.log1p(-min(math.exp(log_p), 1 - 1e-16))
    return math.log(-math.expm1(log_of_none))
