"""Cuts: where they send a row, and how they read in the user's names and units."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, Context
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rankabstain._record import ANY_SIZE, Fields, Record
from rankabstain._types import Array

# The limit of a cut keeps at least this many digits.
_DIGITS = 6
# A side lists its own categories if they are no more than this, or than those of the other side.
_SHORT_LIST = 4


class Texts(NamedTuple):
    """A column of categories: their sorted names, with None for a gap, and each row's number."""

    names: list[str | None]
    codes: Array

    def take(self, rows: Array) -> "Texts":
        """These rows."""
        return Texts(self.names, self.codes[rows])


class NumberCut(NamedTuple):
    """Values up to `limit` go to the first side. With a limit of -inf, only the gaps do."""

    column: int
    limit: float
    gaps_first: bool
    # Whether the node had gaps in training. If not, they go to its larger side.
    saw_gaps: bool

    def goes_first(self, values: Array) -> Array:
        """Boolean (n,), for values with NaN in their gaps."""
        return np.where(np.isnan(values), self.gaps_first, values <= self.limit)

    def export(self) -> Fields:
        """The fields of a saved cut."""
        fields = self._asdict()
        if math.isinf(self.limit):
            del fields["limit"]
        return fields

    @classmethod
    def restore(cls, column: int, record: Record) -> "NumberCut":
        """The inverse of `export`."""
        limit = -math.inf
        if record.has("limit"):
            limit = record.number("limit", -ANY_SIZE, ANY_SIZE)
        return cls(column, limit, record.flag("gaps_first"), record.flag("saw_gaps"))


class CategoryCut(NamedTuple):
    """The categories `first` go to the first side, and all others to the second.

    `second` names those that training had there. It is empty if some were too rare to be named.
    """

    column: int
    first: tuple[str | None, ...]
    second: tuple[str | None, ...]

    def goes_first(self, values: Texts) -> Array:
        """Boolean (n,)."""
        return np.array([name in self.first for name in values.names])[values.codes]

    def export(self) -> Fields:
        """The fields of a saved cut."""
        return {"column": self.column, "first": list(self.first), "second": list(self.second)}

    @classmethod
    def restore(cls, column: int, record: Record) -> "CategoryCut":
        """The inverse of `export`."""
        for side in ("first", "second"):
            are_texts = [name is None or isinstance(name, str) for name in record.items(side)]
            record.require(are_texts, side, "hold texts")
        record.require(len(record.items("first")) > 0, "first", "not be empty")
        return cls(column, tuple(record.items("first")), tuple(record.items("second")))


Cut: TypeAlias = NumberCut | CategoryCut
# A cut on the way to a node, and whether the way takes its first side.
Step: TypeAlias = tuple[Cut, bool]


def short_number(value: float, next_value: float) -> float:
    """The value, or one with fewer digits that is still below the next. A rule prints it whole."""
    value = float(value)
    # A whole number may be the seconds of a date, which rounding would make no shorter.
    if value.is_integer():
        return value
    for digits in range(_DIGITS, 17):
        rounded = float(Context(digits, ROUND_CEILING).create_decimal(repr(value)))
        if rounded < next_value:
            return rounded
    return value


def in_units(limit: float, kind: str) -> Any:
    """A limit as its column would hold it."""
    if math.isinf(limit):
        return "missing"
    if kind == "date":
        return pd.Timestamp(round(limit * 1e6), unit="us")
    if kind == "duration":
        return pd.Timedelta(round(limit * 1e6), unit="us")
    if kind == "boolean":
        return bool(limit)
    return limit


def rule(steps: Sequence[Step], names: Sequence[Any], kinds: Sequence[str]) -> str:
    """The steps as a text such as "30 < age <= 52 and q2 is no", which has each column once."""
    by_column: dict[int, list[Any]] = {}
    for step in steps:
        by_column.setdefault(step[0].column, []).append(step)
    conditions = []
    for column, own_steps in by_column.items():
        if kinds[column] == "text":
            conditions.append(_of_categories(own_steps, str(names[column])))
        else:
            conditions.append(_of_numbers(own_steps, str(names[column]), kinds[column]))
    if len(conditions) > 1:
        conditions = [_bracketed(text) for text in conditions]
    return " and ".join(conditions) or "all rows"


def _bracketed(condition: str) -> str:
    """The condition, in brackets if it has parts of its own."""
    if " or " in condition or " and " in condition:
        return f"({condition})"
    return condition


def _of_numbers(steps: list[tuple[NumberCut, bool]], name: str, kind: str) -> str:
    low = max((cut.limit for cut, is_first in steps if not is_first), default=-math.inf)
    high = min((cut.limit for cut, is_first in steps if is_first), default=math.inf)
    if high == -math.inf:
        return f"{name} is missing"
    if math.isinf(low) and math.isinf(high):
        return f"{name} is not missing"

    if kind == "boolean":
        text = f"{name} is {math.isinf(high)}"
    elif math.isinf(low):
        text = f"{name} <= {_shown(high, kind)}"
    elif math.isinf(high):
        text = f"{name} > {_shown(low, kind)}"
    else:
        text = f"{_shown(low, kind)} < {name} <= {_shown(high, kind)}"
    if all(cut.saw_gaps and cut.gaps_first == is_first for cut, is_first in steps):
        text += " or missing"
    return text


def _shown(limit: float, kind: str) -> str:
    """The limit without the parts that say nothing, such as ".0" or the time of midnight."""
    text = str(in_units(limit, kind))
    if kind == "duration":
        return text.removeprefix("0 days ")
    return text.removesuffix(".0").removesuffix(" 00:00:00")


def _of_categories(steps: list[tuple[CategoryCut, bool]], name: str) -> str:
    # The categories that are left, if they are known and few, and those that were turned away.
    kept: list[str | None] = []
    excluded: list[str | None] = []
    for cut, is_first in steps:
        if is_first:
            kept = list(cut.first)
            continue
        excluded += cut.first
        if kept:
            kept = [category for category in kept if category not in cut.first]
        elif len(cut.second) <= max(_SHORT_LIST, len(excluded)):
            kept = list(cut.second)
    if kept:
        return f"{name} is {_listed(kept, 'or')}"
    if len(excluded) == 1:
        return f"{name} is not {_listed(excluded, 'or')}"
    return f"{name} is none of {_listed(excluded, 'and')}"


def _listed(categories: list[str | None], last_word: str) -> str:
    """A text such as "farm, town or missing"."""
    texts = [_category(text) for text in categories if text is not None]
    if None in categories:
        texts.append("missing")
    if len(texts) == 1:
        return texts[0]
    return f"{', '.join(texts[:-1])} {last_word} {texts[-1]}"


def _category(text: str) -> str:
    """The name, in quotes if it could be taken for a part of the rule."""
    words = set(text.split())
    if words & {"and", "or", "not", "missing"} or "," in text or text != text.strip() or not text:
        return f'"{text}"'
    return text
