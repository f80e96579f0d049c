"""The warning of odd rows: how often it is wrong, and how often it notices another unit.

    python experiments/ranges.py --data DIR   # the standard sets, and the scenarios in DIR/aslib

Each table is cut into five shuffled folds. "false alarms" counts the held-out folds and single rows
that get a warning, and "wild" the training folds in which a cell is replaced, before or after
scaling. The other columns are the shares of features, or of single cells, that are noticed in a
unit 1,000 times as small or as large. Zeros and gaps are the same in any unit, and do not count.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from _common import load, parser, save
from sklearn.model_selection import KFold

import rankabstain as ra
from rankabstain._features.ranges import Ranges, tamed
from rankabstain.preprocessing import Preparer

FACTORS = {"x 1000": 1000, "/ 1000": 0.001}
SINGLE_ROWS = 50


def measure(train: np.ndarray, test: np.ndarray) -> dict[str, float]:
    ranges = Ranges.of(train)
    rows = test[:: 1 + len(test) // SINGLE_ROWS]
    scaled = Preparer().fit_transform(train)
    result = {
        "false alarms": sum(bool(ranges.problems(part, None)) for part in [test, *test[:, None]]),
        "wild": sum(tamed(table) is not table for table in (train, scaled)),
    }
    for name, factor in FACTORS.items():
        # Each column is judged by itself, so all can be changed at once.
        changed = np.flatnonzero(np.nan_to_num(test).any(axis=0))
        result[f"batch {name}"] = np.isin(changed, list(ranges.findings(test * factor))).mean()
        noticed = sum(len(ranges.findings(row[None] * factor)) for row in rows)
        result[f"row {name}"] = noticed / np.count_nonzero(np.nan_to_num(rows))
    return result


def main() -> None:
    options = parser(__doc__)
    args = options.parse_args()
    if not args.data:
        options.error("--data must name the folder of the data sets")
    tables = {("standard", name): load(name, args)[0] for name in ra.datasets.BENCHMARKS}
    with warnings.catch_warnings(action="ignore"):
        for folder in sorted(Path(args.data, "aslib").glob("*/")):
            tables["ASlib", folder.name] = ra.io.read_rankings(folder).X
    results = []
    for (kind, name), table in tables.items():
        X = table.to_numpy(float)
        for train, test in KFold(5, shuffle=True, random_state=0).split(X):
            results.append({"kind": kind, "set": name, **measure(X[train], X[test])})
    folds = pd.DataFrame(results).set_index(["kind", "set"])
    how = dict.fromkeys(folds, "mean") | {"false alarms": "sum", "wild": "sum"}
    by_set = folds.groupby(["kind", "set"]).agg(how)
    print(by_set.round(3).to_string())
    print(by_set.groupby("kind").agg(how).round(3).to_string())
    save(args, "ranges", by_set.reset_index())


if __name__ == "__main__":
    main()
