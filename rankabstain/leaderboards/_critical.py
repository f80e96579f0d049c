"""How many standard errors a difference must span, if all such claims are to hold at once."""

import numpy as np
from scipy.special import ndtri

from rankabstain._runtime.kernels import bare_kernel, chunks
from rankabstain._runtime.progress import steps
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


def for_all_looks(clock: Array, risk: float) -> Array:
    """The factor that an error ever exceeds, as data arrives, with a chance of at most `risk`.

    This is Robbins's normal mixture. `clock` is the precision of the estimate, in a unit that was
    fixed beforehand. The factor is least near 20, and infinite at 0.
    """
    with np.errstate(divide="ignore", over="ignore"):
        return np.sqrt((1 + 1 / clock) * (np.log1p(clock) - 2 * np.log(risk)))


def _bonferroni(pairs: int, confidence: float) -> float:
    """The factor that gives each of these pairs an equal share of the risk."""
    return -ndtri((1 - confidence) / (2 * pairs))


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
    low = _bonferroni(1, confidence)
    high = _bonferroni(pairs, confidence)
    draws = int(np.clip(_DIFFERENCES / pairs, _FEWEST_DRAWS, _MOST_DRAWS))
    if pairs == 1 or draws * (1 - confidence) < _TAIL:
        return float(high)

    # Measuring in the least error keeps single precision from underflowing with huge counts.
    unit = errors[counted].min()
    covariance = covariance / unit**2
    # Log-worths have mean 0, so their covariance is singular. A trace of noise makes it regular.
    covariance[np.diag_indices_from(covariance)] += 1e-12 * covariance.trace()
    try:
        root = np.linalg.cholesky(covariance).astype(np.float32)
    except np.linalg.LinAlgError:  # The errors differ too much in size for any simulation.
        return float(high)
    scales = np.divide(unit, errors, np.zeros(errors.shape), where=counted | counted.T)

    # Share each pair's error between its two labels. A difference is then large only if one of the
    # two log-worths is large, and a label's `reach` says how large a difference it can answer for.
    spreads = np.linalg.norm(root, axis=1)
    reach = (scales * (spreads[:, None] + spreads)).max(axis=1) / spreads
    reach = reach.astype(np.float32)
    scales = scales.astype(np.float32)

    # The seed is fixed, since the draws only compute an integral.
    rng = np.random.default_rng(0)
    greatest = np.full(draws, low, np.float32)
    for part in steps(chunks(draws, 1, _DRAWS_AT_ONCE), "simulations"):
        noise = rng.standard_normal((part.stop - part.start, len(root)), np.float32)
        _greatest_differences(noise @ root.T, scales, reach, greatest[part])
    return min(float(np.quantile(greatest, confidence)), float(high))


@bare_kernel
def _greatest_differences(z: Array, scales: Array, reach: Array, out: Array) -> None:
    """Raise each ``out[k]`` to the greatest ``|z[k, i] - z[k, j]| * scales[i, j]``."""
    draws, m = z.shape
    for k in range(draws):
        greatest = out[k]
        for i in range(m):
            own = z[k, i]
            if abs(own) * reach[i] <= greatest:
                continue
            # Counting runs on vector instructions, and a maximum of floats does not.
            beyond = 0
            for j in range(m):
                beyond += abs(own - z[k, j]) * scales[i, j] > greatest
            if beyond:
                for j in range(m):
                    greatest = max(greatest, abs(own - z[k, j]) * scales[i, j])
        out[k] = greatest
