"""Algorithm selection: the share of the gap closed between the best single solver and the best.

    python experiments/selection.py --data DIR          # reads the scenarios in DIR/aslib
    python experiments/selection.py seldom --data DIR   # reads DIR/real/borylation.csv

The folds are each scenario's own, modulo 5. A failed run costs ten times the cutoff, and features
cost nothing.

`seldom` cuts one ligand at a time to its best runs among the training rows. It gives the regret on
complete held-out rows, in points of yield, beside that with the ligand left out.
"""

import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from _common import across_sets, grid_options, grid_parser, run_parts
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold

import rankabstain as ra


def filled(X: pd.DataFrame, train: np.ndarray) -> np.ndarray:
    """The features as scikit-learn's forests need them: complete, and within single precision."""
    return X.fillna(X[train].median()).fillna(0).clip(-1e30, 1e30).to_numpy()


def forest_for_each_solver(X, costs, train, seed) -> dict[str, np.ndarray]:
    X = filled(X, train)
    forest = RandomForestRegressor(40, max_features=1 / 3, random_state=seed)
    predicted = [forest.fit(X[train], own[train]).predict(X[~train]) for own in costs.T]
    return {"forest for each solver": np.argmin(predicted, axis=0)[:, None]}


def pairwise_forests(X, costs, train, seed) -> dict[str, np.ndarray]:
    """A vote of one classifier for each pair, with each row weighted by the costs' gap."""
    X, votes = filled(X, train), np.zeros(((~train).sum(), costs.shape[1]))
    for i, j in combinations(range(costs.shape[1]), 2):
        lead = (costs[:, j] - costs[:, i])[train]
        if lead.any():
            forest = RandomForestClassifier(20, random_state=seed)
            wins = forest.fit(X[train], lead > 0, abs(lead)).predict(X[~train])
            votes[:, i] += wins
            votes[:, j] += ~wins
    return {"pairwise forests": votes.argmax(axis=1)[:, None]}


def cost_ranker(X, costs, train, seed) -> dict[str, np.ndarray]:
    ranker, k = ra.CostRanker(random_state=seed).fit(X[train], costs[train]), min(3, costs.shape[1])
    ranked = ranker.predict(X[~train]).argsort(axis=1)
    return {
        "CostRanker": ranked[:, :1],
        "its first 3": ranked[:, :k],
        "its shortlist of 3": ranker.shortlist(X[~train], k),
    }


METHODS = {
    method.__name__: method for method in (cost_ranker, forest_for_each_solver, pairwise_forests)
}


def gap_closed(folder: Path, method: str, seed: int) -> pd.Series:
    warnings.filterwarnings("ignore", ".*repeat an earlier row")
    data, totals = ra.io.read_rankings(folder), []
    costs, folds = data.costs.to_numpy(), data.folds.to_numpy(int) % 5
    for fold in np.unique(folds):
        train, truth = folds != fold, costs[folds == fold]
        single = truth[:, costs[train].mean(axis=0).argmin()].sum()
        saved = {
            name: single - np.take_along_axis(truth, tried, 1).min(axis=1).sum()
            for name, tried in METHODS[method](data.X, costs, train, seed).items()
        }
        totals.append({**saved, "gap": single - truth.min(axis=1).sum()})
    total = pd.DataFrame(totals).sum()
    return total.drop("gap") / total.gap


def aslib(args) -> pd.DataFrame:
    if not args.data or not (folders := sorted(Path(args.data, "aslib").glob("*/"))):
        raise SystemExit("--data must name a folder that has ASlib scenarios in aslib/")
    cells = [
        (f, method, seed) for f in folders for method in args.methods for seed in range(args.seeds)
    ]
    results = ra.evaluation.run_grid(gap_closed, cells, **grid_options(args))
    table = pd.DataFrame(results, [folder.name for folder, *_ in cells]).groupby(level=0).mean()
    # A list of three is no rival to a single choice.
    print(across_sets(table.loc[:, ~table.columns.str.contains("3")]).round(4).to_string())
    table.loc["mean"] = table.mean()
    return table.rename_axis("scenario")


def regret_when_cut(X: pd.DataFrame, costs: np.ndarray, ligand: int, runs: int) -> float:
    """The held-out regret if only so many best runs of a ligand are kept. With 0 it is left out."""
    warnings.filterwarnings("ignore", "Too few independent|Only some kinds")
    regrets = []
    for train, test in KFold(5, shuffle=True, random_state=0).split(costs):
        known = costs[train]
        known[np.argsort(known[:, ligand])[runs:], ligand] = np.nan
        offered = np.flatnonzero(~np.isnan(known).all(axis=0))
        ranker = ra.CostRanker(random_state=0).fit(X.iloc[train], known[:, offered])
        chosen = offered[ranker.predict_best(X.iloc[test])]
        regrets.extend(costs[test, chosen] - np.nanmin(costs[test], axis=1))
    return float(np.nanmean(regrets))


def seldom(args) -> pd.DataFrame:
    path = Path(args.data or "", "real", "borylation.csv")
    if not path.exists():
        raise SystemExit("--data must name a folder that has real/borylation.csv")
    data = ra.io.read_rankings(path, scores="A-paPhos..VPhos", id="substrate")
    kept = [0, *args.runs]
    costs = data.costs.to_numpy()
    cells = [(data.X, costs, ligand, runs) for ligand in range(costs.shape[1]) for runs in kept]
    regrets = ra.evaluation.run_grid(regret_when_cut, cells, **grid_options(args))
    columns = ["left out", *(f"best {runs}" for runs in args.runs)]
    table = pd.DataFrame(np.reshape(regrets, (-1, len(kept))), data.costs.columns, columns)
    table.loc["mean"] = table.mean()
    return table.rename_axis("ligand")


def main() -> None:
    parser = grid_parser(__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--runs", nargs="+", type=int, default=[1], help="for seldom")
    run_parts(parser, "selection", aslib, seldom)


if __name__ == "__main__":
    main()
