import numpy as np
import pandas as pd
import pytest

from rankabstain.io import read_features
from tests.io.files import read, write

LONG = "trip,mode,chosen"
TRIPS = """trip,mode,chosen,price,seat,leaves,income
1,bus,1,2.5,hard,2024-03-01,30
1,car,0,9,soft,2024-03-02,30
1,air,0,80,soft,2024-03-03,30
2,car,0,7,hard,2024-04-01,50
2,air,1,60,,2024-04-02,50
"""
RANKS = "a,b,c\n1,2,3\n2,1,3\n"


def trips(attributes="price", content=TRIPS, **options):
    return read(content, long=LONG, attributes=attributes, **options)


def test_numbers_categories_and_dates_get_a_column_for_each_label():
    X = trips("price..leaves").X
    assert list(X)[:4] == ["income", "price[air]", "price[bus]", "price[car]"]
    np.testing.assert_array_equal(X.filter(like="price"), [[80, 2.5, 9], [60, np.nan, 7]])
    assert X["seat[car]"].tolist() == ["soft", "hard"]
    assert X["leaves[bus]"][0] == pd.Timestamp("2024-03-01", tz="UTC")
    assert X.loc[1, ["seat[air]", "seat[bus]", "leaves[bus]"]].isna().all()


def test_an_attribute_of_one_label_is_no_plain_feature():
    data = trips("PRICE, income[Air]")
    assert list(data.X) == ["price[air]", "price[bus]", "price[car]", "income[air]"]
    assert data.X["income[air]"].tolist() == [30, 50]
    assert data.ignored == ("seat", "leaves")


def test_a_label_without_a_line_does_not_come_last():
    Y = trips(content=TRIPS.replace(",0,", ",,"), unranked="last").Y
    np.testing.assert_array_equal(Y, [[2, 1, 2], [1, np.nan, 2]])


def test_codes_stay_categories():
    assert trips(text="price").X["price[car]"].cat.categories.size == 5


def test_repeated_lines_must_agree_in_their_attributes():
    again = "2,car,1,7.0,soft,2024-04-01,50\n"
    assert trips(content=TRIPS + again, repeats="mean").X["price[car]"].tolist() == [9, 7]
    with pytest.raises(ValueError, match=r"line 7, column 'seat'.*differs from that in line 5"):
        trips("seat", TRIPS + again, repeats="mean")


@pytest.mark.parametrize(
    ("attributes", "options", "message"),
    [
        ("fare", {}, "names no column 'fare'"),
        ("income[boat]", {}, "names no label 'boat'"),
        ("price,price[bus]", {}, "names 'price' twice"),
        ("chosen", {}, "'chosen', which has another role"),
        ("price", {"drop": "price"}, "'price', which has another role"),
    ],
)
def test_wrong_attributes_are_named(attributes, options, message):
    with pytest.raises(ValueError, match=message):
        trips(attributes, **options)


def test_attributes_need_a_long_table():
    with pytest.raises(ValueError, match="`attributes` does not apply"):
        read(RANKS, ranks="a..c", attributes="a")


def test_attributes_join_a_table_of_features():
    data = trips(features=write("trip,age\n2,20\n1,10\n", "people.csv"))
    assert data.X[["age", "price[air]"]].to_numpy().tolist() == [[10, 80], [20, 60]]
    X = read_features(write("trip,mode,price\n2,air,5\n1,air,6\n2,bus,7\n", "new.csv"), data)
    assert X[["age", "price[air]"]].to_numpy().tolist() == [[20, 5], [10, 6]]


def test_new_rows_may_be_long_or_wide():
    data = trips("price..leaves")
    pd.testing.assert_frame_equal(read_features("t.csv", data).reset_index(drop=True), data.X)
    data.X.to_csv("wide.csv", index=False)
    wide = read_features("wide.csv", data)
    assert wide.dtypes.equals(data.X.dtypes)
    assert wide.to_csv() == data.X.to_csv()


def test_a_new_label_gets_the_shared_attributes():
    data = trips("price,income[air]")
    X = read_features(write("trip,mode,price,income\nx,tram,3,9\nx,CAR,4,9\n", "new.csv"), data)
    assert X.loc["x"].dropna().to_dict() == {"price[car]": 4, "price[tram]": 3}
    assert X.attrs["new_labels"] == ("tram",)


def test_an_absence_that_no_attribute_could_show_is_refused():
    with pytest.raises(ValueError, match="'2' has no line for 'bus'"):
        read_features("t.csv", trips("income[air]"))


@pytest.mark.parametrize(
    "content",
    [
        "name,acid\nc,3\na,1.5\nb,2\nd,4\n",
        "Dressings\n\nacid;name\n3; C\n1,5;a \n2;b\n4;d\n",
        "name\tacid\r\nc\t3\r\na\t1.5\r\nb\t2\r\nd\t4\r\n".encode("utf-16"),
        ",name,acid\n0,c,3\n1,a,1.5\n2,b,2\n3,d,4\n",
    ],
)
def test_label_features_are_joined_by_label(content):
    data = read(RANKS, ranks="a..c", label_features=write(content, "labels.csv"))
    assert data.label_features.to_dict() == {"acid": {"a": 1.5, "b": 2, "c": 3, "d": 4}}
    assert data.X.shape == (2, 0)


def test_there_are_no_label_features_by_default():
    assert read(RANKS, ranks="a..c").label_features is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,acid\na,1\nb,2\n", "no row for 'c'"),
        ("name,acid\na,1\nb,2\nc,3\nB,4\n", "line 5.*'b' has a second row"),
        ("name,acid\nx,1\ny,2\n", "no row for 'a', 'b', 'c'"),
        ("name\na\nb\nc\n", "no features"),
    ],
)
def test_a_faulty_table_of_labels_is_refused(content, message):
    with pytest.raises(ValueError, match=message):
        read(RANKS, ranks="a..c", label_features=write(content, "labels.csv"))
