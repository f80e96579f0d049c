"""From a model to plain fields and back. A file can hold only the kinds that are listed.

The classes of this package are listed in `_catalog.MODELS` and save themselves. Those of
scikit-learn are listed in `_scikit_learn.KINDS`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rankabstain._catalog import MODELS
from rankabstain._estimators.unwrap import final_step
from rankabstain._record import Fields, Record, refusal
from rankabstain.storage._scikit_learn import KINDS, check_widths

# What the file holds as it is. Any other value, apart from lists and dicts, is a part.
_PLAIN = str | int | float | np.ndarray | np.generic | None


def write(part: Any) -> Fields:
    """The fields of a fitted part, and of all parts in it. A search stands for its best one."""
    # A FrozenEstimator forwards the attributes of a search inside it, so `hasattr` would not do.
    while "best_estimator_" in getattr(part, "__dict__", ()):
        part = part.best_estimator_
    # The class must be the very one that is listed, since a subclass may predict in another way.
    for name, kind in KINDS.items():
        if type(part) in kind.classes:
            return {"kind": name} | _with_parts_written(kind.write(part))
    for entry in MODELS:
        if entry.name == type(part).__name__ and entry.load() is type(part):
            return {"kind": entry.kinds[0]} | _with_parts_written(part.__export__())
    raise refusal(part, "The manual's page on saving lists the parts that have one.")


def _with_parts_written(value: Any) -> Any:
    """The value, with each part in it, at any depth, replaced by its fields."""
    if isinstance(value, dict):
        return {key: _with_parts_written(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_parts_written(item) for item in value]
    if isinstance(value, _PLAIN):
        return value
    return write(value)


def read(record: Record, ends_in: Any = object, width: int | None = None) -> Any:
    """The part that a record describes. This is what `Record.part` calls."""
    reader = _reader_of(record)
    part = reader(record)
    record.require(isinstance(final_step(part), ends_in), "kind", "suit its place")
    if width is not None:
        check_widths(record, width, [part])
    return part


def _reader_of(record: Record) -> Callable[[Record], Any]:
    """The function that rebuilds a part of the record's kind."""
    kind = record.text("kind")
    if kind in KINDS:
        return KINDS[kind].read
    for entry in MODELS:
        if kind in entry.kinds:
            return entry.load().__restore__
    raise ValueError(
        f"{record.where} is of the unknown kind {kind!r}. A later version may know it."
    )
