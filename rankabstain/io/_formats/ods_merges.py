"""The merged cells of an .ods file, which calamine does not report."""

from itertools import product
from typing import TypeAlias
from xml.parsers import expat

from rankabstain.io._source import FilePath, check_size

# The row and column of a range's first cell and of its last, counted from 0.
Range: TypeAlias = tuple[tuple[int, int], tuple[int, int]]

# About what Python needs to hold one range.
_BYTES_PER_RANGE = 200
# A count is cut to this many digits, so that a damaged one cannot become an enormous number.
_LONGEST_COUNT = 9


def _count(attributes: dict[str, str], name: str) -> int:
    """How often something is repeated, or how far it spans. Some programs write 0 for 1."""
    text = attributes.get(f"table:number-{name}", "1").strip()
    if not text.isdecimal():
        raise expat.ExpatError(f"its number of {name} is no number")
    return max(int(text[:_LONGEST_COUNT]), 1)


class _Cursor:
    """Works out where each cell stands, since the file gives no addresses.

    The file holds a run of equal rows or cells once, with a count. So the current element stands
    for a range of rows and a range of columns.
    """

    def __init__(self, path: FilePath) -> None:
        self.merged: dict[str, list[Range]] = {}
        self._path = path
        self._n_ranges = 0
        self._ranges: list[Range] = []
        self._rows = range(0)
        self._columns = range(0)

    def enter(self, tag: str, attributes: dict[str, str]) -> None:
        """Take in the next element."""
        if tag == "table:table":
            self._ranges = self.merged.setdefault(attributes.get("table:name", ""), [])
            self._rows = range(0)
        elif tag == "table:table-row":
            top = self._rows.stop
            self._rows = range(top, top + _count(attributes, "rows-repeated"))
            self._columns = range(0)
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            left = self._columns.stop
            self._columns = range(left, left + _count(attributes, "columns-repeated"))
            # An empty range has nothing to fill in, and may be repeated to the end of the sheet.
            if "office:value-type" in attributes:
                height = _count(attributes, "rows-spanned")
                width = _count(attributes, "columns-spanned")
                self._add(height, width)

    def _add(self, height: int, width: int) -> None:
        """Record a range of this size at each place where the current cell stands."""
        if height == width == 1:
            return
        self._n_ranges += len(self._rows) * len(self._columns)
        check_size(self._path, _BYTES_PER_RANGE * self._n_ranges, "with its merged cells, ")
        for top, left in product(self._rows, self._columns):
            self._ranges.append(((top, left), (top + height - 1, left + width - 1)))


def merged_ranges(path: FilePath, xml: bytes) -> dict[str, list[Range]]:
    """The merged ranges that hold a value, by the name of their sheet, from content.xml."""
    cursor = _Cursor(path)
    parser = expat.ParserCreate()
    parser.StartElementHandler = cursor.enter
    parser.Parse(xml, True)
    return cursor.merged
