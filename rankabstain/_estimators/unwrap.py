"""Reach the ranker inside a Pipeline, a search or a FrozenEstimator.

Those forward `predict` and `score`, but none of a ranker's other methods.
"""

from collections.abc import Iterator
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from rankabstain._data.ties import Ties
from rankabstain._data.validation import Unnamed, check_labels
from rankabstain._estimators.door import takes_checked_data
from rankabstain._features.table import CheckedTable
from rankabstain._relations.batches import Given, Relations
from rankabstain._types import Labels, Table


def unwrap(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The final fitted estimator, and X as it receives it. A `CheckedTable` stays one."""
    while True:
        if isinstance(estimator, FrozenEstimator):
            estimator = estimator.estimator
        elif isinstance(estimator, Pipeline):
            for _, step in estimator.steps[:-1]:
                X = _transformed(step, X)
            estimator = estimator[-1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            return estimator, X


def _transformed(step: Any, X: Table | CheckedTable) -> Table | CheckedTable:
    """X after one step of a Pipeline."""
    if step is None or step == "passthrough":
        return X
    if not isinstance(X, CheckedTable):
        return step.transform(X)
    with X.call.running():
        return CheckedTable(step.transform(X.as_given()), X.call)


def call_with(method: Any, X: Table | CheckedTable) -> Any:
    """``method(X)``, for a method of this package or from elsewhere."""
    if not isinstance(X, CheckedTable) or takes_checked_data(method):
        return method(X)
    with X.call.running():
        return method(X.as_given())


def is_search(estimator: Any) -> bool:
    """Whether this is a search over parameters, such as `GridSearchCV`."""
    return all(hasattr(estimator, name) for name in ("refit", "estimator", "cv"))


def layers(estimator: Any) -> Iterator[Any]:
    """The estimator, and each one inside it down to the last step, as far as `fit` reaches."""
    yield estimator
    if isinstance(estimator, Pipeline):
        yield from layers(estimator[-1])
    elif not isinstance(estimator, FrozenEstimator) and is_search(estimator):
        yield from layers(estimator.estimator)


def final_step(estimator: Any) -> Any:
    """The final estimator, whether or not it is fitted."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    last = list(layers(estimator))[-1]
    if isinstance(last, FrozenEstimator):
        return final_step(last.estimator)
    return last


def parts(estimator: Any) -> list[Any]:
    """The estimator and the values of all its parameters, at any depth."""
    if not hasattr(estimator, "get_params"):
        return [estimator]
    return [estimator, *estimator.get_params().values()]


def relations_of(
    estimator: Any, X: Table | CheckedTable, labels: Labels | None = None
) -> Relations:
    """A fitted ranker's relations for X, with its label names.

    A ranker from outside may have no names. It then gets `labels`, those of its training Y.
    """
    ranker, X = unwrap(estimator, X)
    if hasattr(ranker, "_relations"):
        return ranker._relations(X)
    if not hasattr(ranker, "predict_pairwise"):
        raise ValueError(f"ranker must have predict_pairwise, which {type(ranker).__name__} lacks.")
    relations = Given(call_with(ranker.predict_pairwise, X), "predict_pairwise(X)")
    if hasattr(ranker, "labels_"):
        relations.labels = check_labels(ranker.labels_, len(relations.labels), "labels_")
    if labels is not None and isinstance(relations.labels, Unnamed):
        relations.labels = check_labels(labels, len(relations.labels), "Y")
    return relations


def ties_of(estimator: Any) -> Ties:
    """How the ranker at the centre of any wrappers reads equal ranks."""
    # A ranker from elsewhere may have no such setting, or mean something else by it.
    if getattr(centre_of(estimator), "ties", None) == Ties.EQUAL:
        return Ties.EQUAL
    return Ties.UNKNOWN


def reads_attributes(estimator: Any) -> bool:
    """Whether the ranker at the centre of any wrappers reads columns such as "price[bus]"."""
    return hasattr(centre_of(estimator), "with_labels")


def centre_of(estimator: Any) -> Any:
    """The ranker inside any wrappers, Pipelines and searches."""
    final = final_step(estimator)
    if not hasattr(final, "ranker"):
        return final
    # A wrapper has its argument `ranker`, and after a fit also the fitted copy `ranker_`.
    return centre_of(getattr(final, "ranker_", final.ranker))
