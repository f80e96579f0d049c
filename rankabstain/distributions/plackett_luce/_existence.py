"""Whether Plackett-Luce's likelihood has a maximum without a prior, and why not.

It has one if a sequence of wins leads from every label to every other, that is, if the graph of
wins is strongly connected. Otherwise some gap between log-worths could grow for ever.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._types import Array


def require_mle(targets: Targets, votes: Votes) -> None:
    """Explain why one set of votes has no maximum likelihood estimate, if it has none."""
    beats = (targets.wins(votes) + targets.draws(votes))[0] > 0
    if (beats | np.eye(targets.m, dtype=bool)).all():
        return
    if targets.ranked and np.diff(targets.chains.start).max() > 2:
        beats |= _tied_ahead_of_others(targets.values[votes.rows])
    n_components, _ = connected_components(beats, connection="strong")
    if n_components == 1:
        return

    causes = []
    for is_outsider, fate in _outsiders(beats):
        if is_outsider.any():
            names = [targets.labels[j] for j in np.flatnonzero(is_outsider)]
            causes.append(f"the labels {names} {fate} the others")
    raise ValueError(
        f"The maximum likelihood estimate does not exist: in Y, {' and '.join(causes)}, so the "
        "comparisons are not strongly connected. Use prior > 0."
    )


def _tied_ahead_of_others(ranks: Array) -> Array:
    """Boolean (m, m): some row of the (n, m) ranks ties the two labels, and not for last place.

    Efron's rule bounds the gap between such labels, as if each had beaten the other.
    """
    m = ranks.shape[1]
    not_last = ranks < np.nanmax(ranks, axis=1, keepdims=True, initial=-np.inf)
    tied = np.empty((m, m), bool)
    for j in range(m):
        tied[j] = ((ranks == ranks[:, [j]]) & not_last).any(axis=0)
    return tied


def _outsiders(beats: Array) -> list[tuple[Array, str]]:
    """The labels that keep the wins from being strongly connected, as (m,) masks with reasons."""
    n_components, component = connected_components(beats, connection="weak")
    if n_components > 1:
        largest = np.bincount(component).argmax()
        return [(component != largest, "are never compared with")]

    _, component = connected_components(beats, connection="strong")
    sizes = np.bincount(component)
    # The largest component is not blamed, unless every label stands alone.
    blamed = (component != sizes.argmax()) | (sizes.max() == 1)
    beats_across = beats & (component[:, None] != component)
    component_loses = np.isin(component, component[beats_across.any(axis=0)])
    component_wins = np.isin(component, component[beats_across.any(axis=1)])
    return [
        (blamed & ~component_loses, "never lose to"),
        (blamed & ~component_wins, "never win against"),
    ]
