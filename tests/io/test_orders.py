import csv
import io

import pytest

from rankabstain.rankings import to_preferences
from tests.io.files import orders, read


def column(*cells):
    csv.writer(text := io.StringIO()).writerows([["id", "o"], *enumerate(cells)])
    return text.getvalue()


@pytest.mark.parametrize("sign", [";", ",", " | ", "\n", " -> ", " → ", " ", "/", ">"])
def test_any_separator(sign):
    content = column(sign.join(["Tea", "Rum", "Gin"]), sign.join(["Rum", "Gin", "Tea"]), "", "NA")
    assert orders(content, order="o") == ["Tea>Rum>Gin", "Rum>Gin>Tea", "", ""]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Tea;Rum;Gin;"], ["Tea>Rum>Gin"]),
        (["Tea,Rum,Gin", "Tea,Gin,Rum"], ["Tea>Rum>Gin", "Tea>Gin>Rum"]),
        (["Tea, hot;Rum", "Rum;Tea, hot"], ["Tea, hot>Rum", "Rum>Tea, hot"]),
        (["Age > 5;E=mc;", "E=mc;Age > 5;"], ["Age > 5>E=mc", "E=mc>Age > 5"]),
        (["Tea;Rum;Gin", "Gin;Tea=Rum"], ["Tea>Rum>Gin", "Gin>Rum=Tea"]),
        (['["Tea, hot", "Rum"]', "['Rum']", "[]"], ["Tea, hot>Rum", "Rum", ""]),
        (["[3, 1, 2]", "[1,2]"], ["3>1>2", "1>2"]),
        (["1. Tea; 2. Rum", "1. Rum; 2. Tea"], ["Tea>Rum", "Rum>Tea"]),
    ],
)
def test_lists(cells, expected):
    assert orders(column(*cells), order="o") == expected


@pytest.mark.parametrize("sign", ";,")
def test_a_file_of_one_column(sign):
    content = "Poll\nMy list\nTea;Rum;Gin\nRum;Gin;Tea\n".replace(";", sign)
    assert orders(content, order="my list") == ["Tea>Rum>Gin", "Rum>Gin>Tea"]


def test_an_unclear_separator_is_named():
    content = column("Tea,Rum", "Gin,Ale")
    with pytest.raises(ValueError, match="line 2, column 'o'.*`separator=','` or `separator='>'`"):
        read(content, order="o")
    assert orders(content, order="o", separator=",") == ["Tea>Rum", "Gin>Ale"]
    with pytest.warns(UserWarning, match="commas were read as parts of names"):
        assert list(read(content, order="o", unranked="last").Y) == ["Gin,Ale", "Tea,Rum"]
    with pytest.raises(ValueError, match="not a flat list"):
        read(column("[1, [2, 3]]"), order="o")


def test_marks_are_skipped_and_counted():
    content = column("Elm > Overvote > Ash", "Ash > undervote > undervote", "Elm > Overvote > Ash")
    assert orders(content) == ["Elm>Ash", "Ash", "Elm>Ash"]
    assert read(content).notes == ("marks that were skipped: 2 × 'overvote', 2 × 'undervote'",)
    assert orders(column("skipped > x > none"), marks="NONE") == ["skipped>x"]
    assert orders(column("skipped > x"), labels="x,skipped") == ["skipped>x"]


def test_a_bar_separates_chains_where_it_is_no_part_of_a_name():
    head = "@relation r\n@attribute L RANKING {a,b,c,d}\n@data\n"
    Y = read(head + "'a>b|c>d'\nb>a\n").Y
    assert to_preferences(Y) == [[("a", "b"), ("c", "d")], [("b", "a")]]
    with pytest.raises(ValueError, match="line 4.*has a cycle"):
        read(head + "'a>b|b>a'\n")
    assert orders(column("Tea|Hot>Rum")) == ["Tea|Hot>Rum"]


def test_a_list_that_repeats_the_ranks_is_no_feature():
    data = read("Tea,Rum,list,best\n1,2,Tea;Rum;,Tea\n2,1,Rum;Tea;,Rum\n", ranks="Tea,Rum")
    assert (data.ignored, list(data.X)) == (("list",), ["best"])
