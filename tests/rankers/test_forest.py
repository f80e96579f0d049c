import numpy as np
import pytest
from scipy import sparse

import rankabstain as ra

X, Y, _ = ra.datasets.make_rankings(300, 3, 4, random_state=0)


def test_forest_out_of_bag_and_importances():
    wide = np.column_stack([X, np.random.default_rng(5).normal(size=300)])
    forest = ra.ForestRanker(oob_score=True, random_state=0).fit(wide[:200], Y[:200])
    assert forest.oob_score_ == pytest.approx(forest.score(wide[200:], Y[200:]), abs=0.1)
    assert forest.oob_score_ < forest.score(wide[:200], Y[:200]) - 0.2
    assert forest.oob_pairwise_.shape == (200, 4, 4)
    assert forest.feature_importances_.argmin() == 3
    assert forest.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("features", [X + 1e12, X * 1e-12, X * 1e100, sparse.csr_matrix(X * 1e-12)])
def test_forest_ignores_offset_and_unit(features):
    assert ra.ForestRanker(random_state=0).fit(features, Y).score(features, Y) > 0.9
