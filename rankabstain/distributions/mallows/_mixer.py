"""EM for a mixture of Mallows models.

The E-step has the exact likelihood of every row. The M-step is the usual fit, with a set of votes
for each component.
"""

import math

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets, positions_of
from rankabstain._permutations import DistanceFunction
from rankabstain._runtime.kernels import chunks, kernel, unsigned
from rankabstain._types import Array
from rankabstain.distributions._family import Mixed, Mixer
from rankabstain.distributions.mallows._fit import Fitter
from rankabstain.distributions.mallows._lists import list_depths, list_log_normalisers
from rankabstain.distributions.mallows._model import Mallows
from rankabstain.distributions.mallows._registry import get_distance

# A row without a closed form is summed over sets of labels, of which there may be 2^m.
_MOST_LABELS = 16


class MallowsMixer(Mixer):
    def __init__(self, targets: Targets, weights: Array, name: str | DistanceFunction) -> None:
        self.targets, self.weights, m = targets, weights, targets.m
        self.distance, self.fitter = get_distance(name, m), Fitter(targets, weights, name, False)
        self.depths = np.where(targets.strict, m - 1, list_depths(targets, self.distance))
        self.open = np.flatnonzero(self.depths == 0)
        if len(self.open) and not (self.distance.stepwise and m <= _MOST_LABELS):
            raise ValueError(
                "A mixture of Mallows models takes missing labels, ties and preferences only with "
                f"the distances kendall, spearman, footrule and hamming, and up to {_MOST_LABELS} "
                "labels. The model plackett_luce has no such limit."
            )
        if self.distance.counts_pairs:
            row, winner, loser = targets.chains.comparisons()
            cells = row, winner.astype(np.int64) * m + loser
            self.pairs = sparse.csr_array((np.ones(len(row)), cells), (len(targets), m * m))
        if len(self.open):
            # For each label of such a row, the set of those before it, as bits.
            self.before = (1 << np.arange(m)) @ targets.pairs(self.open)

    def penalty(self, rows: float) -> float:
        # A share and θ, and the choice of a centre among m! equally likely ones.
        return math.log(rows) + math.lgamma(self.targets.m + 1)

    def start(self, memberships: Array) -> Mixed:
        (n, k), parts = memberships.shape, memberships.T * self.weights
        votes = Votes(n * np.arange(k + 1), np.tile(np.arange(n), k), parts.ravel())
        models = Mallows._of(self.fitter.fit(votes, 1.0), self.fitter.name, self.targets.labels)
        return Mixed(parts.sum(axis=1) / parts.sum(), models)

    def step(self, state: Mixed) -> tuple[float, Mixed]:
        joint = self._log_likelihoods(state.components) + np.log(state.shares + 1e-300)
        totals = logsumexp(joint, axis=1)
        return float(self.weights @ totals), self.start(np.exp(joint - totals[:, None]))

    def _log_likelihoods(self, models: Mallows) -> Array:
        """(n, k). A tied centre is broken as in its mode, since the data does not care how."""
        distance, m = self.distance, self.targets.m
        centers, theta = positions_of(models._mode_keys()), models.theta
        behind = centers.T[:, None] > centers.T
        if distance.counts_pairs:
            out = -theta * (self.pairs @ behind.reshape(m * m, -1).astype(float))
            out -= list_log_normalisers(theta, m).T[self.depths]
        else:
            out, whole = np.empty((len(self.targets), len(theta))), self.depths > 0
            ranks = self.targets.ranks[whole]
            apart = [distance.between(ranks, np.broadcast_to(own, ranks.shape)) for own in centers]
            out[whole] = -theta * np.transpose(apart) - distance.log_normaliser(theta)
        if len(self.open):
            places = np.arange(m)[:, None, None]
            if distance.counts_pairs:
                ahead, costs = (1 << np.arange(m)) @ behind, np.broadcast_to(places, (m, m, 1))
            else:
                ahead, costs = np.zeros((0, 0), np.int64), distance.cost(centers.T - places)
            factors = np.exp(np.maximum(-theta * costs, -300)).copy()
            for rows in chunks(len(self.open), 2**m // 64):
                sums = _log_sums(self.before[rows], ahead, factors)
                out[self.open[rows]] = sums - distance.log_normaliser(theta)
        return out


@kernel
def _log_sums(before: Array, ahead: Array, factors: Array) -> Array:
    """(n, k): the log of the weight of all rankings that agree with each row.

    Placing label j costs component c the factor ``factors[t, j, c]``, where t is the position. For
    Kendall's distance, t is how many of the labels ``ahead[j, c]`` are still to come.
    """
    (n, m), k = before.shape, factors.shape[2]
    out, slots, sizes = np.zeros((n, k)), np.full(1 << m, -1), np.zeros(1 << m, np.uint8)
    for bits in range(1, 1 << m):
        sizes[bits] = sizes[bits >> 1] + (bits & 1)
    sets, sums = np.zeros(1 << m, np.int64), np.empty((1 << m, k))
    for row in range(n):
        low, high = 0, 1
        for c in range(k):
            sums[0, c] = 1.0
        for t in range(m):
            count = high
            for s in range(low, high):
                for j in range(m):
                    if sets[s] >> j & 1 or before[row, j] & ~sets[s]:
                        continue
                    grown = sets[s] | 1 << j
                    if slots[grown] < 0:
                        slots[grown], sets[count] = count, grown
                        for c in range(k):
                            sums[count, c] = 0.0
                        count += 1
                    slot = unsigned(slots[grown])
                    for c in range(k):
                        at = sizes[unsigned(ahead[j, c] & ~grown)] if len(ahead) else t
                        sums[slot, c] += sums[s, c] * factors[at, j, c]
            low, high = high, count
            for c in range(k):
                top = 1e-300
                for s in range(low, high):
                    top = max(top, sums[s, c])
                for s in range(low, high):
                    sums[s, c] /= top
                out[row, c] += math.log(top)
        for s in range(high):
            slots[sets[s]] = -1
    return out
