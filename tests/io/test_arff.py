"""ARFF as WEKA reads it."""

from pathlib import Path

import pandas as pd
import pytest

from rankabstain.io import read_classes


def read(rows, x="numeric", classes="{a,b,'c d','?'}"):
    head = (
        f"% it's a test\n@relation r\n@attribute x {x} % size\n@attribute class {classes}\n@data\n"
    )
    Path("t.arff").write_text(head + rows)
    return read_classes("t.arff")


@pytest.mark.parametrize(
    "rows",
    [
        "1,a % checked, it's fine\n2,'c d'% too",
        "1 a\n2\t'c d'",
        "1,a,\n2,c d,",
        ' 1 , a\n  % between\n2,,"c d"',
    ],
)
def test_comments_and_separators(rows):
    data = read(rows)
    assert (data.X.x.tolist(), data.y.tolist()) == ([1, 2], ["a", "c d"])
    assert data.sample_weight is None


def test_weights():
    assert read("1,a,{5}\n2,b\n3 a {0.5} % light").sample_weight.tolist() == [5, 1, 0.5]


def test_only_a_bare_question_mark_is_missing():
    data = read("'?','?'\n?,a\n'5% off',a\n50%,a\n'a\\tb',a", x="string")
    assert data.X.x.tolist() == ["?", None, "5% off", "50%", "a\tb"]
    assert data.y[0] == "?"


@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ('"yyyyMMdd"', "20240403"),
        ("dd/MM/yyyy", "03/04/2024"),
        ("\"yyyy-MM-dd'T'HH:mm\"", "2024-04-03T00:00"),
        ("", "2024-04-03T00:00:00"),
    ],
)
def test_dates(form, cell):
    dates = read(f"{cell},a\n?,b", x=f"date {form}").X.x
    assert dates.tolist() == [pd.Timestamp("2024-04-03", tz="UTC"), pd.NaT]


@pytest.mark.parametrize(
    ("rows", "x", "message"),
    [
        ("1,a\n2,A", "real", "line 7, column 'class': 'A' is not among the declared values"),
        ("1,a,{x}", "real", "line 6: a weight"),
        ("1,a,b", "real", "line 6: there are 3 values for 2"),
        ("1,'a", "real", "line 6: .*quotation mark"),
        ("{0 1}", "real", "line 6: sparse"),
        ("2024,a", "date yyyyMMdd", "line 6, column 'x'.*declared format"),
        ("1,a", "date ww", "line 3: 'ww' is not supported"),
    ],
)
def test_faults(rows, x, message):
    with pytest.raises(ValueError, match=message):
        read(rows, x)


def test_a_table_that_quotes_another_format_is_a_table():
    Path("t.csv").write_text('x,class\n"one\n@attribute a real\n1 1:2\n",c\n')
    assert read_classes("t.csv").y.tolist() == ["c"]
