"""The best and the worst of a few labels that were shown: MaxDiff surveys and tricot trials."""

from itertools import chain
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankabstain._runtime.memory import allocate
from rankabstain._types import Array
from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import Guesses, matching, sharing_cells, warn_if_swapped
from rankabstain.io._layouts._results import repeated
from rankabstain.io._layouts.tasks import Task, holds_marks, marked_places, tasks_in
from rankabstain.io._options import Options
from rankabstain.io._source import counted, listing, warn
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import column_kind
from rankabstain.io._values.labels import as_label, labels_among, positions_in_any_case
from rankabstain.io._values.marks import mark_key, no_choice_marks
from rankabstain.io._values.roles import Fields, read_other_columns

# The position for a cell that names no label. As an index, it picks the last column.
_NO_LABEL = -1
# A guess compares every column with every other, so it looks at no more than this many.
_MOST_COMPARED = 100


class _Offers(NamedTuple):
    """What the rows showed: ``positions[row, place]`` is among the `labels`, or `_NO_LABEL`.

    `columns` has a column for each place. It is empty if every row showed all labels.
    """

    labels: list[str]
    positions: Array
    columns: list[str]


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    """Columns of marks, or ones named like the best and the worst, with others that share names."""
    free = free[:_MOST_COMPARED]
    picks = [column for column in free if holds_marks(sheet, column)]
    if len(picks) < 3:
        best_columns = matching(free, "best|most|_pos$")
        worst_columns = matching(free, "worst|least|_neg$")
        if not best_columns or len(best_columns) != len(worst_columns):
            return
        picks = list(chain(*zip(best_columns, worst_columns, strict=True)))
    others = [column for column in free if column not in picks]
    for kind in ("text", "number"):
        of_this_kind = [column for column in others if column_kind(sheet, column) == kind]
        shown = sharing_cells(sheet, of_this_kind, fewest_others=1)
        if len(shown) > 1:
            yield {"best_worst": sheet.selector(picks), "shown": sheet.selector(shown)}


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    """Ranks, in which the other labels that were shown tie between the best and the worst.

    Each task is a row of the result.
    """
    shown = sheet.select(options.shown, "shown")
    if set(shown) & set(columns):
        raise sheet.fault("`shown` and `best_worst` name the same column.")
    tasks = tasks_in(sheet, columns, shown)
    labels = _read_labels(sheet, columns, shown, options)
    ranks = allocate((len(sheet), len(tasks), len(labels)), float, "Ranks")
    n_incomplete = 0
    for k, task in enumerate(tasks):
        offers = _read_offers(sheet, task.shown, labels)
        best, worst = _read_answers(sheet, task, offers, no_choice_marks(options))
        n_incomplete += int(((best == _NO_LABEL) | (worst == _NO_LABEL)).sum())
        ranks[:, k] = _ranks(offers, best, worst)
    if n_incomplete:
        sheet.note(f"the best or the worst is missing in {counted(n_incomplete, 'row')}")
    fields = read_other_columns(sheet, options.roles, taken=[*columns, *shown])
    if len(tasks) > 1:
        fields = _a_row_for_each_task(sheet, fields, len(tasks))
    return RankingData(Y=pd.DataFrame(ranks.reshape(-1, len(labels)), columns=labels), **fields)


def _a_row_for_each_task(sheet: Sheet, fields: Fields, n_tasks: int) -> Fields:
    """The fields, repeated. One person's answers depend on each other, so they are a group."""
    text = f"each line has {n_tasks} tasks, which are a row each"
    groups = fields["groups"]
    if groups is None:
        text += ", grouped by respondent"
        groups = fields["ids"]
    if groups is None:
        groups = pd.Series(np.arange(1, len(sheet) + 1), name="respondent")
    sheet.note(text)
    return repeated(fields | {"groups": groups}, np.repeat(np.arange(len(sheet)), n_tasks))


def _read_answers(sheet: Sheet, task: Task, offers: _Offers, marks: set[str]) -> Array:
    """(2, n): the best and the worst label of each row."""
    if task.are_marks:
        is_marked = marked_places(sheet, task.answers, marks)
        for row, place in np.argwhere(is_marked.any(axis=0) & (offers.positions == _NO_LABEL))[:1]:
            cause = f"it has a mark, but {task.shown[place]!r} shows no label."
            raise sheet.fault(cause, row, task.answers[place])
        return np.where(is_marked, offers.positions, _NO_LABEL).max(axis=2)
    warn_if_swapped(sheet, task.answers)
    picks = _read_picks(sheet, task.answers, offers, marks)
    best, worst = picks
    for row in np.flatnonzero((best == worst) & (best != _NO_LABEL))[:1]:
        label = offers.labels[best[row]]
        cause = f"{label!r} is both the best and the worst. Empty one of the cells."
        raise sheet.fault(cause, row, task.answers[1])
    return picks


def _ranks(offers: _Offers, best: Array, worst: Array) -> Array:
    """(n, m), from each row's best and worst label. A row with neither has no ranks."""
    rows = np.arange(len(best))
    # An extra last column absorbs the writes for `_NO_LABEL`, so they need no special case.
    ranks = allocate((len(rows), len(offers.labels) + 1), float, "Ranks")
    ranks[:] = np.nan
    middle_rank = np.select([best != _NO_LABEL, worst != _NO_LABEL], [2, 1], np.nan)
    ranks[rows[:, None], offers.positions] = middle_rank[:, None]
    ranks[rows, best] = 1
    ranks[rows, worst] = (offers.positions != _NO_LABEL).sum(axis=1)
    return ranks[:, :-1]


def _read_labels(sheet: Sheet, columns: list[str], shown: list[str], options: Options) -> list[str]:
    """The labels of all tasks: those in the columns `shown`, or else those of `labels`."""
    if shown:
        marks = no_choice_marks(options)
        names = []
        for column in shown:
            cells = map(as_label, sheet.cells[column].distinct)
            names += [cell for cell in cells if mark_key(cell) not in marks]
        return labels_among(sheet, shown, names, options.labels)
    if options.labels:
        return labels_among(sheet, columns, [], options.labels)
    others = [column for column in sheet.cells if column not in columns]
    raise sheet.fault(
        "name the columns of the labels that each row offered in the option `shown`, among "
        f"{listing(others)}. If every row offered all, list them in `labels`."
    )


def _read_offers(sheet: Sheet, shown: list[str], labels: list[str]) -> _Offers:
    """The labels in these columns, or all without any. A row that shows one twice is refused."""
    if not shown:
        positions = np.broadcast_to(np.arange(len(labels)), (len(sheet), len(labels)))
        return _Offers(labels, positions, [])
    columns = [sheet.cells[column].rewritten(as_label) for column in shown]
    position = {label: j for j, label in enumerate(labels)}
    by_column = [cells.map(lambda cell: position.get(cell, _NO_LABEL)) for cells in columns]
    positions = np.column_stack(by_column)

    ascending = np.sort(positions, axis=1)
    is_repeat = (ascending[:, 1:] == ascending[:, :-1]) & (ascending[:, 1:] != _NO_LABEL)
    if is_repeat.any():
        row, k = np.argwhere(is_repeat)[0]
        raise sheet.fault(f"{labels[ascending[row, k]]!r} is shown twice.", row, shown[0])
    return _Offers(labels, positions, shown)


def _read_picks(sheet: Sheet, columns: list[str], offers: _Offers, marks: set[str]) -> Array:
    """(2, n): the best and the worst label of each row.

    A cell may name a label or its place. If one reading fits all cells, that one is used.
    """
    is_empty = np.array([sheet.cells[c].map(lambda cell: mark_key(cell) in marks) for c in columns])
    by_name = np.array([_picks_by_name(sheet, column, offers) for column in columns])
    by_place = np.array([_picks_by_place(sheet, column, offers) for column in columns])
    is_name = by_name != _NO_LABEL
    is_place = by_place != _NO_LABEL
    readings_differ = is_name & is_place & (by_name != by_place)
    all_are_names = (is_name | is_empty).all()
    all_are_places = (is_place | is_empty).all()

    if all_are_names:
        if all_are_places and readings_differ.any():
            text = "the best and the worst were read as labels, but could also be places."
            warn(sheet.path, text)
        return np.where(is_empty, _NO_LABEL, by_name)
    if all_are_places:
        return np.where(is_empty, _NO_LABEL, by_place)

    # The file mixes both, so each cell must have exactly one reading.
    is_wrong = (~(is_name | is_place) | readings_differ) & ~is_empty
    if is_wrong.any():
        row, side = np.argwhere(is_wrong.T)[0]
        cause = "is no label or place"
        if readings_differ[side, row]:
            cause = "may be a label or a place"
        cell = sheet.cells[columns[side]][row]
        offered = listing(offers.labels[j] for j in offers.positions[row] if j != _NO_LABEL)
        cure = "Correct it, or name it in the option `marks`."
        raise sheet.fault(f"{cell[:80]!r} {cause} among {offered}. {cure}", row, columns[side])
    return np.select([is_empty, is_name], [_NO_LABEL, by_name], by_place)


def _picks_by_name(sheet: Sheet, column: str, offers: _Offers) -> Array:
    """(n,): the label that each cell names, if its row showed it."""
    positions = positions_in_any_case(offers.labels)

    def label_in(cell: str) -> int:
        return positions.get(as_label(cell), positions.get(cell.casefold(), _NO_LABEL))

    picks = sheet.cells[column].map(label_in)
    was_shown = (offers.positions == picks[:, None]).any(axis=1)
    return np.where(was_shown, picks, _NO_LABEL)


def _picks_by_place(sheet: Sheet, column: str, offers: _Offers) -> Array:
    """(n,): the label at the place that a cell gives, as a letter, a column's name or a number."""
    n_places = len(offers.columns)
    place_of = {letter: k for k, letter in enumerate(ascii_lowercase)}
    place_of |= {name.casefold(): k for k, name in enumerate(offers.columns)}
    if not any(label.isdigit() for label in offers.labels):
        place_of |= {str(k + 1): k for k in range(n_places)}
    places = sheet.cells[column].map(lambda cell: place_of.get(as_label(cell).casefold(), n_places))
    rows = np.flatnonzero(places < n_places)
    picks = np.full(len(sheet), _NO_LABEL)
    picks[rows] = offers.positions[rows, places[rows]]
    return picks
