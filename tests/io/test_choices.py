import pytest

from tests.io.files import orders, read

HEAD = "ward,rank1,rank2,rank3\n"
CHOICES = {"choices": "rank1..rank3"}


def test_marks_and_repeats_are_skipped_and_counted():
    content = (
        HEAD + "w,Elm,Ash,Oak\nw,Ash,Ash,Elm\nw,Skipped,Oak,overvote\nw,Oak|Elm,NA,Ash\nw,Elm\n"
    )
    assert orders(content, **CHOICES) == ["Elm>Ash>Oak", "Ash>Elm", "Oak", "Elm=Oak>Ash", "Elm"]
    data = read(content, unranked="last", **CHOICES)
    assert data.Y.iloc[2].to_dict() == {"Ash": 2, "Elm": 2, "Oak": 1}
    assert data.notes == (
        "marks that were skipped: 1 × 'skipped', 1 × 'na', 1 × 'overvote'",
        "skipped 1 later repeat of a label in its row",
    )


def test_numbers_are_codes_for_labels():
    content = HEAD + "w,3,1,2.0\nw,10,2,\n"
    assert orders(content, **CHOICES) == ["3>1>2", "10>2"]
    assert list(read(content, **CHOICES).Y) == ["1", "2", "3", "10"]
    with pytest.raises(ValueError, match="line 4, column 'rank2'.*`marks='0'`"):
        read(content + "w,1,0,0\n", **CHOICES)
    assert orders(content + "w,1,0,0\n", marks="0", **CHOICES)[2] == "1"


@pytest.mark.parametrize(
    "head", ["Rank1,Rank2", "1st choice,2nd choice", "first,second", "q_pref_1,q_pref_2"]
)
def test_columns_named_like_places_are_not_read_as_ranks_in_silence(head):
    with pytest.warns(UserWarning, match=f"`choices='{head}'`"):
        read(f"{head}\n2,1\n", ranks=head)
    with pytest.raises(ValueError, match=f"labels and not ranks. Use `choices='{head}'`"):
        read(f"{head}\nAsh,Elm\nElm,Ash\n", ranks=head)


def test_places_that_were_sorted_as_text():
    with pytest.warns(UserWarning, match="order of the numbers"):
        assert orders("rank1,rank10,rank2\na,c,b\n", choices="rank1..rank2") == ["a>b>c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + "w,Ash,Elm,\nw,Elm,ash,\n", "line 3, column 'rank2': 'ash' and 'Ash' may be one"),
        (HEAD + "w,Ash,#REF!,\n", "line 2, column 'rank2'.*a spreadsheet's error"),
        ("rank1,rank2,rank3,ward\nAsh,Elm,w\n", "line 2: there are 3 cells"),
    ],
)
def test_faults(content, message):
    with pytest.raises(ValueError, match=message):
        read(content, **CHOICES)
