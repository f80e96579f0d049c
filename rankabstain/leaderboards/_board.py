"""Log-worths, their errors, and the partial order that those establish."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.special import expit, ndtri

from rankabstain._catalog import TIES, WEIGHTS
from rankabstain._data.matches import MatchTargets
from rankabstain._data.targets import Targets, check_targets
from rankabstain._data.validation import (
    check_choice,
    check_number,
    check_weights,
    some_names,
    warn_if_reordered,
)
from rankabstain._estimators.folds import unit_codes
from rankabstain._relations.batches import Stored
from rankabstain._runtime.threads import serial_blas
from rankabstain._structure import PreferenceStructure
from rankabstain._types import Array, Column, Labels, Table
from rankabstain.distributions import _estimate_worths, _PooledLikelihood
from rankabstain.leaderboards._errors import Errors, of_groups, of_independent_rows
from rankabstain.leaderboards._groups import warn_of_few_groups
from rankabstain.orders import PartialOrder
from rankabstain.thresholding import threshold

_MOST_LABELS = 3000
# The quantile of the plausible chances that is the weak preference, as in LVPC.
_ALPHA = 0.1
# Without a prior, this variance stands for "unknown" beside a label that met no other.
_UNKNOWN_VARIANCE = 10.0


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
    _sampled: bool = False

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
    prior: float | None = None,
    *,
    weights: str = "auto",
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
        How much each row counts. `weights` says in what sense.
    groups : array of shape (n,), optional
        Rows with the same value, such as a prompt or a judge, may depend on each other. The errors
        then allow for that, and the order is about the population of such groups.
    confidence : float
        The chance that all assertions hold together.
    ties : {"auto", "unknown", "equal"}
        Whether equal ranks say nothing or are draws. "auto" is "equal" for matches, and otherwise
        "unknown".
    prior : float, optional
        The precision of a normal prior on each log-worth; 0 gives plain maximum likelihood. A prior
        counts as evidence, so the promise then holds only if the labels are drawn from it. By
        default Firth's penalty keeps an unbeaten label finite instead, and is no evidence.
    weights : {"auto", "counts", "sampling"}
        "counts" are repeats of a row: doubling them doubles the evidence. With "sampling" weights,
        such as a survey's, each row is one observation and their scale does not matter. "auto"
        takes whole numbers and halves for counts, and warns if it decides otherwise.

    Returns
    -------
    Leaderboard

    References
    ----------
    Davidson, "On extending the Bradley-Terry model to accommodate ties in paired comparison
    experiments", 1970.

    Firth, "Bias reduction of maximum likelihood estimates", 1993.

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
    if prior is not None:
        prior = check_number(prior, "prior")
    targets = _check_targets(Y, ties)
    warn_if_reordered(Y=Y, sample_weight=sample_weight, groups=groups)
    row_weights = check_weights(sample_weight, len(targets)) * targets.informative
    if not row_weights.any():
        raise ValueError(
            "No row of Y compares two labels. If equal ranks are draws, use ties='equal'."
        )

    units = None
    if groups is not None:
        units = unit_codes(groups, len(targets))
    sampled = _are_sampling_weights(row_weights, weights)
    if sampled:
        # Their scale says nothing, so they are made to add up to the number of observations.
        row_weights = row_weights / row_weights.max()
        row_weights *= np.count_nonzero(row_weights) / row_weights.sum()
        if units is None:
            # A heavy row is like a large group: it moves the fit much, but is a single draw.
            units = np.arange(len(targets))

    with serial_blas():
        likelihood = _PooledLikelihood(targets, row_weights)
        fit = _estimate_worths(likelihood, prior)
        if units is None:
            errors = of_independent_rows(likelihood, fit, confidence)
        else:
            errors = of_groups(likelihood, fit, confidence, units)
    if groups is not None and units is not None:
        warn_of_few_groups(units, row_weights, errors.thin, targets.labels)

    counted = likelihood
    if sampled:
        counted = _PooledLikelihood(targets, (row_weights > 0).astype(float))
    comparisons = counted.comparisons.sum(axis=1)
    if fit.parts.max() > 0:
        _warn_of_parts(fit.parts, targets.labels)
        alone = np.flatnonzero(comparisons == 0)
        errors.covariance[alone, alone] = 1 / prior if prior else _UNKNOWN_VARIANCE

    u = fit.log_worths
    leads = u[:, None] - u
    supported = _chains_of_results(likelihood)
    order = _order(leads, supported & errors.established, targets.labels)
    weak = expit(leads + ndtri(_ALPHA) * errors.of_pairs) * supported
    np.fill_diagonal(weak, 1)

    table = _table(u, errors, order, comparisons)
    return Leaderboard(
        table.sort_values("log_worth", ascending=False, kind="stable"),
        order,
        pd.DataFrame(errors.covariance, table.index, table.index),
        pd.DataFrame(errors.robust_covariance, table.index, table.index),
        fit.tie,
        confidence,
        weak,
        sampled,
    )


def _check_targets(Y: Table, ties: str) -> Targets:
    targets = check_targets(Y)
    if targets.m > _MOST_LABELS:
        raise ValueError(
            f"A leaderboard takes at most {_MOST_LABELS} labels, but Y has {targets.m}."
        )
    if check_choice(ties, "ties", ("auto", *TIES)) == "auto":
        ties = "equal" if isinstance(targets, MatchTargets) else "unknown"
    return targets.reading(ties)


def _are_sampling_weights(row_weights: Array, kind: str) -> bool:
    if check_choice(kind, "weights", WEIGHTS) != "auto":
        return kind == "sampling"
    # Halves are counts too, since a draw is often written as half a win for each side.
    doubled = 2 * row_weights
    uneven = abs(doubled - doubled.round()) > 1e-9 * doubled
    if uneven.any():
        warnings.warn(
            f"Weights such as {row_weights[uneven][0]:g} are no counts of repeats, so they are "
            "taken for sampling weights: each row is one observation. To say which they are, use "
            "`weights='sampling'` or `weights='counts'`.",
            stacklevel=3,
        )
    return bool(uneven.any())


def _chains_of_results(likelihood: _PooledLikelihood) -> Array:
    """Boolean (m, m): a chain of wins or draws leads from label i down to label j.

    Without one, j and all labels that lead to it could be raised without limit, and the data would
    fit no worse. So nothing speaks for i over j, whatever their fitted difference.
    """
    not_lost = sparse.csr_array(likelihood.wins + likelihood.draws > 0)
    count, circle = connected_components(not_lost, connection="strong")
    # The labels of a circle all lead to each other, so only the circles need to be searched.
    better, worse = not_lost.nonzero()
    between_circles = np.zeros((count, count), bool)
    between_circles[circle[better], circle[worse]] = True
    steps = shortest_path(sparse.csr_array(between_circles), unweighted=True)
    return np.isfinite(steps)[np.ix_(circle, circle)]


def _order(leads: Array, established: Array, labels: Labels) -> PartialOrder:
    # Whatever follows from true assertions is true too, so the transitive closure adds no risk.
    closed = threshold(established, 0.5, keep_values=False).matrix
    chances = Stored(expit(leads)[None], labels)
    return PartialOrder._trusted(closed, labels, np.nan, chances, 0)


def _table(u: Array, errors: Errors, order: PartialOrder, comparisons: Array) -> pd.DataFrame:
    index = pd.Index(order.labels, name="label", tupleize_cols=False)
    table = pd.DataFrame({"log_worth": u}, index)
    variances = np.maximum(errors.covariance.diagonal(), errors.robust_covariance.diagonal())
    table["standard_error"] = np.sqrt(variances)
    table[["best_rank", "worst_rank"]] = order.position_ranges()
    if (comparisons % 1 == 0).all() and comparisons.max() < 2**62:
        comparisons = comparisons.astype(np.int64)
    table["comparisons"] = comparisons
    return table


def _warn_of_parts(parts: Array, labels: Labels) -> None:
    outside = np.flatnonzero(parts != np.bincount(parts).argmax())
    names = some_names(labels[j] for j in outside)
    warnings.warn(
        f"No chain of comparisons joins {names} to the rest. Log-worths can "
        f"be compared only within each of the {parts.max() + 1} parts, and nothing is asserted "
        "between those.",
        stacklevel=3,
    )
