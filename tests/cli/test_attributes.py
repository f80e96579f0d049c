import json
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankabstain as ra
from rankabstain.cli import main

LONG = "--long trip,mode,score"
TRIPS = f"trips.csv {LONG} --attributes price"
DRESSINGS = "ranks.csv --ranks a..f --label-features labels.csv"
NEW = """trip,mode,price,income
x,air,1,0
x,bus,9,0
x,car,5,0
y,bus,1,0
y,car,9,0
z,car,2,0
"""


@pytest.fixture(autouse=True)
def files(_isolated):
    """Cheap modes win, and so do sour dressings."""
    rng = np.random.default_rng(0)
    trips = pd.DataFrame({"trip": np.arange(150).repeat(3), "mode": ["air", "bus", "car"] * 150})
    trips["price"] = rng.uniform(1, 9, 450).round(2)
    trips["income"] = rng.normal(size=150).round(2).repeat(3)
    trips["score"] = (rng.gumbel(size=450) - trips.price).round(4)
    trips.drop(index=range(0, 90, 4)).to_csv("trips.csv", index=False)
    Path("new.csv").write_text(NEW)

    scores = pd.DataFrame(np.arange(6) + rng.gumbel(size=(60, 6)), columns=list("abcdef"))
    scores.rank(axis=1, ascending=False).to_csv("ranks.csv", index=False)
    Path("labels.csv").write_text("name,acid\na,0\nb,1\nc,2\nd,3\ne,4\nf,5\n")
    Path("more.csv").write_text(Path("labels.csv").read_text() + "g,9\n")
    Path("one.csv").write_text("taster\nAnn\n")


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        result = main([*command.split(), "--jobs", "1"])
        output = capsys.readouterr()
        assert result == status, output.err
        return output

    return run


def rows_of(output):
    return [json.loads(line) for line in output.out.splitlines()]


def test_fit_prints_the_coefficients_that_python_gives(run):
    data = ra.io.read_rankings("trips.csv", long="trip,mode,score", attributes="price")
    logit = ra.LogitRanker(reference="car", alpha=2).fit(data.X, data.Y)
    command = f"fit {TRIPS} --reference car --alpha 2"
    assert run(f"{command} --ranker logit").out == f"{logit.summary()}\n"
    output = run(f"{command} --max-error 0.2 --out m.model")
    assert output.out == f"{logit.summary()}\n"
    assert "from all 150 rows" in output.err


def test_the_note_on_unused_columns_names_the_option(run):
    output = run(f"fit trips.csv {LONG} --ranker constant --out m.model")
    assert "use --attributes for what varies within an instance: price" in output.err


@pytest.mark.parametrize(
    "options",
    [
        "",
        pytest.param("--ranker dyad", marks=pytest.mark.slow),
        pytest.param("--ranker forest --ties equal --guard", marks=pytest.mark.slow),
        pytest.param("--explain", marks=pytest.mark.slow),
    ],
)
def test_nothing_is_said_of_a_label_that_is_not_on_offer(run, options):
    options = f"{LONG} --attributes price --threshold 0.6 --top 2 {options}"
    output = run(f"predict trips.csv new.csv {options} --format jsonl")
    x, y, z = rows_of(output)
    assert x["shortlist"] == ["air", "car"]
    assert (y["order"], y["shortlist"], y["completeness"]) == ("bus > car", ["bus", "car"], 1)
    assert (z["may_be_best"], z["shortlist"], z["pairs"]) == (["car"], ["car"], [])
    assert "air" not in json.dumps([list(y.values()), list(z.values())])
    run(f"fit trips.csv {options} --out m.model")
    assert run("predict m.model new.csv --format jsonl").out == output.out


def test_wide_attributes_need_no_option(run):
    data = ra.io.read_rankings("trips.csv", long="trip,mode,score", attributes="price")
    data.X.join(data.Y).to_csv("wide.csv", index=False)
    wide = run("fit wide.csv --ranks air,bus,car --ranker logit")
    assert wide.out == run(f"fit {TRIPS} --ranker logit").out


def test_a_new_label_of_a_long_file_is_ranked(run):
    Path("new.csv").write_text(NEW + "z,tram,9,0\n")
    run(f"fit {TRIPS} --max-error 0.2 --top 2 --out m.model")
    output = run("predict m.model new.csv --format jsonl")
    assert "never saw: 'tram'. The error target does not cover them." in output.err
    x, _, z = rows_of(output)
    assert "tram" not in json.dumps(x)
    assert z["shortlist"] == ["car", "tram"]


def test_other_rankers_refuse_a_new_label_by_name(run):
    Path("new.csv").write_text(NEW + "z,tram,9,0\n")
    command = f"predict trips.csv new.csv {LONG} --attributes price --top 1 --ranker constant"
    assert "training never saw 'tram'. Correct" in run(command, 2).err


def test_a_longer_table_of_labels_is_ranked(run):
    options = "--label-features more.csv --top 7 --format jsonl"
    trained = run(f"predict ranks.csv one.csv --ranks a..f {options}")
    assert rows_of(trained)[0]["shortlist"] == list("gfedcba")
    assert "never saw: 'g'." in trained.err
    run(f"fit {DRESSINGS} --out m.model")
    assert run(f"predict m.model one.csv {options}").out == trained.out

    Path("more.csv").write_text("name,salt\na,0\nb,1\nc,2\nd,3\ne,4\nf,5\n")
    assert "'acid' of training" in run(f"predict m.model one.csv {options}", 2).err


def test_a_new_label_needs_its_features(run):
    Path("labels.csv").write_text("mode,wheels\nair,3\nbus,6\ncar,4\n")
    Path("new.csv").write_text(NEW + "z,tram,9,0\n")
    run(f"fit {TRIPS} --label-features labels.csv --out m.model")
    assert "'tram'. To rank a new label" in run("predict m.model new.csv", 2).err
    Path("labels.csv").write_text("mode,wheels\nair,3\nbus,6\ncar,4\ntram,8\nboat,0\n")
    output = run("predict m.model new.csv --label-features labels.csv --top 2 --format jsonl")
    assert rows_of(output)[2]["shortlist"] == ["car", "tram"]
    assert "no lines for them: 'boat'" in output.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"{DRESSINGS} --ranker forest", "--label-features is for the rankers logit and dyad"),
        (f"{TRIPS} --ranker forest --alpha 1", "--alpha is for the ranker logit"),
        (f"{TRIPS} --ranker dyad --reference car", "--reference is for the ranker logit"),
        (f"{TRIPS} --reference boat", "'boat' is not among the labels"),
        (f"{TRIPS} --ties equal", "logit cannot predict ties"),
        (f"{TRIPS} --words income", "logit does not take --words"),
        (f"trips.csv {LONG} --drop income", "no features.* --attributes"),
    ],
)
def test_options_that_do_not_apply_are_refused(run, options, message):
    assert re.search(message, run(f"fit {options} --out m.model", 2).err)


def test_a_model_without_label_features_takes_none(run):
    run(f"fit {TRIPS} --out m.model")
    error = run("predict m.model new.csv --label-features labels.csv", 2).err
    assert "trained without --label-features" in error


def test_audit_reads_attributes_as_training_did(run):
    trips = pd.read_csv("trips.csv")
    trips[trips.trip >= 50].to_csv("trips.csv", index=False)
    later = trips[trips.trip < 50]
    later.to_csv("later.csv", index=False)
    run(f"fit {TRIPS} --threshold 0.8 --out m.model")
    audit = "audit m.model later.csv --max-error 0.2 --format jsonl"
    assert rows_of(run(f"{audit} --by income"))[0]["error"] < 0.1
    later.assign(price=10 - later.price).to_csv("later.csv", index=False)
    assert rows_of(run(audit, 1))[0]["error"] > 0.9


@pytest.mark.slow
def test_evaluate_adds_the_rankers_of_attributes(run):
    run(f"evaluate {TRIPS} --folds 2 --out report")
    rankers = set(pd.read_csv("report/results.csv").ranker)
    assert {"logit", "dyad", "stacking", "constant"} <= rankers


@pytest.mark.slow
def test_evaluate_holds_out_labels(run):
    output = run(f"evaluate {DRESSINGS} --hold-out labels --folds 3 --out report")
    results = pd.read_csv("report/results.csv", index_col="ranker")
    assert set(results.index) == {"logit", "dyad", "constant"}
    assert results.tau["logit"] > 0.5
    assert "3 folds of labels" in output.err
    assert "3 folds of labels" in Path("report/report.html").read_text()
    assert "guarantee asserts" not in output.err


@pytest.mark.skipif("RANKABSTAIN_DATA" not in os.environ, reason="needs RANKABSTAIN_DATA")
@pytest.mark.parametrize(
    ("command", "figures"),
    [
        (
            "travelmode.csv --long individual,mode,choice --attributes gc,ttme,hinc[air] "
            "--drop psize --reference car",
            ["5.2074", "0.779055", "-199.13"],
        ),
        (
            "game.csv --long person,platform,rank --attributes own --reference PC",
            ["0.963367", "0.190396", "-516.55"],
        ),
        (
            "salad.csv --ranks A..D --label-features salad_features.csv",
            ["3.274", "0.576", "-76.45"],
        ),
    ],
)
def test_one_command_prints_each_published_fit(command, figures, monkeypatch, capsys):
    monkeypatch.chdir(os.path.join(os.environ["RANKABSTAIN_DATA"], "attributes"))
    assert main(["fit", *shlex.split(command), "--ranker", "logit"]) == 0
    printed = capsys.readouterr().out
    assert [figure for figure in figures if figure not in printed] == []
