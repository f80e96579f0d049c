import subprocess
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankabstain as ra
from rankabstain.cli import main

READ = ["--scores", "a..c", "--id", "name", "--drop", "class"]


@pytest.fixture(autouse=True)
def table(_isolated):
    x = np.linspace(-1, 1, 60)
    days = pd.date_range("2024-01-01", periods=60).strftime("%d/%m/%Y")
    frame = pd.DataFrame({"name": range(60), "x": x, "code": ["01", "x2", "x2"] * 20, "day": days})
    frame = frame.assign(
        a=x.round(1), b=0, c=np.sin(9 * x).round(), **{"class": np.where(x > 0, "p", "q")}
    )
    frame.to_csv("t.csv", index=False)
    # Alone, this file shows neither that the day comes first nor that the code is text.
    Path("new.csv").write_text("day,code,x,name\n03/02/2024,01,0.5,n1\n04/01/2024,01,,n2\n")
    return frame


def run(capsys, *words):
    status = main([*words, "--jobs", "1"])
    return status, *capsys.readouterr()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("predict", [*READ, "--text", "code", "--threshold", "0.7", "--ties", "equal"]),
        ("predict", [*READ, "--ranker", "cost", "--max-error", "0.3", "--top", "2"]),
        ("predict", [*READ, "--ranker", "knn", "--explain", "--threshold", "0"]),
        ("classify", ["--id", "name", "--drop", "a..c"]),
        ("classify", ["--drop", "a..c,name", "--target", "class", "--accuracy", "0.9"]),
    ],
)
def test_a_saved_model_gives_what_its_table_gives(command, options, capsys):
    expected = run(capsys, command, "t.csv", "new.csv", *options, "--format", "jsonl")
    assert run(capsys, "fit", "t.csv", *options, "--out", "m")[0] == expected[0] == 0
    Path("t.csv").unlink()
    assert run(capsys, command, "m", "new.csv", "--format", "jsonl")[:2] == expected[:2]


@pytest.mark.slow
def test_a_new_process_says_what_was_certified(capsys):
    options = ["--ranker", "linear", "--max-error", "0.3", "--guarantee", "order"]
    expected = run(capsys, "predict", "t.csv", "new.csv", *READ, *options)[1]
    run(capsys, "fit", "t.csv", *READ, *options, "--out", "m")
    words = [sys.executable, "-m", "rankabstain", "predict", "m", "new.csv"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert done.stdout == expected
    assert "max error 0.3 (guarantee order) was met; labels: a, b, c" in done.stderr
    assert ra.load("m").certified_
    assert "would not keep it" in run(capsys, "predict", "m", "new.csv", "--threshold", "0.5")[2]


def test_a_libsvm_file_and_a_decimal_mark_are_remembered(capsys):
    Path("s").write_text("1 1:1\n2 2:1\n1 1:2\n2 2:2\n")
    Path("n").write_text("0 2:3 7:1\n")
    assert run(capsys, "fit", "s", "--out", "m")[0] == 0
    assert run(capsys, "classify", "m", "n")[1].splitlines()[1].startswith("1,2,")
    Path("d.csv").write_text("x\tL1\tL2\n1,000\t1\t2\n900,000\t2\t1\n")
    Path("n").write_text("x\tid\n2,000\ta\n")
    run(
        capsys,
        "fit",
        "d.csv",
        "--decimal",
        ",",
        "--ranker",
        "knn",
        "--threshold",
        "0.5",
        "--out",
        "m",
    )
    assert "L1 > L2" in run(capsys, "predict", "m", "n")[1]


@pytest.mark.parametrize(
    "make", [ra.CostRanker, lambda: ra.BaggingRanker(ra.CostRanker(n_estimators=3), 2)]
)
def test_a_model_from_python_works_too(make, table, capsys):
    X = table[["x", "code"]].astype({"code": "category"})
    ra.save(model := make().fit(X, table[["a", "b", "c"]]), "m")
    status, out, _ = run(capsys, "predict", "m", "new.csv", "--id", "name", "--threshold", "0.6")
    expected = model.predict_order(pd.DataFrame({"x": [0.5], "code": ["01"]}), 0.6)[0]
    first = pd.read_csv(StringIO(out)).iloc[0]
    assert (status, first.id, first.order) == (0, "n1", str(expected))


def test_mistakes_are_named(capsys):
    run(capsys, "fit", "t.csv", *READ, "--ranker", "constant", "--out", "m")
    for option in (["--ranker", "stacking"], ["--seed=0"], ["--scores", "a..c"], ["--explain"]):
        with pytest.raises(SystemExit, match="2"):
            main(["predict", "m", "new.csv", *option])
        assert f"{option[0].partition('=')[0]} is for training" in capsys.readouterr().err
    Path("cut").write_bytes(Path("m").read_bytes()[:300])
    Path("r.csv").write_text("label,L1,L2\np,1,2\nq,2,oops\n")
    ra.save(ra.PlackettLuce([1, 2]), "worths")
    ra.save(ra.ConsensusRanker().fit([[0]], [[1, 2]]), "unnamed")
    for words, message in [
        (["predict", "cut", "new.csv"], "cut does not open as a saved model"),
        (["classify", "m", "new.csv"], "is for 'rankabstain predict'"),
        (["predict", "worths", "new.csv"], "is for Python"),
        (["predict", "unnamed", "new.csv"], "no names"),
        (["predict", "m", "new.csv", "--top", "4"], "only 3 labels"),
        (["fit", "t.csv", *READ, "--out", "t.csv"], "is an input file"),
        (["fit", "t.csv", *READ, "--accuracy", "0.9", "--out", "o"], "is for classes"),
        (["fit", "new.csv", "--out", "o"], "say where the rankings are"),
        (["fit", "r.csv", "--out", "o"], "'oops'"),
    ]:
        status, _, said = run(capsys, *words)
        assert status == 2 and message in said, words


SIZES = {"u": 9, "v": 1, "w": 8}
LAYOUTS = [["--long", "job,first,score"], ["--pairs", "job,first,second"]]


def write_lines(name, sizes, own_features=True):
    """Two lines a job, not next to each other. Small jobs rank a first, and large ones c."""
    lines = []
    for score in (2, 1):
        for job, size in sizes.items():
            ranking = "abc" if size < 5 else "cba"
            lines.append([job, ranking[2 - score], ranking[3 - score], score, size])
    frame = pd.DataFrame(lines, columns=["job", "first", "second", "score", "size"])
    frame.iloc[:, : 5 if own_features else 4].to_csv(name, index=False)


def write_sizes(name, sizes):
    pd.Series(sizes, name="size").rename_axis("job").to_csv(name)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("joined", [False, True])
def test_long_new_rows_give_one_order_an_instance(layout, joined, capsys):
    old = {f"j{k}": k % 10 for k in range(40)}
    write_lines("t.csv", old, own_features=not joined)
    write_lines("long.csv", SIZES, own_features=not joined)
    write_sizes("short.csv", SIZES)
    write_sizes("sizes.csv", dict(sorted((old | SIZES).items(), reverse=True)))
    features = ["--features", "sizes.csv"] if joined else []
    options = [*layout, *features, "--ranker", "knn", "--threshold", "0.6"]
    expected = run(capsys, "predict", "t.csv", "short.csv", *options)[1]
    orders = pd.read_csv(StringIO(expected))
    assert orders.id.tolist() == ["u", "v", "w"]
    assert orders.order[0] == orders.order[2] != orders.order[1]
    assert run(capsys, "predict", "t.csv", "long.csv", *options)[1] == expected
    run(capsys, "fit", "t.csv", *options, "--out", "m")
    assert run(capsys, "predict", "m", "short.csv")[1] == expected
    _, out, said = run(capsys, "predict", "m", "long.csv", *features)
    assert out == expected
    assert "6 lines hold 3 instances" in said
    if joined:
        assert "set the option --features" in run(capsys, "predict", "m", "long.csv")[2]


@pytest.mark.slow
def test_the_fit_for_shortlists_adds_no_warning_of_its_own(table, capsys):
    # All rows have too many categories to keep, but those that the model learns from do not.
    table.assign(code=[f"k{row}" if row < 33 else "k0" for row in range(60)]).to_csv(
        "t.csv", index=False
    )
    fit = ["fit", "t.csv", *READ, "--ranker", "linear", "--max-error", "0.3", "--out", "m"]
    assert run(capsys, *fit, "--top", "2") == run(capsys, *fit)
