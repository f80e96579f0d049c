"""The training rankings that vote in a neighbour or forest model, and the model that they fit."""

from typing import Any

import numpy as np

from rankabstain._catalog import DISTANCES
from rankabstain._data.chains import Chains
from rankabstain._data.targets import Comparisons
from rankabstain._record import Fields, Record, whole
from rankabstain._types import Array
from rankabstain.distances import _saved_name
from rankabstain.rankers._local import local_model

MODELS = ("vote", "plackett_luce", "mallows")
# Weights and priors stay within this factor of 1, so that no sum of them overflows.
WIDEST = 1e150


def write_votes(local: Any, weights: Array) -> Fields:
    (model, distance), chains = local.made_for, local.targets.chains
    return {
        "model": model,
        "distance": _saved_name(distance) if model == "mallows" else "kendall",
        "weights": weights,
        "chains_per_row": whole(np.diff(chains.first)),
        "chain_lengths": whole(np.diff(chains.start)),
        "labels": whole(chains.items),
        "group_ends": whole(chains.group_end),
        # The other models' priors are plain sums over the rows.
        "center": local.center if model == "plackett_luce" else None,
    }


def _chains(record: Record, n: int, m: int) -> Chains:
    per_row = record.integers("chains_per_row", (n,), 0, m * m)
    lengths = record.integers("chain_lengths", (int(per_row.sum()),), 0, m)
    start = np.r_[0, lengths.cumsum()]
    items, ends = (record.integers(f, (int(start[-1]),), 0, m) for f in ("labels", "group_ends"))
    chain = np.repeat(np.arange(len(lengths)), lengths)
    distinct = np.diff(np.sort(chain * (m + 1) + items)).all()
    record.require(distinct & (items < m), "labels", "name each label once in a chain at most")
    # Each label's group ends with it, or else where the next label's does.
    after = np.arange(len(items)) - start[chain] + 1
    shared = (after < lengths[chain]) & (ends == np.roll(ends, -1))
    record.require((ends == after) | shared, "group_ends", "cut each chain into groups")
    return Chains(np.r_[0, per_row.cumsum()], start, items.astype(np.uint32), ends.astype(np.int32))


def read_votes(record: Record, ranker: Any) -> tuple[Any, Array]:
    """The ranker's local model, and the rows' weights."""
    weights, m = record.array("weights", (None,), 0, WIDEST), len(ranker._labels)
    record.require(weights.any(), "weights", "not all be 0")
    targets = Comparisons(_chains(record, len(weights), m), ranker._labels)
    targets.ties_count = ranker._ties == "equal"
    model, distance = record.choice("model", MODELS), record.choice("distance", DISTANCES)
    local: Any = local_model(model, distance, ranker._ties, targets, weights)
    if model == "plackett_luce":
        local.center = record.array("center", local.center.shape, -1e6, 1e6)
    if hasattr(ranker, "model"):
        ranker.model, ranker.distance = model, distance
    return local, weights
