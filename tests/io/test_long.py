import pytest

from rankabstain.io import read_features
from tests.io.files import orders, read, write

LONG = {"long": "set,model,score"}


def table(*lines):
    return "\n".join(["set,model,score", *lines])


@pytest.mark.parametrize("repeats", ["mean", "median"])
def test_rounding_does_not_break_a_tie_of_combined_scores(repeats):
    content = table("d,a,0.1", "d,a,0.2", "d,b,0.15", "d,c,0.1500000000001")
    assert orders(content, repeats=repeats, **LONG) == ["c>a=b"]


@pytest.mark.parametrize("repeats", ["mean", "median"])
@pytest.mark.parametrize("digits", [15, 16, 17])
def test_equal_means_of_rounded_fractions_tie(repeats, digits):
    lines = []
    for k in range(1, 40):
        for label, count in [("a", k), ("a", k + 4), ("b", k + 2), ("b", k + 2), ("c", k + 2)]:
            lines.append(f"d{k},{label},{count / 9:.{digits}g}")
    assert set(orders(table(*lines), repeats=repeats, **LONG)) == {"a=b=c"}


@pytest.mark.parametrize(("repeats", "expected"), [("mean", "a>c>b>d"), ("median", "c>b>a>d")])
def test_a_wild_score_does_not_tie_the_others(repeats, expected):
    lines = ["d,a,1e30", "d,a,1", "d,a,1", "d,b,2", "d,b,2", "d,c,2", "d,c,2.1", "d,d,DNF", "d,d,9"]
    assert orders(table(*lines), repeats=repeats, last="DNF", **LONG) == [expected]


def test_a_mean_of_scores_that_cancel_is_zero():
    content = table("d,a,0.1", "d,a,0.2", "d,a,-0.3", "d,b,0")
    assert orders(content, repeats="mean", **LONG) == ["a=b"]


def test_an_instance_does_not_split_over_its_letter_case():
    split = table("alpha,a,1", "ALPHA,b,2", "beta,a,1", "beta,b,2")
    with pytest.raises(ValueError, match="line 3, column 'set': 'ALPHA' and 'alpha' may be one"):
        read(split, **LONG)
    assert len(read(split, text="set", **LONG).Y) == 3
    # In a full table they can be two, as benzene and cyclohexane are in SMILES.
    full = table("c1ccccc1,a,1", "c1ccccc1,b,2", "C1CCCCC1,a,2", "C1CCCCC1,b,1")
    with pytest.warns(UserWarning, match="may be one instance"):
        assert orders(full, **LONG) == ["b>a", "a>b"]
    with pytest.warns(UserWarning, match="'JO', 'jo' are two groups"):
        read("who,L1,L2\njo,1,2\nJO,2,1\n", group="who")


@pytest.mark.parametrize(("repeats", "size"), [(None, 3), ("max", 5)])
def test_repeated_features_of_a_scenario_are_combined(repeats, size):
    features = write("instance_id,repetition,size\ni,1,1\nj,1,?\ni,2,5\nj,2,7\n", "f.csv")
    runs = "instance_id,repetition,algorithm,runtime\ni,1,a,1\ni,1,b,2\nj,1,a,2\nj,1,b,1\n"
    assert read(runs, features=features, repeats=repeats).X.to_dict("list") == {"size": [size, 7]}


def test_new_rows_of_one_name_must_agree_if_they_are_long():
    old = read("set,model,score,size\nd,a,1,5\nd,b,2,5\n", **LONG)
    with pytest.raises(ValueError, match="line 3, column 'size': the value differs"):
        read_features(write("set,model,size\ne,a,1\ne,b,2\n"), old)
    assert read_features(write("set,size\ne,1\ne,1\n"), old)["size"].tolist() == [1]
    separate = read_features(write("set,size\ne,1\ne,2\n"), old)
    assert separate["size"].tolist() == [1, 2]
    assert separate.attrs["notes"] == ("the rows have only 1 different id",)


@pytest.mark.parametrize("role", [{"_by": "ligand"}, {"group": "ligand"}, {"weight": "yield"}])
def test_the_label_and_the_score_are_no_role_of_an_instance(role):
    with pytest.raises(ValueError, match="line 3, .* differs from its instance's first line"):
        read("run,ligand,yield\n1,a,5\n1,b,7\n", long="run,ligand,yield", **role)
