"""How much a forest's votes are smoothed, chosen out of bag."""

from functools import lru_cache
from typing import NamedTuple, Self

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._record import Fields, Record
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Features
from rankabstain.distributions import _LocalModel
from rankabstain.rankers._forest._trees import Forest
from rankabstain.rankers._saved_votes import restore_prior
from rankabstain.rankers._tuning import ScoredRows, descend, rows_to_score

# The leaf sizes that are tried. Smaller steps would hardly change the loss.
_LEAF_SIZES = (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233)
# Averaging over trees smooths already, so the usual prior is weak.
DEFAULT_PRIOR = 0.1
# The multiples of it that are tried, for noisy rankings.
_PRIOR_FACTORS = (1, 3, 9, 27, 81, 243, 729, 2187)
# The votes of this many sizes are kept, since each step of the search compares as many.
_SIZES_KEPT = 5


class Smoothing(NamedTuple):
    """The fewest rows in a node that a query enters, and the weight of the local model's prior."""

    leaf_size: int
    prior: float

    def export(self) -> Fields:
        """The saved fields."""
        return {"leaf_size": int(self.leaf_size), "prior": self.prior}

    @classmethod
    def restore(cls, record: Record) -> Self:
        """The smoothing that `export` wrote."""
        return cls(record.count("leaf_size"), restore_prior(record))


def choose_smoothing(
    forest: Forest,
    model: _LocalModel,
    X: Features,
    targets: Targets,
    fixed_prior: float | None,
    n_jobs: int | None,
) -> Smoothing:
    """The leaf size with the least Brier score out of bag, and the prior too unless it is fixed."""
    cells_per_row = max(targets.m**2, X.shape[1])
    scored = ScoredRows(targets, forest.weights, rows_to_score(targets), cells_per_row, n_jobs)
    in_bag = forest.in_bag()

    @lru_cache(maxsize=_SIZES_KEPT)
    def votes_by_chunk(leaf_size: int) -> list[Votes]:
        def votes_for(rows: Array) -> Votes:
            return forest.votes(X[rows], [leaf_size], skip=in_bag[rows])

        return thread_map(votes_for, scored.chunks, n_jobs)

    def loss(leaf_size: int, prior: float) -> float:
        votes = votes_by_chunk(leaf_size)
        return scored.loss(model, lambda chunk: votes[chunk], prior)

    leaf_sizes = [size for size in _LEAF_SIZES if size <= len(targets)]
    if fixed_prior is None:
        priors = [DEFAULT_PRIOR * factor for factor in _PRIOR_FACTORS]
    else:
        priors = [float(fixed_prior)]
    return Smoothing(*descend(loss, leaf_sizes, priors, (leaf_sizes[0], priors[0])))
