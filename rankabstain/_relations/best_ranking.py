"""The ranking that stands for a relation: a complete one, or one with ties."""

import numpy as np

from rankabstain._relations.batches import Given, Relations
from rankabstain._relations.closure import close
from rankabstain._relations.kemeny import kemeny
from rankabstain._runtime.kernels import kernel
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array


def ranks_from(relations: Relations, n_jobs: int | None = None) -> Array:
    """Complete rankings (n, m): a model's own, or else the best fit to the relation."""
    if (ranks := relations._own_rankings()) is not None:
        return ranks
    return np.vstack(
        thread_map(lambda rows: rank_by(relations._block(rows)), relations._chunks(), n_jobs)
    )


def rank_by(values: Array) -> Array:
    """The ranking of greatest expected agreement among those that keep the fullest order."""
    values, asserted = Given(values, "P")._block(slice(None)), np.empty(values.shape, bool)
    close(values, np.zeros(len(values)), asserted)
    # An asserted pair outweighs all the values together, so the search never reverses it.
    order = kemeny(values + asserted * values[0].size).order
    return np.argsort(order, axis=1) + 1


def buckets_from(relations: Relations, n_jobs: int | None = None) -> Array:
    """Dense ranks (n, m), from 1."""
    parts = thread_map(lambda rows: bucket_by(relations._block(rows)), relations._chunks(), n_jobs)
    return np.vstack(parts)


def bucket_by(values: Array) -> Array:
    """Order the labels, and cut that order into the buckets of highest expected tau_x.

    `values`, (n, m, m), are the chances of strictly preceding. The labels are ordered by how many
    others they are expected not to follow.
    """
    followed = values.sum(axis=1) - np.einsum("kii->ki", values)
    # Rounding must not decide between labels that the relation treats alike.
    order = np.argsort(followed.round(12), axis=1, kind="stable")
    return _cut(np.require(values, float, ["C", "W"]), order)


@kernel
def _cut(values: Array, order: Array) -> Array:
    """Tying i with a later j changes the expected tau_x in proportion to 1 - 2 P[i, j]."""
    n, m = order.shape
    ranks = np.empty((n, m), np.int64)
    # For the first `end` labels: the best gain, and where the last bucket then begins.
    best, begins = np.zeros(m + 1), np.zeros(m + 1, np.int64)
    # The gain of a bucket from each place up to `end`.
    gains = np.empty(m)
    for k in range(n):
        for end in range(1, m + 1):
            last, added = order[k, end - 1], 0.0
            gains[end - 1], best[end], begins[end] = 0.0, best[end - 1], end - 1
            for begin in range(end - 2, -1, -1):
                added += 1.0 - 2.0 * values[k, order[k, begin], last]
                gains[begin] += added
                # Of equally good cuts, the one that claims no order is taken.
                if best[begin] + gains[begin] >= best[end] - 1e-12:
                    best[end], begins[end] = best[begin] + gains[begin], begin
        end, count = m, 0
        while end:
            for place in range(begins[end], end):
                ranks[k, order[k, place]] = count
            end, count = int(begins[end]), count + 1
        for label in range(m):
            ranks[k, label] = count - ranks[k, label]
    return ranks
