"""A layout that could be mistaken is not detected, but the error has an option that reads it."""

import re

import pytest

from tests.io.files import orders, read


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
        ("name,a,b\nx,0.5,0.75\ny,7,1\n", "b>a"),
        ("instance_id,repetition,algorithm,runtime,solved\ni,1,a,9,0\ni,1,b,2,1\n", "b>a"),
    ],
)
def test_the_first_suggestion_reads_the_file(content, first):
    with pytest.raises(ValueError, match="columns: '.*would work") as caught:
        read(content)
    suggestion = re.search(r"would work: `(.*?)`", str(caught.value))[1]
    assert orders(content, **eval(f"dict({suggestion})"))[0] == first
