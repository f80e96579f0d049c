"""Words in the place of a label, a rank or a score, such as "skipped" or "DNF"."""

import re
from collections.abc import Iterable

from rankabstain.io._options import Options
from rankabstain.io._table.sheet import Sheet

_USUAL = ("skipped", "undervote", "overvote")


def key(cell: str) -> str:
    """What must agree between a cell and a mark."""
    return re.sub(r"(?<=\d)\.0+$", "", cell.casefold()) if cell.endswith("0") else cell.casefold()


def keys(words: Iterable[str] | None) -> set[str]:
    return {key(word) for word in words or () if word}


def empty_marks(options: Options) -> set[str]:
    """The keys of the cells that stand for nothing. A word with another role is not one."""
    if options.marks is not None:
        return keys(options.marks)
    return keys(_USUAL) - keys(options.labels) - keys(options.last)


def note_marks(sheet: Sheet, counts: dict[str, int], treatment: str) -> None:
    if found := [f"{count} × {mark!r}" for mark, count in counts.items() if count]:
        sheet.note(f"marks that {treatment}: {', '.join(found)}")
