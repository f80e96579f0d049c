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
    given: dict[str, Any] = {}
    if groups is not None:
        split_by_group = [_split_by_group(search, groups) for search in searches]
        if any(split_by_group) or has_fit_parameter(final, "groups"):
            given["groups"] = groups
    weighted = sample_weight is not None and (sample_weight != 1).any()
    if weighted and not isinstance(final, FrozenEstimator):
        if not has_fit_parameter(final, "sample_weight"):
            raise ValueError(f"sample_weight was given, but {type(final).__name__} takes none.")
        given["sample_weight"] = sample_weight
    # Without routing, a search keeps the groups for its splitter and withholds them from the
    # ranker.
    routed = get_config()["enable_metadata_routing"] or bool(searches and given)
    with config_context(enable_metadata_routing=routed):
        if routed:
            _settle_requests(estimator, final, list(given))
        else:
            prefix = "".join(
                f"{step.steps[-1][0]}__" for step in outer if isinstance(step, Pipeline)
            )
            given = {prefix + name: values for name, values in given.items()}
        if not takes_checked_data(estimator.fit):
            X = X.as_given() if isinstance(X, CheckedTable) else X
            y = _with_index_of(X, y)
        estimator.fit(X, y, **given)
    return estimator


def _split_by_group(search: Any, groups: Array) -> bool:
    """Make a search's default folds keep each group whole. Return whether its folds need groups."""
    count = len(np.unique(groups))
    if (search.cv is None or isinstance(search.cv, Integral)) and count > 1:
        search.cv = GroupKFold(min(search.cv or 5, count))
    return bool(get_routing_for_object(search.cv).consumes("split", ["groups"]))


def _settle_requests(estimator: Any, final: Any, names: list[str]) -> None:
    """Routing refuses to guess, so answer for each part that has not said if it wants these."""
    takers = parts(final)
    for search in filter(is_search, layers(estimator)):
        scoring = getattr(search, "scoring", None)
        takers += list(scoring.values()) if isinstance(scoring, Mapping) else [scoring]
    for part in [*takers, *parts(estimator)]:
        if isinstance(part, type) or not hasattr(part, "get_metadata_routing"):
            continue
        request, wanted = part.get_metadata_routing(), any(part is taker for taker in takers)
        for method in ("fit", "score") if isinstance(request, MetadataRequest) else ():
            asked = getattr(request, method).requests
            if unset := [name for name in names if asked.get(name, False) is None]:
                getattr(part, f"set_{method}_request")(**dict.fromkeys(unset, wanted))


def _with_index_of(X: Table, y: Targets | Table) -> Table:
    """The target as a user would pass it. Its rows are paired with those of X already."""
    public = y.public() if isinstance(y, Targets) else y
    if isinstance(X, pd.DataFrame) and isinstance(public, pd.DataFrame):
        return public.set_axis(X.index)
    return public


def seeded(estimator: Any, seed: int) -> Any:
    """A copy in which every random_state that was left open is set."""
    copy = clone(estimator, safe=False)
    settings = copy.get_params() if hasattr(copy, "get_params") else {}
    if open_seeds := [k for k, v in settings.items() if k.endswith("random_state") and v is None]:
        copy.set_params(**dict.fromkeys(open_seeds, seed))
    return copy
