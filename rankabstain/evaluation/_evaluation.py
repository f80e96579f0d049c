"""The tables that cross-validation yields."""

from dataclasses import dataclass

import pandas as pd

from rankabstain._core.types import Array
from rankabstain.orders import PartialOrders


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The result of `cross_validate`.

    Attributes
    ----------
    folds : DataFrame
        A row for each ranker and fold: tau, area, brier, calibration_error, and at the threshold
        gamma, completeness and the share of orders that were ``repaired``; top_1, and seconds. With
        scores there are also the regret of the first label, and ``gap_closed``: the share of the
        way from the training rows' best single label to the best for each row. A fold's saving is
        divided by the mean of all folds' gaps, so that their mean is the share over all rows.
        With ties, tau_x is added, and tau is that of a ranking without
        ties on the pairs that are not tied.
    curves : DataFrame
        For each ranker, completeness and pooled gamma over all folds, as the threshold rises.
    reliability : DataFrame
        For each ranker, `metrics.reliability_curve` over all folds.
    examples : dict of PartialOrders
        For each ranker, its orders for the held-out rows `example_rows`.
    example_rows : ndarray of row numbers

    Examples
    --------
    >>> import rankabstain as ra
    >>> result = ra.evaluation.cross_validate(*ra.datasets.load_iris_ranking(), {}, cv=3)
    >>> len(result.folds), list(result.summary().index)
    (3, ['constant'])
    """

    folds: pd.DataFrame
    curves: pd.DataFrame
    reliability: pd.DataFrame
    examples: dict[str, PartialOrders]
    example_rows: Array

    def summary(self) -> pd.DataFrame:
        """A row for each ranker: each measure's mean over the folds, and its standard error."""
        by_ranker = self.folds.drop(columns=["fold", "seconds"]).groupby("ranker", sort=False)
        table = by_ranker.agg(["mean", "sem"])
        return table.set_axis([name + "_se" * (part == "sem") for name, part in table], axis=1)
