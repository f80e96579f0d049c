"""What calamine would pass over in a zipped workbook: its size, error cells and bare formulas.

calamine gives an empty cell for those. So they are turned into text beforehand, as a spreadsheet
does when it saves CSV.
"""

import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from rankabstain._data.cells import NUMBER, UNCOMPUTED
from rankabstain.io._source import FilePath, check_size

# What calamine holds for each cell of the rectangle around a sheet's values.
_BYTES_PER_CELL = 32
# A spreadsheet shows and compares this many digits of a formula's result.
_DIGITS = 15


@dataclass(slots=True)
class _Element:
    """An element of XML. Its bytes run from `start` to `end`, without the closing tag."""

    tag: str
    attributes: dict[str, str]
    start: int
    end: int = 0
    # The text within each child, by the child's name without a prefix.
    children: dict[str, str] = field(default_factory=dict)


# An element, its new attributes, the tag of its only child, and that child's text.
_Change = tuple[_Element, dict[str, str], str, str]


@cache
def _local(tag: str) -> str:
    return tag.rpartition(":")[2]


def _refuse_entity(*_: object) -> None:
    raise expat.ExpatError("its XML declares an entity")


def _walk(part: bytes, name: str, visit: Callable[[_Element, dict[str, str]], None]) -> None:
    """Call `visit` with each element of this name, and the attributes of its parent."""
    parser = expat.ParserCreate()
    ancestors: list[dict[str, str]] = [{}]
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
    parser.Parse(part, True)


def _root(part: bytes) -> str:
    """What a part is, since it may have any file name. Empty if it is not XML."""
    tags: list[str] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: tags.append(tag)
    with suppress(expat.ExpatError, ValueError, LookupError):
        parser.Parse(part[:20_000], False)
    return _local(tags[0]) if tags else ""


def _changed(part: bytes, changes: list[_Change]) -> bytes:
    pieces = []
    done = 0
    for element, attributes, child, text in sorted(changes, key=lambda change: change[0].start):
        listed = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
        new = f"<{element.tag}{listed}><{child}>{escape(text)}</{child}>"
        if not element.children and part.endswith(b"/>", 0, element.end):
            new += f"</{element.tag}>"
        pieces += [part[done : element.start], new.encode()]
        done = element.end
    return b"".join([*pieces, part[done:]])


def _asks_to_be_computed(workbook: bytes) -> bool:
    answers: list[str] = []
    _walk(
        workbook, "calcPr", lambda own, _: answers.append(own.attributes.get("fullCalcOnLoad", ""))
    )
    return "1" in answers or "true" in answers


@cache
def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**k for k, letter in enumerate(reversed(letters.upper())))


def _column_letters(number: int) -> str:
    if number <= 0:
        return ""
    before, last = divmod(number - 1, 26)
    return _column_letters(before) + chr(65 + last)


class _ExcelSheet:
    """Collects a sheet's extent, and the cells that must change, one cell at a time."""

    def __init__(self) -> None:
        self.rows = 0
        self.columns = 0
        self.changes: list[_Change] = []
        # The formulas that store 0, for as long as no formula stores anything else.
        self.zeros: list[_Element] | None = []
        self._row_attributes: dict[str, str] | None = None
        self._row = 0
        self._column = 0

    def visit(self, cell: _Element, row_attributes: dict[str, str]) -> None:
        self._move_to(cell, row_attributes)
        if cell.children:
            self.rows = max(self.rows, self._row)
            self.columns = max(self.columns, self._column)
        if cell.attributes.get("t") == "e":
            self.store(cell, cell.children.get("v") or UNCOMPUTED, "str")
        elif "f" in cell.children and "is" not in cell.children:
            self._visit_formula(cell)

    def _move_to(self, cell: _Element, row_attributes: dict[str, str]) -> None:
        """A row or a cell without an address follows the one before it."""
        if row_attributes is not self._row_attributes:
            self._row_attributes = row_attributes
            number = row_attributes.get("r", "")[:9]
            self._row = int(number) if number.isdecimal() else self._row + 1
            self._column = 0
        address = cell.attributes.get("r", "")[:15]
        letters = address.rstrip("0123456789")
        if letters and letters != address:
            self._row = int(address[len(letters) :])
            self._column = _column_number(letters)
        else:
            self._column += 1

    def _visit_formula(self, cell: _Element) -> None:
        kind = cell.attributes.get("t", "n")
        value = cell.children.get("v", "").strip()
        if not value:
            gave_empty_text = kind == "str" and "v" in cell.children
            if not gave_empty_text:
                self.store(cell, UNCOMPUTED, "str")
        elif not NUMBER.fullmatch(value) or float(value) != 0:
            self.zeros = None
            if kind == "n" and len(value) > _DIGITS and NUMBER.fullmatch(value):
                # Otherwise the rounding in an average would order two scores that look equal.
                self.store(cell, f"{float(value):.{_DIGITS}g}", "n")
        elif self.zeros is not None:
            self.zeros.append(cell)

    def store(self, cell: _Element, value: str, kind: str) -> None:
        prefix = cell.tag.removesuffix("c")
        self.changes.append((cell, cell.attributes | {"t": kind}, f"{prefix}v", value))


def _excel_sheet(path: FilePath, part: bytes, never_computed: bool) -> bytes:
    sheet = _ExcelSheet()
    _walk(part, "c", sheet.visit)
    # One stray value in a far corner would make a small file fill the memory.
    cause = f"a sheet reaches to cell {_column_letters(sheet.columns)}{sheet.rows}, so "
    check_size(path, _BYTES_PER_CELL * sheet.columns * sheet.rows, cause)
    # Some programs that write workbooks store 0 for every formula, and ask Excel to compute them.
    if never_computed:
        for cell in sheet.zeros or []:
            sheet.store(cell, UNCOMPUTED, "str")
    return _changed(part, sheet.changes)


def _open_document(part: bytes) -> bytes:
    changes: list[_Change] = []

    def visit(cell: _Element, _: dict[str, str]) -> None:
        kinds = [value for key, value in cell.attributes.items() if _local(key) == "value-type"]
        has_formula = "formula" in map(_local, cell.attributes)
        if "error" in kinds or (has_formula and not kinds and "p" not in cell.children):
            kept = {key: value for key, value in cell.attributes.items() if "value" not in key}
            kept["office:value-type"] = "string"
            changes.append((cell, kept, "text:p", cell.children.get("p") or UNCOMPUTED))

    _walk(part, "table-cell", visit)
    return _changed(part, changes)


def with_errors_as_text(path: FilePath, content: bytes) -> tuple[bytes, bool]:
    """The workbook, and whether it is of a kind whose error cells can be found."""
    archive = zipfile.ZipFile(BytesIO(content))
    check_size(path, sum(part.file_size for part in archive.infolist()), "unpacked, ")
    parts = {name: archive.read(name) for name in archive.namelist()}
    roots = {name: _root(part) for name, part in parts.items()}
    workbooks = [parts[name] for name in parts if roots[name] == "workbook"]
    never_computed = any(map(_asks_to_be_computed, workbooks))
    patched = dict(parts)
    for name, part in parts.items():
        if name == "content.xml":
            patched[name] = _open_document(part)
        elif roots[name] == "worksheet":
            patched[name] = _excel_sheet(path, part, never_computed)
    if patched != parts:
        packed = BytesIO()
        with zipfile.ZipFile(packed, "w") as rewritten:
            for name, part in patched.items():
                rewritten.writestr(name, part)
        content = packed.getvalue()
    return content, "xl/workbook.bin" not in parts
