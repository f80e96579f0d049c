"""The complete ranking that stands for a relation."""

import numpy as np

from rankabstain._core.closure import close
from rankabstain._core.kemeny import kemeny
from rankabstain._core.relations import Given, Relations
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array


def ranks_from(relations: Relations, n_jobs: int | None = None) -> Array:
    """Complete rankings (n, m): a model's own, or else the best fit to the relation."""
    if (ranks := relations._own_rankings()) is not None:
        return ranks
    return np.vstack(
        thread_map(lambda rows: rank_by(relations._block(rows)), relations._chunks(), n_jobs)
    )


def rank_by(values: Array) -> Array:
    """The ranking of greatest expected agreement among those that keep the fullest order."""
    values, asserted = Given(values, "P")._block(slice(None)), np.empty(values.shape, bool)
    close(values, np.zeros(len(values)), asserted)
    # An asserted pair outweighs all the values together, so the search never reverses it.
    order = kemeny(values + asserted * values[0].size).order
    return np.argsort(order, axis=1) + 1
