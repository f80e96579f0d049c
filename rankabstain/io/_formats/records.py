"""JSON Lines and Parquet, which pandas reads."""

import json
import re
from io import BytesIO, StringIO

import numpy as np
import pandas as pd

from rankabstain.io._source import FilePath, as_text, check_size, fault, tidy
from rankabstain.io._table.cells import Cells, numbered
from rankabstain.io._table.sheet import Sheet

PARQUET = b"PAR1"
# One record on each line, or a single list of them.
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^\n]*?"\s*:')
_KEY = re.compile(r'[{,]\s*"([^"\\]{0,200})"\s*:')
_NOT_BRACKETS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[^\[\]{}"]+', re.S)
_MOST_NESTING = 100
_RECORDS_AT_ONCE = 4000
_AS_A_TABLE = "as a table, "


def is_json(text: str) -> bool:
    return bool(_JSON.match(text[:10_000]))


def _check_nesting(path: FilePath, text: str, line: int | None) -> None:
    if text.count("[") + text.count("{") > _MOST_NESTING:
        brackets = np.frombuffer(_NOT_BRACKETS.sub("", text).encode(), np.uint8)
        depth = np.where(np.isin(brackets, list(b"[{")), 1, -1).cumsum().max(initial=0)
        if depth > _MOST_NESTING:
            raise fault(
                path, f"JSON may be nested {_MOST_NESTING} deep, and this is {depth}.", line
            )


def _parsed(path: FilePath, text: str, lines: list[tuple[int, str]]) -> pd.DataFrame:
    """A list of records, or if there are `lines`, the record on each."""
    try:
        return pd.read_json(
            StringIO(text), lines=bool(lines), precise_float=True, dtype=False, convert_axes=False
        )
    except (ValueError, TypeError, AttributeError) as error:
        # pandas does not say where the fault is.
        line = next((k for k, record in lines if not _is_record(record)), None)
        raise fault(path, f"this is not a JSON record that can be read ({error}).", line) from None


def read_json(path: FilePath, text: str) -> Sheet:
    if not text.lstrip().startswith("{"):
        _check_nesting(path, text, None)
        check_size(path, text.count("{") * len(set(_KEY.findall(text))), _AS_A_TABLE)
        return _sheet(path, _parsed(path, text, []), None)
    lines = [(k, line) for k, line in enumerate(text.split("\n"), 1) if line.strip()]
    for k, line in lines:
        if len(line) > _MOST_NESTING:
            _check_nesting(path, line, k)
    parts, names = [], set()
    # Records whose keys all differ would make a huge table, so it is checked as it grows.
    for start in range(0, len(lines), _RECORDS_AT_ONCE):
        own = lines[start : start + _RECORDS_AT_ONCE]
        parts.append(_parsed(path, "\n".join(line for _, line in own), own))
        names.update(parts[-1])
        check_size(path, 8 * len(lines) * len(names), _AS_A_TABLE)
    table = pd.concat(parts, ignore_index=True)
    return _sheet(path, table, [k for k, _ in lines] if len(lines) == len(table) else None)


def _is_record(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def read_parquet(path: FilePath, content: bytes) -> Sheet:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise ImportError(f"{path}: reading Parquet needs `pip install pyarrow`.") from None
    try:
        about = parquet.read_metadata(BytesIO(content))
        stored = sum(about.row_group(k).total_byte_size for k in range(about.num_row_groups))
        # A column that repeats one value is stored in a few bytes, but takes 8 for each row here.
        check_size(path, max(stored, 8 * about.num_rows * about.num_columns))
        table = pd.read_parquet(BytesIO(content), read_dictionary=about.schema.names)
    except (ArrowException, OSError) as error:
        raise fault(path, f"this is not a Parquet file that can be read ({error}).") from None
    return _sheet(path, table.reset_index() if any(table.index.names) else table, None)


def _sheet(path: FilePath, table: pd.DataFrame, lines: list[int] | None) -> Sheet:
    """The cells as text. Without `lines`, errors give each record's number from 1."""
    if table.empty:
        raise fault(path, "the file has no rows.")
    cells = {tidy(str(name)).strip(): _cells(column) for name, column in table.items()}
    if len(cells) < table.shape[1]:
        raise fault(path, "two columns have the same name.")
    return Sheet(path, cells, np.array(lines or range(1, len(table) + 1)), decimal=".")


def _cells(column: pd.Series) -> Cells:
    if column.dtype == object:  # It may hold lists and records, which cannot be counted.
        column = column.map(as_text, na_action="ignore")
    codes, distinct = pd.factorize(column)
    # A missing cell has the code -1.
    merged, texts = numbered([*map(as_text, distinct.tolist()), ""])
    return Cells.picked(np.array(texts, object), merged[codes])
