"""Speed beside an earlier version, each side in a process of its own.

    git worktree add ../release 4e41481
    python experiments/release.py --against ../release [stack repeats labels compilation]

The two take turns, and each figure is the best of its runs. Kernels are warm, but for the last.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _common import parser, run_parts
from scipy.stats import gmean

HERE = Path(__file__).parents[1]
# Each work defines `run`. Its first call, with `warm`, compiles the kernels.
TIMER = """
import time, warnings, numpy as np, rankabstain as ra
warnings.simplefilter("ignore")
{}
run(warm=True)
started = time.perf_counter()
run(warm=False)
print(time.perf_counter() - started)
"""
STACK = """
X, Y = (table.to_numpy() for table in ra.datasets.fetch_benchmark({!r}, {!r}))
test = np.random.default_rng(0).permutation(len(X)) % 5 == 0
def run(warm):
    n = 600 if warm else None
    ra.StackingRanker(n_jobs=2, random_state=0).fit(X[~test][:n], Y[~test][:n]).predict(X[test][:n])
"""
REPEATS = """
rng = np.random.default_rng(0)
X = rng.integers(2, size=(50_000, 3)).astype(float)
Y = ra.PlackettLuce.from_log_worths(X @ rng.normal(size=(3, 6))).sample(1, 0)[0]
def run(warm):
    n = 5000 if warm else None
    ra.KNeighborsRanker(20).fit(X[:n], Y[:n]).predict_order(X[:{}])
"""
LABELS = """
X, Y, _ = ra.datasets.make_rankings(600, 5, 200, random_state=0)
def run(warm):
    ra.{}.fit(X[:300], Y[:300, : 5 if warm else None]).predict_order(X[300:], keep_values=False)
"""


def python(folder: Path, *words: str, **environment: str) -> str:
    """Run with the package of that folder, which Python finds there first."""
    command, settings = [sys.executable, *words], {**os.environ, **environment}
    return subprocess.run(command, cwd=folder, env=settings, check=True, capture_output=True).stdout


def timed(work: str, folder: Path) -> float:
    return float(python(folder, "-c", TIMER.format(work)))


def compare(works: dict, args, rounds: int) -> pd.DataFrame:
    times = {
        name: np.min([[work(HERE), work(args.against)] for _ in range(rounds)], axis=0)
        for name, work in works.items()
    }
    table = pd.DataFrame(times, ["seconds", "seconds before"]).T
    return table.assign(ratio=table["seconds before"] / table.seconds)


def stack(args) -> pd.DataFrame:
    sets = ("wisconsin", "vowel", "spo", "elevators")
    table = compare({name: partial(timed, STACK.format(name, args.data)) for name in sets}, args, 2)
    table.loc["geometric mean"] = gmean(table)
    return table


def repeats(args) -> pd.DataFrame:
    table = compare({"50 queries": partial(timed, REPEATS.format(50))}, args, 2)
    table.loc["50,000 queries", "seconds"] = min(timed(REPEATS.format(None), HERE) for _ in "12")
    return table


def labels(args) -> pd.DataFrame:
    rankers = ("PairwiseRanker()", "LVPCRanker(n_estimators=10, random_state=0)")
    return compare({name: partial(timed, LABELS.format(name)) for name in rankers}, args, 1)


def compilation(args) -> pd.DataFrame:
    def first_less_second(folder: Path) -> float:
        with tempfile.TemporaryDirectory() as cache:
            moments = [time.perf_counter()]
            for _ in range(2):
                python(folder, "-m", "rankabstain", "demo", "--out", cache, NUMBA_CACHE_DIR=cache)
                moments.append(time.perf_counter())
        return -np.diff(moments, 2)[0]

    return compare({"demo": first_less_second}, args, 2)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--against", type=Path, required=True, help="a checkout of that version")
    run_parts(options, "release", stack, repeats, labels, compilation)
