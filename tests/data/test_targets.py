import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankabstain as ra
from rankabstain._data.chains import Votes
from rankabstain._data.preferences import Preferences
from rankabstain._data.target_checks import check_targets
from rankabstain.rankings import from_preferences
from tests import oracles

rng = np.random.default_rng(0)
RANKS = ra.rankings.erase_labels(rng.integers(0, 6, (40, 5)), 0.2, 0)
LOOSE = oracles.pairs_of(RANKS) & (rng.random((40, 5, 5)) < 0.5)
MIXED = np.concatenate([oracles.pairs_of(RANKS[:20]), LOOSE[:2], oracles.pairs_of(RANKS[22:])])


@pytest.mark.parametrize("pairs", [oracles.pairs_of(RANKS), LOOSE, MIXED])
def test_every_view_agrees_with_the_dense_array(pairs):
    targets, rows = check_targets(Preferences.named(pairs, tuple("abcde"))), np.array([7, 3, 3, 21])
    i, j = np.triu_indices(5, 1)
    weights = np.arange(40.0)
    assert_array_equal(targets.pairs(), pairs)
    assert_array_equal(targets.pairs(slice(3, None, 7)), pairs[3::7])
    assert_array_equal(targets.take(rows).pairs(), pairs[rows])
    assert_array_equal(targets.signs(i, j), pairs[:, i, j].astype(int) - pairs[:, j, i])
    assert_array_equal(targets.informative, pairs.any(axis=(1, 2)))
    assert_allclose(targets.wins(Votes.pooled(weights))[0], np.tensordot(weights, pairs, 1))
    assert_array_equal(check_targets(targets.public()).pairs(), pairs)
    columns = [2, 0, 4, 1, 3]
    moved = check_targets(targets, tuple("caebd"))
    assert_array_equal(moved.pairs(), pairs[:, columns][:, :, columns])


def test_preferences_take_room_for_their_comparisons_only():
    pairs = ra.rankings.from_preferences([[(0, 1), (2, 3)]] * 50, range(200))
    assert len(pickle.dumps(check_targets(pairs))) < pairs.nbytes / 100


def test_a_tie_differs_from_an_unknown_order():
    targets = check_targets([[0.5, 0.5, np.nan, 7]])
    assert np.argwhere(targets.tied()[0]).tolist() == [[0, 1], [1, 0]]
    assert_array_equal(targets.values, [[0.5, 0.5, np.nan, 7]])
    same_pairs = check_targets(targets.pairs())
    assert not same_pairs.tied().any()
    assert not check_targets(same_pairs.public()).tied().any()


def test_one_loose_row_does_not_change_how_the_rankings_are_read():
    pairs = oracles.pairs_of(np.random.default_rng(0).random((500, 5)) - [1, 0, 0, 0, 0])
    pairs[::3] = pairs[::3].swapaxes(1, 2)
    before = ra.PlackettLuce.fit(pairs).log_worths
    pairs[0] = ra.rankings.from_preferences([[(0, 1), (2, 3)]], range(5))[0]
    assert_allclose(ra.PlackettLuce.fit(pairs).log_worths, before, atol=0.02)


def test_ties_count_only_when_read_as_equal():
    ranks = np.random.default_rng(0).choice([1, 2, 3, np.nan], (200, 4))
    unknown, weights = check_targets(ranks), np.arange(200.0)
    equal, votes = unknown.reading("equal"), Votes.pooled(weights)
    tied = (ranks[:, :, None] == ranks[:, None]) & ~np.eye(4, dtype=bool)
    assert_array_equal(equal.draws(votes)[0], np.tensordot(weights, tied, 1))
    assert_array_equal(equal.wins(votes), unknown.wins(votes))
    assert_array_equal(equal.informative, (~np.isnan(ranks)).sum(axis=1) > 1)
    assert_array_equal(equal.take(slice(5)).outcomes()[1], (unknown.outcomes()[1] | tied)[:5])
    assert not unknown.draws(votes).any()


def test_pairs_that_preferences_leave_out_are_never_ties():
    targets = check_targets(from_preferences([[("a", "b"), ("a", "c")]])).reading("equal")
    assert not targets.draws(Votes.pooled(np.ones(1))).any()


@pytest.mark.parametrize(
    "last", [[2, 3, 1], [2, 2, 1], [1, 2, 0], [2, 4, 1], [2.5, 3, 1], [1.5, 1, 3], [2, np.nan, 1]]
)
def test_one_row_that_is_no_plain_ranking_is_still_read_in_its_order(last):
    Y = np.array([[3, 1, 2], [1, 2, 3], last], float)
    found = np.zeros((3, 3, 3), bool)
    found[check_targets(Y).chains.comparisons()] = True
    assert_array_equal(found, oracles.pairs_of(Y))


@pytest.mark.parametrize("ranks", [[[1, 2, -1], [1, -1, -1]], [[0, 1, -1], [0, -1, -1]]])
def test_ranks_that_are_padded_with_minus_one_get_a_warning(ranks):
    with pytest.warns(UserWarning, match="holds -1"):
        check_targets(ranks)
