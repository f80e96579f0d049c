"""How much a forest's votes are smoothed, chosen out of bag."""

from functools import lru_cache

import numpy as np

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._record import Record
from rankabstain._relations.scoring import squared_error
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Features
from rankabstain.distributions import _LocalModel
from rankabstain.rankers._forest._trees import Forest
from rankabstain.rankers._saved_votes import WIDEST
from rankabstain.rankers._tuning import descend, rows_to_score

_LEAF_SIZES = (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233)
DEFAULT_PRIOR = 0.1
_PRIOR_FACTORS = (1, 3, 9, 27, 81, 243, 729, 2187)


def choose_smoothing(
    forest: Forest,
    model: _LocalModel,
    X: Features,
    targets: Targets,
    prior: float | None,
    n_jobs: int | None,
) -> tuple[int, float]:
    """The leaf size with the least Brier score, and likewise the prior unless it is given."""
    n, count, in_bag = len(targets), rows_to_score(targets), forest.in_bag()
    sample = np.arange(count) * n // count
    parts = [sample[k] for k in chunks(count, max(targets.m**2, X.shape[1]), 256)]

    @lru_cache(maxsize=5)
    def votes(size: int) -> list[Votes]:
        return thread_map(lambda rows: forest.votes(X[rows], size, in_bag[rows]), parts, n_jobs)

    def loss(size: int, prior: float) -> float:
        def part(item: tuple[Array, Votes]) -> float:
            rows, own = item
            return squared_error(model.pairwise(own, prior), targets, rows, forest.weights)

        return sum(thread_map(part, list(zip(parts, votes(size), strict=True)), n_jobs))

    priors = [DEFAULT_PRIOR * f for f in _PRIOR_FACTORS] if prior is None else [float(prior)]
    return descend(loss, [size for size in _LEAF_SIZES if size <= n], priors, (1, priors[0]))


def read_smoothing(record: Record) -> tuple[int, float]:
    return record.count("leaf_size"), record.number("prior", 1 / WIDEST, WIDEST)
