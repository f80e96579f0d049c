"""A third family, as small as one can be. Its marginals may form a cycle."""

import numpy as np
from scipy.special import softmax

from rankabstain._data.chains import Votes
from rankabstain.distributions import Distribution
from rankabstain.distributions._family import Family, LocalModel, Summary
from tests import oracles


class Table(Distribution):
    """A probability for each of the m! rankings."""

    def __init__(self, chances, labels, single=False):
        self._set((np.array(chances, float),), labels, single)

    @property
    def _rankings(self):
        return oracles.all_rankings(len(self.labels))

    def _block(self, rows):
        return np.tensordot(self._parameters[0][rows], oracles.pairs_of(self._rankings), 1).clip(
            0, 1
        )

    def _mode_keys(self):
        return self._rankings[self._parameters[0].argmax(axis=1)]

    def _log_prob(self, targets, model):
        agreeing = [oracles.agreeing(pairs) for pairs in targets.pairs()]
        return np.log((self._parameters[0][model] * agreeing).sum(axis=1))

    def _sample(self, size, rng):
        drawn = [rng.choice(self._rankings, size, p=chances) for chances in self._parameters[0]]
        return np.stack(drawn, axis=1) - 1

    def _sharpness(self):
        return np.log(self._parameters[0]).std(axis=1)

    def _rescaled(self, factor):
        powers = self._parameters[0] ** factor[:, None]
        return self._with(powers / powers.sum(axis=1, keepdims=True))


class Counts(LocalModel):
    default_prior = 0.5

    def __init__(self, targets):
        self.labels = targets.labels
        self.agreeing = np.array([oracles.agreeing(pairs) for pairs in targets.pairs()])

    def fit(self, votes, prior):
        shares = self.agreeing / self.agreeing.sum(axis=1, keepdims=True)
        cast = np.split(votes.weights[:, None] * shares[votes.rows], votes.start[1:-1])
        counts = np.array([part.sum(axis=0) + prior / shares.shape[1] for part in cast])
        return Table(counts / counts.sum(axis=1, keepdims=True), self.labels)


class _Family(Family):
    def fit(self, targets, weights):
        return Counts(targets).fit(Votes.pooled(weights), 1)[0]

    def local(self, targets, weights):
        return Counts(targets)

    def link(self, design, scores, targets, weights):
        return lambda X, scores: Table(self.from_scores(scores, 1)._parameters[0], targets.labels)

    def from_scores(self, scores, sharpness):
        m = scores.shape[1]
        return Table(softmax(-sharpness * scores @ oracles.all_rankings(m).T, 1), tuple(range(m)))

    def summary(self, model):
        return Summary("A table", "mode", model.mode(), True, {})
