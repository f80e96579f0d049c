"""Davidson's model, which extends Plackett-Luce's pairs by a third outcome, the tie.

With worths v and a parameter ν, the outcomes "i wins", "j wins" and "tie" have chances in the ratio
v_i : v_j : ν √(v_i v_j). It is a model of single pairs, and no distribution over rankings. For
log-worths u and the half gap h = (u_i - u_j) / 2, that ratio is exp(h) : exp(-h) : ν.

A row of parameters holds the m log-worths, and then log ν. In them the log-likelihood is concave.
"""

import math

import numpy as np

from rankabstain._newton import minimise
from rankabstain._runtime.kernels import kernel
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
    # Measured against the likelier win, nothing can overflow.
    root = math.exp(-abs(half_gap))
    likelier = 1.0 / (1.0 + root * (root + nu))
    rarer = likelier * root * root
    tied = likelier * root * nu
    if half_gap >= 0:
        return likelier, rarer, tied
    return rarer, likelier, tied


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
                i_wins, j_wins, tied = _chances(half_gap, nu)

                # The loss is measured from the likeliest outcome, whose log-weight is `top`.
                # Otherwise huge counts would give huge terms that cancel.
                top = max(abs(half_gap), log_nu)
                tie_is_likeliest = top == log_nu
                other_outcomes = i_wins + j_wins if tie_is_likeliest else min(i_wins, j_wins) + tied
                losses[k] += (
                    won * (top - half_gap) + lost * (top + half_gap) + drawn * (top - log_nu)
                )
                losses[k] -= count * math.log1p(-other_outcomes)

                pull = lost * (i_wins + tied / 2) - won * (j_wins + tied / 2)
                pull += drawn * (i_wins - j_wins) / 2
                gradient[i] += pull
                gradient[j] -= pull
                gradient[m] += (won + lost) * tied - drawn * (i_wins + j_wins)

                # The Hessian holds the covariances of the outcome's sign and of its being a tie.
                of_sign = count * (4 * i_wins * j_wins + tied * (i_wins + j_wins)) / 4
                of_both = count * (i_wins - j_wins) * tied / 2
                hessian[i, i] += of_sign
                hessian[j, j] += of_sign
                hessian[i, j] = hessian[j, i] = -of_sign
                hessian[i, m] -= of_both
                hessian[j, m] += of_both
                hessian[m, m] += count * tied * (i_wins + j_wins)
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
