"""The standard error of each difference, and whether the difference is established."""

from typing import NamedTuple

import numpy as np

from rankabstain._types import Array
from rankabstain.distributions import _Estimate, _PooledLikelihood
from rankabstain.leaderboards._critical import bonferroni, critical_value, errors_of_differences
from rankabstain.leaderboards._groups import effective_groups, thinly_linked

# With fewer degrees of freedom, a pair rests on a single group for all purposes.
_LEAST_FREEDOM = 0.5
# The share of the risk of a false assertion that is spent on `_routs`.
_SHARE_OF_ROUTS = 0.01


class Errors(NamedTuple):
    """How uncertain the log-worths are.

    Attributes
    ----------
    covariance, robust_covariance : ndarrays of shape (m, m)
        The model's own, and the sandwich.
    of_pairs : ndarray of shape (m, m)
        The standard error of u_i - u_j.
    established : ndarray of shape (m, m)
        True where the lead of i over j is beyond doubt, for all pairs at once.
    thin : ndarray of shape (m,)
        Marks the labels that only a few groups link to the others.
    """

    covariance: Array
    robust_covariance: Array
    of_pairs: Array
    established: Array
    thin: Array


def of_independent_rows(likelihood: _PooledLikelihood, fit: _Estimate, confidence: float) -> Errors:
    """The errors if every row, and every repeat of it, is a separate draw."""
    covariance = fit.covariance()
    robust = fit.sandwich(likelihood.scatter(fit.parameters, None))
    # The sandwich alone would trust a label with one game, and the model alone a wrong model.
    of_pairs = np.maximum(errors_of_differences(covariance), errors_of_differences(robust))

    # In the order of the worths, the simulation does not depend on that of the labels.
    best_first = np.argsort(-fit.log_worths, kind="stable")
    by_worth = np.ix_(best_first, best_first)
    risk = 1 - confidence
    factor = critical_value(
        covariance[by_worth], _joined(fit)[by_worth], 1 - risk * (1 - _SHARE_OF_ROUTS)
    )
    leads = _leads(fit)
    established = leads / factor > of_pairs
    established |= (leads > 0) & _routs(likelihood.wins, risk * _SHARE_OF_ROUTS)
    return Errors(covariance, robust, of_pairs, established, np.zeros(len(covariance), bool))


def _routs(wins: Array, risk: float) -> Array:
    """Boolean (m, m): i beat j so much more often than j beat i that this alone settles it.

    A standard error is widest where one side always wins, and so it can miss the plainest cases.
    Hoeffding's bound on a fair coin does not, and it needs no approximation.
    """
    decided = wins + wins.T
    tests = max(int(np.count_nonzero(decided)), 1)
    return wins - wins.T > np.sqrt(2 * decided * np.log(tests / risk))


def of_groups(
    likelihood: _PooledLikelihood, fit: _Estimate, confidence: float, groups: Array
) -> Errors:
    """The errors if the groups are separate draws, and the rows within one need not be."""
    covariance = fit.covariance()
    robust = fit.sandwich(likelihood.scatter(fit.parameters, groups))
    groups_of_pairs = effective_groups(likelihood, fit, groups)
    freedom = np.maximum(groups_of_pairs - 1, _LEAST_FREEDOM)

    # The scatter of G groups around their own fit is too small by the factor (G - 1) / G.
    robust_errors = errors_of_differences(robust) * np.sqrt(1 + 1 / freedom)
    of_pairs = np.maximum(errors_of_differences(covariance), robust_errors)
    count = int(np.count_nonzero(np.bincount(groups, likelihood.weights)))
    robust *= count / max(count - 1, 1)

    # Each pair's error is estimated from its own groups. So the pairs' tests are less alike than
    # the covariance says, and Bonferroni's rule is needed, which holds for any dependence.
    pairs = int(np.triu(_joined(fit), 1).sum())
    # Student's quantile is slow to compute, so pairs of nearly the same freedom share one.
    levels, level = np.unique(np.log(freedom).round(2), return_inverse=True)
    factors = bonferroni(pairs, confidence, np.exp(levels))[level].reshape(freedom.shape)
    factors[freedom == _LEAST_FREEDOM] = np.inf
    established = _leads(fit) / factors > of_pairs
    thin = thinly_linked(groups_of_pairs, _joined(fit))
    return Errors(covariance, robust, of_pairs, established, thin)


def _leads(fit: _Estimate) -> Array:
    u = fit.log_worths
    return u[:, None] - u


def _joined(fit: _Estimate) -> Array:
    return fit.parts[:, None] == fit.parts
