"""How often an audit gives each verdict, and whether the guarantee "best" holds.

python experiments/audit.py verdicts best --data DIR
"""

import warnings

import numpy as np
import pandas as pd
from _common import grid_options, grid_parser, load, run_parts
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

import rankabstain as ra

TARGET = 0.05
M = 5
SETS = ["authorship", "bodyfat", "calhousing", "cpu", "elevators", "fried", "glass", "housing"]
SETS += ["pendigits", "segment", "stock", "vehicle", "vowel", "wisconsin"]


class Stubborn(BaseEstimator):
    """It orders the first few labels by their number. Its first feature says how many."""

    def fit(self, X, Y):
        """Learn nothing."""
        return self

    def predict_pairwise(self, X):
        """0.99 for those pairs, and even chances for the rest."""
        is_listed = np.arange(M) < X[:, :1]
        is_asserted = np.triu(is_listed[:, :, None] & is_listed[:, None], 1)
        return (0.5 + 0.49 * is_asserted - 0.49 * is_asserted.swapaxes(1, 2)) * (1 - np.eye(M))


def rows_with_error(kind: str, error: float, n: int, rng: np.random.Generator) -> tuple:
    """Rows on which exactly that share of `Stubborn`'s pairs is wrong in the long run."""
    listed = np.full(n, M)
    groups = None
    chance = np.full(n, error)
    if kind == "lopsided":
        listed = rng.choice([0, 2, M], n, p=[0.3, 0.4, 0.3])
    if kind == "sure when wrong":
        # Most rows assert one pair, which is right. A few assert all ten, which are wrong.
        chance = 1.0 * (rng.random(n) < error / (10 - 9 * error))
        listed = np.where(chance, M, 2)
    if kind.endswith("groups"):
        count = int(kind.split()[0])
        sizes = rng.lognormal(size=count) if "uneven" in kind else np.ones(count)
        groups = rng.choice(count, n, p=sizes / sizes.sum())
        chance = rng.beta(10 * error, 10 * (1 - error), count)[groups]

    Y = np.tile(np.arange(1.0, M + 1), (n, 1))
    if kind == "single swaps":
        # A swap of neighbours makes one of the ten pairs wrong.
        swapped = rng.random(n) < 10 * chance
        Y[swapped, :2] = [2, 1]
    else:
        reversed_rows = rng.random(n) < chance
        Y[reversed_rows] = Y[reversed_rows, ::-1]
    return np.c_[listed, rng.random(n)], Y, groups


def simulate(kind: str, n: int, times: float, runs: int) -> dict:
    rng = np.random.default_rng(0)
    found = []
    for _ in range(runs):
        X, Y, groups = rows_with_error(kind, times * TARGET, n, rng)
        found.append(ra.audit(Stubborn(), X, Y, groups, max_error=TARGET).verdict)
    shares = {verdict: found.count(verdict) / runs for verdict in ("broken", "holds")}
    return {"rows": f"{n}, {kind}", "times the target": times, **shares}


def verdicts(args) -> pd.DataFrame:
    kinds = [
        "single swaps",
        "whole rows",
        "lopsided",
        "sure when wrong",
        "100 groups",
        "50 uneven groups",
        "15 groups",
        "3 groups",
    ]
    settings = [(kind, 500) for kind in kinds] + [("single swaps", 30), ("whole rows", 30)]
    cells = [(*setting, times, args.runs) for setting in settings for times in (0.5, 1, 2)]
    table = pd.DataFrame(ra.evaluation.run_grid(simulate, cells, **grid_options(args)))
    return table.pivot(index="rows", columns="times the target").loc[table.rows.unique()]


def sets_of_best(name: str, X, Y, seed: int) -> list[dict]:
    """Half of at most 2,000 rows train a forest, a quarter calibrates, and a quarter tests."""
    warnings.simplefilter("ignore", UserWarning)
    rows = np.random.default_rng(seed).permutation(len(X))[:2000]
    train, calibration, test = np.split(rows, [len(rows) // 2, 3 * len(rows) // 4])
    X = np.asarray(X)
    Y = np.asarray(Y)
    forest = FrozenEstimator(ra.ForestRanker(40, random_state=seed).fit(X[train], Y[train]))
    is_best = Y[test] == Y[test].min(axis=1, keepdims=True)
    results = []
    for guarantee in ("best", "order", "pairs"):
        model = ra.RiskControlledRanker(forest, 0.1, guarantee).fit(X[calibration], Y[calibration])
        maximal = model.predict(X[test]).maximal()
        coverage = (maximal & is_best).any(axis=1).mean()
        size = maximal.sum(axis=1).mean()
        results.append({"set": name, "guarantee": guarantee, "coverage": coverage, "size": size})
    return results


def best(args) -> pd.DataFrame:
    cells = [(name, *load(name, args), seed) for name in SETS for seed in range(args.splits)]
    runs = ra.evaluation.run_grid(sets_of_best, cells, **grid_options(args))
    results = pd.DataFrame([row for run in runs for row in run])
    table = results.groupby(["set", "guarantee"]).mean().unstack()
    table["error of coverage", "best"] = (
        results.query("guarantee == 'best'").groupby("set").coverage.sem()
    )
    table.loc["mean"] = table.mean()
    return table


if __name__ == "__main__":
    options = grid_parser(__doc__)
    options.add_argument("--runs", type=int, default=1000)
    options.add_argument("--splits", type=int, default=20)
    run_parts(options, "audit", verdicts, best)
