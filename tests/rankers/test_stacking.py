import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankabstain as ra
from rankabstain._data.target_checks import check_targets
from rankabstain.rankers._stacking._smooth import SmoothRanker

X, Y, TRUTH = ra.datasets.make_rankings(300, 3, 4, random_state=0)


def test_approximate_leave_one_out_is_near_the_real_one():
    ranker = SmoothRanker().fit(X[:80], Y[:80])
    held = ranker._held_out(X[:80], check_targets(Y[:80]), np.ones(80), np.arange(80))[:, 0, 1]
    model = LogisticRegression(C=1 / ranker._penalty, tol=1e-8)
    for k in range(0, 80, 8):
        rest = np.delete(np.arange(80), k)
        real = model.fit(X[rest], Y[rest, 0] < Y[rest, 1]).predict_proba(X[[k]])[0, 1]
        assert held[k] == pytest.approx(real, abs=0.01)


def test_stacking_takes_a_raw_table_of_20_rows():
    table = pd.DataFrame(
        {
            "kind": ["NA", "b", None, "b"] * 5,
            "size": pd.array([*range(10**9, 10**9 + 19), None], "Int64"),
            "when": pd.date_range("2020-01-01", periods=20),
            "empty": np.nan,
            "code": pd.Categorical([1, 2, 3, 4, 5] * 4),
            "flag": [True] * 10 + [False] * 10,
        }
    )
    ranks = ra.rankings.from_orders(["x>y>z", "z>y>x"] * 10)
    ranker = ra.StackingRanker(random_state=0).fit(table, ranks)
    assert ranker.score(table, ranks) == 1
    assert np.isfinite(ranker.predict_pairwise(table.assign(kind="unseen", size=None))).all()
    with pytest.raises(ValueError, match="row 0"):
        ranker.predict(table.assign(size="many"))


@pytest.mark.slow
def test_stacking_follows_its_better_member():
    members = [make_pipeline(StandardScaler(), ra.KNeighborsRanker(1)), ra.LinearRanker()]
    P = ra.StackingRanker(members, random_state=0).fit(X[:200], Y[:200]).predict_pairwise(X[200:])
    assert ra.metrics.brier_score(Y[200:], P) < ra.metrics.brier_score(Y[200:], TRUTH[200:]) + 0.006


@pytest.mark.slow
def test_groups_keep_the_stack_from_trusting_copies():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    features, noise = rng.normal(size=(40, 3))[groups], rng.random((40, 3))[groups]
    new = rng.normal(size=(100, 3))
    boldness = [
        ra.metrics.completeness_score(
            ra.StackingRanker(random_state=0).fit(features, noise, groups=g).predict_order(new)
        )
        for g in (np.arange(200), groups)
    ]
    assert boldness[1] < 0.15 < boldness[0]


@pytest.mark.parametrize("curved", [False, True])
def test_threads_change_no_regression_of_a_smooth_member(curved, monkeypatch):
    X, Y, _ = ra.datasets.make_rankings(200, 4, 7, random_state=0)
    alone = SmoothRanker(curved).fit(X, Y).predict_pairwise(X)
    monkeypatch.setattr("rankabstain.rankers._stacking._smooth._PRODUCTS_FOR_THREADS", 0)
    np.testing.assert_array_equal(SmoothRanker(curved, 2).fit(X, Y).predict_pairwise(X), alone)
