"""Orders and pairs that users write as lists of labels, and the column that each label gets."""

import math
from collections.abc import Hashable, Iterable
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._data.validation import (
    RowError,
    check_labels,
)

# Inside an order, an entry of one of these types holds several tied labels.
_TIE_TYPES = set | frozenset | list | tuple | np.ndarray


def as_buckets(order: Any, row: int) -> list[list[Hashable]]:
    """A user's order as buckets of tied labels, best first. Errors name its `row`."""
    if isinstance(order, str):
        return _parse_order(order, row)
    if not isinstance(order, Iterable) or isinstance(order, set | frozenset):
        raise ValueError(f"orders: row {row} must be a sequence of labels, got {order!r}.")
    buckets = []
    for entry in order:
        if isinstance(entry, _TIE_TYPES):
            buckets.append(list(entry))
        else:
            buckets.append([entry])
    return buckets


def _parse_order(text: str, row: int) -> list[list[Hashable]]:
    """The buckets of a text such as "a > b = c"."""
    if not text.strip():
        return []
    buckets = []
    for tie in text.split(">"):
        bucket: list[Hashable] = [name.strip() for name in tie.split("=")]
        if "" in bucket:
            raise RowError("orders", row, f"has an empty label in {text!r}.")
        buckets.append(bucket)
    return buckets


def ranks_by_column(
    buckets: list[list[Hashable]], column_of: dict[Hashable, int], row: int
) -> dict[int, int]:
    """The rank of each label that an order lists: 1 more than the number of labels ahead of it."""
    ranks: dict[int, int] = {}
    for bucket in buckets:
        rank = len(ranks) + 1
        for label in bucket:
            column = column_of[label]
            if column in ranks:
                raise RowError("orders", row, f"repeats the label {str(label)!r}.")
            ranks[column] = rank
    return ranks


def label_columns(
    rows: list[list[Any]], labels: Iterable[Hashable] | None, name: str
) -> dict[Hashable, int]:
    """The column of each label: as in `labels`, or else sorted. No row may hold another label.

    Each row is a list of buckets, or of (winner, loser) pairs. Errors call the rows `name`.
    """
    if labels is None:
        every_mention = chain.from_iterable(chain.from_iterable(rows))
        distinct = dict.fromkeys(every_mention)
        labels = sorted_if_possible([label for label in distinct if not _is_padding(label)])
    column_of = numbered(list(labels))
    for k, row in enumerate(rows):
        for label in chain.from_iterable(row):
            if label in column_of:
                continue
            if _is_padding(label):
                raise ValueError(
                    f"{name}: row {k} is padded with {label}. Leave unranked labels out: "
                    "rows may differ in length."
                )
            raise RowError(name, k, f"has the unknown label {str(label)!r}.")
    return column_of


def numbered(labels: list[Hashable]) -> dict[Hashable, int]:
    """Each label's place in the list, which may not repeat any."""
    return {label: j for j, label in enumerate(check_labels(labels, len(labels)))}


def sorted_if_possible(labels: Iterable[Any]) -> list[Any]:
    """Sorted if they can be compared, and else as they come."""
    try:
        return sorted(labels)
    except TypeError:
        return list(labels)


def _is_padding(label: Any) -> bool:
    """Whether this is what people fill a short row with: None, NA, NaN, or -1 and below."""
    if label is None or label is pd.NA:
        return True
    if not isinstance(label, Real):
        return False
    number = float(label)
    return math.isnan(number) or number <= -1
