import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from rankabstain import rankings
from rankabstain.io import _source, read_classes, read_features, read_rankings
from tests.io.files import read, write

CLEAN = "size,kind,L1,L2,L3\n1.5,café,1,2,3\n2.25,NA,2,,1\n,None,1,1,2\n"
_ = np.nan


def assert_clean(data):
    assert_array_equal(data.X["size"], [1.5, 2.25, _])
    assert data.X["kind"].tolist() == ["café", "NA", "None"]
    assert list(data.X) == ["size", "kind"]
    assert_frame_equal(
        data.Y,
        pd.DataFrame([[1, 2, 3], [2, _, 1], [1, 1, 2]], columns=["L1", "L2", "L3"], dtype=float),
    )


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", " , "),
        "My survey, part 2\n\n" + CLEAN,
        "My survey,,,,\n,,,,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",,\n\n,,,,,,\n"),
        *(CLEAN.replace("2,,1", f"2,{mark},1") for mark in ("NA", "?", "-")),
        CLEAN.replace("1,2,3", "1.0,2.0,3.0"),
        CLEAN.replace("1.5", '"1,5"').replace("2.25", '"2,25"'),
    ],
)
def test_variants_read_like_the_clean_file(content):
    assert_clean(read(content))


def test_workbooks():
    table = pd.read_csv(write(CLEAN), keep_default_na=False, na_values=[""])
    table.to_excel("one.xlsx", index=False, startrow=2, startcol=1)
    assert_clean(read_rankings("one.xlsx"))
    with pd.ExcelWriter("two.xlsx") as book:
        table[:1].to_excel(book, sheet_name="notes")
        table.to_excel(book, sheet_name="data")
    assert_clean(read_rankings("two.xlsx", sheet="data"))
    with pytest.raises(ValueError, match="`sheet`.*'notes', 'data'"):
        read_rankings("two.xlsx")


def test_label_names_are_free_text():
    data = read('x,choice\n1,"Côte d\'Or > red, dry = NA"\n2,NA>None\n3,\n4,NA\n', unranked="last")
    assert rankings.to_orders(data.Y)[0] == ["Côte d'Or", {"red, dry", "NA"}, "None"]
    assert rankings.to_orders(data.Y)[3][0] == "NA"


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["c>ab", "a>b>c"], {}, ["c", {"a", "b"}]),
        (["tea>rum", "rum>tea"], {}, ["tea", "rum"]),
        (["A>AB>B", "B>A"], {}, ["A", "AB", "B"]),
        (["c>ab"], {"labels": list("abc")}, ["c", {"a", "b"}]),
        (["c>ab"], {"labels": ["ab", "c"]}, ["c", "ab"]),
    ],
)
def test_letters_that_run_together(cells, options, expected):
    assert rankings.to_orders(read("\n".join(["order", *cells]), **options).Y)[0] == expected


def test_no_header():
    data = read("0.5,red,b>a\n1.5,blue,a>b\n")
    assert data.X.to_dict("list") == {"A1": [0.5, 1.5], "A2": ["red", "blue"]}
    assert read_features(write("7,red\n"), data).to_dict("list") == {"A1": [7], "A2": ["red"]}


def test_a_second_copy_of_the_target_is_no_feature():
    content = "x,order,a,b\n5,a>b,0,1\n6,b>a,1,0\n"
    for options, ignored in [({}, ("a", "b")), ({"ranks": "a..b"}, ("order",))]:
        data = read(content, **options)
        assert (list(data.X), data.ignored) == (["x"], ignored)


def test_named_columns_stay_out_of_the_features():
    content = "name,lab,n,zip,junk,p,q\n007,x,2,10115,1,0.5,0.9\n008,y,3,80331,2,0.7,\n"
    data = read(
        content,
        scores=["p", "q"],
        id="name",
        group="lab",
        weight="n",
        drop="junk",
        text="zip",
        unranked="last",
    )
    assert data.X.to_dict("list") == {"zip": ["10115", "80331"]}
    assert (list(data.ids), list(data.groups), list(data.sample_weight)) == (
        ["007", "008"],
        ["x", "y"],
        [2, 3],
    )
    assert data.Y.to_numpy().tolist() == [[2, 1], [1, 2]]
    assert read_features(write("zip,name\n01067,z\n"), data).to_dict() == {"zip": {"z": "01067"}}


LONG = "job,size,solver,time,status\nj1,5,b,2,ok\nj1,5,a,9,slow\nj2,7,a,1,ok\n"


def test_long_tables():
    data = read(LONG, long="job,solver,time", higher_is_better=False)
    assert (data.X.to_dict("list"), data.ignored) == ({"size": [5, 7]}, ("status",))
    assert_array_equal(data.Y, [[2, 1], [1, _]])
    joined = read(
        LONG + "j1,5,b,20,ok\n",
        long="job,solver,time",
        repeats="mean",
        features=write("job,f\nj3,3\nj2,2\nj1,1\n", "f.csv"),
    )
    assert (list(joined.ids), list(joined.X.f)) == (["j1", "j2", "j3"], [1, 2, 3])
    assert_array_equal(joined.scores, [[9, 11], [1, _], [_, _]])


def test_pairwise_tables():
    data = read("who,age,won,lost\nx,30,a,b\ny,40,c,a\nx,30,c,d\n", pairs="who,won,lost")
    assert rankings.to_preferences(data.Y) == [[("a", "b"), ("c", "d")], [("c", "a")]]
    assert list(data.X.age) == [30, 40]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("x,L1,L2\n", {}, "no rows"),
        ("x,a,b\n1,1,2\n", {}, "`ranks`.*'x', 'a', 'b'"),
        ("x,a,b\n1,1,2\n", {"ranks": "a,c"}, "no column 'c'"),
        ("x,L1,L2\n1,1,2\n", {"tolerance": 1}, "`tolerance` does not apply"),
        ("1,2,3\n4,5,6\n", {}, "line 1.*`header`"),
        ("x,x,L1,L2\n1,1,1,2\n", {}, "line 1: column 2 repeats"),
        ("x,L1,L2\n1,1,2\n\n1,2\n", {}, "line 4: there are 2 cells"),
        ("x,L1,L2\n1,1,2\n1,5,2,1\n", {}, "line 3: there are 4 cells"),
        ('L1,L2,x\n1,2,"a\n2,1,b\n2,1,c\n', {}, "line 2: a quotation mark"),
        ("x,L1,L2\n1,1,2\n2,fist,2\n", {}, "line 3, column 'L1': 'fist' is not a number"),
        ("x,L1,L2\n1,1,2\n2,1,-1\n", {}, "line 3, column 'L2'.*not ranked"),
        ("x,L1,L2\n1,1,2\n2,1,0\n", {}, "line 3, column 'L2'.*not ranked"),
        ("x,L1,L2\n1,1,2\n2,1,2\n1O,1,2\n", {}, "line 4, column 'x': '1O'.*`text`"),
        ("x,L1,L2\n12%,1,2\n15%,1,2\n", {}, "line 2, column 'x'.*`text`"),
        ("x,L1,L2\n5 kg,1,2\n", {}, "line 2, column 'x'.*`text`"),
        ('x,L1,L2\n"1,234",1,2\n', {}, "line 2, column 'x'.*`decimal`"),
        ("x;y;L1;L2\n1.234;0,5;1;2\n", {}, "line 2, column 'x'.*`decimal`"),
        ("x,o\n1,a>b\n2,a>b>a\n", {}, "line 3, column 'o': the order repeats"),
        ("x,o\n1,a>b\n2,a>>b\n", {}, "line 3, column 'o'"),
        ("x,o\n1,a>b\n2,a<b\n", {}, "line 3, column 'o'"),
        ("x,o\n1,tea>rum\n2,Rum>tea\n", {}, "line 2, column 'o'.*may be one label"),
        ("x,L1,L2\na,1,2\nb,2,1\nTotal,3,3\n", {}, "line 4.*summary"),
        ("x,o\n1,c>ab\n", {}, "line 2, column 'o'.*`labels`"),
        ("o,a,b\na>b,1,2\nb>a,1,2\n", {}, "they differ"),
        (LONG + "j1,5,b,3,ok\n", {"long": "job,solver,time"}, "line 5.*`repeats`"),
        (LONG, {"long": "job,solver,time", "group": "status"}, "line 3, column 'status'"),
        ("i,w,l\nx,a,b\nx,b,a\n", {"pairs": "i,w,l"}, "line 2.*cycle"),
        ("o\n" + ">".join(map(str, range(1001))), {}, "1001 labels"),
        (b"\x89PNG\0\0", {}, "`encoding`"),
        (b"PK\x03\x04junk", {}, "not a workbook"),
    ],
)
def test_faults_name_the_file_place_and_cure(content, options, message):
    with pytest.raises(ValueError, match=f"^t.csv.*{message}"):
        read(content, **options)


@pytest.mark.parametrize(("decimal", "expected"), [(".", 1234), (",", 1.234)])
def test_the_decimal_option_settles_it(decimal, expected):
    assert read('x,L1,L2\n"1,234",1,2\n', decimal=decimal).X.x[0] == expected


def test_a_huge_file_is_refused_unread():
    with open("big.csv", "wb") as file:
        file.truncate(_source.MOST_BYTES + 1)
    with pytest.raises(ValueError, match="limit is 500 MB"):
        read_rankings("big.csv")


def test_classes():
    assert read_classes(write("x;Class\n1,5;NA\n2;b\n")).y.tolist() == ["NA", "b"]
    data = read_classes(write("1 1:0.5 3:1\n2\n"))
    assert data.X.toarray().tolist() == [[0.5, 0, 1], [0, 0, 0]]
    assert read_features(write("0 2:7 9:1\n"), data).toarray().tolist() == [[0, 7, 0]]
    with pytest.raises(ValueError, match="t.csv, line 2"):
        read_classes(write("1 1:0.5\n2 1:x\n"))


@pytest.mark.parametrize("role", ["weight", "group"])
@pytest.mark.parametrize("spelling", ["w", "W", " w "])
def test_an_instance_has_one_weight_and_one_group(role, spelling):
    with pytest.raises(ValueError, match="line 3, column 'w': the value differs"):
        read("id,label,score,w\nx,a,1,1\nx,b,2,5\n", long="id,label,score", **{role: spelling})


def test_a_given_encoding_is_obeyed_and_lost_characters_are_refused(monkeypatch):
    # Otherwise the result would depend on whether a package that guesses encodings is installed.
    monkeypatch.setattr("bs4.dammit.chardet_module", None)
    polish = "town,L1,L2\nŁódź,1,2\n"
    assert read(polish.encode("cp1250"), encoding="cp1250").X.town[0] == "Łódź"
    with pytest.raises(ValueError, match="line 2: this is not utf-8"):
        read(polish.encode("cp1250"), encoding="utf-8")
    for lost in (b"\x81", "\ufffd".encode(), b"\0"):
        with pytest.raises(ValueError, match="line 2: .*`encoding`"):
            read(b"town,L1,L2\nL" + lost + b"dz,1,2\n")
    assert read("town,L1,L2\n\ufffd,1,2\n", encoding="utf-8").X.town[0] == "\ufffd"


def test_long_cells_and_quotation_marks_within_cells():
    cells = ["a,b\nc,d\ne", '5" disk', "x" * 200_000]
    data = read(f'note,L1,L2\n"{cells[0]}" ,1,2\n{cells[1]},2,1\n{cells[2]},1,2\n')
    assert data.X.note.tolist() == cells
    with pytest.raises(ValueError, match="line 5, column 'L2'"):
        read(f'note,L1,L2\n"{cells[0]}",1,2\nb,1,x\n')
    with pytest.raises(ValueError, match="line 2: a quotation mark is never closed"):
        read('note,L1,L2\n"a,1,2\n5" disk,2,1\nb,1,2\n')
    with pytest.raises(ValueError, match="line 2, column 'note': a cell has more than 10,"):
        read("note,L1,L2\n" + "x" * (_source.MOST_CHARACTERS + 1) + ",1,2\n")


def test_a_first_row_of_data_is_never_taken_for_names():
    assert len(read("0.5,red,a=b\n1.5,blue,a>b\n2,green,b>a\n3,red,a>b\n").Y) == 4
    assert list(read("x,1=best\n5,a>b\n").X) == ["x"]
    with pytest.raises(ValueError, match="line 1: .*'red' recurs.*`header`"):
        read("0.5,red,a\n1.5,blue,a>b\n3,red,a>b\n")
    with pytest.raises(ValueError, match="line 1: .*'cat' recurs.*`header`"):
        read_classes(write("4,cat\n30,dog\n5,cat\n"), "cat")


def test_a_repeated_header_and_a_title_above_one_column():
    for content in ["w,l\na,b\nw,l\nb,a\n", "Poll\norder\na>b\nb>a\n"]:
        data = read(content, **({"matches": "w,l"} if "," in content else {}))
        assert rankings.to_orders(data.Y) == [["a", "b"], ["b", "a"]]
