"""Rows and columns that summarise the others, such as Total or Avg. rank, and are no data."""

import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from rankabstain._types import Array
from rankabstain.io._source import fault, shown, warn
from rankabstain.io._table.cells import Cells
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.numbers import is_number
from rankabstain.io._values.statistics import Sign, sign_of, summarises

Names: TypeAlias = Sequence[str] | Cells

# Summaries stand near an end of a table, and have their name in one of its first columns.
_EXAMINED_ROWS = 200
_EXAMINED_COLUMNS = 3
_MOST_CANDIDATES = 30
_MOST_CELLS = 1_000_000
_LEADING_NUMBER = re.compile(r"[* ]*([-+]?\d*\.?\d+(?:e[-+]?\d+)?)", re.I)
_IF_SO = "may be a summary, but is read as data. If it is one, delete it."


def _leading_number(cell: str) -> float:
    found = _LEADING_NUMBER.match(cell.replace(",", ".").replace("−", "-"))
    return float(found[1]) if found else np.nan


def rough_numbers(sheet: Sheet, columns: Sequence[str]) -> Array:
    """(n, columns): the number that each cell starts with, or NaN. It never refuses a cell."""
    table = np.empty((len(sheet.lines), len(columns)))
    for j, column in enumerate(columns):
        table[:, j] = sheet.cells[column].map(_leading_number, float)
    return table


def _signs(names: Names) -> dict[int, Sign]:
    """The last few names that may be a summary's, by position."""
    n = len(names)
    ends = sorted({*range(min(n, _EXAMINED_ROWS)), *range(max(n - _EXAMINED_ROWS, 0), n)})
    signs = [(k, sign_of(names[k])) for k in ends]
    return dict([(k, sign) for k, sign in signs if sign][-_MOST_CANDIDATES:])


def _confirmed(names: Names, signs: dict[int, Sign], table: Array) -> list[int]:
    """The rows that summarise the other rows, or the section above them."""
    found: list[int] = []
    rows = np.arange(len(table))
    # A faint name is ordinary data, unless it stands beside another summary or at the end.
    beside = [k for k in signs if k + 1 == len(table) or {k - 1, k + 1} & signs.keys()]
    ordinary = rows[~np.isin(rows, [k for k in signs if signs[k] > Sign.FAINT or k in beside])]
    for k in signs:
        others = ordinary[ordinary != k]
        above = others[others < k]
        start = max((j for j in found if len(above) and j < above[-1]), default=-1)
        for chosen in (others, above[above > start]):
            if summarises(names[k], table[k], table[chosen]):
                found.append(k)
                break
    return found


def _judged(names: Names, signs: dict[int, Sign], table: Array) -> tuple[list[int], list[int]]:
    """The rows that are summaries, and those that only may be."""
    sure = set(_confirmed(names, signs, table))
    # At the end, a plain name is enough: the author may have summarised more rows than are here.
    last = len(names) - 1
    while last in signs:
        if signs[last] == Sign.PLAIN:
            sure.add(last)
        last -= 1
    doubtful = [k for k in signs if signs[k] > Sign.FAINT and k not in sure]
    return sorted(sure), doubtful


def _cause(names: Names, rows: list[int]) -> str:
    others = "".join(f", and so does {shown(names[k])}" for k in rows[1:2])
    cure = "Delete it; if it is data, rename it."
    return f"{shown(names[rows[0]])} looks like a summary{others}. {cure}"


def _row_signs(sheet: Sheet, column: str, earlier: list[str]) -> dict[int, Sign]:
    """The signs of those cells of the column that are the first text of their row."""
    cells = sheet.cells[column]
    is_category = 2 * len(cells.distinct) <= len(cells)
    signs = {}
    for k, sign in _signs(cells).items():
        before = [sheet.cells[name][k] for name in earlier]
        if not all(is_number(cell) or not cell for cell in before):
            continue
        # "Average" may be a grade beside "Good", and then only its numbers can convict it.
        if cells.counts[cells.codes[k]] > 1:
            if not is_category:
                signs[k] = Sign.FAINT
        elif (is_category or any(before)) and "total" not in cells[k].lower():
            signs[k] = min(sign, Sign.LIKELY)
        else:
            signs[k] = sign
    return signs


def check_rows(sheet: Sheet) -> None:
    """Refuse a row that summarises the others, and warn of one that may."""
    if len(sheet.lines) < 3:
        return
    columns = list(sheet.cells)
    for j, column in enumerate(columns[:_EXAMINED_COLUMNS]):
        names = sheet.cells[column]
        signs = _row_signs(sheet, column, columns[:j])
        if not signs:
            continue
        table = np.empty((len(names), 0))
        # Every candidate is compared with all rows, so a huge table is judged by names alone.
        if len(names) * len(columns) <= _MOST_CELLS:
            table = rough_numbers(sheet, columns[j + 1 :])
        sure, doubtful = _judged(names, signs, table)
        if sure:
            raise sheet.fault(_cause(names, sure), sure[0])
        for k in doubtful[:1]:
            warn(sheet.path, f"{shown(names[k])} on line {sheet.lines[k]} {_IF_SO}")


def check_instances(sheet: Sheet, column: str, scores: Array) -> None:
    """`check_rows` for the (n, m) table that the lines of a long one make."""
    names = sheet.cells[column].distinct
    if len(names) < 3:
        return
    sure, doubtful = _judged(names, _signs(names), scores[: len(names)])
    if sure:
        line = sheet.lines[sheet.cells[column].index(names[sure[0]])]
        raise fault(sheet.path, _cause(names, sure), line, column)
    for k in doubtful[:1]:
        warn(sheet.path, f"{shown(names[k])} {_IF_SO}", column)


def summary_columns(names: list[str], table: Array) -> tuple[list[str], list[str]]:
    """The columns of this (n, m) table that are summaries of the others, and those that may be."""
    signs = _signs(names)
    sure = set(_confirmed(names, signs, table.T))
    sure |= {k for k in signs if signs[k] == Sign.PLAIN}
    doubtful = [names[k] for k in signs if signs[k] == Sign.LIKELY and k not in sure]
    return [names[k] for k in sorted(sure)], doubtful


def warn_of_labels(sheet: Sheet, scores: pd.DataFrame) -> None:
    """The user has named these labels, so they stay. But a range takes in an average unawares."""
    names = list(scores)
    for k in _confirmed(names, _signs(names), scores.to_numpy().T):
        text = f"{shown(names[k])} is read as a label, but its values summarise the other labels'."
        warn(sheet.path, text)


def warn_of_features(sheet: Sheet, X: pd.DataFrame, scores: pd.DataFrame) -> None:
    """A summary of a row's own scores is not known for a new row, and flatters an evaluation."""
    for name in filter(sign_of, X.select_dtypes(float)):
        if summarises(name, X[name].to_numpy(), scores.to_numpy().T):
            text = "this feature summarises the row's scores, and so gives them away. "
            warn(sheet.path, text + "Name it in the option `drop`.", name)
