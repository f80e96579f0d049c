"""From valued relations to strict partial orders.

A relation is an (m, m) array in which ``P[i, j]`` says how strongly label i precedes label j. Every
ranker predicts relations, and abstains on the comparisons that `threshold` does not keep.
"""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from rankabstain._data.validation import check_labels, check_number
from rankabstain._relations.batches import Relations, Stored, check_relations
from rankabstain._relations.closure import close
from rankabstain._runtime.memory import allocate
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Table
from rankabstain.orders import PartialOrders

__all__ = ["min_threshold", "threshold"]


def threshold(
    P: Table,
    q: float,
    labels: Iterable[Hashable] | None = None,
    keep_values: bool = True,
    *,
    n_jobs: int | None = None,
) -> Any:
    """Keep the comparisons whose value exceeds q, as a strict partial order.

    The result is the transitive closure of ``P > q``. Where that has a cycle, q is first raised
    to `min_threshold`. For q >= 1/2, Plackett-Luce models need neither step, and nor do Mallows
    models with Kendall's, Spearman's or Hamming's distance or the footrule.

    Parameters
    ----------
    P : array of shape (m, m) or (n, m, m), or a distribution
        How strongly label i precedes label j, from 0 to 1. The diagonal is ignored.
    q : float
        From 0 to 1.
    labels : sequence of m names, optional
        By default the names that P carries, or else 0..m-1.
    keep_values : bool
        Keep the values, which graphs show on their edges. False saves their memory.
    n_jobs : int, optional
        Threads; -1 uses every core.

    Returns
    -------
    PartialOrder or PartialOrders
        One order for one relation, a batch for a batch.

    References
    ----------
    Cheng, Rademaker, De Baets and Hüllermeier, "Predicting partial orders: ranking with
    abstention", ECML PKDD, 2010.

    Cheng and Hüllermeier, "Label ranking with abstention: predicting partial orders by thresholding
    probability distributions", arXiv:1112.0508, 2011.

    Cheng, Hüllermeier, Waegeman and Welker, "Label ranking with partial abstention based on
    thresholded probabilistic models", NIPS, 2012.

    Examples
    --------
    >>> P = [[0, .3, .8, .4], [.7, 0, .9, .7], [.2, .1, 0, .7], [.6, .3, .3, 0]]
    >>> threshold(P, 0.7, labels="ABCD")
    PartialOrder(A > C, B > C; unordered: D; threshold=0.7)
    >>> threshold(P, 0.5, labels="ABCD")  # A > C > D > A is a cycle, so q rises
    PartialOrder(B > A > C > D; threshold=0.6)
    """
    q = check_number(q, "q", 0, 1)
    relations = check_relations(P)
    n = relations._n
    m = len(relations.labels)
    names = relations.labels
    if labels is not None:
        names = check_labels(labels, m)
    matrix = allocate((n, m, m), bool, "Orders")
    # Each row starts at q, and `close` raises it where there is a cycle.
    thresholds = np.full(n, q)

    # Values that could change later, such as a user's array, can only be kept as a copy.
    kept: Relations | None = None
    copy = None
    if keep_values and relations._immutable:
        kept = relations
    elif keep_values:
        copy = relations._empty()
        kept = Stored(copy, names)
    needs_no_repair = relations._guaranteed and q >= 0.5

    def fill(rows: slice) -> None:
        if needs_no_repair and copy is None:
            relations._above(rows, q, matrix[rows])
            return
        block = relations._block(rows)
        close(block, thresholds[rows], matrix[rows])
        if copy is not None:
            copy[rows] = block

    thread_map(fill, relations._chunks(), n_jobs)
    orders = PartialOrders._trusted(matrix, names, thresholds, kept)
    if relations._single:
        return orders[0]
    return orders


def min_threshold(P: Table) -> Any:
    """The smallest q for which the transitive closure of ``P > q`` has no cycle.

    Parameters
    ----------
    P : array of shape (m, m) or (n, m, m), or a distribution
        How strongly label i precedes label j.

    Returns
    -------
    float or ndarray of shape (n,)

    Examples
    --------
    >>> min_threshold([[0, .3, .8, .4], [.7, 0, .9, .7], [.2, .1, 0, .7], [.6, .3, .3, 0]])
    0.6
    """
    relations = check_relations(P)
    # Starting from 0, `close` raises each threshold just as far as it must.
    thresholds = np.zeros(relations._n)
    for rows in relations._chunks():
        block = relations._block(rows)
        close(block, thresholds[rows], np.empty(block.shape, bool))
    if relations._single:
        return float(thresholds[0])
    return thresholds
