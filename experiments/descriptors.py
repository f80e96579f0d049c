"""Ranking labels that training never saw, from their descriptors.

    python experiments/descriptors.py --data DIR [--parts additives simulation]

additives: the Buchwald-Hartwig yields of Ahneman, Estrada, Lin, Dreher and Doyle, from the folder
DIR/attributes. The labels are the additives, and the rows the combinations of halide, base and
ligand. Additives are held out in four folds, for three seeds. Tau is measured on the rows of
training. A second fit also lacks a random fifth of the rows, on which the errors at the threshold
0.9 are measured.

simulation: tries to make the rankers too sure of new labels. Rows and labels are new in the test.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from _common import parser, save
from sklearn.model_selection import KFold

import rankabstain as ra

THRESHOLD = 0.9
# The number of seen labels, the weights of the descriptors and of a hidden trait in a label's
# worth, and the number of labels in a cluster, which share nearly all of both.
SCENARIOS = {
    "good descriptors": (16, 3, 0.5, 1),
    "few labels": (4, 2, 2, 1),
    "useless descriptors": (12, 0, 3, 1),
    "few and useless": (4, 0, 3, 1),
    "clustered labels": (16, 0, 3, 4),
}
N_NEW = 8


def read_additives(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The descriptors of the rows, the ranks of the additives, and their descriptors."""
    parts = ["aryl_halide", "base", "ligand"]
    tables = {
        name: pd.read_csv(folder / f"buchwald_{name}.csv", index_col=0)
        for name in [*parts, "additive"]
    }
    reactions = pd.read_csv(folder / "buchwald_yields.csv")
    yields = reactions.pivot_table("yield", parts, "additive")
    described = [
        tables[name].loc[yields.index.get_level_values(name)].reset_index(drop=True)
        for name in parts
    ]
    Y = yields.rank(axis=1, ascending=False).reset_index(drop=True)
    return pd.concat(described, axis=1), Y, tables["additive"].loc[Y.columns]


def signs(ranks) -> np.ndarray:
    """(n, m, m): 1 where i precedes j, -1 where it follows, and 0 for a tie or a gap."""
    ranks = np.asarray(ranks, float)
    return np.nan_to_num(np.sign(ranks[:, None] - ranks[:, :, None]))


def tau(predicted: np.ndarray, truth: np.ndarray, pairs: np.ndarray) -> float:
    """Concordant less discordant pairs, as a share of the known ones among `pairs` (m, m)."""
    return (predicted * truth)[:, pairs].sum() / abs(truth)[:, pairs].sum()


def count_assertions(ranker, X, Y, is_new: np.ndarray) -> dict:
    """How many pairs with a new label are known, asserted, and asserted wrongly."""
    truth = signs(Y) * (is_new[:, None] | is_new)
    asserted = np.asarray(ranker.predict_order(X, THRESHOLD).matrix)
    return {
        "known": (truth > 0).sum(),
        "asserted": (asserted & (truth != 0)).sum(),
        "wrong": (asserted & (truth < 0)).sum(),
    }


def shares(counts: pd.DataFrame) -> dict:
    return {
        "asserted": counts["asserted"].sum() / counts["known"].sum(),
        "wrong": counts["wrong"].sum() / max(counts["asserted"].sum(), 1),
    }


def additives(args) -> pd.DataFrame:
    if args.data is None:
        raise SystemExit("Give --data, or set RANKABSTAIN_DATA.")
    X, Y, described = read_additives(Path(args.data) / "attributes")
    truth = signs(Y)
    folds = []
    for seed in range(args.seeds):
        rng = np.random.default_rng(seed)
        for seen, unseen in KFold(4, shuffle=True, random_state=seed).split(Y.columns):
            is_new = np.isin(np.arange(Y.shape[1]), unseen)
            ranker = ra.DyadRanker(described, random_state=seed)
            fitted = ranker.fit(X, Y.iloc[:, seen]).with_labels(described)
            predicted = signs(fitted.predict(X))
            fold = {
                "tau among unseen": tau(predicted, truth, is_new[:, None] & is_new),
                "tau against seen": tau(predicted, truth, is_new[:, None] & ~is_new),
            }
            test, train = np.split(rng.permutation(len(X)), [len(X) // 5])
            fitted = ranker.fit(X.iloc[train], Y.iloc[train, seen]).with_labels(described)
            folds.append(fold | count_assertions(fitted, X.iloc[test], Y.iloc[test], is_new))
            print(seed, *(f"{name} {value:.4g}," for name, value in folds[-1].items()), flush=True)
    table = pd.DataFrame(folds)
    return pd.DataFrame([table.filter(like="tau").mean().to_dict() | shares(table)])


def simulate(scenario: str, rng: np.random.Generator) -> tuple:
    """X, Y and the descriptors. The last `N_NEW` labels come from clusters of their own."""
    n_seen, described_weight, hidden_weight, cluster_size = SCENARIOS[scenario]
    m = n_seen + N_NEW
    cluster = np.arange(m) // cluster_size
    traits = rng.normal(size=(m, 4))[cluster] + 0.05 * rng.normal(size=(m, 4))
    X = rng.normal(size=(120, 2))
    worths = described_weight * traits[:, 0] + hidden_weight * traits[:, 3]
    utilities = worths + 0.5 * X[:, :1] * traits[:, 1] + rng.gumbel(size=(len(X), m))
    Y = pd.DataFrame(utilities).rank(axis=1, ascending=False)
    return X, Y, pd.DataFrame(traits[:, :3], columns=list("abc"))


def simulation(args) -> pd.DataFrame:
    rows = []
    for scenario, (n_seen, *_) in SCENARIOS.items():
        counts: dict[str, list] = {"dyad": [], "logit": []}
        for seed in range(args.repeats):
            X, Y, described = simulate(scenario, np.random.default_rng(seed))
            is_new = np.arange(Y.shape[1]) >= n_seen
            rankers = {
                "dyad": ra.DyadRanker(described, random_state=seed),
                "logit": ra.LogitRanker(described),
            }
            for name, ranker in rankers.items():
                fitted = ranker.fit(X[:60], Y.iloc[:60, :n_seen]).with_labels(described)
                counts[name].append(count_assertions(fitted, X[60:], Y.iloc[60:], is_new))
        for name, repeats in counts.items():
            rows.append({"scenario": scenario, "ranker": name} | shares(pd.DataFrame(repeats)))
    return pd.DataFrame(rows)


def main() -> None:
    parts = {"additives": additives, "simulation": simulation}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    options.add_argument("--seeds", type=int, default=3, help="of the folds of additives")
    options.add_argument("--repeats", type=int, default=20, help="of each simulation")
    args = options.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in args.parts:
        table = parts[name](args)
        print(table.round(3).to_string(index=False))
        save(args, f"descriptors_{name}", table)


if __name__ == "__main__":
    main()
