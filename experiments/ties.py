"""Rankings with ties: tau_x beside scikit-lr's partial label rankers, and what ties cost.

    python experiments/ties.py accuracy others cost

"accuracy" runs the sets with ties, and "others" tables of other kinds, from the data folder. Both
need the `bench` extra and Python 3.13, for scikit-lr. "cost" gives each ranker's time and memory
with ties="equal", as multiples of those without.
"""

import time
import tracemalloc
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from _common import across_sets, grid_options, grid_parser, load, run_parts
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import rankabstain as ra

SETS = ["authorship", "glass", "iris", "segment", "vehicle", "vowel", "wine"]
RANKERS = {
    "stack": ra.StackingRanker(random_state=0),
    "forest": ra.ForestRanker(random_state=0),
    "neighbours": ra.KNeighborsRanker(),
    "linear": ra.LinearRanker(),
    "pairwise": ra.PairwiseRanker(),
    "constant": ra.ConsensusRanker(),
}


class Peer(BaseEstimator):
    """A model that predicts dense ranks or, if `pairs`, whether each label precedes each other."""

    ties = "equal"

    def __init__(self, model, pairs: bool = False) -> None:
        self.model = model
        self.pairs = pairs

    def fit(self, X, Y):
        """Fit the model to dense ranks, or to the pairs."""
        ranks = pd.DataFrame(Y).rank(axis=1, method="dense").to_numpy(int)
        self.m_ = ranks.shape[1]
        warnings.filterwarnings("ignore", module="sklr")
        self.model.fit(X, precedes(ranks).reshape(len(X), -1) if self.pairs else ranks)
        return self

    def predict_pairwise(self, X):
        """The model's predictions as a relation."""
        predicted = self.model.predict(X)
        return predicted.reshape(-1, self.m_, self.m_) if self.pairs else precedes(predicted)


def precedes(ranks: np.ndarray) -> np.ndarray:
    return 1.0 * (ranks[:, :, None] < ranks[:, None, :])


def compare(tables: Iterator[tuple], args) -> pd.DataFrame:
    from sklr.neighbors import KNeighborsPartialLabelRanker
    from sklr.tree import DecisionTreePartialLabelRanker

    rankers = {name: clone(ranker).set_params(ties="equal") for name, ranker in RANKERS.items()}
    rankers |= {
        "scikit-lr neighbours": Peer(KNeighborsPartialLabelRanker(10)),
        "scikit-lr tree": Peer(DecisionTreePartialLabelRanker()),
        "pair trees": Peer(ExtraTreesRegressor(), pairs=True),
    }
    rows = {name: ra.evaluate(X, Y, rankers, **grid_options(args)).tau_x for name, X, Y in tables}
    table = pd.DataFrame(rows).T
    print(across_sets(table).round(4).to_string())
    table.loc["mean"] = table.mean()
    return table


def accuracy(args) -> pd.DataFrame:
    sets = ((name, *ra.datasets.fetch_benchmark(name, args.data, ties=True)) for name in args.sets)
    return compare(sets, args)


def others(args) -> pd.DataFrame:
    def tables() -> Iterator[tuple]:
        files = {
            "formats/algae_order_ties.txt": {},
            "formats/cpmp_algorithm_runs.arff": {
                "features": Path(args.data, "formats/cpmp_feature_values.arff")
            },
        }
        for name, options in files.items():
            data = ra.io.read_rankings(Path(args.data, name), **options)
            yield Path(name).stem, data.X, data.Y
        for name in ("stock", "wisconsin", "digits"):
            X, Y = load(name, args)
            yield f"{name}, all but the first two tied", X, Y.clip(upper=3)

    return compare(tables(), args)


def cost(args) -> pd.DataFrame:
    """Fit and predict on one thread: the best of three times, and the traced peak of memory."""

    def measure(ranker, X, Y) -> list[float]:
        times = []
        for _ in range(3):
            started = time.perf_counter()
            clone(ranker).fit(X, Y).predict(X)
            times.append(time.perf_counter() - started)
        tracemalloc.start()
        clone(ranker).fit(X, Y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return [min(times), peak]

    rows = {}
    warnings.filterwarnings("ignore", ".*repeat an earlier row")
    with threadpool_limits(1):
        for name in args.sets:
            X, Y = ra.datasets.fetch_benchmark(name, args.data, ties=True)
            X = StandardScaler().fit_transform(X)
            for key, ranker in RANKERS.items():
                with_ties = measure(clone(ranker).set_params(ties="equal"), X, Y)
                ratios = np.divide(with_ties, measure(ranker, X, Y))
                rows["time", key, name], rows["memory", key, name] = ratios
    table = pd.Series(rows).unstack()
    return table.assign(**{"geometric mean": np.exp(np.log(table).mean(axis=1))})


def main() -> None:
    parser = grid_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    run_parts(parser, "ties", accuracy, others, cost)


if __name__ == "__main__":
    main()
