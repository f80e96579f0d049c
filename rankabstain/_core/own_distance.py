"""A user's function of two rankings, checked and tabulated."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from rankabstain._core.permutations import all_permutations, numbers
from rankabstain._types import Array

DistanceFunction: TypeAlias = Callable[[Array, Array], Any]

# The function is called once for each ranking, which is 362,880 times here.
MOST_LABELS = 9
_CHECKED_PAIRS = 200


def name_of(function: DistanceFunction) -> str:
    return getattr(function, "__name__", type(function).__name__)


def measure(function: DistanceFunction, a: Array, b: Array) -> float:
    """Call the function on two arrays of positions, as ranks from 1."""
    a, b = a + np.int64(1), b + np.int64(1)
    value = function(a, b)
    try:
        if 0 <= (number := float(value)) < math.inf:
            return number
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"distance must return a finite number >= 0, but {name_of(function)} gives {value!r} for "
        f"{a.tolist()} and {b.tolist()}."
    )


def tabulate(function: DistanceFunction, m: int) -> Array:
    """(m!,): the distance of each of `all_permutations` from the first.

    One table serves every centre only if the order of the labels' columns does not matter.
    """
    name = name_of(function)
    if m > MOST_LABELS:
        raise ValueError(
            f"A function as distance ({name}) takes at most {MOST_LABELS} labels, since it is "
            f"called for every ranking; got {m}."
        )
    rankings, rng = all_permutations(m), np.random.default_rng(0)
    table = np.array([measure(function, ranking, rankings[0]) for ranking in rankings])
    if table[0] or not table[1:].all():
        k = 0 if table[0] else 1 + table[1:].argmin()
        raise ValueError(
            f"distance must be 0 for equal rankings and for no others, but {name} gives "
            f"{table[k]:g} for {(rankings[k] + 1).tolist()} and {(rankings[0] + 1).tolist()}."
        )
    first, second = rankings[rng.integers(len(rankings), size=(2, _CHECKED_PAIRS))].astype(np.int64)
    for a, b, expected in zip(first, second, table[numbers(first, second.argsort())], strict=True):
        there, back = measure(function, a, b), measure(function, b, a)
        if not (math.isclose(there, back) and math.isclose(there, expected)):
            rule = (
                "the same whichever column a label has"
                if math.isclose(there, back)
                else "symmetric"
            )
            raise ValueError(
                f"distance must be {rule}, but {name} is not for {(a + 1).tolist()} and "
                f"{(b + 1).tolist()}. Its arguments give each label's rank; they list no labels."
            )
    return table
