"""A table of text cells, and the choice of its columns by name."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from rankabstain._data.cells import BLANK, ERROR, UNCOMPUTED
from rankabstain._types import Array
from rankabstain.io._source import FilePath, fault, listing, shown, tidy
from rankabstain.io._table.cells import Cells

Columns: TypeAlias = str | Sequence[str] | None
# What to do about a cell that cannot be read.
Advice: TypeAlias = Callable[[str], str]


@dataclass
class Sheet:
    """Stripped cells by column name, with the line of each row."""

    path: FilePath
    cells: dict[str, Cells]
    lines: Array
    decimal: str | None = None
    day_first: bool | None = None
    delimiter: str | None = None
    headless: bool = False
    row_names: str | None = None
    # A survey's longer text for a column's name.
    captions: dict[str, str] = field(default_factory=dict)
    # What a self-describing format says: each column's kind, where the target is, the rows' weights
    # and how a missing text is spelled.
    kinds: dict[str, str] = field(default_factory=dict)
    rank_columns: list[str] = field(default_factory=list)
    order_labels: dict[str, list[str]] = field(default_factory=dict)
    weights: Array | None = None
    blank: frozenset[str] = BLANK
    # What some columns have shown about the spelling of numbers and dates, for the unclear ones.
    habits: dict[str, Any] = field(default_factory=dict)
    # What was skipped, merged or assumed, for the user.
    notes: list[str] = field(default_factory=list)

    def fault(self, cause: str, row: int | None = None, column: str | None = None) -> ValueError:
        return fault(self.path, cause, None if row is None else self.lines[row], column)

    def cell_fault(self, column: str, cell: str, cause: str) -> ValueError:
        """An error that quotes the cell, at the first row that holds it."""
        if cell == UNCOMPUTED:
            cause = "is a formula without a value. Open the workbook in a spreadsheet, and save it."
        return self.fault(f"{shown(cell)} {cause}", self.cells[column].index(cell), column)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def note_about(self, path: FilePath, notes: Iterable[str]) -> None:
        """Pass on the notes of another file that was read for this one."""
        for text in notes:
            self.note(f"{Path(path).name}: {text}")

    def find(self, name: str) -> str | None:
        """The column of this name in any letter case, or else the one that a survey has for it."""
        name = tidy(name).strip()
        if name in self.cells:
            return name
        alike = [column for column in self.cells if column.casefold() == name.casefold()]
        alike = alike or [
            column for column in self.cells if self._is_about(column, name.casefold())
        ]
        return alike[0] if len(alike) == 1 else None

    def _is_about(self, column: str, label: str) -> bool:
        caption = self.captions.get(column, "").casefold()
        in_caption = bool(caption) and (caption == label or caption.endswith(f" - {label}"))
        return in_caption or column.casefold().endswith(f"[{label}]")

    def _span(self, item: str) -> list[str]:
        """One column or a range of them, which may run backward. Empty if there is none."""
        if (name := self.find(item)) is not None:
            return [name]
        names = list(self.cells)
        for dots in re.finditer(r"(?=\.\.)", item):
            first, last = self.find(item[: dots.start()]), self.find(item[dots.start() + 2 :])
            if first is not None and last is not None:
                a, b = names.index(first), names.index(last)
                return names[a : b + 1] or names[b : a + 1][::-1]
        return []

    def select(self, wanted: Columns, option: str) -> list[str]:
        """Columns from a list of names, or from text such as ``a,b`` or the range ``a..e``."""
        if isinstance(wanted, str):
            wanted = [wanted] if self._span(wanted) else wanted.split(",")
        chosen = []
        for item in map(str, [] if wanted is None else wanted):
            if not (span := self._span(item)):
                raise self.fault(
                    f"`{option}` names no column {item.strip()!r}. "
                    f"The columns are {listing(self.cells)}."
                )
            chosen += span
        if len(set(chosen)) < len(chosen):
            raise self.fault(f"`{option}` names a column twice.")
        return chosen

    def spelling(self, columns: list[str]) -> str:
        """Text that selects these columns."""
        span, listed = f"{columns[0]}..{columns[-1]}", ",".join(columns)
        shorter = len(columns) > 2 or listed.count(",") >= len(columns)
        return span if len(columns) > 1 and shorter and self._span(span) == columns else listed

    def one(self, wanted: str | None, option: str) -> str | None:
        return None if wanted is None else self.select([wanted], option)[0]

    def filled(self, column: str) -> Cells:
        """A column that must name something in every row."""
        if "" in self.cells[column].distinct:
            raise self.fault("the cell is empty.", self.cells[column].index(""), column)
        if UNCOMPUTED in self.cells[column].distinct:
            raise self.cell_fault(column, UNCOMPUTED, "")
        return self.cells[column]

    def check_no_error(self, column: str) -> None:
        """For a column that says which rows belong together, as all its errors would seem to."""
        cells = self.cells[column]
        for cell in cells.distinct:
            # A name such as #metoo! has the form of an error too, but Excel's are in capitals.
            if cell.startswith("#") and cell == cell.upper() and ERROR.fullmatch(cell):
                raise self.cell_fault(column, cell, "is a spreadsheet's error, and not a name.")

    def names(self, column: str) -> pd.Series:
        return pd.Series(self.filled(column).array(), name=column)

    def take(self, rows: Array) -> "Sheet":
        cells = {name: column.take(rows) for name, column in self.cells.items()}
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, cells=cells, lines=self.lines[rows], weights=weights)
