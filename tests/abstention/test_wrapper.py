"""What all wrappers have in common."""

import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankabstain as ra

X, Y, _ = ra.datasets.make_rankings(100, random_state=0)
WRAPPERS = [
    ra.AbstainingRanker,
    ra.CalibratedRanker,
    lambda ranker: ra.RiskControlledRanker(ranker, 0.3, "estimate"),
    lambda ranker: ra.AbstainingRanker(ra.CalibratedRanker(ranker)),
]


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_a_wrapper_has_the_distribution_of_its_ranker(wrap):
    ranker = wrap(make_pipeline(StandardScaler(), ra.KNeighborsRanker(10)))
    assert hasattr(ranker, "predict_distribution")
    assert_allclose(ranker.fit(X, Y).predict_distribution(X).pairwise(), ranker.predict_pairwise(X))
    assert not hasattr(wrap(ra.KNeighborsRanker(model="vote")), "predict_distribution")


def test_a_search_decides_whether_there_is_a_distribution():
    search = GridSearchCV(ra.ConsensusRanker(), {"model": ["mallows"]})
    assert isinstance(ra.AbstainingRanker(search).fit(X, Y).predict_distribution(X), ra.Mallows)


@pytest.mark.slow
@pytest.mark.parametrize("wrap", WRAPPERS)
def test_a_failed_refit_leaves_a_wrapper_as_it_was(wrap):
    ranker = wrap(ra.KNeighborsRanker(10)).fit(X, Y)
    with pytest.raises(ValueError, match="n_neighbors"):
        ranker.fit(X[:6], Y[:6])
    assert_allclose(ranker.predict_pairwise(X), clone(ranker).fit(X, Y).predict_pairwise(X))
