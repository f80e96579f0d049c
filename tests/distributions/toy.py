"""A third family, as small as one can be. Its marginals may form a cycle."""

import numpy as np

from rankabstain.distributions import Distribution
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
