import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankabstain.cli import main

SCORES = ["--scores", "a..d", "--jobs", "1"]
PREDICT = ["predict", "train.csv", "new.csv", *SCORES]


@pytest.fixture(autouse=True)
def files(_isolated):
    """On the left a is best and the others are equal. On the right, b and c take turns."""
    x = np.linspace(-1, 1, 80)
    turn = (x > 0) * (-1) ** np.arange(80)
    table = pd.DataFrame({"x": x, "a": 9, "b": 2 * (x > 0) + turn, "c": 2 * (x > 0), "d": 0})
    table.to_csv("train.csv", index=False)
    Path("new.csv").write_text("x\n-0.6\n0.6\n")


def test_predict_tells_equal_from_unsure(capsys):
    assert main([*PREDICT, "--threshold", "0.8", "--ties", "equal", "--out", "o.csv"]) == 0
    table = pd.read_csv("o.csv", keep_default_na=False)
    assert table.probably_equal.tolist() == ["b = c = d", ""]
    assert table.unsure.tolist() == ["", "b ? c"]
    options = ["--max-error", "0.1", "--guarantee", "estimate", "--ranker", "forest"]
    assert main([*PREDICT, *options, "--ties", "equal", "--format", "jsonl"]) == 0
    printed = capsys.readouterr()
    left = json.loads(printed.out.splitlines()[0])
    assert [pair["labels"] for pair in left["probably_equal"]] == [
        ["b", "c"],
        ["b", "d"],
        ["c", "d"],
    ]
    assert left["unsure"] == []
    assert "tied" not in printed.err and "warning" not in printed.err


def test_consensus_counts_draws(capsys):
    Path("games.csv").write_text("order\n" + "Ash > Elm\n" * 3 + "Ash = Elm\n" * 97)
    assert main(["consensus", "games.csv", "--ties", "equal"]) == 0
    assert capsys.readouterr().out.endswith("Probably equal: Ash = Elm\nUnsure: none\n")
    assert main(["consensus", "games.csv", "--ties", "equal", "--format", "jsonl"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["probably_equal"][0]["value"] == pytest.approx(0.97, abs=0.005)
    assert record["tie"] > 30


def test_equality_need_not_be_transitive_and_names_stay_apart(capsys):
    rows = ["1,1,"] * 50 + [",1,1"] * 50 + ["1,,1"] * 10 + ["1,,2"] * 15
    Path("r.csv").write_text("\n".join(["k=1,k=2,k=3", *rows]))
    command = ["consensus", "r.csv", "--ranks", "k=1..k=3", "--ties", "equal", "--threshold", "0.8"]
    assert main(command) == 0
    assert capsys.readouterr().out.endswith('"k=1" = "k=2", "k=2" = "k=3"\nUnsure: "k=1" ? "k=3"\n')


def test_evaluate_reports_tau_x(capsys):
    assert main(["evaluate", "train.csv", *SCORES, "--rankers", "knn", "--ties", "equal"]) == 0
    table = pd.read_csv("rankabstain-report/results.csv", index_col="ranker")
    assert table.tau_x["knn"] > table.tau_x["constant"] + 0.05
    assert "tau_x" in capsys.readouterr().out
    assert "in tau_x" in Path("rankabstain-report/report.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ["consensus", "train.csv", *SCORES],
        ["evaluate", "train.csv", *SCORES, "--rankers", "knn", "--folds", "2"],
        [*PREDICT, "--threshold", "0.8", "--ranker", "knn"],
    ],
)
def test_many_ties_are_explained_once_unless_the_user_has_chosen(command, capsys):
    assert main(command) == 0
    unchosen = capsys.readouterr()
    assert unchosen.err.count("25% of the observed pairs are tied") == 1
    assert main([*command, "--ties", "unknown"]) == 0
    chosen = capsys.readouterr()
    assert "tied" not in chosen.err and chosen.out == unchosen.out


@pytest.mark.parametrize(
    ("command", "cure"),
    [
        (["consensus", "train.csv", *SCORES, "--model", "mallows"], "--model plackett_luce"),
        ([*PREDICT, "--threshold", "0.8", "--ranker", "knn-mallows"], "use the ranker knn."),
        (["evaluate", "train.csv", *SCORES, "--rankers", "lvpc"], "forest can"),
    ],
)
def test_a_ranker_without_ties_names_one_with(command, cure, capsys):
    assert main([*command, "--ties", "equal"]) == 2
    assert cure in capsys.readouterr().err


def test_a_table_of_draws_alone_points_to_the_option(capsys):
    Path("games.csv").write_text("L1,L2\n1,1\n1,1\n")
    assert main(["consensus", "games.csv"]) == 2
    assert "use --ties equal" in capsys.readouterr().err
    assert main(["consensus", "games.csv", "--ties", "equal"]) == 0
