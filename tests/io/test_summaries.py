"""A summary is no data, but data may have a summary's name."""

import pandas as pd
import pytest

from rankabstain.io import read_classes, read_features
from tests.io.files import read, write

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

HEAD = "set,ash,elm,oak\n"
BODY = "s1,75,80,70\ns2,90,82,60\ns3,93,84,71\ns4,88,79,81\n"
SCORES = {"scores": "ash..oak", "id": "set"}
SUMMARIES = [
    "Average_Rank,1.25,2.00,2.75",
    "Avg. rank,1.3,2.0,2.8",
    "MeanRank,1.25,2,2.75",
    "Rank,1,2,3",
    "# wins,3,1,0",
    "Win rate (%),75%,25%,0%",
    "Mean accuracy,86.5 ± 7.9,81.2 ± 2.2,70.5 ± 8.6",
    "Mittelwert,86.5,81.25,70.5",
    "Median,89,81,70.5",
    "Std. dev.,7.94,2.22,8.58",
    "Best,93,84,81",
    "Sum,346,325,282",
]


@pytest.mark.parametrize("summary", SUMMARIES)
def test_a_summary_row_is_refused_wherever_it_stands(summary):
    with pytest.raises(ValueError, match="line 6: .* looks like a summary"):
        read(f"{HEAD}{BODY}{summary}\n", **SCORES)
    with pytest.raises(ValueError, match="line 2: .* looks like a summary"):
        read(f"{HEAD}{summary}\n{BODY}", **SCORES)


@pytest.mark.parametrize("summary", SUMMARIES)
def test_a_summary_column_is_no_instance_of_a_transposed_table(summary):
    turned = pd.read_csv(write(f"{HEAD}{BODY}{summary}\n"), header=None).T
    data = read(turned.to_csv(header=False, index=False), transpose=True)
    assert list(data.ids) == ["s1", "s2", "s3", "s4"]
    assert "not used" in data.notes[1]


@pytest.mark.parametrize(
    "rows",
    [
        "Average rank,1,1,1\nWins,9,9,9",
        "Median,89,81,70.5\np-value,0.1,0.2,0.3",
        "Min,75,79,60\nMax,93,84,81",
    ],
)
def test_several_summaries(rows):
    with pytest.raises(ValueError, match="line 6: .* looks like a summary"):
        read(f"{HEAD}{BODY}{rows}\n", **SCORES)


def test_other_tables_are_checked_too():
    with pytest.raises(ValueError, match="line 4: 'Mean' looks like a summary"):
        read(",set,ash,oak\n0,s1,1,2\n1,s2,2,5\n2,Mean,1.5,3.5\n", scores="ash,oak")
    with pytest.raises(ValueError, match="'Total' looks like a summary"):
        read_classes(write("name,x,class\np,1,a\nq,2,b\nTotal,3,\n"))
    old = read("name,x,L1,L2\np,1,1,2\n", id="name")
    with pytest.raises(ValueError, match="'Sum' looks like a summary"):
        read_features(write("name,x\np,1\nq,2\nSum,3\n"), old)
    long = pd.read_csv(write(f"{HEAD}{BODY}Wins,3,1,0\n")).melt("set")
    with pytest.raises(ValueError, match="line 6, column 'set': 'Wins' looks like a summary"):
        read(long.to_csv(index=False), long="set,variable,value")


@pytest.mark.parametrize("name", ["Max", "Best Buy", "Mean Girls", "Total Recall", "wine", "sum_3"])
def test_ordinary_data_keeps_its_name(name):
    assert len(read(f"{HEAD}{BODY}{name},70,85,72\n", **SCORES).Y) == 5
    assert len(read(f"who,L1,L2\na,1,2\nb,1,2\n{name},1,2\n", id="who").Y) == 3
    assert len(read(f"model,a,b,{name}\nant,1,2,7\nbee,4,3,1\n", transpose=True).Y) == 3


@pytest.mark.parametrize("name", ["Mean", "Wins"])
def test_a_likely_name_with_other_numbers_is_read_with_a_warning(name):
    content = f"{HEAD}{BODY}{name},70,85,72\n"
    with pytest.warns(UserWarning, match=f"'{name}' on line 6 may be a summary"):
        assert len(read(content, **SCORES).Y) == 5
    with pytest.warns(UserWarning, match="may be a summary"):
        assert name in read(content, transpose=True).Y
    with pytest.warns(UserWarning, match=f"column '{name}': this may be a summary"):
        assert len(read(f"model,a,b,{name}\nant,1,2,7\nbee,4,3,1\n", transpose=True).Y) == 3


def test_a_grade_called_average_is_data():
    rows = ["Good,1,2", "Average,2,1", "Good,1,2", "Average,1,2"]
    assert len(read("\n".join(["grade,L1,L2", *rows])).Y) == 4
    assert len(read("grade,L1,L2\nGood,1,2\nAverage,2,1\nPoor,1,2\nAverage,1,2\n").Y) == 4


def test_a_summary_column_is_named_as_a_label_or_a_feature():
    content = "x,name,a,b,Average\n1,p,1,2,1.5\n2,q,7,4,5.5\n3,r,3,3,3\n"
    with pytest.warns(UserWarning, match="'Average' is read as a label"):
        read(content, scores="a..Average")
    with pytest.warns(UserWarning, match="column 'Average': this feature summarises"):
        read(content, scores="a,b")
    with pytest.raises(ValueError, match="would work: `scores='a,b'`"):
        read(content)
    assert list(read(content.replace("5.5", "9"), scores="a,b").X) == ["x", "name", "Average"]
