"""An order as text: exactly, as chains, or for people. This module does not load matplotlib."""

import math
from collections.abc import Iterable

import numpy as np

from rankabstain._data.cells import quoted
from rankabstain._drawing.order import FEW_LABELS, Order, best_first, count_of_pairs, range_texts
from rankabstain._types import Array

# This goes with any table of positions, which says less than the order does.
ABOUT_OVERLAP = "Two labels may be ordered even if their ranges overlap."
# Chains that hold more names than this are harder to read than a table.
_MOST_NAMES_IN_CHAINS = 30
# A longer list of labels shows only its two ends, as a long data frame does.
_MOST_LISTED = 60
_LISTED_AT_EACH_END = 15
# One line has room for about this many labels.
_MOST_IN_A_LINE = 5


def exact(order: Order) -> str:
    """Chains from which every asserted pair follows, and then the labels that are in none."""
    return _chains_and_rest(order, _names(order, np.flatnonzero(~_is_compared(order))))


def legible(order: Order) -> str:
    """The chains if they are easy to read, and otherwise a table of positions."""
    if not has_legible_chains(order):
        return _table_of_positions(order)
    unordered = _names(order, np.flatnonzero(~_is_compared(order)))
    return _chains_and_rest(order, _abridged(unordered))


def one_line(order: Order) -> str:
    """The chains of a few labels. Of more, how much is asserted and which may be best."""
    if len(order.labels) <= FEW_LABELS:
        return exact(order)
    names = _names(order, np.flatnonzero(~order.matrix.any(axis=0)))
    text = f"{count_of_pairs(order)}; may be best: {', '.join(names[:_MOST_IN_A_LINE])}"
    if len(names) > _MOST_IN_A_LINE:
        text += f" and {len(names) - _MOST_IN_A_LINE} more"
    return text


def has_legible_chains(order: Order) -> bool:
    """Whether the order has few labels, or short chains, or is one chain of all its labels."""
    m = len(order.labels)
    if m <= FEW_LABELS or order.matrix.sum() == math.comb(m, 2):
        return True
    # The chains of a large order are slow to find, and they name every label that is compared.
    if _is_compared(order).sum() > _MOST_NAMES_IN_CHAINS:
        return False
    return sum(map(len, _paths(order))) <= _MOST_NAMES_IN_CHAINS


def _is_compared(order: Order) -> Array:
    """Boolean (m,): the labels of which something is asserted."""
    return np.logical_or(order.matrix.any(axis=0), order.matrix.any(axis=1))


def _names(order: Order, columns: Iterable[int]) -> list[str]:
    return [quoted(order.labels[j]) for j in columns]


def _chains_and_rest(order: Order, unordered: list[str]) -> str:
    sections = []
    chains = [" > ".join(_names(order, path)) for path in _paths(order)]
    if chains:
        sections.append(", ".join(chains))
    if unordered:
        sections.append("unordered: " + ", ".join(unordered))
    return "; ".join(sections)


def _paths(order: Order) -> list[list[int]]:
    """Paths down the Hasse diagram that together use each of its edges once."""
    unused = order._covers()
    paths = []
    # Starting as high as possible gives few and long paths.
    for start in np.argsort(order.matrix.sum(axis=0), kind="stable").tolist():
        while unused[start].any():
            label = start
            path = [label]
            while unused[label].any():
                lower = int(unused[label].argmax())
                unused[label, lower] = False
                path.append(lower)
                label = lower
            paths.append(path)
    return paths


def _table_of_positions(order: Order) -> str:
    """A line for each label, best first, with the positions that it can still take."""
    sequence = best_first(order)
    ranges = range_texts(order.position_ranges()[sequence])
    width = max(map(len, ranges))
    rows = []
    for positions, name in zip(ranges, _names(order, sequence), strict=True):
        rows.append(f"{positions:>{width}}  {name}")
    lines = [f"{count_of_pairs(order)}. Possible positions:"]
    lines += [f"  {row}" for row in _abridged(rows)]
    lines.append(ABOUT_OVERLAP)
    return "\n".join(lines)


def _abridged(entries: list[str]) -> list[str]:
    """All the entries, one for each label, or else the two ends and a count of the others."""
    if len(entries) <= _MOST_LISTED:
        return entries
    gap = f"... {len(entries) - 2 * _LISTED_AT_EACH_END} more labels ..."
    return [*entries[:_LISTED_AT_EACH_END], gap, *entries[-_LISTED_AT_EACH_END:]]
