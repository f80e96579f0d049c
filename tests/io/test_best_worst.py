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


TASKS = """who,age,C1_1,C1_2,C1_3,C2_1,C2_2,C2_3,S1_1,S1_2,S1_3,S2_1,S2_2,S2_3
p,30,Most,,Least,,Least,Most,Tea,Rum,Gin,Rum,Gin,Ale
q,40,,Most,Least,Most,,,Ale,Tea,Gin,Tea,Ale,Rum
"""
MARKED = {"best_worst": "C1_1..C2_3", "shown": "S1_1..S2_3"}
ANSWERS = ["Tea>Rum>Gin", "Ale>Rum>Gin", "Tea>Ale>Gin", "Tea>Ale=Rum"]


@pytest.mark.parametrize("marks", [("Most", "Least"), ("BEST", "least important"), ("1", "-1.0")])
def test_each_task_is_a_row_and_each_respondent_a_group(marks):
    content = TASKS.replace("Most", marks[0]).replace("Least", marks[1])
    assert orders(content, **MARKED) == ANSWERS
    data = read(content, **MARKED, id="who")
    assert data.groups.tolist() == data.ids.tolist() == ["p", "p", "q", "q"]
    assert data.X.to_dict("list") == {"age": [30, 30, 40, 40]}


def test_respondents_need_no_id_and_may_be_in_larger_groups():
    assert read(TASKS, **MARKED).groups.tolist() == [1, 1, 2, 2]
    data = read(TASKS.replace("q,", "p,"), **MARKED, group="who", weight="age")
    assert data.groups.tolist() == ["p"] * 4
    assert data.sample_weight.tolist() == [30, 30, 40, 40]


def test_each_task_may_have_a_best_and_a_worst_column():
    content = "b1,w1,b2,w2,S1a,S1b,S1c,S2a,S2b,S2c\nTea,Gin,C,B,Tea,Rum,Gin,Rum,Gin,Ale\n"
    assert orders(content, best_worst="b1..w2", shown="S1a..S2c") == ANSWERS[:2]
    with pytest.raises(ValueError, match="the best and then the worst of each task"):
        read(content, best_worst="b1,b2,w1,w2", shown="S1a..S2c")


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("Most,,Least", "Most,Most,Least", {}, "line 2, column 'C1_2'.*second best"),
        (",Most,Least", ",Mots,Least", {}, "line 3, column 'C1_2': 'Mots' marks neither"),
        ("Gin,Ale\n", "Gin,\n", {}, "line 2, column 'C2_3'.*'S2_3' shows no label"),
        ("S1_3", "S2_0", {}, "fall into different tasks"),
        ("", "", {"shown": "S1_1..S2_2"}, "takes BEST,WORST, or"),
        ("", "", {"shown": None}, "takes BEST,WORST, or"),
    ],
)
def test_faults_of_tasks(old, new, options, message):
    with pytest.raises(ValueError, match=message):
        read(TASKS.replace(old, new), **MARKED | options)
