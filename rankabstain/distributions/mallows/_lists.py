"""Top-k lists under Kendall's distance, whose likelihood has a closed form.

Each stage of a list picks one of the remaining labels. It skips V of them, in the centre's order,
with a chance in proportion to exp(-θ V), whatever the other stages did. The skips add up to the
number of known pairs that the centre reverses. A list's depth is its number of stages, k.
"""

import numpy as np

from rankabstain._data.targets import Targets
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array
from rankabstain.distributions.mallows._distances.base import Distance


def list_depths(targets: Targets, distance: Distance) -> Array:
    """(n,): k for a row that ranks k labels and ties all the others for last, and otherwise 0.

    Under a distance without this closed form, no row counts as a list.
    """
    n = len(targets)
    m = targets.m
    if not distance.counts_pairs:
        return np.zeros(n, np.int64)
    chains = targets.chains
    # Most data has no tie for last at all, which is quick to see.
    is_last = chains.group_end == m
    if not np.count_nonzero(is_last[1:] & is_last[:-1]):
        return np.zeros(n, np.int64)
    row_of_item = chains.item_rows()
    tied_for_last = np.bincount(row_of_item[is_last], minlength=n)
    depths = m - tied_for_last
    # In a list, the tie groups end at 1, 2, ..., k and then at m. Any other tie raises their sum.
    sum_in_a_list = depths * (depths + 1) // 2 + tied_for_last * m
    top_is_untied = np.bincount(row_of_item, chains.group_end, n) == sum_in_a_list
    is_one_chain = np.diff(chains.first) == 1
    return np.where(is_one_chain & top_is_untied & (tied_for_last > 1), depths, 0)


def _stage_sums(theta: Array, m: int, factors: Array | int) -> Array:
    """(θ, m - 1): for each stage, the sum of factor · exp(-θ V) over its possible skips V."""
    terms = factors * np.exp(-np.outer(theta, np.arange(m)))
    # The first stage can skip up to m - 1 labels, and the last up to 1.
    return terms.cumsum(axis=1)[:, :0:-1]


def mean_skips(theta: Array, m: int) -> Array:
    """(θ, m - 1): the expected V of each stage."""
    return _stage_sums(theta, m, np.arange(m)) / _stage_sums(theta, m, 1)


def list_log_normalisers(theta: Array, m: int) -> Array:
    """(θ, m): column k is for a list of depth k."""
    by_stage = np.column_stack([np.ones(len(theta)), _stage_sums(theta, m, 1)])
    return np.log(by_stage).cumsum(axis=1)


def skips(targets: Targets, centers: Array) -> Array:
    """(n,): how many known pairs of each row its centre, of (n, m) ranks, reverses."""
    counts = np.empty(len(targets))
    for rows in chunks(len(targets), targets.m**2):
        reverses = centers[rows, :, None] > centers[rows, None, :]
        counts[rows] = (targets.pairs(rows) & reverses).sum(axis=(1, 2))
    return counts
