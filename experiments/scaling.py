"""Time and peak memory as rows, queries and labels grow tenfold, and the cost of starting up.

    python experiments/scaling.py [growth million startup]

Memory is the peak of the process above its level once the input is in place. It needs Linux.
"""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd
from _common import parser, save
from sklearn.base import clone

import rankabstain as ra

RANKERS = {
    "consensus": ra.ConsensusRanker(),
    "knn, Plackett-Luce": ra.KNeighborsRanker(20),
    "knn, Mallows": ra.KNeighborsRanker(20, "mallows"),
    "linear": ra.LinearRanker(),
    "forest": ra.ForestRanker(min_samples_leaf=1, random_state=0),
    "pairwise": ra.PairwiseRanker(),
    "lvpc, 10 members": ra.LVPCRanker(n_estimators=10, random_state=0),
    "stacking": ra.StackingRanker(random_state=0),
    "knn with ties": ra.KNeighborsRanker(20, ties="equal"),
    "cost": ra.CostRanker(random_state=0),
    "bagging of 10 linear rankers": ra.BaggingRanker(ra.LinearRanker(alpha=1), 10),
}


def saved(X, Y, new) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ra.save(ra.KNeighborsRanker(20, "vote").fit(X, Y), Path(folder, "model"))
        ra.load(Path(folder, "model")).predict_order(new, keep_values=False)


def positions(X, Y, new) -> None:
    ra.LinearRanker(alpha=1).fit(X, Y).predict_distribution(new).position_probabilities()


def orders(ranker, X, Y, new) -> None:
    clone(ranker).fit(X, Y).predict_order(new, keep_values=False)


ORDERS = {name: partial(orders, ranker) for name, ranker in RANKERS.items()}
OTHERS = {
    "knn by votes, saved and loaded": saved,
    "linear, position probabilities": positions,
    "mixture of 3, without queries": lambda X, Y, new: ra.Mixture.fit(Y, None, 3, random_state=0),
    "leaderboard, without queries": lambda X, Y, new: ra.leaderboard(Y),
}
# Rows, queries and labels.
SIZES = {
    "base": (300, 300, 20),
    "10x rows": (3000, 300, 20),
    "10x queries": (300, 3000, 20),
    "10x labels": (300, 300, 200),
}


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure(work, rows: int, queries: int, labels: int) -> tuple[float, float]:
    X, Y, _ = ra.datasets.make_rankings(rows + queries, 5, labels, random_state=0)
    work(X[:100], Y[:100, :18], X[:30])
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, started = megabytes("VmRSS"), time.perf_counter()
    work(X[:rows], Y[:rows], X[rows:])
    return time.perf_counter() - started, megabytes("VmHWM") - before


def table(works: dict, sizes: dict[str, tuple[int, int, int]]) -> pd.DataFrame:
    rows = {}
    for name, work in works.items():
        rows[name] = {
            key: "{:.2f} s, {:.0f} MB".format(*measure(work, *size)) for key, size in sizes.items()
        }
        print(name, rows[name], flush=True)
    return pd.DataFrame(rows).T.reset_index(names="ranker")


def startup() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        environment, rows = {**os.environ, "NUMBA_CACHE_DIR": folder}, []
        demo = ["demo", "--out", folder]
        for name, arguments in {
            "--help": ["--help"],
            "demo, cold": demo,
            "demo, warm": demo,
        }.items():
            started = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "rankabstain", *arguments],
                env=environment,
                check=True,
                capture_output=True,
            )
            rows.append({"command": name, "seconds": round(time.perf_counter() - started, 2)})
            print(rows[-1], flush=True)
    return pd.DataFrame(rows)


PARTS = {
    "growth": lambda: table(ORDERS | OTHERS, SIZES),
    "million": lambda: table(ORDERS, {"a million queries": (1000, 1_000_000, 10)}),
    "startup": startup,
}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", help=f"among {', '.join(PARTS)}; default: all")
    args = options.parse_args()
    for part in args.parts or PARTS:
        save(args, f"scaling-{part}", PARTS[part]())


if __name__ == "__main__":
    main()
