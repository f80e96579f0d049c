import json
from pathlib import Path

import pandas as pd
import pytest

import rankabstain as ra
from rankabstain.cli import main

COMMAND = ["consensus", "t.csv", "--weight", "n", "--components"]


@pytest.mark.parametrize("model", ["plackett_luce", "mallows"])
def test_each_camp_gets_its_share_and_order(model, capsys):
    Path("t.csv").write_text("order,n\na>b>c>d,60\nb>a>c>d,10\nd>c>b>a,27\nd>c>a>b,3\n")
    assert main([*COMMAND, "2", "--model", model, "--format", "jsonl", "--graphs", "dot"]) == 0
    camps = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [camp["order"] for camp in camps] == ["a > b > c > d", "d > c > b > a"]
    assert [camp["share"] for camp in camps] == pytest.approx([0.7, 0.3], abs=0.01)
    assert Path("rankabstain-graphs/camp-2.dot").exists()
    assert main([*COMMAND, "auto"]) == 0
    said = capsys.readouterr()
    assert "Camp 2, 30.0%" in said.out and "BIC chose 2" in said.err
    assert main([*COMMAND, "2", "--ties", "equal"]) == 2


BALLOTS = """who,a,b,c,d,n
=x,1,2,3,4,60
007,4,3,2,1,27
blank,,,,,5
one,1,,,,2
tied,1,1,1,1,3
part,2,,,1,4
unweighted,4,3,2,1,0
"""
ASSIGN = [*COMMAND, "2", "--ranks", "a..d", "--id", "who", "--assignments"]


@pytest.mark.parametrize("model", ["plackett_luce", "mallows"])
def test_each_row_gets_its_camp_unless_it_says_nothing(model):
    Path("t.csv").write_text(BALLOTS)
    assert main([*ASSIGN, "rows.jsonl", "--model", model]) == 0
    rows = [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]
    table = pd.read_csv("t.csv", dtype={"who": str})
    assert [row["id"] for row in rows] == list(table.who)
    assert [row["camp"] for row in rows] == [1, 2, None, None, None, 2, 2]
    assert [row["weight"] for row in rows] == list(table.n)
    Y = table[list("abcd")]
    expected = ra.Mixture.fit(Y, table.n, 2, model, 0).responsibilities(Y)[5]
    assert [rows[5]["probability_1"], rows[5]["probability"]] == pytest.approx(expected)
    assert rows[2]["probability"] is None


def test_assignments_change_no_other_output_and_may_be_written_again():
    Path("t.csv").write_text(BALLOTS)
    assert main([*ASSIGN[:-1], "--out", "before.csv"]) == 0
    for _ in range(2):
        assert main([*ASSIGN, "rows.csv", "--out", "after.csv"]) == 0
    assert Path("after.csv").read_bytes() == Path("before.csv").read_bytes()
    lines = Path("rows.csv").read_text().splitlines()
    assert lines[0] == "id,camp,probability,probability_1,probability_2,weight"
    assert lines[1].startswith("'=x,1,") and lines[3] == "blank,,,,,5"


def test_a_counted_line_of_preflib_is_one_row_with_its_voters():
    names = "".join(f"# ALTERNATIVE NAME {k}: {name}\n" for k, name in enumerate("abcd", 1))
    Path("t.soi").write_text(f"{names}30: 4,3,2,1\n9: 2\n70: 1,2,3,4\n")
    assert main(["consensus", "t.soi", "--components", "2", "--assignments", "rows.csv"]) == 0
    rows = pd.read_csv("rows.csv").fillna(0)
    assert rows[["id", "camp", "weight"]].to_numpy().tolist() == [[1, 2, 30], [2, 0, 9], [3, 1, 70]]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ([*ASSIGN, "t.csv"], "is an input file; choose another --assignments"),
        ([*ASSIGN, "rows.txt"], "must end in .csv, .jsonl or .xlsx"),
        ([*ASSIGN, "o.csv", "--out", "./o.csv"], "different files"),
        (["consensus", "t.csv", "--assignments", "o.csv"], "needs --components"),
    ],
)
def test_assignments_that_cannot_be_written_are_refused(command, cause, capsys):
    Path("t.csv").write_text(BALLOTS)
    assert main(command) == 2
    assert cause in capsys.readouterr().err
    assert Path("t.csv").read_text() == BALLOTS and not Path("o.csv").exists()
