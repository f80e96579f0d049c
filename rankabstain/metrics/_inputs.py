"""Check predictions, and line them up with the truth."""

import numpy as np

from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_same_rows, check_weights, warn_if_reordered
from rankabstain._relations.batches import Relations, check_relations
from rankabstain._types import Array, Column, Table
from rankabstain.orders import PartialOrder, PartialOrders


def check_orders(orders: Table) -> PartialOrders:
    """Accept a batch, one order, a list of orders or a boolean array, and keep any names."""
    if isinstance(orders, PartialOrders):
        return orders
    matrix = np.asarray(orders)
    if matrix.ndim != 3 and matrix.dtype != bool:
        raise ValueError(
            f"orders must be partial orders or a boolean (n, m, m) array, got {matrix.dtype} of "
            f"shape {matrix.shape}. For rankings use kendall_tau_score."
        )
    if matrix.ndim == 2:
        return PartialOrders([PartialOrder(orders)])
    return PartialOrders(orders)


def check_truth(Y: Table, P: Table, ties: str) -> tuple[Targets, Relations]:
    """The truth Y, aligned to the labels of P, and P. A single relation stands for every row."""
    relations = check_relations(P)
    targets = check_targets(Y, relations.labels).reading(ties)
    if not relations._single:
        check_same_rows(Y=len(targets), P=relations._n)
    return targets, relations


def row_weights(sample_weight: Column | None, Y: Table, n_rows: int) -> Array:
    """The checked weights (n,) of the rows of Y, with a warning if pandas orders them otherwise."""
    warn_if_reordered(Y=Y, sample_weight=sample_weight)
    return check_weights(sample_weight, n_rows)
