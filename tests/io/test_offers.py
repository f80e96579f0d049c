"""A long table with a column that says which labels were on offer."""

import warnings

import numpy as np
import pytest

from rankabstain.io import read_features
from tests.io.files import orders, read

TRIPS = """trip,mode,chosen,ok,fare
1,bus,0,1,2
1,car,1,1,5
1,rail,0,1,3
2,bus,1,1,2
2,car,0,0,0
2,rail,0,1,4
3,bus,0,0,0
3,car,0,0,0
3,rail,0,0,0
"""
LONG = {"long": "trip,mode,chosen"}


@pytest.mark.parametrize("unranked", ["missing", "last"])
def test_a_label_that_was_not_on_offer_is_unobserved(unranked):
    assert orders(TRIPS, **LONG, available="OK", unranked=unranked) == [
        "car>bus=rail",
        "bus>rail",
        "",
    ]


def test_it_has_neither_a_score_nor_attributes():
    content = TRIPS.replace("car,0,0,0", "car,closed,no,sold out")
    data = read(content, **LONG, available="ok", attributes="fare")
    np.testing.assert_array_equal(data.scores["car"], [1, np.nan, np.nan])
    np.testing.assert_array_equal(data.X["fare[car]"], [5, np.nan, np.nan])
    np.testing.assert_array_equal(read_features("t.csv", data), data.X)


def test_without_the_option_a_warning_names_it():
    with pytest.warns(UserWarning, match="column 'ok'.*`available='ok'`"):
        read(TRIPS, **LONG)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(TRIPS.replace("1,car,1,1", "1,car,1,0"), id="0 where chosen"),
        pytest.param("trip,mode,chosen,y\n1,a,1,1\n1,b,0,0\n2,a,0,0\n2,b,1,1\n", id="a copy"),
        pytest.param("trip,mode,chosen,done\n1,a,9,1\n1,b,2,0\n2,a,4,1\n2,b,7,1\n", id="a status"),
    ],
)
def test_other_columns_of_0_and_1_get_none(content):
    with warnings.catch_warnings(action="error"):
        read(content, **LONG, _skip_features=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1,car,1,1", "1,car,1,0", "line 3, column 'ok': 'car' is chosen, but was not on offer"),
        ("1,car,1,1", "1,car,1,", "line 3, column 'ok'.*does not say whether"),
        ("1,car,1,1", "1,car,1,2", "line 3, column 'ok': '2' is none of true"),
    ],
)
def test_faults(old, new, message):
    with pytest.raises(ValueError, match=message):
        read(TRIPS.replace(old, new), **LONG, available="ok")
