import pytest

from rankabstain.io import read_features
from tests.io.files import orders, read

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
