"""What the guard does on rows from outside the training region, and what it costs.

python experiments/guard.py shifted families cost --data DIR
"""

import pickle
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from _common import grid_options, grid_parser, load, race, run_parts
from sklearn.decomposition import PCA
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

import rankabstain as ra

SETS = [
    "authorship",
    "calhousing",
    "cpu",
    "elevators",
    "housing",
    "pendigits",
    "segment",
    "stock",
    "vehicle",
    "vowel",
]
MOST_ROWS = 1500


def rankers(seed: int) -> dict:
    forest = ra.ForestRanker(40, random_state=seed)
    return {"unguarded": forest, "guarded": ra.GuardedRanker(forest)}


def pair_counts(model, X, Y) -> dict[str, float]:
    Y = np.asarray(Y)
    asserted = model.predict(X).matrix
    ahead = Y[:, :, None] < Y[:, None, :]
    behind = ahead.swapaxes(1, 2)
    return {
        "wrong": (asserted & behind).sum(),
        "asserted": (asserted & (ahead | behind)).sum(),
        "pairs": ahead.sum(),
    }


def rates(counts: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"error": counts.wrong / counts.asserted, "completeness": counts.asserted / counts.pairs}
    )


def one_shift(name: str, X, Y, direction: int, sign: int, seed: int) -> list[dict]:
    """Hold out the top fifth along one principal direction, and a random fifth of the others."""
    warnings.simplefilter("ignore", UserWarning)
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(X))[:MOST_ROWS]
    X = np.asarray(X)[rows]
    Y = np.asarray(Y)[rows]
    position = sign * PCA(2).fit_transform(StandardScaler().fit_transform(X))[:, direction]
    is_shifted = position > np.quantile(position, 0.8)
    is_like_training = ~is_shifted & (rng.random(len(X)) < 0.2)
    train = ~is_shifted & ~is_like_training

    results = []
    for method, ranker in rankers(seed).items():
        model = ra.RiskControlledRanker(ranker, 0.05, random_state=seed).fit(X[train], Y[train])
        for kind, test in [("like training", is_like_training), ("shifted", is_shifted)]:
            keys = {"set": name, "method": method, "rows": kind}
            results.append(keys | pair_counts(model, X[test], Y[test]))
    return results


def shifted(args) -> pd.DataFrame:
    cells = [
        (name, *load(name, args), direction, sign, seed)
        for name in SETS
        for direction in (0, 1)
        for sign in (1, -1)
        for seed in range(args.seeds)
    ]
    runs = ra.evaluation.run_grid(one_shift, cells, **grid_options(args))
    counts = pd.DataFrame([row for run in runs for row in run])
    table = rates(counts.groupby(["set", "rows", "method"]).sum()).unstack(["rows", "method"])
    table.loc["mean"] = table.mean()
    return table


def families(args) -> pd.DataFrame:
    """ASP-POTASSCO, where the test rows come from families of problems that training lacks."""
    warnings.simplefilter("ignore", UserWarning)
    data = ra.io.read_rankings(Path(args.data, "aslib", "ASP-POTASSCO"))
    family = np.array([Path(name).parent.as_posix() for name in data.ids])
    results = []
    for train, test in GroupKFold(5, shuffle=True, random_state=0).split(data.X, groups=family):
        for method, ranker in rankers(0).items():
            for told, groups in [("no groups", None), ("families as groups", family[train])]:
                model = ra.RiskControlledRanker(ranker, 0.1)
                model.fit(data.X.iloc[train], data.Y.iloc[train], groups=groups)
                counts = pair_counts(model, data.X.iloc[test], data.Y.iloc[test])
                results.append({"method": method, "fit": told} | counts)
    return rates(pd.DataFrame(results).groupby(["fit", "method"]).sum())


def cost(args) -> pd.DataFrame:
    """The guard's search beside the default neighbour ranker's prediction, on one thread."""
    tables = {name: load(name, args) for name in ("authorship", "vowel", "pendigits", "fried")}
    tables["a million rows"] = ra.datasets.make_rankings(1_002_000, 10, 5, random_state=0)[:2]
    rows = {}
    for name, (X, Y) in tables.items():
        X = StandardScaler().fit_transform(X)
        Y = np.asarray(Y)
        count = min(2000, len(X) // 5)
        neighbours = ra.KNeighborsRanker().fit(X[count:], Y[count:])
        # Around the constant ranker, all that is measured is the guard's own.
        guard = ra.GuardedRanker(ra.ConsensusRanker())
        started = time.perf_counter()
        guard.fit(X[count:], Y[count:])
        seconds = time.perf_counter() - started
        own, other = race(
            lambda guard=guard, new=X[:count]: guard.familiarity(new),
            lambda ranker=neighbours, new=X[:count]: ranker.predict_order(new),
        )
        tracemalloc.start()
        guard.familiarity(X[:100_000])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows[name] = {
            "share of the neighbours' time": own / other,
            "seconds to fit": seconds,
            "MB kept": len(pickle.dumps(guard)) / 1e6,
            "MB to search": peak / 1e6,
        }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    options = grid_parser(__doc__)
    options.add_argument("--seeds", type=int, default=3)
    run_parts(options, "guard", shifted, families, cost)
