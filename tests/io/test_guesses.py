"""A layout that could be mistaken is not detected, but the error has an option that reads it."""

import re

import pytest

from tests.io.files import orders, read, write
from tests.io.hints import hints


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("ID,Q\n1,b;a;c;\n2,a;c;b;\n", "b>a>c"),
        ("ward,1st choice,2nd choice\nw,b,a\nw,a,c\n", "b>a"),
        ("x,p,q,r\n1,b,a,c\n2,a,c,b\n3,c,b,a\n", "b>a>c"),
        ("kids,a,b,c,age\n2,2,1,3,40\n1,1,2,3,31\n3,3,2,1,5\n", "b>a>c"),
        ('"Rank, now [a]","Rank, now [b]"\n2nd,1st\n1st,2nd\n', "b>a"),
        ("v1,v2,v3,Best,Worst\na,b,c,b,c\nb,c,d,d,b\n", "b>a>c"),
        ("Won,Lost\nb,a\na,b\n", "b>a"),
        ("id,verdict,p,q\n1,q,a,b\n2,tie,b,a\n", "b>a"),
        ("home,away,home goals,away goals\na,b,0,2\nb,a,1,1\n", "b>a"),
        ("race,who,place\nr,a,DNF\nr,b,1\ns,a,1\ns,b,2\n", "b>a"),
        ("set,model,acc\nd,a,0.1\nd,a,0.2\nd,b,0.5\n", "b>a"),
        ("dataset,a,b\nx,0.5,0.75\ny,7,1\n", "b>a"),
        ("instance_id,repetition,algorithm,runtime,solved\ni,1,a,9,0\ni,1,b,2,1\n", "b>a"),
    ],
)
def test_the_first_suggestion_reads_the_file(content, first):
    with pytest.raises(ValueError, match="columns: '.*would work") as caught:
        read(content)
    suggestion = re.search(r"would work: `(.*?)`", str(caught.value))[1]
    assert orders(content, **eval(f"dict({suggestion})"))[0] == first


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",a,b\na,0.5,0.8\nb,0.2,0.5\n", {"wins": "matrix"}),
        (",a,b,c\na,,1,2\nb,3,,1\nc,1,3,\n", {"wins": "matrix"}),
        ("p1,p2,wins2,wins1,ties\na,b,7,3,1\nb,c,1,2,0\n", {"wins": "p1,p2,wins1,wins2,ties"}),
        ("Home,Away,HTR,FTR,HR,AR\nx,y,H,A,1,2\ny,x,D,H,2,1\n", {"matches": "Home,Away,FTR"}),
        ("h,a,a_goals,h_goals\nx,y,0,2\ny,x,1,1\n", {"matches": "h,a,h_goals,a_goals"}),
        ("h,a,result\nx,y,x\ny,z,z\nz,x,x\n", {"matches": "h,a,result"}),
        ("model,mmlu,gsm\nx,0.9,0.5\ny,0.4,0.6\n", {"transpose": True, "id": "model"}),
        ("model,data,s,t\nx,u,9,8\nx,v,7,6\n", {"transpose": True, "id": "model+data"}),
        (
            "job,solver,seconds\nj,a,3\nj,b,9\nk,a,4\nk,b,2\n",
            {"long": "job,solver,seconds", "higher_is_better": False},
        ),
        (
            "trip,mode,chosen,ok,fare\nj,a,1,1,3\nj,b,0,1,4\nk,a,0,0,5\nk,b,1,1,6\n",
            {"long": "trip,mode,chosen", "available": "ok"},
        ),
        (
            "c1,c2,c3,s1,s2,s3\nMost,,Least,x,y,z\n,Least,Most,y,z,w\nLeast,Most,,z,x,y\n",
            {"best_worst": "c1..c3", "shown": "s1..s3"},
        ),
    ],
)
def test_a_hint_has_all_that_the_file_needs(content, expected):
    assert hints(write(content)) == [expected]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("h,a,HR,AR\nx,y,1,2\ny,x,2,1\n", id="red cards"),
        pytest.param("p0,p1,y\nx,z,0\nz,x,1\nx,z,2\n", id="codes of outcomes"),
        pytest.param("judge,a,b\na,9,4\nb,5,7\n", id="models that judge models"),
        pytest.param(",a,b\na,0,4\nb,4,0\n", id="distances"),
        pytest.param("club,wins,losses\nx,7,3\ny,4,6\n", id="standings"),
        pytest.param("name,a,b\nx,0.5,0.75\ny,7,1\n", id="rows or columns"),
        pytest.param("mass,Pd,Ni\n180,91,77\n210,60,85\n", id="a feature beside scores"),
        pytest.param("x1,x2,y1,y2\n.1,.9,.5,.2\n.8,.3,.1,.7\n", id="two series"),
        pytest.param("i,l,u,v\nj,a,7,30\nj,b,8,20\nk,a,5,10\nk,b,6,40\n", id="two measures"),
        pytest.param(
            "b,s,l,v\n" + "".join(f"{b},{s},{n},5\n" for b in "ab" for s in "cd" for n in "ef"),
            id="three names",
        ),
        pytest.param("w,a,b\n" + "w,1,2\n" * 2000 + "w,1,?!\n", id="a fault far down"),
    ],
)
def test_without_support_in_the_cells_there_is_no_hint(content):
    with pytest.raises(ValueError, match="columns: '.*table of layouts") as caught:
        read(content)
    assert "would work" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("home,away,away_goals,home_goals\nx,y,3,1\n", {"matches": "home..home_goals"}),
        ("p1,p2,wins2,wins1\nx,y,3,1\n", {"wins": "p1..wins1"}),
        ("Rejected,Chosen\nx,y\n", {"matches": "rejected,chosen"}),
        ("user,rejected,chosen\nu,x,y\n", {"pairs": "user..chosen"}),
        ("least,most,a,b,c\ny,x,x,y,z\n", {"best_worst": "least,most", "shown": "a..c"}),
    ],
)
def test_columns_named_the_wrong_way_round_get_a_warning(content, options):
    with pytest.warns(UserWarning, match="name the two the other way round"):
        read(content, **options)
