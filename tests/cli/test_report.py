from pathlib import Path

import numpy as np
import pandas as pd

from rankabstain.cli import main

EVALUATE = ["evaluate", "t.csv", "--scores", "a..c", "--folds", "3", "--jobs", "1", "--out", "o"]


def page():
    return Path("o/report.html").read_text("utf-8")


def test_the_constant_order_is_shown_once():
    noise = np.random.default_rng(0).normal(size=(30, 4))
    pd.DataFrame(noise, columns=list("xabc")).to_csv("t.csv", index=False)
    assert main([*EVALUATE, "--rankers", "constant"]) == 0
    assert page().split("The order for all rows")[1].count("<img") == 1
