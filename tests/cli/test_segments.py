import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankabstain.cli import main

COMMAND = ["segments", "survey.csv", "--ranks", "a..c", "--folds", "4", "--jobs", "1"]


def write_survey(shift, **columns):
    rng = np.random.default_rng(0)
    area = np.array(["=farm", "town"])[np.arange(120) // 2 % 2]
    utilities = np.outer(area == "town", [2, 0, -2]) * shift - [shift, 0, -shift]
    ranks = (rng.gumbel(size=(120, 3)) + utilities).argsort().argsort() + 1
    table = pd.DataFrame(ranks, columns=list("abc"))
    table.assign(**{"@area": area}, **columns).to_csv("survey.csv", index=False)


@pytest.mark.slow
def test_it_prints_draws_checks_and_writes(capsys):
    write_survey(2, person=np.arange(120) // 2, key=[f"k{k}" for k in range(120)])
    options = ["--group", "person", "--id", "key", "--plot", "tree.svg", "--out", "rows.csv"]
    assert main([*COMMAND, *options]) == 0
    printed = capsys.readouterr().out
    assert "1. @area is =farm (30 groups)\n   a > b > c" in printed
    assert "On held-out groups" in printed
    assert "The tree predicts better than one order for all." in printed
    assert "<svg" in Path("tree.svg").read_text()
    lines = Path("rows.csv").read_text().splitlines()
    assert len(lines) == 121
    assert lines[0] == "id,group,segment,rule"
    assert lines[3] == "k2,1,2,'@area is town"


def test_noise_is_one_segment(capsys):
    write_survey(0)
    assert main([*COMMAND, "--format", "jsonl"]) == 0
    printed = capsys.readouterr()
    assert "no feature clearly changes the preferences" in printed.err
    assert json.loads(printed.out.splitlines()[0]) == {"id": 1, "segment": 1, "rule": "all rows"}


@pytest.mark.slow
def test_a_chance_split_is_not_said_to_predict_better(capsys):
    write_survey(0)
    assert main([*COMMAND, "--significance", "0.999", "--ties", "equal"]) == 0
    printed = capsys.readouterr().out
    assert "tau_x" in printed
    assert "The tree predicts better" not in printed


@pytest.mark.slow
@pytest.mark.parametrize(("weight", "size"), [(3, "180 rows"), (0.3, "60 rows")])
def test_weights_count_people_or_do_not(weight, size, capsys):
    write_survey(2, w=weight)
    assert main([*COMMAND, "--weight", "w"]) == 0
    printed = capsys.readouterr()
    assert f"({size})" in printed.out
    assert ("--weights sampling" in printed.err) == (weight == 0.3)


def test_a_picture_of_an_unknown_format_is_refused_first(capsys):
    assert main([*COMMAND, "--plot", "tree.gif"]) == 2
    assert "--plot must end in" in capsys.readouterr().err
