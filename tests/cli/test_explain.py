import json
from pathlib import Path

import pandas as pd
import pytest

from rankabstain.cli import main

PREDICT = ["predict", "train.csv", "new.csv", "--ranker", "constant", "--explain", "--jobs", "1"]


@pytest.fixture(autouse=True)
def files(_isolated):
    """Labels a and b take turns, c and d draw, and e and f have met twice. All beat z."""
    orders = ["a > b", "b > a", "c = d"] * 150 + ["c > d", "d > c"] * 10 + ["e > f", "f > e"]
    pd.DataFrame({"x": 0, "order": [f"{o} > z" for o in orders]}).to_csv("train.csv", index=False)
    Path("new.csv").write_text("x\n0\n")


def test_each_open_pair_gets_its_largest_reason(capsys):
    assert main([*PREDICT, "--threshold", "0.8", "--ties", "equal", "--format", "jsonl"]) == 0
    record = json.loads(capsys.readouterr().out)
    why = {"".join(pair["labels"]): pair for pair in record["why_open"]}
    assert [why[pair]["reason"] for pair in ("ab", "cd", "ef")] == ["conflict", "tie", "ignorance"]
    assert [pair["labels"] for pair in record["why_open"]] == record["open"]
    assert why["cd"]["tie"] == pytest.approx(150 / 170, abs=0.02)
    assert why["cd"]["conflict"] + why["cd"]["ignorance"] < 1 - why["cd"]["tie"]
    assert [pair["labels"] for pair in record["probably_equal"]] == [["c", "d"]]


def test_csv_names_the_reasons_under_an_error_target(capsys):
    assert main([*PREDICT, "--max-error", "0.05", "--out", "o.csv"]) == 0
    assert "a ? b: conflict" in pd.read_csv("o.csv").why_open[0]


@pytest.mark.parametrize("ties", ["unknown", "equal"])
def test_labels_that_never_meet_are_wholly_ignorance(ties, capsys):
    orders = ["a > b", "c > d"] * 30
    pd.DataFrame({"x": 0, "order": orders}).to_csv("train.csv", index=False)
    assert main([*PREDICT, "--threshold", "0.8", "--ties", ties, "--format", "jsonl"]) == 0
    why = json.loads(capsys.readouterr().out)["why_open"]
    assert [(pair["reason"], pair["ignorance"]) for pair in why] == [("ignorance", 1)] * 4
