import datetime
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from pyarrow import parquet

from rankabstain.io import read_classes, read_features, read_rankings

RANKS = {"L1": [1, 2, 1], "L2": [2, 1, 2]}
NUMBERS = [0.1 + 0.2, np.nan, 5e-324]
DATES = pd.to_datetime(["2024-03-05 01:02:03.000000001", None, "1900-01-01 00:00:00.0"], utc=True)
DURATIONS = pd.to_timedelta([1, None, -(10**15)], unit="ns")


def read_column(values, **options):
    pd.DataFrame({"x": values, **RANKS}).to_parquet("t")
    return read_rankings("t", **options)


@pytest.fixture
def nothing_is_spelled(monkeypatch):
    def refuse(values):
        raise AssertionError(f"{values} were turned into text")

    monkeypatch.setattr("rankabstain.io._table.cells._spelled", refuse)


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (NUMBERS, "number", NUMBERS),
        (np.float32([0.1, 2, 3]), "number", [float(np.float32(0.1)), 2, 3]),
        (pd.array([20240305, None, 7], "Int64"), "number", [20240305, np.nan, 7]),
        (pd.array([1.5, None, 7], "double[pyarrow]"), "number", [1.5, np.nan, 7]),
        ([Decimal("1.200"), None, Decimal("0E-9")], "number", [1.2, np.nan, 0]),
        ([None] * 3, "number", [np.nan] * 3),
        (DATES, "date", DATES),
        (DATES.tz_convert("Asia/Tokyo"), "date", DATES),
        (DATES.tz_localize(None), "date", DATES),
        (pd.array(DATES, "timestamp[ns, tz=UTC][pyarrow]"), "date", DATES),
        (DURATIONS, "duration", DURATIONS),
        (pd.array(DURATIONS, "duration[ns][pyarrow]"), "duration", DURATIONS),
    ],
)
@pytest.mark.usefixtures("nothing_is_spelled")
def test_parquet_keeps_the_kind_and_the_exact_values(values, kind, expected):
    data = read_column(values)
    assert data._layout["kinds"] == {"x": kind}
    assert_frame_equal(data.X, pd.DataFrame({"x": expected}), check_exact=True)
    assert_frame_equal(read_features("t", data), data.X, check_exact=True)


@pytest.mark.parametrize(
    "values",
    [
        [datetime.date(2024, 3, 1), None, datetime.date(2024, 4, 1)],
        pd.PeriodIndex(["2024-03", None, "2024-04"], freq="M"),
        ["2024-03-01", None, "2024-04-01"],
    ],
)
def test_days_months_and_dates_in_strings_are_dates(values):
    expected = pd.to_datetime(["2024-03-01", None, "2024-04-01"], utc=True).as_unit("us")
    assert_frame_equal(read_column(values).X, pd.DataFrame({"x": expected}))


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        (["02134", "10001", "1,234"], "category", ["02134", "10001", "1,234"]),
        (["1:30", "2:00", "0:00"], "category", ["1:30", "2:00", "0:00"]),
        (["red", "blue", "red"], "object", ["red", "blue", "red"]),
        ([True, False, True], "object", ["True", "False", "True"]),
        (pd.Categorical(["red", "blue", "red"]), "category", ["red", "blue", "red"]),
        (pd.Categorical([3, 10, 3]), "category", ["3", "10", "3"]),
        (pd.Categorical(["2024-03-05"] * 3), "category", ["2024-03-05"] * 3),
    ],
)
@pytest.mark.filterwarnings("ignore:.*stored as text")
def test_strings_and_categories_are_text(values, dtype, expected):
    data = read_column(values)
    assert (data.X["x"].dtype, data.X["x"].tolist()) == (dtype, expected)
    assert_frame_equal(read_features("t", data), data.X)


def test_numbers_in_strings_do_not_become_text_in_silence():
    with pytest.warns(UserWarning, match="'x': it is stored as text.*numbers.*`text='x'`"):
        read_column(["1.5", "2", "3"])
    with warnings.catch_warnings(action="error"):
        read_column(["1.5", "2", "3"], text="x")
        read_column(pd.array([None] * 3, "string"))


def test_a_file_of_nothing_but_strings_declares_no_kinds():
    pd.DataFrame({"x": [1.5, 2, 3], **RANKS}).astype(str).to_parquet("t")
    assert read_rankings("t").X["x"].tolist() == [1.5, 2, 3]


def test_stored_numbers_can_be_named_as_text():
    assert read_column([1.0, 2.5, 1.0], text="x").X["x"].tolist() == ["1", "2.5", "1"]


def test_a_file_that_pandas_did_not_write():
    columns = {"x": pa.array(["1", "2", "1"]).dictionary_encode(), "y": ["a", "b", "c"], **RANKS}
    parquet.write_table(pa.table(columns), "t")
    assert read_rankings("t").X.dtypes.astype(str).tolist() == ["category", "object"]


@pytest.mark.parametrize("dtype", [str, "category"])
def test_rankings_are_still_found_in_strings(dtype):
    pd.DataFrame({"x": [1, 2], "o": pd.Series(["a>b", "b>a"], dtype=dtype)}).to_parquet("t")
    assert read_rankings("t").Y.to_numpy().tolist() == [[1, 2], [2, 1]]
    pd.DataFrame(RANKS).astype(str).astype(dtype).to_parquet("t")
    assert read_rankings("t").Y.to_dict("list") == RANKS


@pytest.mark.parametrize("form", ["parquet", "json"])
@pytest.mark.usefixtures("nothing_is_spelled")
def test_the_numbers_of_a_long_table_are_never_spelled(form):
    table = pd.DataFrame(
        {
            "task": ["s", "s", "t", "t"],
            "model": ["a", "b", "a", "b"],
            "score": [0.25, 0.5, None, -1],
            "size": [3, 3, 4, 4],
            "seconds": [1.5, 2.5, 3.5, 4.5],
        }
    )
    if form == "parquet":
        table.to_parquet("t")
    else:
        table.to_json("t", orient="records", lines=True)
    data = read_rankings("t", long="task,model,score")
    np.testing.assert_array_equal(data.scores, [[0.25, 0.5], [np.nan, -1]])
    assert data.X.to_dict("list") == {"size": [3, 4]}


def test_stored_numbers_serve_as_ids_classes_and_marks():
    pd.DataFrame({"id": [2**62 + 1, 7], "class": [1.0, 2.0]}).to_parquet("t")
    data = read_classes("t", id="id")
    assert (data.ids.tolist(), data.y.tolist()) == ([str(2**62 + 1), "7"], ["1", "2"])
    pd.DataFrame({"a": [1, -1], "b": [2, 3]}).to_parquet("t")
    scores = read_rankings("t", scores="a,b", marks="-1").scores
    np.testing.assert_array_equal(scores, [[1, 2], [np.nan, 3]])


def test_faults_in_stored_values_name_their_record():
    with pytest.raises(ValueError, match="line 2, column 'x': 'inf' is not finite"):
        read_column([1, np.inf, 2])
    dates = read_column(DATES)
    read_column([1, 2, 3])
    with pytest.raises(ValueError, match="line 1, column 'x': '1' is not a date"):
        read_features("t", dates)
