"""ARFF, with the ranking attribute of WEKA-LR and the relational targets of Fantail.

scipy's reader takes neither those nor string attributes, and scikit-learn's is private.
"""

import re

import numpy as np

from rankabstain.io._cells import Cells
from rankabstain.io._sheet import Sheet
from rankabstain.io._source import FilePath, fault

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_VALUE = re.compile(rf"""\s*({_QUOTED}|(?!\s*['"])[^,]*)\s*(,|$)""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.I)
_START = re.compile(r"^\s*@(relation|attribute)\s", re.I | re.M)


def is_arff(text: str) -> bool:
    return bool(_START.search(text, 0, 100_000))


def _unquoted(value: str) -> str:
    quoted = value.startswith(("'", '"'))
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if quoted else value.strip()


def _values(path: FilePath, text: str, line: int) -> list[str]:
    if "'" not in text and '"' not in text:
        return [value.strip() for value in text.split(",")]
    values, at = [], 0
    while match := _VALUE.match(text, at):
        values.append(_unquoted(match[1]))
        if not match[2]:
            return values
        at = match.end()
    raise fault(path, f"value {len(values) + 1} has a stray quotation mark.", line)


def read_arff(path: FilePath, text: str) -> Sheet:
    sheet = Sheet(path, {}, np.zeros(0, int), decimal=".")
    columns: dict[str, list[str]] = {}
    numbers = []
    stripped = ((number, line.strip()) for number, line in enumerate(text.split("\n"), 1))
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    nested, inside = None, False
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            break
        if keyword in ("@relation", "@end"):
            inside = False
            continue
        if not (match := _ATTRIBUTE.fullmatch(line)):
            raise fault(path, f"expected @attribute or @data, found {line[:40]!r}.", number)
        name, kind = _unquoted(match[1]), match[2].lower()
        if name in columns:
            raise fault(path, f"the attribute {name!r} is declared twice.", number)
        if kind == "relational" and nested is None:
            nested, inside = len(columns), True
            continue
        columns[name] = []
        if inside:
            sheet.rank_columns.append(name)
        elif ranking := re.fullmatch(r"ranking\s*\{(.*)\}", match[2], re.I):
            sheet.order_labels[name] = _values(path, ranking[1], number)
        elif re.match(r"(numeric|real|integer)\b", kind):
            sheet.kinds[name] = "number"
        elif re.match(r"\{|string\b", kind):
            sheet.kinds[name] = "text"
        elif not kind.startswith("date"):
            raise fault(path, f"{name!r} has the unknown type {match[2][:40]!r}.", number)
    for number, line in lines:
        if line.startswith("{"):
            raise fault(path, "sparse ARFF rows are not supported; save the file dense.", number)
        values = _values(path, line, number)
        if nested is not None and nested < len(values):
            unknown = ["?"] * len(sheet.rank_columns)
            values[nested : nested + 1] = (
                unknown if values[nested] == "?" else _values(path, values[nested], number)
            )
        if len(values) != len(columns):
            raise fault(
                path, f"there are {len(values)} values for {len(columns)} attributes.", number
            )
        for column, value in zip(columns.values(), values, strict=True):
            column.append(value)
        numbers.append(number)
    if not numbers:
        raise fault(path, "there are no rows after @data.")
    sheet.cells = {name: Cells.of(cells) for name, cells in columns.items()}
    sheet.lines = np.array(numbers)
    return sheet
