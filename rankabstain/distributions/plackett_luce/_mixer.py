"""EM for a mixture of Plackett-Luce models.

One pass over the rows serves the E-step and the M-step of all components. The M-step is one of
Hunter's minorise-maximise steps, which needs no Hessian.
"""

import math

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


class PlackettLuceMixer(Mixer):
    def __init__(self, targets: Targets, weights: Array) -> None:
        self.targets, self.weights = targets, weights

    def penalty(self, rows: float) -> float:
        return self.targets.m * math.log(rows) / 2

    def _pass(
        self, shares: Array, u: Array, given: Array | None = None
    ) -> tuple[float, Array, Array, Array]:
        """The log-likelihood, and each component's rows (k,), wins and expected wins (k, m)."""
        worths = np.exp(np.maximum(u - u.max(axis=1, keepdims=True), -600)).T.copy()
        memberships = np.empty((0, len(u))) if given is None else given
        value, rows, wins, exposure = _expect(
            *self.targets.chains, self.weights, shares, worths, memberships
        )
        return value, rows, wins.T, (exposure * worths).T

    def _maximised(self, u: Array, rows: Array, wins: Array, expected: Array) -> Mixed:
        # Each new log-worth x solves wins = expected · exp(x - u) + prior · x.
        free = wins / _PRIOR
        pull = wrightomega(np.log(expected / _PRIOR + 1e-300) + free - u)
        return Mixed(rows / rows.sum(), PlackettLuce._of(free - pull, self.targets.labels))

    def start(self, memberships: Array) -> Mixed:
        u = np.zeros((memberships.shape[1], self.targets.m))
        for _ in range(2):
            state = self._maximised(u, *self._pass(np.ones(len(u)), u, memberships)[1:])
            u = state.components.log_worths
        return state

    def step(self, state: Mixed) -> tuple[float, Mixed]:
        u = state.components.log_worths
        value, *sums = self._pass(state.shares, u)
        return value, self._maximised(u, *sums)

    def polish(self, state: Mixed, gain: float) -> tuple[float, Mixed]:
        """EM crawls near the optimum, so L-BFGS goes on from there, with the same sums."""
        start = np.column_stack([np.log(state.shares + 1e-300), state.components.log_worths])
        _, rows, wins, _ = self._pass(state.shares, start[:, 1:])
        # In these units, every parameter has about the same curvature.
        scale, total = 1 / np.sqrt(np.column_stack([rows, wins]) + 1), self.weights.sum()

        def unpacked(z: Array) -> tuple[Array, Array]:
            parameters = start + z.reshape(start.shape) * scale
            return softmax(parameters[:, 0]), parameters[:, 1:]

        def loss(z: Array) -> tuple[float, Array]:
            shares, u = unpacked(z)
            value, rows, wins, expected = self._pass(shares, u)
            slopes = np.column_stack([total * shares - rows, expected - wins + _PRIOR * u])
            return _PRIOR * (u**2).sum() / 2 - value, (slopes * scale).ravel()

        options = {"maxiter": 500, "ftol": gain / total / 100, "maxcor": 30}
        zeros = np.zeros(start.size)
        shares, u = unpacked(minimize(loss, zeros, jac=True, method="L-BFGS-B", options=options).x)
        merge_close(u := u.copy(), 1e-10)
        return self._pass(shares, u)[0], Mixed(shares, PlackettLuce._of(u, self.targets.labels))


@kernel
def _expect(
    first: Array,
    start: Array,
    items: Array,
    group_end: Array,
    weights: Array,
    shares: Array,
    worths: Array,
    given: Array,
) -> tuple[float, Array, Array, Array]:
    """The log-likelihood, and each component's sums over the rows, weighted by their memberships.

    The sums are of the rows (k,), of each label's wins (m, k), and of 1 / (the worth that is left)
    over the stages that the label takes part in (m, k). Tied labels follow Efron's rule. If `given`
    has rows, they are the memberships.
    """
    m, k = worths.shape
    longest = 0
    for row in range(len(weights)):
        longest = max(longest, start[first[row + 1]] - start[first[row]])
    # For the stage at which each item of a row is drawn: 1 / (the worth that is left).
    inverse = np.empty((longest, k))
    chance, left, tied, reach = np.empty(k), np.empty(k), np.empty(k), np.empty(k)
    rows, wins, exposure, value = np.zeros(k), np.zeros((m, k)), np.zeros((m, k)), 0.0
    for row in range(len(weights)):
        origin, log_scale, stages = start[first[row]], 0.0, 0
        for c in range(k):
            chance[c] = shares[c]
        for chain in range(first[row], first[row + 1]):
            low, high = start[chain], start[chain + 1]
            for c in range(k):
                left[c] = 0.0
            end = high
            while end > low:
                t = end - 1
                while t > low and low + group_end[unsigned(t - 1)] == end:
                    t -= 1
                for c in range(k):
                    tied[c] = 0.0
                for s in range(t, end):
                    j = items[unsigned(s)]
                    for c in range(k):
                        tied[c] += worths[j, c]
                for s in range(t, end if end < high else t):
                    j, own, kept = items[unsigned(s)], unsigned(s - origin), (end - s) / (end - t)
                    for c in range(k):
                        inverse[own, c] = 1.0 / (left[c] + kept * tied[c])
                        chance[c] *= worths[j, c] * inverse[own, c]
                    stages += 1
                    if stages % 8 == 0:  # A long product would underflow.
                        top = 1e-300
                        for c in range(k):
                            top = max(top, chance[c])
                        for c in range(k):
                            chance[c] /= top
                        log_scale += math.log(top)
                for c in range(k):
                    left[c] += tied[c]
                end = t
        total = 1e-300
        for c in range(k):
            total += chance[c]
        value += weights[row] * (log_scale + math.log(total))
        for c in range(k):
            chance[c] = weights[row] * (given[row, c] if len(given) else chance[c] / total)
            rows[c] += chance[c]
        for chain in range(first[row], first[row + 1]):
            low, high = start[chain], start[chain + 1]
            for c in range(k):
                reach[c] = 0.0
            t = low
            while t < high:
                end = low + group_end[unsigned(t)]
                for c in range(k):
                    tied[c] = reach[c]
                for s in range(t, end if end < high else t):
                    j, own, kept = items[unsigned(s)], unsigned(s - origin), (end - s) / (end - t)
                    for c in range(k):
                        part = chance[c] * inverse[own, c]
                        reach[c] += part
                        tied[c] += kept * part
                        wins[j, c] += chance[c]
                for s in range(t, end):
                    j = items[unsigned(s)]
                    for c in range(k):
                        exposure[j, c] += tied[c]
                t = end
    return value, rows, wins, exposure
