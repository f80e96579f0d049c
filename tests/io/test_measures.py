"""Ranks and scores as people write them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rankabstain.io import read_rankings
from tests.io.files import orders, read


@pytest.mark.parametrize(
    "cells",
    [
        "2nd choice,1st choice,3rd choice",
        "Second,FIRST,third place",
        "Rank 2,Choice #1,3.",
        "2,1 (most preferred),3 - least preferred",
        "2e choix,1er choix,T3",
    ],
)
def test_spelled_places(cells):
    assert read(f"a,b,c\n{cells}\n", ranks="a..c").Y.to_numpy().tolist() == [[2, 1, 3]]


@pytest.mark.parametrize("cell", ["1 (worst)", "3 = best", "2nd last", "2nd worst"])
def test_a_place_that_counts_from_the_bottom_is_refused(cell):
    with pytest.raises(ValueError, match="line 2, column 'b'.* is not a number"):
        read(f"a,b\n2,{cell}\n", ranks="a,b")


RACE = "race,who,Position\nr,a,2\nr,b,DNF\nr,c,1\nr,d,dsq\nr,e,skipped\n"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,b,c,d,e\n2,DNF,1,dsq,skipped\n", {"ranks": "a..e"}),
        ("a,b,c,d,e\n5,DNF,70,dsq,Skipped\n", {"scores": "a..e", "tolerance": 1}),
        ("a,b,c,d,e\n1:00:01,DNF,59:58.5,dsq,\n", {"scores": "a..e", "higher_is_better": False}),
        (RACE, {"long": "race,who,position"}),
    ],
)
def test_marks_that_come_last(content, options):
    assert orders(content, last="dnf, DSQ", **options) == ["c>a>b=d"]
    data = read(content, last=["DNF", "DSQ"], **options)
    assert "marks that tie for last: 1 × 'dnf', 1 × 'dsq'" in data.notes
    assert data.costs is None or data.costs.a[0] < data.costs.b[0] < np.inf
    with pytest.raises(ValueError, match="'DNF' is not a.*`last='DNF,dsq'`.*`marks='DNF,dsq'`"):
        read(content, **options)


def test_a_code_for_not_ranked():
    content = "a,b,c\n1,2,3\n0.0,1,2\n"
    with pytest.raises(ValueError, match="`marks='0.0'`"):
        read(content, ranks="a..c")
    assert orders(content, ranks="a..c", marks="0") == ["a>b>c", "b>c"]


def test_a_table_of_results():
    scores = read("a,b\n**0.91 ± 0.02**,77.0(1.1)\n0.5*,-\n", scores="a,b").scores
    assert_array_equal(scores, [[0.91, 77], [0.5, np.nan]])
    assert_array_equal(read("a,b\n85%,7.5 %\n", scores="a,b").scores, [[85, 7.5]])
    with pytest.raises(ValueError, match="'85%' is not a number"):
        read("a,b\n85%,0.9\n", scores="a,b")


@pytest.mark.parametrize(
    "words", ["True False", "TRUE false", "T F", "Yes no", "pass FAIL", "WAHR FALSCH", "✓ ✗"]
)
def test_truths_are_scores(words):
    yes, no = words.split()
    content = f"a,b,c\n{yes},{no},1.0\n{no},NA,0\n"
    assert_array_equal(read(content, scores="a..c").scores, [[1, 0, 1], [0, np.nan, 0]])
    long = read(f"task,model,ok\n1,a,{no}\n1,b,{yes}\n", long="task,model,ok")
    assert_array_equal(long.Y, [[2, 1]])


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.json"])
def test_stored_truths_are_scores(name):
    table = pd.DataFrame({"a": [True, False], "b": pd.array([False, None], "boolean")})
    if name == "t.xlsx":
        table.to_excel(name, index=False)
    elif name == "t.parquet":
        table.to_parquet(name)
    else:
        table.to_json(name, orient="records")
    assert_array_equal(read_rankings(name, scores="a,b").scores, [[1, 0], [0, np.nan]])


@pytest.mark.parametrize("row", ["fail,3.5", "FALSE,1", "True,0.5"])
def test_among_other_numbers_a_truth_is_no_score(row):
    with pytest.raises(ValueError, match="column 'a': .* is not a number"):
        read(f"a,b\n{row}\n", scores="a,b")


def test_the_advice_on_truths_is_to_read_them_as_scores():
    with pytest.raises(ValueError, match="`scores='a,b'`"):
        read("prompt,a,b\n1,True,False\n2,False,False\n")
    with pytest.raises(ValueError, match="the option `scores` reads them"):
        read("a,b\nTrue,False\n", ranks="a,b")
