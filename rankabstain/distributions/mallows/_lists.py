"""Top-k lists under Kendall's distance, whose likelihood has a closed form.

Each stage of a list picks one of the remaining labels. It skips V of them, in the centre's order,
with a chance in proportion to exp(-θ V), whatever the other stages did. The skips add up to the
number of known pairs that the centre reverses.
"""

import numpy as np

from rankabstain._data.targets import Targets
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array
from rankabstain.distributions.mallows._distance import Distance


def list_depths(targets: Targets, distance: Distance) -> Array:
    """(n,): k for a row that ranks k labels and ties all the others for last, and otherwise 0.

    Under a distance without this closed form, no row counts as a list.
    """
    if not distance.counts_pairs:
        return np.zeros(len(targets), np.int64)
    chains, n, m = targets.chains, len(targets), targets.m
    rows = chains.item_rows()
    last = np.bincount(rows[chains.group_end == m], minlength=n)
    depths = m - last
    # The ends of the groups have this sum only if no label before the last group is tied.
    untied = np.bincount(rows, chains.group_end, n) == depths * (depths + 1) // 2 + last * m
    return np.where(untied & (last > 1) & (np.diff(chains.first) == 1), depths, 0)


def _sums(theta: Array, m: int, factors: Array | int) -> Array:
    """(θ, m - 1): for each stage, the sum of factor · exp(-θ V) over its possible skips V."""
    return (factors * np.exp(-np.outer(theta, np.arange(m)))).cumsum(axis=1)[:, :0:-1]


def mean_skips(theta: Array, m: int) -> Array:
    """(θ, m - 1): the expected V of each stage."""
    return _sums(theta, m, np.arange(m)) / _sums(theta, m, 1)


def list_log_normalisers(theta: Array, m: int) -> Array:
    """(θ, m): column k is for a list of depth k."""
    return np.log(np.column_stack([np.ones(len(theta)), _sums(theta, m, 1)])).cumsum(axis=1)


def skips(targets: Targets, centers: Array) -> Array:
    """(n,): how many known pairs of each row its centre, of (n, m) ranks, reverses."""
    out = np.empty(len(targets))
    for rows in chunks(len(targets), targets.m**2):
        reverses = centers[rows, :, None] > centers[rows, None, :]
        out[rows] = (targets.pairs(rows) & reverses).sum(axis=(1, 2))
    return out
