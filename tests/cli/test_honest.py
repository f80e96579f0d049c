"""``--guard``, ``--guarantee best`` and ``rankabstain audit``."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankabstain as ra
from rankabstain.cli import main

SOLVERS = ["quick", "exact", "local"]
WIDE = ["--scores", "quick..local", "--lower-is-better", "--id", "run"]


def runs(n, seed, turned=()):
    """Run times. In the `turned` plants, the effect of the size is the other way round."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"run": [f"r{seed}-{k}" for k in range(n)]})
    table["size"] = rng.uniform(-1, 1, n).round(5)
    table["heat"] = rng.normal(size=n).round(5)
    table["plant"] = rng.choice(["north", "south", "=west"], n)
    effect = 6 * table["size"] * np.where(table.plant.isin(turned), -1, 1)
    table[SOLVERS] = (np.outer(effect, [1, -1, 0]) + rng.normal(size=(n, 3)) + 20).round(3)
    return table


def fit(*options, table=None, layout=WIDE):
    (runs(400, 0) if table is None else table).to_csv("old.csv", index=False)
    assert main(["fit", "old.csv", *layout, "--ranker", "linear", *options, "--out", "m"]) == 0


def audited(table, *options):
    table.to_csv("new.csv", index=False)
    status = main(["audit", "m", "new.csv", "--out", "audit.jsonl", *options])
    lines = [json.loads(line) for line in Path("audit.jsonl").read_text().splitlines()]
    return status, pd.DataFrame(lines).set_index("segment")


def test_the_guard_gives_a_familiarity_and_names_the_columns(capsys):
    fit("--guard", "--max-error", "0.1", "--guarantee", "best")
    assert "(guarantee best) was met; guarded" in capsys.readouterr().err
    runs(20, 1).assign(heat=np.repeat([0, 12], 10)).to_csv("new.csv", index=False)
    assert main(["predict", "m", "new.csv", "--out", "o.csv"]) == 0
    said = capsys.readouterr().err
    assert "10 of 20 rows are unfamiliar" in said and "most in 'heat'." in said
    result = pd.read_csv("o.csv")
    assert result.familiarity[:10].min() > 0.05 > result.familiarity[10:].max()
    assert result.completeness[:10].mean() > 0.5 > result.completeness[10:].max()


@pytest.mark.parametrize("ties", ["unknown", "equal"])
def test_what_the_guard_withheld_is_ignorance(ties):
    runs(150, 0).to_csv("old.csv", index=False)
    runs(2, 1).assign(size=0.9, heat=[0, 25]).to_csv("new.csv", index=False)
    options = ["--ranker", "pairwise", "--guard", "--explain", "--top", "1", "--ties", ties]
    assert main(["predict", "old.csv", "new.csv", *WIDE, *options, "--out", "o.csv"]) == 0
    near, far = pd.read_csv("o.csv", keep_default_na=False).itertuples()
    assert (near.completeness, near.shortlist) == (1, "exact")
    assert far.completeness == 0 and far.why_open.count("ignorance") == 3


def test_the_exit_status_is_1_only_for_a_broken_promise(capsys):
    fit("--max-error", "0.2", "--guarantee", "order")
    assert audited(runs(600, 1), "--max-error", "0.35")[0] == 0
    status, table = audited(runs(10, 1))
    assert (status, table.verdict["all"]) == (0, "unclear")
    assert audited(runs(300, 1, ["north", "south"]))[0] == 1
    capsys.readouterr()
    assert main(["audit", "m", "new.csv"]) == 1
    assert "Broken: the error is" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("role", [[], ["--drop", "plant"]])
def test_segments_by_a_feature_or_by_any_other_column(role):
    fit("--max-error", "0.1", *role)
    table = audited(runs(600, 1, ["=west"]), "--by", "plant")[1]
    assert table.index.tolist() == ["all", "=west", "north", "south"]
    assert table.error["=west"] > 0.8 and table.error["north"] < 0.1
    assert main(["audit", "m", "new.csv", "--by", "plant", "--out", "a.csv"]) == 1
    assert "'=west" in Path("a.csv").read_text()


def as_long(table):
    return table.melt(["run", "size", "heat", "plant"], SOLVERS, "solver", "seconds")


def as_orders(table):
    orders = [" > ".join(row.sort_values().index) for _, row in table[SOLVERS].iterrows()]
    return table.drop(columns=SOLVERS).assign(order=orders)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written", "layout"),
    [
        (lambda table: table, WIDE),
        (as_long, ["--long", "run,solver,seconds", "--lower-is-better"]),
        (as_orders, ["--id", "run"]),
    ],
)
def test_the_file_is_read_as_the_training_file_was(written, layout):
    fit("--max-error", "0.1", table=written(runs(400, 0)), layout=layout)
    new = runs(200, 1)
    truth = new[SOLVERS]
    expected = ra.audit(ra.load("m"), new, truth, by="plant").table
    # Neither the order of the rows nor that of the columns matters.
    shuffled = written(new).sample(frac=1, random_state=0).iloc[:, ::-1]
    found = audited(shuffled, "--by", "plant")[1]
    np.testing.assert_allclose(found[["error", "low", "high"]], expected[["error", "low", "high"]])


def test_the_groups_of_training_are_the_units_of_the_audit():
    def in_batches(table):
        return table.assign(batch=table.index // 10)

    fit("--group", "batch", table=in_batches(runs(400, 0)))
    new = in_batches(runs(200, 1))
    expected = ra.audit(ra.load("m"), new, new[SOLVERS], new.batch, max_error=0.1).table
    assert audited(new, "--max-error", "0.1")[1].high["all"] == pytest.approx(expected.high["all"])


def test_a_model_from_python_needs_to_be_told_where_the_rankings_are():
    old = runs(300, 0)
    ra.save(ra.LinearRanker(alpha=1.0).fit(old[["size", "plant"]], old[SOLVERS]), "m")
    assert audited(runs(300, 1), *WIDE, "--max-error", "0.2")[1].verdict["all"] == "holds"


def test_mistakes_get_one_line_and_status_2(capsys):
    fit()
    runs(50, 1).to_csv("new.csv", index=False)
    for arguments, message in [
        (["old.csv", "--max-error", "0.1"], "400 of the 400 rows are among those"),
        (["new.csv"], "needs --max-error"),
        (["new.csv", "--max-error", "0.1", "--by", "town"], "for --by, 'town' is not among"),
    ]:
        assert main(["audit", "m", *arguments]) == 2
        assert message in capsys.readouterr().err.splitlines()[-1]
    with pytest.raises(SystemExit):
        main(["audit", "old.csv", "new.csv"])
    assert "not a saved model" in capsys.readouterr().err


def assert_same_audit(found, new):
    expected = ra.audit(ra.load("m"), new, new[SOLVERS], by="plant", max_error=0.1).table
    columns = ["error", "low", "high", "rows"]
    np.testing.assert_allclose(found[columns], expected[columns])


BY_PLANT = ["--by", "plant", "--max-error", "0.1"]
LONG = ["--long", "run,solver,seconds", "--lower-is-better"]


def test_rows_stay_paired_if_their_ids_are_other_rows_numbers():
    fit()
    new = runs(60, 1).assign(run=np.arange(60)[::-1])
    new.to_csv("new.csv")
    assert main(["audit", "m", "new.csv", *BY_PLANT, "--out", "a.csv"]) == 0
    assert_same_audit(pd.read_csv("a.csv"), new)


def test_rows_stay_paired_with_a_table_of_features_that_holds_other_instances_too():
    old = runs(100, 0)
    new = runs(60, 1)
    features = pd.concat([old, new]).drop(columns=SOLVERS).sample(frac=1, random_state=0)
    features.rename(columns={"run": "name"}).to_csv("f.csv", index=False)
    lines = ["run", "solver", "seconds"]
    fit("--features", "f.csv", "--id", "name", table=as_long(old)[lines], layout=LONG)
    assert_same_audit(audited(as_long(new)[lines], "--features", "f.csv", *BY_PLANT)[1], new)


def test_rows_stay_paired_in_a_long_file_after_a_wide_one():
    fit()
    new = runs(60, 1)
    assert_same_audit(audited(as_long(new), *LONG, *BY_PLANT)[1], new)


def test_lower_stays_better_if_the_columns_are_named_afresh():
    fit()
    new = runs(60, 1)
    assert_same_audit(audited(new, "--scores", "quick..local", *BY_PLANT)[1], new)
    assert_same_audit(audited(as_long(new), *LONG[:2], *BY_PLANT)[1], new)
    assert_same_audit(audited(as_orders(new), "--order", "order", *BY_PLANT)[1], new)
    assert audited(new, "--scores", "quick..local", "--higher-is-better", *BY_PLANT)[0] == 1
    won = new.assign(won=new[SOLVERS].idxmin(axis=1), lost=new[SOLVERS].idxmax(axis=1))
    assert audited(won, "--matches", "won,lost", *BY_PLANT)[0] == 0


@pytest.mark.parametrize(("error", "status"), [(KeyError, 3), (BrokenPipeError, 1)])
def test_neither_a_crash_nor_a_closed_pipe_passes_for_a_verdict(monkeypatch, error, status):
    def fail(*_):
        raise error

    fit()
    runs(60, 1, ["north", "south"]).to_csv("new.csv", index=False)
    monkeypatch.setattr("rankabstain.cli._commands.audit.deliver", fail)
    assert main(["audit", "m", "new.csv", "--max-error", "0.1", "--format", "csv"]) == status


def test_the_audit_says_what_a_model_from_python_cannot_check(capsys):
    old = runs(100, 0)
    ra.save(ra.LinearRanker(alpha=1.0).fit(old[["size"]], old[SOLVERS].to_numpy()), "m")
    audited(as_orders(runs(30, 1)), "--max-error", "0.2")
    said = capsys.readouterr().err
    assert "taken to be 'exact', 'local', 'quick', in this order" in said
    assert "does not remember its training rows" in said


def test_an_error_names_the_options_that_came_from_training(capsys):
    runs(100, 0).to_csv("old.csv", index=False, sep=";", decimal=",")
    assert main(["fit", "old.csv", *WIDE, "--decimal", ",", "--ranker", "knn", "--out", "m"]) == 0
    runs(30, 1).to_csv("new.csv", index=False)
    assert main(["audit", "m", "new.csv", "--max-error", "0.2"]) == 2
    assert "read with --decimal , --scores --lower-is-better." in capsys.readouterr().err
    assert main(["audit", "m", "new.csv", "--max-error", "0.2", "--decimal", "."]) == 0


def test_the_labels_columns_may_differ_in_letter_case():
    fit()
    new = runs(60, 1)
    assert_same_audit(audited(new.rename(columns=str.upper), *BY_PLANT)[1], new)


@pytest.mark.parametrize("numbers", [[0, 1, 2], [10, 20, 30]])
def test_labels_that_are_numbers_are_found_by_their_names(numbers):
    old, new = (
        runs(100, k).rename(columns=dict(zip(SOLVERS, numbers, strict=True))) for k in (0, 1)
    )
    ra.save(ra.LinearRanker(alpha=1.0).fit(old[["size"]], old[numbers]), "m")
    backwards = ",".join(map(str, numbers[::-1]))
    table = audited(new, "--scores", backwards, "--lower-is-better", "--header", "1", *BY_PLANT)[1]
    assert table.error["all"] < 0.1
