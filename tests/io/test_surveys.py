import numpy as np
import openpyxl
import pytest

from rankabstain.io import read_features, read_rankings
from tests.io.files import WAYS_TO_SAVE, check_damaged_copies, orders, read, save_rows

GOOGLE = (
    'Timestamp,Age,"Rank, please [Tea]","Rank, please [Rum [dark]]"\n'
    "3/4/2024 9:15:02,30,2nd choice,1st choice\n"
)
QUALTRICS = [
    "StartDate,IPAddress,ResponseId,Q1_1,Q1_2",
    "Start Date,IP Address,Response ID,Drinks - rank them - Tea,Drinks - rank them - Rum - dark",
    ",".join(['"{""ImportId"":""x""}"'] * 5),
    "2024-03-04 09:15:02,10.0.0.1,R_1,2,1",
]


@pytest.mark.parametrize(
    "ranks", ["Rank, please [Tea]..Rank, please [Rum [dark]]", "tea..Rum [dark]"]
)
def test_google_forms(ranks):
    assert orders(GOOGLE, ranks=ranks, day_first=False) == ["Rum [dark]>Tea"]
    assert read(GOOGLE, ranks=ranks, day_first=False).X.Timestamp[0].month == 3
    with pytest.warns(UserWarning, match="'Timestamp'.*day_first.*not a feature"):
        data = read(GOOGLE, ranks=ranks)
    assert (list(data.X), data.ignored) == (["Age"], ("Timestamp",))


@pytest.mark.parametrize("rows", [[0, 1, 2, 3], [0, 1, 3]])
@pytest.mark.parametrize("ranks", ["Q1_1..Q1_2", "Tea,dark"])
def test_qualtrics(rows, ranks):
    content = "\n".join(QUALTRICS[k] for k in rows)
    assert orders(content, ranks=ranks) == ["Rum - dark>Tea"]
    data = read(content, ranks=ranks)
    assert list(data.X) == ["StartDate", "IPAddress"]
    assert list(read_features("t.csv", data).index) == list(data.ids) == ["R_1"]


def test_survey_monkey():
    content = "Respondent ID,Age,Rank them,,\n,Response,Tea,Rum,Gin\n101,30,2,1,3\n"
    assert orders(content, ranks="Tea..Gin") == ["Rum>Tea>Gin"]
    assert read(content, ranks="Tea..Gin").X.to_dict("list") == {"Age": [30]}


TICKS_AND_RANKS = (
    "RespondentID,Do you drink?,Tried?,,,Rank,,\n,Response,Tea,Rum,Gin,Tea,Rum,Gin\n"
    "101,Yes,Tea,Rum,,2,1,3\n102,Yes,Tea,,,1,2,3\n"
)


@pytest.mark.parametrize("ranks", ["Tea..Gin", "Rank - Tea..Rank - Gin"])
def test_a_label_means_its_rank_and_not_its_tick(ranks):
    assert orders(TICKS_AND_RANKS, ranks=ranks) == ["Rum>Tea>Gin", "Tea>Rum>Gin"]
    data = read(TICKS_AND_RANKS, ranks=ranks)
    assert list(data.X) == ["Do you drink?", "Tried? - Tea", "Tried? - Rum", "Tried? - Gin"]
    assert list(data.ids) == ["101", "102"]


@pytest.mark.parametrize(
    "header",
    [
        "Progress,Q1_1,Q1_2\nProgress,Rank - Tea,Rank - Rum",
        "Age,Q1_1,Q1_2\nHow old?,<b>Rank</b> - Tea,<b>Rank</b> - Rum",
        "Alter,Q1_1,Q1_2\nWie alt?,Rang – Tea,Rang – Rum",
        "V1,Q1_1,Q1_2\nResponseID,Tea,Rum",
        "Age,Q1,Q2\nHow old?,Tea,Rum\n{'ImportId': 'QID1'},{'ImportId': 'QID2'},",
        "Name,Rank,\n,Tea,Rum",
        "Name,Rank\n,Tea,Rum",
        "Age,Rank,\nOpen-Ended Response,Tea,Rum",
        "respondent_id,Tea,Rum\n,Response,Response",
    ],
)
def test_one_rule_finds_the_end_of_any_header(header):
    part = f"{header}\n100,2,1\n"
    assert orders(part, ranks="Tea,Rum") == ["Rum>Tea"]
    assert orders(part + part, ranks="Tea,Rum") == ["Rum>Tea"] * 2


@pytest.mark.parametrize(
    "content",
    [
        "race,a,b\nSpa,DNF,DSQ\nMonza,1,2\n",
        "Tea,a,b\nTea,,\n,2,1\n",
        "truth,guess,a,b\nFAKE,REAL,1,2\nREAL,REAL,2,1\n",
        "Report,2024,,,\n,x,y,a,b\n0,5,5,1,2\n1,6,6,2,1\n",
    ],
)
def test_data_and_titles_are_no_part_of_the_header(content):
    data = read(content, ranks="a,b", last="DNF,DSQ")
    assert len(data.Y) == 2 and data._layout["columns"] == ["a", "b"]


def test_a_response_without_an_id_is_not_dropped():
    assert orders("Respondent ID,a,b\n,1,2\n7,2,1\n", ranks="a,b") == ["a>b", "b>a"]


@pytest.mark.parametrize(("first", "columns"), [("Respondent ID", "Rank - Tea"), ("No.", "Tea")])
def test_merged_questions(first, columns):
    labels = ["Tea", "Rum", "Gin", "Ale", "Port"]
    save_rows([[first, "Age", "Rank"], ["", "", *labels], [101, 30, 2, 1, 3, 4, 5]], "xlsx")
    book = openpyxl.load_workbook("t.xlsx")
    for cells in ("A1:A2", "B1:B2", "C1:G1"):
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    data = read_rankings("t.xlsx", ranks="Tea..Port", id=first)
    assert data.X.join(data.Y).to_numpy().tolist() == [[30, 2, 1, 3, 4, 5]]
    assert (list(data.Y), data._layout["columns"][0]) == (labels, columns)


def survey_header(tool, labels):
    gaps = [""] * (len(labels) - 1)
    if tool == "SurveyMonkey":
        return [
            ["Respondent ID", "Progress", "Tried?", *gaps, "Rank, please", *gaps],
            ["", "Response", *labels, *labels],
        ]
    parts = [f"Q{q}_{k}" for q in (1, 2) for k in range(len(labels))]
    questions = [f"{q} - {label}" for q in ("Tried?", "Rank, please") for label in labels]
    rows = [["ResponseId", "Progress", *parts], ["Response ID", "Progress", *questions]]
    if tool == "Qualtrics with import ids":
        rows.append([f'{{"ImportId":"{name}"}}' for name in rows[0]])
    return rows


@pytest.mark.parametrize("how", WAYS_TO_SAVE)
@pytest.mark.parametrize("tool", ["SurveyMonkey", "Qualtrics", "Qualtrics with import ids"])
def test_random_surveys_are_read_back(tool, how):
    rng = np.random.default_rng(0)
    for titles in ([], [["Our survey"]], [["Exported", "2024-03-01"], [""]]):
        labels = rng.permutation(["Thé", "Rum; dark", "2019", "Gin, dry", "None"]).tolist()
        labels = labels[: rng.integers(2, 6)]
        ranks = [(rng.permutation(len(labels)) + 1).tolist() for _ in range(rng.integers(1, 9))]
        rows = [*titles, *survey_header(tool, labels)]
        for k, row in enumerate(ranks):
            ticks = [label if rng.random() < 0.5 else "" for label in labels]
            rows.append([f"R_{k}", 100, *ticks, *row])
        data = read_rankings(save_rows(rows, how), ranks=labels)
        assert (list(data.Y), data.Y.to_numpy().tolist()) == (labels, ranks)
        assert list(data.ids) == [f"R_{k}" for k in range(len(ranks))]


@pytest.mark.parametrize("content", [TICKS_AND_RANKS, "\n".join(QUALTRICS)])
def test_damaged_copies(content):
    ranks = "Tea..Gin" if content == TICKS_AND_RANKS else "Q1_1..Q1_2"
    check_damaged_copies(content.encode(), "t.csv", 80, ranks=ranks)
