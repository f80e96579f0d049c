"""How many pairs the orders of held-out rows assert, and get wrong, at each threshold."""

import math
from collections.abc import Iterator

import numpy as np

from rankabstain._data.targets import Targets
from rankabstain._relations.batches import Relations
from rankabstain._relations.closure import path_strengths
from rankabstain._relations.scoring import blocks, counts_above
from rankabstain._types import Array
from rankabstain.abstention import _bounds


def scored(relations: Relations, truth: Targets) -> Iterator[tuple[slice, Array, Array, Array]]:
    """Chunks of rows, their true and false pairs, and up to what threshold each is asserted."""
    for rows, true, false, values in blocks(truth, relations, len(_bounds.GRID)):
        yield rows, true, false, path_strengths(values)


def counts(relations: Relations, truth: Targets) -> Iterator[tuple[slice, Array, Array]]:
    """Chunks of rows with their wrong and their asserted known pairs, (rows, grid) each."""
    for rows, true, false, strengths in scored(relations, truth):
        wrong = counts_above(strengths, false, _bounds.GRID)
        yield rows, wrong, wrong + counts_above(strengths, true, _bounds.GRID)


def by_unit(relations: Relations, truth: Targets, units: Array) -> Iterator[Array]:
    """In chunks, (2, units, grid): the shares of all pairs that are wrong, and that are asserted.

    Each is the mean over a unit's rows. The rows must come sorted by their `units`.
    """
    units = np.unique(units, return_inverse=True)[1]
    sizes, unfinished = np.bincount(units) * math.comb(truth.m, 2), np.zeros((2, len(_bounds.GRID)))
    for rows, wrong, asserted in counts(relations, truth):
        own = units[rows]
        shares = np.array([wrong, asserted]) / sizes[own, None]
        means = np.add.reduceat(shares, np.unique(own, return_index=True)[1], axis=1)
        means[:, 0] += unfinished
        # Only a chunk's last unit can go on in the next.
        goes_on = rows.stop < len(units) and units[rows.stop] == own[-1]
        unfinished = means[:, -1] * goes_on
        yield means[:, : means.shape[1] - goes_on]
