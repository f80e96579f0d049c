"""The tables that cross-validation yields."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats

from rankabstain._data.validation import check_choice, check_number
from rankabstain._types import Array
from rankabstain.evaluation._fold import Study
from rankabstain.orders import PartialOrders


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The result of `cross_validate`.

    Attributes
    ----------
    folds : DataFrame
        A row for each ranker and fold; later repeats go on counting the folds. It has tau, area,
        brier, calibration_error, top_1 and seconds, and at the threshold gamma, completeness and
        the share of orders that were ``repaired``. With scores there are also the regret of the
        first label, the ``single_regret`` of the training rows' best single label, and
        ``gap_closed``: the share of the way from that label to the best for each row. A fold's
        saving is divided by the mean of all folds' gaps, so that their mean is the share over all
        rows. With ties, tau_x is added, and tau is that of a ranking without ties on the pairs
        that are not tied.
    curves : DataFrame
        For each ranker, completeness and pooled gamma over all folds, as the threshold rises.
    reliability : DataFrame
        For each ranker, `metrics.reliability_curve` over all folds.
    examples : dict of PartialOrders
        For each ranker, its orders for the held-out rows `example_rows`.
    example_rows : ndarray of row numbers
    best_label : label or None
        With scores, the best single label over all rows. Few measurements count for little.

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
    # A fold's test rows divided by its training rows, which is what the corrected t-test needs.
    _overlap: float = 0.0
    # How many folds it takes to test every row once.
    _folds_per_pass: float = np.inf
    best_label: Hashable | None = None
    # The rankers whose choices were too seldom measured for their regret to mean much.
    _unjudged: tuple[str, ...] = ()
    # The checked data and each row's number of voters, from which further folds can be made.
    _study: Study | None = field(default=None, repr=False)
    _voters: Array | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, object]:
        # Results that are stored or passed on must not carry the user's data with them.
        return vars(self) | {"_study": None, "_voters": None}

    def summary(self) -> pd.DataFrame:
        """A row for each ranker: each measure's mean over the folds, and its standard error.

        If there is a baseline, gain, gain_low and gain_high are those of `compare`.
        """
        by_ranker = self.folds.drop(columns=["fold", "seconds"]).groupby("ranker", sort=False)
        # Repeats test the same rows again, so they do not shrink the error.
        n_folds = by_ranker.count().clip(upper=max(self._folds_per_pass, 1))
        means = by_ranker.mean()
        errors = by_ranker.std() / np.sqrt(n_folds)
        columns = []
        for measure in means:
            columns += [measure, f"{measure}_se"]
        table = means.join(errors.add_suffix("_se"))[columns]
        if "constant" in table.index:
            table = table.join(self.compare().drop(columns="p_value"))
        return table

    def compare(
        self, baseline: str = "constant", measure: str | None = None, confidence: float = 0.95
    ) -> pd.DataFrame:
        """Each ranker's measure less the baseline's, paired fold by fold.

        The folds share rows, so their differences are not independent. The interval and the
        two-sided p-value are from Nadeau and Bengio's corrected t-test, which allows for that. Each
        holds for one comparison.

        Parameters
        ----------
        baseline : str
            The name of any ranker.
        measure : str, optional
            A column of `folds`. By default tau, or tau_x with ties.
        confidence : float
            Of the interval.

        Returns
        -------
        DataFrame
            A row for each ranker: ``gain``, ``gain_low``, ``gain_high`` and ``p_value``.

        References
        ----------
        Nadeau and Bengio, "Inference for the generalization error", Machine Learning, 2003.

        Examples
        --------
        >>> import rankabstain as ra
        >>> rankers = {"knn": ra.KNeighborsRanker(5)}
        >>> result = ra.evaluation.cross_validate(*ra.datasets.load_iris_ranking(), rankers)
        >>> bool(result.compare().gain_low["knn"] > 0)
        True
        """
        # The first two columns are the ranker and the fold.
        measures = list(self.folds)[2:]
        measure = check_choice(measure or self._measure, "measure", measures)
        rankers = list(self.folds.ranker.unique())
        values = self._by_fold(measure)[rankers]
        baseline_values = values[check_choice(baseline, "baseline", rankers)]
        return self._tested(values.sub(baseline_values, axis=0), confidence)

    @property
    def _measure(self) -> str:
        """The measure by which rankers are compared unless the user names another."""
        if "tau_x" in self.folds:
            return "tau_x"
        return "tau"

    def _by_fold(self, measure: str) -> pd.DataFrame:
        """A (folds, rankers) table of one measure, with the rankers in alphabetical order."""
        return self.folds.pivot(index="fold", columns="ranker", values=measure)

    def _tested(self, gains: pd.DataFrame, confidence: float) -> pd.DataFrame:
        """The result of `compare`, for a (folds, rankers) table of gains."""
        check_number(confidence, "confidence", 0, 1, strict=True)
        mean = gains.mean()
        n_folds = gains.count()
        error = gains.std() * np.sqrt(1 / n_folds + self._overlap)
        margin = stats.t.ppf((1 + confidence) / 2, n_folds - 1) * error
        # Rankers that agree in every fold would have the statistic 0 / 0. They do not differ.
        always_agree = (mean == 0) & (error == 0)
        statistic = (mean.abs() / error).mask(always_agree, 0)
        return pd.DataFrame(
            {
                "gain": mean,
                "gain_low": mean - margin,
                "gain_high": mean + margin,
                "p_value": 2 * stats.t.sf(statistic, n_folds - 1),
            }
        )
