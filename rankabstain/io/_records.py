"""JSON Lines and Parquet, which pandas reads."""

import json
import re
from io import BytesIO, StringIO

import numpy as np
import pandas as pd

from rankabstain.io._cells import Cells, numbered
from rankabstain.io._sheet import Sheet
from rankabstain.io._source import FilePath, as_text, check_size, fault, tidy

PARQUET = b"PAR1"
# One record on each line, or a single list of them.
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^\n]*?"\s*:')


def is_json(text: str) -> bool:
    return bool(_JSON.match(text[:10_000]))


def read_json(path: FilePath, text: str) -> Sheet:
    by_line = text.lstrip().startswith("{")
    lines = [(k, line) for k, line in enumerate(text.split("\n"), 1) if line.strip()]
    try:
        table = pd.read_json(
            StringIO(text), lines=by_line, precise_float=True, dtype=False, convert_axes=False
        )
    except (ValueError, TypeError, AttributeError) as error:
        # pandas does not say where the fault is.
        line = next((k for k, record in lines if not _is_record(record)), None) if by_line else None
        raise fault(path, f"this is not a JSON record that can be read ({error}).", line) from None
    numbers = [k for k, _ in lines]
    return _sheet(path, table, numbers if by_line and len(numbers) == len(table) else None)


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
