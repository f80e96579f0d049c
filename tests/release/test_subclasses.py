"""Rankers that users wrote by the released instructions, under "Adding a ranker"."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankabstain as ra
from rankabstain.rankers import Ranker

X = np.arange(8.0)[:, None]
Y = ra.rankings.from_orders(["b > a > c"] * 7 + ["a > b"])


class Counting(Ranker):
    def _fit(self, X, targets, weights):
        wins = np.tensordot(weights, targets.pairs(), 1) + 0.5
        self.shares = wins / (wins + wins.T) * (1 - np.eye(targets.m))

    def _predict_block(self, X):
        return np.tile(self.shares, (len(X), 1, 1))


class MeanRanks(Ranker):
    def _fit(self, X, targets, weights, **more):
        assert targets.ranked
        assert len(targets) == len(targets.signs(np.array([0]), np.array([1]))) == len(X)
        self.means, self.names = np.nanmean(targets.values, axis=0), targets.labels

    def _has_distribution(self):
        return True

    def _model_block(self, X):
        return ra.PlackettLuce.from_log_worths(np.tile(-3 * self.means, (len(X), 1)), self.names)


@pytest.mark.parametrize("kind", [Counting, MeanRanks])
def test_a_subclass_gets_the_rest_from_its_base(kind):
    ranker = kind().fit(X, Y)
    assert str(ranker.predict_order(X[:1], 0.7)[0]) == "b > a > c"
    assert ranker.predict(X[:1]).tolist() == [[2, 1, 3]]
    assert ranker.score(X[:7], Y[:7]) == 1
    wrapped = ra.AbstainingRanker(kind()).fit(X, Y, groups=np.arange(8) // 2)
    assert_allclose(wrapped.predict_pairwise(X), ranker.predict_pairwise(X))
    assert ra.evaluate(X, Y, {"own": kind()}, cv=2).tau["own"] > 0.8


def test_a_subclass_reads_preferences_as_a_boolean_array():
    class Reader(Counting):
        def _fit(self, X, targets, weights, **more):
            self.seen = targets.ranked, targets.values

    pairs = ra.rankings.from_preferences([[("a", "b"), ("c", "d")]])
    ranked, values = Reader().fit([[0]], pairs).seen
    assert not ranked
    assert values.dtype == bool
    assert np.argwhere(values).tolist() == [[0, 0, 1], [0, 2, 3]]
