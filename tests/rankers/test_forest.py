import numpy as np
import pytest
from scipy import sparse

import rankabstain as ra

X, Y, _ = ra.datasets.make_rankings(300, 3, 4, random_state=0)


def test_forest_out_of_bag_and_importances():
    wide = np.column_stack([X, np.random.default_rng(5).normal(size=300)])
    forest = ra.ForestRanker(min_samples_leaf=1, oob_score=True, random_state=0).fit(
        wide[:200], Y[:200]
    )
    assert forest.oob_score_ == pytest.approx(forest.score(wide[200:], Y[200:]), abs=0.1)
    assert forest.oob_score_ < forest.score(wide[:200], Y[:200]) - 0.2
    assert forest.oob_pairwise_.shape == (200, 4, 4)
    assert forest.feature_importances_.argmin() == 3
    assert forest.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("features", [X + 1e12, X * 1e-12, X * 1e100, sparse.csr_matrix(X * 1e-12)])
def test_forest_ignores_offset_and_unit(features):
    forest = ra.ForestRanker(min_samples_leaf=1, random_state=0)
    assert forest.fit(features, Y).score(features, Y) > 0.9


def noisy_survey(n, seed):
    """Four features of four values each, of which only the first matters, and little."""
    rng = np.random.default_rng(seed)
    features = rng.integers(4, size=(n, 4))
    utility = np.linspace(1, -1, 5) + 0.3 * np.outer(features[:, 0] - 1.5, [0, 1, -1, 0, 0])
    return features, -utility - rng.gumbel(size=(n, 5))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["vote", "plackett_luce"])
def test_the_default_forest_smooths_noisy_answers(model):
    train, (new, truth) = noisy_survey(400, 0), noisy_survey(2000, 1)
    forest = ra.ForestRanker(model=model, random_state=0).fit(*train)
    assert forest.score(new, truth) > ra.ConsensusRanker().fit(*train).score(new, truth) - 0.005
    assert ra.metrics.calibration_error(truth, forest.predict_pairwise(new)) < 0.04


def test_given_smoothing_is_obeyed():
    train = noisy_survey(200, 0)
    forest = ra.ForestRanker(20, min_samples_leaf=2, random_state=0).fit(*train)
    assert (forest.leaf_size_, forest.prior_) == (1, 0.1)
    forest.set_params(min_samples_leaf="auto", prior=0.5).fit(*train)
    assert forest.leaf_size_ > 1
    assert forest.prior_ == 0.5


def test_a_group_is_out_of_bag_as_a_whole():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    features = rng.normal(size=(60, 3))[groups] + rng.normal(size=(240, 3)) / 100
    forest, noise = ra.ForestRanker(30, oob_score=True, random_state=0), rng.random((60, 3))[groups]
    assert forest.fit(features, noise).oob_score_ > 0.9
    assert forest.fit(features, noise, groups=groups).oob_score_ < 0.2


def test_a_refit_leaves_no_old_out_of_bag_results():
    forest = ra.ForestRanker(5, oob_score=True).fit(X, Y).set_params(oob_score=False).fit(X, Y)
    assert [name for name in vars(forest) if name.startswith("oob_") and name[-1] == "_"] == []
