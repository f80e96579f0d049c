"""Scores for partial orders and rankings."""

import math

import numpy as np

from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Targets, as_signs
from rankabstain._data.ties import Ties
from rankabstain._data.validation import (
    check_choice,
    check_same_rows,
    check_weights,
    warn_if_reordered,
)
from rankabstain._relations.scoring import pair_counts, ratio
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array, Column, Table
from rankabstain.metrics._inputs import check_orders, row_weights

# Gamma is either the mean of each row's own ratio, or one ratio of the counts of all rows.
AVERAGES = ("instances", "pairs")


def gamma_sums(right: Array, wrong: Array, average: str, weights: Array) -> Array:
    """Gamma's numerator and denominator, stacked, from each row's counts of asserted pairs.

    The rows lie along the first axis of all three arrays, which is summed over.
    """
    net = right - wrong
    scored = right + wrong
    if average == "instances":
        # A row then adds its own gamma to the numerator and 1 to the denominator. One that has no
        # scored pair adds 0 to both.
        row_sizes = np.maximum(scored, 1)
        net = net / row_sizes
        scored = scored / row_sizes
    return np.array([(net * weights).sum(axis=0), (scored * weights).sum(axis=0)])


def gamma_score(
    Y: Table,
    orders: Table,
    average: str = "instances",
    *,
    sample_weight: Column | None = None,
    ties: str = "unknown",
) -> float:
    """Correctness: (concordant - discordant) / (concordant + discordant) of the asserted pairs.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    orders : PartialOrders or boolean array of shape (n, m, m)
        The asserted pairs.
    average : {"instances", "pairs"}
        The mean over the rows where gamma is defined, or one ratio of pooled counts.
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ties : {"unknown", "equal"}
        With "equal", a pair of equal ranks in Y is known, and to assert it is wrong.

    References
    ----------
    Cheng, Rademaker, De Baets and Hüllermeier, "Predicting partial orders: ranking with
    abstention", ECML PKDD, 2010.

    Examples
    --------
    >>> gamma_score([[1, 2, 3]], [[[0, 1, 1], [0, 0, 0], [0, 0, 0]]])
    1.0
    """
    check_choice(average, "average", AVERAGES)
    checked = check_orders(orders)
    targets = check_targets(Y, checked.labels).reading(ties)
    check_same_rows(Y=len(targets), orders=len(checked))
    right, wrong, _ = pair_counts(targets, lambda rows: checked.matrix[rows])
    weights = row_weights(sample_weight, Y, len(targets))
    net, scored = gamma_sums(right, wrong, average, weights)
    return ratio(net, scored)


def completeness_score(orders: Table, *, sample_weight: Column | None = None) -> float:
    """The share of the m(m-1)/2 pairs that are asserted.

    Parameters
    ----------
    orders : PartialOrders or boolean array of shape (n, m, m)
        The asserted pairs.
    sample_weight : array of shape (n,), optional
        How much each row counts.

    References
    ----------
    Cheng, Rademaker, De Baets and Hüllermeier, "Predicting partial orders: ranking with
    abstention", ECML PKDD, 2010.

    Examples
    --------
    >>> round(completeness_score([[[0, 1, 1], [0, 0, 0], [0, 0, 0]]]), 3)
    0.667
    """
    matrix = check_orders(orders).matrix
    n, m, _ = matrix.shape
    weights = check_weights(sample_weight, n)
    asserted = (matrix.sum(axis=(1, 2)) * weights).sum()
    return ratio(asserted, weights.sum() * math.comb(m, 2))


def kendall_tau_score(Y: Table, ranks: Table, *, sample_weight: Column | None = None) -> float:
    """(concordant - discordant) / known pairs, pooled over all rows.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    ranks : array of shape (n, m)
        A pair that the prediction ties or leaves open counts as neither right nor wrong.
    sample_weight : array of shape (n,), optional
        How much each row counts.

    Examples
    --------
    >>> kendall_tau_score([[1, 2, None], [1, 2, 3]], [[1, 2, 3], [1, 3, 2]])
    0.5
    """
    predicted = check_targets(ranks, name="ranks")
    targets = check_targets(Y, predicted.labels).reading(Ties.UNKNOWN)
    check_same_rows(Y=len(targets), ranks=len(predicted))
    warn_if_reordered(Y=Y, ranks=ranks)
    weights = row_weights(sample_weight, Y, len(targets))
    counts = pair_counts(targets, predicted.pairs)
    right, wrong, known = (counts * weights).sum(axis=1)
    return ratio(right - wrong, known)


def tau_x_score(Y: Table, ranks: Table, *, sample_weight: Column | None = None) -> float:
    """Kendall's tau for rankings in which a tie means "equal", pooled over all rows.

    A known pair is worth 1 if both rankings say the same of it, -1 if they order it in opposite
    ways, and 0 if only one of them ties it. Without ties, this is `kendall_tau_score`.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth. Pairs with a label that was not observed are left out.
    ranks : array of shape (n, m)
        The prediction. A pair with a NaN is worth 0.
    sample_weight : array of shape (n,), optional
        How much each row counts.

    References
    ----------
    Emond and Mason, "A new rank correlation coefficient with application to the consensus ranking
    problem", Journal of Multi-Criteria Decision Analysis, 2002.

    Examples
    --------
    >>> round(tau_x_score([[1, 2, 2]], [[1, 2, 3]]), 3)
    0.667
    """
    predicted = check_targets(ranks, name="ranks").reading(Ties.EQUAL)
    targets = check_targets(Y, predicted.labels).reading(Ties.EQUAL)
    check_same_rows(Y=len(targets), ranks=len(predicted))
    warn_if_reordered(Y=Y, ranks=ranks)
    weights = row_weights(sample_weight, Y, len(targets))
    agreement = 0.0
    known = 0.0
    for rows in chunks(len(targets), targets.m**2):
        true_signs = _precedence_signs(targets, rows)
        predicted_signs = _precedence_signs(predicted, rows)
        agreement += (true_signs * predicted_signs).sum(axis=(1, 2)) @ weights[rows]
        known += abs(true_signs).sum(axis=(1, 2)) @ weights[rows]
    return ratio(agreement, known)


def _precedence_signs(targets: Targets, rows: slice) -> Array:
    """Int8 (rows, m, m): 1 if i precedes j, -1 if it follows j or ties with it, 0 if unknown.

    A tie is -1 in both directions. So it agrees with another tie in both, and with a strict order
    in just one, which cancels the other.
    """
    true, false = targets.outcomes(rows)
    return as_signs(true, false)
