"""Regions of the features where a label was not measured, so that its other costs say nothing."""

import warnings

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from rankabstain._data.chains import Chains
from rankabstain._data.cost_evidence import listed
from rankabstain._data.targets import Comparisons, Targets
from rankabstain._types import Array, Features, Labels

# Each row is then out of bag for more than a dozen trees.
_TREES = 50
# In smaller leaves, gaps that fall at random would often look like a region.
_LEAF_SIZE = 3
# A sample of this size shows a region as well as all rows would.
_ROWS_PER_TREE = 2000
# The features must predict a label's gaps by this many standard errors better than chance.
_SIGNIFICANT = 3.5
# A row is outside a label's region if the rows near it measured the label less than this many
# times as often as all rows did.
_THIN = 0.25


def outside_regions(X: Features, measured: Array, seed: int, n_jobs: int | None) -> Array:
    """Boolean (n, m): the gaps in `measured` whose neighbours hardly measured that label either.

    Gaps that fall at random are none of these, since the rows around them can stand in.
    """
    n = len(measured)
    outside = np.zeros(measured.shape, bool)
    partly_measured = np.flatnonzero(measured.any(axis=0) & ~measured.all(axis=0))
    # A correlation has a standard error of 1 / √n, so among few rows none can be significant.
    if not len(partly_measured) or n <= _SIGNIFICANT**2:
        return outside

    # Predict from the features whether a label was measured.
    share = measured[:, partly_measured].mean(axis=0)
    spread = np.sqrt(share * (1 - share))
    standardised = (measured[:, partly_measured] - share) / spread
    predicted = _predict_out_of_bag(X, standardised, seed, n_jobs)

    covariance = (predicted * standardised).mean(axis=0)
    has_regions = covariance * np.sqrt(n) > _SIGNIFICANT * predicted.std(axis=0)
    share_nearby = share + spread * predicted
    outside[:, partly_measured] = has_regions & (share_nearby < _THIN * share)
    return outside & ~measured


def _predict_out_of_bag(X: Features, outputs: Array, seed: int, n_jobs: int | None) -> Array:
    """Each row's (n, k) `outputs`, as the trees of a random forest predict them without it."""
    n, k = outputs.shape
    forest = RandomForestRegressor(
        _TREES,
        min_samples_leaf=_LEAF_SIZE,
        max_features=0.5,
        max_samples=min(n, _ROWS_PER_TREE),
        oob_score=True,
        random_state=seed,
        n_jobs=n_jobs,
    )
    if k == 1:
        outputs = outputs[:, 0]  # scikit-learn warns of a single column.
    return forest.fit(X, outputs).oob_prediction_.reshape(n, k)


def warn_of_regions(outside: Array, labels: Labels) -> None:
    """Name the labels for which some row is `outside`, (n, m), of where they were measured."""
    names = [repr(labels[j]) for j in np.flatnonzero(outside.any(axis=0))]
    if names:
        warnings.warn(
            f"Only some kinds of row have measurements of {listed(names)}. On rows of other "
            "kinds, such a label is presumed to do poorly.",
            stacklevel=5,
        )


def with_even_votes(targets: Targets, unknown: Array) -> Targets:
    """The targets, in which each (n, m) `unknown` cell both beats and loses to its row's others.

    A mere gap would leave the vote to the few or distant rows that measured the label.
    """
    if not unknown.any():
        return targets
    n = len(targets)
    unknown_lose = Chains.of_ranks(np.where(unknown, 1.0, 0.0))
    unknown_win = Chains.of_ranks(np.where(unknown, 0.0, 1.0))
    chains = targets.chains.followed_by(unknown_lose).followed_by(unknown_win)
    # Row k now stands three times: at k, n + k and 2 n + k. Bring those together as one row.
    side_by_side = np.arange(3 * n).reshape(3, n).T.ravel()
    chains = chains.take(side_by_side)
    chains = chains._replace(first=chains.first[::3].copy())
    return Comparisons(chains, targets.labels)
