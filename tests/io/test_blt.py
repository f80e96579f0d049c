import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rankabstain.cli import main
from rankabstain.io import read_rankings
from tests.io.files import WAYS_TO_SAVE, check_damaged_copies, orders, read, save_rows, write

BALLOTS = "3 1\n40 1 0\n25 2 1 0\n10 3 2 1 0\n0\n"
PLAIN = BALLOTS + '"Ash"\n"Elm"\n"Oak"\n"Ward"\n'
AS_CSV = (
    '3,1,\n40,1,\n25,2,1,\n10,3,2,1,\n"Candidate 1","Ash","Red",\n"Candidate 2","Elm","Blue",\n'
    '"Candidate 3","Oak","Green",\n"Ward",'
)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        AS_CSV,
        AS_CSV.replace("25,", '"","",""\n25,'),
        "sep=;\n" + AS_CSV.replace(",", ";"),
        AS_CSV.replace("40,1,", "40.0,1.0,,"),
        PLAIN.replace(" ", "\t").replace("\n", "\r\n\r\n"),
        PLAIN.replace('"', '"""').replace("\n", ",,\n"),
        "### An election\n" + PLAIN.replace("\n", ' # a "remark\n'),
        BALLOTS + "Ash\nElm\nOak\n2024 election",
        BALLOTS + '"Ash" "Elm" "Oak"\n"Ward"',
        BALLOTS + '"Ash" "Red"\n"Elm" "Blue"\n"Oak" ""\n"Ward"',
        PLAIN.replace("25 2 1", "(box 7, no. 2) 25 - 2 - 1"),
    ],
)
def test_every_spelling_gives_the_same_ballots(content):
    assert orders(content) == ["Ash", "Elm>Ash", "Oak>Elm>Ash"]
    data = read(content)
    assert data.sample_weight.tolist() == [40, 25, 10]
    assert data.notes[0] == "the rows count 75 voters"


def test_withdrawals_ties_repeats_and_blank_ballots():
    content = "4 2\n-2\n0.5 2 1 = 3 0\n1000000000000 4 1 4 0\n3 0\n0\nC#\nElm\nPlan #2\nO, K\nT"
    assert orders(content)[:2] == ["C#=Plan #2", "O, K>C#"]
    data = read(content, unranked="last")
    assert data.Y.to_numpy().tolist() == [[1, 1, 3], [2, 3, 1], [1, 1, 1]]
    assert data.sample_weight.tolist() == [0.5, 1e12, 3]
    assert data.notes[1:] == ("withdrawn and left out: 'Elm'", "skipped 1 repeated choice")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN.replace("25 2", "25 4"), "line 3: '4' is not the number of a candidate.*1 to 3"),
        (PLAIN.replace("25 2 1 0", "25 2 1"), "line 3: this ballot does not end with 0"),
        (PLAIN.replace("25", "2S"), "line 3: a ballot of BLT begins with its count"),
        (PLAIN.replace("25", "9" * 5000), "line 3: a count may be at most"),
        (PLAIN.replace("3 1\n", "3 1\n-4\n"), "line 2: '4' is not the number"),
        (PLAIN.replace("3 1\n", "3000 1\n"), "line 1: found 3000 labels"),
        (PLAIN[:22], "line 2: .*a line of 0 must follow the last"),
        (BALLOTS + '"Ash" "Red"\n"Elm" "Blue"', "line 6: .*3 candidates.*2 such lines"),
        (PLAIN + PLAIN, "line 6: .*13 such lines"),
        (AS_CSV.replace("10,3", "x,3"), "line 4: expected 'Candidate 1' and a name"),
        (AS_CSV.replace("10,3", "10,#REF!"), "line 4: '#REF!' is not the number"),
    ],
)
def test_a_fault_is_named(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_missing_line_among_the_names_gets_a_warning():
    with pytest.warns(UserWarning, match="last candidate is taken to be 'Ward'"):
        read(PLAIN.replace('"Elm"\n', ""))


def test_a_table_is_not_taken_for_blt():
    assert orders("1,2\n2,1\n1,2\nDNF,1\n", header=0, ranks="A1,A2", last="DNF")[3] == "A2>A1"
    with pytest.raises(ValueError, match="only numbers here"):
        read("1,2\n2,1\nDNF,1\n", ranks="1,2")
    with pytest.raises(ValueError, match="`ranks` does not apply to a file read as BLT"):
        read(PLAIN, ranks="a,b")


@pytest.mark.parametrize("how", WAYS_TO_SAVE)
@pytest.mark.parametrize("has_zeros", [True, False])
def test_random_elections_are_read_back(how, has_zeros):
    rng = np.random.default_rng(0)
    for _ in range(5):
        m = int(rng.integers(2, 13))
        names = [f"{rng.choice(['Zoë', 'Ash, A.', 'O’Elm; B'])} {k}" for k in range(m)]
        places = rng.integers(0, m + 1, (6, m))
        counts = rng.integers(1, 10**9, 6).tolist()
        rows = [[m, 1]]
        for count, place in zip(counts, places, strict=True):
            tied = ["=".join(map(str, np.flatnonzero(place == p) + 1)) for p in range(m)]
            rows.append([count, *(cell or "-" for cell in tied)])
        if has_zeros:
            rows = [rows[0], *([*row, 0] for row in rows[1:]), [0], *([name] for name in names)]
        else:
            rows += [[f"Candidate {k}", name, "Party"] for k, name in enumerate(names, 1)]
        data = read_rankings(save_rows([*rows, ["Ward"]], how))
        ranks = 1 + (places[:, None, :] < places[:, :, None]).sum(axis=2)
        assert_array_equal(data.Y, np.where(places == m, np.nan, ranks))
        assert (list(data.Y), data.sample_weight.tolist()) == (names, counts)


@pytest.mark.parametrize(("content", "name"), [(PLAIN, "t.blt"), (AS_CSV, "t.csv")])
def test_damaged_copies(content, name):
    check_damaged_copies(content.encode(), name, 150)


def test_a_command_counts_the_voters(capsys):
    assert main(["leaderboard", write(PLAIN, "t.blt"), "--unranked", "last"]) == 0
    assert "read as BLT; labels: Ash, Elm, Oak; the rows count 75 voters" in capsys.readouterr().err


@pytest.mark.parametrize("how", WAYS_TO_SAVE)
def test_titles_may_stand_above_the_ballots(how):
    rows = [line.replace('"', "").rstrip(",").split(",") for line in AS_CSV.split("\n")]
    data = read_rankings(save_rows([["2024 election"], [], ["Ward 5"], *rows], how))
    assert data.sample_weight.tolist() == [40, 25, 10]
    assert "skipped 2 title rows" in data.notes


def test_a_header_is_no_title_of_ballots():
    assert orders("Ward 5\n" + PLAIN) == orders(PLAIN)
    assert orders("a,b\n3,1\n2,5\n0,\n", scores="a,b") == ["a>b", "b>a", "a"]


def test_a_note_says_how_short_ballots_are_read():
    assert "unless `unranked='last'` is set" in read(PLAIN).notes[-1]
    assert read(PLAIN, unranked="last").notes == ("the rows count 75 voters",)
