import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rankabstain import rankings
from tests import oracles

Y = rankings.erase_labels(np.random.default_rng(0).integers(0, 5, (200, 5)), 0.3, 0)


def test_conversions_are_inverse():
    pairs = oracles.pairs_of(Y)
    assert_array_equal(
        oracles.pairs_of(rankings.from_orders(rankings.to_orders(Y), range(5))), pairs
    )
    assert_array_equal(oracles.pairs_of(rankings.from_scores(rankings.to_scores(Y))), pairs)
    assert_array_equal(rankings.from_preferences(rankings.to_preferences(Y), range(5)), pairs)
    assert_array_equal(
        oracles.pairs_of(rankings.from_orders(rankings.to_orders(pairs), range(5))), pairs
    )


def test_loose_preferences_are_no_order():
    with pytest.raises(ValueError, match="row 1"):
        rankings.to_orders(rankings.from_preferences([[(0, 1)], [(0, 1), (2, 3)]]))


def test_preferences_keep_their_names_only_while_they_fit():
    pairs = rankings.from_preferences([[("x", "y")], [("z", "y")]])
    for same in (
        pairs[[1]],
        pairs[:1, ...],
        copy.deepcopy(pairs),
        pickle.loads(pickle.dumps(pairs)),
        rankings.erase_labels(pairs, 0.5),
    ):
        assert same.labels == ("x", "y", "z")
    assert not hasattr(pairs[:, ::-1, ::-1], "labels")


def test_tolerance_does_not_chain():
    assert rankings.from_scores([[0.8, 0.7, 0.6, -np.inf]], tolerance=0.1).tolist() == [
        [1, 1, 3, 4]
    ]
    assert rankings.from_scores([[np.inf, 3, np.inf]], higher_is_better=False).tolist() == [
        [2, 1, 2]
    ]


def test_erasing_hides_that_share():
    assert np.isnan(rankings.erase_labels(np.ones((4000, 5)), 0.3, 0)).mean() == pytest.approx(
        0.3, abs=0.01
    )


def test_large_scores_tie_at_exactly_the_tolerance():
    low = 1e9 + np.arange(200) / 10
    scores = np.round(np.c_[low, low + 0.1, low + 0.3], 1)
    assert (rankings.from_scores(scores, tolerance=0.1) == [2, 2, 1]).all()
