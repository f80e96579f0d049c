from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rankabstain._relations.batches import from_pairs
from rankabstain._relations.best_ranking import bucket_by
from tests import oracles


@pytest.mark.parametrize("m", [2, 3, 5, 8])
@pytest.mark.parametrize("tie_weight", [0.05, 0.5, 2])
def test_the_buckets_are_the_best_of_all_cuts(m, tie_weight):
    chances = np.random.default_rng(m).dirichlet([1, 0.4, tie_weight], (60, m * (m - 1) // 2))
    P = from_pairs(chances[..., 0], m, chances[..., 1])
    cuts = np.array([np.cumsum([1, *steps]) for steps in product([0, 1], repeat=m - 1)])
    for relation, ranks in zip(P, bucket_by(P), strict=True):
        not_after = 1 - relation.T
        candidates = cuts[:, np.argsort(np.argsort(-not_after.sum(axis=1)))]
        expected = (oracles.tau_x_codes([ranks, *candidates]) * (2 * not_after - 1)).sum(
            axis=(1, 2)
        )
        assert_allclose(expected[0], expected[1:].max())
        assert (candidates == ranks).all(axis=1).any()


def test_a_certain_ranking_comes_back_as_dense_ranks():
    ranks = [[5, 1, 5, 2], [3, 3, 3, 3], [4, 3, 2, 1]]
    assert_array_equal(
        bucket_by(oracles.pairs_of(ranks) * 1.0), [[3, 1, 3, 2], [1] * 4, [4, 3, 2, 1]]
    )


def test_a_coin_flip_is_not_ordered_by_column():
    assert_array_equal(bucket_by(np.array([[[0, 0.5], [0.5, 0]]])), [[1, 1]])
