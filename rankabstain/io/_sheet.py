"""A table of text cells, and the reading of its columns as numbers, dates or categories."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rankabstain._core.cells import BLANK, MISSING, NUMBER
from rankabstain._core.types import Array
from rankabstain.io._cells import LONGEST_VALUE, Cells
from rankabstain.io._source import FilePath, fault

_COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)?", re.I | re.A)
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other} '\xa0\u202f]\d{{3}})+([{mark}]\d+)?")
    for mark, other in [(".", ","), (",", ".")]
}
# A cell that is meant as a number, even if it has a currency sign, a bound such as "<5", a percent
# sign, a unit, or the slashes of a date.
_NUMBER_LIKE = re.compile(
    r"[-+−(<>≤≥~=$€£¥' ]*[.,]?\d[\d.,'/: \xa0\u202f]*([eE][+-]?\d+)?([%)$€£¥*-]|\s\S{1,5})?"
)
_SPELLED_DATE = re.compile(r"(\d\d?[ -][a-z]{3,9}|[a-z]{3,9} \d\d?,?)[ -]\d{4}", re.I)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d\S*)?")


def is_number(cell: str) -> bool:
    return len(cell) <= LONGEST_VALUE and bool(
        NUMBER.fullmatch(cell) or _COMMA_NUMBER.fullmatch(cell)
    )


def listing(names: Iterable[str], most: int = 60) -> str:
    names = [repr(name) for name in names]
    return ", ".join(
        names if len(names) <= most else [*names[: most // 2], "...", *names[-most // 2 :]]
    )


@dataclass
class Sheet:
    """Stripped cells by column name, with the line of each row."""

    path: FilePath
    cells: dict[str, Cells]
    lines: Array
    decimal: str | None = None
    delimiter: str | None = None
    headless: bool = False
    row_names: str | None = None
    # What a self-describing format says: "number" or "text" by column, and where the target is.
    kinds: dict[str, str] = field(default_factory=dict)
    rank_columns: list[str] = field(default_factory=list)
    order_labels: dict[str, list[str]] = field(default_factory=dict)

    def fault(self, cause: str, row: int | None = None, column: str | None = None) -> ValueError:
        return fault(self.path, cause, None if row is None else self.lines[row], column)

    def select(self, wanted: str | Sequence[str] | None, option: str) -> list[str]:
        """Columns from a list of names, or from text such as ``a,b`` or the range ``a..e``."""
        names = list(self.cells)
        if isinstance(wanted, str):
            wanted = [wanted] if wanted in names else wanted.split(",")
        chosen = []
        for item in (str(item).strip() for item in ([] if wanted is None else wanted)):
            alike = [name for name in names if name.casefold() == item.casefold()]
            item = alike[0] if len(alike) == 1 else item
            ends = [
                (item[: m.start()], item[m.start() + 2 :]) for m in re.finditer(r"(?=\.\.)", item)
            ]
            spans = [
                names[names.index(a) : names.index(b) + 1] for a, b in ends if {a, b} <= {*names}
            ]
            if item not in names and not any(spans):
                raise self.fault(
                    f"`{option}` names no column {item!r}. The columns are {listing(names)}."
                )
            chosen += [item] if item in names else max(spans)
        if len(set(chosen)) < len(chosen):
            raise self.fault(f"`{option}` names a column twice.")
        return chosen

    def one(self, wanted: str | None, option: str) -> str | None:
        return None if wanted is None else self.select([wanted], option)[0]

    def names(self, column: str) -> pd.Series:
        """A column that must name something in every row."""
        if "" in self.cells[column].distinct:
            raise self.fault("the cell is empty.", self.cells[column].index(""), column)
        return pd.Series(self.cells[column].array(), name=column)

    @cached_property
    def _commas_are_decimal(self) -> bool:
        """Some column is numeric with commas, and they cannot be marks of thousands."""
        for cells in self.cells.values():
            marked = [cell for cell in cells if "," in cell]
            numeric = marked and all(map(_COMMA_NUMBER.fullmatch, marked))
            if numeric and (self.delimiter == ";" or not all(map(_GROUPED["."].fullmatch, marked))):
                return True
        return False

    def _decimal_mark(self, column: str, distinct: list[str]) -> str:
        commas = [cell for cell in distinct if "," in cell and _NUMBER_LIKE.fullmatch(cell)]
        points = [cell for cell in distinct if "." in cell and _NUMBER_LIKE.fullmatch(cell)]
        if commas and not points and self._commas_are_decimal:
            return ","
        if not commas and not (
            points and all(map(_GROUPED[","].fullmatch, points)) and self._commas_are_decimal
        ):
            return "."
        cell = min(commas, points, key=lambda found: len(found) or len(distinct) + 1)[0]
        raise self.fault(
            f"{cell!r} could have '.' or ',' as its decimal mark; set the option `decimal`.",
            self.cells[column].index(cell),
            column,
        )

    def numbers(self, column: str, advice: str = "", finite: bool = True) -> Array:
        """A column as floats, with NaN for a missing cell."""
        cells = self.cells[column]
        distinct = [cell for cell in dict.fromkeys(cells) if cell.lower() not in MISSING]
        mark = self.decimal or self._decimal_mark(column, distinct)
        values = {}
        for cell in distinct:
            plain = cell.replace("−", "-")
            if self.decimal and _GROUPED[mark].fullmatch(plain):
                plain = re.sub(rf"[^\d{mark}+-]", "", plain)
            if mark == ",":
                plain = plain.translate({ord(","): ".", ord("."): ","})
            if not NUMBER.fullmatch(plain):
                raise self.fault(f"{cell!r} is not a number.{advice}", cells.index(cell), column)
            values[cell] = float(plain)
            if finite and abs(values[cell]) == np.inf:
                raise self.fault(f"{cell!r} is not finite.", cells.index(cell), column)
        return np.array([values.get(cell, np.nan) for cell in cells])

    def kind(self, column: str) -> str:
        """Whether a column is of the kind "number", "date" or "text"."""
        if column in self.kinds:
            return self.kinds[column]
        cells = self.cells[column]
        filled = [cell for cell in cells if cell.lower() not in MISSING]
        if not filled:
            return "text" if len(set(cells) - BLANK) > 1 else "number"
        if all(map(_ISO_DATE.fullmatch, filled)):
            return "date"
        return (
            "number"
            if 2
            * sum(bool(_NUMBER_LIKE.fullmatch(c) or _SPELLED_DATE.fullmatch(c)) for c in filled)
            >= len(filled)
            else "text"
        )

    def _dates(self, column: str) -> pd.Series:
        cells = pd.Series(self.cells[column].array())
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        wrong = np.flatnonzero(dates.isna() & ~cells.str.lower().isin(MISSING))
        if len(wrong):
            raise self.fault(f"{cells[wrong[0]]!r} is not a date.", wrong[0], column)
        return dates

    def features(self, kinds: dict[str, str]) -> pd.DataFrame:
        """These columns, each read as its kind."""
        advice = " Correct it, or name the column in the option `text` or `drop`."
        table = {}
        for column, kind in kinds.items():
            if kind == "text":
                cells = [None if c in BLANK else c for c in self.cells[column]]
                # As plain text, numbers that are meant as codes would be read as numbers again.
                codes = 2 * sum(c is not None and is_number(c) for c in cells) > sum(
                    c is not None and c.lower() not in MISSING for c in cells
                )
                table[column] = pd.Series(cells, dtype="category" if codes else object)
            else:
                table[column] = (
                    self._dates(column) if kind == "date" else self.numbers(column, advice)
                )
        return pd.DataFrame(table, index=range(len(self.lines)))

    def take(self, rows: Array) -> "Sheet":
        cells = {name: column.take(rows) for name, column in self.cells.items()}
        return replace(self, cells=cells, lines=self.lines[rows])
