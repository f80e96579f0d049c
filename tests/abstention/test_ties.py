"""The wrappers and the scorers follow a ranker that reads ties as an outcome."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankabstain as ra
from rankabstain import metrics
from tests import oracles

X, Y = oracles.tied_rankings(2400, seed=0)
(X, NEW), (Y, TRUTH) = np.split(X, [400]), np.split(Y, [400])
BOLD = make_pipeline(StandardScaler(), ra.KNeighborsRanker(3, "vote", prior=0.01, ties="equal"))


class Blind(BaseEstimator):
    """The features are the mean scores. It knows which is lower, but not that they may tie."""

    ties = "equal"

    def fit(self, X, Y):
        self.labels_ = range(X.shape[1])
        return self

    def predict_pairwise(self, X):
        return ra.PlackettLuce.from_log_worths(-2 * X).pairwise()


def draw(n, seed):
    rng = np.random.default_rng(seed)
    means = 1.5 * rng.normal(size=(n, 4))
    return means, np.round((means + rng.normal(size=(n, 4)) / 2) / 1.5) + 20


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("guarantee", "n"), [("pairs", 800), ("order", 99)])
def test_the_promise_holds_with_ties_as_errors(guarantee, n):
    ranker = ra.RiskControlledRanker(FrozenEstimator(Blind().fit(*draw(1, 0))), 0.1, guarantee)
    levels = [ranker.fit(*draw(n, seed)).threshold_ for seed in range(150)]
    means, truth = draw(30_000, 999)
    P, wrong = ranker.predict_pairwise(means), truth[:, :, None] >= truth[:, None]
    if guarantee == "pairs":
        risks = np.array([wrong[q < P].mean() for q in levels])
        assert (risks > 0.1).mean() <= 0.1
        assert risks.mean() > 0.06
    else:
        strongest_wrong = (P * wrong).max(axis=(1, 2))
        assert 0.085 < np.mean([(strongest_wrong > q).mean() for q in levels]) < 0.108
    assert all(map(oracles.is_partial_order, ranker.predict(means[:50]).matrix))


def test_only_missing_labels_weaken_the_promise():
    ranker = ra.RiskControlledRanker(ra.LinearRanker(alpha=1, ties="equal"), 0.1, "estimate")
    with pytest.warns(UserWarning, match="have missing labels. The"):
        ranker.fit(X, ra.rankings.erase_labels(Y, 0.1, 0))
    gamma = metrics.gamma_score(TRUTH, ranker.predict(NEW), "pairs", ties="equal")
    assert 0.78 < gamma < 0.9


def test_calibration_keeps_three_outcomes():
    raw = ra.AbstainingRanker(BOLD).fit(X, Y).predict_pairwise(NEW)
    ranker = ra.CalibratedRanker(BOLD).fit(X, Y)
    P = ranker.predict_pairwise(NEW)
    before, after = (metrics.calibration_error(TRUTH, values, ties="equal") for values in (raw, P))
    assert after < 0.04 < 0.08 < before
    i, j = np.triu_indices(4, 1)
    tie = 1 - P[:, i, j] - P[:, j, i]
    assert tie.min() > -1e-12
    assert tie.mean() == pytest.approx((TRUTH[:, i] == TRUTH[:, j]).mean(), abs=0.03)
    assert ranker.score(NEW, TRUTH) == metrics.tau_x_score(TRUTH, ranker.predict(NEW))
    assert ra.AbstainingRanker(ranker, 0.5).fit(X, Y).score(NEW, np.ones((2000, 4))) < 0


def test_an_abstaining_score_counts_an_asserted_tie_as_wrong():
    ranker = ra.AbstainingRanker(ra.ConsensusRanker(ties="equal")).fit([[0]] * 9, [[1, 2]] * 9)
    assert ranker.score([[0]] * 4, [[1, 2], [1, 2], [1, 2], [1, 1]]) == 0.5


def test_scorers_follow_the_ranker_unless_told():
    ranker = ra.AbstainingRanker(BOLD).fit(X, Y)
    P, orders = ranker.predict_pairwise(NEW), ranker.predict(NEW)
    for given, ties in [(None, "equal"), ("unknown", "unknown")]:
        gamma, brier = (metrics.get_scorer(name, ties=given) for name in ("gamma", "neg_brier"))
        assert gamma(ranker, NEW, TRUTH) == metrics.gamma_score(TRUTH, orders, ties=ties)
        assert brier(ranker, NEW, TRUTH) == pytest.approx(-metrics.brier_score(TRUTH, P, ties=ties))
    assert metrics.get_scorer("tau_x")(ranker, NEW, TRUTH) == ranker.ranker_.score(NEW, TRUTH)


def test_a_search_cannot_choose_what_ties_mean():
    search = GridSearchCV(ra.ConsensusRanker(), {"ties": ["equal"]})
    with pytest.raises(ValueError, match="set it on the ranker"):
        ra.AbstainingRanker(search).fit(X, Y)
