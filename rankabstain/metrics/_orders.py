"""Scores for partial orders and rankings."""

import math

import numpy as np

from rankabstain._data.targets import check_targets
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

AVERAGES = ("instances", "pairs")


def gamma_parts(right: Array, wrong: Array, average: str, weights: Array | float = 1) -> Array:
    """Gamma's numerator and denominator, summed over the first axis."""
    scored = right + wrong
    scale = np.maximum(scored, 1) if average == "instances" else 1
    return np.array([(part / scale * weights).sum(axis=0) for part in (right - wrong, scored)])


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
    Cheng and Hüllermeier, "Label ranking with abstention: predicting partial orders by thresholding
    probability distributions".

    Examples
    --------
    >>> gamma_score([[1, 2, 3]], [[[0, 1, 1], [0, 0, 0], [0, 0, 0]]])
    1.0
    """
    check_choice(average, "average", AVERAGES)
    orders = check_orders(orders)
    targets = check_targets(Y, orders.labels).reading(ties)
    check_same_rows(Y=len(targets), orders=len(orders))
    right, wrong, _ = pair_counts(targets, orders.matrix.__getitem__)
    return ratio(*gamma_parts(right, wrong, average, row_weights(sample_weight, Y, len(targets))))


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
    Cheng and Hüllermeier, "Label ranking with abstention: predicting partial orders by thresholding
    probability distributions".

    Examples
    --------
    >>> round(completeness_score([[[0, 1, 1], [0, 0, 0], [0, 0, 0]]]), 3)
    0.667
    """
    matrix = check_orders(orders).matrix
    weights, pairs = check_weights(sample_weight, len(matrix)), math.comb(matrix.shape[1], 2)
    return ratio(float((matrix.sum(axis=(1, 2)) * weights).sum()), weights.sum() * pairs)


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
    targets = check_targets(Y, predicted.labels).reading("unknown")
    check_same_rows(Y=len(targets), ranks=len(predicted))
    warn_if_reordered(Y=Y, ranks=ranks)
    weights = row_weights(sample_weight, Y, len(targets))
    right, wrong, known = (pair_counts(targets, predicted.pairs) * weights).sum(axis=1)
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
    problem", 2002.

    Examples
    --------
    >>> round(tau_x_score([[1, 2, 2]], [[1, 2, 3]]), 3)
    0.667
    """
    predicted = check_targets(ranks, name="ranks").reading("equal")
    targets = check_targets(Y, predicted.labels).reading("equal")
    check_same_rows(Y=len(targets), ranks=len(predicted))
    warn_if_reordered(Y=Y, ranks=ranks)
    weights, sums = row_weights(sample_weight, Y, len(targets)), np.zeros(2)
    for rows in chunks(len(targets), targets.m**2):
        truth, guess = (
            false.view(np.int8) - true.view(np.int8)
            for true, false in (targets.outcomes(rows), predicted.outcomes(rows))
        )
        sums += [terms.sum(axis=(1, 2)) @ weights[rows] for terms in (truth * guess, abs(truth))]
    return ratio(*sums)
