"""Whether some parts of a node's rows pull its model another way than the rest do.

A row's *score* is the gradient of its loss at the node's fit. If all rows share one model, the
scores of any part add up to about 0. Once the scores are whitened, the squared sums are χ².
"""

import math
from functools import cached_property

import numpy as np
from scipy import sparse

from rankabstain._types import Array
from rankabstain.rankers._tree._answers import Answers

# One surprising answer gives a direction a variance of about 1. With far less than that, the labels
# in question never met or always ended alike, and whitening would only magnify rounding.
_LEAST_VARIANCE = 0.01
# Beside the greatest variance, one that is this much smaller is rounding too.
_ROUNDING = 1e-11
# A cut's statistic cannot exceed the number of units, so with nearly as many directions no test
# could succeed. Each direction needs this many units. Those of the greatest variance are kept,
# since a difference between parts adds to the variance.
_UNITS_PER_DIRECTION = 4


class Scores:
    """The scores of a node's rows.

    Attributes
    ----------
    answers : Answers
    shares : ndarray of shape (n,)
        Each row's share of the evidence.
    """

    def __init__(self, answers: Answers, parameters: Array) -> None:
        self.answers = answers
        self.shares = answers.shares()
        gradients = answers.gradients(parameters)
        # The prior keeps the sum from being exactly 0.
        gradients -= np.outer(self.shares, gradients.sum(axis=0))
        # This makes the scores as large as they would be if an average row had the weight 1.
        self._raw = gradients * (answers.counts[answers.units].sum() / answers.weights.sum())

    @cached_property
    def by_units(self) -> Array:
        """(n, k): the rows' scores, whitened so that the units' outer products add up to I."""
        answers = self.answers
        return self._whitened(sums_by(answers.units, self._raw), answers.counts)

    @cached_property
    def by_rows(self) -> Array:
        """(n, k): the same, as if every row were a unit."""
        return self._whitened(self._raw, self.answers.counts[self.answers.units])

    def _whitened(self, totals: Array, counts: Array) -> Array:
        """The scores in the k directions in which the `totals` of `counts` units each do vary."""
        variances, directions = np.linalg.eigh(totals.T @ (totals / counts[:, None]))
        varies = variances > max(_LEAST_VARIANCE, _ROUNDING * variances[-1])
        varies[: -max(int(counts.sum() // _UNITS_PER_DIRECTION), 1)] = False
        return self._raw @ (directions[:, varies] / np.sqrt(variances[varies]))

    def robust_scale(self, whitened: Array, parts: Array) -> tuple[float, float]:
        """The factor and the degrees of freedom of the χ² that the statistic of these parts has.

        `parts` (n,) numbers each row's part. The plain test assumes that scores vary alike in all
        of them. That fails if a part has other labels, weights or numbers of answers, or holds a
        few outliers, or shares its units with another. So this takes the covariance V of the parts'
        sums from the units themselves, and matches its mean and variance as Satterthwaite did.
        """
        answers = self.answers
        k = whitened.shape[1]
        roots = np.sqrt(np.bincount(parts, self.shares))
        values = whitened / (roots[parts] * np.sqrt(answers.counts[answers.units]))[:, None]
        # A row for each unit, and k columns for each part.
        columns = parts[:, None] * k + np.arange(k)
        cells = (np.repeat(answers.units, k), columns.ravel())
        by_unit = sparse.csr_array((values.ravel(), cells), (len(answers.counts), len(roots) * k))
        if 4 * by_unit.nnz > math.prod(by_unit.shape):
            by_unit = by_unit.toarray()
        products = by_unit.T @ by_unit

        # The fit takes out what all parts have in common, so V is `products` without these k
        # directions. It may be large, and only the traces of V and of V² are needed.
        common = np.kron(roots[:, None], np.eye(k))
        across = products @ common
        within = common.T @ across
        trace = products.trace() - within.trace()
        of_square = (products * products).sum() - 2 * (across**2).sum() + (within**2).sum()
        if min(trace, of_square) < _ROUNDING:
            # Every unit pulls all parts alike, so the statistic is 0 on any scale.
            return 1.0, 1.0
        return of_square / trace, trace**2 / of_square


def sums_by(parts: Array, values: Array) -> Array:
    """(parts, k): the sums of the (n, k) values, by the number of each row's part."""
    return np.column_stack([np.bincount(parts, column) for column in values.T])


def statistics_of_cuts(sums: Array, shares: Array) -> Array:
    """(cuts,): χ² for two sides, from the (cuts, k) sums and the shares of the first."""
    return (sums**2).sum(axis=1) / np.maximum(shares * (1 - shares), _ROUNDING)
