import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankabstain.cli import main

READ = ["--scores", "a..d", "--jobs", "1"]
PREDICT = ["predict", "t.csv", "new.csv", *READ]


def table(useful):
    """Twins a and b fail together, mostly where c works. With `useful`, x says where."""
    rng = np.random.default_rng(0)
    lot = rng.random(120)
    yields = {"a": 90 * (lot > 0.2), "b": 89 * (lot > 0.2), "c": 80 * (lot < 0.5), "d": 5}
    pd.DataFrame({"x": lot if useful else rng.random(120), **yields}).to_csv("t.csv", index=False)
    Path("new.csv").write_text("x\n0.5\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--ranker", "cost"], ["a", "c"]),
        (["--ranker", "cost", "--max-error", "0.2", "--guarantee", "cautious"], ["a", "c"]),
        (["--ranker", "linear", "--threshold", "0.9"], ["a", "b"]),
    ],
)
def test_top_writes_the_shortlist(options, expected, capsys):
    table(useful=False)
    assert main([*PREDICT, "--top", "2", "--format", "jsonl", *options]) == 0
    assert json.loads(capsys.readouterr().out)["shortlist"] == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("useful", "said"),
    [(True, "The features help in tau and gap_closed"), (False, "no clear sign")],
)
def test_evaluate_says_whether_the_features_help(useful, said, capsys):
    table(useful)
    assert main(["evaluate", "t.csv", *READ, "--rankers", "cost", "--out", "o"]) == 0
    assert said in capsys.readouterr().err and said in Path("o/report.html").read_text("utf-8")
    assert (pd.read_csv("o/results.csv").gap_closed[0] > 0.9) == useful


def test_mistakes_are_named(capsys):
    table(useful=True)
    assert main([*PREDICT, "--top", "5"]) == 2
    assert "only 4 labels" in capsys.readouterr().err
    Path("r.csv").write_text("x,L1,L2\n1,1,2\n2,2,1\n")
    assert main(["predict", "r.csv", "new.csv", "--ranker", "cost", "--top", "1"]) == 2
    assert "needs measured values" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="2"):
        main(PREDICT)
    assert "--threshold --max-error --top is required" in capsys.readouterr().err
