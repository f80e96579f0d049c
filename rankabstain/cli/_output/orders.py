"""The fields that describe an order: what it asserts, and what is known of its open pairs.

`table_format` is "jsonl", whose fields may hold lists and objects, or "csv", which gets text.
"""

import math
import textwrap
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from rankabstain._data.cells import quoted
from rankabstain._relations.batches import Given
from rankabstain._types import Array
from rankabstain.cli._output.results import Row, in_one_cell
from rankabstain.orders import PartialOrder

# Why a pair may be open, in the order in which `reason_fields` gets their shares.
_REASONS = ("tie", "conflict", "ignorance")
# Nobody reads a list of more characters on a console or in a caption.
_LONGEST_LIST = 800


def order_among(order: PartialOrder, offered: Array) -> PartialOrder:
    """The order of only those labels that a boolean (m,) marks."""
    if offered.all():
        return order
    pairs = np.ix_(offered, offered)
    labels = tuple(compress(order.labels, offered))
    values = None
    if len(labels) > 1 and order._source is not None:
        values = Given(order._values()[pairs], "P")
    return PartialOrder._trusted(order.matrix[pairs], labels, order.threshold, values, 0)


def order_fields(order: PartialOrder, table_format: str) -> Row:
    """What is asserted. JSON also gets each pair."""
    n_pairs = math.comb(len(order.labels), 2)
    # With a single label on offer, nothing is left open.
    completeness = len(order.pairs()) / n_pairs if n_pairs else 1.0
    fields = {
        "order": order.to_string(),
        "may_be_best": order.maximal(),
        "completeness": completeness,
        "threshold": order.threshold,
    }
    if table_format == "jsonl":
        edges = order.to_networkx(reduce=False).edges(data=True)
        fields["pairs"] = [
            {"better": better, "worse": worse, **attributes} for better, worse, attributes in edges
        ]
        fields["open"] = order.incomparable()
    return fields


def row_text(row: Row, order: PartialOrder) -> str:
    """A row of results for people: a line for each field, and last the order as it prints."""
    lines = []
    for name, value in row.items():
        if isinstance(value, float):
            lines.append(f"{name}: {value:.6g}")
        elif name != "order":
            lines.append(f"{name}: {clipped(str(in_one_cell(value)))}")
    return "\n".join([*lines, f"order: {order}"])


def clipped(listing: str) -> str:
    """A list of labels or pairs, or only its start if it is too long to read."""
    if len(listing) <= _LONGEST_LIST:
        return listing
    return textwrap.shorten(listing, _LONGEST_LIST, placeholder=" ... (and more)")


def model_fields(summary: Any, labels: Sequence[Any], table_format: str) -> Row:
    """The numbers in a family's `summary` of a fitted model. CSV has a column for each label."""
    values = dict(zip(labels, summary.values.tolist(), strict=True))
    fields = dict(summary.extras)
    if table_format == "jsonl":
        fields[summary.column] = values
    else:
        for label, value in values.items():
            fields[f"{summary.column} {label}"] = value
    return fields


def tie_fields(order: PartialOrder, table_format: str, tie_chance: Array | None = None) -> Row:
    """The open pairs, as probably equal or as unsure.

    A tie must be as probable as an asserted pair, and in any case more probable than not.
    `tie_chance`, of shape (m, m), is by default what a pair's two values leave to 1.
    """
    if len(order.labels) == 1:
        tie_chance = np.zeros((1, 1))
    elif tie_chance is None:
        values = order._values()
        tie_chance = 1 - (values + values.T)
    is_open = _open_pairs(order)
    is_equal = is_open & (tie_chance > max(order.threshold, 0.5))
    unsure_pairs = np.argwhere(is_open & ~is_equal)

    labels = order.labels
    if table_format == "jsonl":
        return {
            "probably_equal": [
                {"labels": [labels[i], labels[j]], "value": float(tie_chance[i, j])}
                for i, j in np.argwhere(is_equal)
            ],
            "unsure": [[labels[i], labels[j]] for i, j in unsure_pairs],
        }
    names = [quoted(label, also="=?") for label in labels]
    equalities = []
    for members in _equal_sets(is_equal):
        equalities.append(" = ".join(names[k] for k in members))
    return {
        "probably_equal": ", ".join(equalities),
        "unsure": ", ".join(f"{names[i]} ? {names[j]}" for i, j in unsure_pairs),
    }


def reason_fields(order: PartialOrder, table_format: str, shares: Array) -> Row:
    """Each open pair with its main reason. JSON also gets the shares.

    `shares`, of shape (3, m, m), holds each pair's shares of tie, conflict and ignorance.
    """
    labels = order.labels
    names = [quoted(label, also="?:") for label in labels]
    objects = []
    texts = []
    for i, j in np.argwhere(_open_pairs(order)):
        reason = _REASONS[shares[:, i, j].argmax()]
        share_by_reason = dict(zip(_REASONS, shares[:, i, j].tolist(), strict=True))
        objects.append({"labels": [labels[i], labels[j]], "reason": reason, **share_by_reason})
        texts.append(f"{names[i]} ? {names[j]}: {reason}")
    if table_format == "jsonl":
        return {"why_open": objects}
    return {"why_open": ", ".join(texts)}


def _open_pairs(order: PartialOrder) -> Array:
    """Boolean (m, m): the pairs i < j of which the order asserts nothing."""
    is_asserted = order.matrix | order.matrix.T
    return np.triu(~is_asserted, 1)


def _equal_sets(is_equal: Array) -> list[Array]:
    """The pairs i < j that a boolean (m, m) marks, each as an array of its labels' positions.

    Connected labels stand as one set only if all their pairs are marked, because "a = b = c"
    also says that a equals c.
    """
    count, component_of = connected_components(is_equal, directed=False)
    sets = []
    for component in range(count):
        members = np.flatnonzero(component_of == component)
        pairs = members[np.argwhere(is_equal[np.ix_(members, members)])]
        if len(members) > 1 and len(pairs) == math.comb(len(members), 2):
            sets.append(members)
        else:
            sets.extend(pairs)
    return sets
