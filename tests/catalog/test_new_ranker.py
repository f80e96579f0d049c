"""One entry in the catalogue makes a ranker known to the API, to storage and to every command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import rankabstain as ra
from rankabstain._catalog import MODELS, learns_costs, ranker_choices
from rankabstain.cli import build_parser, main
from tests.catalog import toy

# Below 0 the ranking is a > b > c, and above 0 it is c > b > a.
X = pd.DataFrame({"x": np.linspace(-1, 1, 200)})
SCORES = pd.DataFrame({"a": -X.x, "b": 0.0, "c": X.x})
READ = ["--scores", "a..c", "--jobs", "1"]


@pytest.fixture
def listed(_isolated):
    X.join(SCORES).to_csv("old.csv", index=False)
    Path("new.csv").write_text("x\n-0.5\n0.5\n")
    MODELS.append(toy.ENTRY)
    yield
    MODELS.pop()


def fitted():
    return toy.ToyRanker().fit(X, ra.rankings.from_scores(SCORES))


def printed_rows(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_without_its_entry_it_is_unknown():
    assert not hasattr(ra, "ToyRanker")
    assert "toy" not in ranker_choices()
    with pytest.raises(ValueError, match="ToyRanker"):
        ra.save(fitted(), "toy.model")


def test_the_command_line_lists_the_rankers_in_the_catalogues_order():
    assert " ".join(ranker_choices()) == (
        "stacking forest cost knn knn-mallows linear linear-mallows tree logit dyad pairwise lvpc "
        "constant"
    )


def test_a_subclass_learns_from_what_its_base_does():
    class Subclass(ra.CostRanker):
        pass

    assert learns_costs(Subclass())
    assert not learns_costs(ra.ForestRanker())


def test_it_is_public_and_is_saved_and_loaded(listed):
    assert ra.ToyRanker is toy.ToyRanker
    ra.save(fitted(), "toy.model")
    loaded = ra.load("toy.model")
    assert type(loaded) is toy.ToyRanker
    assert_array_equal(loaded.predict_pairwise(X), fitted().predict_pairwise(X))
    assert loaded.predict({"x": 0.5}).tolist() == [[3, 2, 1]]


@pytest.mark.parametrize("options", [[], ["--explain"], ["--max-error", "0.3", "--top", "1"]])
def test_fit_and_predict_take_it(listed, options, capsys):
    assert main(["fit", "old.csv", *READ, "--ranker", "toy", *options, "--out", "m"]) == 0
    assert "Wrote m: ToyRanker" in capsys.readouterr().err
    assert main(["predict", "m", "new.csv", "--format", "jsonl"]) == 0
    assert [row["order"] for row in printed_rows(capsys)] == ["a > b > c", "c > b > a"]


@pytest.mark.slow
def test_evaluate_takes_it(listed, capsys):
    assert main(["evaluate", "old.csv", *READ, "--rankers", "toy", "--out", "out"]) == 0
    assert pd.read_csv("out/results.csv", index_col="ranker").tau["toy"] > 0.8
    assert "use --ranker toy" in capsys.readouterr().err


def test_the_help_offers_it(listed, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args(["fit", "--help"])
    assert ",constant,toy}" in capsys.readouterr().out


def test_what_it_can_do_is_asked_of_its_class(listed, monkeypatch, capsys):
    predict = ["predict", "old.csv", "new.csv", *READ, "--ranker", "toy", "--top", "1"]
    assert main([*predict, "--ties", "equal"]) == 2
    assert "The ranker toy cannot predict ties" in capsys.readouterr().err

    def shortlist(ranker, X, k):
        return np.full((len(X), k), "b")

    monkeypatch.setattr(toy.ToyRanker, "shortlist", shortlist, raising=False)
    assert main([*predict, "--format", "jsonl"]) == 0
    assert [row["shortlist"] for row in printed_rows(capsys)] == [["b"], ["b"]]


def test_its_entry_says_that_it_learns_from_costs(listed, capsys):
    MODELS[-1] = toy.ENTRY._replace(learns_costs=True)
    X.join(ra.rankings.from_scores(SCORES)).to_csv("old.csv", index=False)
    assert main(["fit", "old.csv", "--ranks", "a..c", "--ranker", "toy", "--out", "m"]) == 2
    assert "the ranker toy needs measured values" in capsys.readouterr().err
