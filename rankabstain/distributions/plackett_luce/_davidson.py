"""Davidson's model, which extends Plackett-Luce's pairs by a third outcome, the tie.

With worths v and a parameter ν, the outcomes "i wins", "j wins" and "tie" have chances in the ratio
v_i : v_j : ν √(v_i v_j). It is a model of single pairs, and no distribution over rankings. For
log-worths u and the half gap h = (u_i - u_j) / 2, that ratio is exp(h) : exp(-h) : ν.

A row of parameters holds the m log-worths, and then log ν. In them the log-likelihood is concave.
"""

import math

import numpy as np

from rankabstain._newton import minimise
from rankabstain._runtime.kernels import bare_kernel, inner_kernel, kernel
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array
from rankabstain.distributions.plackett_luce._likelihood import merge_close

# Beyond this, log ν changes no probability and would overflow.
_LARGEST_LOG = 600.0


def fit_parameters(wins: Array, draws: Array, center: Array, prior: float, gain: float) -> Array:
    """Parameters (sets, m + 1) for counts (sets, m, m), by Newton's method.

    `prior` is the precision of a normal prior around `center`. A fit stops after a step that
    was expected to add less than `gain` to its log-likelihood.
    """

    def derivatives(sets: Array, parameters: Array) -> tuple[Array, Array, Array]:
        return penalised(wins, draws, sets, parameters, center, prior)

    start = np.tile(center, (len(wins), 1))
    with serial_blas():
        fitted = minimise(derivatives, start, gain)
    merge_close(fitted, 1e-10)
    return fitted


@kernel
def _chances(half_gap: float, nu: float) -> tuple[float, float, float]:
    """The chances that i wins, that j wins and that they tie."""
    return _chances_by_root(half_gap, math.exp(-abs(half_gap)), nu)


@inner_kernel
def _chances_by_root(half_gap: float, root: float, nu: float) -> tuple[float, float, float]:
    """The same, given ``root = exp(-abs(half_gap))``."""
    # Measured against the likelier win, nothing can overflow.
    likelier = 1.0 / (1.0 + root * (root + nu))
    rarer = likelier * root * root
    tied = likelier * root * nu
    i_wins = likelier if half_gap >= 0 else rarer
    j_wins = rarer if half_gap >= 0 else likelier
    return i_wins, j_wins, tied


@inner_kernel
def _of_pair(
    half_gap: float, root: float, log_nu: float, nu: float, won: float, lost: float, drawn: float
) -> tuple[float, float, float, float, float, float, float]:
    """The two parts of the loss of one pair's results, and its five derivatives.

    The loss is measured from the likeliest outcome, since huge counts would otherwise give huge
    terms that cancel. It is ``behind - count * log(1 - others)``, where `others` is the chance of
    the other outcomes. The derivatives are by the lead u_i - u_j, by log ν, twice by the lead, by
    both, and twice by log ν.
    """
    i_wins, j_wins, tied = _chances_by_root(half_gap, root, nu)
    decided = i_wins + j_wins
    count = won + lost + drawn

    top = max(abs(half_gap), log_nu)
    others = decided if top == log_nu else min(i_wins, j_wins) + tied
    # Without ν, a draw is half a win and half a loss, and their two gaps cancel.
    of_draw = log_nu if log_nu > -math.inf else 0.0
    behind = won * (top - half_gap) + lost * (top + half_gap) + drawn * (top - of_draw)

    pull = lost * (i_wins + tied / 2) - won * (j_wins + tied / 2) + drawn * (i_wins - j_wins) / 2
    tie_pull = (won + lost) * tied - drawn * decided
    # The second derivatives are the covariances of the outcome's sign and of its being a tie.
    of_lead = count * (4 * i_wins * j_wins + tied * decided) / 4
    of_both = count * (j_wins - i_wins) * tied / 2
    of_tie = count * tied * decided
    return behind, others, pull, tie_pull, of_lead, of_both, of_tie


def match_derivatives(
    leads: Array, outcome: Array, weights: Array, log_nu: float
) -> tuple[float, Array, Array]:
    """The loss of n matches, with the first (2, n) and second (3, n) derivatives of `_of_pair`.

    If log ν is minus infinity, the model is Bradley-Terry's.
    """
    # Numpy takes exponentials and logarithms several at a time, which a kernel cannot.
    roots = np.exp(-0.5 * abs(leads))
    results = np.empty((7, len(leads)))
    _of_matches(leads, roots, outcome, weights, log_nu, *results)
    behind, others = results[:2]
    return behind.sum() - weights @ np.log1p(-others), results[2:4], results[4:]


@bare_kernel
def _of_matches(
    leads: Array,
    roots: Array,
    outcome: Array,
    weights: Array,
    log_nu: float,
    behind: Array,
    others: Array,
    pull: Array,
    tie_pull: Array,
    of_lead: Array,
    of_both: Array,
    of_tie: Array,
) -> None:
    """Fill the last seven arrays with the results of `_of_pair` for each match."""
    nu = math.exp(min(log_nu, _LARGEST_LOG))
    for k in range(len(leads)):
        won = weights[k] * (outcome[k] == 1)
        lost = weights[k] * (outcome[k] == 0)
        drawn = weights[k] * (outcome[k] == 0.5)
        results = _of_pair(leads[k] / 2, roots[k], log_nu, nu, won, lost, drawn)
        behind[k], others[k], pull[k], tie_pull[k], of_lead[k], of_both[k], of_tie[k] = results


@kernel
def pairwise(parameters: Array) -> Array:
    """(n, m, m): the chance that i strictly precedes j, from (n, m + 1) parameters."""
    n = len(parameters)
    m = parameters.shape[1] - 1
    out = np.zeros((n, m, m))
    for row in range(n):
        u = parameters[row]
        nu = math.exp(min(parameters[row, m], _LARGEST_LOG))
        for i in range(m):
            for j in range(i):
                i_wins, j_wins, _ = _chances((u[i] - u[j]) / 2, nu)
                out[row, i, j] = i_wins
                out[row, j, i] = j_wins
    return out


@kernel
def penalised(
    wins: Array, draws: Array, sets: Array, parameters: Array, center: Array, prior: float
) -> tuple[Array, Array, Array]:
    """Minus the log-posterior of n of the sets, with its gradients and its Hessians.

    Row k of the (n, m + 1) `parameters` belongs to the counts ``wins[sets[k]]`` and
    ``draws[sets[k]]``. The results have the shapes (n,), (n, m + 1) and (n, m + 1, m + 1).
    """
    n = len(sets)
    m = len(center) - 1
    losses = np.zeros(n)
    gradients = np.zeros((n, m + 1))
    hessians = np.zeros((n, m + 1, m + 1))
    for k in range(n):
        q = sets[k]
        u = parameters[k]
        gradient = gradients[k]
        hessian = hessians[k]
        log_nu = u[m]
        nu = math.exp(min(log_nu, _LARGEST_LOG))
        for i in range(m):
            for j in range(i):
                won = wins[q, i, j]
                lost = wins[q, j, i]
                drawn = draws[q, i, j]
                count = won + lost + drawn
                if count == 0:
                    continue
                half_gap = (u[i] - u[j]) / 2
                root = math.exp(-abs(half_gap))
                results = _of_pair(half_gap, root, log_nu, nu, won, lost, drawn)
                behind, others, pull, tie_pull, of_lead, of_both, of_tie = results
                losses[k] += behind - count * math.log1p(-others)
                gradient[i] += pull
                gradient[j] -= pull
                gradient[m] += tie_pull
                hessian[i, i] += of_lead
                hessian[j, j] += of_lead
                hessian[i, j] = hessian[j, i] = -of_lead
                hessian[i, m] += of_both
                hessian[j, m] -= of_both
                hessian[m, m] += of_tie
        for i in range(m + 1):
            losses[k] += prior * (u[i] - center[i]) ** 2 / 2
            gradient[i] += prior * (u[i] - center[i])
            # The tiny share keeps the matrix invertible where huge counts swamp the prior.
            hessian[i, i] += prior + 1e-13 * hessian[i, i]
            hessian[m, i] = hessian[i, m]
    return losses, gradients, hessians


@kernel
def row_losses(
    first: Array,
    start: Array,
    items: Array,
    group_end: Array,
    weights: Array,
    parameters: Array,
    gradient: Array,
    ties_count: bool,
) -> float:
    """Minus the log-likelihood of each row's pairs under its own (n, m + 1) parameters, summed.

    The gradient is added to `gradient`. A chain of s labels holds s - 1 choices in s (s - 1) / 2
    pairs, so each pair counts 2 / s. Tied pairs are left out, unless `ties_count`.
    """
    m = parameters.shape[1] - 1
    loss = 0.0
    for row in range(len(parameters)):
        u = parameters[row]
        log_nu = min(parameters[row, m], _LARGEST_LOG)
        nu = math.exp(log_nu)
        for chain in range(first[row], first[row + 1]):
            begin = start[chain]
            end = start[chain + 1]
            weight = 2 * weights[row] / max(end - begin, 2)
            for s in range(begin, end):
                first_beaten = begin + group_end[s]
                first_partner = first_beaten
                if ties_count:
                    first_partner = s + 1
                for t in range(first_partner, end):
                    i = items[s]
                    j = items[t]
                    won = t >= first_beaten
                    half_gap = (u[i] - u[j]) / 2
                    i_wins, j_wins, _ = _chances(half_gap, nu)
                    # The logs of the weight of all three outcomes, and of the one that occurred.
                    log_total = abs(half_gap) - math.log(max(i_wins, j_wins))
                    log_outcome = log_nu
                    if won:
                        log_outcome = half_gap
                    loss += weight * (log_total - log_outcome)
                    pull = weight * (i_wins - j_wins - won) / 2
                    gradient[row, i] += pull
                    gradient[row, j] -= pull
                    gradient[row, m] += weight * (won - i_wins - j_wins)
    return loss


@kernel
def item_gradients(start: Array, items: Array, group_end: Array, u: Array) -> tuple[Array, Array]:
    """What each item adds to its chain's gradient: for its own log-worth, and for log ν.

    u is one row of parameters, and both results have the shape (items,).
    """
    of_worth = np.zeros(len(items))
    of_tie = np.zeros(len(items))
    nu = math.exp(min(u[-1], _LARGEST_LOG))
    for chain in range(len(start) - 1):
        for s in range(start[chain], start[chain + 1]):
            for t in range(s + 1, start[chain + 1]):
                won = t >= start[chain] + group_end[s]
                s_wins, t_wins, _ = _chances((u[items[s]] - u[items[t]]) / 2, nu)
                pull = (s_wins - t_wins - won) / 2
                of_worth[s] += pull
                of_worth[t] -= pull
                of_tie[s] += won - s_wins - t_wins
    return of_worth, of_tie
