"""One wild cell does not change a result in silence."""

import pytest

from rankabstain.io import read_classes
from tests.io.files import read, write

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ROWS = "a,b,w\n" + "1,2,1\n2,1,3\n" * 6


@pytest.mark.parametrize(("layout", "code"), [("ranks", "99"), ("scores", "-9999")])
def test_a_code_of_nines(layout, code):
    content = f"{ROWS}1,{code},1\n"
    with pytest.warns(UserWarning, match=f"line 14, column 'b': {code} is far.*`marks='{code}'`"):
        read(content, **{layout: "a,b"})
    assert read(content, marks=code, **{layout: "a,b"}).Y.b.isna().sum() == 1


def test_99_among_percentages_is_a_score():
    assert read(f"{ROWS}60,99,1\n", scores="a,b").scores.b.max() == 99


def test_a_weight_that_drowns_the_others():
    with pytest.warns(UserWarning, match="line 14 has 100% of all the weight"):
        read(f"{ROWS}1,2,20240305\n", ranks="a,b", weight="w")
    assert read(f"{ROWS}1,2,50\n", ranks="a,b", weight="w").sample_weight.max() == 50


@pytest.mark.parametrize("second_sizes", [[*range(11), 111], [""] * 12, [0, 1, "n/a"]])
def test_a_long_table_does_not_lose_a_feature_in_silence(second_sizes):
    lines = [f"j{k},a,1,{k},0\nj{k},b,2,{size},{k}" for k, size in enumerate(second_sizes)]
    with pytest.warns(UserWarning, match="column 'size': it is not a feature, since line") as said:
        read("\n".join(["job,solver,time,size,memory", *lines]), long="job,solver,time")
    assert len(said) == 1


def test_errors_do_not_join_rows():
    content = "job,solver,time\nj,a,1\n#REF!,a,2\n#REF!,b,1\n"
    for options in ({"long": "job,solver,time"}, {"choices": "solver,time", "group": "job"}):
        with pytest.raises(ValueError, match="line 3, column 'job': '#REF!' is a spreadsheet's"):
            read(content, **options)


def test_a_class_in_two_spellings():
    with pytest.warns(UserWarning, match="'Cat', 'cat' are two classes"):
        read_classes(write("x,class\n1,cat\n2,dog\n3,Cat\n"))
