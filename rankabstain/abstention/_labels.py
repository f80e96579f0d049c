"""Other labels for the ranker inside a wrapper, and a last place for those not on offer."""

import copy
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from rankabstain._estimators.unwrap import final_step
from rankabstain._features.attributes import absent_last
from rankabstain._relations.batches import Computed, Relations
from rankabstain._types import Array, Table
from rankabstain.distributions import PlackettLuce


def relabelled(fitted: Any, label_features: Table) -> Any:
    """`with_labels` through any Pipeline or FrozenEstimator. A search gives way to its choice."""
    if isinstance(fitted, FrozenEstimator):
        return FrozenEstimator(relabelled(fitted.estimator, label_features))
    if not isinstance(fitted, Pipeline):
        if hasattr(fitted, "best_estimator_"):
            return relabelled(fitted.best_estimator_, label_features)
        return fitted.with_labels(label_features)

    name, old_last = fitted.steps[-1]
    last = relabelled(old_last, label_features)
    if len(fitted.steps) == 1:
        return last
    old_columns = final_step(old_last)._columns or ()
    for column in final_step(last)._columns or ():
        if column not in old_columns:
            raise ValueError(
                f"A new label needs the column {column!r}, for which the steps of the Pipeline "
                "were not fitted. Transform X outside the model, and wrap the ranker alone."
            )
    pipeline = copy.copy(fitted)
    pipeline.steps = [*fitted.steps[:-1], (name, last)]
    return pipeline


def offered_first(offered: Array) -> Array:
    """Boolean (n, m, m) from the labels on offer, (n, m): label i is on offer, and j is not."""
    return offered[:, :, None] & ~offered[:, None]


def with_last_places(relations: Any, offered: Array | None) -> Any:
    """The relations, certain again that a label on offer precedes one that is not.

    Whatever rescales a ranker's confidence would otherwise put that in doubt.
    """
    if offered is None:
        return relations
    if isinstance(relations, PlackettLuce):
        return PlackettLuce._of(absent_last(relations._u, offered), relations.labels)

    def compute(rows: slice) -> Array:
        precedes = offered_first(offered[rows])
        follows = precedes.swapaxes(1, 2)
        return np.where(precedes | follows, precedes, relations._block(rows))

    return Computed(compute, relations._chunks(), relations.labels)


def no_surer_than(relations: Relations, original: Relations, pairs: Array) -> Relations:
    """The relations, with the original values for those of the (m, m) `pairs` that grew surer."""

    def compute(rows: slice) -> Array:
        new = relations._block(rows)
        old = original._block(rows)
        is_surer = abs(new - new.swapaxes(1, 2)) > abs(old - old.swapaxes(1, 2))
        return np.where(pairs & is_surer, old, new)

    return Computed(compute, relations._chunks(), relations.labels)
