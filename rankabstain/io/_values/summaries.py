"""Rows and columns that summarise the others, such as Total or Avg. rank, and are no data.

A name makes its row a *suspect*, and the numbers may then confirm it. Columns are judged as the
rows of the transposed table.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from rankabstain._types import Array
from rankabstain.io._source import shown, warn
from rankabstain.io._table.cells import Cells, TypedCells, is_number, typed_values
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.numbers import read_numbers
from rankabstain.io._values.sentences import are_sentences
from rankabstain.io._values.statistics import Suspicion, summarises, suspicion_of

Names: TypeAlias = Sequence[str] | Cells
# The positions of the suspect names, in order, each with how suspect it is.
Suspects: TypeAlias = dict[int, Suspicion]

# Summaries stand near an end of a table, and have their name in one of its first columns.
_EXAMINED_ROWS = 200
_EXAMINED_COLUMNS = 3
# Every suspect is compared with all rows. So their number is limited, and a table with more cells
# than this is judged by its names alone.
_MOST_SUSPECTS = 30
_MOST_CELLS = 1_000_000
# A summary needs two other rows to summarise.
_FEWEST_ROWS = 3
_LEADING_NUMBER = re.compile(r"[* ]*([-+]?\d*\.?\d+(?:e[-+]?\d+)?)", re.I)
_MAY_BE_ONE = "may be a summary, but is read as data. If it is one, delete it."


def check_rows(sheet: Sheet) -> None:
    """Refuse a row that summarises the others, and warn of one that may."""
    if len(sheet) < _FEWEST_ROWS:
        return
    columns = list(sheet.cells)
    for j, column in enumerate(columns[:_EXAMINED_COLUMNS]):
        # Stored numbers and dates hold no word such as "Total".
        if isinstance(sheet.cells[column], TypedCells):
            continue
        suspects = _suspect_rows(sheet, column, columns[:j])
        if not suspects:
            continue
        compared_columns = []
        if len(sheet) * len(columns) <= _MOST_CELLS:
            compared_columns = columns[j + 1 :]
        names = sheet.cells[column]
        sure, doubtful = _judge_rows(names, suspects, rough_numbers(sheet, compared_columns))
        if sure:
            raise sheet.fault(_cause(names, sure), sure[0])
        if doubtful:
            row = doubtful[0]
            warn(sheet.path, f"{shown(names[row])} on line {sheet.lines[row]} {_MAY_BE_ONE}")


def check_instances(sheet: Sheet, column: str, scores: Array) -> None:
    """`check_rows` for the (n, m) scores of a long table, whose `column` names the instances."""
    cells = sheet.cells[column]
    names = cells.distinct
    if len(names) < _FEWEST_ROWS:
        return
    suspects = _suspects_among_text(names, distinct=names)
    # Further rows of scores are the instances that only a table of features names.
    sure, doubtful = _judge_rows(names, suspects, scores[: len(names)])
    if sure:
        raise sheet.fault(_cause(names, sure), cells.index(names[sure[0]]), column)
    if doubtful:
        warn(sheet.path, f"{shown(names[doubtful[0]])} {_MAY_BE_ONE}", column)


def summary_columns(sheet: Sheet, columns: list[str]) -> tuple[list[str], list[str]]:
    """Those of the columns that are summaries of the others, and those that only may be."""
    suspects = _suspects(columns)
    confirmed = _confirmed(columns, suspects, rough_numbers(sheet, columns).T)
    sure = []
    doubtful = []
    for j, suspicion in suspects.items():
        if j in confirmed or suspicion == Suspicion.PLAIN:
            sure.append(columns[j])
        elif suspicion == Suspicion.LIKELY:
            doubtful.append(columns[j])
    return sure, doubtful


def warn_of_summary_labels(sheet: Sheet, scores: pd.DataFrame) -> None:
    """The user has named these labels, so they stay. But a range takes in an average unawares."""
    names = list(scores)
    for j in _confirmed(names, _suspects(names), scores.to_numpy().T):
        text = f"{shown(names[j])} is read as a label, but its values summarise the other labels'."
        warn(sheet.path, text)


def warn_of_summary_features(sheet: Sheet, X: pd.DataFrame, scores: pd.DataFrame) -> None:
    """A summary of a row's own scores is not known for a new row, and flatters an evaluation."""
    for name in X.select_dtypes(float):
        if suspicion_of(name) and summarises(name, X[name].to_numpy(), scores.to_numpy().T):
            text = "this feature summarises the row's scores, and so gives them away. "
            warn(sheet.path, text + "Name it in the option `drop`.", name)


def rough_numbers(sheet: Sheet, columns: Sequence[str]) -> Array:
    """(n, columns): the number that each cell starts with, or NaN. It never refuses a cell."""
    table = np.empty((len(sheet), len(columns)))
    for j, column in enumerate(columns):
        cells = sheet.cells[column]
        if typed_values(cells, "number") is None:
            table[:, j] = cells.map(_leading_number, float)
        else:
            numbers = read_numbers(sheet, column, finite=False)
            table[:, j] = np.where(np.isfinite(numbers), numbers, np.nan)
    return table


def _leading_number(cell: str) -> float:
    """3.1 for "**3,1** ± 0,2", and NaN for a cell that starts with no number."""
    match = _LEADING_NUMBER.match(cell.replace(",", ".").replace("−", "-"))
    if match:
        return float(match[1])
    return np.nan


def _suspects(names: Names) -> Suspects:
    """The last few names that may be a summary's."""
    positions = range(len(names))
    near_an_end = sorted({*positions[:_EXAMINED_ROWS], *positions[-_EXAMINED_ROWS:]})
    suspicions = {k: suspicion_of(names[k]) for k in near_an_end}
    suspect_positions = [k for k in near_an_end if suspicions[k]]
    # The columns rank_1 to rank_150 are a series of data, and each test of one would be slow.
    shapes = {k: re.sub(r"\d+", "0", names[k]) for k in suspect_positions}
    members = Counter(shapes[k] for k in shapes if "0" in shapes[k])
    suspect_positions = [k for k in shapes if members[shapes[k]] <= _MOST_SUSPECTS]
    return {k: suspicions[k] for k in suspect_positions[-_MOST_SUSPECTS:]}


def _suspects_among_text(names: Names, distinct: list[str]) -> Suspects:
    """`_suspects`, for a column that may hold sentences, whose `distinct` cells are given.

    Among many sentences with a word such as "best", one would fit its numbers by chance. So there
    a faint suspect counts only if it reads like a footer: it is last, and does not end a sentence.
    """
    suspects = _suspects(names)
    if not suspects or not are_sentences(distinct):
        return suspects
    kept = {}
    for row, suspicion in suspects.items():
        is_a_footer = row == len(names) - 1 and not names[row].endswith((".", "?", "!"))
        if suspicion > Suspicion.FAINT or is_a_footer:
            kept[row] = suspicion
    return kept


def _suspect_rows(sheet: Sheet, column: str, earlier_columns: list[str]) -> Suspects:
    """The suspects among those cells of the column that are the first text of their row."""
    cells = sheet.cells[column]
    holds_categories = 2 * len(cells.distinct) <= len(cells)
    suspects = {}
    for row, suspicion in _suspects_among_text(cells, cells.distinct).items():
        cells_before = [sheet.cells[earlier][row] for earlier in earlier_columns]
        if not all(is_number(cell) or not cell for cell in cells_before):
            continue
        # "Average" may be a grade beside "Good", and then its name alone proves nothing.
        is_repeated = cells.counts[cells.codes[row]] > 1
        if is_repeated and holds_categories:
            continue
        if is_repeated:
            suspicion = Suspicion.FAINT
        elif (holds_categories or any(cells_before)) and "total" not in cells[row].lower():
            suspicion = min(suspicion, Suspicion.LIKELY)
        suspects[row] = suspicion
    return suspects


def _confirmed(names: Names, suspects: Suspects, table: Array) -> list[int]:
    """The suspects whose row of `table` summarises the ordinary rows, or the section above it."""
    # A faint suspect counts as an ordinary row, unless it stands beside another or at the end.
    is_ordinary = np.ones(len(table), bool)
    for row, suspicion in suspects.items():
        is_in_a_footer = row + 1 == len(table) or row - 1 in suspects or row + 1 in suspects
        if suspicion > Suspicion.FAINT or is_in_a_footer:
            is_ordinary[row] = False
    ordinary = np.flatnonzero(is_ordinary)

    confirmed: list[int] = []
    for row in suspects:
        others = ordinary[ordinary != row]
        # The section begins below the last summary that has ordinary rows after it.
        section = others[others < row]
        for summary in confirmed:
            if len(section) and summary < section[-1]:
                section = section[section > summary]
        if any(summarises(names[row], table[row], table[rows]) for rows in (others, section)):
            confirmed.append(row)
    return confirmed


def _judge_rows(names: Names, suspects: Suspects, table: Array) -> tuple[list[int], list[int]]:
    """The rows that are summaries, and those that only may be."""
    sure = set(_confirmed(names, suspects, table))
    # At the end, a plain name is enough: the author may have summarised more rows than are here.
    row = len(names) - 1
    while row in suspects:
        if suspects[row] == Suspicion.PLAIN:
            sure.add(row)
        row -= 1
    doubtful = [row for row in suspects if suspects[row] > Suspicion.FAINT and row not in sure]
    return sorted(sure), doubtful


def _cause(names: Names, rows: list[int]) -> str:
    """The message that refuses these summaries."""
    cause = f"{shown(names[rows[0]])} looks like a summary"
    if len(rows) > 1:
        cause += f", and so does {shown(names[rows[1]])}"
    return f"{cause}. Delete it; if it is data, rename it."
