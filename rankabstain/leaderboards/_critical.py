"""How many standard errors a difference must span, if all such claims are to hold at once."""

import numpy as np
from scipy import stats

from rankabstain._runtime.kernels import chunks, kernel
from rankabstain._types import Array

# The simulation looks at about this many differences, in a number of draws between these two.
_DIFFERENCES = 5e7
_FEWEST_DRAWS = 4096
_MOST_DRAWS = 32768
# A quantile needs at least this many draws beyond it.
_TAIL = 30
# This many draws of every label stay in the cache together.
_DRAWS_AT_ONCE = 256


def errors_of_differences(covariance: Array) -> Array:
    """(m, m): the standard error of u_i - u_j."""
    variances = covariance.diagonal()
    return np.sqrt(np.maximum(variances[:, None] + variances - 2 * covariance, 0))


def bonferroni(pairs: int, confidence: float, freedom: Array | float = np.inf) -> Array:
    """The factor that gives each of these pairs an equal share of the risk, by Student's t."""
    return stats.t.isf((1 - confidence) / (2 * pairs), freedom)


def critical_value(covariance: Array, joined: Array, confidence: float) -> float:
    """The `confidence` quantile of the greatest error of a difference, in its standard errors.

    `joined`, boolean (m, m), marks the pairs that count.
    """
    errors = errors_of_differences(covariance)
    counted = np.triu(joined & (errors > 0), 1)
    pairs = int(counted.sum())
    if not pairs:
        return np.inf
    # The value for one pair, and Bonferroni's for all, enclose the true one.
    low = bonferroni(1, confidence)
    high = bonferroni(pairs, confidence)
    draws = int(np.clip(_DIFFERENCES / pairs, _FEWEST_DRAWS, _MOST_DRAWS))
    if pairs == 1 or draws * (1 - confidence) < _TAIL:
        return float(high)

    variances, axes = np.linalg.eigh(covariance)
    root = (axes * np.sqrt(variances.clip(min=0))) @ axes.T
    # Measuring in the least error keeps single precision from underflowing with huge counts.
    unit = errors[counted].min()
    root = (root / unit).astype(np.float32)
    scales = np.zeros(errors.shape, np.float32)
    scales[counted] = unit / errors[counted]

    # The seed is fixed, since the draws only compute an integral.
    rng = np.random.default_rng(0)
    greatest = np.zeros(draws, np.float32)
    for part in chunks(draws, 1, _DRAWS_AT_ONCE):
        noise = rng.standard_normal((len(root), part.stop - part.start), np.float32)
        _greatest_differences(root @ noise, scales, greatest[part])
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
