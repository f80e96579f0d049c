"""The exact log-probability of a row under a Mallows model, with all it leaves open summed out."""

import math
from collections.abc import Iterator
from itertools import chain, permutations, product

import numpy as np

from rankabstain._data.targets import Ranks, Targets, positions_of
from rankabstain._types import Array
from rankabstain.distributions._extensions import too_open
from rankabstain.distributions.mallows._distances.base import Distance
from rankabstain.distributions.mallows._lists import list_depths, list_log_normalisers, skips

# Each way to break a centre's ties takes a sum of its own. This many is one tie of 7 labels.
_MOST_TIE_BREAKS = 5040
# This stands in for an infinite θ in sums, where inf · 0 would give NaN.
_HUGE_THETA = 1e100


def log_probs(
    distance: Distance, centers: Array, theta: Array, targets: Targets, model: Array
) -> Array:
    """(rows,): the log-probability of row k under the centre and the θ of model ``model[k]``.

    Under a centre without ties, complete rankings and top-k lists have closed forms. Any other row
    takes a sum over the rankings that agree with it.
    """
    # A centre that ties all labels makes the model uniform.
    theta = np.where(centers.max(axis=1) == 1, 0, theta)
    out = -distance.exact_log_normaliser(distance.capped(theta))[model]
    untied_center = Ranks(centers, targets.labels).strict[model]

    complete = targets.strict & untied_center
    if complete.any():
        apart = distance.between(targets.ranks[complete], centers[model[complete]])
        out[complete] -= _times(theta[model[complete]], apart)

    depths = list_depths(targets, distance)
    listed = (depths > 0) & untied_center
    if listed.any():
        apart = skips(targets.take(np.flatnonzero(listed)), centers[model[listed]])
        by_depth = list_log_normalisers(distance.capped(theta), distance.m)
        out[listed] = -_times(theta[model[listed]], apart) - by_depth[model[listed], depths[listed]]

    # Equal rows under the same model share one sum.
    log_weights: dict[tuple[int, bytes], float] = {}
    for row in np.flatnonzero(targets.informative & ~complete & ~listed).tolist():
        pairs = targets.pairs(slice(row, row + 1))[0]
        k = model[row]
        key = k, pairs.tobytes()
        if key not in log_weights:
            log_weights[key] = _log_weight(distance, centers[k], theta[k], pairs, row)
        out[row] += log_weights[key]
    return np.where(targets.informative, out, 0.0)


def _times(theta: Array, apart: Array) -> Array:
    """θ times a distance. At a distance of 0 that is 0, even if θ is infinite."""
    return np.where(apart > 0, theta, 0) * apart


def _log_weight(distance: Distance, center: Array, theta: float, pairs: Array, row: int) -> float:
    """Log of Σ exp(-θ d) over the rankings that agree with the boolean (m, m) `pairs`.

    The sum is averaged over all ways to break the ties of the (m,) `center`.
    """
    _, tie_sizes = np.unique(center, return_counts=True)
    n_tie_breaks = math.prod(math.factorial(size) for size in tie_sizes)
    row_is_complete = pairs.sum() == math.comb(len(center), 2)
    if theta == 0:
        # All centres give the same sum, so one is enough.
        untied_centers = [positions_of(center)]
        n_tie_breaks = 1
    elif row_is_complete and n_tie_breaks > 1:
        # Distances are symmetric, so the row and the centre can change roles. One sum around the
        # row then covers all the tie-breaks.
        untied_centers = [pairs.sum(axis=0)]
        pairs = center[:, None] < center
    elif n_tie_breaks <= _MOST_TIE_BREAKS:
        untied_centers = list(_tie_breaks(center))
    else:
        raise too_open(row)

    finite_theta = min(theta, _HUGE_THETA)
    sums = [distance.log_sum(untied, pairs, finite_theta, row) for untied in untied_centers]
    log_mean = np.logaddexp.reduce(sums) - math.log(n_tie_breaks)
    if theta == np.inf and not log_mean > -1000:
        # No centre agrees with the row, and only the stand-in for θ kept the sum finite.
        return -np.inf
    return float(log_mean)


def _tie_breaks(center: Array) -> Iterator[Array]:
    """The (m,) positions of every ranking that breaks the centre's ties."""
    ties = [np.flatnonzero(center == rank) for rank in np.unique(center)]
    for arranged_ties in product(*map(permutations, ties)):
        order = list(chain.from_iterable(arranged_ties))
        yield np.argsort(order)
