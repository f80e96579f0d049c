"""The stack beside other methods, on real tables with text features and ties.

    python experiments/tables.py --data DIR   # reads DIR/formats

It needs the `bench` extra and Python 3.13, for scikit-lr.
"""

import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from _common import grid_options, grid_parser, save
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklr.neighbors import KNeighborsLabelRanker, KNeighborsPartialLabelRanker

import rankabstain as ra


def relation(ranks: np.ndarray) -> np.ndarray:
    return (1 + np.sign(ranks[:, None, :] - ranks[:, :, None])) / 2


class Peer(BaseEstimator):
    """A model that predicts the ranks or, if `pairs`, every pair's indicator."""

    def __init__(self, model, pairs: bool = False) -> None:
        self.model = model
        self.pairs = pairs

    def fit(self, X, Y):
        """Fit the model to dense ranks, or to the pairs."""
        self.labels_, ranks = list(Y), Y.rank(axis=1, method="dense").to_numpy(int)
        warnings.filterwarnings("ignore", module="sklr")
        self.model.fit(X, relation(ranks).reshape(len(X), -1) if self.pairs else ranks)
        return self

    def predict_pairwise(self, X):
        """The model's predictions as a relation."""
        predicted, m = self.model.predict(X), len(self.labels_)
        return predicted.reshape(-1, m, m).clip(0, 1) if self.pairs else relation(predicted)


def neighbor_peers(ties: bool) -> dict[str, Peer]:
    sizes = (5, 10, 20, 40)
    if ties:
        models = [
            KNeighborsPartialLabelRanker(k, weights=w)
            for k, w in product(sizes, ("uniform", "dudani"))
        ]
    else:
        models = [
            KNeighborsLabelRanker(k, model=m, weights="dudani")
            for k, m in product(sizes, ("mallows", "plackett_luce"))
        ]
    return {f"sklr {k}": Peer(model) for k, model in enumerate(models)}


def main() -> None:
    args = grid_parser(__doc__).parse_args()
    folder, rows = Path(args.data, "formats"), {}
    files = {
        "algae_order_ties.txt": {},
        "lr_german_2005.csv": {"ranks": "a..e"},
        "german2005.xarff": {},
        "cpmp_algorithm_runs.arff": {"features": folder / "cpmp_feature_values.arff"},
        "glass_ranks_ties.csv": {},
    }
    for name, options in files.items():
        data = ra.io.read_rankings(folder / name, **options)
        neighbors = neighbor_peers(ties=(data.Y.nunique(axis=1) < data.Y.shape[1]).any())
        rankers = {
            "stacking": ra.StackingRanker(),
            "rank forest": Peer(RandomForestRegressor()),
            "pair trees": Peer(ExtraTreesRegressor(bootstrap=True), pairs=True),
            "pair logistic": ra.PairwiseRanker(),
        }
        tau = ra.evaluate(data.X, data.Y, rankers | neighbors, **grid_options(args)).tau
        rows[name] = {
            **tau.drop(list(neighbors)),
            "scikit-lr, best of 8": tau[list(neighbors)].max(),
        }
    table = pd.DataFrame(rows).T
    print(table.round(3).to_string())
    save(args, "tables", table.reset_index(names="file"))


if __name__ == "__main__":
    main()
