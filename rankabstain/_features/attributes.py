"""Columns of X that describe a row and a label together, such as "price[bus]".

Such a column holds an *attribute*. A label whose attributes are all missing in a row is not *on
offer* there.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from rankabstain._features.table import CheckedTable
from rankabstain._types import Array, Labels

# A log-worth this far below all others is a chance of exactly 0.
_OUT_OF_REACH = 1000.0


def column_name(attribute: str, label: Hashable) -> str:
    """The name of the column that holds this attribute of this label."""
    return f"{attribute}[{label}]"


def readings_of(name: str) -> list[tuple[str, str]]:
    """Each (attribute, label) whose `column_name` this could be, the shortest attribute first.

    Both may have brackets of their own, so there is a reading for every opening bracket.
    """
    if not name.endswith("]"):
        return []
    cuts = [k for k, character in enumerate(name) if character == "[" and k > 0]
    return [(name[:cut], name[cut + 1 : -1]) for cut in cuts]


def owners_among(
    labels: Sequence[Any], old_labels: Sequence[Any], old_owners: Sequence[Any]
) -> list[Any]:
    """Which of the `labels` have an attribute that the `old_owners` among the `old_labels` had.

    A label keeps what it had. A new one gets the attributes that several labels shared.
    """
    had_it = dict.fromkeys(map(str, old_labels), False) | dict.fromkeys(map(str, old_owners), True)
    is_shared = len(old_owners) > 1
    return [label for label in labels if had_it.get(str(label), is_shared)]


def attribute_columns(names: Sequence[Hashable] | None, labels: Labels) -> dict[str, Array]:
    """For each attribute, the position (m,) of every label's column; -1 where there is none."""
    place_of_label = {str(label): j for j, label in enumerate(labels)}
    found: dict[str, Array] = {}
    strays = {}
    for position, name in enumerate(names or ()):
        if not isinstance(name, str):
            continue
        readings = readings_of(name)
        fitting = [reading for reading in readings if reading[1] in place_of_label]
        if fitting:
            attribute, label = fitting[0]
            columns = found.setdefault(attribute, np.full(len(labels), -1))
            columns[place_of_label[label]] = position
        elif readings:
            strays[name] = readings[0][0]

    # A single "weight[kg]" is a plain column. Beside others of its name, it has a mistyped label.
    counts = Counter(strays.values())
    for name, attribute in strays.items():
        if attribute in found or counts[attribute] > 1:
            raise ValueError(
                f"X: column {name!r} looks like an attribute, but Y has no label "
                f"{name[len(attribute) + 1 : -1]!r}. Name the columns of Y after the labels, or "
                "rename or drop this column."
            )
    return found


def on_offer(table: CheckedTable, labels: Labels) -> Array:
    """Boolean (n, m): the label has some attribute in this row, or has no such columns at all."""
    attributes = attribute_columns(table.names, labels)
    if not attributes or not table.gaps().any():
        return np.ones((len(table), len(labels)), bool)
    is_filled = ~table.gaps()
    has_value = np.zeros((len(table), len(labels)), bool)
    has_column = np.zeros(len(labels), bool)
    for columns in attributes.values():
        has_value |= is_filled[:, columns] & (columns >= 0)
        has_column |= columns >= 0
    return has_value | ~has_column


def absent_last(log_worths: Array, offered: Array) -> Array:
    """The (n, m) log-worths, with the labels that are not on offer far below the others."""
    lowest = np.where(offered, log_worths, np.inf).min(axis=1, keepdims=True)
    return np.where(offered, log_worths, lowest - _OUT_OF_REACH)


def old_places(old: Labels, new: Labels) -> Array:
    """(new,): each label's place among the old ones, or else -1. Labels match as their texts do."""
    place_of = {str(label): j for j, label in enumerate(old)}
    return np.array([place_of.get(str(label), -1) for label in new])
