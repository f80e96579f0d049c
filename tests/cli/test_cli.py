import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from rankabstain.cli import main

LABELS = ["=1+1", '<script>"x"&amp;\\', "$café$"]
READ = [
    "train.csv",
    "--scores",
    f"{LABELS[0]}..{LABELS[2]}",
    "--id",
    "name",
    "--group",
    "lab",
    "--jobs",
    "1",
]
EVALUATE = ["evaluate", *READ, "--rankers", "linear", "--folds", "3", "--out", "out"]
PREDICT = ["predict", READ[0], "new.csv", *READ[1:], "--ranker", "forest"]


@pytest.fixture(autouse=True)
def files(_isolated):
    x = np.linspace(-1, 1, 60)
    table = pd.DataFrame(
        {
            "name": [f"<b>{k}" for k in range(60)],
            "lab": np.arange(60) % 6,
            "x": x,
            "kind": ["p", "q"] * 30,
        }
    )
    table.assign(**dict(zip(LABELS, [x, 0 * x, -x], strict=True))).to_csv("train.csv", index=False)
    Path("new.csv").write_text("name,kind,x\n@a,r,0.9\n-b,p,-0.9\n")


@pytest.mark.slow
def test_demo(capsys):
    assert main(["demo", "--out", "d"]) == 0
    assert "completeness" in capsys.readouterr().out
    assert all(
        Path("d", name).read_bytes().startswith(b"\x89PNG")
        for name in ("tradeoff.png", "order.png")
    )


@pytest.mark.slow
def test_evaluate(capsys):
    assert main(EVALUATE) == 0
    results, page = (
        pd.read_csv("out/results.csv", index_col="ranker"),
        Path("out/report.html").read_text("utf-8"),
    )
    assert results.tau["linear"] > 0.9 > results.tau["constant"]
    assert results.regret["linear"] < results.regret["constant"]
    assert "±" in capsys.readouterr().out
    assert page.count("data:image/png") == 5
    assert "<script>" not in page and "<b><b>" not in page and "&lt;b&gt;" in page
    assert "http" not in page.replace(page[page.index("base64") : page.rindex("</figure>")], "")


def test_predict_keeps_names_as_text():
    graphs = [f"--graphs={kind}" for kind in ("graphml", "dot", "png")]
    assert (
        main([*PREDICT, "--threshold", "0.8", "--out", "o.csv", "--graph-dir", "g", *graphs]) == 0
    )
    with open("o.csv", encoding="utf-8") as file:
        first, second = csv.DictReader(file)
    assert (first["id"], second["id"]) == ("'@a", "'-b")
    assert first["order"] == """'=1+1 > "<script>""x""&amp;\\" > $café$"""
    assert list(nx.topological_sort(nx.read_graphml("g/2.graphml"))) == LABELS[::-1]
    assert r'"=1+1" -> "<script>\"x\"&amp;\\"' in Path("g/1.dot").read_text("utf-8")
    assert Path("g/2.png").exists()


@pytest.mark.slow
def test_predict_with_an_error_target(capsys):
    assert (
        main([*PREDICT, "--max-error", "0.1", "--guarantee", "estimate", "--format", "jsonl"]) == 0
    )
    first = json.loads(capsys.readouterr().out.splitlines()[0])
    assert (first["id"], first["may_be_best"], len(first["pairs"])) == ("@a", LABELS[:1], 3)
    assert main([*PREDICT, "--max-error", "0.01"]) == 0
    assert (
        "warning: max_error=0.01 cannot be met on 2 calibration groups" in capsys.readouterr().err
    )


@pytest.mark.parametrize("model", ["plackett_luce", "mallows"])
def test_consensus_takes_a_count_as_a_weight(model, capsys):
    names = "".join(f"# ALTERNATIVE NAME {k + 1}: {name}\n" for k, name in enumerate("abc"))
    Path("v.soi").write_text(f"{names}{10**12}: 2,1,3\n3: 3,1\n")
    assert main(["consensus", "v.soi", "--model", model]) == 0
    assert capsys.readouterr().out.endswith("b > a > c\n")
    assert main(["consensus", "v.soi", "--model", model, "--out", "c.jsonl"]) == 0
    assert json.loads(Path("c.jsonl").read_text())["order"] == "b > a > c"


def test_classify():
    pd.read_csv("train.csv")[["name", "x"]].assign(label=["no"] * 30 + ["yes"] * 30).to_csv(
        "c.csv", index=False
    )
    assert (
        main(
            ["classify", "c.csv", "new.csv", "--id", "name", "--accuracy", "0.9", "--out", "o.csv"]
        )
        == 0
    )
    table = pd.read_csv("o.csv")
    assert list(table) == ["id", "class", "conflict", "ignorance", "rejected"]
    assert list(table["class"]) == ["yes", "no"]


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["evaluate", "absent.csv"], "absent.csv: No such file"),
        (["evaluate", "train.csv"], "options --order, "),
        (["evaluate", "train.csv", "--ranks", "x,kind"], "train.csv, line 2, column 'kind'"),
        ([*EVALUATE, "--folds", "9"], "train.csv: cv is 9, but there are only 6 groups"),
        ([*EVALUATE, "--out", "new.csv"], "not a writable folder"),
        ([*PREDICT, "--threshold", "2"], "--threshold: must be a number from 0 to 1"),
        ([*PREDICT, "--threshold", "1", "--out", "new.csv"], "is an input file"),
        ([*PREDICT, "--threshold", "1", "--guarantee", "order"], "goes with --max-error"),
        (
            ["predict", "train.csv", "new.csv", *READ[1:3], "--threshold", "1"],
            "new.csv: the training features 'lab'",
        ),
        (["classify", "train.csv", "new.csv"], "--target"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(argv, message, capsys):
    try:
        status = main(argv)
    except SystemExit as stop:
        status = stop.code
    errors = [line for line in capsys.readouterr().err.splitlines() if "60 rows" not in line]
    assert status == 2
    assert len(errors) == 1
    assert message in errors[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("failure", "status"), [(KeyboardInterrupt, 130), (OSError("disk full"), 2)]
)
def test_a_failed_run_keeps_the_earlier_output(failure, status, monkeypatch):
    Path("out").mkdir()
    for name in ("results.csv", "report.html"):
        Path("out", name).write_text("earlier")
    write = Path.write_bytes

    def fail_on_the_report(path, content):
        write(path, content[:20])
        if content.startswith(b"<!DOCTYPE"):
            raise failure

    monkeypatch.setattr(Path, "write_bytes", fail_on_the_report)
    assert main([*EVALUATE, "--no-cache"]) == status
    assert [path.read_text() for path in Path("out").iterdir()] == ["earlier"] * 2


@pytest.mark.slow
def test_help_and_import_load_nothing_heavy():
    code = """
import sys, rankabstain as ra, rankabstain.cli
rankabstain.cli.build_parser().format_help()
assert not {"numpy", "numba", "sklearn"} & set(sys.modules)
for name in set(ra.__all__) - {"plotting"}:
    getattr(ra, name)
assert "matplotlib" not in sys.modules
modules = [m for name, m in sys.modules.items() if name.startswith("rankabstain")]
assert not any(getattr(f, "signatures", None) for m in modules for f in vars(m).values())
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    shown = subprocess.run(
        [sys.executable, "-m", "rankabstain", "predict", "--help"], capture_output=True, text=True
    )
    assert "examples:" in shown.stdout


@pytest.mark.parametrize(
    ("options", "expected"),
    [(["--format", "csv"], "Łódź"), (["--format", "jsonl"], "Łódź"), ([], r"\u0141")],
)
def test_a_narrow_console_takes_any_label(options, expected, monkeypatch):
    Path("towns.csv").write_text("order\nŁódź > Oslo\n", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["consensus", "towns.csv", *options]) == 0
    assert expected.encode() in sys.stdout.buffer.getvalue()


def test_older_graphs_are_pointed_out(capsys):
    command = [*PREDICT, "--threshold", "0.8", "--graphs", "dot", "--graph-dir", "g"]
    assert main(command) == 0
    assert "earlier run" not in capsys.readouterr().err
    Path("new.csv").write_text("name,kind,x\nc,p,0\n")
    assert main(command) == 0
    assert "still holds graphs of an earlier run: 1, such as 2.dot" in capsys.readouterr().err
