"""Fit a copy of any estimator, with its weights and groups."""

from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from rankabstain._core.tables import take_rows
from rankabstain._core.targets import Targets
from rankabstain._core.types import Array, Table


def fit_clone(
    estimator: Any, X: Table, y: Table, sample_weight: Array | None, groups: Table = None
) -> Any:
    """Fit a copy, and route the weights and groups through any Pipeline or search."""
    estimator = clone(estimator)
    given: dict[str, Any] = {}
    final, prefix = estimator, ""
    while isinstance(final, Pipeline) or hasattr(final, "refit"):
        if isinstance(final, Pipeline):
            prefix, final = f"{prefix}{final.steps[-1][0]}__", final[-1]
        else:
            if groups is not None and "group" in type(final.cv).__name__.lower():
                given[f"{prefix}groups"] = groups
            final = final.estimator
    if groups is not None and has_fit_parameter(final, "groups"):
        given[f"{prefix}groups"] = groups
    if sample_weight is not None and (sample_weight != 1).any():
        if not has_fit_parameter(final, "sample_weight"):
            raise ValueError(f"sample_weight was given, but {type(final).__name__} takes none.")
        given[f"{prefix}sample_weight"] = sample_weight
    y = y.public() if isinstance(y, Targets) else y
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.DataFrame):
        y = y.set_axis(X.index)
    return estimator.fit(X, y, **given)


def fit_rows(
    ranker: Any, X: Table, targets: Targets, weights: Array, groups: Table, rows: Array | slice
) -> Any:
    """`fit_clone` on some of the rows."""
    return fit_clone(
        ranker, take_rows(X, rows), targets.take(rows), weights[rows], take_rows(groups, rows)
    )


def seeded(estimator: Any, seed: int) -> Any:
    """A copy in which every random_state that was left open is set."""
    copy = clone(estimator)
    open_seeds = (
        k for k, v in copy.get_params().items() if k.endswith("random_state") and v is None
    )
    return copy.set_params(**dict.fromkeys(open_seeds, seed))
