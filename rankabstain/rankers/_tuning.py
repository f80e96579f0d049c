"""The choice of a neighbourhood's size and of its prior, by the loss on held-out rows."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from rankabstain._data.targets import Targets

# About this many known pairs are scored, which settles the choice on any data.
_PAIRS_SCORED = 40_000


def rows_to_score(targets: Targets) -> int:
    """How many rows are enough to compare two settings."""
    n = len(targets)
    known = targets.pairs(slice(None, None, 1 + n // 200)).sum(axis=(1, 2)).mean()
    return min(n, int(np.clip(_PAIRS_SCORED / max(known, 1), 100, 4000)))


def descend(
    loss: Callable[[int, float], float],
    sizes: Sequence[int],
    priors: Sequence[float],
    start: tuple[int, float],
) -> tuple[int, float]:
    """Walk over the grid of sizes and priors from `start`, until no step lowers the loss."""

    @cache
    def loss_at(cell: tuple[int, int]) -> float:
        return loss(sizes[cell[0]], priors[cell[1]])

    best, previous = (sizes.index(start[0]), priors.index(start[1])), None
    while best != previous:
        previous, (a, b) = best, best
        steps = [(a, b), (a - 1, b), (a + 1, b), (a, b - 1), (a, b + 1), (a - 2, b), (a + 2, b)]
        inside = [(a, b) for a, b in steps if 0 <= a < len(sizes) and 0 <= b < len(priors)]
        best = min(inside, key=loss_at)
    return sizes[best[0]], priors[best[1]]
