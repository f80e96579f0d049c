import sys
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from rankabstain.cli import main

SCORES = ["--scores", "L0..L19"]
PREDICT = ["predict", "t.csv", "new.csv", *SCORES, "--ranker", "constant", "--threshold", "0.7"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scores = np.random.default_rng(0).gumbel(size=(30, 20)) + 0.3 * np.arange(20)
    frame = pd.DataFrame(scores).add_prefix("L").assign(x=np.arange(30))
    frame.to_csv("t.csv", index=False)
    frame[["x"]].head(2).to_csv("new.csv", index=False)


def test_only_a_terminal_gets_positions_in_the_place_of_chains(capsys, monkeypatch):
    assert main(PREDICT) == 0
    piped = capsys.readouterr().out
    assert pd.read_csv(StringIO(piped)).order[0].count(" > ") > 30

    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(PREDICT) == 0
    assert capsys.readouterr().out.count("Possible positions:") == 2
    assert main([*PREDICT, "--format", "csv"]) == 0
    assert capsys.readouterr().out == piped


@pytest.mark.parametrize("command", ["consensus", "leaderboard"])
def test_a_table_of_positions_is_printed_once(command, capsys):
    assert main([command, "t.csv", *SCORES]) == 0
    printed = capsys.readouterr().out
    assert printed.count("L19") == 1
    assert "even if their ranges overlap" in printed


def test_the_kind_of_picture_can_be_chosen(tmp_path):
    command = ["consensus", "t.csv", "--scores", "L0..L2", "--graphs", "svg", "--graph-dir", "g"]
    assert main([*command, "--graph-kind", "matrix"]) == 0
    assert "row is better" in (tmp_path / "g" / "consensus.svg").read_text()
