"""The columns that a leaderboard reads beside its matches."""

import numpy as np
import pytest

from rankabstain.io import read_rankings

GAMES = """home,away,winner,prompt,judge,neutral,rest,left,right,league
a,b,home,p1,j1,FALSE,2,30,10,east
b,c,away,p1,j2,yes,-1.5,0,0,
c,a,tie,p2,j1,0,0,5,15,west
a,c,,p2,j2,,,,,west
"""


def read(tmp_path, text=GAMES, **options):
    path = tmp_path / "games.csv"
    path.write_text(text)
    return read_rankings(path, matches="home,away,winner", **options)


def test_two_kinds_of_group_stay_apart(tmp_path):
    data = read(tmp_path, group="prompt,judge")
    assert data.groups.to_dict("list") == {
        "prompt": ["p1", "p1", "p2", "p2"],
        "judge": ["j1", "j2", "j1", "j2"],
    }
    assert "judge" not in data.X
    with pytest.raises(ValueError, match="one column or two, but got 3"):
        read(tmp_path, group="prompt,judge,league")


def test_controls_and_neutral_grounds(tmp_path):
    data = read(tmp_path, _control=["Rest,left:right", "neutral"], _neutral="neutral")
    assert list(data._covariates) == ["advantage", "rest", "left:right", "neutral"]
    played = [[1, 2, 0.5, 0], [0, -1.5, 0, 1], [1, 0, -0.5, 0]]
    np.testing.assert_array_equal(data._covariates[:3], played)


def test_an_empty_cell_is_no_segment(tmp_path):
    segments = read(tmp_path, _by="league")._segments
    assert segments.fillna("none").tolist() == ["east", "none", "west", "west"]


@pytest.mark.parametrize(
    ("old", "new", "options", "cause"),
    [
        (",2,30", ",,30", {"_control": ["rest"]}, "line 2.*'rest'.*has a result, but no value"),
        (",30,", ",-30,", {"_control": ["left:right"]}, "line 2.*'left'.*cannot be negative"),
        ("FALSE", "maybe", {"_neutral": "neutral"}, "line 2.*'maybe' is none of true"),
        ("", "", {"_control": ["league"]}, "'east' is not a number"),
        ("", "", {"_control": ["left:rigth"]}, "`control` names no column 'rigth'"),
        ("", "", {"_control": ["rest", "REST"]}, "names 'rest' twice"),
    ],
)
def test_a_bad_covariate_is_named(tmp_path, old, new, options, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, GAMES.replace(old, new), **options)


def test_only_matches_have_covariates(tmp_path):
    path = tmp_path / "ranks.csv"
    path.write_text("x,a,b\n1,1,2\n")
    with pytest.raises(ValueError, match="`control` does not apply to a file read as ranks"):
        read_rankings(path, ranks="a,b", _control=["x"])
