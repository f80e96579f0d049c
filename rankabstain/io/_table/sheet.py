"""A table of cells, and the choice of its columns by name."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rankabstain._data.cells import BLANK, ERROR, UNCOMPUTED
from rankabstain._types import Array
from rankabstain.io._source import FilePath, fault, listing, shown, tidy
from rankabstain.io._table.cells import Cells
from rankabstain.io._table.keys import CellsByName, key_parts

# A list of names, or text such as "a,b" or the range "a..e".
Columns: TypeAlias = str | Sequence[str] | None
# Given a cell that cannot be read, it says what to do about it.
Advice: TypeAlias = Callable[[str], str]
Row: TypeAlias = int | np.integer

# The options that take keys such as "a+b", each with how many of its first columns may be one.
_KEYS_IN = {"id": 1, "by": 1, "group": 2, "long": 2, "pairs": 3, "matches": 3, "wins": 2}
# In these options, any item may be a key.
_ANY_KEYS_IN = ("drop", "text", "features", "shown", "choices", "best_worst")


@dataclass
class Sheet:
    """Stripped cells by column name, with the line of each row."""

    path: FilePath
    cells: dict[str, Cells]
    lines: Array
    # How the file is written, as far as the options or its format say.
    decimal: str | None = None
    day_first: bool | None = None
    delimiter: str | None = None
    headless: bool = False
    # The column that names the rows, if the file itself shows one.
    row_names: str | None = None
    # A survey's longer text for a column's name.
    captions: dict[str, str] = field(default_factory=dict)
    # What a header may declare: the kinds of columns, those that hold categories, those that hold
    # ranks, the labels of a column of orders, the rows' weights, and how a missing text is spelled.
    kinds: dict[str, str] = field(default_factory=dict)
    categorical: set[str] = field(default_factory=set)
    rank_columns: list[str] = field(default_factory=list)
    order_labels: dict[str, list[str]] = field(default_factory=dict)
    weights: Array | None = None
    blank: frozenset[str] = BLANK
    # The strings of a typed Parquet file. A layout may still find rankings in them.
    strings: set[str] = field(default_factory=set)
    # What some columns have shown about the spelling of numbers and dates, for the unclear ones.
    # Like the notes, it is shared with every sheet that is made from this one.
    habits: dict[str, Any] = field(default_factory=dict)
    # What was skipped, merged or assumed, for the user.
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.cells = CellsByName(self.cells)

    def __len__(self) -> int:
        return len(self.lines)

    def fault(self, cause: str, row: Row | None = None, column: str | None = None) -> ValueError:
        """An error that names the file, the row's line and the column."""
        if row is None:
            return fault(self.path, cause, None, column)
        return fault(self.path, cause, self.lines[row], column)

    def cell_fault(self, column: str, cell: str, cause: str) -> ValueError:
        """An error that quotes the cell, at the first row that holds it."""
        if cell == UNCOMPUTED:
            cause = "is a formula without a value. Open the workbook in a spreadsheet, and save it."
        return self.fault(f"{shown(cell)} {cause}", self.cells[column].index(cell), column)

    def note(self, text: str) -> None:
        """Tell the user something, once."""
        if text not in self.notes:
            self.notes.append(text)

    def note_about(self, path: FilePath, notes: Iterable[str]) -> None:
        """Pass on the notes of another file that was read for this one."""
        for text in notes:
            self.note(f"{Path(path).name}: {text}")

    def find(self, name: str) -> str | None:
        """The column of this name in any letter case, or else the one that a survey has for it."""
        candidates = self._candidates(name)
        if len(candidates) == 1:
            return candidates[0]
        return None

    def _candidates(self, name: str) -> list[str]:
        """The columns that fit the name best. An underscore may stand for a space."""
        name = tidy(name).strip()
        if name in self.cells:
            return [name]
        name = name.casefold()
        spaced = name.replace("_", " ")
        return (
            [column for column in self.cells if column.casefold() == name]
            or [column for column in self.cells if self._asks_about(column, name)]
            or [column for column in self.cells if column.casefold().replace("_", " ") == spaced]
        )

    def find_key(self, name: str) -> str | None:
        """As `find`, or else the key "a+b" as the file spells its parts. `cells` has that too."""
        return self.find(name) or "+".join(key_parts(name, self.find)) or None

    def parts(self, *columns: str) -> list[str]:
        """These columns, with its parts in the place of each key."""
        parts = []
        for column in columns:
            if column in self.cells:
                parts.append(column)
            else:
                parts += key_parts(column, self.find)
        return parts

    def _asks_about(self, column: str, label: str) -> bool:
        """Whether the column is a survey's "Question [label]" or "Question - label"."""
        if column.casefold().endswith(f"[{label}]"):
            return True
        caption = self.captions.get(column, "").casefold()
        return bool(caption) and (caption == label or caption.endswith(f" - {label}"))

    def _span(self, item: str) -> list[str]:
        """One column or a range of them, which may run backward. Empty if there is none."""
        column = self.find(item)
        if column is not None:
            return [column]
        columns = list(self.cells)
        # A name may hold dots itself, so every place where two stand together is tried.
        for dots in re.finditer(r"(?=\.\.)", item):
            first = self.find(item[: dots.start()])
            last = self.find(item[dots.start() + 2 :])
            if first is None or last is None:
                continue
            start = columns.index(first)
            end = columns.index(last)
            if start <= end:
                return columns[start : end + 1]
            return columns[end : start + 1][::-1]
        key = self.find_key(item)
        if key is None:
            return []
        return [key]

    def select(self, wanted: Columns, option: str) -> list[str]:
        """The columns that the value of an option names."""
        if wanted is None:
            return []
        if isinstance(wanted, str):
            # A name may hold a comma, so the whole text is tried first.
            wanted = [wanted] if self._span(wanted) else wanted.split(",")
        columns = []
        for item in map(str, wanted):
            span = self._span(item)
            if not span:
                raise self._not_found(item.strip(), option)
            columns += span
        if len(set(columns)) < len(columns):
            raise self.fault(f"`{option}` names a column twice.")
        if option not in _ANY_KEYS_IN:
            for column in columns[_KEYS_IN.get(option, 0) :]:
                if column not in self.cells:
                    cause = f"`{option}` needs one column in the place of {column!r}."
                    raise self.fault(f"{cause} A plus sign joins names, and adds no numbers.")
        return columns

    def _not_found(self, item: str, option: str) -> ValueError:
        """The error for an item of an option that is no column, no range and no key."""
        for name in [item, *re.split(r"\.\.|\+", item)]:
            candidates = self._candidates(name)
            if len(candidates) > 1:
                cause = f"in `{option}`, {name!r} could be any of {listing(candidates)}."
                return self.fault(f"{cause} Give the column's exact name.")
        key = item.replace(",", "+")
        if option in _KEYS_IN and self.find_key(key):
            return self.fault(f"`{option}` takes one column here. To join several, write {key!r}.")
        cause = f"`{option}` names no column {item!r}."
        return self.fault(f"{cause} The columns are {listing(self.cells)}.")

    def select_one(self, wanted: str | None, option: str) -> str | None:
        """The column that an option names, if it is set."""
        if wanted is None:
            return None
        return self.select([wanted], option)[0]

    def selector(self, columns: list[str]) -> str:
        """Text that would `select` these columns."""
        span = f"{columns[0]}..{columns[-1]}"
        has_commas = any("," in column for column in columns)
        span_is_better = len(columns) > 2 or (len(columns) == 2 and has_commas)
        if span_is_better and self._span(span) == columns:
            return span
        return ",".join(columns)

    def filled(self, column: str) -> Cells:
        """The cells of a column that must name something in every row."""
        cells = self.cells[column]
        if "" in cells.distinct:
            raise self.fault("the cell is empty.", cells.index(""), column)
        for part in self.parts(column):
            if UNCOMPUTED in self.cells[part].distinct:
                raise self.cell_fault(part, UNCOMPUTED, "")
        return cells

    def names(self, column: str) -> pd.Series:
        """(n,): the text of a column that must be `filled`."""
        return pd.Series(self.filled(column).array(), name=column)

    def check_no_error(self, column: str) -> None:
        """Refuse a cell such as #REF! among groups or instances, where all would count as one."""
        for part in self.parts(column):
            for cell in self.cells[part].distinct:
                # A name such as #metoo! has the form of an error too, but Excel's are in capitals.
                if cell.startswith("#") and cell == cell.upper() and ERROR.fullmatch(cell):
                    raise self.cell_fault(part, cell, "is a spreadsheet's error, and not a name.")

    def take(self, rows: Array) -> "Sheet":
        """The sheet of these rows."""
        cells = {name: column.take(rows) for name, column in self.cells.items()}
        taken = replace(self, cells=cells, lines=self.lines[rows])
        if self.weights is not None:
            taken.weights = self.weights[rows]
        return taken
