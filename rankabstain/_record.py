"""The fields of a saved part: how they are written, and how they are checked as they are read.

A class that can be saved is listed in `_catalog.py`, and has two methods:

- ``__export__(self) -> Fields`` gives plain values, arrays, and lists and dicts of those. It may
  also hold other parts that can be saved, such as a fitted ranker.
- ``__restore__(cls, record)`` is the class method that rebuilds it from a `Record` of those fields.

What a released version wrote must always open. So a field may be added with a default, but never
renamed or given another meaning. If an older version would predict wrongly without the new field,
`__export__` must also give a new "kind", which that version refuses.
"""

import math
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np

from rankabstain._data.validation import Unnamed, check_labels
from rankabstain._types import Array, Labels

Fields: TypeAlias = dict[str, Any]

# No fitted number is larger, apart from those that are in the units of the user's raw columns.
LARGE, ANY_SIZE = 1e200, float(np.finfo(float).max)
_MOST_LABELS = 10_000
_MOST_NESTING = 40


def whole(values: Array) -> Array:
    """Integers in the narrowest type that holds them."""
    ends = (int(values.min(initial=0)), int(values.max(initial=0)))
    return values.astype(np.result_type(*map(np.min_scalar_type, ends)))


def name(value: Any) -> Any:
    """The name of a label, a class or a column. A tuple becomes a list."""
    value = value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value
    if isinstance(value, tuple):
        return [name(part) for part in value]
    if type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value)):
        return value
    raise ValueError(
        f"the name {value!r} is a {type(value).__name__}. Labels and columns must be named by "
        "text, finite numbers or tuples of those."
    )


def names(values: Iterable[Hashable] | None) -> list[Any] | None:
    return None if values is None else [name(value) for value in values]


def saved_labels(values: Labels) -> Any:
    """The names, or only their number if the labels go by position."""
    return len(values) if isinstance(values, Unnamed) else names(values)


class Record:
    """One JSON object. Every way to read a field checks it, and an error says where it is."""

    def __init__(self, fields: Any, where: str, read_part: "PartReader | None" = None) -> None:
        if not isinstance(fields, dict):
            raise ValueError(f"{where} must be an object.")
        if where.count(".") > _MOST_NESTING:
            raise ValueError(f"its parts are nested more than {_MOST_NESTING} deep.")
        self.fields = fields
        self.where = where
        self._read_part = read_part

    def require(self, good: Any, field: str, rule: str) -> None:
        if not np.all(good):
            raise ValueError(f"{self.where}.{field} must {rule}.")

    def has(self, field: str) -> bool:
        return self.fields.get(field) is not None

    def _get(self, field: str, rule: str, *kinds: type) -> Any:
        self.require(type(value := self.fields.get(field)) in kinds, field, f"be {rule}")
        return value

    def flag(self, field: str) -> bool:
        return self._get(field, "true or false", bool)

    def text(self, field: str) -> str:
        return self._get(field, "text", str)

    def choice(self, field: str, options: Collection[str]) -> str:
        self.require(self.text(field) in options, field, f"be one of {', '.join(options)}")
        return self.fields[field]

    def count(self, field: str, low: int = 1, high: int = 2**31 - 1) -> int:
        value = self._get(field, "an integer", int)
        self.require(low <= value <= high, field, f"be from {low} to {high}")
        return value

    def number(self, field: str, low: float = -LARGE, high: float = LARGE) -> float:
        value = self._get(field, "a number", int, float)
        self.require(low <= value <= high, field, f"be from {low:g} to {high:g}")
        return float(value)

    def array(
        self,
        field: str,
        shape: tuple[int | None, ...],
        low: float = -LARGE,
        high: float = LARGE,
        dtype: Any = float,
        gaps: bool = False,
    ) -> Array:
        """A writable, C-ordered copy. None in the `shape` is any length, and `gaps` allows NaN."""
        values = self._get(field, "an array", np.ndarray)
        fits = values.ndim == len(shape) and all(
            n in (None, own) for n, own in zip(shape, values.shape, strict=True)
        )
        self.require(fits, field, f"have the shape {shape}, but has {values.shape}")
        kinds = {"f": "f", "b": "b"}.get(np.dtype(dtype).kind, "iu")
        self.require(values.dtype.kind in kinds, field, f"hold {np.dtype(dtype)}")
        values = values.astype(float, order="C") if kinds == "f" else values
        if values.size and kinds != "b":
            least, most = (np.fmin, np.fmax) if gaps else (np.minimum, np.maximum)
            ends = least.reduce(values, None).item(), most.reduce(values, None).item()
            inside = all(low <= end <= high or (gaps and math.isnan(end)) for end in ends)
            self.require(inside, field, f"hold numbers from {low:g} to {high:g}")
        return values.astype(dtype, order="C", copy=kinds != "f")

    def integers(self, field: str, shape: tuple[int | None, ...], low: int, high: int) -> Array:
        return self.array(field, shape, low, high, np.int64)

    def flags(self, field: str, shape: tuple[int | None, ...]) -> Array:
        return self.array(field, shape, dtype=bool).view(np.uint8) != 0

    def items(self, field: str) -> list[Any]:
        return self._get(field, "a list", list)

    def names(self, field: str) -> list[Hashable]:
        def restored(value: Any) -> Hashable:
            if type(value) is list:
                return tuple(map(restored, value))
            self.require(type(value) in (str, int, float, bool), field, "hold names")
            return value

        return [restored(value) for value in self.items(field)]

    def labels(self, field: str = "labels") -> Labels:
        if type(self.fields.get(field)) is int:
            return check_labels(None, self.count(field, 2, _MOST_LABELS))
        found = self.names(field)
        self.require(2 <= len(found) <= _MOST_LABELS, field, f"hold 2 to {_MOST_LABELS} names")
        return check_labels(found, len(found), f"{self.where}.{field}")

    def record(self, field: str) -> "Record":
        return Record(self.fields.get(field), f"{self.where}.{field}", self._read_part)

    def records(self, field: str) -> list["Record"]:
        self.require(len(found := self.items(field)) > 0, field, "not be empty")
        return [
            Record(fields, f"{self.where}.{field}[{k}]", self._read_part)
            for k, fields in enumerate(found)
        ]

    def part(self, ends_in: Any = object, width: int | None = None) -> Any:
        """The saved part that this record describes, such as the ranker inside a wrapper.

        It must be an `ends_in`, or a Pipeline that ends in one. If a `width` is given, the part
        must take a table of that many columns.
        """
        assert self._read_part is not None
        return self._read_part(self, ends_in, width)


# How the container turns a record into a part. It gets the arguments of `Record.part`.
PartReader: TypeAlias = Callable[[Record, Any, int | None], Any]


def refusal(part: Any, advice: str = "") -> ValueError:
    """The error for a part that has no saved form."""
    return ValueError(
        f"it holds a {type(part).__name__}, which has no saved form. {advice}".strip()
    )
