import pytest

from rankabstain.io import read_features
from tests.io.files import orders, read, write

RESULTS = "Model,Licence,code,maths,Average\nant,MIT,0.5,70 ± 1,35\nbee,none,0.9,60,30\n"


@pytest.mark.parametrize(
    "options",
    [{}, {"scores": "code..maths"}, {"scores": "ant,bee"}, {"id": "model", "drop": "Average"}],
)
def test_the_rows_are_the_labels(options):
    assert orders(RESULTS, transpose=True, **options) == ["bee>ant", "ant>bee"]
    data = read(RESULTS, transpose=True, **options)
    assert (list(data.ids), data.X.shape) == (["code", "maths"], (2, 0))
    assert "not used: 'Licence'" in data.notes[1]


def test_other_rows_are_features():
    data = read(",d1,d2\nsize,10,20\nsvm,1st,2nd\nknn,2nd,1st\n", transpose=True, ranks="svm..knn")
    assert data.X.join(data.Y).to_numpy().tolist() == [[10, 1, 2], [20, 2, 1]]
    assert read_features(write(",d3\nSize,30\n"), data).to_dict() == {"size": {"d3": 30}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (RESULTS.replace("60", "6O"), "line 3, column 'maths': '6O' is not a number"),
        (RESULTS.replace("bee", "ant"), "line 3, column 'Model': 'ant' repeats"),
    ],
)
def test_a_fault_is_placed_as_the_file_has_it(content, message):
    with pytest.raises(ValueError, match=message):
        read(content, transpose=True)


def test_the_labels_need_not_be_the_first_column():
    assert orders("arc,model,gsm\n0.75,ant,0.2\n0.7,bee,0.25\n", transpose=True) == [
        "ant>bee",
        "bee>ant",
    ]


def test_each_column_may_have_its_own_way_to_write_scores():
    content = "open,model,acc,f1,time\nTrue,ant,91%,0.7,0:01:05\nFalse,bee,85%,0.8,\n"
    scores = read(content, transpose=True, scores="open,acc,f1,time").scores
    assert scores.fillna(-1).to_numpy().tolist() == [[1, 0], [91, 85], [0.7, 0.8], [65, -1]]
    assert list(read(content, transpose=True).ids) == ["acc", "f1", "time"]
    with pytest.raises(ValueError, match="line 3, column 'f1': '80%' is not a number. Percent"):
        read(content.replace("0.8", "80%"), transpose=True)


def test_truths_alone_are_the_results():
    assert orders("model,q1,q2\nant,yes,no\nbee,no,yes\n", transpose=True) == ["ant>bee", "bee>ant"]
