"""Cross-validated gamma against completeness, and how often each method needs repair.

python experiments/tradeoff.py                      # the bundled digits
python experiments/tradeoff.py vowel --methods all  # the experiment of the slides
python experiments/tradeoff.py all --methods all --rows 400 --folds 2
"""

import numpy as np
import pandas as pd
from _common import across_sets, grid_options, grid_parser, load, save
from matplotlib import pyplot as plt
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import rankabstain as ra

DISTANCES = ["kendall", "spearman", "spearman_rho", "footrule", "hamming"]
METHODS = {
    "plackett_luce": ra.KNeighborsRanker(),
    **{name: ra.KNeighborsRanker(model="mallows", distance=name) for name in DISTANCES},
    "bagged_logistic": ra.PairwiseRanker(LogisticRegression(max_iter=1000), n_estimators=10),
    "lvpc": make_pipeline(MinMaxScaler((-1, 1)), ra.LVPCRanker()),
}


def main() -> None:
    parser = grid_parser(__doc__)
    parser.add_argument("sets", nargs="*", default=["digits"], help="benchmark names, or 'all'")
    parser.add_argument(
        "--methods", nargs="+", choices=[*METHODS, "all"], default=list(METHODS)[:2]
    )
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--rows", type=int, help="use a random sample of at most this many rows")
    args = parser.parse_args()
    sets = ra.datasets.BENCHMARKS if args.sets == ["all"] else args.sets
    methods = METHODS if "all" in args.methods else {name: METHODS[name] for name in args.methods}
    columns = min(4, len(sets))
    rows = -(-len(sets) // columns)
    size = (6, 4.2) if len(sets) == 1 else (3.3 * columns, 2.5 * rows + 0.6)
    figure = plt.figure(figsize=size, layout="constrained")
    curves, summaries = {}, {}
    for k, name in enumerate(sets):
        X, Y = load(name, args)
        kept = np.sort(np.random.default_rng(0).permutation(len(X))[: args.rows])
        result = ra.evaluation.cross_validate(
            X.iloc[kept],
            Y.iloc[kept],
            methods,
            cv=args.folds,
            threshold=0.5,
            baseline=False,
            **grid_options(args),
        )
        curves[name], summaries[name] = result.curves, result.summary()
        ax = figure.add_subplot(rows, columns, k + 1, title=name)
        for method in methods:
            ra.plotting.plot_tradeoff(result.curves[result.curves.ranker == method], ax)
        print(f"{name} ({k + 1} of {len(sets)})", flush=True)
    figure.legend(
        ax.lines, methods, loc="outside lower center", ncols=4, frameon=False, fontsize="small"
    )
    summary = pd.concat(summaries, names=["set"])
    print(summary.groupby("ranker", sort=False)[["tau", "area", "repaired"]].mean().round(3))
    if len(sets) > 1:
        print(across_sets(summary.area.unstack()).round(4).to_string())
    title = "tradeoff-" + "-".join(args.sets)
    save(
        args, title, pd.concat(curves, names=["set", "row"]).droplevel("row").reset_index(), figure
    )
    save(args, f"{title}-summary", summary.reset_index())


if __name__ == "__main__":
    main()
