"""Tables with one match on each line."""

import re

import numpy as np

from rankabstain._data.matches import Matches
from rankabstain._types import Array
from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import (
    DRAWS,
    WINS,
    Guesses,
    matching,
    of_sides,
    side_pairs,
    warn_if_swapped,
    winners_and_losers,
)
from rankabstain.io._options import Options
from rankabstain.io._source import as_options
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.covariates import read_covariates
from rankabstain.io._values.labels import read_label_columns
from rankabstain.io._values.numbers import read_numbers
from rankabstain.io._values.outcomes import read_coded_outcomes, read_outcomes, word_key
from rankabstain.io._values.roles import Fields, read_other_columns
from rankabstain.rankings import from_scores

# The columns in which model arenas publish their battles, as `word_key` spells them.
_BATTLES = ("modela", "modelb", "winner")
# Patterns for the names of an outcome's column, and of a score's. FTR is the full-time result.
_OUTCOME = "win|won|result|outcome|verdict|prefer|cho[io]|vote|^ftr$|^res$"
_SCORE = "score|goal|point|pts|^(ft)?[ha]g$"
# These say how the match stood before its end.
_INTERIM = "half|^ht[^a-z]"


def detect(sheet: Sheet, free: list[str]) -> list[str]:
    """The columns of a model arena's battles."""
    columns = {word_key(column): column for column in sheet.cells}
    if not all(name in columns for name in _BATTLES):
        return []
    return [columns[name] for name in _BATTLES]


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    """Winners and losers, or two sides with their outcome or their scores."""
    for columns in winners_and_losers(sheet, free):
        yield {"matches": ",".join(columns)}
        return
    for sides in side_pairs(sheet, free):
        others = [
            name for name in free if name not in sides and not re.search(_INTERIM, name, re.I)
        ]
        for outcome in matching(others, _OUTCOME):
            yield {"matches": ",".join([*sides, outcome])}
        scores = of_sides(sides, matching(others, _SCORE))
        if scores:
            yield {"matches": ",".join([*sides, *scores])}


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    """Matches, from (winner, loser), (first, second, outcome), or two sides and their scores."""
    if len(columns) < 4 and (options.higher_is_better is not None or options.tolerance):
        raise sheet.fault("`higher_is_better` and `tolerance` need `matches` with two scores.")
    if len(columns) != 3 and options.outcomes is not None:
        raise sheet.fault("`outcomes` needs `matches` with two sides and one outcome.")
    labels, first, second = read_sides(sheet, columns, options)
    if len(columns) != 3:
        warn_if_swapped(sheet, columns)

    if len(columns) == 2:
        outcomes = np.ones(len(sheet))
    elif options.outcomes is not None:
        outcomes = read_coded_outcomes(sheet, columns[2], options.outcomes)
    elif len(columns) == 3:
        outcomes = read_outcomes(sheet, columns, labels, first, second)
    else:
        outcomes = _outcomes_of_scores(sheet, columns[2:], options)
        _note_counts_of_wins(sheet, columns, first, second)
    fields = read_other_columns(sheet, options.roles, taken=columns)
    fields |= covariate_fields(sheet, options, has_result=~np.isnan(outcomes))
    return RankingData(Y=Matches(first, second, outcomes, tuple(labels)), **fields)


def read_sides(
    sheet: Sheet, columns: list[str], options: Options
) -> tuple[list[str], Array, Array]:
    """The labels of the first two columns, and for each of those (n,): its label's position."""
    labels, (first, second) = read_label_columns(sheet, columns[:2], options.labels)
    for row in np.flatnonzero(first == second)[:1]:
        raise sheet.fault(f"the match sets {labels[first[row]]!r} against itself.", row, columns[1])
    return labels, first, second


def covariate_fields(sheet: Sheet, options: Options, has_result: Array) -> Fields:
    """The field for a leaderboard's covariates, if the options name any."""
    if not options.control and options.neutral is None:
        return {}
    controls = options.control or []
    return {"_covariates": read_covariates(sheet, controls, options.neutral, has_result)}


def _outcomes_of_scores(sheet: Sheet, columns: list[str], options: Options) -> Array:
    """(n,): 1, 0.5 or 0 as the first of the two scores is better, as good or worse."""
    for column in columns:
        if column not in sheet.cells:
            raise sheet.fault(f"`matches` needs one column of scores in the place of {column!r}.")
    scores = [read_numbers(sheet, column, finite=False) for column in columns]
    ranks = from_scores(np.column_stack(scores), options.high_scores_win, options.tolerance)
    # The ranks differ by 1, 0 or -1.
    return (1 + ranks[:, 1] - ranks[:, 0]) / 2


def _note_counts_of_wins(sheet: Sheet, columns: list[str], first: Array, second: Array) -> None:
    """Read as scores, 70 wins to 30 are one match, and no more evidence than 2 to 1."""
    if len(matching(columns[2:], WINS)) < 2:
        return
    if len(set(zip(first.tolist(), second.tolist(), strict=True))) == len(sheet):
        as_wins = as_options(wins=",".join([*columns, *matching(list(sheet.cells), DRAWS)[:1]]))
        sheet.note(f"each line is one match; if its numbers count games, use {as_wins}")
