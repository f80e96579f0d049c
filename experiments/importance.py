"""How often the report of `rankabstain evaluate` calls a useless column important.

In each table the column "useful" decides the rankings, and the others say nothing about them.
"spread / error" compares how the useful column's importance varies from table to table with its
stated standard error.
"""

import argparse

import numpy as np
import pandas as pd

import rankabstain as ra
from rankabstain.evaluation import _column_importance, cross_validate

LABELS = ["a", "b", "c", "d"]
# Each case has its ranker, its rows, its useless columns and its rows in a group.
CASES = {
    "plain": (ra.LinearRanker(alpha=1), 150, 9, 1),
    "one useless column": (ra.LinearRanker(alpha=1), 150, 1, 1),
    "40 rows": (ra.LinearRanker(alpha=1), 40, 4, 1),
    "neighbours": (ra.KNeighborsRanker(10), 150, 4, 1),
    "30 judges": (ra.KNeighborsRanker(10), 300, 4, 10),
    "6 judges": (ra.KNeighborsRanker(10), 120, 4, 20),
    "regret": (ra.LinearRanker(alpha=1), 150, 4, 1),
    "wide": (ra.LinearRanker(alpha=10), 300, 59, 1),
}


def one_table(case: str, seed: int) -> pd.DataFrame:
    ranker, n, n_useless, group_size = CASES[case]
    rng = np.random.default_rng(seed)
    groups = np.arange(n) // group_size
    # The useless columns describe the judges, each of whom also has a taste of their own.
    X = pd.DataFrame(rng.normal(size=(n, n_useless))[groups]).add_prefix("useless ")
    X["useful"] = rng.normal(size=n)
    noise = rng.normal(size=(n, 4))[groups] + rng.normal(size=(n, 4))
    scores = pd.DataFrame(np.outer(X.useful, [1, 0.3, -0.3, -1]) + noise, columns=LABELS)
    options = {}
    if group_size > 1:
        options["groups"] = groups
    measure = "tau"
    if case == "regret":
        measure = "regret"
        options["scores"] = scores
    evaluation = cross_validate(X, ra.rankings.from_scores(scores), {}, cv=2, **options)
    return _column_importance(evaluation, ranker, measure, seed=seed).table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    args = parser.parse_args()
    for case in args.cases:
        tables = [one_table(case, seed) for seed in range(args.runs)]
        false_alarms = sum(table.clear.drop("useful", errors="ignore").any() for table in tables)
        useful = pd.concat(table[table.index == "useful"] for table in tables)
        print(
            f"{case}: false alarms in {false_alarms} of {args.runs} tables, "
            f"useful found in {useful.clear.sum()}, "
            f"spread / error {useful.importance.std() / useful.error.mean():.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
