"""How much of the way a choice goes from the best single label to the best for each row."""

import numpy as np
import pandas as pd

from rankabstain._relations.scoring import ratio
from rankabstain._types import Array


def judge(costs: Array, voters: Array, chosen: Array, single: int) -> dict[str, float]:
    """Sums over a fold's test rows, for the `chosen` labels and for the best `single` label.

    A row counts for a regret if that label was measured in it, and for a saving if both were.
    """
    best = np.fmin.reduce(costs, axis=1)
    regrets = costs[np.arange(len(costs)), chosen] - best
    of_single = costs[:, single] - best
    judged = ~np.isnan(regrets)
    single_judged = ~np.isnan(of_single)
    both = judged & single_judged
    return {
        "regret": _mean(regrets[judged], voters[judged]),
        "single_regret": _mean(of_single[single_judged], voters[single_judged]),
        "saved": float((of_single - regrets)[both] @ voters[both]),
        "possible": float(of_single[both] @ voters[both]),
        "rows": float(voters[judged].sum()),
        "single_rows": float(voters[single_judged].sum()),
    }


def _mean(values: Array, weights: Array) -> float:
    return ratio(float(values @ weights), weights.sum())


def gap_closed(sums: pd.DataFrame, rankers: pd.Series) -> pd.Series:
    """For each row of `judge`'s sums. The mean over a ranker's folds is the share over all rows.

    A fold's own ratio would be wild, or undefined, where it has little to gain.
    """
    possible = sums.possible.groupby(rankers).transform("mean")
    return sums.saved / possible.where(possible > 0)


def hardly_judged(sums: pd.DataFrame, rankers: pd.Series) -> tuple[str, ...]:
    """The rankers whose choices were measured less than half as often as the best single label."""
    totals = sums.groupby(rankers, sort=False).sum()
    return tuple(totals.index[2 * totals.rows < totals.single_rows])
