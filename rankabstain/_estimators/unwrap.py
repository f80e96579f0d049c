"""Reach the ranker inside a Pipeline, a search or a FrozenEstimator.

Those forward `predict` and `score`, but none of a ranker's other methods.
"""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from rankabstain._core.relations import Given, Relations
from rankabstain._core.types import Table


def unwrap(estimator: Any, X: Table) -> tuple[Any, Table]:
    """The final fitted estimator, and X as it receives it."""
    while True:
        if isinstance(estimator, FrozenEstimator):
            estimator = estimator.estimator
        elif isinstance(estimator, Pipeline):
            for _, step in estimator.steps[:-1]:
                X = X if step is None or step == "passthrough" else step.transform(X)
            estimator = estimator[-1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            return estimator, X


def final_step(estimator: Any) -> Any:
    """The final estimator, whether or not it is fitted."""
    if isinstance(estimator, Pipeline):
        return final_step(estimator[-1])
    if isinstance(estimator, FrozenEstimator) or hasattr(estimator, "refit"):
        return final_step(estimator.estimator)
    return estimator


def relations_of(estimator: Any, X: Table) -> Relations:
    """A fitted ranker's relations for X, with its label names."""
    ranker, X = unwrap(estimator, X)
    if hasattr(ranker, "_relations"):
        return ranker._relations(X)
    if not hasattr(ranker, "predict_pairwise"):
        raise ValueError(f"ranker must have predict_pairwise, which {type(ranker).__name__} lacks.")
    relations = Given(ranker.predict_pairwise(X), "predict_pairwise(X)")
    relations.labels = tuple(getattr(ranker, "labels_", relations.labels))
    return relations
