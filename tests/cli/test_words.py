"""Free text on the command line: detected, or named by --words."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankabstain.cli import main

FILLERS = [a + b + c for a in "bdfgk" for b in "aeiou" for c in "prst"]
TOPICS = np.array(["python", "poem", "integral"])
# Each topic has another best label.
BEST = ["a", "b", "c"]
N = 120
RANKINGS = ["--scores", "a..c"]


def table(fillers=5, seed=0):
    """Texts of a topic's word among some others, and scores that the topic decides."""
    rng = np.random.default_rng(seed)
    topic = np.arange(N) % 3
    texts = [" ".join([TOPICS[k], *rng.choice(FILLERS, fillers)]) for k in topic]
    scores = 4 * np.eye(3)[topic] + rng.uniform(size=(N, 3))
    return pd.DataFrame(scores, columns=BEST).assign(Prompt=texts)


def write(old):
    old.to_csv("old.csv", index=False)
    # No new text is one of training's, so categories could not tell the topics apart.
    new = old[:3].assign(Prompt=[f"{topic} zzz" for topic in TOPICS])
    new.to_csv("new.csv", index=False)


def run(capsys, *words):
    status = main([*words, "--jobs", "1"])
    return status, *capsys.readouterr()


def fit(capsys, *options):
    return run(capsys, "fit", "old.csv", *options, "--out", "m")


def first_labels(capsys):
    status, out, err = run(capsys, "predict", "m", "new.csv", "--top", "1", "--format", "jsonl")
    assert status == 0
    assert "; free text: Prompt" in err
    assert "warning" not in err
    return [json.loads(line)["shortlist"][0] for line in out.splitlines()]


@pytest.mark.parametrize("ranker", ["stacking", "linear", "knn"])
def test_sentences_are_detected_and_saved(ranker, capsys):
    write(table())
    status, _, err = fit(capsys, *RANKINGS, "--ranker", ranker)
    assert status == 0
    assert "features: Prompt; free text: Prompt\n" in err
    assert "warning" not in err
    assert first_labels(capsys) == BEST


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--ranker", "cost"],
        ["--ranker", "knn", "--ties", "equal"],
        ["--ranker", "linear", "--max-error", "0.3", "--top", "1"],
    ],
)
def test_short_texts_need_the_flag_which_is_saved(options, capsys):
    write(table(fillers=1))
    assert "free text" not in fit(capsys, *RANKINGS, "--ranker", "constant")[2]
    status, _, err = fit(capsys, *RANKINGS, *options, "--words", "prompt")
    assert status == 0
    assert "features: Prompt; free text: Prompt" in err
    assert "X: column" not in err
    Path("old.csv").unlink()
    assert first_labels(capsys) == BEST


def test_predict_gives_the_same_from_the_table_as_from_the_model(capsys):
    write(table(fillers=1))
    options = [*RANKINGS, "--ranker", "linear", "--threshold", "0.7", "--words", "Prompt"]
    direct = run(capsys, "predict", "old.csv", "new.csv", *options)
    assert fit(capsys, *options)[0] == direct[0] == 0
    assert run(capsys, "predict", "m", "new.csv")[1] == direct[1]


def test_evaluate_learns_from_the_named_words(capsys):
    write(table(fillers=1))
    evaluate = ["evaluate", "old.csv", *RANKINGS, "--rankers", "linear,constant", "--folds", "2"]
    status, _, err = run(capsys, *evaluate, "--words", "prompt", "--out", "out")
    assert status == 0
    assert "warning" not in err
    assert pd.read_csv("out/results.csv", index_col="ranker").top_1["linear"] == 1


def test_a_classifier_learns_from_the_named_words(capsys):
    write(table(fillers=1)[["Prompt"]].assign(label=BEST * (N // 3)))
    status, _, err = fit(capsys, "--words", "PROMPT")
    assert status == 0
    assert "features: Prompt; free text: Prompt" in err
    saved = run(capsys, "classify", "m", "new.csv", "--format", "jsonl")[1]
    assert [json.loads(line)["class"] for line in saved.splitlines()] == BEST
    direct = ["classify", "old.csv", "new.csv", "--words", "prompt", "--format", "jsonl"]
    assert run(capsys, *direct)[1] == saved
    assert "--words names no column 'promt'" in fit(capsys, "--words", "promt")[2]


def test_a_named_column_is_text_even_if_most_cells_are_numbers(capsys):
    old = table(fillers=1)
    old["Prompt"] = ["404", "500", "no answer"] * (N // 3)
    write(old)
    Path("new.csv").write_text("prompt\n404\n500\nanswer\n")
    assert fit(capsys, *RANKINGS)[0] == 2
    assert fit(capsys, *RANKINGS, "--ranker", "linear", "--words", "prompt")[0] == 0
    assert first_labels(capsys) == BEST


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--words", "title, PROMPT"], "Prompt, title"),
        (["--words", "title..prompt", "--text", "code"], "Prompt, title"),
        (["--words", "Why, then?"], '"Why, then?"'),
        (["--words", "title"], "title"),
    ],
)
def test_names_are_matched_as_in_other_options_and_replace_detection(options, named, capsys):
    old = table()
    write(old.assign(title=old.Prompt, code=1, **{"Why, then?": old.Prompt}))
    status, _, err = fit(capsys, *RANKINGS, "--ranker", "constant", *options)
    assert status == 0
    assert f"; free text: {named}\n" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--words", "promt"], "--words names no column 'promt'. The columns are"),
        (["--words", "promt", "--text", "code"], "--words names no column 'promt'"),
        (["--words", "prompt", "--text", "cod"], "--text names no column 'cod'"),
        (["--words", "prompt", "--text", "code,PROMPT"], "--words and --text both name 'prompt'"),
        (["--words", "code", "--text", "prompt..name"], "with --text names a column twice"),
        (["--words", "prompt,Prompt"], "--words names a column twice"),
        (["--words", "a"], "--words names 'a', which is not one of the features"),
        (["--words", "name", "--id", "name"], "'name', which is not one of the features"),
    ],
)
def test_a_wrong_name_is_an_error_that_names_the_flag(options, message, capsys):
    write(table().assign(code=1, name=range(N)))
    status, _, err = fit(capsys, *RANKINGS, *options)
    assert status == 2
    assert message in err
    assert not Path("m").exists()


def test_a_column_that_only_training_could_object_to_does_not_stop_the_reading(capsys):
    write(table().assign(dose=["5 mg", "10 mg", "none at all"] * (N // 3)))
    assert fit(capsys, *RANKINGS, "--ranker", "constant", "--text", "dose")[0] == 0


def test_it_is_an_option_of_training(capsys):
    write(table())
    assert fit(capsys, *RANKINGS, "--ranker", "constant")[0] == 0
    with pytest.raises(SystemExit):
        main(["predict", "m", "new.csv", "--words", "prompt"])
    assert "--words is for training" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("flag", [[], ["--words", "prompt"]])
@pytest.mark.parametrize(
    "command", [["fit", "--ranker", "linear"], ["evaluate", "--rankers", "linear", "--folds", "2"]]
)
def test_ids_and_smiles_keep_their_warning(command, flag, capsys):
    ids = [f"run-{k:04}" for k in range(N)]
    smiles = ["CC(=O)N" + "C" * k + "c1ccccc1" for k in range(N)]
    write(table().assign(run=ids, smiles=smiles))
    status, _, err = run(capsys, *command, "old.csv", *RANKINGS, *flag, "--out", "out")
    assert status == 0
    assert "; free text: Prompt\n" in err
    warned = [line.split("'")[1] for line in err.splitlines() if "says nothing about" in line]
    assert warned == ["run", "smiles"]
