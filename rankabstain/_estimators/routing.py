"""Fit a copy of any estimator, with its weights and groups."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from rankabstain._data.targets import Targets
from rankabstain._estimators.door import takes_checked_data
from rankabstain._estimators.unwrap import is_search, layers, parts
from rankabstain._features.table import CheckedTable
from rankabstain._types import Array, Table

# The number of folds that a search of scikit-learn makes if its `cv` is None.
_USUAL_FOLDS = 5


def fit_clone(
    estimator: Any,
    X: Table | CheckedTable,
    y: Targets | Table,
    sample_weight: Array | None,
    groups: Array | None = None,
) -> Any:
    """Fit a copy, and pass the weights and groups through any Pipeline or search.

    They reach the final estimator, a search's scorer and its splitter, but no transformer that
    does not ask for them. That holds whether scikit-learn's metadata routing is on or off.
    """
    if isinstance(estimator, FrozenEstimator):
        return estimator
    estimator = clone(estimator, safe=False)
    *outer, final = layers(estimator)
    searches = [layer for layer in outer if is_search(layer)]
    metadata = _metadata(final, searches, sample_weight, groups)

    # Without routing, a search keeps the groups for its splitter and withholds them from the
    # ranker.
    routed = get_config()["enable_metadata_routing"] or bool(searches and metadata)
    with config_context(enable_metadata_routing=routed):
        if routed:
            _settle_requests(estimator, final, list(metadata))
        else:
            # A Pipeline hands an argument called "step__name" to that step.
            last_steps = [layer.steps[-1][0] for layer in outer if isinstance(layer, Pipeline)]
            metadata = {"__".join([*last_steps, name]): metadata[name] for name in metadata}
        if not takes_checked_data(estimator.fit):
            if isinstance(X, CheckedTable):
                X = X.as_given()
            y = _with_index_of(X, y)
        estimator.fit(X, y, **metadata)
    return estimator


def _metadata(
    final: Any, searches: list[Any], sample_weight: Array | None, groups: Array | None
) -> dict[str, Array]:
    """The further arguments of `fit`: groups that anything uses, and weights that matter."""
    metadata = {}
    if groups is not None:
        # This is a list, so that every search gets its folds set, and not just the first.
        need_groups = [_split_by_group(search, groups) for search in searches]
        if any(need_groups) or has_fit_parameter(final, "groups"):
            metadata["groups"] = groups
    if sample_weight is None or (sample_weight == 1).all() or isinstance(final, FrozenEstimator):
        return metadata
    if not has_fit_parameter(final, "sample_weight"):
        raise ValueError(f"sample_weight was given, but {type(final).__name__} takes none.")
    metadata["sample_weight"] = sample_weight
    return metadata


def _split_by_group(search: Any, groups: Array) -> bool:
    """Make a search's default folds keep each group whole. Return whether its folds need groups."""
    n_groups = len(np.unique(groups))
    has_default_folds = search.cv is None or isinstance(search.cv, Integral)
    if has_default_folds and n_groups > 1:
        search.cv = GroupKFold(min(search.cv or _USUAL_FOLDS, n_groups))
    return bool(get_routing_for_object(search.cv).consumes("split", ["groups"]))


def _settle_requests(estimator: Any, final: Any, names: list[str]) -> None:
    """Answer for each piece of the estimator that has not said if it wants these arguments.

    Routing refuses to guess. The final estimator and the scorers get them, and the others do not.
    """
    takers = parts(final)
    for search in filter(is_search, layers(estimator)):
        scoring = getattr(search, "scoring", None)
        if isinstance(scoring, Mapping):
            takers.extend(scoring.values())
        else:
            takers.append(scoring)
    for piece in [*takers, *parts(estimator)]:
        is_taker = any(piece is taker for taker in takers)
        _answer_open_requests(piece, names, is_taker)


def _answer_open_requests(piece: Any, names: list[str], wanted: bool) -> None:
    """Say whether `fit` and `score` want these arguments, unless the user has said so already."""
    if isinstance(piece, type) or not hasattr(piece, "get_metadata_routing"):
        return
    request = piece.get_metadata_routing()
    # A Pipeline or a search has a router instead, which only passes arguments on.
    if not isinstance(request, MetadataRequest):
        return
    for method in ("fit", "score"):
        answers = getattr(request, method).requests
        undecided = [name for name in names if answers.get(name, False) is None]
        if undecided:
            set_request = getattr(piece, f"set_{method}_request")
            set_request(**dict.fromkeys(undecided, wanted))


def _with_index_of(X: Table, y: Targets | Table) -> Table:
    """The target as a user would pass it, with the index of X, since their rows are paired."""
    if isinstance(y, Targets):
        y = y.public()
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.DataFrame):
        return y.set_axis(X.index)
    return y


def seeded(estimator: Any, seed: int) -> Any:
    """A copy in which every random_state that was left open is set."""
    copy = clone(estimator, safe=False)
    if not hasattr(copy, "get_params"):
        return copy
    seeds = {}
    for name, value in copy.get_params().items():
        if name.endswith("random_state") and value is None:
            seeds[name] = seed
    if seeds:
        copy.set_params(**seeds)
    return copy
