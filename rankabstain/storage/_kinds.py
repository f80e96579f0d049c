"""From a model to plain fields and back. A file can hold only the kinds that are listed."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from rankabstain._catalog import MODELS
from rankabstain._estimators.unwrap import final_step
from rankabstain._record import Fields, Record, refusal
from rankabstain.storage._widths import check_widths

F = TypeVar("F", bound=Callable[..., Any])

# The parts from scikit-learn, which cannot save themselves: their kinds, writers and readers.
WRITERS: dict[type, tuple[str, Callable[[Any], Fields]]] = {}
_READERS: dict[str, Callable[[Record], Any]] = {}

_PLAIN = str | int | float | np.ndarray | np.generic | None


def writes(kind: str, *classes: type) -> Callable[[F], F]:
    """List a function as the writer of these classes from scikit-learn."""

    def listed(function: F) -> F:
        WRITERS.update(dict.fromkeys(classes, (kind, function)))
        return function

    return listed


def reads(kind: str) -> Callable[[F], F]:
    """List a function as the reader of a kind of part from scikit-learn."""

    def listed(function: F) -> F:
        _READERS[kind] = function
        return function

    return listed


def write(part: Any) -> Fields:
    """The fields of a fitted part, and of all parts in it. A search stands for its best one."""
    while "best_estimator_" in getattr(part, "__dict__", ()):
        part = part.best_estimator_
    # The class must be the very one that is listed, since a subclass may predict in another way.
    if type(part) in WRITERS:
        kind, writer = WRITERS[type(part)]
        return {"kind": kind} | _with_parts_written(writer(part))
    for entry in MODELS:
        if entry.name == type(part).__name__ and entry.load() is type(part):
            return {"kind": entry.kinds[0]} | _with_parts_written(part.__export__())
    raise refusal(part, "The manual's page on saving lists the parts that have one.")


def _with_parts_written(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_parts_written(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_parts_written(item) for item in value]
    if isinstance(value, _PLAIN):
        return value
    return write(value)


def read(record: Record, ends_in: Any = object, width: int | None = None) -> Any:
    """The part that a record describes. This is what `Record.part` calls."""
    part = _reader_of(record)(record)
    record.require(isinstance(final_step(part), ends_in), "kind", "suit its place")
    if width is not None:
        check_widths(record, width, [part])
    return part


def _reader_of(record: Record) -> Callable[[Record], Any]:
    kind = record.text("kind")
    if kind in _READERS:
        return _READERS[kind]
    for entry in MODELS:
        if kind in entry.kinds:
            return entry.load().__restore__
    raise ValueError(
        f"{record.where} is of the unknown kind {kind!r}. A later version may know it."
    )
