"""Error control with few rows: completeness at max_error=0.05, and how often that is exceeded.

    python experiments/small_tables.py

A forest of 60 trees gets n random rows of a benchmark set, to fit and to calibrate. Up to 800 other
rows test it, so the measured errors are noisy themselves.
"""

import warnings

import numpy as np
import pandas as pd
from _common import grid_options, grid_parser, load, save

import rankabstain as ra

TARGET = 0.05
WITH_PROOF = ["elevators", "pendigits", "cpu", "segment", "stock", "vehicle"]
WITHOUT = [
    "elevators",
    "pendigits",
    "cpu",
    "stock",
    "housing",
    "vowel",
    "vehicle",
    "calhousing",
    "diau",
]
# For each guarantee: the sets, the numbers of rows, and the number of seeds.
TRIALS = {
    "pairs": (WITH_PROOF, (200, 500), 8),
    "cautious": (WITHOUT, (60, 200), 12),
    "estimate": (WITHOUT, (60, 200), 12),
}


def trial(X: np.ndarray, Y: np.ndarray, guarantee: str, n: int, seed: int) -> dict:
    warnings.simplefilter("ignore", UserWarning)
    known, test, _ = np.split(np.random.default_rng(seed).permutation(len(X)), [n, n + 800])
    ranker = ra.RiskControlledRanker(ra.ForestRanker(60), TARGET, guarantee, random_state=seed)
    orders = ranker.fit(X[known], Y[known]).predict(X[test])
    return {
        "guarantee": guarantee,
        "rows": n,
        "completeness": ra.metrics.completeness_score(orders),
        "above the target": (1 - ra.metrics.gamma_score(Y[test], orders, "pairs")) / 2 > TARGET,
    }


def main() -> None:
    args = grid_parser(__doc__).parse_args()
    data = {
        name: [table.to_numpy() for table in load(name, args)] for name in {*WITH_PROOF, *WITHOUT}
    }
    cells = [
        (*data[name], guarantee, n, seed)
        for guarantee, (names, sizes, seeds) in TRIALS.items()
        for name in names
        for n in sizes
        for seed in range(seeds)
    ]
    runs = pd.DataFrame(ra.evaluation.run_grid(trial, cells, **grid_options(args)))
    table = runs.groupby(["guarantee", "rows"], sort=False).mean()
    print(table.round(3).to_string())
    save(args, "small-tables", table.reset_index())


if __name__ == "__main__":
    main()
