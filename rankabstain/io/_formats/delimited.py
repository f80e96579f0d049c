"""Text whose cells are separated by commas, semicolons, tabs or bars."""

from collections import Counter

from rankabstain.io._source import FilePath, fault
from rankabstain.io._table.cut import cut
from rankabstain.io._table.grid import Grid

_EXAMINED_ROWS = 200


def _delimiter(text: str) -> str:
    """The mark that cuts the most lines into the same number of cells."""
    head = "\n".join(text[:2_000_000].split("\n", 5000)[:5000])

    def regularity(delimiter: str) -> int:
        widths = Counter(Grid.of(cut(head, delimiter, True)).widths[:_EXAMINED_ROWS].tolist())
        if 2 * widths[1] > widths.total():
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    found = {mark: regularity(mark) for mark in "\t;,|" if mark in head}
    return max(found, key=found.__getitem__) if any(found.values()) else "\t"


def read_delimited(path: FilePath, text: str, delimiter: str | None) -> tuple[Grid, str]:
    """The rows, and the delimiter."""
    delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter or _delimiter(text)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        cause = f"the option `delimiter` must be one character or 'tab', got {delimiter!r}."
        raise fault(path, cause)
    rows = cut(text, delimiter, as_csv=True)
    if rows.unclosed:
        raise fault(path, "a quotation mark is never closed.", rows.unclosed)
    return Grid.of(rows), delimiter
