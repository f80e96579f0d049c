"""The same rules hold for a feature's cells in every reader."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rankabstain.io import read_classes, read_features, read_rankings


def write(cells, name="t.csv"):
    with open(name, "w", encoding="utf-8", newline="") as file:
        rows = [[cell, 1, 2, "c"] for cell in cells]
        csv.writer(file).writerows([["x", "L1", "L2", "class"], *rows])
    return name


def column(cells, **options):
    data = read_rankings(write(cells), **options)
    for other in (read_classes("t.csv", **options).X, read_features("t.csv", data, **options)):
        pd.testing.assert_series_equal(other.x, data.X.x)
    return data.X.x


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,200.5", "3,400", "7"], [1200.5, 3400, 7]),
        (["1.200,5", "3.400", "0,5"], [1200.5, 3400, 0.5]),
        (["1 200,5", "3\u202f400", "1\xa0000"], [1200.5, 3400, 1000]),
        (["1'200.5", "−2", "n/a"], [1200.5, -2, np.nan]),
        (["1,200,000", "1,500"], [1_200_000, 1500]),
        (["0.91 ± 0.02", "77.0(1.1)", "5 +/- 1", "-3 (0.5)"], [0.91, 77, 5, -3]),
        (["0,91 ± 0,02", "1,5"], [0.91, 1.5]),
    ],
)
def test_numbers(cells, expected):
    assert_array_equal(column(cells), expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024/03/05", "2024-3-6", "?"], ["2024-03-05", "2024-03-06", None]),
        (["5 Mar 2024", "March 6, 2024", "7-Mar-24"], ["2024-03-05", "2024-03-06", "2024-03-07"]),
        (["25.04.2024", "03.04.2024"], ["2024-04-25", "2024-04-03"]),
        (["3/4/24 9:15 PM", "3/14/99 12:01 AM"], ["2024-03-04 21:15", "1999-03-14 00:01"]),
        (
            ["2020-01-01 10:00:00 +0100", "2020-01-01T10:00Z"],
            ["2020-01-01 9:00", "2020-01-01 10:00"],
        ),
        (["2024/03/04 9:15:02 PM GMT+1"], ["2024-03-04 20:15:02"]),
        (["2024/03/04 9:15:02\u202fAM EST"], ["2024-03-04 9:15:02"]),
        (["Tue, 5 Mar 2024 10:00:00 GMT"], ["2024-03-05 10:00"]),
        (["1/1/2024"], ["2024-01-01"]),
    ],
)
def test_dates(cells, expected):
    assert column(cells).tolist() == [pd.Timestamp(day, tz="UTC") for day in expected]


def test_an_option_or_the_training_file_settles_day_and_month():
    assert column(["3/4/2024"], day_first=True)[0].month == 4
    assert column(["3/4/2024"], day_first=False)[0].month == 3
    with pytest.raises(ValueError, match="line 2, column 'x': '3/14/2024' is not a date"):
        column(["3/14/2024"], day_first=True)
    for training, month in [("25/4/2024", 4), ("4/25/2024", 3)]:
        data = read_rankings(write([training]))
        assert read_features(write(["3/4/2024"]), data).x[0].month == month


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["1:02:03", "26:00:00", "1 day, 2:00:00", ""], [3723, 93600, 93600, np.nan]),
        (["1:30", "0:05"], [5400, 300]),
        (["1:30.5", "75:00,25", "1:00:00"], [90.5, 4500.25, 3600]),
    ],
)
def test_durations(cells, seconds):
    assert_array_equal(column(cells).dt.total_seconds(), seconds)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["3/4/2024", "3/5/2024"], "line 2.*`day_first=True` or `day_first=False`"),
        (["13/4/2024", "4/13/2024"], "line 2.*both kinds.*day_first"),
        (["2024-03-05", "2024-13-05"], "line 3.*not a date"),
        (["2024-03-05", "31 Feb 2024"], "line 3.*not a date"),
        (["2024-03-05", "2024", "2024-03-06"], "line 3.*not a date"),
        (["1:02:03", "59:30"], "line 3.*minutes and seconds"),
        (["1", "Inf", "Inf"], "line 3.*not finite"),
        (["#DIV/0!", "#DIV/0!", "2"], "line 2.*not a number"),
        (["1,200.5", "1.200,5"], "line 3.*not a number"),
        (["0.5", "1,234"], "`decimal`"),
        (["1", "9" * 100_000 + "x", "2"], r"line 3.*'9+'\.\.\. is not a number"),
    ],
)
def test_what_is_unclear_is_named(cells, message):
    with pytest.raises(ValueError, match=message):
        column(cells)


def test_units_do_not_make_categories_in_silence(recwarn):
    assert column(["1st", "2nd", "Inf"]).tolist() == ["1st", "2nd", "Inf"]
    read_rankings(write(["5kg", "6.5kg", "7"]), text="x")
    assert not recwarn.list
    with pytest.warns(UserWarning, match="column 'x'.*'5kg'.*`text='x'`"):
        column(["5kg", "6.5kg", "7"])


@pytest.mark.parametrize(
    ("wanted", "labels"), [("l1..l2", ["L1", "L2"]), ("L2 .. L1", ["L2", "L1"])]
)
def test_a_range_is_found_in_any_case_and_direction(wanted, labels):
    assert list(read_rankings(write(["1"]), scores=wanted).Y) == labels
