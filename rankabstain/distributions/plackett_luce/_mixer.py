"""EM for a mixture of Plackett-Luce models.

One pass over the rows serves the E-step and the M-step of all components. The M-step is one of
Hunter's minorise-maximise steps, which needs no Hessian: it moves each log-worth toward the value
at which the label is expected to win as many draws as it did.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax, wrightomega

from rankabstain._data.targets import Targets
from rankabstain._runtime.kernels import kernel, unsigned
from rankabstain._types import Array
from rankabstain.distributions._family import Mixed, Mixer
from rankabstain.distributions.plackett_luce._likelihood import merge_close
from rankabstain.distributions.plackett_luce._model import PlackettLuce

# That of `PlackettLuce.fit`, so that one component is the same model.
_PRIOR = 0.1


class _Sums(NamedTuple):
    """The result of a pass over the rows, in which a component counts each row by its membership.

    Attributes
    ----------
    log_likelihood : float
    rows : (k,)
        The weight of each component's rows.
    wins, expected_wins : (k, m)
        How many draws each label won, and how many the present log-worths expect.
    """

    log_likelihood: float
    rows: Array
    wins: Array
    expected_wins: Array


class PlackettLuceMixer(Mixer):
    """EM on these rows, which may be of any kind."""

    def __init__(self, targets: Targets, weights: Array) -> None:
        self.targets = targets
        self.weights = weights

    def penalty(self, rows: float) -> float:
        # A component has a share and m - 1 free log-worths.
        return self.targets.m * math.log(rows) / 2

    def start(self, memberships: Array) -> Mixed:
        k = memberships.shape[1]
        u = np.zeros((k, self.targets.m))
        # One step from equal worths goes only some of the way, so two are taken.
        for _ in range(2):
            state = self._maximised(u, self._sums(np.ones(k), u, memberships))
            u = state.components.log_worths
        return state

    def step(self, state: Mixed) -> tuple[float, Mixed]:
        u = state.components.log_worths
        sums = self._sums(state.shares, u)
        return sums.log_likelihood, self._maximised(u, sums)

    def polish(self, state: Mixed, gain: float) -> tuple[float, Mixed]:
        """EM crawls near the optimum, so L-BFGS goes on from there, with the same sums."""
        total_weight = self.weights.sum()
        # A component's parameters are the log of its share, and then its log-worths.
        start = np.column_stack([np.log(state.shares + 1e-300), state.components.log_worths])
        at_start = self._sums(state.shares, start[:, 1:])
        # The search moves them in these units, in which all have about the same curvature.
        units = 1 / np.sqrt(np.column_stack([at_start.rows, at_start.wins]) + 1)

        def shares_and_log_worths(moves: Array) -> tuple[Array, Array]:
            parameters = start + moves.reshape(start.shape) * units
            return softmax(parameters[:, 0]), parameters[:, 1:]

        def loss_and_gradient(moves: Array) -> tuple[float, Array]:
            shares, u = shares_and_log_worths(moves)
            sums = self._sums(shares, u)
            loss = _PRIOR * (u**2).sum() / 2 - sums.log_likelihood
            of_shares = total_weight * shares - sums.rows
            of_log_worths = sums.expected_wins - sums.wins + _PRIOR * u
            gradient = np.column_stack([of_shares, of_log_worths]) * units
            return loss, gradient.ravel()

        options = {"maxiter": 500, "ftol": gain / total_weight / 100, "maxcor": 30}
        no_moves = np.zeros(start.size)
        result = minimize(loss_and_gradient, no_moves, jac=True, method="L-BFGS-B", options=options)
        shares, u = shares_and_log_worths(result.x)
        # The copy is C-ordered, as kernels need.
        u = u.copy()
        merge_close(u, 1e-10)
        components = PlackettLuce._of(u, self.targets.labels)
        return self._sums(shares, u).log_likelihood, Mixed(shares, components)

    def _sums(self, shares: Array, u: Array, memberships: Array | None = None) -> _Sums:
        """One pass over the rows, for (k,) shares and (k, m) log-worths.

        The (n, k) memberships are those of the E-step, unless they are given.
        """
        if memberships is None:
            memberships = np.empty((0, len(u)))
        # The floor keeps every worth above 0.
        worths = np.exp(np.maximum(u - u.max(axis=1, keepdims=True), -600)).T.copy()
        log_likelihood, rows, wins, exposure = _sum_rows(
            *self.targets.chains, self.weights, shares, worths, memberships
        )
        return _Sums(log_likelihood, rows, wins.T, (exposure * worths).T)

    def _maximised(self, u: Array, sums: _Sums) -> Mixed:
        """The M-step, from the (k, m) log-worths u at which the sums were made."""
        # Each new log-worth x solves wins = expected wins · exp(x - u) + prior · x. With
        # y = wins / prior - x this is y + log y = a constant, which Wright's omega function solves.
        scaled_wins = sums.wins / _PRIOR
        y = wrightomega(np.log(sums.expected_wins / _PRIOR + 1e-300) + scaled_wins - u)
        components = PlackettLuce._of(scaled_wins - y, self.targets.labels)
        return Mixed(sums.rows / sums.rows.sum(), components)


@kernel
def _sum_rows(
    first: Array,
    start: Array,
    items: Array,
    group_end: Array,
    weights: Array,
    shares: Array,
    worths: Array,
    fixed_memberships: Array,
) -> tuple[float, Array, Array, Array]:
    """The log-likelihood, and each component's sums over the rows, weighted by their memberships.

    Each row is read backward for its chance under every component, which gives its memberships, and
    then forward for the sums. Draws and Efron's rule for ties are as in `_likelihood.py`. The
    components are the last axis of every array, so that vector instructions serve them together.

    Parameters
    ----------
    shares : (k,)
    worths : (m, k)
    fixed_memberships : (n, k), or empty
        If there are any, they are used in place of those that are computed.

    Returns
    -------
    log_likelihood : float
    rows : (k,)
    wins : (m, k)
    exposure : (m, k)
        The sum of 1 / (the worth that is left) over the draws that the label takes part in.
    """
    m, k = worths.shape
    log_likelihood = 0.0
    rows = np.zeros(k)
    wins = np.zeros((m, k))
    exposure = np.zeros((m, k))

    most_items = 0
    for row in range(len(weights)):
        most_items = max(most_items, start[first[row + 1]] - start[first[row]])
    # For the draw of each item of the present row: 1 / (the worth that is left).
    inverses = np.empty((most_items, k))
    joint = np.empty(k)
    membership = np.empty(k)
    later_worth = np.empty(k)
    group_worth = np.empty(k)
    inverse_sum = np.empty(k)
    group_inverse_sum = np.empty(k)

    for row in range(len(weights)):
        first_item = start[first[row]]
        # Backward. The chance of a component together with the row is `joint` · exp(`log_scale`).
        log_scale = 0.0
        n_draws = 0
        for c in range(k):
            joint[c] = shares[c]
        for chain in range(first[row], first[row + 1]):
            chain_begin = start[chain]
            chain_end = start[chain + 1]
            for c in range(k):
                later_worth[c] = 0.0
            # The present tie group holds the items from `begin` up to `end`.
            end = chain_end
            while end > chain_begin:
                begin = end - 1
                while begin > chain_begin and chain_begin + group_end[unsigned(begin - 1)] == end:
                    begin -= 1
                for c in range(k):
                    group_worth[c] = 0.0
                for s in range(begin, end):
                    j = items[unsigned(s)]
                    for c in range(k):
                        group_worth[c] += worths[j, c]
                # The last group is not drawn.
                if end < chain_end:
                    for s in range(begin, end):
                        j = items[unsigned(s)]
                        draw = unsigned(s - first_item)
                        remaining = (end - s) / (end - begin)
                        for c in range(k):
                            inverses[draw, c] = 1.0 / (later_worth[c] + remaining * group_worth[c])
                            joint[c] *= worths[j, c] * inverses[draw, c]
                        n_draws += 1
                        # Rescale now and then, since a long product would underflow.
                        if n_draws % 8 == 0:
                            largest = 1e-300
                            for c in range(k):
                                largest = max(largest, joint[c])
                            for c in range(k):
                                joint[c] /= largest
                            log_scale += math.log(largest)
                for c in range(k):
                    later_worth[c] += group_worth[c]
                end = begin

        # The row's memberships, times its weight.
        total = 1e-300
        for c in range(k):
            total += joint[c]
        log_likelihood += weights[row] * (log_scale + math.log(total))
        for c in range(k):
            if len(fixed_memberships):
                membership[c] = weights[row] * fixed_memberships[row, c]
            else:
                membership[c] = weights[row] * (joint[c] / total)
            rows[c] += membership[c]

        # Forward. A label takes part in all earlier draws, and partly in those of its own group.
        for chain in range(first[row], first[row + 1]):
            chain_begin = start[chain]
            chain_end = start[chain + 1]
            for c in range(k):
                inverse_sum[c] = 0.0
            begin = chain_begin
            while begin < chain_end:
                end = chain_begin + group_end[unsigned(begin)]
                for c in range(k):
                    group_inverse_sum[c] = inverse_sum[c]
                if end < chain_end:
                    for s in range(begin, end):
                        j = items[unsigned(s)]
                        draw = unsigned(s - first_item)
                        remaining = (end - s) / (end - begin)
                        for c in range(k):
                            weighted_inverse = membership[c] * inverses[draw, c]
                            inverse_sum[c] += weighted_inverse
                            group_inverse_sum[c] += remaining * weighted_inverse
                            wins[j, c] += membership[c]
                for s in range(begin, end):
                    j = items[unsigned(s)]
                    for c in range(k):
                        exposure[j, c] += group_inverse_sum[c]
                begin = end
    return log_likelihood, rows, wins, exposure
