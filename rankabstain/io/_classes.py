"""Class data, from tables or LIBSVM files."""

from typing import Any

from rankabstain._data.cells import ERROR
from rankabstain._runtime.progress import reported
from rankabstain._types import Array
from rankabstain.io._data import ClassData
from rankabstain.io._formats.file import File
from rankabstain.io._formats.libsvm import is_libsvm, read_libsvm
from rankabstain.io._options import Roles
from rankabstain.io._source import FilePath, fault, listing, warn
from rankabstain.io._table.sheet import Columns, Sheet
from rankabstain.io._values.labels import as_label, two_spellings
from rankabstain.io._values.roles import read_other_columns
from rankabstain.io._values.summaries import check_rows

_USUAL_TARGETS = ("class", "label", "target")


@reported("reading")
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
    file = File(path, **format)
    roles = Roles(id, group, weight, drop, text)
    if is_libsvm(file.text):
        if target or roles.options_set():
            raise fault(path, "a LIBSVM file has no named columns for the options to choose.")
        return _from_libsvm(file)
    sheet = file.table(columns=target or _USUAL_TARGETS)
    check_rows(sheet)
    column = sheet.select_one(target, "target") or _usual_target(sheet)
    classes = _read_class_column(sheet, column)
    fields = read_other_columns(sheet, roles, taken=[column])
    fields["_layout"] |= {"name": "target", "columns": [column]}
    return ClassData(y=classes, notes=tuple(sheet.notes), **fields)


def _from_libsvm(file: File) -> ClassData:
    """Sparse features, and classes that are whole numbers or else text."""
    X, y = read_libsvm(file.path, file.text)
    # The indices count from 1, unless the file uses 0.
    first_index = 1
    if (X.indices == 0).any():
        first_index = 0
    are_whole = (y == y.round()).all()
    classes = y.astype(int if are_whole else str)
    layout = {"first_index": first_index, "width": X.shape[1] - first_index}
    return ClassData(X=X[:, first_index:], y=classes, notes=file.notes, _layout=layout)


def _usual_target(sheet: Sheet) -> str:
    """The only column that has a usual name for the classes."""
    candidates = [column for column in sheet.cells if column.lower() in _USUAL_TARGETS]
    if len(candidates) != 1:
        cause = f"name the classes' column in the option `target`, among {listing(sheet.cells)}."
        raise sheet.fault(cause)
    return candidates[0]


def _read_class_column(sheet: Sheet, column: str) -> Array:
    """(n,): each row's class, as text."""
    cells = sheet.cells[column]
    for cell in cells.distinct:
        if cell in sheet.blank:
            raise sheet.fault("the row has no class.", cells.index(cell), column)
        if ERROR.fullmatch(cell):
            raise sheet.cell_fault(column, cell, "is a spreadsheet's error, and not a class.")
    alike = two_spellings(cells.distinct)
    # The classes may be letters, of which a and A are two.
    if alike and len(alike[0]) > 1:
        warn(sheet.path, f"{listing(alike)} are two classes; if not, spell them alike.", column)
    return cells.map(as_label)
