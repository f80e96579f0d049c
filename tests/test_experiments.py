import pandas as pd
import pytest

from experiments._common import across_sets


def test_ranks_and_corrected_tests_across_sets():
    steps = pd.Series(range(1, 9))
    found = across_sets(pd.DataFrame({"twin": -steps, "best": steps, "other": -steps}))
    assert found["mean rank"].to_dict() == {"best": 1, "twin": 2.5, "other": 2.5}
    # Eight wins in eight have p = 2 / 2^8, and three pairs of methods are tested.
    assert found["p against the first"][1:].tolist() == pytest.approx([3 * 2 / 2**8] * 2)
