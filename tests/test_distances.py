import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rankabstain import distances
from tests import oracles


@pytest.mark.parametrize("name", oracles.DISTANCES | oracles.ENUMERATED)
def test_distances(name):
    distance, everything = getattr(distances, name), oracles.all_rankings(5)
    assert_allclose(
        distance(10 * everything, [1, 3, 0, 2, 4]), oracles.distances_to((2, 4, 1, 3, 5), name)
    )
    assert distance(pd.Series({"a": 1, "b": 2}), pd.Series({"b": 2, "a": 1})) == 0
    with pytest.raises(ValueError, match="b: row 1 has a tie"):
        distance([1, 2], [[1, 2], [1, 1]])


@pytest.mark.parametrize("name", oracles.DISTANCES | oracles.ENUMERATED)
def test_the_transposition_property(name):
    function = (oracles.DISTANCES | oracles.ENUMERATED)[name]
    found = distances.transposition_counterexample(name, 5)
    own = distances.transposition_counterexample(function, 5)
    assert own == found
    assert (found is None) == (name not in ("hamming", "cayley", "ulam"))
    if found:
        i, j = (k for k in range(5) if found.ranking[k] != found.swapped[k])
        assert found.swapped[i] < found.swapped[j] and found.center[i] < found.center[j]
        assert function(found.ranking, found.center) == found.before
        assert function(found.swapped, found.center) == found.after > found.before
