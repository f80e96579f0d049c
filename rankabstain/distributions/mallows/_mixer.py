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
from rankabstain.distributions.mallows._distances import get_distance
from rankabstain.distributions.mallows._fit import Fitter
from rankabstain.distributions.mallows._lists import list_depths, list_log_normalisers
from rankabstain.distributions.mallows._model import Mallows

# A row without a closed form is summed over sets of labels, of which there may be 2^m.
_MOST_LABELS = 16
# That of `Mallows.fit`, so that one component is the same model.
_PRIOR = 1.0


class MallowsMixer(Mixer):
    """EM on these rows.

    Complete rankings have a closed form, and so have top-k lists under Kendall's distance. The
    other rows are called open, and are summed over all rankings that agree with them.
    """

    def __init__(self, targets: Targets, weights: Array, name: str | DistanceFunction) -> None:
        m = targets.m
        self.targets = targets
        self.weights = weights
        self.distance = get_distance(name, m)
        self.fitter = Fitter(targets, weights, name, consensus=False)
        # A complete ranking counts as a list of depth m - 1, and an open row has the depth 0.
        self.depths = np.where(targets.strict, m - 1, list_depths(targets, self.distance))
        self.open_rows = np.flatnonzero(self.depths == 0)

        if len(self.open_rows):
            if not self.distance.stepwise or m > _MOST_LABELS:
                raise ValueError(
                    "A mixture of Mallows models takes missing labels, ties and preferences only "
                    "with the distances kendall, spearman, footrule and hamming, and up to "
                    f"{_MOST_LABELS} labels. The model plackett_luce has no such limit."
                )
            # (open rows, m): for each label, the set of those that must come before it.
            self.before = _as_bits(targets.pairs(self.open_rows))
        if self.distance.counts_pairs:
            # (n, m²): the known pairs of each row.
            row, winner, loser = targets.chains.comparisons()
            column = winner.astype(np.int64) * m + loser
            self.pairs = sparse.csr_array((np.ones(len(row)), (row, column)), (len(targets), m * m))

    def penalty(self, rows: float) -> float:
        # A component has a share and a θ, and chooses its centre among m! equally likely ones.
        return math.log(rows) + math.lgamma(self.targets.m + 1)

    def start(self, memberships: Array) -> Mixed:
        n, k = memberships.shape
        # Each component gets a vote from every row.
        weights = memberships.T * self.weights
        votes = Votes(n * np.arange(k + 1), np.tile(np.arange(n), k), weights.ravel())
        parameters = self.fitter.fit(votes, _PRIOR)
        components = Mallows._of(parameters, self.fitter.name, self.targets.labels)
        return Mixed(weights.sum(axis=1) / weights.sum(), components)

    def step(self, state: Mixed) -> tuple[float, Mixed]:
        log_joint = self._log_likelihoods(state.components) + np.log(state.shares + 1e-300)
        of_rows = logsumexp(log_joint, axis=1)
        memberships = np.exp(log_joint - of_rows[:, None])
        return float(self.weights @ of_rows), self.start(memberships)

    def _log_likelihoods(self, components: Mallows) -> Array:
        """(n, k): the log-probability of each row under each component."""
        # A tied centre is broken as in its mode, since the data does not care how.
        centers = positions_of(components._mode_keys())
        theta = components.theta
        if self.distance.counts_pairs:
            out = self._of_lists(centers, theta)
        else:
            out = self._of_rankings(centers, theta)
        if len(self.open_rows):
            out[self.open_rows] = self._of_open_rows(centers, theta)
        return out

    def _of_lists(self, centers: Array, theta: Array) -> Array:
        """(n, k) under Kendall's distance. The values of open rows mean nothing."""
        m = self.targets.m
        reversed_pairs = self.pairs @ _behind(centers).reshape(m * m, -1).astype(float)
        return -theta * reversed_pairs - list_log_normalisers(theta, m).T[self.depths]

    def _of_rankings(self, centers: Array, theta: Array) -> Array:
        """(n, k) under any other distance. The values of open rows mean nothing."""
        complete = self.depths > 0
        ranks = self.targets.ranks[complete]
        apart = [
            self.distance.between(ranks, np.broadcast_to(center, ranks.shape)) for center in centers
        ]
        out = np.empty((len(self.targets), len(theta)))
        out[complete] = -theta * np.transpose(apart) - self.distance.log_normaliser(theta)
        return out

    def _of_open_rows(self, centers: Array, theta: Array) -> Array:
        """(open rows, k). `_log_sums` explains the arrays that are made here."""
        m = self.targets.m
        t = np.arange(m)[:, None, None]
        if self.distance.counts_pairs:
            ahead = _as_bits(_behind(centers))
            costs = np.broadcast_to(t, (m, m, 1))
        else:
            ahead = np.zeros((0, 0), np.int64)
            costs = self.distance.cost(centers.T - t)
        # The copy is C-ordered, as kernels need.
        factors = np.exp(np.maximum(-theta * costs, -300)).copy()
        by_chunk = [
            _log_sums(self.before[rows], ahead, factors)
            for rows in chunks(len(self.open_rows), 2**m // 64)
        ]
        return np.vstack(by_chunk) - self.distance.log_normaliser(theta)


def _behind(centers: Array) -> Array:
    """Boolean (m, m, k): whether each of the (k, m) centres puts label i behind label j."""
    return centers.T[:, None] > centers.T


def _as_bits(sets: Array) -> Array:
    """(a, b): sets of labels as integers, with bit j for label j, from a boolean (a, m, b)."""
    return (1 << np.arange(sets.shape[1])) @ sets


@kernel
def _log_sums(before: Array, ahead: Array, factors: Array) -> Array:
    """(n, k): for each component, the log of the weight of all rankings that agree with each row.

    This is the sum of `_extensions.log_sum`, made fast for a few labels and many rows. Rankings are
    built from the front, and all beginnings with the same set of labels share one running sum.

    Parameters
    ----------
    before : (n, m)
        For each label of each row, the set of those that must precede it, as bits.
    ahead : (m, k), or empty unless the distance is Kendall's
        For each label, the set of those that each component's centre puts ahead of it.
    factors : (m, m, k)
        Placing label j multiplies the weight of component c by ``factors[t, j, c]``. Here t is the
        position or, for Kendall's distance, how many of the labels `ahead` are still to come.
    """
    n, m = before.shape
    k = factors.shape[2]
    out = np.zeros((n, k))
    set_sizes = np.zeros(1 << m, np.uint8)
    for bits in range(1, 1 << m):
        set_sizes[bits] = set_sizes[bits >> 1] + (bits & 1)
    # The sets that a row reaches are listed in `sets`, beginning with the empty one, and have their
    # running sums in `sums`. `slot_of_set` finds a set in that list, or is -1.
    sets = np.zeros(1 << m, np.int64)
    sums = np.empty((1 << m, k))
    slot_of_set = np.full(1 << m, -1)
    for row in range(n):
        for c in range(k):
            sums[0, c] = 1.0
        # The sets of the present size fill the slots from `low` up to `high`.
        low = 0
        high = 1
        for position in range(m):
            n_sets = high
            for parent in range(low, high):
                for j in range(m):
                    # Skip a label that is placed, or that must wait for another.
                    if sets[parent] >> j & 1 or before[row, j] & ~sets[parent]:
                        continue
                    grown = sets[parent] | 1 << j
                    if slot_of_set[grown] < 0:
                        slot_of_set[grown] = n_sets
                        sets[n_sets] = grown
                        for c in range(k):
                            sums[n_sets, c] = 0.0
                        n_sets += 1
                    slot = unsigned(slot_of_set[grown])
                    for c in range(k):
                        t = position
                        if len(ahead):
                            t = set_sizes[unsigned(ahead[j, c] & ~grown)]
                        sums[slot, c] += sums[parent, c] * factors[t, j, c]
            low = high
            high = n_sets
            # Move the largest sum into the logarithm, so that a long product does not underflow.
            # After the last position there is only one sum, so nothing is left over.
            for c in range(k):
                largest = 1e-300
                for s in range(low, high):
                    largest = max(largest, sums[s, c])
                for s in range(low, high):
                    sums[s, c] /= largest
                out[row, c] += math.log(largest)
        for s in range(high):
            slot_of_set[sets[s]] = -1
    return out
