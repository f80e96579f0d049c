"""Marks: words in the place of a label, a rank or a score, such as "skipped" or "DNF"."""

import re
from collections.abc import Iterable

from rankabstain._data.cells import MISSING
from rankabstain.io._options import Options
from rankabstain.io._table.sheet import Sheet

# What records of ballots write for a place without a valid choice.
_USUAL_MARKS = ("skipped", "undervote", "overvote")


def mark_key(cell: str) -> str:
    """What must agree between a cell and a mark: neither letter case nor a final ".0" counts."""
    key = cell.casefold()
    if key.endswith("0"):
        return re.sub(r"(?<=\d)\.0+$", "", key)
    return key


def mark_keys(words: Iterable[str] | None) -> set[str]:
    """The key of each of an option's words."""
    return {mark_key(word) for word in words or () if word}


def empty_marks(options: Options) -> set[str]:
    """The keys of the marks that stand for nothing. A word with another role is not one."""
    if options.marks is not None:
        return mark_keys(options.marks)
    return mark_keys(_USUAL_MARKS) - mark_keys(options.labels) - mark_keys(options.last)


def no_choice_marks(options: Options) -> set[str]:
    """The keys of the cells that choose nothing, where a cell should hold one label."""
    return (empty_marks(options) | MISSING) - mark_keys(options.labels)


def note_marks(sheet: Sheet, counts: dict[str, int], treatment: str) -> None:
    """Say how often each mark occurred, and what became of it."""
    items = [f"{count} × {mark!r}" for mark, count in counts.items() if count]
    if items:
        sheet.note(f"marks that {treatment}: {', '.join(items)}")
