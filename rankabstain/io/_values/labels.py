"""The labels that a table names."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable

import numpy as np
import pandas as pd

from rankabstain._data.cells import ERROR
from rankabstain._types import Array
from rankabstain.io._source import check_label_count, shown
from rankabstain.io._table.sheet import Sheet


def as_label(cell: str) -> str:
    """The label in a cell. A program that keeps codes as floats writes 3.0 for the label 3."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell)


def two_spellings(names: Iterable[str]) -> tuple[str, str] | None:
    """The first of these distinct names that looks like an earlier one, and that one."""
    first_spellings: dict[str, str] = {}
    for name in names:
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        # Each part of a key may have a stray full stop too.
        key = key.replace(".+", "+")
        earlier = first_spellings.setdefault(key, name)
        if earlier != name:
            return name, earlier
    return None


def positions_in_any_case(labels: list[str]) -> dict[str, int]:
    """Each label's position, under its own spelling and under its casefolded one."""
    folded = {label.casefold(): j for j, label in enumerate(labels)}
    exact = {label: j for j, label in enumerate(labels)}
    return folded | exact


def label_spelled_as_in(labels: list[str]) -> Callable[[str], str]:
    """A function that gives a cell the spelling of the label that it names, if it names one."""
    positions = positions_in_any_case(labels)

    def spelled(cell: str) -> str:
        for spelling in (cell, cell.casefold(), as_label(cell)):
            if spelling in positions:
                return labels[positions[spelling]]
        return cell

    return spelled


def labels_among(
    sheet: Sheet, columns: list[str], names: Collection[str], listed: list[str] | None
) -> list[str]:
    """The labels, for columns that hold these `names`.

    Labels that the user has `listed` must cover the names. Otherwise the names are the labels, in
    sorted order, unless one looks like a mistake.
    """
    check_label_count(sheet.path, len(listed or set(names)), column=columns[0])
    if listed:
        known = set(listed)
        if len(known) < len(listed):
            raise sheet.fault("the option `labels` names a label twice.")
        for name in names:
            if name not in known:
                raise _fault_at(sheet, columns, name, f"{shown(name)} is not in `labels`.")
        return listed

    labels = sorted(set(names), key=_natural_order)
    for label in labels:
        if ERROR.fullmatch(label):
            cause = f"{label!r} is a spreadsheet's error, and not a label."
            raise _fault_at(sheet, columns, label, cause)
    alike = two_spellings(labels)
    if alike:
        cause = (
            f"{shown(alike[0])} and {shown(alike[1])} may be one label. "
            "Spell them alike, or list all labels in the option `labels`."
        )
        raise _fault_at(sheet, columns, alike[0], cause)
    return labels


def read_label_columns(
    sheet: Sheet, columns: list[str], listed: list[str] | None
) -> tuple[list[str], list[Array]]:
    """The labels of columns that name one in each row, and for each column (n,): its position."""
    names = []
    for column in columns:
        names += sheet.filled(column).distinct
        if column not in sheet.cells:
            # Within a key, an error no longer looks like one.
            sheet.check_no_error(column)
    labels = labels_among(sheet, columns, names, listed)
    index = pd.Index(labels, dtype=object)
    positions = []
    for column in columns:
        cells = sheet.cells[column]
        position_by_code = index.get_indexer(cells.distinct).astype(np.int32)
        positions.append(position_by_code[cells.codes])
    return labels, positions


def _natural_order(name: str) -> tuple[str, str]:
    """A key that sorts L2 before L10."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
    return padded, name


def _fault_at(sheet: Sheet, columns: list[str], name: str, cause: str) -> ValueError:
    """An error at the first cell that is this name, or else at the first that holds it."""
    for column in columns:
        if name in sheet.cells[column].distinct:
            return sheet.fault(cause, sheet.cells[column].index(name), column)
    for column in columns:
        for cell in sheet.cells[column].distinct:
            if name in cell:
                return sheet.fault(cause, sheet.cells[column].index(cell), column)
    return sheet.fault(cause)
