"""Regret, and how much of the gap a ranker closes.

A label's regret in a row is its cost less the least cost there. The gap is the regret of the best
single label, which is all that a ranker could save by choosing a label for each row.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rankabstain._relations.scoring import ratio
from rankabstain._types import Array


class Regrets(NamedTuple):
    """A ranker's mean regret in a fold, that of the best single label, and sums over its rows.

    In `gap_sums`, "saved" is what the ranker saved and "possible" what it could have saved.
    "rows" counts the rows in which its choice was measured, and "single_rows" those in which the
    best single label was.
    """

    regret: float
    single_regret: float
    gap_sums: dict[str, float]


def regrets_of(costs: Array, counts: Array, chosen: Array, single_label: int) -> Regrets:
    """Compare the labels `chosen` (n,) with one for all rows, on `costs` (n, m) that may have gaps.

    A row counts `counts` (n,) times: for a label's regret if that label was measured in it, and for
    the saving if both were.
    """
    least_costs = np.fmin.reduce(costs, axis=1)
    regrets = costs[np.arange(len(costs)), chosen] - least_costs
    single_regrets = costs[:, single_label] - least_costs
    savings = single_regrets - regrets

    measured = ~np.isnan(regrets)
    single_measured = ~np.isnan(single_regrets)
    both_measured = measured & single_measured
    gap_sums = {
        "saved": float(savings[both_measured] @ counts[both_measured]),
        "possible": float(single_regrets[both_measured] @ counts[both_measured]),
        "rows": float(counts[measured].sum()),
        "single_rows": float(counts[single_measured].sum()),
    }
    return Regrets(
        _mean(regrets[measured], counts[measured]),
        _mean(single_regrets[single_measured], counts[single_measured]),
        gap_sums,
    )


def _mean(values: Array, weights: Array) -> float:
    return ratio(float(values @ weights), weights.sum())


def gap_closed(gap_sums: pd.DataFrame, rankers: pd.Series) -> pd.Series:
    """The share of the gap that is closed, for each row of sums. `rankers` says whose it is.

    A fold's own ratio would be wild, or undefined, where it has little to gain. So its saving is
    divided by the mean gap of all folds, and the mean over the folds is the share over all rows.
    """
    mean_gap = gap_sums.possible.groupby(rankers).transform("mean")
    return gap_sums.saved / mean_gap.where(mean_gap > 0)


def hardly_judged(gap_sums: pd.DataFrame, rankers: pd.Series) -> tuple[str, ...]:
    """The rankers whose choices were measured less than half as often as the best single label."""
    totals = gap_sums.groupby(rankers, sort=False).sum()
    return tuple(totals.index[2 * totals.rows < totals.single_rows])
