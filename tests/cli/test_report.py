import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankabstain.cli import main
from rankabstain.cli._output import report
from rankabstain.cli._output.importance import reasons_from
from rankabstain.evaluation import _Importance, _shuffling

EVALUATE = ["evaluate", "t.csv", "--scores", "a..c", "--folds", "3", "--jobs", "1", "--out", "o"]


@pytest.fixture(autouse=True)
def _without_the_slow_curves(monkeypatch):
    for figure in ("_tradeoff_figure", "_calibration_figure"):
        monkeypatch.setattr(report, figure, lambda *_: "")


def page():
    return Path("o/report.html").read_text("utf-8")


def test_the_constant_order_is_shown_once():
    noise = np.random.default_rng(0).normal(size=(30, 4))
    pd.DataFrame(noise, columns=list("xabc")).to_csv("t.csv", index=False)
    assert main([*EVALUATE, "--rankers", "constant"]) == 0
    assert page().split("The order for all rows")[1].count("<img") == 1
    assert "no column's importance was measured" in html.unescape(page())


@pytest.mark.slow
def test_the_users_own_columns_are_listed_as_text_and_resumed(capsys, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(90, 4)), columns=list("xabc"))
    table["<i>kind"] = rng.choice(["red", "green", "blue"], 90)
    table["a"] += 9 * (table["<i>kind"] == "red") - 9 * (table["<i>kind"] == "blue")
    table.to_csv("t.csv", index=False)
    command = [*EVALUATE, "--rankers", "linear"]
    assert main(command) == 0
    assert "One column clearly matters to linear: '<i>kind'." in capsys.readouterr().err
    first = page()
    rows = re.findall(r'<tr class="(\w+)"><th>(.*?)</th>', first)
    assert rows == [("clear", "&lt;i&gt;kind"), ("unclear", "x")]
    assert "<i>" not in first and "bound the time" not in first

    monkeypatch.setattr(_shuffling, "_HeldOut", None)
    assert main(command) == 0
    assert page() == first
    assert main([*command, "--no-importance"]) == 0
    assert "because of --no-importance" in page()


def test_the_report_says_what_was_bounded():
    figures = {"importance": np.linspace(0.2, 0, 39), "margin": 0.19, "clear": False}
    table = pd.DataFrame(figures).add_prefix("x", axis=0)
    found = _Importance(table, ["<b>"], 500, 2000, 70000, 0.9998)
    reasons = reasons_from(found, "cost", "regret", [])
    assert reasons.sentence.startswith("No single column")
    for words in ("2,000 of the 70,000", "the 500 columns", "the 40 most", "27 more", "&lt;b&gt;"):
        assert words in reasons.html
    assert "rise in regret" in reasons.html
