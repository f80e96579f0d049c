"""Davidson's model, which extends Plackett-Luce's pairs by a third outcome, the tie.

With worths v and a parameter ν, the outcomes "i wins", "j wins" and "tie" have chances in the ratio
v_i : v_j : ν √(v_i v_j). It is a model of single pairs, and no distribution over rankings.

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
    with serial_blas():
        fitted = minimise(
            lambda sets, trial: penalised(wins, draws, sets, trial, center, prior),
            np.tile(center, (len(wins), 1)),
            gain,
        )
    merge_close(fitted, 1e-10)
    return fitted


@kernel
def _chances(half_gap: float, tie: float) -> tuple[float, float, float]:
    """The chances that i wins, that j wins and that they tie, for half of u_i - u_j and for ν."""
    root = math.exp(-abs(half_gap))
    more = 1.0 / (1.0 + root * (root + tie))
    less, tied = more * root * root, more * root * tie
    return (more, less, tied) if half_gap >= 0 else (less, more, tied)


@kernel
def pairwise(parameters: Array) -> Array:
    """(n, m, m): the chance that i strictly precedes j."""
    n, m = len(parameters), parameters.shape[1] - 1
    out = np.zeros((n, m, m))
    for k in range(n):
        u, tie = parameters[k], math.exp(min(parameters[k, m], _LARGEST_LOG))
        for i in range(m):
            for j in range(i):
                out[k, i, j], out[k, j, i], _ = _chances((u[i] - u[j]) / 2, tie)
    return out


@kernel
def penalised(
    wins: Array, draws: Array, sets: Array, parameters: Array, center: Array, prior: float
) -> tuple[Array, Array, Array]:
    """Minus the log-posterior of each of these sets, with its gradient and its Hessian."""
    n, m = len(sets), len(center) - 1
    losses, gradient, hessian = np.zeros(n), np.zeros((n, m + 1)), np.zeros((n, m + 1, m + 1))
    for k in range(n):
        u, g, h, q = parameters[k], gradient[k], hessian[k], sets[k]
        tie = math.exp(min(u[m], _LARGEST_LOG))
        for i in range(m):
            for j in range(i):
                won, lost, drawn = wins[q, i, j], wins[q, j, i], draws[q, i, j]
                count, half_gap = won + lost + drawn, (u[i] - u[j]) / 2
                if count == 0:
                    continue
                first, second, tied = _chances(half_gap, tie)
                # Everything is measured from the likeliest outcome, or huge counts would cancel.
                top = max(abs(half_gap), u[m])
                rest = first + second if top == u[m] else min(first, second) + tied
                losses[k] += won * (top - half_gap) + lost * (top + half_gap) + drawn * (top - u[m])
                losses[k] -= count * math.log1p(-rest)
                pull = lost * (first + tied / 2) - won * (second + tied / 2)
                pull += drawn * (first - second) / 2
                g[i] += pull
                g[j] -= pull
                g[m] += (won + lost) * tied - drawn * (first + second)
                # The Hessian holds the covariances of the outcome's sign and of its being a tie.
                spread = count * (4 * first * second + tied * (first + second)) / 4
                shared = count * (first - second) * tied / 2
                h[i, i] += spread
                h[j, j] += spread
                h[i, j] = h[j, i] = -spread
                h[i, m] -= shared
                h[j, m] += shared
                h[m, m] += count * tied * (first + second)
        for i in range(m + 1):
            losses[k] += prior * (u[i] - center[i]) ** 2 / 2
            g[i] += prior * (u[i] - center[i])
            # The tiny share keeps the matrix invertible where huge counts swamp the prior.
            h[i, i] += prior + 1e-13 * h[i, i]
            h[m, i] = h[i, m]
    return losses, gradient, hessian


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
    """Minus the log-likelihood of each row's pairs under its own parameters, summed.

    The gradient is added to `gradient`. A chain of s labels holds s - 1 choices in s (s - 1) / 2
    pairs, so each pair counts 2 / s.
    """
    m, loss = parameters.shape[1] - 1, 0.0
    for k in range(len(parameters)):
        u, log_tie = parameters[k], min(parameters[k, m], _LARGEST_LOG)
        tie = math.exp(log_tie)
        for c in range(first[k], first[k + 1]):
            weight = 2 * weights[k] / max(start[c + 1] - start[c], 2)
            for s in range(start[c], start[c + 1]):
                for t in range(s + 1 if ties_count else start[c] + group_end[s], start[c + 1]):
                    i, j, won = items[s], items[t], t >= start[c] + group_end[s]
                    half_gap = (u[i] - u[j]) / 2
                    ahead, behind, _ = _chances(half_gap, tie)
                    log_total = abs(half_gap) - math.log(max(ahead, behind))
                    loss += weight * (log_total - (half_gap if won else log_tie))
                    pull = weight * (ahead - behind - won) / 2
                    gradient[k, i] += pull
                    gradient[k, j] -= pull
                    gradient[k, m] += weight * (won - ahead - behind)
    return loss


@kernel
def item_gradients(start: Array, items: Array, group_end: Array, u: Array) -> tuple[Array, Array]:
    """What each item adds to its chain's gradient: for its own log-worth, and for log ν."""
    of_worth, of_tie = np.zeros(len(items)), np.zeros(len(items))
    tie = math.exp(min(u[-1], _LARGEST_LOG))
    for c in range(len(start) - 1):
        for s in range(start[c], start[c + 1]):
            for t in range(s + 1, start[c + 1]):
                won = t >= start[c] + group_end[s]
                ahead, behind, _ = _chances((u[items[s]] - u[items[t]]) / 2, tie)
                of_worth[s] += (ahead - behind - won) / 2
                of_worth[t] -= (ahead - behind - won) / 2
                of_tie[s] += won - ahead - behind
    return of_worth, of_tie
