"""All that a new ranker takes: this class, and the `ENTRY` below in `_catalog.MODELS`."""

import numpy as np

from rankabstain._catalog import Entry
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain.rankers import Ranker

# The class, its kind in a saved file, and its name for --ranker.
ENTRY = Entry("tests.catalog.toy.ToyRanker", kinds=("toy",), command="toy")


class ToyRanker(Ranker):
    """Cut the rows at the median of one feature, and let each half vote on each pair of labels."""

    def __init__(self, feature=0):
        self.feature = feature

    def _fit(self, X, targets, weights, **more):
        """Learn from checked numbers X of shape (n, d). `Ranker.fit` has done all else."""
        self._feature = self.feature
        self._cut = float(np.median(X[:, self._feature]))
        half = self._half_of(X)
        precedes = targets.pairs()
        # Each pair starts with half a vote in each direction, so that no chance is 0 or 1.
        wins = np.full((2, targets.m, targets.m), 0.5)
        np.add.at(wins, half, weights[:, None, None] * precedes)
        self._chances = wins / (wins + wins.swapaxes(1, 2))
        self._chances[:, np.eye(targets.m, dtype=bool)] = 0

    def _half_of(self, X):
        """(n,): 0 for a row up to the cut, and 1 for a row above it."""
        return (X[:, self._feature] > self._cut).astype(int)

    def _predict_block(self, X):
        """(n, m, m): the chance that label i precedes label j."""
        return self._chances[self._half_of(X)]

    def __export__(self):
        """The settings, features and labels that every ranker saves, and what `_fit` learnt."""
        learnt = {"feature": self._feature, "cut": self._cut, "chances": self._chances}
        return ranker_header(self) | learnt

    @classmethod
    def __restore__(cls, record):
        """A file may be damaged, so each field is asked for with its shape and its range."""
        ranker = build_ranker(cls, record)
        m = len(ranker.labels_)
        ranker._feature = record.count("feature", 0, ranker.n_features_in_ - 1)
        ranker._cut = record.number("cut")
        ranker._chances = record.array("chances", (2, m, m), 0, 1)
        return ranker
