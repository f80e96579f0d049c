"""Why the open pairs of an order are open."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rankabstain._data.cells import quoted
from rankabstain._types import Array, Table
from rankabstain.abstention import BaggingRanker
from rankabstain.orders import PartialOrder

_REASONS = ("tie", "conflict", "ignorance")


def reasons(bag: BaggingRanker, X: Table, ties: bool) -> Iterator[Array]:
    """For each row, (3, m, m): the chance of a tie, and conflict and ignorance of the rest."""
    structure = bag.predict_structure(X)
    tie = np.zeros(structure.weak.shape)
    if ties:
        mean = bag._mean(X)._dense()
        tie = (1 - (mean + mean.swapaxes(1, 2))).clip(min=0)
        # Where nothing is known, a third for the tie is only a placeholder.
        tie[structure.ignorance == 1] = 0
    for own, conflict, ignorance in zip(tie, structure.conflict, structure.ignorance, strict=True):
        yield np.array([own, (1 - own) * conflict, (1 - own) * ignorance])


def why_open(order: PartialOrder, shares: Array, form: str) -> dict[str, Any]:
    """Each open pair with the largest of its three `shares`. JSON also gets their values."""
    pairs, labels = np.argwhere(np.triu(~(order.matrix | order.matrix.T), 1)), order.labels
    why = [
        {
            "labels": [labels[i], labels[j]],
            "reason": _REASONS[shares[:, i, j].argmax()],
            **dict(zip(_REASONS, shares[:, i, j].tolist(), strict=True)),
        }
        for i, j in pairs
    ]
    if form == "jsonl":
        return {"why_open": why}
    names = [quoted(label, also="?:") for label in labels]
    listed = (
        f"{names[i]} ? {names[j]}: {w['reason']}" for (i, j), w in zip(pairs, why, strict=True)
    )
    return {"why_open": ", ".join(listed)}
