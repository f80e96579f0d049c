import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rankabstain import distances
from tests import oracles


@pytest.mark.parametrize("name", oracles.DISTANCES)
def test_distances(name):
    distance, everything = getattr(distances, name), oracles.all_rankings(5)
    assert_allclose(
        distance(10 * everything, [1, 3, 0, 2, 4]), oracles.distances_to((2, 4, 1, 3, 5), name)
    )
    assert distance(pd.Series({"a": 1, "b": 2}), pd.Series({"b": 2, "a": 1})) == 0
    with pytest.raises(ValueError, match="b: row 1 has a tie"):
        distance([1, 2], [[1, 2], [1, 1]])
