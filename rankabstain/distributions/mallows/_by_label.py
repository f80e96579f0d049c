"""From probabilities in the centre's coordinates to those of the labels.

A distance gives its probabilities for the positions of a centre without ties. Here they are handed
to the labels that stand at those positions. Tied labels form a block of positions, and get its
mean. In every centre, tied labels share their lowest rank.
"""

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, kernel, unsigned
from rankabstain._types import Array


def pairwise_by_label(
    marginals: Array, cells: Array, centers: Array, theta: Array, marks: Array, monotone: bool
) -> Array:
    """The (n, m, m) relation, from `marginals` (n, cells), `centers` (n, m) and θ (n,).

    The disputed pairs, which `marks` (n, bytes) holds as bits, get 1/2.

    If the true marginals are `monotone`, these are made to grow with the gap, whatever rounding or
    sampling did to them. That makes every threshold transitive.
    """
    n, m = centers.shape
    out = np.empty((n, m, m))
    between_blocks = np.empty((m, m))
    block_at = np.empty(m, np.uint64)
    block_start = np.empty(m + 1, np.uint64)
    block_of_label = np.empty(m, np.uint64)
    room = between_blocks, block_at, block_start, block_of_label
    _fill_pairwise(marginals, cells, centers, theta, marks, monotone, out, *room)
    return out


@bare_kernel
def _fill_pairwise(
    marginals: Array,
    cells: Array,
    centers: Array,
    theta: Array,
    marks: Array,
    monotone: bool,
    out: Array,
    between_blocks: Array,
    block_at: Array,
    block_start: Array,
    block_of_label: Array,
) -> None:
    """Fill `out`. The arrays after it are room to work in, for one model at a time."""
    n, m = centers.shape
    for row in range(n):
        # Mark the positions at which a block begins, and then number those blocks.
        for a in range(m):
            block_at[a] = 0
        for j in range(m):
            block_at[int(centers[row, j]) - 1] = 1
        n_blocks = 0
        for a in range(m):
            if block_at[a]:
                block_start[n_blocks] = a
                block_at[a] = n_blocks
                n_blocks += 1
        block_start[n_blocks] = m

        # The chance that block s precedes block t. In this order, narrower gaps are done first.
        own_theta = theta[row]
        for step in range(n_blocks):
            s = unsigned(n_blocks - 1 - step)
            next_block = s + unsigned(1)
            between_blocks[s, s] = 0.5
            previous = 0.5
            for t in range(next_block, unsigned(n_blocks)):
                if n_blocks == m:
                    chance = marginals[row, cells[s, t]]
                else:
                    end_of_t = block_start[t + unsigned(1)]
                    chance = 0.0
                    for a in range(block_start[s], block_start[next_block]):
                        for b in range(block_start[t], end_of_t):
                            chance += marginals[row, cells[a, b]]
                    size_of_s = block_start[next_block] - block_start[s]
                    size_of_t = end_of_t - block_start[t]
                    chance /= size_of_s * size_of_t
                # Where the true value is exactly 1/2 or 1, rounding must not move it.
                if own_theta == 0:
                    chance = 0.5
                elif own_theta == np.inf:
                    chance = 1.0
                if monotone:
                    chance = max(chance, between_blocks[next_block, t], previous)
                elif abs(chance - 0.5) < 1e-13:
                    chance = 0.5
                previous = min(1.0, chance)
                between_blocks[s, t] = previous
                between_blocks[t, s] = 1.0 - previous

        for j in range(m):
            block_of_label[j] = block_at[int(centers[row, j]) - 1]
        for i in range(m):
            own_block = block_of_label[i]
            for j in range(m):
                out[row, i, j] = between_blocks[own_block, block_of_label[j]]
            out[row, i, i] = 0.0

        for byte in range(marks.shape[1]):
            if marks[row, byte]:
                for bit in range(8):
                    if marks[row, byte] & (128 >> bit):
                        pair = 8 * byte + bit
                        out[row, pair // m, pair % m] = 0.5


@kernel
def positions_by_label(tables: Array, table_of_row: Array, centers: Array) -> Array:
    """(n, m, m): the chance of each label at each position, from (distinct θ, m, m) `tables`."""
    n, m = centers.shape
    out = np.zeros((n, m, m))
    for row in range(n):
        for j in range(m):
            block_start = int(centers[row, j]) - 1
            block_size = 0
            for i in range(m):
                block_size += centers[row, i] == centers[row, j]
            for a in range(block_start, block_start + block_size):
                for position in range(m):
                    out[row, j, position] += tables[table_of_row[row], a, position] / block_size
    return out
