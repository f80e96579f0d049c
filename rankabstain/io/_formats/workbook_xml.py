"""What calamine would pass over in a zipped workbook: its size, error cells and bare formulas.

calamine gives an empty cell for a formula without a value, and for an error in an .ods file. So
all errors and such formulas are turned into text beforehand, as a spreadsheet does when it saves
CSV.

In Excel's XML a cell is an element ``c``. Its attribute ``r`` is its address and ``t`` its type:
"n" for a number, "str" for text and "e" for an error. Its children are the stored value ``v``, a
formula ``f``, or inline text ``is``.
"""

import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from typing import NamedTuple
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from rankabstain._data.cells import NUMBER, UNCOMPUTED
from rankabstain.io._formats.ods_merges import Range, merged_ranges
from rankabstain.io._source import FilePath, check_size

# What calamine holds for each cell of the rectangle around a sheet's values.
_BYTES_PER_CELL = 32
# A spreadsheet shows and compares this many digits of a formula's result.
_DIGITS = 15
# An XML file's root element begins within this many bytes.
_BYTES_BEFORE_ROOT = 20_000
# Addresses are cut to these lengths, so that a damaged one cannot become an enormous number.
_LONGEST_ROW_NUMBER = 9
_LONGEST_ADDRESS = 15
# A worksheet with one cell of text.
_ONE_CELL = (
    '<worksheet><sheetData><row r="1"><c r="A1" t="str"><v>{}</v></c></row></sheetData></worksheet>'
)


class Patched(NamedTuple):
    """A workbook for calamine, and what calamine cannot tell of it.

    A sheet that is too large matters only if it is read. So it is replaced by one cell, whose text
    is the key of its error in `refusals`. An .ods file has each sheet's `merged` ranges here.
    """

    content: bytes
    refusals: dict[str, ValueError]
    merged: dict[str, list[Range]] | None = None


@dataclass(slots=True)
class _Element:
    """An element of XML. Its bytes run from `start` to `end`, without the closing tag."""

    tag: str
    attributes: dict[str, str]
    start: int
    end: int = 0
    # The text within each child, by the child's name without a prefix.
    children: dict[str, str] = field(default_factory=dict)


class _Change(NamedTuple):
    """An element, its new attributes, and the tag and text of its new and only child."""

    element: _Element
    attributes: dict[str, str]
    child_tag: str
    text: str


@cache
def _local(tag: str) -> str:
    """A name without the prefix of its namespace."""
    return tag.rpartition(":")[2]


def _refuse_entity(*_: object) -> None:
    """No spreadsheet declares entities, and they could make a small file fill the memory."""
    raise expat.ExpatError("its XML declares an entity")


def _walk(xml: bytes, name: str, visit: Callable[[_Element, dict[str, str]], None]) -> None:
    """Call `visit` with each element of this name, and the attributes of its parent."""
    parser = expat.ParserCreate()
    ancestors: list[dict[str, str]] = [{}]
    # While the parser is inside such an element: the element, how deep, and in which child.
    element: _Element | None = None
    depth = 0
    child = ""

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal element, depth, child
        if element is not None:
            depth += 1
            if depth == 1:
                child = _local(tag)
                element.children.setdefault(child, "")
        elif _local(tag) == name:
            element = _Element(tag, attributes, parser.CurrentByteIndex)
        else:
            ancestors.append(attributes)

    def text(data: str) -> None:
        if element is not None and depth:
            element.children[child] += data

    def end(tag: str) -> None:
        nonlocal element, depth
        if element is None:
            ancestors.pop()
        elif depth:
            depth -= 1
        else:
            element.end = parser.CurrentByteIndex
            visit(element, ancestors[-1])
            element = None

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.CharacterDataHandler = text
    parser.EndElementHandler = end
    parser.EntityDeclHandler = _refuse_entity
    parser.Parse(xml, True)


def _root(xml: bytes) -> str:
    """The name of the root element, which says what a file is. Empty if it is not XML."""
    tags: list[str] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: tags.append(tag)
    with suppress(expat.ExpatError, ValueError, LookupError):
        parser.Parse(xml[:_BYTES_BEFORE_ROOT], False)
    if not tags:
        return ""
    return _local(tags[0])


def _changed(xml: bytes, changes: list[_Change]) -> bytes:
    """The XML with these elements replaced, and all other bytes as they were."""
    pieces = []
    copied_to = 0
    for element, attributes, child, text in sorted(changes, key=lambda c: c.element.start):
        listed = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
        replacement = f"<{element.tag}{listed}><{child}>{escape(text)}</{child}>"
        # The old closing tag stays, but an element such as <c/> has none.
        if not element.children and xml.endswith(b"/>", 0, element.end):
            replacement += f"</{element.tag}>"
        pieces.append(xml[copied_to : element.start])
        pieces.append(replacement.encode())
        copied_to = element.end
    pieces.append(xml[copied_to:])
    return b"".join(pieces)


def _asks_to_be_computed(workbook: bytes) -> bool:
    """Whether the workbook tells Excel to compute all formulas when it is opened."""
    settings: list[_Element] = []
    _walk(workbook, "calcPr", lambda element, _: settings.append(element))
    return any(element.attributes.get("fullCalcOnLoad") in ("1", "true") for element in settings)


@cache
def _column_number(letters: str) -> int:
    """1 for A, and 27 for AA."""
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def _column_letters(number: int) -> str:
    """A for 1, and AA for 27."""
    if number <= 0:
        return ""
    before, last = divmod(number - 1, 26)
    return _column_letters(before) + chr(ord("A") + last)


def _shows_nothing(cell: _Element) -> bool:
    """Whether the cell has only a format, or blank text, which a formula may have given."""
    if cell.children.get("v", "").strip() or cell.children.get("is", "").strip():
        return False
    if "f" not in cell.children or "is" in cell.children:
        return True
    return cell.attributes.get("t") == "str" and "v" in cell.children


class _ExcelSheet:
    """Collects a sheet's extent, and the cells that must change, one cell at a time."""

    def __init__(self) -> None:
        self.rows = 0
        self.columns = 0
        self.changes: list[_Change] = []
        # The formulas that store 0, and whether any formula stores something else.
        self.zeros: list[_Element] = []
        self.has_other_results = False
        self._row_attributes: dict[str, str] | None = None
        self._row = 0
        self._column = 0

    def visit(self, cell: _Element, row_attributes: dict[str, str]) -> None:
        """Take in the next cell."""
        self._move_to(cell, row_attributes)
        is_error = cell.attributes.get("t") == "e"
        if not is_error and _shows_nothing(cell):
            # calamine would stretch the sheet to reach an empty text, but not an empty number.
            if cell.children:
                self.store(cell, "", "n")
            return
        self.rows = max(self.rows, self._row)
        self.columns = max(self.columns, self._column)
        if is_error:
            self.store(cell, cell.children.get("v") or UNCOMPUTED, "str")
        elif "f" in cell.children and "is" not in cell.children:
            self._visit_formula(cell)

    def _move_to(self, cell: _Element, row_attributes: dict[str, str]) -> None:
        """Find the cell's place. A row or a cell without an address follows the one before it."""
        if row_attributes is not self._row_attributes:
            self._row_attributes = row_attributes
            number = row_attributes.get("r", "")[:_LONGEST_ROW_NUMBER]
            if number.isdecimal():
                self._row = int(number)
            else:
                self._row += 1
            self._column = 0
        address = cell.attributes.get("r", "")[:_LONGEST_ADDRESS]
        letters = address.rstrip("0123456789")
        if letters and letters != address:
            self._row = int(address[len(letters) :])
            self._column = _column_number(letters)
        else:
            self._column += 1

    def _visit_formula(self, cell: _Element) -> None:
        """Mark a formula that has no value, and round one that has a long number."""
        kind = cell.attributes.get("t", "n")
        value = cell.children.get("v", "").strip()
        if not value:
            self.store(cell, UNCOMPUTED, "str")
        elif not NUMBER.fullmatch(value) or float(value) != 0:
            self.has_other_results = True
            if kind == "n" and len(value) > _DIGITS and NUMBER.fullmatch(value):
                # Otherwise the rounding in an average would order two scores that look equal.
                self.store(cell, f"{float(value):.{_DIGITS}g}", "n")
        elif not self.has_other_results:
            self.zeros.append(cell)

    def store(self, cell: _Element, value: str, kind: str) -> None:
        """Give the cell this value and type, and no formula."""
        prefix = cell.tag.removesuffix("c")
        self.changes.append(_Change(cell, cell.attributes | {"t": kind}, f"{prefix}v", value))


def _excel_sheet(
    path: FilePath, xml: bytes, never_computed: bool, refusals: dict[str, ValueError]
) -> bytes:
    """A worksheet of an .xlsx file, with its errors and bare formulas as text.

    If it is too large, its error is added to `refusals`, as `Patched` describes.
    """
    sheet = _ExcelSheet()
    _walk(xml, "c", sheet.visit)
    # One stray value in a far corner would make a small file fill the memory.
    cause = f"a sheet reaches to cell {_column_letters(sheet.columns)}{sheet.rows}, so "
    try:
        check_size(path, _BYTES_PER_CELL * sheet.columns * sheet.rows, cause)
    except ValueError as error:
        key = f"#TOO_LARGE_{len(refusals)}!"
        refusals[key] = error
        return _ONE_CELL.format(key).encode()
    # Some programs that write workbooks store 0 for every formula, and ask Excel to compute them.
    if never_computed and not sheet.has_other_results:
        for cell in sheet.zeros:
            sheet.store(cell, UNCOMPUTED, "str")
    return _changed(xml, sheet.changes)


def _open_document(xml: bytes) -> bytes:
    """The content of an .ods file, with its errors and bare formulas as text."""
    changes: list[_Change] = []

    def visit(cell: _Element, _: dict[str, str]) -> None:
        types = [value for key, value in cell.attributes.items() if _local(key) == "value-type"]
        has_formula = "formula" in map(_local, cell.attributes)
        # The child "p" holds the text that the cell shows.
        has_value = bool(types) or "p" in cell.children
        if "error" in types or (has_formula and not has_value):
            kept = {key: value for key, value in cell.attributes.items() if "value" not in key}
            kept["office:value-type"] = "string"
            changes.append(_Change(cell, kept, "text:p", cell.children.get("p") or UNCOMPUTED))

    _walk(xml, "table-cell", visit)
    return _changed(xml, changes)


def with_errors_as_text(path: FilePath, content: bytes) -> Patched:
    """The zipped workbook, as calamine should see it."""
    archive = zipfile.ZipFile(BytesIO(content))
    check_size(path, sum(member.file_size for member in archive.infolist()), "unpacked, ")
    try:
        members = {name: archive.read(name) for name in archive.namelist()}
    except ValueError as error:
        # This is what zipfile raises if a damaged archive points before its own start.
        raise zipfile.BadZipFile(error) from None
    # The files of an .xlsx archive may have any names, so they are known by their roots.
    roots = {name: _root(member) for name, member in members.items()}
    workbooks = [members[name] for name in members if roots[name] == "workbook"]
    never_computed = any(map(_asks_to_be_computed, workbooks))

    patched = dict(members)
    refusals: dict[str, ValueError] = {}
    merged = None
    for name, member in members.items():
        if name == "content.xml":
            patched[name] = _open_document(member)
            merged = merged_ranges(path, patched[name])
        elif roots[name] == "worksheet":
            patched[name] = _excel_sheet(path, member, never_computed, refusals)
    if patched != members:
        packed = BytesIO()
        with zipfile.ZipFile(packed, "w") as rewritten:
            for name, member in patched.items():
                rewritten.writestr(name, member)
        content = packed.getvalue()
    return Patched(content, refusals, merged)
