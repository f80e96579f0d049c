import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rankabstain._data.costs import Costs, check_costs
from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Ranks
from rankabstain._data.validation import Unnamed
from rankabstain.rankings import from_matches, from_preferences

TABLE = pd.DataFrame({"b": [3.0, np.nan], "a": [0.5, 7.0]})


def test_costs_are_not_checked_twice():
    costs = check_costs(TABLE)
    assert check_costs(costs) is costs


@pytest.mark.parametrize("table", [TABLE, TABLE.to_numpy()])
def test_checked_ranks_give_their_own_values_and_labels(table):
    ranks = check_targets(table)
    costs = check_costs(ranks)
    assert isinstance(costs, Costs)
    assert costs.values is ranks.values
    assert costs.labels == ranks.labels
    assert isinstance(costs.labels, Unnamed) == isinstance(ranks.labels, Unnamed)
    assert_array_equal(costs.informative, [True, True])


def test_integer_ranks_become_the_floats_that_kernels_take():
    costs = check_costs(Ranks(np.array([[1, 2], [2, 1]]).T, ("a", "b")))
    assert costs.values.dtype == float
    assert costs.values.flags.c_contiguous


@pytest.mark.parametrize(
    ("Y", "message"),
    [
        ([[1, 1e200]], r"must be finite.*scores\[0, 1\]"),
        (from_matches(["a"], ["b"], [1]), "must be costs of shape"),
        (from_preferences([[("a", "b"), ("a", "c")]]), "must be costs of shape"),
        (from_preferences([[("a", "b"), ("c", "d")]]), "must be costs of shape"),
    ],
)
def test_checked_targets_are_refused_as_their_table_is(Y, message):
    for given in (Y, check_targets(Y)):
        with pytest.raises(ValueError, match=message):
            check_costs(given, "scores")
