"""Where a label was not measured at all, so that its costs elsewhere say nothing."""

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from rankabstain._data.chains import Chains
from rankabstain._data.targets import Comparisons, Targets
from rankabstain._types import Array, Features

_TREES = 50
_LEAF_SIZE = 3
# A sample of this size shows a region as well as all rows would.
_ROWS_PER_TREE = 2000
# The features must predict a label's gaps by this many standard errors better than chance.
_SIGNIFICANT = 3.5
# A row is outside a label's region if its neighbours have less than this part of the usual share.
_THIN = 0.25


def outside_regions(X: Features, measured: Array, seed: int, n_jobs: int | None) -> Array:
    """Boolean (n, m): the gaps in `measured` whose neighbours hardly measured that label either.

    Gaps that fall at random are none of these, since the rows around them can stand in.
    """
    n = len(measured)
    outside = np.zeros(measured.shape, bool)
    partial = np.flatnonzero(measured.any(axis=0) & ~measured.all(axis=0))
    if not len(partial) or n <= _SIGNIFICANT**2:
        return outside
    share = measured[:, partial].mean(axis=0)
    spread = np.sqrt(share * (1 - share))
    standardised = (measured[:, partial] - share) / spread
    forest = RandomForestRegressor(
        _TREES,
        min_samples_leaf=_LEAF_SIZE,
        max_features=0.5,
        max_samples=min(n, _ROWS_PER_TREE),
        oob_score=True,
        random_state=seed,
        n_jobs=n_jobs,
    )
    forest.fit(X, standardised if len(partial) > 1 else standardised[:, 0])
    predicted = forest.oob_prediction_.reshape(standardised.shape)
    covariance = (predicted * standardised).mean(axis=0)
    regional = covariance * np.sqrt(n) > _SIGNIFICANT * predicted.std(axis=0)
    nearby = share + spread * predicted
    outside[:, partial] = regional & (nearby < _THIN * share)
    return outside & ~measured


def with_even_votes(targets: Targets, unknown: Array) -> Targets:
    """The targets, in which each (n, m) `unknown` cell both beats and loses to its row's others.

    A mere gap would leave the vote to the few or distant rows that measured the label.
    """
    if not unknown.any():
        return targets
    n = len(targets)
    chains = targets.chains
    for side in (unknown, ~unknown):
        chains = chains.followed_by(Chains.of_ranks(side.astype(float)))
    # Bring each row's three chains side by side, and make them one row.
    chains = chains.take(np.arange(3 * n).reshape(3, n).T.ravel())
    return Comparisons(chains._replace(first=chains.first[::3].copy()), targets.labels)
