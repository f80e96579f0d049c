"""The standard error of each difference, and whether the difference is established."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr

from rankabstain._types import Array
from rankabstain.distributions import _Estimate, _PooledLikelihood
from rankabstain.leaderboards._critical import critical_value, errors_of_differences, for_all_looks
from rankabstain.leaderboards._groups import effective_groups, thinly_linked

# With fewer degrees of freedom, a pair rests on a single group for all purposes.
_LEAST_FREEDOM = 0.5
# The share of the risk of a false assertion that is spent on `_routs`.
_SHARE_OF_ROUTS = 0.01
# The promise over many looks is sharpest for leads of about this size, in log-worth. It holds for
# any size, provided that this number never depends on the data.
_USUAL_LEAD = 1.0
# The same for `_routs`, in decided matches.
_USUAL_ROUT = 20


class Promise(NamedTuple):
    """The `confidence` that the user asked for, and this board's share of its `risk`."""

    confidence: float
    risk: float
    sequential: bool


class Errors(NamedTuple):
    """How uncertain the parameters are.

    Attributes
    ----------
    covariance, robust_covariance : ndarrays of shape (size, size)
        The model's own, and the sandwich.
    own : ndarray of shape (size,)
        The standard error of each.
    of_pairs : ndarray of shape (m, m)
        The standard error of u_i - u_j.
    established : ndarray of shape (m, m)
        True where the lead of i over j is beyond doubt, for all pairs at once.
    thin : ndarray of shape (m,)
        Marks the labels that only a few groups link to the others.
    """

    covariance: Array
    robust_covariance: Array
    own: Array
    of_pairs: Array
    established: Array
    thin: Array


def of_independent_rows(likelihood: _PooledLikelihood, fit: _Estimate, promise: Promise) -> Errors:
    """The errors if every row, and every repeat of it, is a separate draw."""
    m = len(fit.parts)
    covariance = fit.covariance()
    robust = fit.sandwich(likelihood.scatter(fit.parameters, None))
    # The sandwich alone would trust a label with one game, and the model alone a wrong model.
    own = _greatest_errors([covariance, robust])
    of_pairs = _greatest_errors_of_pairs([covariance, robust], m)

    risk = promise.risk * (1 - _SHARE_OF_ROUTS)
    factors: Array | float
    if promise.sequential:
        factors = _factors_for_all_looks(of_pairs, risk / _count_pairs(fit))
    else:
        # In the order of the worths, the simulation does not depend on that of the labels.
        best_first = np.argsort(-fit.log_worths, kind="stable")
        by_worth = np.ix_(best_first, best_first)
        factors = critical_value(covariance[by_worth], _joined(fit)[by_worth], 1 - risk)
    leads = _leads(fit)
    established = leads / factors > of_pairs
    # With covariates, a rout may be their work and not the label's.
    if not likelihood.n_effects:
        routs = _routs(likelihood.wins, promise.risk * _SHARE_OF_ROUTS, promise.sequential)
        established |= (leads > 0) & routs
    return Errors(covariance, robust, own, of_pairs, established, np.zeros(m, bool))


def _routs(wins: Array, risk: float, sequential: bool) -> Array:
    """Boolean (m, m): i beat j so much more often than j beat i that this alone settles it.

    A standard error is widest where one side always wins, and so it can miss the plainest cases.
    Hoeffding's bound on a fair coin does not, and it needs no approximation.
    """
    decided = wins + wins.T
    pairs = max(np.count_nonzero(decided) / 2, 1)
    if sequential:
        # Any pair may still meet, so all of them get their share.
        pairs = math.comb(len(wins), 2)
        factors = for_all_looks(decided / _USUAL_ROUT, risk / pairs)
        return (wins - wins.T) / factors > np.sqrt(decided)
    return wins - wins.T > np.sqrt(2 * decided * np.log(2 * pairs / risk))


def of_groups(
    likelihood: _PooledLikelihood, fit: _Estimate, promise: Promise, kinds: list[Array]
) -> Errors:
    """The errors if rows depend on each other only where they share a group of one of the kinds."""
    m = len(fit.parts)
    covariance = fit.covariance()
    sandwiches = [fit.sandwich(likelihood.scatter(fit.parameters, groups)) for groups in kinds]
    counts = [int(np.count_nonzero(np.bincount(groups, likelihood.weights))) for groups in kinds]
    if len(kinds) == 2:
        # The sum of both counts twice the rows that share both groups. What is left after taking
        # those off can be too small by chance, so each kind's own errors stay as a floor.
        cells = pd.factorize(kinds[0] * (kinds[1].max() + 1) + kinds[1])[0]
        twice = fit.sandwich(likelihood.scatter(fit.parameters, cells))
        sandwiches.append(sandwiches[0] + sandwiches[1] - twice)
        counts.append(min(counts))
    groups_of_pairs = np.min([effective_groups(likelihood, fit, kind) for kind in kinds], axis=0)
    freedom = np.maximum(groups_of_pairs - 1, _LEAST_FREEDOM)

    # The scatter of G groups around their own fit is too small by the factor (G - 1) / G.
    robust_errors = _greatest_errors_of_pairs(sandwiches, m) * np.sqrt(1 + 1 / freedom)
    of_pairs = np.maximum(_greatest_errors_of_pairs([covariance], m), robust_errors)
    for sandwich, count in zip(sandwiches, counts, strict=True):
        sandwich *= count / max(count - 1, 1)
    own = _greatest_errors([covariance, *sandwiches])
    robust = sandwiches[-1]
    if len(kinds) == 2:
        robust = _without_negative_variances(robust, m)

    # Each pair's error is estimated from its own groups. So the pairs' tests are less alike than
    # the covariance says, and Bonferroni's rule is needed, which holds for any dependence.
    risk_of_pair = promise.risk / _count_pairs(fit)
    factors = np.full((m, m), -ndtri(risk_of_pair / 2))
    if promise.sequential:
        factors = _factors_for_all_looks(of_pairs, risk_of_pair)
    established = _beyond_student(_leads(fit), of_pairs, factors, freedom)
    thin = thinly_linked(groups_of_pairs, _joined(fit))
    return Errors(covariance, robust, own, of_pairs, established, thin)


def _beyond_student(leads: Array, errors: Array, factors: Array, freedom: Array) -> Array:
    """Boolean (m, m): under Student's t, the lead is rarer than its factor is under the normal."""
    # Student's tails are the heavier ones, and slow to compute. So the normal rule is tried first.
    beyond = (leads / factors > errors) & (errors > 0) & (freedom > _LEAST_FREEDOM)
    tails = stdtr(freedom[beyond], -leads[beyond] / errors[beyond])
    beyond[beyond] = tails < ndtr(-factors[beyond])
    return beyond


def _factors_for_all_looks(of_pairs: Array, risk_of_pair: float) -> Array:
    """(m, m). Each pair's clock is its own precision, so that a newcomer starts from nothing."""
    precisions = np.zeros(of_pairs.shape)
    np.divide(_USUAL_LEAD**2, of_pairs**2, precisions, where=of_pairs**2 > 0)
    return for_all_looks(precisions, risk_of_pair)


def _greatest_errors(covariances: list[Array]) -> Array:
    """(size,): each parameter's standard error by the covariance that gives the greatest."""
    return np.sqrt(np.max([covariance.diagonal() for covariance in covariances], axis=0))


def _greatest_errors_of_pairs(covariances: list[Array], m: int) -> Array:
    """(m, m): the same for the differences of the log-worths."""
    errors = (errors_of_differences(covariance[:m, :m]) for covariance in covariances)
    return reduce(np.maximum, errors)


def _without_negative_variances(covariance: Array, m: int) -> Array:
    """The nearest true covariance of the log-worths. A difference of sandwiches may be none."""
    variances, axes = np.linalg.eigh(covariance[:m, :m])
    repaired = covariance.copy()
    repaired[:m, :m] = (axes * variances.clip(min=0)) @ axes.T
    return repaired


def _count_pairs(fit: _Estimate) -> int:
    """How many pairs of labels a chain of comparisons joins."""
    return sum(math.comb(size, 2) for size in np.bincount(fit.parts).tolist())


def _leads(fit: _Estimate) -> Array:
    u = fit.log_worths
    return u[:, None] - u


def _joined(fit: _Estimate) -> Array:
    return fit.parts[:, None] == fit.parts
