"""Class data, from tables or LIBSVM files."""

import re
from io import BytesIO
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file

from rankabstain._data.cells import ERROR
from rankabstain._types import Array, Sparse
from rankabstain.io._data import ClassData
from rankabstain.io._formats.file import File
from rankabstain.io._source import FilePath, fault, listing, warn
from rankabstain.io._table.sheet import Columns
from rankabstain.io._values.labels import as_label, two_spellings
from rankabstain.io._values.numbers import is_number
from rankabstain.io._values.roles import Roles
from rankabstain.io._values.summaries import check_rows

_LIBSVM = re.compile(
    r"^[ \t]*[-+.\de]*[ \t]+(qid:\d+[ \t]+)?\d+:[-+.\de]+([ \t]+\d+:|[ \t]*(#|$))", re.M | re.I
)
_MOST_INDEX = 1_000_000


def is_libsvm(text: str) -> bool:
    lines = (line.split() for line in text[:10_000].split("\n"))
    first = next((words[0] for words in lines if words and words[0][0] != "#"), "")
    return is_number(first) and "," not in first and bool(_LIBSVM.search(text, 0, 100_000))


def read_libsvm(file: File) -> tuple[Sparse, Array]:
    """Column j of X is the file's index j, so that column 0 is usually empty."""

    def parse(text: str) -> tuple[Sparse, Array]:
        X, y = load_svmlight_file(BytesIO(text.encode()), zero_based=True)
        if X.shape[1] > _MOST_INDEX + 1:
            raise ValueError(f"an index may be at most {_MOST_INDEX}")
        if not (np.isfinite(X.data).all() and np.isfinite(y).all()):
            raise ValueError("a value is not finite")
        return X, y

    try:
        return parse(file.text)
    except (ValueError, OverflowError):
        for number, line in enumerate(file.text.split("\n"), 1):
            try:
                parse(line)
            except (ValueError, OverflowError) as error:
                raise fault(
                    file.path, f"expected 'class index:value ...' ({error}).", number
                ) from None
        raise


def read_classes(
    path: FilePath,
    target: str | None = None,
    *,
    id: str | None = None,
    group: str | None = None,
    weight: str | None = None,
    drop: Columns = None,
    text: Columns = None,
    **format: Any,
) -> ClassData:
    r"""Read features and classes from a table or a LIBSVM file.

    Parameters
    ----------
    path : path
        The file to read.
    target : column, optional
        By default the one called ``class``, ``label`` or ``target``.
    id, group, weight, drop, text, **format
        As in `read_rankings`.

    Returns
    -------
    ClassData

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("two.libsvm").write_text("+1 1:0.5 3:1\n-1 2:1\n")
    >>> data = read_classes("two.libsvm")
    >>> data.X.shape, data.y.tolist()
    ((2, 3), [1, -1])
    """
    file, roles = File(path, **format), Roles(id, group, weight, drop, text)
    if is_libsvm(file.text):
        if target or roles.given():
            raise fault(path, "a LIBSVM file has no named columns for the options to choose.")
        X, y = read_libsvm(file)
        first = int(not (X.indices == 0).any())
        classes = y.astype(int) if (y == y.round()).all() else y.astype(str)
        layout = {"first_index": first, "width": X.shape[1] - first}
        return ClassData(X=X[:, first:], y=classes, notes=file.notes, _layout=layout)
    sheet = file.table()
    check_rows(sheet)
    usual = [column for column in sheet.cells if column.lower() in ("class", "label", "target")]
    column = sheet.one(target, "target") or (usual[0] if len(usual) == 1 else None)
    if column is None:
        raise sheet.fault(
            f"name the classes' column in the option `target`, among {listing(sheet.cells)}."
        )
    cells = sheet.cells[column]
    for cell in cells.distinct:
        if cell in sheet.blank:
            raise sheet.fault("the row has no class.", cells.index(cell), column)
        if ERROR.fullmatch(cell):
            raise sheet.cell_fault(column, cell, "is a spreadsheet's error, and not a class.")
    alike = two_spellings(cells.distinct)
    # The classes may be letters, of which a and A are two.
    if alike and len(alike[0]) > 1:
        warn(path, f"{listing(alike)} are two classes; if not, spell them alike.", column)
    classes = cells.map(as_label)
    fields = roles.read(sheet, [column])
    fields["_layout"] |= {"name": "target", "columns": [column]}
    return ClassData(y=classes, notes=tuple(sheet.notes), **fields)
