"""Tables with one match on each line.

An outcome is the first side's result: 1 for a win, 0.5 for a draw, 0 for a loss, and NaN for none.
"""

import re
from itertools import combinations, product

import numpy as np

from rankabstain._data.matches import Matches
from rankabstain._types import Array
from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import LOSER, WINNER, Guesses, filled_cells, matching
from rankabstain.io._options import Options
from rankabstain.io._table.cells import is_missing
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.covariates import read_covariates
from rankabstain.io._values.features import column_kind
from rankabstain.io._values.labels import positions_in_any_case, read_label_columns
from rankabstain.io._values.numbers import read_numbers
from rankabstain.io._values.roles import read_other_columns
from rankabstain.rankings import from_scores

# The columns in which model arenas publish their battles.
_BATTLES = ("model_a", "model_b", "winner")
# Outcomes as chess writes them, and as the first side's points.
_CHESS = {"1-0": 1.0, "0-1": 0.0, "1/2-1/2": 0.5, "½-½": 0.5}
_POINTS = {"1": 1.0, "1.0": 1.0, "0.5": 0.5, "0,5": 0.5, "0": 0.0, "0.0": 0.0}
# A guess compares every column with every other, so it looks at no more than this many.
_MOST_COMPARED = 50
# The position for a cell that names no label.
_NO_LABEL = -1


def detect(sheet: Sheet, free: list[str]) -> list[str]:
    """The columns of a model arena's battles."""
    columns = {column.casefold(): column for column in sheet.cells}
    if not all(name in columns for name in _BATTLES):
        return []
    return [columns[name] for name in _BATTLES]


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    """Winners and losers, or two columns that share names, with their outcome or their scores."""
    for columns in product(matching(free, WINNER)[:3], matching(free, LOSER)[:3]):
        yield {"matches": ",".join(columns)}
    texts = [column for column in free[:_MOST_COMPARED] if column_kind(sheet, column) == "text"]
    names = {column: filled_cells(sheet, column) for column in texts}
    for first, second in combinations(texts, 2):
        if names[first].isdisjoint(names[second]):
            continue
        others = [column for column in free if column not in (first, second)]
        for outcome in matching(others, "win|won|result|outcome|verdict|prefer|cho[io]"):
            yield {"matches": f"{first},{second},{outcome}"}
        scores = matching(others, "score|goal|point|pts")
        if len(scores) == 2:
            yield {"matches": ",".join([first, second, *scores])}


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    """Matches, from (winner, loser), (first, second, outcome), or two sides and their scores."""
    if len(columns) < 4 and (options.higher_is_better is not None or options.tolerance):
        raise sheet.fault("`higher_is_better` and `tolerance` need `matches` with two scores.")
    labels, (first, second) = read_label_columns(sheet, columns[:2], options.labels)
    meets_itself = first == second
    if meets_itself.any():
        row = meets_itself.argmax()
        raise sheet.fault(f"the match sets {labels[first[row]]!r} against itself.", row, columns[1])

    if len(columns) == 2:
        outcomes = np.ones(len(sheet))
    elif len(columns) == 3:
        outcomes = _read_outcomes(sheet, columns, labels, first, second)
    else:
        scores = [read_numbers(sheet, column, finite=False) for column in columns[2:]]
        ranks = from_scores(np.column_stack(scores), options.high_scores_win, options.tolerance)
        # The ranks differ by 1, 0 or -1.
        outcomes = (1 + ranks[:, 1] - ranks[:, 0]) / 2
    Y = Matches(first, second, outcomes, tuple(labels))
    fields = read_other_columns(sheet, options.roles, taken=columns)
    if options.control or options.neutral is not None:
        controls = options.control or []
        has_result = ~np.isnan(outcomes)
        fields["_covariates"] = read_covariates(sheet, controls, options.neutral, has_result)
    return RankingData(Y=Y, **fields)


def _read_outcomes(
    sheet: Sheet, columns: list[str], labels: list[str], first: Array, second: Array
) -> Array:
    """(n,), from cells that name the winner or hold a word for the outcome.

    `first` and `second` are the positions of each row's two labels.
    """
    first_column, second_column, column = columns
    cells = sheet.cells[column]
    positions = positions_in_any_case(labels)
    outcome_of_word = _outcome_words(first_column, second_column, cells.distinct)

    def label_in(cell: str) -> int:
        return positions.get(cell, positions.get(cell.casefold(), _NO_LABEL))

    def outcome_in(cell: str) -> float:
        if cell.lower().startswith(("tie", "draw")) and label_in(cell) == _NO_LABEL:
            return 0.5
        return outcome_of_word.get(_key(cell), np.nan)

    winners = cells.map(label_in)
    by_word = cells.map(outcome_in)
    outcomes = np.select([winners == first, winners == second], [1.0, 0.0], by_word)
    is_ambiguous = ~np.isnan(by_word) & (outcomes != by_word)
    if is_ambiguous.any():
        row = is_ambiguous.argmax()
        cause = "is the name of one side, but can also mean another outcome. Rename it."
        raise sheet.fault(f"{cells[row]!r} {cause}", row, column)
    is_unknown = np.isnan(outcomes) & ~cells.map(is_missing)
    if is_unknown.any():
        row = is_unknown.argmax()
        cause = (
            f"{cells[row]!r} does not say who won. Write the winner's name, "
            f"{first_column!r} or {second_column!r}, or 'tie'."
        )
        raise sheet.fault(cause, row, column)
    return outcomes


def _outcome_words(first_column: str, second_column: str, cells: list[str]) -> dict[str, float]:
    """The outcome that each word stands for, in a column with these distinct cells."""
    # A word that only one side's column has names that side, as "a" in model_a does.
    first_words = _words(first_column)
    second_words = _words(second_column)
    outcomes = dict.fromkeys(first_words - second_words, 1.0)
    outcomes |= dict.fromkeys(second_words - first_words, 0.0)
    outcomes |= _CHESS
    # Without a 0.5 among them, 0 and 1 could as well number the sides.
    if "0.5" in cells or "0,5" in cells:
        outcomes |= _POINTS
    return outcomes


def _words(column: str) -> set[str]:
    """A column's whole name, and each word of it."""
    return {_key(column), *re.split(r"[\W_]+", column.casefold())}


def _key(text: str) -> str:
    """One spelling for model_a and Model A."""
    return re.sub(r"[\s_]+", " ", text.casefold())
