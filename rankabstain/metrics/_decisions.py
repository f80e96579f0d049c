"""Scores for the choice that is made from a prediction."""

import warnings

import numpy as np

from rankabstain._data.tables import names_of
from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import positions_of
from rankabstain._data.validation import (
    alignment,
    as_floats,
    check_count,
    check_labels,
    check_same_rows,
    require,
    warn_if_reordered,
)
from rankabstain._relations.scoring import ratio
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array, Column, Labels, Table
from rankabstain.metrics._inputs import check_orders, row_weights


def _shortlists(predicted: Table, k: int) -> tuple[Array, Labels]:
    """Boolean (n, m): the labels that ranks or orders allow among the best k. Also their names."""
    k = check_count(k, "k")
    if np.ndim(predicted) == 3:
        orders = check_orders(predicted)
        return orders.top_k(k), orders.labels
    ranks = check_targets(predicted, name="predicted")
    require(~np.isnan(ranks.values), ranks.values, "predicted", "a rank for every label")
    return positions_of(ranks.values) < k, ranks.labels


def top_k_accuracy_score(
    Y: Table, predicted: Table, k: int = 1, *, sample_weight: Column | None = None
) -> float:
    """The share of rows in which a truly best label is on the predicted shortlist.

    A label is truly best if it is known to precede some label and to follow none. Rows with no
    known pair are left out.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    predicted : ranks of shape (n, m), or PartialOrders
        The shortlist is the first k labels, or every label that may be among them.
    k : int
        How many labels are on the shortlist.
    sample_weight : array of shape (n,), optional
        How much each row counts.

    Examples
    --------
    >>> top_k_accuracy_score([[1, 2, 3], [3, 2, 1]], [[2, 1, 3], [1, 2, 3]], k=2)
    0.5
    """
    shortlisted, labels = _shortlists(predicted, k)
    targets = check_targets(Y, labels)
    check_same_rows(Y=len(targets), predicted=len(shortlisted))
    warn_if_reordered(Y=Y, predicted=predicted)
    weights = row_weights(sample_weight, Y, len(targets))
    hits = 0.0
    for rows in chunks(len(targets), targets.m**2):
        pairs = targets.pairs(rows)
        precedes_some = pairs.any(axis=2)
        follows_some = pairs.any(axis=1)
        truly_best = precedes_some & ~follows_some
        is_hit = (truly_best & shortlisted[rows]).any(axis=1)
        hits += weights[rows] @ is_hit
    return ratio(hits, weights[targets.informative].sum())


def regret_score(
    scores: Table,
    predicted: Table,
    k: int = 1,
    higher_is_better: bool = True,
    *,
    sample_weight: Column | None = None,
) -> float:
    """The mean gap between a row's best score and the best score on its shortlist.

    Parameters
    ----------
    scores : array or DataFrame of shape (n, m)
        Real outcomes, NaN where not measured. A row whose shortlist has none is left out, with a
        warning if most rows are.
    predicted : ranks of shape (n, m), or PartialOrders
        The shortlist is the first k labels, or every label that may be among them.
    k : int
        How many labels are on the shortlist.
    higher_is_better : bool
        False for costs, such as run times.
    sample_weight : array of shape (n,), optional
        How much each row counts.

    Examples
    --------
    >>> regret_score([[90, 80, 10]], [[2, 1, 3]])
    10.0
    """
    shortlisted, labels = _shortlists(predicted, k)
    gains = as_floats(scores, "scores")
    if not higher_is_better:
        gains = -gains
    if gains.ndim != 2:
        raise ValueError(f"scores must have shape (n, m), got {gains.shape}.")
    require(~np.isinf(gains), gains, "scores", "finite, or NaN where not measured")
    check_same_rows(scores=len(gains), predicted=len(shortlisted))
    warn_if_reordered(scores=scores, predicted=predicted)
    scored_labels = check_labels(names_of(scores), gains.shape[1], "scores")
    columns = alignment(scored_labels, labels, "scores")
    if columns is not None:
        gains = gains[:, columns]

    # np.fmax skips NaN, and gives it without a warning for a row that has nothing else.
    best = np.fmax.reduce(gains, axis=1)
    best_on_shortlist = np.fmax.reduce(np.where(shortlisted, gains, np.nan), axis=1)
    regrets = best - best_on_shortlist

    weights = row_weights(sample_weight, scores, len(gains))
    with_regret = weights @ ~np.isnan(regrets)
    with_any_score = weights @ ~np.isnan(best)
    if 2 * with_regret < with_any_score:
        warnings.warn(
            f"The shortlist has a score in only {with_regret / with_any_score:.0%} of the rows. "
            "The regret leaves the others out, and may mislead.",
            stacklevel=2,
        )
    return ratio(np.nansum(weights * regrets), with_regret)
