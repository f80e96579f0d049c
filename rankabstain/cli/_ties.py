"""What the command line says about ties."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from rankabstain._data.cells import quoted
from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._types import Array
from rankabstain.orders import PartialOrder

# With this share of the observed pairs tied, how ties are read changes the results noticeably.
_MANY = 0.1


def advice(targets: Targets, weights: Array | None) -> str | None:
    """What the two readings mean, if there are many ties."""
    targets = targets.reading("equal")
    everyone = Votes.pooled(np.ones(len(targets)) if weights is None else weights)
    tied, ordered = targets.draws(everyone).sum() / 2, targets.wins(everyone).sum()
    if not tied or tied < _MANY * (tied + ordered):
        return None
    return (
        f"{tied / (tied + ordered):.0%} of the observed pairs are tied. They are left out, as "
        "pairs whose order is not known (--ties unknown). If a tie means that two labels are "
        "equally good, use --ties equal: ties then count as an outcome."
    )


def open_pairs(order: PartialOrder, form: str, chance: Array | None = None) -> dict[str, Any]:
    """The open pairs of an order, as probably equal or as unsure.

    A tie must be as probable as an asserted pair, and in any case more probable than not. Its
    `chance`, (m, m), is by default what the order's values leave.
    """
    if chance is None:
        chance = 1 - (order._values() + order._values().T)
    is_open = np.triu(~(order.matrix | order.matrix.T), 1)
    equal, labels = is_open & (chance > max(order.threshold, 0.5)), order.labels
    unsure = np.argwhere(is_open & ~equal)
    if form == "jsonl":
        return {
            "probably_equal": [
                {"labels": [labels[i], labels[j]], "value": float(chance[i, j])}
                for i, j in np.argwhere(equal)
            ],
            "unsure": [[labels[i], labels[j]] for i, j in unsure],
        }
    names = [quoted(label, also="=?") for label in labels]
    return {
        "probably_equal": ", ".join(" = ".join(names[k] for k in set_) for set_ in _cliques(equal)),
        "unsure": ", ".join(f"{names[i]} ? {names[j]}" for i, j in unsure),
    }


def _cliques(marked: Array) -> list[Array]:
    """The marked pairs i < j. Labels that are all paired with each other stand as one set."""
    count, part = connected_components(marked, directed=False)
    sets = []
    for members in (np.flatnonzero(part == k) for k in range(count)):
        pairs = members[np.argwhere(marked[np.ix_(members, members)])]
        complete = len(members) > 1 and 2 * len(pairs) == len(members) * (len(members) - 1)
        sets += [members] if complete else list(pairs)
    return sets
