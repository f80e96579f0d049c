"""How the comparisons of each pair ended in the training rows: the classes to be learnt.

The pairs i < j are numbered in the order of `np.triu_indices`. Outcome 0 is a win of j, outcome 1 a
win of i, and outcome 2 a tie.
"""

from typing import NamedTuple

import numpy as np

from rankabstain._data.targets import Targets
from rankabstain._data.ties import Ties
from rankabstain._types import Array

SECOND_WINS = 0
FIRST_WINS = 1
_TIE = 2
_UNKNOWN = -1
# How many linear scores a classifier has, by the number of outcomes that occurred: none if there is
# nothing to tell apart, one for two outcomes, and else one for each. Saved files rely on this.
_SCORES_BY_OUTCOMES = np.array([0, 0, 1, 3])


class Observed(NamedTuple):
    """The outcomes of some pairs.

    Attributes
    ----------
    outcomes : ndarray of shape (pairs, n)
        Each row's outcome, which is negative if the row does not compare the pair.
    frequencies : ndarray of shape (pairs, outcomes)
        Each outcome's share of the weight, with one imaginary row that is shared evenly.
    seen : boolean ndarray of shape (pairs, outcomes)
        Whether the outcome occurred.
    """

    outcomes: Array
    frequencies: Array
    seen: Array


class PairOutcomes:
    """Reads the outcomes of a few pairs at a time, since those of all may not fit into memory."""

    def __init__(self, targets: Targets, weights: Array, ties: Ties) -> None:
        self.weights = weights
        self._targets = targets
        self._ties = ties
        self._first, self._second = np.triu_indices(targets.m, 1)
        self.n_pairs = len(self._first)

    def read(self, pairs: slice) -> Observed:
        """The outcomes of these pairs."""
        first = self._first[pairs]
        second = self._second[pairs]
        signs = self._targets.signs(first, second).T
        decided = np.where(signs > 0, FIRST_WINS, SECOND_WINS).astype(np.int8)
        undecided = np.where(self._targets.drawn(first, second).T, _TIE, _UNKNOWN).astype(np.int8)
        outcomes = np.ascontiguousarray(np.where(signs != 0, decided, undecided))

        possible = range(self._ties.outcomes)
        totals = np.column_stack([(outcomes == outcome) @ self.weights for outcome in possible])
        frequencies = (totals + self._ties.even_chance) / (totals.sum(axis=1, keepdims=True) + 1)
        return Observed(outcomes, frequencies, totals > 0)


def count_scores(seen: Array) -> Array:
    """(pairs,): how many linear scores each pair has, from the (pairs, outcomes) that were seen."""
    return _SCORES_BY_OUTCOMES[seen.sum(axis=1)]
