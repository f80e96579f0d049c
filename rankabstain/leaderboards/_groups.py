"""On how many groups a difference between two log-worths really rests.

Suppose that each group shifts every log-worth by a random amount of its own. The error of a fitted
difference is then a sum with one term for each group. If those terms have the variances t_g, the
sum is as well known as if it had (Σ t_g)² / Σ t_g² equal terms, which is Satterthwaite's rule. So
a newcomer that played in two groups has about 2, however many matches and groups there are.
"""

import numpy as np
from scipy import sparse

from rankabstain._data.tables import as_pandas
from rankabstain._data.validation import fill_mask, some_names
from rankabstain._estimators.folds import unit_codes
from rankabstain._runtime.progress import steps
from rankabstain._types import Array, Labels, Table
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


def check_groups(groups: Table | None, n_rows: int) -> list[Array]:
    """For each of no, one or two kinds of group, the number of each row's group."""
    if groups is None:
        return []
    values = np.asarray(fill_mask(as_pandas(groups)), dtype=object)
    if values.shape not in [(n_rows,), (n_rows, 1), (n_rows, 2)]:
        raise ValueError(
            f"groups must have shape ({n_rows},), or ({n_rows}, 2) for two kinds of group, "
            f"got {values.shape}."
        )
    return [unit_codes(column, n_rows) for column in values.reshape(n_rows, -1).T]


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
    for rows, spread in zip(steps(bundles, "bundles of groups"), spreads, strict=False):
        hessian = likelihood.hessian_of_rows(rows, fit.parameters)
        # How the fitted log-worths move if the true ones are shifted in this bundle alone.
        moves = fit.response[:m] @ (hessian[:, :m] @ (spread[:, None] * shifts))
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


def cautions_about_groups(
    kinds: list[Array], weights: Array, thin: Array, labels: Labels
) -> list[str]:
    """What to say if the groups are few or very uneven, and if some labels are `thinly_linked`."""
    # Of two kinds of group, that with fewer sets the limit.
    effective, count = min(_count(groups, weights) for groups in kinds)
    of_a_kind = ""
    if len(kinds) > 1:
        of_a_kind = " of one kind"
    cautions = []
    if count == 1:
        cautions.append(
            f"There is only one group{of_a_kind}. It cannot show how groups differ, so nothing is "
            "asserted."
        )
    elif effective < _FEW_GROUPS:
        found = f"There are only {count} groups{of_a_kind}"
        if count >= _FEW_GROUPS:
            found = f"The {count} groups{of_a_kind} are so uneven that they count as {effective}"
        cautions.append(
            f"{found}. With fewer than {_FEW_GROUPS} the errors are rough, so it takes a wide lead "
            "to establish a difference."
        )

    # If the groups are few and every label is thin, the caution above has said it all.
    if thin.any() and (effective >= _FEW_GROUPS or not thin.all()):
        names = some_names(labels[j] for j in np.flatnonzero(thin))
        cautions.append(
            f"The comparison of {names} with most other labels rests mainly on "
            "three groups or fewer. Those cannot show how much groups differ, so little is "
            "asserted there, and the standard errors may be too small. Comparisons in other "
            "groups would help."
        )
    return cautions


def _count(groups: Array, weights: Array) -> tuple[int, int]:
    """As how many equal groups these count, and how many they are."""
    sizes = np.bincount(groups, weights / weights.max())
    return round(sizes.sum() ** 2 / (sizes @ sizes)), int(np.count_nonzero(sizes))
