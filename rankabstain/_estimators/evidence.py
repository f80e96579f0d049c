"""The labels and pairs of which the training rows say nothing, or too little."""

import warnings

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._data.validation import some_names
from rankabstain._estimators.sample import Sample
from rankabstain._types import Array

# A label with this much evidence or less stays open. Three wins in three give a chance of 4/5 by
# Laplace's rule, which does not pass the usual threshold. But a model that is tuned on the other
# labels would take such a label for certain.
_TOO_FEW = 3
# A label with less evidence than this gets a warning.
_FEW = 10
# A label is rare only if the usual one has this many times its evidence. So a table that is merely
# small has no rare labels.
_RARER = 10
# In a table with fewer rows than this, one row may well outweigh the others.
_MANY_ROWS = 30
# A row with more than this share of all the weight decides every prediction.
_HEAVY_SHARE = 0.9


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
    should_warn = table.call.first_time("rare labels")
    every_row_lists_all = targets.ranked and len(targets.chains.items) == len(targets) * targets.m
    if every_row_lists_all:
        return None
    component = _components(targets)
    # A ranker of costs has its own rule for a label that was seldom measured.
    if not targets.sizes_count:
        evidence = _evidence(targets, weights, groups)
        is_rare = _rare(evidence)
        if should_warn and is_rare.any():
            _warn_of_labels(targets, is_rare, "rows" if groups is None else "groups")
        # Each label with too little evidence becomes a component of its own.
        isolated = np.flatnonzero(is_rare & (evidence <= _TOO_FEW))
        component[isolated] = targets.m + isolated
    unknown = component[:, None] != component
    if not unknown.any():
        return None
    return unknown


def _components(targets: Targets) -> Array:
    """(m,): a number for each label, which is the same for labels that comparisons connect."""
    some_row_lists_all = targets.ranked and np.diff(targets.chains.start).max() >= targets.m
    if some_row_lists_all:
        return np.zeros(targets.m, int)
    return connected_components(compared_pairs(targets), directed=False)[1]


def _evidence(targets: Targets, weights: Array, groups: Array | None) -> Array:
    """(m,): in how many rows, or groups, each label is compared. A weight above 1 is a count."""
    units = groups
    if units is None:
        units = np.arange(len(targets))
    mean_weights = np.bincount(units, weights) / np.maximum(np.bincount(units), 1)
    labels = targets.chains.items
    units_of_labels = units[targets.chains.item_rows()]
    # The matrix is boolean, so a label that is listed twice in one unit counts once.
    is_listed = sparse.csr_matrix(
        (np.ones(len(labels), bool), (units_of_labels, labels)), (len(mean_weights), targets.m)
    )
    return np.asarray(is_listed.T @ np.maximum(mean_weights, 1))


def _rare(evidence: Array) -> Array:
    """Boolean (m,): the label has some evidence, but little, and far less than the usual one."""
    seen = evidence > 0
    if not seen.any():
        return seen
    usual = np.quantile(evidence[seen], 0.5, method="higher")
    return seen & (evidence < _FEW) & (evidence * _RARER <= usual)


def _warn_of_labels(targets: Targets, is_rare: Array, unit: str) -> None:
    """Name the rare labels. `unit` is the word for what their evidence is counted in."""
    listed = some_names(targets.labels[j] for j in np.flatnonzero(is_rare))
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
