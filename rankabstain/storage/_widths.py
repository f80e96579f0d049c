"""The widths of the tables that pass from part to part, which must fit in a sound file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from rankabstain._record import Record
from rankabstain._types import Array
from rankabstain.preprocessing import Preparer


def missing_flags(step: SimpleImputer) -> Array:
    """Boolean (d,): the columns whose gaps get an indicator."""
    flagged = [] if step.indicator_ is None else step.indicator_.features_
    return np.isin(np.arange(step.n_features_in_), flagged)


def _steps(part: Any) -> Iterator[Any]:
    if isinstance(part, FrozenEstimator):
        yield from _steps(part.estimator)
    elif isinstance(part, Pipeline):
        for _, step in part.steps:
            yield from _steps(step)
    else:
        yield part


def _width_before(step: Any) -> int | None:
    return getattr(step, "n_features_in_", None)


def _width_after(step: Any) -> int:
    if isinstance(step, Preparer):
        return step.n_features_out_
    if isinstance(step, SimpleImputer):
        return int((~np.isnan(step.statistics_)).sum() + missing_flags(step).sum())
    return len(step.components_) if hasattr(step, "components_") else _width_before(step) or 0


def check_widths(record: Record, width: int | None, parts: list[Any]) -> int:
    """Follow a table of this width through the parts, and give the width that comes out."""
    for step in (step for part in parts for step in _steps(part)):
        if width is not None and _width_before(step) not in (None, width):
            raise ValueError(
                f"in {record.where}, a part takes {_width_before(step)} features, but gets {width}."
            )
        width = _width_after(step)
    return width or 0
