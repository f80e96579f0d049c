"""Time and memory of reading large tables, beside pandas.read_csv on the same file.

python experiments/reading.py
"""

import argparse
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from _common import race

import rankabstain as ra


def tables(n: int) -> dict[str, tuple[pd.DataFrame, dict]]:
    """For each kind of file, a random table of n rows and the options that read it."""
    rng = np.random.default_rng(0)
    names = np.array([f"Candidate {k}" for k in range(60)], object)
    orders = rng.random((n, 10)).argsort()
    choices = pd.DataFrame(names[orders[:, :5]]).add_prefix("rank")
    first = rng.integers(60, size=n)
    battles = {
        "model_a": names[first],
        "model_b": names[(first + rng.integers(1, 60, n)) % 60],
        "winner": rng.choice(["model_a", "model_b", "tie"], n),
    }
    seconds = pd.to_datetime(1_700_000_000 + rng.integers(10**7, size=n), unit="s")
    runs = {"job": np.arange(n) // 10, "solver": names[np.arange(n) % 10], "time": rng.random(n)}
    return {
        "ranks": (pd.DataFrame(orders[:, :5].argsort().argsort() + 1).add_prefix("L"), {}),
        "choices": (choices, {"choices": "rank0..rank4"}),
        "orders": (pd.DataFrame({"order": [">".join(row) for row in names[orders[:, :5]]]}), {}),
        "orders that all differ": (pd.DataFrame({"o": [">".join(r) for r in names[orders]]}), {}),
        "battles": (pd.DataFrame(battles), {}),
        "battles with id and time": (pd.DataFrame(battles).assign(n=range(n), time=seconds), {}),
        "long": (pd.DataFrame(runs).round(3), {"long": "job,solver,time"}),
    }


def measure(path: Path, options: dict) -> dict[str, float]:
    ours, theirs = race(lambda: ra.io.read_rankings(path, **options), lambda: pd.read_csv(path))
    tracemalloc.start()
    ra.io.read_rankings(path, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"seconds": ours, "times pandas": ours / theirs, "MB": peak / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows, results = parser.parse_args().rows, []
    with tempfile.TemporaryDirectory() as folder:
        for n in (rows // 10, rows):
            own = {}
            for name, (table, options) in tables(n).items():
                table.to_csv(path := Path(folder, "table.csv"), index=False)
                own[name] = measure(path, options)
            results.append(pd.DataFrame(own).T)
    small, large = results
    growth = (large / small)[["seconds", "MB"]].add_suffix(" against a tenth")
    print(large.join(growth).round(2).to_string())


if __name__ == "__main__":
    main()
