"""The rows that a search found for each query, and the weights with which they vote."""

from typing import NamedTuple

import numpy as np

from rankabstain._data.chains import Votes
from rankabstain._runtime.kernels import bare_kernel
from rankabstain._types import Array

# How a row's weight may fall with its distance. The kernel knows each way by its place here.
WEIGHTINGS = ("uniform", "distance", "dudani")
_INVERSE_DISTANCE = WEIGHTINGS.index("distance")
_DUDANI = WEIGHTINGS.index("dudani")
# Distances that differ by less than this share differ by rounding alone, and count as equal.
SAME_DISTANCE = 1e-9


class Neighborhoods(NamedTuple):
    """Query q's rows and their distances, nearest first, are at ``begin[q]:end[q]``."""

    begin: Array
    end: Array
    rows: Array
    distances: Array

    def votes(self, k: int, weighting: str, row_weights: Array) -> Votes:
        """Weigh the k nearest rows. Those as far as the k-th share what weight is left."""
        start = np.zeros(len(self.begin) + 1, np.int64)
        voters = np.empty(len(self.rows), np.int64)
        weights = np.empty(len(self.rows))
        _weigh(*self, k, WEIGHTINGS.index(weighting), row_weights, start, voters, weights)
        n_votes = start[-1]
        return Votes(start, voters[:n_votes], weights[:n_votes])


@bare_kernel
def _weigh(
    begin: Array,
    end: Array,
    rows: Array,
    distances: Array,
    k: int,
    weighting: int,
    row_weights: Array,
    start: Array,
    voters: Array,
    weights: Array,
) -> None:
    """Fill the `Votes` (start, voters, weights) from the `Neighborhoods` in the first arguments."""
    n_votes = 0
    for q in range(len(begin)):
        # The place of the k-th row, or of the last if there are fewer.
        last = end[q] - 1
        if begin[q] + k < end[q]:
            last = begin[q] + k - 1
        nearest = distances[begin[q]]
        farthest = distances[last]

        # The rows at tie_begin:tie_end are all as far as that one.
        tie_begin = last
        while tie_begin > begin[q] and distances[tie_begin - 1] >= farthest * (1 - SAME_DISTANCE):
            tie_begin -= 1
        tie_end = last + 1
        while tie_end < end[q] and distances[tie_end] <= farthest * (1 + SAME_DISTANCE):
            tie_end += 1

        for place in range(begin[q], tie_end):
            weight = 1.0
            if place >= tie_begin:
                weight = (last + 1 - tie_begin) / (tie_end - tie_begin)
            if weighting == _INVERSE_DISTANCE and distances[place] > 0:
                weight *= nearest / distances[place]
            # Dudani's weights would all be 0 if all rows were equally far, so those stay uniform.
            elif weighting == _DUDANI and tie_begin > begin[q]:
                weight = 0.0
                if place < tie_begin:
                    weight = (farthest - distances[place]) / (farthest - nearest)
            if weight > 0:
                voters[n_votes] = rows[place]
                weights[n_votes] = weight * row_weights[rows[place]]
                n_votes += 1
        start[q + 1] = n_votes
