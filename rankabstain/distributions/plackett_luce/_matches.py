"""The likelihood of matches, in which covariates may favour one side.

A match's *lead* is u_first - u_second + covariates · effects, and its chances are Davidson's for
that lead. The parameters are the m log-worths u, then the k effects, and last log ν if draws count.
A lead is linear in the first m + k of them, and its slopes are called the match's *terms*: 1 for
the first side, -1 for the second, and the covariates.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rankabstain._data.matches import MatchTargets
from rankabstain._runtime.kernels import bare_kernel, chunks, unsigned
from rankabstain._types import Array
from rankabstain.distributions.plackett_luce import _davidson
from rankabstain.distributions.plackett_luce._pooled import PooledLikelihood, cross_product

# What is computed for this many matches stays in the cache.
_MATCHES_AT_ONCE = 8192


class Games(NamedTuple):
    """Weighted matches among m labels.

    Attributes
    ----------
    m : int
    first, second, outcome, weights : ndarrays of shape (n,)
        Where the parameters have no log ν, an outcome of 0.5 is half a win and half a loss.
    covariates : ndarray of shape (n, k)
    """

    m: int
    first: Array
    second: Array
    outcome: Array
    weights: Array
    covariates: Array

    @property
    def n_terms(self) -> int:
        """The number of log-worths and effects together."""
        return self.m + self.covariates.shape[1]

    def take(self, rows: Array | slice) -> "Games":
        """These of the matches."""
        return Games(self.m, *(values[rows] for values in self[1:]))

    def derivatives(self, parameters: Array, scatter: bool = False) -> tuple[float, Array, Array]:
        """Minus the log-likelihood, with its gradient and its Hessian.

        With `scatter`, the sum of the outer products of the single matches' gradients takes the
        place of the Hessian. A weight then counts repeats.
        """
        loss = 0.0
        # The sums always have a place for log ν, which spares the kernel a case.
        gradient = np.zeros(self.n_terms + 1)
        half = np.zeros((self.n_terms + 1, self.n_terms + 1))
        for rows in chunks(len(self.outcome), 1, _MATCHES_AT_ONCE):
            games = self.take(rows)
            part, slopes, curvatures = games.by_lead(parameters)
            if scatter:
                curvatures = _outer_products(slopes, games.weights)
            loss += part
            _add_up(games.first, games.second, games.covariates, slopes, curvatures, gradient, half)
        size = len(parameters)
        return loss, gradient[:size], (half + half.T)[:size, :size]

    def by_lead(self, parameters: Array) -> tuple[float, Array, Array]:
        """The loss, and each match's derivatives as `_davidson.match_derivatives` gives them."""
        leads = parameters.take(self.first) - parameters.take(self.second)
        if self.n_terms > self.m:
            leads += self.covariates @ parameters[self.m : self.n_terms]
        log_nu = -np.inf
        if len(parameters) > self.n_terms:
            log_nu = parameters[-1]
        return _davidson.match_derivatives(leads, self.outcome, self.weights, log_nu)

    def variances_of_leads(self, covariance: Array) -> Array:
        """(n,), from the covariance (m + k, m + k) of the log-worths and the effects."""
        m = self.m
        own = covariance.diagonal()
        variances = own[self.first] + own[self.second] - 2 * covariance[self.first, self.second]
        with_effects = covariance[self.first, m:] - covariance[self.second, m:]
        per_covariate = 2 * with_effects + self.covariates @ covariance[m:, m:]
        return variances + (per_covariate * self.covariates).sum(axis=1)


class MatchLikelihood(PooledLikelihood):
    """A `PooledLikelihood` of matches. Its covariates (n, k) are finite, and of a size near 1."""

    def __init__(self, targets: MatchTargets, weights: Array, covariates: Array) -> None:
        super().__init__(targets, weights)
        self.n_effects = covariates.shape[1]
        self._rows = _games(targets, weights, covariates)

    @cached_property
    def _games(self) -> Games:
        """The matches, of which those that are alike in everything may be merged."""
        if self.n_effects:
            return self._rows
        return _games(self._distinct, self._repeats, np.empty((len(self._repeats), 0)))

    def derivatives(self, parameters: Array) -> tuple[float, Array, Array]:
        return self._games.derivatives(parameters)

    def hessian_of_rows(self, rows: Array, parameters: Array) -> Array:
        return self._rows.take(rows).derivatives(parameters)[2]

    def scatter(self, parameters: Array, groups: Array | None) -> Array:
        if groups is None:
            return self._games.derivatives(parameters, scatter=True)[2]
        games = self._rows
        by_lead, by_tie = games.by_lead(parameters)[1]
        count = groups.max() + 1
        shape = (count, games.m)
        of_worths = sparse.csr_array((by_lead, (groups, games.first)), shape)
        of_worths -= sparse.csr_array((by_lead, (groups, games.second)), shape)
        of_others = [np.bincount(groups, by_lead * column) for column in games.covariates.T]
        of_others.append(np.bincount(groups, by_tie))
        gradients = sparse.hstack([of_worths, sparse.csr_array(np.transpose(of_others))], "csr")
        return cross_product(gradients)[: len(parameters), : len(parameters)]

    def usual_covariates(self, first: Array, second: Array) -> Array:
        games = self._rows
        means = np.empty((len(first), self.n_effects))
        if not self.n_effects:
            return means
        m = games.m
        cells = games.first * np.int64(m) + games.second
        for k, column in enumerate(games.covariates.T):
            sums = np.bincount(cells, games.weights * column, m * m).reshape(m, m)
            # What favours the first side works against the second.
            means[:, k] = sums[first, second] - sums[second, first]
        return means / self.comparisons[first, second][:, None]


def _games(targets: Any, weights: Array, covariates: Array) -> Games:
    """The matches in the one kind of array for which the kernels are compiled."""
    matches = targets.matches
    first = np.ascontiguousarray(matches.first, np.int32)
    second = np.ascontiguousarray(matches.second, np.int32)
    outcome = np.ascontiguousarray(matches.outcome, float)
    return Games(targets.m, first, second, outcome, weights, np.ascontiguousarray(covariates))


def _outer_products(slopes: Array, repeats: Array) -> Array:
    """(3, n): the products of the (2, n) slopes of a single match, summed over its repeats."""
    single = slopes / np.where(repeats > 0, repeats, 1)
    return single[[0, 0, 1]] * slopes[[0, 1, 1]]


@bare_kernel
def _add_up(
    first: Array,
    second: Array,
    covariates: Array,
    slopes: Array,
    curvatures: Array,
    gradient: Array,
    half: Array,
) -> None:
    """Turn the matches' derivatives by their leads into those by the parameters, and add them.

    The Hessian is `half` plus its transpose. So each product is added once, and a square by half.
    """
    n, k = covariates.shape
    tie = unsigned(len(gradient) - 1)
    m = len(gradient) - 1 - k
    for row in range(n):
        i = unsigned(first[row])
        j = unsigned(second[row])
        slope = slopes[0, row]
        of_lead = curvatures[0, row]
        of_both = curvatures[1, row]
        gradient[i] += slope
        gradient[j] -= slope
        gradient[tie] += slopes[1, row]
        half[i, i] += of_lead / 2
        half[j, j] += of_lead / 2
        half[i, j] -= of_lead
        half[tie, i] += of_both
        half[tie, j] -= of_both
        half[tie, tie] += curvatures[2, row] / 2
        for a in range(k):
            effect = unsigned(m + a)
            value = covariates[row, a]
            weighted = of_lead * value
            gradient[effect] += slope * value
            half[effect, i] += weighted
            half[effect, j] -= weighted
            half[effect, tie] += of_both * value
            half[effect, effect] += weighted * value / 2
            for b in range(a):
                half[effect, unsigned(m + b)] += weighted * covariates[row, b]
