"""What calamine would pass over in a zipped workbook: its size, error cells and bare formulas.

calamine gives an empty cell for those. So they are turned into text beforehand, as a spreadsheet
does when it saves CSV.
"""

import re
import zipfile
from io import BytesIO

from rankabstain._core.cells import UNCOMPUTED
from rankabstain.io._source import FilePath, check_size

# What calamine holds for each cell of the rectangle around a sheet's values.
_BYTES_PER_CELL = 32
_COLUMN = re.compile(rb'c r="([A-Z]{1,3})\d+"[^>/]*>')
_ERROR = re.compile(rb'(<(?:\w+:)?c\s[^<>]*?)\bt="e"')
# A cell with a formula. The groups are its namespace, its attributes and its stored value.
_FORMULA = re.compile(
    rb"<(\w+:|)c(\s[^<>]*|)>\s*<\1f\b[^<>]*(?:/>|>[^<]*</\1f>)\s*"
    rb"(?:<\1v\s*/>|<\1v>([^<]*)</\1v>)?\s*</\1c>"
)
_OPEN_DOCUMENT_ERROR = re.compile(rb'<table:table-cell\s[^<>]*calcext:value-type="error"[^<>]*>')


def _check_extent(path: FilePath, sheet: bytes) -> None:
    """One stray value in a far corner would make a small file fill the memory."""
    letters = max(set(_COLUMN.findall(sheet)), key=lambda found: (len(found), found), default=b"")
    columns = sum((letter - 64) * 26**k for k, letter in enumerate(reversed(letters)))
    end = max(sheet.rfind(b"</c>"), sheet.rfind(b":c>"))
    last = re.match(rb'c r="([A-Z]+)(\d{1,9})"', sheet[sheet.rfind(b'c r="', 0, end) :][:30])
    if last:
        cause = f"a sheet reaches to cell {letters.decode()}{int(last[2])}, so "
        check_size(path, _BYTES_PER_CELL * columns * int(last[2]), cause)


def _excel_sheet(sheet: bytes, never_computed: bool) -> bytes:
    if b't="e"' in sheet:
        sheet = _ERROR.sub(rb'\1t="str"', sheet)
    if b"<f" not in sheet and b":f" not in sheet:
        return sheet
    # Some programs that write workbooks store 0 for every formula, and ask Excel to compute them.
    placeholders = never_computed and {cell[3] for cell in _FORMULA.finditer(sheet)} == {b"0"}

    def marked(cell: re.Match[bytes]) -> bytes:
        space, attributes, value = cell.groups()
        if not placeholders and (value or b't="str"' in attributes):
            return cell[0]
        parts = space, re.sub(rb'\st="\w*"', b"", attributes), space, UNCOMPUTED.encode()
        return b'<%bc%b t="str"><%bv>%b</%bv></%bc>' % (*parts, space, space)

    return _FORMULA.sub(marked, sheet)


def _as_string(tag: re.Match[bytes]) -> bytes:
    rest = re.sub(rb'\s(?:office|calcext):[\w-]+="[^"]*"', b"", tag[0])
    return rest.replace(b"-cell", b'-cell office:value-type="string"', 1)


def with_errors_as_text(path: FilePath, content: bytes) -> tuple[bytes, bool]:
    """The workbook, and whether it is of a kind whose error cells can be found."""
    archive = zipfile.ZipFile(BytesIO(content))
    check_size(path, sum(part.file_size for part in archive.infolist()), "unpacked, ")
    parts = {name: archive.read(name) for name in archive.namelist()}
    never_computed = b'fullCalcOnLoad="1"' in parts.get("xl/workbook.xml", b"")
    patched = dict(parts)
    for name, part in parts.items():
        if name == "content.xml" and b'value-type="error"' in part:
            patched[name] = _OPEN_DOCUMENT_ERROR.sub(_as_string, part)
        elif re.fullmatch(r"xl/worksheets/[^/]+\.xml", name, re.I):
            _check_extent(path, part)
            patched[name] = _excel_sheet(part, never_computed)
    if patched != parts:
        with zipfile.ZipFile(packed := BytesIO(), "w") as rewritten:
            for name, part in patched.items():
                rewritten.writestr(name, part)
        content = packed.getvalue()
    return content, "xl/workbook.bin" not in parts
