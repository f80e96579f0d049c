"""Log-worths, their errors, and the partial order that those establish."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from rankabstain._catalog import TIES
from rankabstain._core.jit import serial_blas
from rankabstain._core.matches import MatchTargets
from rankabstain._core.relations import Stored
from rankabstain._core.targets import check_targets
from rankabstain._core.types import Array, Column, Table
from rankabstain._core.validation import (
    check_choice,
    check_number,
    check_weights,
    warn_if_reordered,
)
from rankabstain._estimators.folds import unit_codes
from rankabstain.distributions import _estimate_worths
from rankabstain.leaderboards._critical import critical_value, errors_of_differences
from rankabstain.lvpc import PreferenceStructure
from rankabstain.orders import PartialOrder
from rankabstain.thresholding import threshold

_MOST_LABELS = 3000
# With fewer groups, their scatter is a poor measure of the error.
_FEW_GROUPS = 15
# The quantile of the plausible chances that is the weak preference, as in LVPC.
_ALPHA = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """The result of `leaderboard`.

    Attributes
    ----------
    table : DataFrame
        A row for each label, best first: ``log_worth``, with mean 0; its ``standard_error``, the
        larger of the two below; the ``best_rank`` and ``worst_rank`` that `order` leaves it; and
        the number of its ``comparisons``.
    order : PartialOrder
        The differences that are established, all at once. The value of a graph's edge is the
        fitted chance that its better label wins a comparison that is not drawn.
    structure : PreferenceStructure
        Conflict and ignorance about such a comparison, for each pair.
    covariance : DataFrame of shape (m, m)
        Of the log-worths, if the model is right and the rows are independent.
    robust_covariance : DataFrame of shape (m, m)
        The same, estimated from the scatter of the rows or of the groups.
    tie : float
        Davidson's ν: two equal labels draw with the chance ν / (2 + ν). It is 0 without draws.
    confidence : float

    Examples
    --------
    >>> import rankabstain as ra
    >>> board = ra.leaderboard([[1, 2], [2, 1]], sample_weight=[5800, 4200])
    >>> board.order.pairs(), round(float(board.structure.conflict[0, 1]), 2)
    ([(0, 1)], 0.47)
    """

    table: pd.DataFrame
    order: PartialOrder
    covariance: pd.DataFrame
    robust_covariance: pd.DataFrame
    tie: float
    confidence: float
    _weak: Array

    @cached_property
    def structure(self) -> PreferenceStructure:
        """Conflict and ignorance for each pair, in the order of ``order.labels``."""
        return PreferenceStructure(self._weak, self.order.labels)

    def plot(self, ax: Any = None) -> Any:
        """Draw each log-worth's own interval, beside the Hasse diagram of `order`.

        Parameters
        ----------
        ax : matplotlib axes, or a sequence of two, optional
            Where to draw. One is divided in two. By default a new figure.

        Returns
        -------
        ndarray of the two axes
        """
        from rankabstain._drawing import intervals

        return intervals.draw(*self._picture(), ax)

    def _picture(self) -> tuple[pd.DataFrame, float, Array, Any]:
        return self.table, self.confidence, self.order._covers(), self.order.labels

    def __repr__(self) -> str:
        m = len(self.table)
        ordered = f"{self.order.matrix.sum()} of {m * (m - 1) // 2} pairs ordered"
        return f"Leaderboard({ordered} at confidence {self.confidence})\n{self.table.round(3)}"


def leaderboard(
    Y: Table,
    sample_weight: Column | None = None,
    groups: Column | None = None,
    confidence: float = 0.95,
    ties: str = "auto",
    prior: float = 0.1,
) -> Leaderboard:
    """Which labels are better in the population, and which of those differences are established.

    The log-worths are Plackett-Luce's, which for matches is the Bradley-Terry model, or Davidson's
    where ties count. A label precedes another if its lead exceeds a number of standard errors that
    is chosen for all pairs at once. In large samples, the chance that any assertion is false is
    then at most 1 - `confidence`.

    Parameters
    ----------
    Y : ranks of shape (n, m), preferences of shape (n, m, m), or matches
        Rankings may be incomplete, tied or top-k lists. There may be up to 3,000 labels.
    sample_weight : array of shape (n,), optional
        How many times each row occurred. Weights are counts: doubling them doubles the evidence.
    groups : array of shape (n,), optional
        Rows with the same value, such as a prompt or a judge, may depend on each other. The errors
        then allow for that, and the order is about the population of such groups.
    confidence : float
        The chance that all assertions hold together.
    ties : {"auto", "unknown", "equal"}
        Whether equal ranks say nothing or are draws. "auto" is "equal" for matches, and otherwise
        "unknown".
    prior : float
        The precision of a normal prior on each log-worth, which keeps an unbeaten label finite.

    Returns
    -------
    Leaderboard

    References
    ----------
    Davidson, "On extending the Bradley-Terry model to accommodate ties in paired comparison
    experiments", 1970.

    Examples
    --------
    >>> import rankabstain as ra
    >>> Y = ra.rankings.from_orders(["ash > elm", "elm > ash", "new > elm"])
    >>> board = leaderboard(Y, sample_weight=[80, 20, 1])
    >>> print(board.order)
    ash > elm; unordered: new
    >>> board.table[["best_rank", "worst_rank", "comparisons"]].loc["new"].tolist()
    [1, 3, 1]
    """
    confidence = check_number(confidence, "confidence", 0, 1, strict=True)
    prior, targets = check_number(prior, "prior"), check_targets(Y)
    if check_choice(ties, "ties", ("auto", *TIES)) == "auto":
        ties = "equal" if isinstance(targets, MatchTargets) else "unknown"
    targets, labels, m = targets.reading(ties), targets.labels, targets.m
    if m > _MOST_LABELS:
        raise ValueError(f"A leaderboard takes at most {_MOST_LABELS} labels, but Y has {m}.")
    warn_if_reordered(Y=Y, sample_weight=sample_weight, groups=groups)
    weights = check_weights(sample_weight, len(targets)) * targets.informative
    if not weights.any():
        raise ValueError(
            "No row of Y compares two labels. If equal ranks are draws, use ties='equal'."
        )
    units = None if groups is None else unit_codes(groups, len(targets))
    freedom = np.inf if units is None else _count_groups(units, weights) - 1
    with serial_blas():
        u, tie, covariance, robust, parts, comparisons = _estimate_worths(
            targets, weights, units, prior
        )
        joined, best_first = parts[:, None] == parts, np.argsort(-u, kind="stable")
        # In the order of the worths, the simulation does not depend on that of the labels.
        by_worth = np.ix_(best_first, best_first)
        critical = critical_value(covariance[by_worth], joined[by_worth], confidence, freedom)
    if parts.max() > 0:
        _warn_of_parts(parts, labels)
        # Of a label that met no other, only the prior is known.
        alone = np.flatnonzero(comparisons == 0)
        covariance[alone, alone] = 1 / prior
    # The scatter of G groups around their own fit is too small by (G - 1) / G.
    robust *= 1 + 1 / max(freedom, 1)
    # The sandwich alone would trust a label with one game, and the model alone dependent rows.
    errors = np.maximum(errors_of_differences(covariance), errors_of_differences(robust))
    leads = u[:, None] - u
    asserted = joined & (leads / critical > errors)
    # Standard errors obey the triangle inequality, so the closure can only mend rounding.
    matrix = threshold(asserted, 0.5, keep_values=False).matrix
    order = PartialOrder._trusted(matrix, labels, np.nan, Stored(expit(leads)[None], labels), 0)
    index = pd.Index(labels, name="label", tupleize_cols=False)
    table = pd.DataFrame({"log_worth": u}, index)
    table["standard_error"] = np.sqrt(np.maximum(covariance.diagonal(), robust.diagonal()))
    table[["best_rank", "worst_rank"]] = order.position_ranges()
    whole = (comparisons % 1 == 0).all() and comparisons.max() < 2**62
    table["comparisons"] = comparisons.astype(np.int64) if whole else comparisons
    weak = expit(leads + ndtri(_ALPHA) * errors) * joined
    np.fill_diagonal(weak, 1)
    own, robust = (pd.DataFrame(values, index, index) for values in (covariance, robust))
    return Leaderboard(table.iloc[best_first], order, own, robust, tie, confidence, weak)


def _count_groups(units: Array, weights: Array) -> int:
    """The number of groups with evidence. Warn if they are few, or if a few hold most of it."""
    sizes = np.bincount(units, weights / weights.max())
    count, effective = int(np.count_nonzero(sizes)), sizes.sum() ** 2 / (sizes @ sizes)
    if count == 1:
        message = (
            "There is only one group. It cannot show how groups differ, so nothing is asserted."
        )
        warnings.warn(message, stacklevel=3)
    elif round(effective) < _FEW_GROUPS:
        uneven = f", so uneven that they count as {effective:.0f}" * (count >= _FEW_GROUPS)
        warnings.warn(
            f"There are only {count} groups{uneven}. With fewer than {_FEW_GROUPS} groups the "
            "errors are rough, and assertions may be false more often than the confidence says.",
            stacklevel=3,
        )
    return count


def _warn_of_parts(parts: Array, labels: Any) -> None:
    outside = [labels[j] for j in np.flatnonzero(parts != np.bincount(parts).argmax())]
    warnings.warn(
        f"No chain of comparisons joins {', '.join(map(repr, outside[:5]))}"
        f"{' and others' * (len(outside) > 5)} to the rest. Log-worths can be compared only within "
        f"each of the {parts.max() + 1} parts, and nothing is asserted between those.",
        stacklevel=3,
    )
