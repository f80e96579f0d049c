"""Scores for partial orders and rankings."""

import math

import numpy as np

from rankabstain._core.jit import chunks
from rankabstain._core.scoring import pair_counts, ratio
from rankabstain._core.targets import check_targets
from rankabstain._core.types import Array, Table
from rankabstain._core.validation import check_choice, check_same_rows, warn_if_reordered
from rankabstain.metrics._inputs import check_orders

AVERAGES = ("instances", "pairs")


def gamma_parts(right: Array, wrong: Array, average: str) -> Array:
    """Gamma's numerator and denominator, summed over the first axis."""
    scored = right + wrong
    scale = np.maximum(scored, 1) if average == "instances" else 1
    return np.array([((right - wrong) / scale).sum(axis=0), (scored / scale).sum(axis=0)])


def gamma_score(Y: Table, orders: Table, average: str = "instances") -> float:
    """Correctness: (concordant - discordant) / (concordant + discordant) of the asserted pairs.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
    orders : PartialOrders or boolean array of shape (n, m, m)
    average : {"instances", "pairs"}
        The mean over the rows where gamma is defined, or one ratio of pooled counts.

    Examples
    --------
    >>> gamma_score([[1, 2, 3]], [[[0, 1, 1], [0, 0, 0], [0, 0, 0]]])
    1.0
    """
    check_choice(average, "average", AVERAGES)
    orders = check_orders(orders)
    targets = check_targets(Y, orders.labels)
    check_same_rows(Y=len(targets), orders=len(orders))
    right, wrong, _ = pair_counts(targets, orders.matrix)
    return ratio(*gamma_parts(right, wrong, average))


def completeness_score(orders: Table) -> float:
    """The share of the m(m-1)/2 pairs that orders of shape (n, m, m) assert.

    Examples
    --------
    >>> round(completeness_score([[[0, 1, 1], [0, 0, 0], [0, 0, 0]]]), 3)
    0.667
    """
    matrix = check_orders(orders).matrix
    return ratio(int(np.count_nonzero(matrix)), len(matrix) * math.comb(matrix.shape[1], 2))


def kendall_tau_score(Y: Table, ranks: Table) -> float:
    """(concordant - discordant) / known pairs, pooled over all rows.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
    ranks : array of shape (n, m)
        A pair that the prediction ties or leaves open counts as neither right nor wrong.

    Examples
    --------
    >>> kendall_tau_score([[1, 2, None], [1, 2, 3]], [[1, 2, 3], [1, 3, 2]])
    0.5
    """
    predicted = check_targets(ranks, name="ranks")
    targets = check_targets(Y, predicted.labels)
    check_same_rows(Y=len(targets), ranks=len(predicted))
    warn_if_reordered(Y=Y, ranks=ranks)
    net = total = 0
    for rows in chunks(len(targets), targets.m**2):
        known, asserted = targets.pairs(rows), predicted.pairs(rows)
        net += int((known & asserted).sum()) - int((known.swapaxes(1, 2) & asserted).sum())
        total += int(known.sum())
    return ratio(net, total)
