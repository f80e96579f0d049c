"""How many pairs the orders of held-out rows assert, and get wrong, at each threshold."""

import math
from collections.abc import Iterator

import numpy as np

from rankabstain._data.targets import Targets
from rankabstain._relations.batches import Relations
from rankabstain._relations.closure import path_strengths
from rankabstain._relations.scoring import blocks, counts_above
from rankabstain._types import Array
from rankabstain.abstention._bounds import THRESHOLDS

# A threshold that keeps less than this share of the assertions can be faultless by luck.
_LEAST_KEPT = 0.02


def with_strengths(
    relations: Relations, truth: Targets
) -> Iterator[tuple[slice, Array, Array, Array]]:
    """Chunks of rows, with their true pairs, false pairs and strengths, each (rows, m, m).

    A pair is asserted at every threshold below its strength.
    """
    for rows, true, false, values in blocks(truth, relations, len(THRESHOLDS)):
        yield rows, true, false, truth.only_counted(path_strengths(values), rows)


def counts_by_row(relations: Relations, truth: Targets) -> Iterator[tuple[slice, Array, Array]]:
    """Chunks of rows, with their numbers of wrong and of asserted known pairs, (rows, grid)."""
    for rows, true, false, strengths in with_strengths(relations, truth):
        wrong = counts_above(strengths, false, THRESHOLDS)
        right = counts_above(strengths, true, THRESHOLDS)
        yield rows, wrong, wrong + right


def shares_by_unit(relations: Relations, truth: Targets, units: Array) -> Iterator[Array]:
    """In chunks, (2, units, grid): the shares of all pairs that are wrong, and that are asserted.

    Each is the mean over a unit's rows. The rows must come sorted by their `units`, which are
    numbered from 0.
    """
    pairs_per_unit = np.bincount(units) * math.comb(truth.m, 2)
    # A chunk's last unit may go on in the next chunk. What it has so far is then carried over.
    carried = np.zeros((2, len(THRESHOLDS)))
    for rows, wrong, asserted in counts_by_row(relations, truth):
        chunk_units = units[rows]
        row_shares = np.array([wrong, asserted]) / pairs_per_unit[chunk_units, None]
        unit_starts = np.unique(chunk_units, return_index=True)[1]
        shares = np.add.reduceat(row_shares, unit_starts, axis=1)
        shares[:, 0] += carried
        if rows.stop < len(units) and units[rows.stop] == chunk_units[-1]:
            carried = shares[:, -1]
            yield shares[:, :-1]
        else:
            carried = np.zeros_like(carried)
            yield shares


class Totals:
    """The wrong and the asserted pairs at each threshold, (grid,), summed over rows or units."""

    def __init__(self) -> None:
        self.wrong = np.zeros(len(THRESHOLDS))
        self.asserted = np.zeros(len(THRESHOLDS))

    def add(self, wrong: Array, asserted: Array) -> None:
        """Add some rows or units; both arrays have the shape (rows, grid)."""
        self.wrong += wrong.sum(axis=0)
        self.asserted += asserted.sum(axis=0)

    def least_error(self) -> float:
        """The least share of wrong pairs at any threshold. NaN if none asserts anything."""
        asserts_enough = self.asserted > _LEAST_KEPT * self.asserted.max()
        if not asserts_enough.any():
            return math.nan
        errors = self.wrong[asserts_enough] / self.asserted[asserts_enough]
        return float(errors.min())
