"""The ranking that stands for a relation: a complete one, or one with ties.

A complete ranking comes from the search in kemeny.py. One with ties is a list of *buckets*, the
sets of labels that it ties. It is chosen for its expected tau_x, the form of Kendall's tau that
also rewards a tie that is predicted rightly.
"""

import numpy as np

from rankabstain._relations.batches import Given, Relations
from rankabstain._relations.closure import close
from rankabstain._relations.kemeny import kemeny
from rankabstain._runtime.kernels import kernel
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array


def ranks_from(relations: Relations, n_jobs: int | None = None) -> Array:
    """Complete rankings (n, m): a model's own, or else the best fit to the relation."""
    ranks = relations._own_rankings()
    if ranks is not None:
        return ranks
    by_chunk = thread_map(lambda rows: rank_by(relations._block(rows)), relations._chunks(), n_jobs)
    return np.vstack(by_chunk)


def rank_by(values: Array) -> Array:
    """Complete ranks (n, m) that agree best with the relations (n, m, m).

    They keep every pair that thresholding can assert, so that no order contradicts its ranking.
    """
    # This checks the values, and gives them the layout that the kernels are compiled for.
    values = Given(values, "P")._block(slice(None))
    asserted = np.empty(values.shape, bool)
    close(values, np.zeros(len(values)), asserted)
    # With this bonus an asserted pair outweighs all the values together, so the search never
    # reverses it.
    bonus = np.where(asserted, values[0].size, 0)
    order = kemeny(values + bonus).order
    return np.argsort(order, axis=1) + 1


def buckets_from(relations: Relations, n_jobs: int | None = None) -> Array:
    """Rankings with ties (n, m): the number of each label's bucket, from 1."""
    by_chunk = thread_map(
        lambda rows: bucket_by(relations._block(rows)), relations._chunks(), n_jobs
    )
    return np.vstack(by_chunk)


def bucket_by(values: Array) -> Array:
    """Order the labels, and cut that order into the buckets of highest expected tau_x.

    `values`, (n, m, m), are the chances of strictly preceding. The labels are ordered by how many
    others they are expected not to follow.
    """
    diagonal = np.einsum("kii->ki", values)
    expected_ahead = values.sum(axis=1) - diagonal
    # Rounding errors must not decide between labels that the relation treats alike.
    order = np.argsort(expected_ahead.round(12), axis=1, kind="stable")
    return _cut(np.require(values, float, ["C", "W"]), order)


@kernel
def _cut(values: Array, order: Array) -> Array:
    """Cut each (n, m) `order` into its best buckets, and give each label's bucket, from 1.

    Tying i with a later j gains expected tau_x in proportion to 1 - 2 P[i, j], and a bucket gains
    the sum of that over its pairs. By dynamic programming, the best cut of the first `end` labels
    is some last bucket after the best cut of the labels before it.
    """
    n, m = order.shape
    ranks = np.empty((n, m), np.int64)
    # For the first `end` labels: the gain of their best cut, and where its last bucket begins.
    best_gain = np.zeros(m + 1)
    last_begins = np.zeros(m + 1, np.int64)
    # The gain of one bucket that reaches from each place up to `end`.
    bucket_gain = np.empty(m)
    for k in range(n):
        for end in range(1, m + 1):
            # Start with the newest label in a bucket of its own, and then widen that bucket.
            newest = order[k, end - 1]
            bucket_gain[end - 1] = 0.0
            best_gain[end] = best_gain[end - 1]
            last_begins[end] = end - 1
            gain_of_newest = 0.0
            for begin in range(end - 2, -1, -1):
                gain_of_newest += 1.0 - 2.0 * values[k, order[k, begin], newest]
                bucket_gain[begin] += gain_of_newest
                gain = best_gain[begin] + bucket_gain[begin]
                # Of equally good cuts the wider bucket is taken, since it claims less.
                if gain >= best_gain[end] - 1e-12:
                    best_gain[end] = gain
                    last_begins[end] = begin

        # The buckets are found from the last to the first, so their numbers are then reversed.
        end = m
        n_buckets = 0
        while end:
            for place in range(last_begins[end], end):
                ranks[k, order[k, place]] = n_buckets
            end = int(last_begins[end])
            n_buckets += 1
        for label in range(m):
            ranks[k, label] = n_buckets - ranks[k, label]
    return ranks
