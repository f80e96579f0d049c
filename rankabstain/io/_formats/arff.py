"""ARFF, with the ranking attribute of WEKA-LR and the relational targets of Fantail.

scipy's reader takes neither those nor string attributes, and scikit-learn's is private.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from rankabstain._data.cells import NUMBER
from rankabstain.io._source import FilePath, fault, listing
from rankabstain.io._table.cells import Cells, numbered
from rankabstain.io._table.sheet import Sheet

# Text in single or double quotes, in which a backslash escapes the next character.
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# A value, and the comma that follows it or the end of the line.
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,]*+)\s*(,|$)""")
# A value, if spaces separate values too.
_WORD = re.compile(rf"""{_QUOTED}|[^\s,'"][^\s,]*""")
# What precedes a comment. A sign that ends a value, as in 50%, starts none.
_UNCOMMENTED = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|(?<=\S)%(?=[,}}]|$)|[^%])*+")
# A row may end with its weight in braces.
_WEIGHT = re.compile(r"[\s,]\{\s*([^{}\s,]{1,50})\s*\}$")
# A declaration, with the attribute's name and its type as groups.
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.I)
# A type that lists its values, or after "ranking" its labels. The attribute's weight may follow.
_LISTED_TYPE = re.compile(r"(ranking\s*)?\{(.*?)\}(\s*\{[\d.]+\})?$", re.I)
# Any comments, and then the first declaration.
_START = re.compile(r"(?:\s*+%.*+)*+\s*@(relation|attribute)\s", re.I)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# Java's letters for the fields of a date, and Python's.
_DATE_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "EEEE": "%A",
    "EEE": "%a",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "a": "%p",
    "Z": "%z",
    "XXX": "%z",
    "X": "%z",
}

# Each line's number and text.
_Lines: TypeAlias = Iterator[tuple[int, str]]


@dataclass
class _Header:
    """What the declarations say, beyond what goes into the sheet."""

    names: list[str] = field(default_factory=list)
    # For each nominal attribute, the values that it lists, and the whole text of that list.
    nominals: dict[str, tuple[list[str], str]] = field(default_factory=dict)
    date_formats: dict[str, str] = field(default_factory=dict)
    # The position of Fantail's relational attribute, whose one value holds all the ranks.
    relational: int | None = None


def is_arff(text: str) -> bool:
    """Whether the text begins as an ARFF file does."""
    return bool(_START.match(text))


def read_arff(path: FilePath, text: str) -> Sheet:
    """The table of a dense ARFF file. A missing value becomes an empty cell."""
    # A quoted '?' is a real value here, so only the empty cell is blank.
    sheet = Sheet(path, {}, np.zeros(0, int), decimal=".", blank=frozenset({""}))
    lines = _without_comments(text)
    header = _read_header(sheet, lines)
    codes, texts = numbered(_read_values(sheet, header, lines))
    if not len(codes):
        raise fault(path, "there are no rows after @data.")
    text_array = np.array(texts, object)
    codes_by_column = codes.reshape(len(sheet), -1).T
    for name, column_codes in zip(header.names, codes_by_column, strict=True):
        sheet.cells[name] = Cells.picked(text_array, column_codes)

    for name, (values, whole_list) in header.nominals.items():
        # A list without commas may be one value that holds a space.
        allowed = {*values, whole_list, ""}
        for cell in sheet.cells[name].distinct:
            if cell not in allowed:
                cause = f"is not among the declared values, {listing(values, 10)}."
                raise sheet.cell_fault(name, cell, cause)
    for name, date_format in header.date_formats.items():
        sheet.cells[name] = _iso_dates(sheet, name, date_format)
    return sheet


def _without_comments(text: str) -> _Lines:
    """The lines that hold anything but a comment."""
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()
        if "%" in line:
            uncommented = _UNCOMMENTED.match(line)
            assert uncommented, "the pattern matches even an empty text"
            line = uncommented[0].strip()
        if line:
            yield number, line


def _read_header(sheet: Sheet, lines: _Lines) -> _Header:
    """Read the lines up to @data."""
    header = _Header()
    declared = set()
    is_inside_relational = False
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            break
        if keyword in ("@relation", "@end"):
            is_inside_relational = False
            continue
        attribute = _ATTRIBUTE.fullmatch(line)
        if not attribute:
            raise fault(sheet.path, f"expected @attribute or @data, found {line[:40]!r}.", number)
        name = _unquoted(attribute[1])
        type_text = attribute[2]
        if name in declared:
            raise fault(sheet.path, f"the attribute {name!r} is declared twice.", number)
        if type_text.lower() == "relational" and header.relational is None:
            header.relational = len(header.names)
            is_inside_relational = True
            continue
        header.names.append(name)
        declared.add(name)
        if is_inside_relational:
            sheet.rank_columns.append(name)
        else:
            _declare_type(sheet, header, name, type_text, number)
    return header


def _declare_type(sheet: Sheet, header: _Header, name: str, type_text: str, line: int) -> None:
    """Record what an attribute's type says about its column."""
    listed = _LISTED_TYPE.match(type_text)
    if listed and listed[1]:
        sheet.order_labels[name] = _split_values(sheet.path, listed[2], line)
    elif listed:
        sheet.kinds[name] = "text"
        sheet.categorical.add(name)
        header.nominals[name] = (_split_values(sheet.path, listed[2], line), listed[2].strip())
    elif re.match(r"(numeric|real|integer)\b", type_text, re.I):
        sheet.kinds[name] = "number"
    elif re.match(r"string\b", type_text, re.I):
        sheet.kinds[name] = "text"
    elif re.match(r"date\b", type_text, re.I):
        sheet.kinds[name] = "date"
        java_format = type_text[len("date") :].strip()
        if java_format:
            header.date_formats[name] = _date_format(sheet.path, _unquoted(java_format), line)
    else:
        raise fault(sheet.path, f"{name!r} has the unknown type {type_text[:40]!r}.", line)


def _read_values(sheet: Sheet, header: _Header, lines: _Lines) -> Iterator[str]:
    """Every value, row after row. Afterward the sheet has the rows' lines and weights."""
    n_ranks = len(sheet.rank_columns)
    n_values = len(header.names)
    if header.relational is not None:
        n_values -= n_ranks - 1
    line_numbers: list[int] = []
    weight_by_row = {}
    for number, line in lines:
        if line.startswith("{"):
            raise fault(sheet.path, "sparse rows are not supported; save the file dense.", number)
        if line.endswith("}"):
            line, weight = _split_off_weight(sheet.path, line, number)
            if weight is not None:
                weight_by_row[len(line_numbers)] = weight
        values = _split_values(sheet.path, line, number, n_values)
        if header.relational is not None:
            j = header.relational
            ranks = [""] * n_ranks
            if values[j]:
                ranks = _split_values(sheet.path, values[j], number, n_ranks)
            values[j : j + 1] = ranks
        line_numbers.append(number)
        yield from values
    sheet.lines = np.array(line_numbers, int)
    if weight_by_row:
        sheet.weights = np.array([weight_by_row.get(row, 1.0) for row in range(len(sheet))])


def _split_off_weight(path: FilePath, text: str, line: int) -> tuple[str, float | None]:
    """A row's text without its weight, and the weight if it has one."""
    match = _WEIGHT.search(text)
    if not match:
        return text, None
    if not (NUMBER.fullmatch(match[1]) and 0 <= float(match[1]) < np.inf):
        raise fault(path, "a weight must be a number of at least 0.", line)
    return text[: match.start() + 1].rstrip(), float(match[1])


def _unquoted(value: str) -> str:
    """The text of a value. It is empty for the bare ? that means "missing"."""
    if value.startswith(("'", '"')):
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])
    value = value.strip()
    if value == "?":
        return ""
    return value


def _split_at_commas(text: str) -> list[str] | None:
    """The values between commas, or None if a quotation mark is out of place."""
    if "'" not in text and '"' not in text:
        return ["" if value == "?" else value for value in map(str.strip, text.split(","))]
    values = []
    match = _VALUE.match(text)
    while match:
        values.append(_unquoted(match[1]))
        if not match[2]:
            return values
        match = _VALUE.match(text, match.end())
    return None


def _split_values(path: FilePath, text: str, line: int, count: int | None = None) -> list[str]:
    """The values of a list, of which there must be `count` if that is given.

    WEKA cuts at spaces as well as commas. Other programs leave spaces unquoted within a value, so
    commas alone are tried first.
    """
    values = _split_at_commas(text)
    if values is not None:
        if len(values) == count or (count is None and len(values) > 1):
            return values
        if len(values) - 1 == count and text.endswith(","):
            return values[:-1]
    if _WORD.sub("", text).strip(" \t,"):
        raise fault(path, "a value has a stray quotation mark.", line)
    words = [_unquoted(word) for word in _WORD.findall(text)]
    if count is None or len(words) == count:
        return words
    n_found = len(words)
    if values and len(values) > 1:
        n_found = len(values)
    raise fault(path, f"there are {n_found} values for {count} attributes.", line)


def _date_format(path: FilePath, java_format: str, line: int) -> str:
    """Python's spelling of one of Java's formats of a date."""

    def translate(match: re.Match[str]) -> str:
        literal_text = match[1]
        if literal_text is not None:
            return literal_text
        if match[0] not in _DATE_FIELDS:
            raise fault(path, f"{match[0]!r} is not supported in the format of a date.", line)
        return _DATE_FIELDS[match[0]]

    # Java's format has literal text in quotes, and for each field a run of one letter.
    return re.sub(r"'([^']*)'|([a-zA-Z])\2*", translate, java_format.replace("%", "%%"))


def _iso_dates(sheet: Sheet, column: str, date_format: str) -> Cells:
    """The column's dates, respelled from their declared format to ISO 8601."""
    cells = sheet.cells[column]
    try:
        dates = pd.to_datetime(cells.distinct, format=date_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise sheet.fault(f"the format of the dates is wrong ({error}).", None, column) from None
    respelled = {"": ""}
    for cell, date in zip(cells.distinct, dates, strict=True):
        if not cell:
            continue
        if date is pd.NaT:
            raise sheet.cell_fault(column, cell, "is not a date of the declared format.")
        respelled[cell] = date.isoformat()
    return cells.rewritten(lambda cell: respelled[cell])
