"""ARFF, with the ranking attribute of WEKA-LR and the relational targets of Fantail.

scipy's reader takes neither those nor string attributes, and scikit-learn's is private.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rankabstain._data.cells import NUMBER
from rankabstain.io._source import FilePath, fault, listing
from rankabstain.io._table.cells import Cells, numbered
from rankabstain.io._table.sheet import Sheet

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,]*+)\s*(,|$)""")
_WORD = re.compile(rf"""{_QUOTED}|[^\s,'"][^\s,]*""")
# What precedes a comment. A sign that ends a value, as in 50%, starts none.
_UNCOMMENTED = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|(?<=\S)%(?=[,}}]|$)|[^%])*+")
_WEIGHT = re.compile(r"[\s,]\{\s*([^{}\s,]{1,50})\s*\}$")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.I)
_START = re.compile(r"(?:\s*+%.*+)*+\s*@(relation|attribute)\s", re.I)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# Java's letters for the parts of a date, and Python's.
_DATE_PARTS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S"},
    **{"SSS": "%f", "a": "%p", "Z": "%z", "XXX": "%z", "X": "%z", "EEEE": "%A", "EEE": "%a"},
}

Lines = Iterator[tuple[int, str]]


def is_arff(text: str) -> bool:
    return bool(_START.match(text))


def _unquoted(value: str) -> str:
    """The text of a value. It is empty for the bare ? that means "missing"."""
    if not value.startswith(("'", '"')):
        return "" if value.strip() == "?" else value.strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _between_commas(text: str) -> list[str] | None:
    """None if a quotation mark is out of place."""
    if "'" not in text and '"' not in text:
        return ["" if value == "?" else value for value in map(str.strip, text.split(","))]
    values, at = [], 0
    while match := _VALUE.match(text, at):
        values.append(_unquoted(match[1]))
        if not match[2]:
            return values
        at = match.end()
    return None


def _values(path: FilePath, text: str, line: int, count: int | None = None) -> list[str]:
    """The values of a list, which should be `count` if that is given.

    WEKA cuts at spaces as well as commas. Other programs leave spaces unquoted within a value, so
    commas alone are tried first.
    """
    values = _between_commas(text)
    if values is not None and (len(values) == count or (count is None and len(values) > 1)):
        return values
    if values is not None and len(values) - 1 == count and text.endswith(","):
        return values[:-1]
    if _WORD.sub("", text).strip(" \t,"):
        raise fault(path, "a value has a stray quotation mark.", line)
    words = [_unquoted(word) for word in _WORD.findall(text)]
    if count in (None, len(words)):
        return words
    found = len(values) if values and len(values) > 1 else len(words)
    raise fault(path, f"there are {found} values for {count} attributes.", line)


@dataclass
class _Header:
    names: list[str] = field(default_factory=list)
    nominals: dict[str, list[str]] = field(default_factory=dict)
    date_forms: dict[str, str] = field(default_factory=dict)
    # The place of Fantail's relational attribute, whose one value holds all the ranks.
    nested: int | None = None


def _date_form(path: FilePath, java: str, line: int) -> str:
    def part(match: re.Match[str]) -> str:
        if match[1] is None and match[0] not in _DATE_PARTS:
            raise fault(path, f"{match[0]!r} is not supported in the format of a date.", line)
        return _DATE_PARTS.get(match[0], match[1])

    return re.sub(r"'([^']*)'|([a-zA-Z])\2*", part, java.replace("%", "%%"))


def _read_header(sheet: Sheet, lines: Lines) -> _Header:
    header, inside, path, seen = _Header(), False, sheet.path, set()
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            break
        if keyword in ("@relation", "@end"):
            inside = False
            continue
        if not (match := _ATTRIBUTE.fullmatch(line)):
            raise fault(path, f"expected @attribute or @data, found {line[:40]!r}.", number)
        name, kind = _unquoted(match[1]), match[2]
        if name in seen:
            raise fault(path, f"the attribute {name!r} is declared twice.", number)
        if kind.lower() == "relational" and header.nested is None:
            header.nested, inside = len(header.names), True
            continue
        header.names.append(name)
        seen.add(name)
        if inside:
            sheet.rank_columns.append(name)
        elif listed := re.match(r"(ranking\s*)?\{(.*?)\}(\s*\{[\d.]+\})?$", kind, re.I):
            if listed[1]:
                sheet.order_labels[name] = _values(path, listed[2], number)
            else:
                sheet.kinds[name] = "text"
                # One value may hold a space.
                header.nominals[name] = [*_values(path, listed[2], number), listed[2].strip()]
        elif re.match(r"(numeric|real|integer|string)\b", kind, re.I):
            sheet.kinds[name] = "text" if kind[0] in "sS" else "number"
        elif re.match(r"date\b", kind, re.I):
            sheet.kinds[name] = "date"
            if form := kind[4:].strip():
                header.date_forms[name] = _date_form(path, _unquoted(form), number)
        else:
            raise fault(path, f"{name!r} has the unknown type {kind[:40]!r}.", number)
    return header


def _rows(sheet: Sheet, header: _Header, lines: Lines) -> Iterator[str]:
    """Every value, row after row. Afterward the sheet has the rows' lines and weights."""
    numbers: list[int] = []
    weights, ranks = {}, len(sheet.rank_columns)
    count = len(header.names) - (0 if header.nested is None else ranks - 1)
    for number, line in lines:
        if line.startswith("{"):
            raise fault(sheet.path, "sparse rows are not supported; save the file dense.", number)
        if line.endswith("}") and (weight := _WEIGHT.search(line)):
            if not (NUMBER.fullmatch(weight[1]) and 0 <= float(weight[1]) < np.inf):
                raise fault(sheet.path, "a weight must be a number of at least 0.", number)
            weights[len(numbers)], line = float(weight[1]), line[: weight.start() + 1].rstrip()
        values = _values(sheet.path, line, number, count)
        if (j := header.nested) is not None:
            inner = _values(sheet.path, values[j], number, ranks) if values[j] else [""] * ranks
            values[j : j + 1] = inner
        numbers.append(number)
        yield from values
    sheet.lines = np.array(numbers, int)
    if weights:
        sheet.weights = np.array([weights.get(k, 1.0) for k in range(len(numbers))])


def _iso_dates(sheet: Sheet, column: str, form: str) -> Cells:
    cells = sheet.cells[column]
    try:
        found = pd.to_datetime(cells.distinct, format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise sheet.fault(f"the format of the dates is wrong ({error}).", None, column) from None
    spelled = dict(zip(cells.distinct, found, strict=True))
    for cell, date in spelled.items():
        if cell and date is pd.NaT:
            raise sheet.cell_fault(column, cell, "is not a date of the declared format.")
    return cells.rewritten(lambda cell: cell and spelled[cell].isoformat())


def read_arff(path: FilePath, text: str) -> Sheet:
    sheet = Sheet(path, {}, np.zeros(0, int), decimal=".", blank=frozenset({""}))
    bare = (_UNCOMMENTED.match(s)[0] if "%" in s else s for s in map(str.strip, text.split("\n")))  # type: ignore[index]
    lines = ((number, line.strip()) for number, line in enumerate(bare, 1) if line)
    header = _read_header(sheet, lines)
    codes, texts = numbered(_rows(sheet, header, lines))
    if not len(codes):
        raise fault(path, "there are no rows after @data.")
    pool = np.array(texts, object)
    for name, own in zip(header.names, codes.reshape(len(sheet.lines), -1).T, strict=True):
        sheet.cells[name] = Cells.picked(pool, own)
    for name, declared in header.nominals.items():
        known = {*declared, ""}
        if strays := [cell for cell in sheet.cells[name].distinct if cell not in known]:
            cause = f"is not among the declared values, {listing(declared[:-1], 10)}."
            raise sheet.cell_fault(name, strays[0], cause)
    for name, form in header.date_forms.items():
        sheet.cells[name] = _iso_dates(sheet, name, form)
    return sheet
