from typing import ClassVar

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankabstain as ra
from rankabstain import metrics
from rankabstain.abstention import _bounds
from tests import oracles


class Known(BaseEstimator):
    """The features are the true log-worths, which this ranker multiplies by its boldness."""

    def __init__(self, boldness=1):
        self.boldness = boldness

    def fit(self, X, Y):
        self.labels_ = range(X.shape[1])
        return self

    def predict_pairwise(self, X):
        return ra.PlackettLuce.from_log_worths(self.boldness * X).pairwise()


def draw(n, seed):
    u = 2 * np.random.default_rng(seed).normal(size=(n, 4))
    return u, ra.PlackettLuce.from_log_worths(u).sample(1, seed + 10**6)[0]


def frozen(boldness=1):
    return FrozenEstimator(Known(boldness).fit(*draw(1, 0)))


@pytest.mark.slow
@pytest.mark.parametrize("boldness", [1, 10])
@pytest.mark.parametrize("guarantee", ["pairs", "order"])
def test_the_promise_holds_in_200_calibrations(guarantee, boldness):
    ranker, target = frozen(boldness), {"pairs": 0.08, "order": 0.1}[guarantee]
    n = {"pairs": 800, "order": 99}[guarantee]
    levels = [
        ra.RiskControlledRanker(ranker, target, guarantee).fit(*draw(n, s)).threshold_
        for s in range(200)
    ]
    u, Y = draw(40_000, 999)
    P, chance_wrong = ranker.predict_pairwise(u), 1 - ra.PlackettLuce.from_log_worths(u).pairwise()
    if guarantee == "pairs":
        risks = np.array([chance_wrong[q < P].mean() for q in levels])
        assert (risks > target).mean() <= 0.1
        assert risks.mean() > target / 2
    else:
        strongest_wrong = (P * oracles.pairs_of(-Y)).max(axis=(1, 2))
        assert 0.085 < np.mean([(strongest_wrong > q).mean() for q in levels]) < target + 0.007


def test_the_bet_is_valid_when_errors_come_all_at_once():
    rng, passed = np.random.default_rng(0), 0
    for _ in range(500):
        excess = (rng.random((200, 1)) < 0.0501) - 0.05
        wealth = np.repeat(_bounds.log_wealth(excess, 0.05), len(_bounds.THRESHOLDS), axis=1)
        passed += _bounds.learn_then_test(wealth, 0.9) is not None
    assert passed <= 50


@pytest.mark.parametrize("guarantee", ["pairs", "order"])
def test_too_few_rows_abstain_and_say_how_many_would_do(guarantee):
    needed = {"pairs": _bounds.units_for_pairs(0.01, 0.9), "order": 99}[guarantee]
    u = np.tile([90.0, 60, 30, 0], (needed, 1))
    ranker = ra.RiskControlledRanker(frozen(), 0.01, guarantee)
    for n in (4, needed - 1):
        with pytest.warns(UserWarning, match=f"at least {needed} calibration rows.*'estimate'"):
            ranker.fit(u[:n], -u[:n])
        assert not ranker.certified_
        assert metrics.completeness_score(ranker.predict(u)) == 0
    assert metrics.completeness_score(ranker.fit(u, -u).predict(u)) == 1


def test_estimate_lands_near_the_target():
    ranker = ra.RiskControlledRanker(Known(3), 0.05, "estimate").fit(*draw(3000, 0))
    u, Y = draw(20_000, 1)
    assert (1 - metrics.gamma_score(Y, ranker.predict(u), "pairs")) / 2 == pytest.approx(
        0.05, abs=0.007
    )


def test_incomplete_calibration_rows_warn():
    u, Y = draw(500, 0)
    with pytest.warns(UserWarning, match="covers only"):
        ra.RiskControlledRanker(frozen(), 0.1).fit(u, ra.rankings.erase_labels(Y, 0.3, 0))


@pytest.mark.parametrize("guarantee", ["pairs", "order"])
def test_copies_in_a_group_count_once(guarantee):
    u, Y = draw(700, 0)
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(700), 7))
    ranker = ra.RiskControlledRanker(frozen(), 0.1, guarantee)
    assert ranker.fit(u[rows], Y[rows], groups=rows).threshold_ == ranker.fit(u, Y).threshold_


class Spy(ra.ConsensusRanker):
    """Records the groups, given as the first feature, that each fit sees."""

    seen: ClassVar[list] = []

    def fit(self, X, Y, sample_weight=None):
        self.seen.append(np.asarray(X)[:, 0])
        return super().fit(X, Y, sample_weight)


@pytest.mark.filterwarnings("ignore:max_error")
@pytest.mark.parametrize("guarantee", ["pairs", "estimate"])
def test_groups_reach_every_split(guarantee):
    groups = np.tile(np.arange(30), 4)
    search = GridSearchCV(Spy(), {"model": ["vote"]}, cv=GroupKFold(2))
    inner = ra.CalibratedRanker(
        make_pipeline(StandardScaler(), ra.StackingRanker([search], cv=2)), cv=2
    )
    Spy.seen.clear()
    ra.RiskControlledRanker(inner, 0.3, guarantee, cv=2).fit(
        groups[:, None], draw(120, 0)[1], groups=groups
    )
    assert len(Spy.seen) > 20
    assert all((np.unique(seen, return_counts=True)[1] == 4).all() for seen in Spy.seen)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:max_error")
@pytest.mark.parametrize("boldness", [1, 10])
@pytest.mark.parametrize("n", [120, 300])
def test_a_planned_test_keeps_the_promise_with_few_rows(n, boldness):
    ranker = ra.RiskControlledRanker(Known(boldness), 0.12, cv=2)
    levels = [ranker.set_params(random_state=s).fit(*draw(n, s)).threshold_ for s in range(150)]
    u, _ = draw(20_000, 999)
    P, chance_wrong = ranker.predict_pairwise(u), 1 - ra.PlackettLuce.from_log_worths(u).pairwise()
    risks = np.array([chance_wrong[q < P].mean() if q < P.max() else 0 for q in levels])
    assert (risks > 0.12).mean() <= 0.1
    assert (risks > 0).mean() > (0.7 if n == 300 else 0.1)


@pytest.mark.slow
def test_the_best_wealth_so_far_is_valid_evidence():
    rng, size = np.random.default_rng(0), len(_bounds.THRESHOLDS)
    plan = _bounds.Plan.from_pilot(np.full((50, size), -0.05), 150, 0.05, 0.9)
    draws = ((rng.random((150, 1)) < 0.0501) - 0.05 for _ in range(400))
    passed = [plan.test(np.repeat(excess, size, 1), 0.05, 0.9) is not None for excess in draws]
    assert 0.05 < np.mean(passed) < 0.13


def test_the_warning_names_the_rows_that_then_suffice():
    u = np.tile([90.0, 60, 30, 0], (92, 1))
    ranker = ra.RiskControlledRanker(Known(), 0.05)
    with pytest.warns(UserWarning, match="at least 46 calibration rows, so 92 in all.*'cautious'"):
        assert not ranker.fit(u[:60], -u[:60]).certified_
    assert metrics.completeness_score(ranker.fit(u, -u).predict(u)) == 1


@pytest.mark.filterwarnings("ignore:max_error")
@pytest.mark.parametrize(
    ("n", "size", "trained"),
    [(200, None, 100), (200, 0.3, 140), (800, None, 500), (2000, None, 1400)],
)
def test_the_calibration_share_follows_the_rows_unless_given(n, size, trained):
    Spy.seen.clear()
    ra.RiskControlledRanker(Spy(), calibration_size=size).fit(np.arange(n)[:, None], draw(n, 0)[1])
    assert len(Spy.seen[0]) == trained
    assert all(np.isin(pilot, Spy.seen[0]).all() for pilot in Spy.seen)


def test_cautious_is_the_lowest_threshold_that_survives_one_bad_row():
    u, Y = draw(60, 0)
    ranker = ra.RiskControlledRanker(Known(), 0.1, "cautious").fit(u, Y)
    P, wrong = ranker.predict_pairwise(u), oracles.pairs_of(-Y)

    def survives(q):
        asserted = ra.threshold(P, q).matrix
        most = asserted.sum(axis=(1, 2)).max()
        return most and (asserted & wrong).sum() + most <= 0.1 * (asserted.sum() + most) + 1e-9

    assert ranker.threshold_ == next(filter(survives, _bounds.THRESHOLDS))
    assert ranker.threshold_ > ranker.set_params(guarantee="estimate").fit(u, Y).threshold_
    with pytest.warns(UserWarning, match="'cautious' needs at least 9 rows"):
        ranker.set_params(guarantee="cautious").fit(u[:8], Y[:8])


@pytest.mark.parametrize("guarantee", ["pairs", "order", "cautious", "estimate"])
def test_too_weak_a_ranker_is_told_its_least_error(guarantee):
    # Three rows in ten have the other order, and nothing tells them apart.
    Y = np.tile([[1, 2]] * 7 + [[2, 1]] * 3, (70, 1))
    X = np.zeros((700, 1))
    ranker = FrozenEstimator(ra.ConsensusRanker().fit(X, Y))
    with pytest.warns(UserWarning, match="too weak.*least error that it reached is 0.3 ") as caught:
        assert not ra.RiskControlledRanker(ranker, 0.2, guarantee).fit(X, Y).certified_
    assert "rows" not in str(caught[0].message)


def test_a_narrow_miss_does_not_ask_for_rows_that_are_there():
    Y = np.tile([[1, 2]] * 7 + [[2, 1]] * 3, (70, 1))
    with pytest.warns(UserWarning, match=r"least error that it reached is 0\.[23]") as caught:
        ra.RiskControlledRanker(ra.ConsensusRanker(), 0.31).fit(np.zeros((700, 1)), Y)
    assert "at least" not in str(caught[0].message)
