"""JSON Lines, a JSON list of records, and Parquet, which pandas reads.

Numbers, dates and durations keep their type and their exact values.
"""

import json
import re
from io import BytesIO, StringIO
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._features.kinds import typed_kind
from rankabstain.io._source import FilePath, as_text, check_size, fault, shown, tidy
from rankabstain.io._table.cells import Cells, TypedCells, numbered
from rankabstain.io._table.sheet import Sheet

# The start of a record up to its first key, on its own or as the first of a list.
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"[^\n]*?"\s*:')
# The same at the start of any line, and lines that are empty or comments in some language.
_JSON_LINE = re.compile(r'^[ \t]*(\[\s*)?\{\s*"[^\n]*?"\s*:.*', re.M)
_COMMENTS = re.compile(r"(?:[ \t]*+(?:(?:#|//|/\*|--).*)?\n)*+")
_SEARCHED_CHARACTERS = 10_000
_KEY = re.compile(r'[{,]\s*"([^"\\]{0,200})"\s*:')
# A string, in which brackets are only text, or anything else that is no bracket.
_NOT_BRACKETS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[^\[\]{}"]+', re.S)
# The parser calls itself for every level.
_MOST_NESTING = 100
# Records whose keys all differ would make a huge table, so its size is checked after each chunk.
_CHUNK_RECORDS = 4000
# What a cell takes in a data frame, however few bytes it takes in the file.
_BYTES_PER_CELL = 8


def is_json(text: str) -> bool:
    """Whether the text begins with a JSON record, or would without its comments or its title."""
    head = text[:_SEARCHED_CHARACTERS]
    if _JSON_START.match(head):
        return True
    line = _JSON_LINE.search(head)
    if not line:
        return False
    if _COMMENTS.fullmatch(head, 0, line.start()):
        return True
    # A cell of a table may hold a record too, but then the file does not end with one.
    return _is_record(line[0]) and _is_record(text.rstrip().rpartition("\n")[2])


def is_parquet(content: bytes) -> bool:
    """Whether the file begins as Parquet does."""
    # A table may begin with a column named PAR10, but Parquet's next bytes are not text.
    return content.startswith(b"PAR1") and b"\0" in content[:1000]


def read_json(path: FilePath, text: str) -> Sheet:
    """The table of one record on each line, or of one list of records."""
    start = text.lstrip()
    if not _JSON_START.match(start):
        number = text.count("\n", 0, len(text) - len(start)) + 1
        raise _not_a_record(path, number, start.partition("\n")[0])
    if start.startswith("{"):
        return _read_json_lines(path, text)
    _check_nesting(path, text, None)
    n_keys = len(set(_KEY.findall(text)))
    check_size(path, text.count("{") * n_keys, "as a table, ")
    return _sheet(path, _parse_json(path, text, []))


def _read_json_lines(path: FilePath, text: str) -> Sheet:
    """The table of one record on each line."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    for number, line in lines:
        if len(line) > _MOST_NESTING:
            _check_nesting(path, line, number)
    frames = []
    keys: set[str] = set()
    for start in range(0, len(lines), _CHUNK_RECORDS):
        chunk = lines[start : start + _CHUNK_RECORDS]
        frame = _parse_json(path, "\n".join(line for _, line in chunk), chunk)
        frames.append(frame)
        keys.update(frame.columns)
        check_size(path, _BYTES_PER_CELL * len(lines) * len(keys), "as a table, ")
    sheet = _sheet(path, pd.concat(frames, ignore_index=True))
    # pandas also accepts several records on a line, and then they can only be counted.
    if len(lines) == len(sheet):
        sheet.lines = np.array([number for number, _ in lines])
    return sheet


def _check_nesting(path: FilePath, text: str, line: int | None) -> None:
    """Refuse JSON that is nested too deeply."""
    if text.count("[") + text.count("{") <= _MOST_NESTING:
        return
    brackets = np.frombuffer(_NOT_BRACKETS.sub("", text).encode(), np.uint8)
    steps = np.where(np.isin(brackets, list(b"[{")), 1, -1)
    depth = steps.cumsum().max(initial=0)
    if depth > _MOST_NESTING:
        raise fault(path, f"JSON may be nested {_MOST_NESTING} deep, and this is {depth}.", line)


def _parse_json(path: FilePath, text: str, lines: list[tuple[int, str]]) -> pd.DataFrame:
    """A list of records, or if the text's numbered `lines` are given, the record on each."""
    try:
        return pd.read_json(
            StringIO(text), lines=bool(lines), precise_float=True, dtype=False, convert_axes=False
        )
    except (ValueError, TypeError, AttributeError) as error:
        # pandas does not say where the fault is.
        for number, line in lines:
            if not _is_record(line):
                raise _not_a_record(path, number, line) from None
        raise fault(path, f"this is not a JSON record that can be read ({error}).") from None


def _not_a_record(path: FilePath, number: int, line: str) -> ValueError:
    """The error about a line that JSON does not allow."""
    cure = "Correct it, or delete it if it is a comment or a title."
    return fault(path, f"{shown(line)} is not a JSON record that can be read. {cure}", number)


def _is_record(line: str) -> bool:
    """Whether the line is valid JSON for one record."""
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def read_parquet(path: FilePath, content: bytes) -> Sheet:
    """The table of a Parquet file. An index that has a name becomes a column."""
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise ImportError(f"{path}: reading Parquet needs `pip install pyarrow`.") from None
    try:
        metadata = parquet.read_metadata(BytesIO(content))
        row_groups = map(metadata.row_group, range(metadata.num_row_groups))
        stored_bytes = sum(row_group.total_byte_size for row_group in row_groups)
        n_cells = metadata.num_rows * metadata.num_columns
        check_size(path, max(stored_bytes, _BYTES_PER_CELL * n_cells))
        schema = parquet.read_schema(BytesIO(content))
        # As a dictionary, a text that many rows repeat is held in memory only once.
        frame = pd.read_parquet(BytesIO(content), read_dictionary=metadata.schema.names)
    except (ArrowException, OSError) as error:
        raise fault(path, f"this is not a Parquet file that can be read ({error}).") from None
    if any(frame.index.names):
        frame = frame.reset_index()
    sheet = _sheet(path, frame)
    _declare_text(sheet, schema)
    return sheet


def _declare_text(sheet: Sheet, schema: Any) -> None:
    """Record which columns Arrow's schema declares as categories, and which as strings."""
    # A file that stores even its numbers as strings is a CSV file in all but name.
    uses_types = any(isinstance(cells, TypedCells) for cells in sheet.cells.values())
    for field in schema:
        type_name = str(field.type)
        if type_name.startswith("dictionary"):
            sheet.categorical.add(_column_name(field.name))
        elif uses_types and type_name in ("string", "large_string", "string_view"):
            sheet.strings.add(_column_name(field.name))
    # Categories that are numbers are stored as plain numbers, and only pandas's notes tell.
    for column in (schema.pandas_metadata or {}).get("columns", []):
        if column.get("pandas_type") == "categorical":
            sheet.categorical.add(_column_name(column.get("name")))


def _sheet(path: FilePath, frame: pd.DataFrame) -> Sheet:
    """The frame's cells. In the place of a line, errors give the record's number from 1."""
    if frame.empty:
        raise fault(path, "the file has no rows.")
    cells = {_column_name(name): _cells(column) for name, column in frame.items()}
    if len(cells) < frame.shape[1]:
        raise fault(path, "two columns have the same name.")
    return Sheet(path, cells, np.arange(1, len(frame) + 1), decimal=".")


def _column_name(name: object) -> str:
    return tidy(str(name)).strip()


def _cells(column: pd.Series) -> Cells:
    """The column with its type, if that is a number, a date or a duration, or else as text."""
    kind = typed_kind(column)
    # True and False stay words, as they are in a CSV file.
    if kind != "text" and pd.api.types.infer_dtype(column) != "boolean":
        codes, values = pd.factorize(column, use_na_sentinel=False)
        return TypedCells(codes.astype(np.int32), pd.Series(values), kind)

    if column.dtype == object:
        # It may hold lists and records, which `factorize` cannot hash.
        column = column.map(as_text, na_action="ignore")
    codes, values = pd.factorize(column)
    # A missing cell has the code -1, which picks the empty text at the end.
    merged_codes, texts = numbered([*map(as_text, values.tolist()), ""])
    return Cells.picked(np.array(texts, object), merged_codes[codes])
