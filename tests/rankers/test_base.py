import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import rankabstain as ra
from rankabstain._estimators.routing import seeded

X, Y, _ = ra.datasets.make_rankings(300, 3, 4, random_state=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "ranker",
    [
        ra.KNeighborsRanker(9),
        ra.LinearRanker(),
        ra.LinearRanker("mallows"),
        ra.PairwiseRanker(),
        ra.LVPCRanker(None, 5, random_state=0),
    ],
    ids=str,
)
def test_sparse_features_give_the_same(ranker):
    Z = np.maximum(X, 0)
    dense, thin = (clone(ranker).fit(A, Y).predict_pairwise(A) for A in (Z, sparse.csr_matrix(Z)))
    assert_allclose(dense, thin, atol=1e-3)


def test_a_failed_fit_leaves_no_mixture():
    ranker = ra.KNeighborsRanker(5).fit(X, Y)
    before = ranker.predict(X)
    with pytest.raises(ValueError, match="n_neighbors"):
        ranker.fit(X[:3, :2], Y[:3, :3])
    assert_array_equal(ranker.predict(X), before)


def test_a_fit_keeps_its_own_data():
    features, ranks = X.copy(), Y.astype(float)
    ranker = ra.KNeighborsRanker(5, "mallows", "footrule", metric="manhattan").fit(features, ranks)
    before = ranker.predict_pairwise(X)
    features[:], ranks[:] = 0, 0
    assert_array_equal(ranker.predict_pairwise(X), before)


@pytest.mark.slow
@pytest.mark.parametrize(
    "ranker",
    [ra.ForestRanker(20), ra.StackingRanker(), ra.CalibratedRanker(ra.ForestRanker(20))],
    ids=str,
)
def test_wide_sparse_features(ranker):
    wide = sparse.coo_array(
        sparse.hstack([X, sparse.random(300, 200, 0.01, random_state=0)])
    ).tocsr()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    assert seeded(ranker, 0).fit(wide[:200], Y[:200]).score(wide[200:], Y[200:]) > 0.4


@pytest.mark.slow
def test_groups_keep_tuning_from_trusting_copies():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    features, noise = rng.normal(size=(40, 30))[groups], rng.random((40, 3))[groups]
    for ranker, name in [(ra.KNeighborsRanker(), "prior_"), (ra.LinearRanker(), "alpha_")]:
        alone, grouped = (
            getattr(ranker.fit(features, noise, groups=g), name) for g in (np.arange(200), groups)
        )
        assert grouped > 10 * alone
