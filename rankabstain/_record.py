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
# The lengths of an array's axes, where None allows any length.
Shape: TypeAlias = tuple[int | None, ...]

# The usual bound on a number in a file. No fitted number is larger, and sums of such numbers cannot
# overflow.
LARGE = 1e200
# The bound for numbers in the units of the user's raw columns, which need only be finite.
ANY_SIZE = float(np.finfo(float).max)
# A relation has a value for each pair of labels, so a small file could otherwise fill the memory.
_MOST_LABELS = 10_000
# Parts are read by recursion, which a file must not drive to Python's limit.
_MOST_NESTING = 40


# Writing fields.


def whole(values: Array) -> Array:
    """Integers in the narrowest type that holds them."""
    lowest_type = np.min_scalar_type(int(values.min(initial=0)))
    highest_type = np.min_scalar_type(int(values.max(initial=0)))
    return values.astype(np.result_type(lowest_type, highest_type))


def name(value: Any) -> Any:
    """The name of a label, a class or a column, as JSON can hold it. A tuple becomes a list."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, tuple):
        return [name(entry) for entry in value]
    # The type must be exact, since a subclass such as an enum would come back as something else.
    if type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value)):
        return value
    raise ValueError(
        f"the name {value!r} is a {type(value).__name__}. Labels and columns must be named by "
        "text, finite numbers or tuples of those."
    )


def names(values: Iterable[Hashable] | None) -> list[Any] | None:
    """The `name` of each value. None stays None."""
    if values is None:
        return None
    return [name(value) for value in values]


def saved_labels(values: Labels) -> Any:
    """The names, or only their number if the labels go by position."""
    if isinstance(values, Unnamed):
        return len(values)
    return names(values)


def refusal(part: Any, advice: str = "") -> ValueError:
    """The error for a part that has no saved form."""
    message = f"it holds a {type(part).__name__}, which has no saved form. {advice}"
    return ValueError(message.strip())


# Reading fields.


class Record:
    """The fields of one saved part. Every way to read a field checks it, as a file may be damaged.

    Parameters
    ----------
    fields : dict
        One JSON object, with its arrays in place.
    where : str
        Its path in the file, such as "model.ranker", with which each error begins.
    read_part : function, optional
        What `part` calls. The reader of files gives it, since only that knows every kind of part.
    """

    def __init__(self, fields: Any, where: str, read_part: "PartReader | None" = None) -> None:
        if not isinstance(fields, dict):
            raise ValueError(f"{where} must be an object.")
        if where.count(".") > _MOST_NESTING:
            raise ValueError(f"its parts are nested more than {_MOST_NESTING} deep.")
        self.fields = fields
        self.where = where
        self._read_part = read_part

    def require(self, good: Any, field: str, rule: str) -> None:
        """Raise "`field` must `rule`" unless `good`, a truth value or an array of them, is true."""
        if not np.all(good):
            raise ValueError(f"{self.where}.{field} must {rule}.")

    def has(self, field: str) -> bool:
        """Whether the field is there, and is not null."""
        return self.fields.get(field) is not None

    def _get(self, field: str, description: str, *types: type) -> Any:
        """The field, which must have exactly one of these types. So True is no integer."""
        value = self.fields.get(field)
        self.require(type(value) in types, field, f"be {description}")
        return value

    def flag(self, field: str) -> bool:
        """True or False."""
        return self._get(field, "true or false", bool)

    def text(self, field: str) -> str:
        """Any text."""
        return self._get(field, "text", str)

    def choice(self, field: str, options: Collection[str]) -> str:
        """One of a few texts."""
        value = self.text(field)
        self.require(value in options, field, f"be one of {', '.join(options)}")
        return value

    def count(self, field: str, low: int = 1, high: int = 2**31 - 1) -> int:
        """An integer in [low, high]."""
        value = self._get(field, "an integer", int)
        self.require(low <= value <= high, field, f"be from {low} to {high}")
        return value

    def number(self, field: str, low: float = -LARGE, high: float = LARGE) -> float:
        """A number in [low, high]."""
        value = self._get(field, "a number", int, float)
        self.require(low <= value <= high, field, f"be from {low:g} to {high:g}")
        return float(value)

    def array(
        self,
        field: str,
        shape: Shape,
        low: float = -LARGE,
        high: float = LARGE,
        dtype: Any = float,
        gaps: bool = False,
    ) -> Array:
        """A writable, C-ordered array of numbers in [low, high], or of NaN if `gaps` are allowed.

        None in the `shape` is any length. The file may hold a narrower type than `dtype`.
        """
        values = self._get(field, "an array", np.ndarray)
        self.require(
            _has_shape(values, shape), field, f"have the shape {shape}, but has {values.shape}"
        )
        wanted = np.dtype(dtype)
        self.require(_number_kind(values.dtype) == _number_kind(wanted), field, f"hold {wanted}")
        is_copy = False
        if wanted.kind == "f":
            # The bounds are checked in the type that is computed with, whatever the file holds.
            values = values.astype(float, order="C")
            is_copy = True
        if wanted.kind != "b":
            inside = _is_inside(values, low, high, gaps)
            self.require(inside, field, f"hold numbers from {low:g} to {high:g}")
        return values.astype(wanted, order="C", copy=not is_copy)

    def integers(self, field: str, shape: Shape, low: int, high: int) -> Array:
        """An `array` of 64-bit integers."""
        return self.array(field, shape, low, high, np.int64)

    def flags(self, field: str, shape: Shape) -> Array:
        """An `array` of booleans."""
        # A file can hold any byte as a boolean, but numpy and kernels expect only 0 and 1.
        return self.array(field, shape, dtype=bool).view(np.uint8) != 0

    def items(self, field: str) -> list[Any]:
        """A list, whose entries the caller must check."""
        return self._get(field, "a list", list)

    def names(self, field: str) -> list[Hashable]:
        """What the function `names` wrote, with lists turned back into tuples."""

        def restored(value: Any) -> Hashable:
            if type(value) is list:
                return tuple(map(restored, value))
            self.require(type(value) in (str, int, float, bool), field, "hold names")
            return value

        return [restored(value) for value in self.items(field)]

    def labels(self, field: str = "labels") -> Labels:
        """What `saved_labels` wrote."""
        if type(self.fields.get(field)) is int:
            return check_labels(None, self.count(field, 2, _MOST_LABELS))
        labels = self.names(field)
        self.require(2 <= len(labels) <= _MOST_LABELS, field, f"hold 2 to {_MOST_LABELS} names")
        return check_labels(labels, len(labels), f"{self.where}.{field}")

    def record(self, field: str) -> "Record":
        """A record inside this one."""
        return Record(self.fields.get(field), f"{self.where}.{field}", self._read_part)

    def records(self, field: str) -> list["Record"]:
        """A list of one or more records."""
        entries = self.items(field)
        self.require(len(entries) > 0, field, "not be empty")
        return [
            Record(fields, f"{self.where}.{field}[{k}]", self._read_part)
            for k, fields in enumerate(entries)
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


def _has_shape(values: Array, shape: Shape) -> bool:
    """Whether the array has these lengths, where None allows any."""
    if values.ndim != len(shape):
        return False
    return all(wanted in (None, length) for wanted, length in zip(shape, values.shape, strict=True))


def _number_kind(dtype: np.dtype) -> str:
    """Numpy's letter for a type, with "i" for integers whether they have a sign or not."""
    return dtype.kind.replace("u", "i")


def _is_inside(values: Array, low: float, high: float, gaps: bool) -> bool:
    """Whether every value is in [low, high]. NaN passes only if `gaps` are allowed."""
    if values.size == 0:
        return True
    if not gaps:
        # A single NaN makes both ends NaN, and the comparison false.
        return bool(low <= values.min().item() and values.max().item() <= high)
    # These skip NaN, and give it only if there is nothing else.
    least = np.fmin.reduce(values, axis=None).item()
    most = np.fmax.reduce(values, axis=None).item()
    return bool(math.isnan(least) or (low <= least and most <= high))
