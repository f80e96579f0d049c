"""The labels and pairs of which the training rows say nothing, or too little."""

import warnings

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._estimators.sample import Sample
from rankabstain._types import Array

# Three wins in three give a chance of 4/5 by Laplace's rule, which does not pass the usual
# threshold. A model that is tuned on the other labels takes such a label for certain.
_TOO_FEW = 3
# A label with less evidence than this gets a warning.
_FEW = 10
# A label is rare only beside this many times its evidence. In a small table all are alike.
_RARER = 10
# Among at least this many rows, none should hold this share of all the weight.
_MANY_ROWS = 30
_HEAVY_SHARE = 0.9
_MOST_NAMED = 5


def compared_pairs(targets: Targets) -> Array:
    """Boolean (m, m): some row has an outcome for the pair."""
    everyone = Votes.pooled(np.ones(len(targets)))
    outcomes = (targets.wins(everyone) + targets.draws(everyone))[0]
    return outcomes + outcomes.T > 0


def unknown_pairs(sample: Sample) -> Array | None:
    """Boolean (m, m): the pairs that must stay open. None if there are none.

    No chain of comparisons joins their labels, or one of those is seen in too few rows. The
    outermost fit warns of rare labels.
    """
    table, targets, weights, groups = sample
    warn = table.call.first_time("rare labels")
    if targets.ranked and len(targets.chains.items) == len(targets) * targets.m:
        return None
    part = np.zeros(targets.m, int)
    if not targets.ranked or np.diff(targets.chains.start).max() < targets.m:
        part = connected_components(compared_pairs(targets), directed=False)[1]
    # A ranker of costs has its own rule for a label that was seldom measured.
    if not targets.sizes_count:
        evidence = _evidence(targets, weights, groups)
        rare = _rare(evidence)
        if warn and rare.any():
            _warn_of_labels(targets, rare, "rows" if groups is None else "groups")
        alone = np.flatnonzero(rare & (evidence <= _TOO_FEW))
        part[alone] = targets.m + alone
    unknown = part[:, None] != part
    return unknown if unknown.any() else None


def _evidence(targets: Targets, weights: Array, groups: Array | None) -> Array:
    """(m,): in how many rows, or groups, each label is compared. A weight above 1 is a count."""
    units = np.arange(len(targets)) if groups is None else groups
    mean_weights = np.bincount(units, weights) / np.maximum(np.bincount(units), 1)
    cells = units[targets.chains.item_rows()], targets.chains.items
    # A label that is listed twice in one unit gets one entry.
    seen = sparse.csr_matrix((np.ones(len(cells[0]), bool), cells), (len(mean_weights), targets.m))
    return np.asarray(seen.T @ np.maximum(mean_weights, 1))


def _rare(evidence: Array) -> Array:
    seen = evidence > 0
    if not seen.any():
        return seen
    usual = np.quantile(evidence[seen], 0.5, method="higher")
    return seen & (evidence < _FEW) & (evidence * _RARER <= usual)


def _warn_of_labels(targets: Targets, rare: Array, unit: str) -> None:
    names = [repr(targets.labels[j]) for j in np.flatnonzero(rare)]
    listed = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        listed += f" and {len(names) - _MOST_NAMED} more"
    warnings.warn(
        f"Y: fewer than {_FEW} {unit} compare {listed}, so predictions for such a label may be far "
        f"too sure. With {_TOO_FEW} or fewer, its pairs get even chances and stay open.",
        stacklevel=5,
    )


def warn_of_heavy_row(sample: Sample) -> None:
    """Warn if one row outweighs all the others by far, so that its answer is given everywhere."""
    weights = sample.weights
    if not sample.table.call.first_time("weights") or len(weights) < _MANY_ROWS:
        return
    if weights.max() > _HEAVY_SHARE * weights.sum():
        warnings.warn(
            f"sample_weight: one row has the weight {weights.max():g}, over {_HEAVY_SHARE:.0%} of "
            f"the total of {len(weights)} rows. Predictions will follow that row alone.",
            stacklevel=4,
        )
