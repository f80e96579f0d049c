"""Penalised maximum likelihood for Plackett-Luce."""

import warnings

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.exceptions import ConvergenceWarning

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._types import Array
from rankabstain.distributions.plackett_luce._batch import maximise
from rankabstain.distributions.plackett_luce._likelihood import merge_close
from rankabstain.distributions.plackett_luce._untied import untied_spans


class Fitter:
    """Fits log-worths to weighted sets of these rows."""

    def __init__(self, targets: Targets) -> None:
        self._chains, self._spans = targets.chains, untied_spans(targets.chains)

    def log_worths(self, votes: Votes, center: Array, prior: float, tolerance: float) -> Array:
        """(sets, m), each drawn toward `center`, after a last step below `tolerance`."""
        u, unfinished = maximise(self._chains, self._spans, votes, center, prior, tolerance)
        if unfinished:
            message = (
                f"{unfinished} Plackett-Luce fits did not converge; a larger prior would help."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        merge_close(u, 1e-10)
        return u


def require_mle(targets: Targets, votes: Votes) -> None:
    """Explain why the unpenalised likelihood has no maximum, if it has none."""
    beats = (targets.wins(votes) + targets.draws(votes))[0] > 0
    if (beats | np.eye(targets.m, dtype=bool)).all():
        return
    if targets.ranked and np.diff(targets.chains.start).max() > 2:
        # Efron's rule bounds the gap between tied labels, unless they are last.
        ranks = targets.values[votes.rows]
        ahead = ranks < np.nanmax(ranks, axis=1, keepdims=True, initial=-np.inf)
        for j in range(targets.m):
            beats[j] |= ((ranks == ranks[:, [j]]) & ahead).any(axis=0)
    if connected_components(beats, connection="strong")[0] > 1:
        causes = " and ".join(
            f"the labels {[targets.labels[j] for j in np.flatnonzero(marked)]} {fate} the others"
            for marked, fate in _outsiders(beats)
            if marked.any()
        )
        raise ValueError(
            f"The maximum likelihood estimate does not exist: in Y, {causes}, so the comparisons "
            "are not strongly connected. Use prior > 0."
        )


def _outsiders(beats: Array) -> list[tuple[Array, str]]:
    """The labels that keep the wins from forming one circle, as masks (m,) with the reason."""
    count, part = connected_components(beats, connection="weak")
    if count > 1:
        return [(part != np.bincount(part).argmax(), "are never compared with")]
    part = connected_components(beats, connection="strong")[1]
    sizes, across = np.bincount(part), beats & (part[:, None] != part)
    # The largest circle is taken to be in order, unless every label stands alone.
    apart = (part != sizes.argmax()) | (sizes.max() == 1)
    return [
        (apart & ~np.isin(part, part[across.any(axis=0)]), "never lose to"),
        (apart & ~np.isin(part, part[across.any(axis=1)]), "never win against"),
    ]
