"""From the results of the single folds to the tables of an `Evaluation`."""

import warnings
from typing import Any, TypeAlias

import pandas as pd

from rankabstain import thresholding
from rankabstain._data.cost_evidence import listed
from rankabstain._types import Labels
from rankabstain.evaluation._gap import gap_closed, hardly_judged
from rankabstain.orders import PartialOrders

# What `run_fold` returned, by the ranker's name and the fold's number.
Results: TypeAlias = dict[tuple[str, int], dict[str, Any]]

# Below this completeness, gamma rests on too few pairs to be worth drawing.
_LEAST_COMPLETENESS = 0.01


def _stacked(results: Results, field: str) -> pd.DataFrame:
    """One of the tables of all results, one below the other, with the columns ranker and fold."""
    tables = {key: result[field] for key, result in results.items()}
    stacked = pd.concat(tables, names=["ranker", "fold", "row"])
    return stacked.droplevel("row").reset_index()


def pooled_measures(results: Results) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The table `Evaluation.folds`, and the rankers whose regret rests on too few rows."""
    table = _stacked(results, "measures")
    if "regret" not in table:
        return table, ()
    gap_sums = pd.DataFrame([result["gap_sums"] for result in results.values()])
    position = table.columns.get_loc("regret") + 1
    table.insert(position, "gap_closed", gap_closed(gap_sums, table.ranker))
    unjudged = hardly_judged(gap_sums, table.ranker)
    if unjudged:
        names = listed([repr(name) for name in unjudged])
        warnings.warn(
            f"The labels chosen by {names} were mostly not measured in those rows. Regret and "
            "gap_closed rest on the few other rows, and may mislead.",
            stacklevel=3,
        )
    return table, unjudged


def pooled_curves(results: Results) -> pd.DataFrame:
    """Each ranker's completeness and gamma over all folds, at each threshold."""
    points = _stacked(results, "curve")
    # A fold's gamma counts as much as the fold asserts, and not at all where it is undefined.
    points["gamma"] *= points.completeness
    points["gamma_weight"] = points.completeness.where(points.gamma.notna())
    curves = points.fillna(0).groupby(["ranker", "threshold"], sort=False).mean().reset_index()
    curves["gamma"] /= curves.gamma_weight

    curves = curves.drop(columns=["fold", "gamma_weight"])
    curves = curves[curves.completeness >= _LEAST_COMPLETENESS]
    # Thresholds that assert the same pairs are one point of the curve.
    return curves.drop_duplicates(["ranker", "completeness"], keep="last", ignore_index=True)


def pooled_reliability(results: Results) -> pd.DataFrame:
    """Each ranker's reliability curve over all folds, from the folds' sums in each bin."""
    bins = _stacked(results, "bins").drop(columns="fold").groupby(["ranker", "bin"]).sum()
    bins["confidence"] /= bins.pairs
    bins["accuracy"] /= bins.pairs
    return bins.droplevel("bin").reset_index()


def example_orders(results: Results, fold: int, labels: Labels) -> dict[str, PartialOrders]:
    """Each ranker's orders for the first test rows of this fold."""
    orders = {}
    for (name, number), result in results.items():
        if number == fold:
            orders[name] = thresholding.threshold(result["examples"], result["threshold"], labels)
    return orders
