"""Counts of wins, in a line for each pair or in a matrix."""

import warnings

import pytest

import rankabstain as ra
from rankabstain._data.matches import Chances
from tests.io.files import read

COUNTS = (
    "p1,p2,wins1,wins2,draws,court\nash,elm,70,30,4,clay\noak,ash,0,2.5,,grass\nelm,oak,,,,clay\n"
)
MATRIX = ",ash,elm,oak\nash,-,8,9\nelm,2,-,0\noak,1,3,-\n"
GAMES = {"ash>elm": 8, "ash>oak": 9, "elm>ash": 2, "oak>ash": 1, "oak>elm": 3}


def games(data):
    Y = data.Y
    rows = zip(Y.first, Y.second, Y.outcome, data.sample_weight, strict=True)
    return {f"{Y.labels[i]}{'<=>'[int(2 * result)]}{Y.labels[j]}": n for i, j, result, n in rows}


def test_counts_are_weights_and_the_first_side_stays_first():
    data = read(COUNTS, wins="p1..draws")
    assert games(data) == {"ash>elm": 70, "ash<elm": 30, "ash=elm": 4, "oak<ash": 2.5}
    assert data.X["court"].tolist() == ["clay"] * 3 + ["grass"]
    assert "106.5 games" in data.notes[0]
    assert not isinstance(data.Y, Chances)


def test_a_line_passes_its_roles_to_each_of_its_rows():
    data = read(COUNTS, wins="p1..wins2", group="court", _by="court", _control=["wins1"])
    assert data.groups.tolist() == data._segments.tolist() == ["clay", "clay", "grass"]
    assert data._covariates["wins1"].tolist() == [70, 70, 0]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (MATRIX, {}),
        ("oak,elm,ash,club\n9,8,,ash\n0,,2,elm\n,3,1,oak\n", {}),
        ("won \\ lost,OAK,ash,Elm,Total\nash,9,X,8,17\nelm,,2,X,2\noak,X,1,3,4\n", {}),
        ("no,club,ash,elm,oak\n1,ash,0,8,9\n2,elm,2,0,0\n3,oak,1,3,0\n", {"drop": "no"}),
    ],
)
def test_a_matrix_says_how_often_the_row_beat_the_column(content, options):
    assert games(read(content, wins="matrix", **options)) == GAMES


def test_with_labels_a_matrix_need_not_be_square():
    data = read("w,elm,oak\nash,1½,2\nelm,,½\n", wins="Matrix", labels="ash,elm,oak")
    assert games(data) == {"ash>elm": 1.5, "ash>oak": 2, "elm>oak": 0.5}


def test_a_billion_games_are_two_rows_and_halves_are_counts():
    data = read(",a,b\na,,500100000.5\nb,499899999.5,\n", wins="matrix")
    assert len(data.Y) == 2
    with warnings.catch_warnings(action="error"):
        board = ra.leaderboard(data.Y, data.sample_weight)
    assert str(board.order) == "a > b"
    assert board.table["comparisons"].tolist() == [10**9] * 2


@pytest.mark.parametrize(
    ("rows", "chance"),
    [
        ("a,0.5,0.8\nb,0.2,0.5", 0.8),
        ("a,,80%\nb,20%,", 0.8),
        ("a,50,80\nb,20,50", 0.8),
        ("a,,80.2\nb,19.8,", 0.802),
        ("a,,0.8\nb,,", 0.8),
        ("a,0.5,0.5\nb,0.5,0.5", 0.5),
        ("a,,1%\nb,,", 0.01),
    ],
)
def test_chances_are_told_from_counts(rows, chance):
    data = read(f"m,a,b\n{rows}\n", wins="matrix")
    assert isinstance(data.Y[:1], Chances)
    assert games(data) == pytest.approx({"a>b": chance, "b>a": 1 - chance})


def test_what_may_be_percentages_or_judgements_gets_a_warning():
    with pytest.warns(UserWarning, match="add up to 100.*percent sign"):
        read(",a,b,c\na,,80,60\nb,20,,55\nc,40,45,\n", wins="matrix")
    with pytest.warns(UserWarning, match="diagonal has numbers"):
        read(",a,b\na,9,4\nb,5,7\n", wins="matrix")


@pytest.mark.parametrize("options", [{"scores": "ash..oak"}, {"transpose": True}])
def test_a_matrix_that_is_read_as_scores_gets_a_warning(options):
    with pytest.warns(UserWarning, match="down and across.*`wins='matrix'`"):
        read(MATRIX, **options)
    assert games(read(MATRIX, wins="matrix")) == GAMES


def test_counts_that_are_read_as_goals_get_a_note():
    assert "`wins='p1,p2,wins1,wins2,draws'`" in read(COUNTS, matches="p1..wins2").notes[0]
    assert not read("p,q,wins1,wins2\na,b,2,1\na,b,0,2\n", matches="p..wins2").notes
    assert len(read(COUNTS, wins="p1..draws").Y) == 4


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (COUNTS.replace("70", "-7"), {}, "line 2, column 'wins1': '-7' is no count"),
        (COUNTS.replace("70", ""), {}, "line 2, column 'wins1'.*write 0"),
        (COUNTS.replace("70", "70%"), {}, "line 2, column 'wins2'.*no percent sign"),
        (COUNTS.replace("70", "1e308"), {}, "'1e308' is no count of games"),
        (COUNTS.replace("oak,ash", "ash,ash"), {}, "line 3.*against itself"),
        (COUNTS, {"weight": "draws"}, "`weight` does not apply"),
        (COUNTS, {"wins": "p1..wins1"}, "A,B,WINS_A,WINS_B.*got 3 columns"),
        (MATRIX.replace("\noak", "\noka"), {}, "column 'oak': no row has this name"),
        (MATRIX + "fir,1,1,1\n", {}, "no column for 'fir'"),
        (MATRIX + "ash,1,1,1\n", {}, "line 5.*'ash' has a second row"),
        (MATRIX.replace("8", "3-1"), {}, "line 2, column 'elm': '3-1' is not a number"),
        (MATRIX, {"group": "ash"}, "`group` does not apply to `wins='matrix'`"),
        (",a,b\na,,0\nb,0,\n", {}, "no win and no draw"),
    ],
)
def test_faults(content, options, message):
    wins = "matrix" if content.startswith(",") else "p1..wins2"
    with pytest.raises(ValueError, match=message):
        read(content, **{"wins": wins} | options)


@pytest.mark.parametrize("names", ["wins,draws,losses", "won,Games played,x", "w1,w2,total"])
def test_draws_and_totals_are_not_taken_for_wins(names):
    with pytest.raises(ValueError, match="By its name this column holds something else"):
        read(f"p,q,{names}\nash,elm,3,4,7\n", wins=f"p,q,{names}")


def test_games_that_are_listed_from_both_sides_get_a_warning():
    content = "team,opponent,won,lost\nx,y,3,1\nx,z,2,5\ny,x,1,3\nz,x,5,2\n"
    with pytest.warns(UserWarning, match="the evidence is doubled"):
        read(content, wins="team..lost")
    with warnings.catch_warnings(action="error"):
        read(content.replace("5,2", "5,3"), wins="team..lost")
