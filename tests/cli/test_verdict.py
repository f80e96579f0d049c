import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator

import rankabstain as ra
from rankabstain.cli import main
from rankabstain.cli._output.verdict import verdict
from rankabstain.evaluation import cross_validate

RANKERS = {"knn": ra.KNeighborsRanker(10), "linear": ra.LinearRanker(alpha=1)}


@pytest.mark.slow
def test_noise_is_seldom_said_to_help():
    def helps(rng):
        X, Y = rng.normal(size=(40, 2)), rng.random((40, 3))
        return verdict(cross_validate(X, Y, RANKERS, cv=3)).ranker != "constant"

    assert sum(helps(np.random.default_rng(seed)) for seed in range(20)) <= 1


def test_the_expected_completeness_is_what_new_rows_get():
    X, Y, _ = ra.datasets.make_rankings(4000, random_state=0)
    found = verdict(cross_validate(X[:1000], Y[:1000], RANKERS))
    assert found.ranker == "linear" and found.features == "The features help in tau."
    P = RANKERS["linear"].fit(X[:1000], Y[:1000]).predict_pairwise(X[1000:])
    curve = ra.metrics.tradeoff_curve(Y[1000:], P, average="pairs")
    said = [int(share) / 100 for share in re.findall(r"about (\d+)%", found.expectation)]
    expected = [curve.completeness[curve.gamma >= gamma].max() for gamma in (0.9, 0.8)]
    assert said == pytest.approx(expected, abs=0.05)


@pytest.mark.slow
def test_counted_rows_and_repeats(capsys):
    Path("t.csv").write_text("ward,order,n\nN,a>b,90\nN,b>a,10\nS,a>b,10\nS,b>a,90\n")
    command = ["evaluate", "t.csv", "--counts", "n", "--rankers", "linear", "--jobs", "1"]
    assert main([*command, "--cv-repeats", "2", "--out", "o"]) == 0
    assert pd.read_csv("o/results.csv").tau[0] == pytest.approx(0.8)
    page = Path("o/report.html").read_text("utf-8")
    assert page.index("The features help") < page.index("--ranker linear") < page.index("<table")
    assert "2 times 5 folds" in capsys.readouterr().err
    assert main([*command, "--weight", "n"]) == 2


def choice_for(yields, features, rankers):
    result = cross_validate(features, ra.rankings.from_scores(yields), rankers, scores=yields)
    return verdict(result), result.summary()


def test_the_single_label_is_advised_where_the_usual_winner_fails_badly():
    yields = pd.DataFrame({"risky": [91, 91, 91, 0] * 10, "safe": 90})
    for rankers in ({}, {"linear": ra.LinearRanker(alpha=1)}):
        found, table = choice_for(yields, np.zeros((40, 1)), rankers)
        assert table.regret["constant"] == 22.5
        assert "always take safe" in found.choice and "0.750, against 22.5" in found.choice
        assert "Use constant" not in found.choice


def test_a_lead_in_regret_is_named_even_if_it_may_be_chance():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 30)
    yields = pd.DataFrame({"a": x, "b": 0.2 - x}) + rng.normal(size=(30, 2))
    found, table = choice_for(yields, x[:, None], {"linear": ra.LinearRanker(alpha=1)})
    assert "no clear sign" in found.features and found.ranker == "linear"
    assert f"linear did best: its regret is {table.regret['linear']:.3f}" in found.choice
    assert f"({yields.mean().idxmax()}, over all rows). That lead may be chance" in found.choice


@pytest.mark.filterwarnings("ignore:Too few")
def test_a_regret_from_a_few_rows_does_not_win_the_verdict():
    yields = pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["a", "b"])
    yields["new"] = [2] * 3 + [np.nan] * 37
    hopeful = ra.ConsensusRanker().fit([[0]], pd.DataFrame([{"a": 2, "b": 3, "new": 1}]))
    rankers = {"cost": ra.CostRanker(n_estimators=10), "hopeful": FrozenEstimator(hopeful)}
    with pytest.warns(UserWarning, match="chosen by 'hopeful'.* mostly not measured"):
        found, table = choice_for(yields, np.zeros((40, 1)), rankers)
    assert table.regret["hopeful"] == 0 and found.ranker != "hopeful"


@pytest.mark.slow
def test_scores_of_0_and_1_get_no_warning(capsys):
    Path("t.csv").write_text("x,a,b,c\n" + "".join(f"{k},{k % 2},1,{k // 10}\n" for k in range(20)))
    options = ["--scores", "a..c", "--jobs", "1"]
    assert main(["evaluate", "t.csv", *options, "--rankers", "cost", "--folds", "2"]) == 0
    assert main(["predict", "t.csv", "t.csv", *options, "--ranker", "cost", "--top", "1"]) == 0
    said = capsys.readouterr().err
    assert "holds -1" not in said and "always take b" in said
