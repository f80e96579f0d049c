"""Counts of wins, offers, keys, codes and tasks in the commands and in saved models."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankabstain.cli import main

WINS = ["--wins", "p..lost"]
FIT = ["fit", "t.csv", "--out", "m", "--ranker", "constant", "--jobs", "1"]
AUDIT = ["audit", "m", "n.csv", "--out", "o.csv", "--jobs", "1"]


def write_wins(name, won, lost, start=0):
    rows = [f"{start + x},{pair},{won},{lost}" for x in range(4) for pair in ("a,b", "b,c", "a,c")]
    Path(name).write_text("\n".join(["x,p,q,won,lost", *rows]))


def test_a_leaderboard_counts_wins_and_refuses_chances(capsys):
    Path("t.csv").write_text(",a,b,c\na,,80.5,900\nb,20.5,,70\nc,100,31,\n")
    assert main(["leaderboard", "t.csv", "--wins", "matrix"]) == 0
    out, err = capsys.readouterr()
    assert "Established: a > b > c" in out
    assert "if the games are independent" in err
    assert main(["leaderboard", "t.csv", "--wins", "matrix", "--weights", "sampling"]) == 2
    Path("t.csv").write_text(",a,b,c\na,0.5,0.8,0.9\nb,0.2,0.5,0.7\nc,0.1,0.3,0.5\n")
    assert main(["leaderboard", "t.csv", "--wins", "matrix"]) == 2
    assert "its numbers are chances" in capsys.readouterr().err
    assert main(["consensus", "t.csv", "--wins", "matrix"]) == 0
    assert "a > b > c" in capsys.readouterr().out


def test_a_note_names_an_option_as_a_flag(capsys):
    Path("t.csv").write_text("p,q,wins1,wins2\na,b,7,3\n")
    assert main(["consensus", "t.csv", "--matches", "p..wins2"]) == 0
    assert "use --wins p,q,wins1,wins2" in capsys.readouterr().err
    assert main(["consensus", "t.csv", "--wins", "p..wins2"]) == 0


@pytest.mark.slow
def test_evaluate_scores_each_game():
    write_wins("t.csv", 9 * 10**8, 10**8)
    options = ["--rankers", "constant", "--folds", "2", "--jobs", "1", "--out", "."]
    assert main(["evaluate", "t.csv", *WINS, *options]) == 0
    assert pd.read_csv("results.csv")["tau"][0] == pytest.approx(0.8, abs=0.001)


@pytest.mark.slow
def test_a_promise_and_its_audit_are_about_games_and_not_lines(capsys):
    write_wins("t.csv", 97, 3)
    assert main([*FIT, *WINS, "--max-error", "0.1"]) == 0
    assert "was met" in capsys.readouterr().err
    for won, lost, status in [(97 * 10**6, 3 * 10**6, 0), (70, 30, 1)]:
        write_wins("n.csv", won, lost, start=10)
        assert main([*AUDIT, "--by", "x"]) == status
        errors = pd.read_csv("o.csv")["error"]
        assert errors.tolist() == pytest.approx([lost / (won + lost)] * 5, abs=0.01)
    assert main(["predict", "m", "n.csv", "--out", "o.csv"]) == 0
    assert pd.read_csv("o.csv")["order"].tolist() == ["a > b > c"] * 12


def write_trips(name, start):
    rows = ["day,zone,mode,chosen,ok"]
    for day in range(start, start + 20):
        rows += [f"{day},n,car,1,1", f"{day},n,bus,0,1", f"{day},n,cab,0,1"]
        rows += [f"{day},s,car,0,0", f"{day},s,bus,1,1", f"{day},s,cab,0,1"]
    Path(name).write_text("\n".join(rows))


def test_a_saved_model_remembers_the_key_and_what_is_on_offer():
    write_trips("t.csv", 0)
    write_trips("n.csv", 100)
    assert main([*FIT, "--long", "day+zone,mode,chosen", "--available", "ok"]) == 0
    assert main(["predict", "m", "n.csv", "--top", "1", "--out", "o.jsonl"]) == 0
    rows = [json.loads(line) for line in Path("o.jsonl").read_text().splitlines()]
    assert [(row["id"], row["order"], row["shortlist"]) for row in rows[:2]] == [
        ("100+n", "car > bus > cab", ["car"]),
        ("100+s", "bus > cab", ["bus"]),
    ]
    assert main([*AUDIT, "--max-error", "0.2", "--by", "zone+zone"]) == 0
    table = pd.read_csv("o.csv")
    assert table["segment"].tolist()[1:] == ["n+n", "s+s"]
    assert np.all(table["error"] == 0)


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("p,q,y", "a,b,-1", ["--matches", "p,q,y", "--outcomes=-1,1,0"]),
        (
            "c1_1,c1_2,c2_1,c2_2,s1_1,s1_2,s2_1,s2_2",
            "Most,Least,Least,Most,a,b,b,a",
            ["--best-worst", "c1_1..c2_2", "--shown", "s1_1..s2_2"],
        ),
    ],
)
def test_an_audit_reads_codes_and_tasks_as_training_did(header, row, options):
    for name, start in [("t.csv", 0), ("n.csv", 100)]:
        rows = [f"{start + k},{k % 2},{row}" for k in range(20)]
        Path(name).write_text("\n".join([f"x,z,{header}", *rows]))
    assert main([*FIT, *options]) == 0
    assert main([*AUDIT, "--max-error", "0.2", "--by", "z"]) == 0
    table = pd.read_csv("o.csv")
    assert table["error"].tolist() == [0, 0, 0]
    assert table["completeness"].tolist() == [1, 1, 1]


def test_an_audit_does_not_take_new_games_of_old_pairs_for_training_rows(capsys):
    write_wins("t.csv", 97, 3)
    write_wins("n.csv", 19, 1)
    assert main([*FIT, *WINS]) == 0
    assert main([*AUDIT, "--max-error", "0.2"]) == 0
    assert "Make sure that these are others" in capsys.readouterr().err


def test_an_audit_does_not_pair_the_rows_of_two_sheets(capsys):
    Path("t.csv").write_text("x,a,b\n1,1,2\n2,1,2\n")
    assert main([*FIT, "--ranks", "a,b"]) == 0
    with pd.ExcelWriter("n.xlsx") as book:
        pd.DataFrame({"a": [1, 2], "b": [2, 1]}).to_excel(book, sheet_name="Ranks", index=False)
        pd.DataFrame({"x": [8, 9]}).to_excel(book, sheet_name="Others", index=False)
    assert main(["audit", "m", "n.xlsx", "--max-error", "0.2"]) == 2
    assert "--sheet must name" in capsys.readouterr().err
