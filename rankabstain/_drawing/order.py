"""What the texts and the pictures of an order share. This module does not load matplotlib."""

import math
from typing import Protocol

import numpy as np

from rankabstain._types import Array, Labels

# With more labels than this, a Hasse diagram and its chains are usually a tangle.
FEW_LABELS = 12
# The kinds of picture. "auto" is the Hasse diagram of a few labels, and the matrix of more.
KINDS = ("auto", "hasse", "matrix")


class Order(Protocol):
    """What is needed of a `PartialOrder`, whose module lies above this one."""

    matrix: Array
    labels: Labels
    _estimates: Array | None

    def position_ranges(self) -> Array:
        """(m, 2): each label's best and worst position."""

    def _covers(self) -> Array:
        """Boolean (m, m): the edges of the Hasse diagram."""


def best_first(order: Order) -> Array:
    """(m,): the labels' numbers, in a sequence in which every asserted pair runs forwards."""
    if order._estimates is not None:
        return np.argsort(-order._estimates, kind="stable")
    # If one label precedes another, both ends of its range are smaller, and so is their sum.
    return np.argsort(order.position_ranges().sum(axis=1), kind="stable")


def count_of_pairs(order: Order) -> str:
    """Such as "3 of 6 pairs are ordered"."""
    return f"{order.matrix.sum()} of {math.comb(len(order.labels), 2)} pairs are ordered"


def range_texts(ranges: Array) -> list[str]:
    """For each row of (m, 2) positions, a text such as "2 to 4", or just "2"."""
    texts = []
    for best, worst in ranges.tolist():
        if best == worst:
            texts.append(f"{best}")
        else:
            texts.append(f"{best} to {worst}")
    return texts
