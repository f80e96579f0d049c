"""The fixed list of the kinds of part that a file may hold."""

from collections.abc import Callable
from typing import Any, TypeVar

from rankabstain._estimators.unwrap import final_step
from rankabstain.storage._record import Fields, Record

F = TypeVar("F", bound=Callable[..., Any])

# By the exact class, since a subclass may predict in another way.
WRITERS: dict[type, tuple[str, Callable[[Any], Fields]]] = {}
_READERS: dict[str, Callable[[Record], Any]] = {}


def writes(kind: str, *classes: type) -> Callable[[F], F]:
    def listed(function: F) -> F:
        WRITERS.update(dict.fromkeys(classes, (kind, function)))
        return function

    return listed


def reads(kind: str) -> Callable[[F], F]:
    def listed(function: F) -> F:
        _READERS[kind] = function
        return function

    return listed


def refusal(part: Any, advice: str = "") -> ValueError:
    """The error for a part that has no saved form."""
    return ValueError(
        f"it holds a {type(part).__name__}, which has no saved form. {advice}".strip()
    )


def write(part: Any) -> Fields:
    """A fitted part. A search is saved as its best estimator."""
    while "best_estimator_" in getattr(part, "__dict__", ()):
        part = part.best_estimator_
    if type(part) not in WRITERS:
        raise refusal(part, "The manual's page on saving lists the parts that have one.")
    kind, function = WRITERS[type(part)]
    return {"kind": kind, **function(part)}


def read(record: Record, ends_in: Any = object) -> Any:
    """The part, which must be an `ends_in`, or have one as its final estimator."""
    if (kind := record.text("kind")) not in _READERS:
        raise ValueError(
            f"{record.where} is of the unknown kind {kind!r}. A later version may know it."
        )
    part = _READERS[kind](record)
    record.require(isinstance(final_step(part), ends_in), "kind", "suit its place")
    return part
