import pytest

from tests.io.files import orders, read

HEAD = "age,v1,v2,v3,v4,best,worst\n"
OPTIONS = {"best_worst": "best,worst", "shown": "v1..v4"}


@pytest.mark.parametrize("picks", ["Rum,Tea", "b,A", "rum,A", "v2,V1", "2,1.0"])
def test_a_pick_is_a_label_or_its_place(picks):
    content = HEAD + f"30,Tea,Rum,Gin,Ale,{picks}\n40,Tea,Rum,Cola,,{picks}\n"
    assert orders(content, **OPTIONS) == ["Rum>Ale=Gin>Tea", "Rum>Cola>Tea"]
    assert list(read(content, **OPTIONS).X) == ["age"]


def test_a_pick_may_be_missing():
    rows = "".join(f"1,Tea,Rum,Gin,,{picks}\n" for picks in ("Tea,", "NA,Tea", "skipped,"))
    assert orders(HEAD + rows, **OPTIONS) == ["Tea>Gin=Rum", "Gin=Rum>Tea", ""]


def test_every_row_may_offer_all_labels():
    assert orders("b,w\nRum,Tea\n", best_worst="b,w", labels="Tea,Gin,Rum") == ["Rum>Gin>Tea"]
    with pytest.raises(ValueError, match="`shown`.*`labels`"):
        read("b,w\nRum,Tea\n", best_worst="b,w")


def test_labels_that_are_letters_or_numbers():
    assert orders(HEAD + "1,E,B,A,,E,A\n", **OPTIONS) == ["E>B>A"]
    assert orders(HEAD + "1,3,1,2,,1,2\n", **OPTIONS) == ["1>3>2"]
    with pytest.warns(UserWarning, match="could also be places"):
        assert orders(HEAD + "1,C,A,B,,A,B\n", **OPTIONS) == ["A>C>B"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Tea,Rum,Gin,,Ale,Tea", "column 'best': 'Ale' is no label or place among 'Tea', 'Rum'"),
        ("Tea,Rum,Gin,,A,D", "column 'worst': 'D' is no label"),
        ("Tea,Rum,Gin,,A,Tea", "'Tea' is both the best and the worst"),
        ("Tea,Rum,Tea,,A,B", "'Tea' is shown twice"),
    ],
)
def test_faults(row, message):
    with pytest.raises(ValueError, match=f"line 3.*{message}"):
        read(f"{HEAD}1,Tea,Rum,Gin,Ale,A,B\n1,{row}\n", **OPTIONS)
