"""On how many groups a difference between two log-worths really rests.

Suppose that each group shifts every log-worth by a random amount of its own. The error of a fitted
difference is then a sum with one term for each group. If those terms have the variances t_g, the
sum is as well known as if it had (Σ t_g)² / Σ t_g² equal terms, which is Satterthwaite's rule. So
a newcomer that played in two groups has about 2, however many matches and groups there are.
"""

import warnings

import numpy as np
from scipy import sparse

from rankabstain._data.validation import some_names
from rankabstain._types import Array, Labels
from rankabstain.distributions import _Estimate, _PooledLikelihood
from rankabstain.leaderboards._critical import errors_of_differences

# Each group costs m² steps, so more groups than this are dealt into this many bundles.
_MOST_BUNDLES = 100
# With more labels than this, as many random shifts of all labels stand for the shifts of each.
_MOST_SHIFTS = 64
# With fewer groups in all, their scatter is a poor measure of the error.
_FEW_GROUPS = 15
# With fewer groups behind it, a difference can hardly ever be established.
_FEW_GROUPS_OF_A_PAIR = 3.5


def effective_groups(likelihood: _PooledLikelihood, fit: _Estimate, groups: Array) -> Array:
    """(m, m): the effective number of groups behind each difference."""
    m = likelihood.targets.m
    sizes = np.bincount(groups, likelihood.weights)
    count = np.count_nonzero(sizes)
    # Dealing the groups out by size keeps the bundles even, and the largest groups apart.
    place_by_size = np.argsort(np.argsort(-sizes, kind="stable"))
    bundle_of_group = (place_by_size % _MOST_BUNDLES).astype(np.uint8)
    bundles = _rows_by_bundle(bundle_of_group[groups], likelihood.weights)
    spreads = _spreads(likelihood, groups, bundle_of_group)
    shifts = _shifts(fit.log_worths)

    sums = np.zeros((m, m))
    sums_of_squares = np.zeros((m, m))
    for rows, spread in zip(bundles, spreads, strict=False):
        hessian = likelihood.of_rows(rows).derivatives(fit.parameters)[2]
        # How the fitted log-worths move if the true ones are shifted in this bundle alone.
        moves = fit.response @ (hessian[:, :m] @ (spread[:, None] * shifts))
        terms = errors_of_differences(moves @ moves.T) ** 2
        sums += terms
        sums_of_squares += terms**2

    concentration = np.divide(sums_of_squares, sums**2, np.ones((m, m)), where=sums**2 > 0)
    # Evenly spread groups would give 1 / count. Bundling alone raises that to 1 / len(bundles).
    concentration -= 1 / len(bundles) - 1 / count
    return 1 / concentration


def _rows_by_bundle(bundle_of_row: Array, weights: Array) -> list[Array]:
    """The rows that have weight, for each bundle that has any."""
    rows = np.flatnonzero(weights)
    in_order = rows[np.argsort(bundle_of_row[rows], kind="stable")]
    ends = np.bincount(bundle_of_row[rows]).cumsum()
    return np.split(in_order, ends[:-1])


def _spreads(likelihood: _PooledLikelihood, groups: Array, bundle_of_group: Array) -> Array:
    """(bundles, m): the standard deviation of a label's mean shift over the rows of a bundle.

    It is 1 if the label occurs in one of the bundle's groups, and 1 / √k if equally in k of them.
    """
    chains = likelihood.targets.chains
    row = chains.item_rows()
    weights = likelihood.weights[row] / likelihood.weights.max()
    cells = (groups[row], chains.items.astype(np.int64))
    by_group = sparse.coo_array((weights, cells), (len(bundle_of_group), likelihood.targets.m))
    by_group.sum_duplicates()

    shape = (_MOST_BUNDLES, likelihood.targets.m)
    cells = (bundle_of_group[by_group.row], by_group.col)
    totals = sparse.coo_array((by_group.data, cells), shape).toarray()
    squares = sparse.coo_array((by_group.data**2, cells), shape).toarray()
    return np.divide(np.sqrt(squares), totals, np.zeros(shape), where=totals > 0)


def _shifts(log_worths: Array) -> Array:
    """(m, shifts): orthonormal columns. If there are m of them, the variances come out exactly."""
    m = len(log_worths)
    noise = np.random.default_rng(0).standard_normal((m, min(m, _MOST_SHIFTS)))
    # In the order of the worths, the result does not depend on that of the labels.
    place_by_worth = np.argsort(np.argsort(log_worths, kind="stable"))
    return np.linalg.qr(noise)[0][place_by_worth]


def thinly_linked(groups_of_pairs: Array, joined: Array) -> Array:
    """Boolean (m,): most of the label's differences rest on very few groups."""
    others = joined & ~np.eye(len(joined), dtype=bool)
    thin = others & (groups_of_pairs < _FEW_GROUPS_OF_A_PAIR)
    return thin.sum(axis=1) > others.sum(axis=1) / 2


def warn_of_few_groups(groups: Array, weights: Array, thin: Array, labels: Labels) -> None:
    """Warn if the groups are few or very uneven, and if some labels are `thinly_linked`."""
    sizes = np.bincount(groups, weights / weights.max())
    count = int(np.count_nonzero(sizes))
    effective = round(sizes.sum() ** 2 / (sizes @ sizes))
    if count == 1:
        warnings.warn(
            "There is only one group. It cannot show how groups differ, so nothing is asserted.",
            stacklevel=3,
        )
    elif effective < _FEW_GROUPS:
        found = f"There are only {count} groups"
        if count >= _FEW_GROUPS:
            found = f"The {count} groups are so uneven that they count as {effective}"
        warnings.warn(
            f"{found}. With fewer than {_FEW_GROUPS} the errors are rough, so it takes a wide lead "
            "to establish a difference.",
            stacklevel=3,
        )

    # If the groups are few and every label is thin, the warning above has said it all.
    if thin.any() and (effective >= _FEW_GROUPS or not thin.all()):
        names = some_names(labels[j] for j in np.flatnonzero(thin))
        warnings.warn(
            f"The comparison of {names} with most other labels rests mainly on "
            "three groups or fewer. Those cannot show how much groups differ, so little is "
            "asserted there, and the standard errors may be too small. Comparisons in other "
            "groups would help.",
            stacklevel=3,
        )
