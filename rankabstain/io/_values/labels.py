"""The labels that a table names."""

import re
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from rankabstain._data.cells import ERROR
from rankabstain._types import Array
from rankabstain.io._source import check_label_count, shown
from rankabstain.io._table.sheet import Sheet


def _natural(name: str) -> tuple[str, str]:
    """Sorts L2 before L10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def as_label(cell: str) -> str:
    """A program that keeps codes as floats writes 3.0 for the label 3."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell)


def two_spellings(names: Iterable[str]) -> tuple[str, str] | None:
    """The first of these distinct names that looks like an earlier one, and that one."""
    seen: dict[str, str] = {}
    for name in names:
        other = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if other != name:
            return name, other
    return None


def _fault_at(sheet: Sheet, columns: list[str], name: str, cause: str) -> ValueError:
    """An error at the first cell that is this name, or else that holds it."""
    found = [
        (cell != name, c, cell) for c in columns for cell in sheet.cells[c].distinct if name in cell
    ]
    _, column, cell = min(found, key=lambda place: place[0], default=(0, None, ""))
    return sheet.fault(cause, sheet.cells[column].index(cell) if column else None, column)


def labels_among(
    sheet: Sheet, columns: list[str], names: Collection[str], given: list[str] | None
) -> list[str]:
    """The `given` labels if they cover the `names` in these columns, or else those, sorted."""
    check_label_count(sheet.path, len(given or set(names)), column=columns[0])
    if given:
        if len(known := set(given)) < len(given):
            raise sheet.fault("the option `labels` names a label twice.")
        if unknown := [name for name in names if name not in known]:
            raise _fault_at(sheet, columns, unknown[0], f"{shown(unknown[0])} is not in `labels`.")
        return given
    labels = sorted(set(names), key=_natural)
    if error := next(filter(ERROR.fullmatch, labels), None):
        cause = f"{error!r} is a spreadsheet's error, and not a label."
        raise _fault_at(sheet, columns, error, cause)
    if alike := two_spellings(labels):
        cause = f"{shown(alike[0])} and {shown(alike[1])} may be one label. Spell them alike, or "
        raise _fault_at(sheet, columns, alike[0], cause + "list all labels in the option `labels`.")
    return labels


def label_columns(
    sheet: Sheet, columns: list[str], given: list[str] | None
) -> tuple[list[str], list[Array]]:
    """The labels of columns that name one in each row, and for each column the rows' label."""
    cells = [sheet.filled(column) for column in columns]
    labels = labels_among(sheet, columns, [name for own in cells for name in own.distinct], given)
    index = pd.Index(labels, dtype=object)
    return labels, [index.get_indexer(own.distinct).astype(np.int32)[own.codes] for own in cells]
