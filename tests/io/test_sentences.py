"""A column of free text is a feature like any other."""

import warnings

import pandas as pd
import pytest

from rankabstain.io import read_classes, read_features, read_rankings
from tests.io.files import orders, read

PROSE = [
    "What is the best way to cook 2 kg of rice?",
    'She said "no", twice; then she left.\nWhy did she?\n\nAnswer\tbriefly | or not.',
    "5 kg of flour cost 3,50 on 01/02/2024. What do 7 kg cost?",
    "Summarise the text below. " + "It goes on, and on.\n" * 3000 + "The end.",
    "# Write a poem about tea > rum",
    "Give the total of all these numbers: 1, 2 and 3",
]
MATHS = [
    "If x > 3 and y = 2, what is the least sum?",
    "Solve for the unknown in 2x + 3 = 7.",
    "Show that a triangle has a + b > c.",
    "Is it always true that n! > 2n?",
    "Find the area of a circle with r = 4.",
    "Prove by induction that 2^n > n.",
]
SCORES = {"a": [0.9, 0.1, 0.5, 0.3, 0.8, 0.4], "b": [0.7, 0.6, 0.2, 0.1, 0.3, 0.5]}


@pytest.fixture(autouse=True)
def warnings_are_errors():
    with warnings.catch_warnings(action="error"):
        yield


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("texts", [PROSE, MATHS], ids=["prose", "maths"])
def test_sentences_in_a_wide_table(texts, delimiter):
    table = pd.DataFrame({"text": texts, "L1": [1, 2] * 3, "L2": [2, 1] * 3, "class": ["x"] * 6})
    table.to_csv("t.csv", sep=delimiter, index=False)
    data = read_rankings("t.csv")
    assert list(data.Y) == ["L1", "L2"]
    assert data.ids is None
    for X in (data.X, read_features("t.csv", data), read_classes("t.csv").X):
        assert (X["text"].dtype, X["text"].tolist()) == (object, texts)


@pytest.mark.parametrize("texts", [PROSE, MATHS], ids=["prose", "maths"])
def test_sentences_beside_a_long_table(texts):
    pd.DataFrame({"text": texts, "prompt": range(6)}).to_csv("prompts.csv", index=False)
    lines = pd.DataFrame(SCORES).reset_index(names="prompt").melt("prompt", var_name="model")
    lines.to_csv("t.csv", index=False)
    data = read_rankings("t.csv", long="prompt,model,value", features="prompts.csv")
    assert data.X.to_dict("list") == {"text": texts}


def test_a_sentence_with_the_highest_scores_is_no_summary():
    texts = [*PROSE, "Name the capital of Peru."]
    table = pd.DataFrame({"text": texts, **{k: [*v, 0.2] for k, v in SCORES.items()}})
    table.loc[0, ["a", "b"]] = [0.81, 0.61]
    table.to_csv("t.csv", index=False)
    assert read_rankings("t.csv", scores="a,b").X["text"].tolist() == texts
    table.melt("text").to_csv("long.csv", index=False)
    assert read_rankings("long.csv", long="text,variable,value").ids.tolist() == texts

    table.loc[7] = ["Total", *table[["a", "b"]].sum()]
    table.to_csv("t.csv", index=False)
    with pytest.raises(ValueError, match="'Total' looks like a summary. Delete"):
        read_rankings("t.csv", scores="a,b")


def test_sentences_are_not_suggested_as_orders():
    texts = [f"{a}, tell me about the number {k}, {b}" for k, (a, b) in enumerate(["xy", "yx"] * 3)]
    with pytest.raises(ValueError, match="this would work: `scores='a,b'`"):
        read(
            pd.DataFrame({"text": texts, **SCORES}).to_csv(index=False, columns=["a", "b", "text"])
        )


def test_sentences_do_not_name_the_rows_of_a_transposed_table():
    table = pd.DataFrame({"about": MATHS, "model": list("uvwxyz"), **SCORES})
    assert list(read(table.to_csv(index=False), transpose=True).Y) == list("uvwxyz")
    # Long names are still names, if there are no others.
    table["model"] = "linear"
    assert list(read(table.to_csv(index=False), transpose=True).Y) == MATHS


def test_orders_of_long_labels_are_no_sentences():
    films = ["Gone with the Wind", "Some Like It Hot", "The Wizard of Oz"]
    rows = [f"{a}>{b}" for a in films for b in films if a != b]
    assert orders("order\n" + "\n".join(rows)) == rows


def test_a_wordy_summary_below_wordy_names_is_still_refused():
    names = [f"Census of the year {1990 + k}" for k in range(6)]
    table = pd.DataFrame({"data": names, **SCORES})
    table.loc[6] = ["Sum over the six data sets", *table[["a", "b"]].sum()]
    with pytest.raises(ValueError, match="'Sum over the six data sets' looks like a summary"):
        read(table.to_csv(index=False), scores="a,b")
