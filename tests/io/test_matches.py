from pathlib import Path

import pandas as pd
import pytest

from rankabstain.io import read_rankings
from rankabstain.rankings import to_orders

EXPECTED = [["ant", "Tiernan"], ["Tiernan", "cat"], [{"ant", "cat"}]]
SIDES = [("ant", "Tiernan"), ("cat", "Tiernan"), ("ant", "cat")]


def table(header, outcomes):
    lines = [",".join([*sides, outcome]) for sides, outcome in zip(SIDES, outcomes, strict=True)]
    Path("m.csv").write_text("\n".join([header, *lines]))
    return "m.csv"


@pytest.mark.parametrize(
    ("header", "outcomes"),
    [
        ("model_a,model_b,winner", ["model_a", "model_b", "tie (bothbad)"]),
        ("model_a,model_b,winner", ["A", "Model B", "TIE"]),
        ("left,right,winner", ["Left", "right", "Draw"]),
        ("home team,away team,won", ["home", "away", "drawn"]),
        ("p,q,winner", ["ANT", "Tiernan", "tied"]),
        ("white,black,result", ["1-0", "0-1", "1/2-1/2"]),
        ("p,q,points", ["1", "0", "0.5"]),
        ("home,away,home_goals,away_goals", ["10,9", "0,1", "2,2"]),
    ],
)
def test_every_way_to_say_who_won(header, outcomes):
    assert to_orders(read_rankings(table(header, outcomes), matches=header).Y) == EXPECTED


@pytest.mark.parametrize("write", ["to_csv", "to_parquet", "to_json"])
def test_battles_need_no_option(write):
    battles = pd.read_csv(table("Model_A,Model_B,Winner", ["model_a", "model_b", "tie"]))
    options = {"orient": "records", "lines": True} if write == "to_json" else {"index": False}
    getattr(battles.assign(judge=["x", "y", "x"], turns=[1, 2, 3]), write)("b", **options)
    data = read_rankings("b", group="judge")
    assert to_orders(data.Y) == EXPECTED
    assert (list(data.X), list(data.groups)) == (["turns"], ["x", "y", "x"])


def test_each_line_of_winners_and_losers_counts():
    Path("m.csv").write_text("winner,loser\nTea,Milk\nTea,Milk\nMilk,Tea\n")
    orders = to_orders(read_rankings("m.csv", matches="winner,loser").Y)
    assert orders == [["Tea", "Milk"], ["Tea", "Milk"], ["Milk", "Tea"]]


def test_scores_may_be_times_and_a_match_may_be_unplayed():
    path = table("p,q,s,t", ["9,10", ",", "5,5.1"])
    data = read_rankings(path, matches="p..t", higher_is_better=False, tolerance=0.2)
    assert to_orders(data.Y) == [EXPECTED[0], [], EXPECTED[2]]
    assert to_orders(read_rankings(table("p,q,w", ["p", "", "tie"]), matches="p..w").Y)[1] == []


@pytest.mark.parametrize(
    ("header", "outcomes", "options", "message"),
    [
        ("p,q,w", ["p", "q", "Tiernan"], {}, "line 4, column 'w': 'Tiernan' does not say who won"),
        ("p,q,w", ["1", "0", "1"], {}, "line 2, column 'w': '1' does not say who won"),
        ("Tiernan,q,w", ["Tiernan", "q", "tie"], {}, "line 2.*can also mean another outcome"),
        ("p,q,w", ["p"] * 3, {"labels": "ant,cat"}, "line 2, column 'q': 'Tiernan' is not in"),
        ("p,q,w", ["p"] * 3, {"higher_is_better": False}, "with two scores"),
        ("p,q,w", ["p"] * 3, {"unranked": "last"}, "does not apply to a file read as matches"),
        ("p,q,s,t", ["1,2", "1,x", "1,2"], {}, "line 3, column 't': 'x' is not a number"),
    ],
)
def test_what_is_unclear_is_named(header, outcomes, options, message):
    with pytest.raises(ValueError, match=message):
        read_rankings(table(header, outcomes), matches=header, **options)


def test_a_match_against_itself_is_named():
    Path("m.csv").write_text("w,l\na,b\n\nb,b\n")
    with pytest.raises(ValueError, match="line 4, column 'l': the match sets 'b' against itself"):
        read_rankings("m.csv", matches="w,l")


def test_pairs_point_to_matches_where_lines_repeat_or_contradict():
    Path("p.csv").write_text("judge,w,l\n" + "j,Tea,Milk\n" * 9)
    with pytest.warns(UserWarning, match="8 lines .* were merged.*`matches='w,l', group='judge'`"):
        read_rankings("p.csv", pairs="judge,w,l")
    Path("p.csv").write_text("judge,w,l\nj,Tea,Milk\nj,Milk,Tea\n")
    with pytest.raises(ValueError, match="has a cycle.*To count each line, use `matches="):
        read_rankings("p.csv", pairs="judge,w,l")


@pytest.mark.parametrize(
    ("header", "outcomes", "codes"),
    [
        ("HomeTeam,AwayTeam,FTR", ["H", "A", "D"], None),
        ("Visitor,Host,result", ["a", "Home win", "d"], None),
        ("team1,team2,result", ["H", "A", "D"], None),
        ("model_a,model_b,winner", ["a", "model-b", "both_bad"], None),
        ("p,q,y", ["0", "1.0", "2"], "0,1,2"),
        ("p,q,y", ["1", "-1", "0"], [1, -1, 0]),
        ("p,q,y", ["w", "L", "tie"], "W,l"),
        ("p,q,y", ["1", "2", "-"], "1,2,-"),
    ],
)
def test_words_and_codes_of_outcomes(header, outcomes, codes):
    data = read_rankings(table(header, outcomes), matches=header, outcomes=codes)
    assert to_orders(data.Y) == EXPECTED


@pytest.mark.parametrize("header", ["Model A,Model B,Winner", "modelA,modelB,WINNER"])
def test_battles_are_detected_however_the_names_are_spelled(header):
    path = table(header, ["model_a", "Model B", "Both bad"])
    assert to_orders(read_rankings(path).Y) == EXPECTED


def test_teams_may_be_called_like_outcomes():
    Path("m.csv").write_text("home,away,w\nA,D,A\nA,D,D\nD,H,H\n")
    assert read_rankings("m.csv", matches="home..w").Y.outcome.tolist() == [1, 0, 0]
    # The H shows that these are no names, and then an A at home is unclear.
    Path("m.csv").write_text("home,away,w\nA,B,A\nB,C,H\n")
    with pytest.raises(ValueError, match="line 2.*another outcome.*`outcomes`"):
        read_rankings("m.csv", matches="home..w")
    assert read_rankings("m.csv", matches="home..w", outcomes="H,A").Y.outcome.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("header", "outcomes", "codes", "message"),
    [
        ("team_a,team_b,w", ["H", "A", "D"], None, "'H' does not say who won.*`outcomes`"),
        ("p,q,w", ["A", "A", "D"], None, "'A' does not say who won"),
        ("p,q,w", ["0", "1", "2"], None, "'0' does not say who won.*`outcomes`"),
        ("p,q,w", ["0", "1", "2"], "0,1", "line 4.*'2' does not say who won"),
        ("p,q,w", ["0", "1", "2"], "0,1,1.0", "two or three different codes"),
        ("p,q,s,t", ["0,1"] * 3, "0,1", "two sides and one outcome"),
    ],
)
def test_unclear_codes_are_refused(header, outcomes, codes, message):
    with pytest.raises(ValueError, match=message):
        read_rankings(table(header, outcomes), matches=header, outcomes=codes)


@pytest.mark.parametrize(
    "content",
    ["player_0,player_1,player_0_won\nx,y,1\ny,x,0", "white,black,black_score\nx,y,1\ny,x,0.5"],
)
def test_numbers_about_one_side_are_not_read_backward(content):
    Path("t.csv").write_text(content)
    columns = content.split("\n")[0]
    with pytest.raises(ValueError, match="'1' does not say who won.*`outcomes`"):
        read_rankings("t.csv", matches=columns)
