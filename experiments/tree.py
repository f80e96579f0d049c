"""The preference tree: how often it splits, how well it ranks, and how long it takes.

    python experiments/tree.py [noise power accuracy speed]

accuracy reads the 21 sets from label_ranking/ in the folder --data. It adds scikit-lr's tree if
that is installed, which takes Python 3.13.
"""

import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from _common import parser, race, run_parts
from sklearn.model_selection import KFold
from tqdm import tqdm

import rankabstain as ra


def rankings(rng, log_worths: np.ndarray) -> np.ndarray:
    """A Plackett-Luce ranking for each row of log-worths."""
    noisy = log_worths + rng.gumbel(size=log_worths.shape)
    return (-noisy).argsort().argsort() + 1.0


def plain(rng, n: int = 200, m: int = 5, d: int = 3, spread: float = 1.0) -> dict:
    """The arguments of a fit, with numbers that have nothing to do with the rankings."""
    X = pd.DataFrame(rng.normal(size=(n, d))).add_prefix("x")
    return {"X": X, "Y": rankings(rng, np.tile(np.linspace(spread, 0, m), (n, 1)))}


def category(rng, n_values: int = 12, skew: float = 1.0, **settings) -> dict:
    data = plain(rng, d=1, **settings)
    chances = skew ** np.arange(n_values)
    data["X"]["kind"] = rng.choice(n_values, len(data["Y"]), p=chances / chances.sum()).astype(str)
    return data


def judges(rng, answers=None) -> dict:
    """Each judge has a taste of their own, and gives ten answers."""
    if answers is None:
        answers = np.full(60, 10)
    n = len(answers)
    judge = np.repeat(np.arange(n), answers)
    X = pd.DataFrame({"age": rng.normal(size=n), "kind": rng.choice(list("abcd"), n)})
    tastes = np.linspace(1, 0, 5) + rng.normal(size=(n, 5))
    return {"X": X.iloc[judge], "Y": rankings(rng, tastes[judge]), "groups": judge}


def busy_judges(rng) -> dict:
    answers = rng.geometric(0.12, 100)
    data = judges(rng, answers)
    data["X"] = data["X"].assign(answers=answers[data["groups"]])
    return data


def within_judges(rng) -> dict:
    """A feature changes each judge's taste in a way of their own, and nobody's on average."""
    judge = np.repeat(np.arange(60), 10)
    X = pd.DataFrame({"dose": rng.normal(size=600), "room": rng.choice(list("abc"), 600)})
    signs = np.sign(X["dose"].to_numpy())[:, None]
    tastes = np.linspace(1, 0, 5) + signs * rng.normal(size=(60, 5))[judge]
    return {"X": X, "Y": rankings(rng, tastes), "groups": judge}


def thin(rng, drift: float = 0.0) -> dict:
    """One match a row, among 12 labels. With a drift, who plays depends on the first feature."""
    data = plain(rng, 300, 12)
    closeness = -drift * (data["X"]["x0"].to_numpy()[:, None] - np.linspace(-2, 2, 12)) ** 2
    data["Y"][rankings(rng, closeness) > 2] = np.nan
    return data


def tied_values(rng) -> dict:
    """Few distinct values, in a file that is sorted by its answers."""
    data = plain(rng)
    X = (data["X"] * [0.5, 2, 10]).round()
    return {"X": X, "Y": data["Y"][np.lexsort(data["Y"].T)]}


def gaps(rng) -> dict:
    data = category(rng, 4)
    data["X"] = data["X"].mask(rng.random(data["X"].shape) < 0.25)
    return data


def survey_weights(rng) -> dict:
    data = plain(rng)
    return data | {"sample_weight": 1000 * np.exp(data["X"]["x0"].to_numpy())}


def counts(rng) -> dict:
    rows = pd.DataFrame(np.c_[rng.integers(6, size=(2000, 2)), plain(rng, 2000, 3)["Y"]])
    table = rows.value_counts().reset_index().to_numpy()
    return {"X": table[:, :2], "Y": table[:, 2:5], "sample_weight": table[:, 5]}


def ties(rng) -> dict:
    data = plain(rng)
    data["Y"] = (np.linspace(0, 1, 5) + rng.normal(size=(200, 5))).round() + 10
    return data | {"ties": "equal"}


NOISE: dict[str, Callable[..., dict]] = {
    "three numbers": plain,
    "twenty numbers, 1,000 rows": partial(plain, n=1000, d=20),
    "40 rows": partial(plain, n=40),
    "a category of 12 values beside a number": category,
    "a category of 40 values, most of them rare": partial(category, n_values=40, skew=0.85),
    "ten answers from each judge": judges,
    "a feature that is the judge's number of answers": busy_judges,
    "features that vary within a judge": within_judges,
    "30 labels": partial(category, n_values=4, m=30),
    "30 labels, 50 rows": partial(category, n_values=4, n=50, m=30),
    "one match a row": thin,
    "who plays depends on a feature": partial(thin, drift=2.0),
    "lopsided: two labels, 98 to 2": partial(category, m=2, spread=4.0),
    "lopsided: five labels": partial(category, spread=14.0),
    "tied values, sorted by the answer": tied_values,
    "gaps": gaps,
    "survey weights that follow a feature": survey_weights,
    "counts": counts,
    "ties as outcomes": ties,
}


def first_split(data: dict) -> ra.TreeRanker:
    tree = ra.TreeRanker(max_depth=1, ties=data.pop("ties", "unknown"))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        tree.fit(**data)
    return tree


def noise(args) -> pd.DataFrame:
    """The share of runs that split although no feature matters, and that of the classic test."""
    rows = {}
    for name, make in tqdm(NOISE.items()):
        rng = np.random.default_rng(0)
        trees = (first_split(make(rng)) for _ in range(args.runs))
        runs = [(len(tree.splits_), tree.tests_["p_value"].min() <= 0.05) for tree in trees]
        rows[name] = np.mean(runs, axis=0)
    return pd.DataFrame(rows, ["split", "classic test"]).T


def power(args) -> pd.DataFrame:
    """One log-worth gains `shift` where a number is positive. A category is of no use."""
    rows = {}
    for shift in (0.5, 0.75, 1.0):
        rng = np.random.default_rng(0)
        runs = []
        for _ in range(args.runs):
            X = category(rng)["X"]
            gains = shift * np.outer(X["x0"] > 0, np.arange(5) == 4)
            tree = first_split({"X": X, "Y": rankings(rng, np.linspace(1, 0, 5) + gains)})
            features = tree.splits_["feature"].tolist()
            runs.append([features == ["x0"], features == ["kind"]])
        rows[shift] = np.mean(runs, axis=0)
    return pd.DataFrame(rows, ["the number", "the category"]).T.rename_axis("shift")


def accuracy(args) -> pd.DataFrame:
    """Kendall's tau and the number of leaves, as means over the same five folds."""
    trees: dict = {"ours": ra.TreeRanker}
    if find_spec("sklr"):
        from sklr.tree import DecisionTreeLabelRanker

        trees["scikit-lr"] = partial(DecisionTreeLabelRanker, random_state=0)
        trees["scikit-lr, as many leaves"] = trees["scikit-lr"]
    warnings.simplefilter("ignore", UserWarning)
    rows = []
    for name in tqdm(ra.datasets.BENCHMARKS):
        data = ra.io.read_rankings(Path(args.data, "label_ranking", f"{name}.csv"))
        X = data.X.to_numpy(float)
        Y = data.Y.to_numpy(int)
        for train, test in KFold(5, shuffle=True, random_state=0).split(X):
            leaves: dict[str, int] = {}
            for kind, make in trees.items():
                tree = make()
                if kind == "scikit-lr, as many leaves":
                    # It cannot have fewer than two.
                    tree.set_params(max_leaf_nodes=max(leaves["ours"], 2))
                tree.fit(X[train], Y[train])
                leaves[kind] = len(np.unique(tree.apply(X[train])))
                tau = ra.metrics.kendall_tau_score(Y[test], tree.predict(X[test]))
                rows.append((name, kind, tau, leaves[kind]))
    table = pd.DataFrame(rows, columns=["set", "tree", "tau", "leaves"])
    means = table.pivot_table(["tau", "leaves"], "set", "tree")
    means.columns = [f"{kind}: {measure}" for measure, kind in means.columns]
    means.loc["mean"] = means.mean()
    return means


def speed(args) -> pd.DataFrame:
    """Seconds to fit 100,000 rows with 10 labels and 20 features."""
    X, Y, _ = ra.datasets.make_rankings(100_000, 20, 10, random_state=0)
    tree = ra.TreeRanker()
    seconds = race(partial(tree.fit, X, Y), partial(ra.ForestRanker(random_state=0).fit, X, Y))
    return pd.DataFrame(
        {"seconds": seconds, "leaves": [len(tree.leaves_), np.nan]}, ["tree", "forest"]
    )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--runs", type=int, default=1000)
    run_parts(options, "tree", noise, power, accuracy, speed)
