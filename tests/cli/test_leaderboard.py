import json
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from rankabstain.cli import main


@pytest.fixture(autouse=True)
def battles(_isolated):
    outcomes = ["model_a"] * 7 + ["model_b", "tie"]
    rows = [(a, b, outcome) for a, b in [("=cat", "bee"), ("bee", "<ant>")] for outcome in outcomes]
    table = pd.DataFrame(rows * 20, columns=["model_a", "model_b", "winner"])
    # The last column could not be read as a feature, but a leaderboard needs none.
    table.assign(prompt=table.index % 20, cost=["1", "2 or 3 or 4"] * 180).to_csv(
        "b.csv", index=False
    )


def test_the_table_and_what_it_promises(capsys):
    assert main(["leaderboard", "b.csv", "--group", "prompt"]) == 0
    printed = capsys.readouterr()
    assert printed.out.endswith('Established: =cat > bee > "<ant>"\n')
    assert "3 of 3 pairs are ordered" in printed.err and "if the 20 groups are" in printed.err
    assert "Draws count" in printed.err and "--ties" not in printed.err
    assert main(["leaderboard", "b.csv", "--ties", "unknown"]) == 0
    assert "Draws count" not in capsys.readouterr().err


def test_files_graphs_and_the_plot(capsys):
    extras = ["--graphs", "graphml", "--graphs", "dot", "--graph-dir", "g", "--plot", "p.SVG"]
    assert main(["leaderboard", "b.csv", "--out", "o.csv", *extras]) == 0
    table = pd.read_csv("o.csv")
    assert table.label.tolist() == ["'=cat", "bee", "<ant>"]
    assert table.best_rank.tolist() == table.worst_rank.tolist() == [1, 2, 3]
    assert table.comparisons.tolist() == [180, 360, 180]
    assert list(nx.read_graphml("g/leaderboard.graphml").edges) == [
        ("=cat", "bee"),
        ("bee", "<ant>"),
    ]
    assert "<ant>" not in Path("p.SVG").read_text("utf-8")
    assert main(["leaderboard", "b.csv", "--format", "jsonl", "--confidence", "0.99"]) == 0
    assert json.loads(capsys.readouterr().out.splitlines()[0])["better_than"] == ["bee", "<ant>"]


def test_a_plot_of_an_unknown_kind_is_refused_before_the_work(capsys):
    assert main(["leaderboard", "b.csv", "--plot", "p.gif", "--out", "o.csv"]) == 2
    assert "--plot must end in" in capsys.readouterr().err
    assert not Path("o.csv").exists()


def test_consensus_says_how_its_question_differs(capsys):
    assert main(["consensus", "b.csv", "--ties", "equal"]) == 0
    assert "'rankabstain leaderboard'" in capsys.readouterr().err


def test_merged_pairs_point_to_the_flag(capsys):
    Path("p.csv").write_text("judge,w,l\n" + "j,Tea,Milk\n" * 9)
    assert main(["leaderboard", "p.csv", "--pairs", "judge,w,l"]) == 0
    assert "use --matches w,l --group judge" in capsys.readouterr().err


def test_matches_with_features_can_be_evaluated():
    options = ["--drop", "cost", "--rankers", "knn", "--folds", "2", "--jobs", "1"]
    assert main(["evaluate", "b.csv", *options]) == 0
    assert pd.read_csv("rankabstain-report/results.csv").tau.min() > 0.6


def test_it_says_what_it_took_the_weights_for(capsys):
    Path("w.csv").write_text("won,lost,whole,share\nTea,Milk,580,0.58\nMilk,Tea,420,0.42\n")
    command = ["leaderboard", "w.csv", "--matches", "won,lost", "--weight"]
    assert main([*command, "whole"]) == 0
    assert "1 of 1 pairs" in (said := capsys.readouterr().err) and "Weights count repeats" in said
    assert main([*command, "whole", "--weights", "sampling"]) == 0
    assert "0 of 1 pairs" in (said := capsys.readouterr().err) and "one observation" in said
    assert main([*command, "share"]) == 0
    assert "use --weights sampling or --weights counts" in capsys.readouterr().err
