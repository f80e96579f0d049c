import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankabstain as ra
from rankabstain.cli import main
from rankabstain.cli._verdict import verdict
from rankabstain.evaluation import cross_validate

RANKERS = {"knn": ra.KNeighborsRanker(10), "linear": ra.LinearRanker(alpha=1)}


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


def test_counted_rows_and_repeats(capsys):
    Path("t.csv").write_text("ward,order,n\nN,a>b,90\nN,b>a,10\nS,a>b,10\nS,b>a,90\n")
    command = ["evaluate", "t.csv", "--counts", "n", "--rankers", "linear", "--jobs", "1"]
    assert main([*command, "--cv-repeats", "2", "--out", "o"]) == 0
    assert pd.read_csv("o/results.csv").tau[0] == pytest.approx(0.8)
    page = Path("o/report.html").read_text("utf-8")
    assert page.index("The features help") < page.index("--ranker linear") < page.index("<table")
    assert "2 times 5 folds" in capsys.readouterr().err
    assert main([*command, "--weight", "n"]) == 2
