"""The saved form of a local model: its name, and the training rows' chains and weights."""

from typing import Any

import numpy as np

from rankabstain._catalog import DISTANCES
from rankabstain._data.chains import Chains
from rankabstain._data.targets import Comparisons
from rankabstain._data.ties import Ties
from rankabstain._record import Fields, Record, whole
from rankabstain._types import Array, Labels
from rankabstain.distances import _saved_name
from rankabstain.distributions import _LocalModel
from rankabstain.rankers._local import local_model

# The local models that have a saved form.
_MODELS = ("vote", "plackett_luce", "mallows")
# Weights and priors stay within this factor of 1, so that no sum of them overflows.
_WIDEST = 1e150
# No fit gives a log-worth anywhere near this size.
_LARGEST_LOG_WORTH = 1e6


def export_votes(local: Any, weights: Array) -> Fields:
    """The fields of a local model, and of its training rows' (n,) weights."""
    model, distance = local.made_for
    chains = local.targets.chains
    fields = {
        "model": model,
        "distance": "kendall",
        "weights": weights,
        "chains_per_row": whole(np.diff(chains.first)),
        "chain_lengths": whole(np.diff(chains.start)),
        "labels": whole(chains.items),
        "group_ends": whole(chains.group_end),
        "center": None,
    }
    if model == "mallows":
        fields["distance"] = _saved_name(distance)
    # This centre comes from an iterative fit, which another version may end elsewhere. Those of the
    # other models are plain sums over the rows, and are simply computed again.
    if model == "plackett_luce":
        fields["center"] = local.center
    return fields


def restore_votes(record: Record, labels: Labels, ties: Ties) -> tuple[_LocalModel, Array]:
    """The local model and the (n,) weights that `export_votes` wrote."""
    weights = record.array("weights", (None,), 0, _WIDEST)
    record.require(weights.any(), "weights", "not all be 0")
    targets = Comparisons(_restore_chains(record, len(weights), len(labels)), labels)
    targets.ties_count = ties.are_outcomes
    model = record.choice("model", _MODELS)
    distance = record.choice("distance", DISTANCES)
    local: Any = local_model(model, distance, ties, targets, weights)
    if model == "plackett_luce":
        shape = local.center.shape
        local.center = record.array("center", shape, -_LARGEST_LOG_WORTH, _LARGEST_LOG_WORTH)
    return local, weights


def restore_prior(record: Record) -> float:
    """The weight of the prior, which a ranker saves beside its local model."""
    return record.number("prior", 1 / _WIDEST, _WIDEST)


def _restore_chains(record: Record, n: int, m: int) -> Chains:
    """The chains of n rows over m labels. Kernels trust them, so every index is checked."""
    chains_per_row = record.integers("chains_per_row", (n,), 0, m * m)
    lengths = record.integers("chain_lengths", (int(chains_per_row.sum()),), 0, m)
    first = np.r_[0, chains_per_row.cumsum()]
    start = np.r_[0, lengths.cumsum()]
    n_items = int(start[-1])
    items = record.integers("labels", (n_items,), 0, m)
    group_ends = record.integers("group_ends", (n_items,), 0, m)

    chain_of_item = np.repeat(np.arange(len(lengths)), lengths)
    # Two items have the same key only if they are the same label in the same chain.
    keys = chain_of_item * (m + 1) + items
    are_distinct = np.diff(np.sort(keys)).all()
    record.require(are_distinct & (items < m), "labels", "name each label once in a chain at most")

    # A label is the last of those that tie with it, or else shares its end with the next label.
    next_place = np.arange(n_items) - start[chain_of_item] + 1
    is_last_of_tie = group_ends == next_place
    has_next = next_place < lengths[chain_of_item]
    ties_with_next = has_next & (group_ends == np.roll(group_ends, -1))
    record.require(is_last_of_tie | ties_with_next, "group_ends", "cut each chain into groups")
    return Chains(first, start, items.astype(np.uint32), group_ends.astype(np.int32))
