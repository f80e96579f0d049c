import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankabstain as ra
from rankabstain.evaluation import cross_validate
from tests import oracles

X, Y, _ = ra.datasets.make_rankings(100, 3, 4, random_state=0)


def test_the_protocol_is_shuffled_folds_with_scaling_inside():
    features, folds = X * [1, 100, 0.01], KFold(5, shuffle=True, random_state=0)
    result = cross_validate(features, Y, {"knn": ra.KNeighborsRanker(8)}, baseline=False)
    pipeline = make_pipeline(StandardScaler(), ra.KNeighborsRanker(8))
    taus = cross_val_score(pipeline, features, Y, cv=folds)
    assert_allclose(result.folds.tau, taus)
    assert result.summary().tau_se["knn"] == pytest.approx(taus.std(ddof=1) / np.sqrt(5))
    point = result.curves.iloc[40]
    orders = cross_val_predict(
        ra.AbstainingRanker(pipeline, point.threshold), features, Y, cv=folds
    )
    assert point.gamma == pytest.approx(ra.metrics.gamma_score(Y, orders, "pairs"))
    assert point.completeness == pytest.approx(ra.metrics.completeness_score(orders))


def test_a_ranker_with_few_values_still_has_a_curve():
    result = cross_validate(X, Y, {"votes": ra.PairwiseRanker(n_estimators=2)})
    assert set(result.curves.ranker) == {"votes", "constant"}


def test_groups_are_never_split():
    groups = np.repeat(np.arange(20), 5)
    rankers = {"copy": ra.KNeighborsRanker(1)}
    taus = [
        ra.evaluate(X[groups], Y[::-1][groups], rankers, groups=g).tau["copy"]
        for g in (np.arange(100), groups)
    ]
    assert taus[1] < 0.5 < 0.95 < taus[0]


def test_all_rankers_are_measured_with_ties_if_one_predicts_them():
    features, ranks = oracles.tied_rankings(200, seed=0)
    rankers = {"ties": ra.LinearRanker(alpha=1, ties="equal"), "blind": ra.LinearRanker(alpha=1)}
    result = ra.evaluation.cross_validate(features, ranks, rankers, cv=2)
    table, folds = result.summary(), KFold(2, shuffle=True, random_state=0)
    for name, scorer in [("tau_x", "tau_x"), ("gamma", "gamma"), ("area", "tradeoff_area")]:
        scoring = ra.metrics.get_scorer(scorer, ties="equal")
        for key, ranker in (rankers | {"constant": ra.ConsensusRanker(ties="equal")}).items():
            expected = cross_val_score(ranker, features, ranks, cv=folds, scoring=scoring).mean()
            assert table[name][key] == pytest.approx(expected, abs=1e-3, nan_ok=True)
    assert result.reliability.groupby("ranker").pairs.sum().tolist() == [200 * 6] * 3
    assert "tau_x" not in ra.evaluate(features, ranks, rankers, cv=2, ties="unknown")


@pytest.mark.slow
def test_a_cost_ranker_learns_the_scores_and_closes_the_gap():
    rng = np.random.default_rng(0)
    x, lot = rng.uniform(-1, 1, 300), rng.random(300)
    # Where x > 0, "risky" usually wins by a little, and otherwise loses a lot.
    yields = pd.DataFrame(
        {"risky": np.where((x > 0) & (lot < 0.3), 0, 91 + 9 * (x < 0)), "safe": 90}
    )
    rankers = {
        "cost": ra.CostRanker(n_estimators=30),
        "wrapped": ra.AbstainingRanker(ra.CostRanker(n_estimators=30)),
        "ranks": ra.LinearRanker(),
    }
    table = ra.evaluate(
        x[:, None], ra.rankings.from_scores(yields), rankers, cv=3, scores=yields[["safe", "risky"]]
    )
    assert table.gap_closed["cost"] == table.gap_closed["wrapped"] > 0.3
    assert max(table.gap_closed[["constant", "ranks"]]) < 0
    single = (yields.max(axis=1) - yields.safe).mean()
    assert table.gap_closed.tolist() == pytest.approx((1 - table.regret / single).tolist())


def test_a_pipeline_may_take_a_series_of_texts():
    texts = pd.Series([f"{'cat' if k % 2 else 'dog'} number{k}" for k in range(40)])
    rankers = {"words": make_pipeline(TfidfVectorizer(), ra.LinearRanker(alpha=1))}
    table = ra.evaluate(texts, [[1, 2, 3], [3, 2, 1]] * 20, rankers)
    assert table.tau["words"] == 1 and table.tau["constant"] < 0.1


YIELDS = pd.DataFrame(np.random.default_rng(0).uniform(0, 50, (100, 3)), columns=list("abc"))
YIELDS["b"] += 20


def choices(yields):
    ranks = ra.rankings.from_scores(yields)
    return cross_validate(X, ranks, {"cost": ra.CostRanker(n_estimators=10)}, scores=yields, cv=2)


def test_one_win_does_not_make_the_best_single_label():
    with pytest.warns(UserWarning, match=r"'new' \(1 of 100 rows\)"):
        result = choices(YIELDS.assign(new=[100] + [np.nan] * 99))
    assert result.best_label == "b"
    best = np.r_[100, YIELDS.max(axis=1)[1:]]
    assert_allclose(result.summary().single_regret, (best - YIELDS.b).mean())


def test_a_lone_wild_score_is_left_out_of_the_regrets():
    yields = YIELDS.copy()
    yields.loc[3, "a"] = 1e30
    with pytest.warns(UserWarning, match="A value of 'a'"):
        table = choices(yields).summary()
    without = choices(yields.replace(1e30, np.nan)).summary()
    measures = ["regret", "single_regret", "gap_closed"]
    assert_allclose(table[measures], without[measures])


def test_a_regret_that_rests_on_few_rows_is_flagged():
    with pytest.warns(UserWarning, match="only 10% of the rows"):
        assert ra.metrics.regret_score([[9, 1]] + [[np.nan, 1]] * 9, [[1, 2]] * 10) == 0


def test_a_wild_cell_is_named_once():
    X, Y, _ = ra.datasets.make_rankings(200, 2, random_state=0)
    X = pd.DataFrame(np.array(X), columns=["mass", "heat"])
    X.loc[7, "heat"] = -9999
    with pytest.warns(UserWarning, match="'heat' holds -9999") as said:
        ra.evaluate(X, Y, {"knn": ra.KNeighborsRanker(5)}, cv=2)
    assert len(said) == 1


def test_a_preparer_in_a_pipeline_warns_of_its_columns_once():
    X, Y = ra.datasets.load_iris_ranking()
    X = pd.DataFrame(np.asarray(X)).add_prefix("x").assign(run=[f"run-{k}" for k in range(len(Y))])
    rankers = {
        f"{k} neighbours": make_pipeline(ra.preprocessing.Preparer(), ra.KNeighborsRanker(k))
        for k in (3, 5)
    }
    with pytest.warns(UserWarning, match="column 'run' has 150 different texts") as caught:
        cross_validate(X, Y, rankers, cv=2)
    assert len(caught) == 1
