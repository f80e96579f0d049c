"""From valued relations to strict partial orders."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from rankabstain._data.validation import check_labels, check_number
from rankabstain._relations.batches import Stored, check_relations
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
    Cheng and Hüllermeier, "Label ranking with abstention: predicting partial orders by thresholding
    probability distributions".

    Examples
    --------
    >>> P = [[0, .3, .8, .4], [.7, 0, .9, .7], [.2, .1, 0, .7], [.6, .3, .3, 0]]
    >>> threshold(P, 0.7, labels="ABCD")
    PartialOrder(A > C, B > C; unordered: D; threshold=0.7)
    >>> threshold(P, 0.5, labels="ABCD")  # A > C > D > A is a cycle, so q rises
    PartialOrder(B > A > C > D; threshold=0.6)
    """
    q = check_number(q, "q", 0, 1)
    source = check_relations(P)
    single, m = source._single, len(source.labels)
    names = source.labels if labels is None else check_labels(labels, m)
    matrix = allocate((source._n, m, m), bool, "Orders")
    used = np.full(source._n, q)
    copy = source._empty() if keep_values and not source._immutable else None

    def fill(rows: slice) -> None:
        if source._guaranteed and q >= 0.5 and copy is None:
            source._above(rows, q, matrix[rows])
            return
        block = source._block(rows)
        close(block, used[rows], matrix[rows])
        if copy is not None:
            copy[rows] = block

    thread_map(fill, source._chunks(), n_jobs)
    kept = source if copy is None else Stored(copy, names)
    orders = PartialOrders._trusted(matrix, names, used, kept if keep_values else None)
    return orders[0] if single else orders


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
    source = check_relations(P)
    used = np.zeros(source._n)
    for rows in source._chunks():
        block = source._block(rows)
        close(block, used[rows], np.empty(block.shape, bool))
    return float(used[0]) if source._single else used
