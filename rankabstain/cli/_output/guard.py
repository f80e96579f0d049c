"""What `predict` says of a guard: how familiar the rows are, and what it withheld."""

from typing import NamedTuple, Self

import numpy as np

from rankabstain._features.table import CheckedTable
from rankabstain._types import Array
from rankabstain.abstention import GuardedRanker
from rankabstain.orders import PartialOrder, PartialOrders
from rankabstain.thresholding import threshold as make_orders

# A row is called unfamiliar if at most this share of the training rows is as remote.
_UNFAMILIAR = 0.02
# The columns are named that have at least this share of the blame of the first, up to a few.
_SHARE_OF_FIRST = 0.4
_MOST_COLUMNS = 4


class Guarded(NamedTuple):
    """A guard's account of n new rows.

    Attributes
    ----------
    familiarity : ndarray of shape (n,)
    trust : ndarray of shape (n,)
        1 for an ordinary row. For a remote one, what the guard multiplies the odds by.
    withheld : boolean ndarray of shape (n, m, m)
        The pairs that would be asserted without the guard, in both directions.
    remark : str
        How many rows are unfamiliar, and which columns make them so.
    """

    familiarity: Array
    trust: Array
    withheld: Array
    remark: str

    @classmethod
    def of(
        cls, guard: GuardedRanker, X: CheckedTable, orders: PartialOrders, threshold: float
    ) -> Self:
        """For the rows X, of which the model asserts these `orders` at the `threshold`."""
        remoteness = guard._remoteness(X)
        familiarity = guard._familiarity.p_values(remoteness)
        unguarded = make_orders(guard._unguarded(X), threshold, keep_values=False).matrix
        withheld = unguarded & ~orders.matrix
        remark = _remark(guard, X, familiarity)
        if withheld.any():
            counts = f"{withheld.sum():,} of the {unguarded.sum():,} pairs"
            remark += f" The guard withheld {counts} that would be asserted."
        trust = np.exp(-guard._doubt(remoteness))
        return cls(familiarity, trust, withheld | withheld.swapaxes(1, 2), remark)

    def as_ignorance(self, reasons: Array) -> Array:
        """The (n, 3, m, m) shares of the reasons, in which the guard's doubt is ignorance."""
        trust = np.where(self.withheld, 0, self.trust[:, None, None])
        reasons = reasons * trust[:, None]
        reasons[:, 2] += 1 - trust
        return reasons

    def tie_chance(self, order: PartialOrder, k: int) -> Array:
        """(m, m) for the k-th row. On a remote row, "probably equal" would be a guess as well."""
        values = order._values()
        return (1 - (values + values.T)) * self.trust[k]


def _remark(guard: GuardedRanker, X: CheckedTable, familiarity: Array) -> str:
    # Among few training rows, the least possible familiarity is greater than the usual level.
    least_possible = float(guard._familiarity.p_values(np.array(np.inf)))
    level = max(_UNFAMILIAR, least_possible)
    rows = np.flatnonzero(familiarity <= level)
    n = len(familiarity)
    text = f"{len(rows)} of {n} rows are unfamiliar, with a familiarity of {level:.2g} or less"
    if not len(rows):
        return f"{text}."
    blame = guard._blame(X, rows)
    columns = blame.index[blame >= _SHARE_OF_FIRST * blame.iloc[0]][:_MOST_COLUMNS]
    return (
        f"{text}; chance alone gives about {level * n:.1f}. They differ from the training rows "
        f"most in {', '.join(map(repr, columns))}."
    )
