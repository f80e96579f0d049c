"""What the layouts share in guessing their columns. A guess is only ever suggested to the user."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, TypeAlias

from rankabstain.io._options import Options
from rankabstain.io._table.cells import is_missing
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import column_kind
from rankabstain.io._values.measures import stray_words

# Each guess holds arguments for `read_rankings`.
Guesses: TypeAlias = Iterator[dict[str, Any]]

# Patterns for the names of the columns of winners and of losers.
WINNER = "^w[io]n"
LOSER = "^los"
_FAILURE = r"^(dnf|dns|dsq|dq|ret|retired|time-?out|fail|failed|crash|oom)$"
# In a shorter table, a column of 1, 2, 3 and so on may hold real values.
_FEWEST_COUNTED_ROWS = 10


def filled_cells(sheet: Sheet, column: str) -> set[str]:
    """The column's distinct cells, without the missing ones."""
    return {cell for cell in sheet.cells[column].distinct if not is_missing(cell)}


def is_measured(sheet: Sheet, column: str) -> bool:
    """Whether the column holds numbers or times that do not just count the rows."""
    if column_kind(sheet, column) not in ("number", "duration") or not filled_cells(sheet, column):
        return False
    counts_rows = sheet.cells[column].distinct == [str(row + 1) for row in range(len(sheet))]
    could_be_an_id = len(sheet) >= _FEWEST_COUNTED_ROWS or column.lower().endswith("id")
    return not (counts_rows and could_be_an_id)


def stretches(columns: list[str], fits: Callable[[str], bool]) -> list[list[str]]:
    """The stretches of two or more columns that fit. Longer ones come first, then later ones."""
    fitting = [list(stretch) for does_fit, stretch in groupby(columns, fits) if does_fit]
    last_first = [stretch for stretch in reversed(fitting) if len(stretch) > 1]
    return sorted(last_first, key=len, reverse=True)


def matching(names: list[str], pattern: str) -> list[str]:
    """The names in which the pattern occurs, in any letter case."""
    return [name for name in names if re.search(pattern, name, re.I)]


def sharing_cells(sheet: Sheet, columns: list[str], fewest_others: int) -> list[str]:
    """Those columns that have a cell in common with at least this many of the others."""
    cells = {column: filled_cells(sheet, column) for column in columns}
    sharing = []
    for column in columns:
        others = [other for other in columns if other != column and cells[other] & cells[column]]
        if len(others) >= fewest_others:
            sharing.append(column)
    return sharing


def failure_option(sheet: Sheet, columns: list[str]) -> dict[str, str]:
    """The option `last`, if these numbers hold the usual words for a failure."""
    failures = matching(stray_words(sheet, columns, Options()), _FAILURE)
    if not failures:
        return {}
    return {"last": ",".join(failures)}
