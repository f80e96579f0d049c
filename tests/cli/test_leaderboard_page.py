"""The leaderboard's options for fairness, and its page."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import rankabstain as ra
from rankabstain.cli import main

HOSTILE = '<script>alert("x")</script>&amp;'


@pytest.fixture
def battles(tmp_path, monkeypatch):
    """The first side and the longer answer win more often. "bee" is good at code alone."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    n = 3000
    sides = rng.random((n, 3)).argsort(axis=1)[:, :2]
    sides[:4, 0] = 3
    code = rng.random(n) < 0.5
    skill = np.where(code[:, None], [0, 1, -2, 0], [0, -1, -2, 0])
    lengths = rng.integers(1, 500, (n, 2))
    neutral = rng.random(n) < 0.2
    lead = np.take_along_axis(skill, sides, 1) @ [1, -1] + 0.7 * ~neutral
    lead += lengths @ [1, -1] / lengths.sum(axis=1) + rng.logistic(size=n)
    table = pd.DataFrame(np.array(["ant", "bee", HOSTILE, "new"])[sides], columns=["a", "b"])
    table = table.assign(winner=np.where(lead > 0, "a", "b"), neutral=neutral)
    table[["len_a", "len_b"]] = lengths
    table[["prompt", "judge"]] = rng.integers(40, size=(n, 2))
    table["topic"] = np.where(code, "<b>code", "prose")
    table.to_csv("battles.csv", index=False)
    return table


def run(options, status=0):
    words = ["leaderboard", "battles.csv", "--matches", "a,b,winner", *options.split()]
    assert main(words) == status


def test_the_flags_give_what_python_gives(battles, capsys):
    run("--neutral neutral --control len_a:len_b --group prompt,judge --sequential --out b.csv")
    longer = (battles.len_a - battles.len_b) / (battles.len_a + battles.len_b)
    board = ra.leaderboard(
        ra.rankings.from_matches(battles.a, battles.b, battles.winner == "a"),
        groups=battles[["prompt", "judge"]],
        covariates={"advantage": ~battles.neutral, "len_a:len_b": longer},
        sequential=True,
    )
    np.testing.assert_allclose(pd.read_csv("b.csv")[board.table.columns], board.table, rtol=1e-8)
    assert board.effects.estimate.tolist() == pytest.approx([0.7, 1], abs=0.2)
    said = capsys.readouterr().err
    assert f"{board.effects.estimate.iloc[0]:.3f}" in said
    assert "any number of looks" in said and "neither prompt (40 groups) nor judge" in said


def test_a_note_tells_of_a_favoured_side(battles, capsys):
    run("--control len_a:len_b")
    assert "The first side won 59% of the decided matches" in capsys.readouterr().err
    run("--advantage")
    printed = capsys.readouterr()
    assert "The first side won" not in printed.err and "\nadvantage " in printed.out

    swapped = battles.rename(columns={"a": "b", "b": "a"})
    swapped["winner"] = battles.winner.map({"a": "b", "b": "a"})
    pd.concat([battles, swapped]).to_csv("battles.csv", index=False)
    run("")
    assert "The first side won" not in capsys.readouterr().err


def test_winners_and_losers_have_no_sides(battles, capsys):
    assert main(["leaderboard", "battles.csv", "--matches", "a,b"]) == 0
    assert "The first side won" not in capsys.readouterr().err
    assert main(["leaderboard", "battles.csv", "--matches", "a,b", "--advantage"]) == 2
    assert "does not say which side came first" in capsys.readouterr().err


def test_only_a_leaderboard_takes_two_kinds_of_group(battles, capsys):
    words = ["consensus", "battles.csv", "--matches", "a,b,winner", "--group", "prompt,judge"]
    assert main(words) == 2
    assert "only a leaderboard" in capsys.readouterr().err


def test_thin_labels_are_hidden_but_count(battles, capsys):
    run("--out all.csv")
    run("--min-comparisons 10 --out some.csv")
    assert "1 of 4 labels are hidden" in capsys.readouterr().err
    everything, some = (pd.read_csv(f"{name}.csv", index_col=0) for name in ("all", "some"))
    assert sorted(some.index) == [HOSTILE, "ant", "bee"]
    assert some.log_worth.equals(everything.log_worth[some.index])
    assert some.loc[HOSTILE, ["best_rank", "worst_rank"]].tolist() == [3, 3]
    run("--min-comparisons 9999", status=2)
    assert "would hide every label" in capsys.readouterr().err


def test_segments_are_printed_and_written(battles, capsys):
    run("--by topic")
    printed = capsys.readouterr().out
    assert "Segment prose" in printed and "Reversals" in printed
    run("--by topic --min-comparisons 10 --out b.csv")
    table = pd.read_csv("b.csv").fillna({"segment": ""})
    assert table.segment.tolist() == [""] * 3 + ["<b>code"] * 3 + ["prose"] * 3
    assert table.label[[3, 6]].tolist() == ["bee", "ant"]


def test_the_page_has_everything_and_names_stay_text(battles):
    run("--advantage --by topic --min-comparisons 10 --out board.HTML")
    with open("board.HTML", encoding="utf-8") as file:
        page = BeautifulSoup(file, "html.parser")
    assert not page.select("script, b, link, [src], [href]")
    assert [h.text for h in page.select("h2")] == ["Effects", "Reversals", "Segments"]
    last = [cell.text for cell in page.select_one("table").select("tr")[-1]]
    assert last[:2] == ["3", HOSTILE]
    assert "together with confidence 0.95" in page.text and "1 of 4 labels are hidden" in page.text
    assert page.select("summary")[1].text == "<b>code: 3 of 3 pairs are ordered"


@pytest.mark.skipif("RANKABSTAIN_DATA" not in os.environ, reason="needs RANKABSTAIN_DATA")
def test_the_published_home_advantage_of_baseball_and_a_judges_side():
    folder = Path(os.environ["RANKABSTAIN_DATA"], "attributes")
    games = ra.io.read_rankings(folder / "baseball_games.csv", matches="home,away,winner")
    effects = ra.leaderboard(games.Y, advantage=True).effects
    assert effects.loc["advantage"].tolist() == pytest.approx([0.3023, 0.1309], abs=0.003)
    u = ra.leaderboard(games.Y, prior=0, advantage=True).table.log_worth
    assert u["Milwaukee"] - u["Baltimore"] == pytest.approx(1.6196, abs=1e-4)
    judged = ra.io.read_rankings(folder / "llmfao_style_gpt4.csv", matches="left,right,winner")
    estimate, error = ra.leaderboard(judged.Y, advantage=True).effects.loc["advantage"]
    assert estimate < -4 * error
