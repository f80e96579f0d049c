"""What the layouts share in guessing their columns. A guess is only ever suggested to the user."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, TypeAlias

from rankabstain._data.cells import MISSING
from rankabstain.io._options import Options
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values import features as _kinds
from rankabstain.io._values.measures import stray_words
from rankabstain.io._values.roles import Roles

Guesses: TypeAlias = Iterator[dict[str, Any]]


def filled(sheet: Sheet, column: str) -> set[str]:
    return {cell for cell in sheet.cells[column].distinct if cell.lower() not in MISSING}


def is_measured(sheet: Sheet, column: str) -> bool:
    """Numbers or times, but not those that count the rows."""
    counting = sheet.cells[column].distinct == [str(k + 1) for k in range(len(sheet.lines))]
    is_id = counting and (len(sheet.lines) > 9 or re.search(r"id$", column, re.I))
    has_numbers = _kinds.kind(sheet, column) in ("number", "duration") and filled(sheet, column)
    return bool(has_numbers) and not is_id


def runs(columns: list[str], fits: Callable[[str], bool]) -> list[list[str]]:
    """The stretches of at least two columns that fit. The longest is first, or else the last."""
    found = [list(run) for fitting, run in groupby(columns, fits) if fitting]
    return sorted((run for run in reversed(found) if len(run) > 1), key=len, reverse=True)


def named(columns: list[str], pattern: str) -> list[str]:
    return [column for column in columns if re.search(pattern, column, re.I)]


def failures(sheet: Sheet, columns: list[str]) -> dict[str, str]:
    """The option `last`, if these numbers hold the usual words for a failure."""
    words = stray_words(sheet, columns, Options(Roles()))
    failed = named(words, r"^(dnf|dns|dsq|dq|ret|retired|time-?out|fail|failed|crash|oom)$")
    return {"last": ",".join(failed)} if failed else {}
