"""How many standard errors a difference must span, if all such claims are to hold at once."""

import numpy as np
from scipy import stats

from rankabstain._core.jit import chunks, kernel
from rankabstain._core.types import Array

# The simulation looks at about this many differences, in a number of draws between these two.
_DIFFERENCES, _FEWEST_DRAWS, _MOST_DRAWS = 5e7, 4096, 32768
# A quantile needs at least this many draws beyond it.
_TAIL = 30
# This many draws of every label stay in the cache together.
_LANES = 256


def errors_of_differences(covariance: Array) -> Array:
    """(m, m): the standard error of u_i - u_j."""
    variances = covariance.diagonal()
    return np.sqrt(np.maximum(variances[:, None] + variances - 2 * covariance, 0))


def critical_value(covariance: Array, joined: Array, confidence: float, freedom: float) -> float:
    """The `confidence` quantile of the greatest error of a difference, in its standard errors.

    `joined`, boolean (m, m), marks the pairs that count. With a finite number of degrees of
    `freedom`, the standard errors are taken to be estimates themselves, as in Student's t.
    """
    errors = errors_of_differences(covariance)
    counted = np.triu(joined & (errors > 0), 1)
    pairs = int(counted.sum())
    if not pairs or freedom < 1:
        return np.inf
    # The value for one pair, and Bonferroni's for all, enclose the true one.
    low, high = stats.t.isf((1 - confidence) / np.array([2, 2 * pairs]), freedom)
    draws = int(np.clip(_DIFFERENCES / pairs, _FEWEST_DRAWS, _MOST_DRAWS))
    if pairs == 1 or draws * (1 - confidence) < _TAIL:
        return float(high)
    variances, axes = np.linalg.eigh(covariance)
    root = (axes * np.sqrt(variances.clip(min=0))) @ axes.T
    # The units keep single precision from underflowing with huge counts.
    unit = errors[counted].min()
    root, scales = (root / unit).astype(np.float32), np.zeros(errors.shape, np.float32)
    scales[counted] = unit / errors[counted]
    # The seed is fixed, since the draws only compute an integral.
    rng, greatest = np.random.default_rng(0), np.zeros(draws, np.float32)
    for part in chunks(draws, 1, _LANES):
        noise = rng.standard_normal((len(root), part.stop - part.start), np.float32)
        _greatest_differences(root @ noise, scales, greatest[part])
    if np.isfinite(freedom):
        greatest /= np.sqrt(rng.chisquare(freedom, draws) / freedom)
    return float(np.clip(np.quantile(greatest, confidence), low, high))


@kernel
def _greatest_differences(z: Array, scales: Array, out: Array) -> None:
    """For each column of z, the greatest ``|z[i] - z[j]| * scales[i, j]`` with i < j."""
    m, draws = z.shape
    for i in range(m):
        for j in range(i + 1, m):
            scale = scales[i, j]
            for k in range(draws):
                out[k] = np.fmax(out[k], abs(z[i, k] - z[j, k]) * scale)
