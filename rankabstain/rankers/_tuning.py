"""The searches by which rankers choose their own settings, by the loss on held-out rows."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._relations.scoring import squared_error
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.progress import Task, counted, steps
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array
from rankabstain.distributions import _LocalModel

# About this many known pairs are scored, which settles the choice on any data.
_PAIRS_SCORED = 40_000
# The pairs of one row depend on each other, so even rows with many labels must be this many.
FEWEST_ROWS_SCORED = 100
# Each row costs a search, however few pairs it has.
_MOST_ROWS_SCORED = 4000
# This many rows are enough to estimate how many pairs a row knows.
_ROWS_INSPECTED = 200
# Small enough to keep two threads busy on a few hundred rows.
_ROWS_PER_CHUNK = 256
# The steps of `descend`, as places in the lists of sizes and of priors. Staying comes first, so it
# wins a draw. A step may also skip a size, to get past a bump in the loss.
_STEPS = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-2, 0), (2, 0))
# The search for a penalty goes on until it is at least this many times weaker than the best one.
_WEAKER = 5
# It seldom tries fewer penalties than this, which a forecast of its time counts on.
_FEW_PENALTIES = 8


def rows_to_score(targets: Targets) -> int:
    """How many rows are enough to compare two settings."""
    n = len(targets)
    inspected = slice(None, None, 1 + n // _ROWS_INSPECTED)
    pairs_per_row = targets.pairs(inspected).sum(axis=(1, 2)).mean()
    enough = _PAIRS_SCORED / max(pairs_per_row, 1)
    return min(n, int(np.clip(enough, FEWEST_ROWS_SCORED, _MOST_ROWS_SCORED)))


def evenly_spaced(count: int, n: int) -> Array:
    """`count` of the row numbers below n, at even distances."""
    return np.arange(count) * n // count


class ScoredRows:
    """The `count` training rows on which settings are compared.

    Attributes
    ----------
    chunks : list of ndarray
        The numbers of the rows, a chunk at a time.
    """

    def __init__(
        self, targets: Targets, weights: Array, count: int, cells_per_row: int, n_jobs: int | None
    ) -> None:
        self._targets = targets
        self._weights = weights
        self._n_jobs = n_jobs
        rows = evenly_spaced(count, len(targets))
        self.chunks = [rows[chunk] for chunk in chunks(count, cells_per_row, _ROWS_PER_CHUNK)]

    def loss(self, model: _LocalModel, votes_for: Callable[[int], Votes], prior: float) -> float:
        """The model's summed squared error, if ``votes_for(k)`` are the votes for chunk k."""

        def loss_of_chunk(k: int) -> float:
            values = model.pairwise(votes_for(k), prior)
            return squared_error(values, self._targets, self.chunks[k], self._weights)

        return sum(thread_map(loss_of_chunk, range(len(self.chunks)), self._n_jobs))


def descend(
    loss: Callable[[int, float], float],
    sizes: Sequence[int],
    priors: Sequence[float],
    start: tuple[int, float],
) -> tuple[int, float]:
    """Walk over the sizes and priors from the pair `start`, until no step lowers the loss.

    A size says how many rows vote: it is a number of neighbours, or the size of a leaf.
    """
    with Task("settings", alike=len(_STEPS)) as task:
        return _descend(counted(loss, task), sizes, priors, start)


def _descend(
    loss: Callable[[int, float], float],
    sizes: Sequence[int],
    priors: Sequence[float],
    start: tuple[int, float],
) -> tuple[int, float]:
    @cache
    def loss_at(places: tuple[int, int]) -> float:
        size_place, prior_place = places
        return loss(sizes[size_place], priors[prior_place])

    size_place = sizes.index(start[0])
    prior_place = priors.index(start[1])
    while True:
        within_reach = [
            (size_place + size_step, prior_place + prior_step)
            for size_step, prior_step in _STEPS
            if 0 <= size_place + size_step < len(sizes)
            and 0 <= prior_place + prior_step < len(priors)
        ]
        best = min(within_reach, key=loss_at)
        if best == (size_place, prior_place):
            return sizes[size_place], priors[prior_place]
        size_place, prior_place = best


def weaken_penalty(
    loss: Callable[[float], float], penalties: Array, clearly_worse: float
) -> tuple[float, float]:
    """The best of the `penalties`, and its loss.

    They are tried strongest first, so that each fit can start from the last one's solution. The
    search ends well past the best penalty, once the loss is `clearly_worse` times the least one.
    """
    best = float(penalties[0])
    least_loss = np.inf
    for penalty in steps(penalties.tolist(), "penalties", alike=_FEW_PENALTIES, ends_early=True):
        new_loss = loss(penalty)
        if new_loss < least_loss:
            best = penalty
            least_loss = new_loss
        elif penalty < best / _WEAKER and new_loss > least_loss * clearly_worse:
            break
    return best, least_loss
