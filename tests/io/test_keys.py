"""Several columns that name one thing together, written "a+b"."""

from itertools import product

import pandas as pd
import pytest

from rankabstain.io import read_classes, read_features, read_rankings
from tests.io.files import orders, read, write

SCREEN = """base,heat,ligand,yield
KOH,20,La,1
KOH,20,Lb,3
KOH,80,La,9
KOH,80,Lb,4
NaOH,20,Lb,2
NaOH,20,La,5
"""


@pytest.mark.parametrize("key", ["base+heat", "BASE + Heat"])
def test_the_parts_of_an_instance_are_features(key):
    data = read(SCREEN, long=f"{key},ligand,yield")
    assert data.ids.tolist() == ["KOH+20", "KOH+80", "NaOH+20"]
    assert data.X.to_dict("list") == {"base": ["KOH", "KOH", "NaOH"], "heat": [20, 80, 20]}
    assert data.scores.to_dict("list") == {"La": [1, 9, 5], "Lb": [3, 4, 2]}
    for new in (SCREEN, "Heat,Base\n20,KOH\n80,KOH\n20,NaOH\n"):
        X = read_features(write(new, "new.csv"), data)
        pd.testing.assert_frame_equal(X, data.X.set_axis(pd.Index(data.ids)), check_names=False)


def test_a_repeated_score_points_to_the_key():
    with pytest.raises(ValueError, match=r"second score.*`long='base\+heat,ligand,yield'`"):
        read(SCREEN, long="base,ligand,yield")


def test_a_key_joins_a_table_of_features():
    table = write("heat,base,pH\n20,NaOH,3\n80,KOH,2\n20,KOH,1\n", "f.csv")
    data = read(SCREEN, long="base+heat,ligand,yield", features=table)
    assert data.X.to_numpy().tolist() == [[20, "KOH", 1], [80, "KOH", 2], [20, "NaOH", 3]]
    assert read_features(write("base,heat\nKOH,80\n", "n.csv"), data)["pH"].tolist() == [2]


def test_a_label_of_two_columns_has_attributes_and_features():
    content = "job,tool,v,ram,score\nj,cc,1,4,7\nj,cc,2,8,9\nk,cc,1,5,3\nk,cc,2,6,1\n"
    table = write("tool,v,year\ncc,2,2020\ncc,1,2010\n", "f.csv")
    data = read(content, long="job,tool+v,score", attributes="ram", label_features=table)
    assert data.X.to_dict("list") == {"ram[cc+1]": [4, 5], "ram[cc+2]": [8, 6]}
    assert data.label_features.to_dict() == {"year": {"cc+2": 2020, "cc+1": 2010}}
    assert read_features("t.csv", data).to_numpy().tolist() == [[4, 8], [5, 6]]


def test_rows_of_a_transposed_table_are_named_by_two_columns():
    content = "model,size,t1,t2\nant,7,0.9,0.1\nant,13,0.7,0.6\nbee,7,0.5,0.4\n"
    expected = ["ant+7>ant+13>bee+7", "ant+13>bee+7>ant+7"]
    assert orders(content, transpose=True, id="model+size") == expected


def test_sides_groups_and_segments():
    content = "m1,v1,m2,v2,won,day,room,x\na,1,a,2,m2,d,r,5\na,2,b,1,a+2,d,s,6\n"
    options = {"matches": "m1+v1,m2+v2,won", "group": "day+room", "_by": "room+x"}
    assert orders(content, **options) == ["a+2>a+1", "a+2>b+1"]
    data = read(content, **options)
    assert data.groups.tolist() == ["d+r", "d+s"]
    assert data._segments.tolist() == ["r+5", "s+6"]
    assert list(data.X) == ["x"]
    kinds = read(content, matches="m1+v1,m2+v2,won", group="day+room,x").groups
    assert list(kinds) == ["day+room", "x"]


def test_different_parts_never_make_the_same_key():
    texts = ["", "a", "+", "a+", "+a", '"', '"a+"', '"+"', "a+a", '""']
    parts = pd.DataFrame(list(product(texts, repeat=3))[1:], columns=["p", "q", "r"])
    parts.assign(L1=1, L2=2).to_csv("t.csv", index=False)
    assert read_rankings("t.csv", id="p+q+r").ids.is_unique


def test_a_column_may_have_a_plus_sign_in_its_name():
    path = write("a,b,a+b,C++,class\n1,2,x,y,k\n")
    assert read_classes(path, id="a+b").ids.tolist() == ["x"]
    data = read_classes(path, id="C+++b")
    assert data.ids.tolist() == ["y+2"]
    assert list(data.X) == ["a", "a+b"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (SCREEN, {"long": "base+het,ligand,yield"}, r"names no column 'base\+het'"),
        (SCREEN, {"long": "base,ligand,heat+yield"}, "adds no numbers"),
        (SCREEN, {"scores": "heat+yield,heat"}, "adds no numbers"),
        (SCREEN.replace("KOH,80", ",", 1), {}, "line 4.*is empty"),
        (SCREEN.replace("NaOH", "#REF!"), {}, "line 6, column 'base'.*spreadsheet's error"),
        (SCREEN.replace("KOH", "KOH.", 1), {}, "may be one instance"),
        (SCREEN, {"group": "base+ligand"}, "line 3.*differs from its instance"),
    ],
)
def test_faults(content, options, message):
    if "scores" not in options:
        options = {"long": "base+heat,ligand,yield"} | options
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def test_an_underscore_may_stand_for_a_space():
    battles = "Model A,Model B,Winner\nx,y,Model B\n"
    assert orders(battles, matches="model_a,model_b,winner") == ["y>x"]
    assert list(read("a b,A_b\n1,2\n", ranks="a_b,A B").Y) == ["A_b", "a b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranks": "Tea..Milk"}, r"'Tea' could be any of 'Q \[Tea\]', 'R \[Tea\]'"),
        ({"ranks": "Q [Tea],Milk", "id": "u,v"}, r"To join several, write 'u\+v'"),
    ],
)
def test_a_name_that_is_not_found_gets_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        read("u,v,Q [Tea],Q [Milk],R [Tea]\na,b,1,2,1\n", **options)


def test_a_number_in_two_spellings_does_not_split_an_instance_in_silence():
    content = "base,heat,ligand,y\nKOH,25,a,1\nKOH,25.0,b,3\nKOH,60,a,5\nKOH,60,b,2\n"
    with pytest.warns(UserWarning, match="'heat': '25' and '25.0' make different instances"):
        read(content, long="base+heat,ligand,y")
