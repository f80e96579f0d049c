"""The wins that are counted from bits, against those of the chains."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rankabstain._data.chains import Votes
from rankabstain._data.target_checks import check_targets
from rankabstain.distributions.mallows._wins import WinCounter


@pytest.mark.parametrize("m", [2, 8, 9, 23, 63, 64, 65])
def test_wins_are_the_same_to_the_last_bit(m):
    rng = np.random.default_rng(m)
    ranks = rng.random((30, m)).argsort(axis=1) + 1.0
    ranks[10:20] //= 3
    ranks[15:][rng.random((15, m)) < 0.4] = np.nan
    ranks[-1] = np.nan
    targets = check_targets(ranks)
    votes = Votes(np.array([0, 1, 1, 20, 80]), rng.integers(30, size=80), rng.random(80))
    added = rng.random((m, m))
    assert_array_equal(WinCounter(targets).wins(votes, added), targets.wins(votes) + added)
