"""Accuracy on the 21 benchmark sets, by 5-fold cross-validation.

python experiments/accuracy.py --rankers knn-pl knn-mallows --missing 0 0.3 0.6
"""

import time

import pandas as pd
from _common import YEAST, across_sets, grid_options, grid_parser, load, save

import rankabstain as ra

RANKERS = {
    "stacking": ra.StackingRanker(),
    "forest": ra.ForestRanker(),
    "knn-pl": ra.KNeighborsRanker(),
    "knn-mallows": ra.KNeighborsRanker(model="mallows"),
    "linear": ra.LinearRanker(),
    "linear-full": ra.LinearRanker(likelihood="full"),
    "linear-mallows": ra.LinearRanker("mallows"),
    "pairwise": ra.PairwiseRanker(),
    "knn5": ra.KNeighborsRanker(5),
    "knn5-calibrated": ra.CalibratedRanker(ra.KNeighborsRanker(5)),
    "constant": ra.ConsensusRanker(),
}
MEASURES = ["tau", "area", "brier", "calibration_error"]


def main() -> None:
    parser = grid_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=ra.datasets.BENCHMARKS)
    parser.add_argument("--rankers", nargs="+", choices=RANKERS, default=list(RANKERS))
    parser.add_argument("--missing", nargs="+", type=float, default=[0.0])
    args = parser.parse_args()
    rankers, tables = {name: RANKERS[name] for name in args.rankers}, []
    for missing in args.missing:
        started = time.perf_counter()
        results = {
            name: ra.evaluate(
                *load(name, args), rankers, missing=missing, baseline=False, **grid_options(args)
            )
            for name in args.sets
        }
        table = pd.concat(results, names=["set"]).reset_index().assign(missing=missing)
        print(f"\n{missing:.0%} missing, in {time.perf_counter() - started:.0f} s. Kendall's tau:")
        taus = table.pivot(index="set", columns="ranker", values="tau")
        print(taus.round(3).to_string(), across_sets(taus).round(4).to_string(), sep="\n")
        means = table.groupby("ranker")[MEASURES].mean()
        means["tau without yeast"] = table[~table.set.isin(YEAST)].groupby("ranker").tau.mean()
        print(means.round(4).to_string(), flush=True)
        tables.append(table)
    save(args, "accuracy", pd.concat(tables))


if __name__ == "__main__":
    main()
