"""Counts of wins: a line for each pair of sides, or a matrix of the rows' wins over the columns.

Each count becomes one match with that weight, so the number of games costs nothing.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from rankabstain._data.matches import Chances, Matches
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
)
from rankabstain.io._layouts._results import repeated
from rankabstain.io._layouts.matches import covariate_fields, read_sides
from rankabstain.io._layouts.transpose import name_column
from rankabstain.io._options import Options
from rankabstain.io._source import MOST_LABELS, as_options, counted, listing, shown, warn
from rankabstain.io._table.cells import Cells, is_number
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import column_kind
from rankabstain.io._values.labels import label_spelled_as_in, read_label_columns
from rankabstain.io._values.numbers import read_numbers
from rankabstain.io._values.outcomes import DRAWN, LOST, WON, word_key
from rankabstain.io._values.roles import Fields, read_other_columns
from rankabstain.io._values.statistics import suspicion_of

_AS_MATRIX = as_options(wins="matrix")
# A pattern for the name of a column that counts a pair's games, whoever won.
_ALL_GAMES = r"^(n|total|((n|num|total)[ _]?)?(games|matches|battles|played)([ _]?played)?)$"
# Beyond this, floats no longer hold every whole number.
_MOST_GAMES = 2**53
# Two printed chances may miss their sum by this share, since each was rounded.
_ROUNDING = 0.011


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    """Two sides with columns named like wins, or a matrix in which nothing beats itself."""
    for sides in side_pairs(sheet, free):
        wins = of_sides(sides, matching(free, WINS))
        if wins:
            yield {"wins": ",".join([*sides, *wins, *matching(free, DRAWS)[:1]])}
    key = matrix_key(sheet, free)
    if key is None:
        return
    diagonal = {sheet.cells[str(sheet.find(name))][k] for k, name in enumerate(sheet.cells[key])}
    if len(diagonal) > 1:
        return
    # Distances and correlations have a constant diagonal too, but are the same in both directions.
    table = np.array([sheet.cells[str(sheet.find(name))].array() for name in sheet.cells[key]])
    has_a_minus = any(cell[:1] in "-−" and cell[1:2].isdigit() for cell in table.flat)
    if (table != table.T).any() and not has_a_minus:
        yield {"wins": "matrix"}


def matrix_key(sheet: Sheet, columns: list[str]) -> str | None:
    """The column that names the rows, if each row has a namesake among these columns."""
    if not max(2, len(columns) / 2) <= len(sheet) <= min(len(columns), MOST_LABELS):
        return None
    across = {column.casefold() for column in columns}
    for key in sheet.cells:
        if sheet.cells[key][0].casefold() not in across:
            continue
        down = {name.casefold() for name in sheet.cells[key].distinct}
        is_square = len(down) == len(sheet) and down <= across - {key.casefold()}
        if is_square and all(map(sheet.find, down)):
            return key
    return None


def warn_of_a_matrix(sheet: Sheet, columns: list[str]) -> None:
    """Read as scores or ranks, a matrix of wins gives the reverse order.

    That is no error, since models that judge models make such a table too.
    """
    if matrix_key(sheet, columns) is not None:
        text = "the same names stand down and across. If a cell says how often its row beat its "
        warn(sheet.path, f"{text}column, use {_AS_MATRIX}.")


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    """Matches with weights, from (first, second, their wins, perhaps draws) or else a matrix."""
    if options.roles.weight is not None:
        raise sheet.fault("the option `weight` does not apply to `wins`, whose counts are weights.")
    if not columns:
        return _read_matrix(sheet, options)

    _refuse_other_counts(sheet, columns[2:])
    labels, first, second = read_sides(sheet, columns, options)
    warn_if_swapped(sheet, columns[:4])
    counts, has_percent_signs = _read_counts(sheet, columns[2:])
    _refuse_half_a_result(sheet, columns[2:4], counts[:, :2])
    counts = np.nan_to_num(counts)
    _warn_of_mirrored_lines(sheet, first, second, counts)
    if sheet.weights is not None:
        counts *= sheet.weights[:, None]
    counts, kind = _as_weights(sheet, counts, counts.sum(axis=1), has_percent_signs)
    rows, results = np.nonzero(counts)
    outcomes = np.array([WON, LOST, DRAWN])[results]

    fields = read_other_columns(sheet, options.roles, taken=columns)
    fields |= covariate_fields(sheet, options, has_result=counts.sum(axis=1) > 0)
    fields = repeated(fields, rows) | {"sample_weight": counts[rows, results]}
    return RankingData(Y=kind(first[rows], second[rows], outcomes, tuple(labels)), **fields)


def _refuse_other_counts(sheet: Sheet, columns: list[str]) -> None:
    """Tables often give wins, draws and losses in that order, or wins and all games."""
    for column in matching(columns[:2], DRAWS) + matching(columns, _ALL_GAMES):
        if not matching([column], WINS):
            cause = "`wins` takes the first side's wins, then the second's, and last the draws."
            cure = "By its name this column holds something else. If not, rename it."
            raise sheet.fault(f"{cause} {cure}", None, column)


def _read_counts(sheet: Sheet, columns: list[str]) -> tuple[Array, bool]:
    """(n, columns): the numbers, with NaN for a gap, and whether they were percentages."""

    def bare_number(cell: str) -> str:
        text = cell.removesuffix("%").strip() or cell
        # A chess table writes half a point as ½.
        if text.endswith("½"):
            half = ",5" if sheet.decimal == "," else ".5"
            return (text[:-1].strip() or "0") + half
        return text

    counts = np.column_stack([read_numbers(sheet, name, rewrite=bare_number) for name in columns])
    for row, j in np.argwhere((counts < 0) | (counts > _MOST_GAMES))[:1]:
        cause = f"{shown(sheet.cells[columns[j]][row])} is no count of games, from 0 to 2^53."
        raise sheet.fault(cause, row, columns[j])
    is_percent = np.column_stack(
        [sheet.cells[name].map(lambda cell: cell.endswith("%")) for name in columns]
    )
    if is_percent.any():
        for row, j in np.argwhere(~is_percent & (counts > 0))[:1]:
            cause = f"{shown(sheet.cells[columns[j]][row])} has no percent sign, but others have."
            raise sheet.fault(cause, row, columns[j])
        return counts / 100, True
    return counts, False


def _refuse_half_a_result(sheet: Sheet, columns: list[str], wins: Array) -> None:
    """A line may lack both sides' wins, as a match to come does. One gap alone may be a loss."""
    is_gap = np.isnan(wins)
    for row, j in np.argwhere(is_gap & ~is_gap[:, ::-1])[:1]:
        cause = "only the other side's wins are given. If this side has none, write 0."
        raise sheet.fault(cause, row, columns[j])


def _warn_of_mirrored_lines(sheet: Sheet, first: Array, second: Array, counts: Array) -> None:
    """A table of each team's record against each opponent lists every game twice."""
    lines = np.column_stack([first, second, counts[:, :2]])
    mirrored = lines[:, [1, 0, 3, 2]]
    are_same = np.array_equal(lines[np.lexsort(lines.T)], mirrored[np.lexsort(mirrored.T)])
    # One pair that mirrors itself may be chance.
    if len(lines) > 2 and are_same:
        text = "every line has a twin with the sides and their wins swapped. If both count the "
        warn(sheet.path, f"{text}same games, keep one of each, or the evidence is doubled.")


def _as_weights(
    sheet: Sheet, numbers: Array, pair_totals: Array, are_chances: bool
) -> tuple[Array, type[Matches]]:
    """The numbers as weights, and the class that says whether they are counts or chances.

    `are_chances` says that the caller has seen a sign of that. Otherwise the numbers decide.
    """
    total = numbers.sum()
    if not total:
        raise sheet.fault("there is no win and no draw in it.")
    if total > _MOST_GAMES:
        raise sheet.fault(f"it counts {total:.3g} games, and the limit is 2^53.")
    # Halves are counts too, since a draw is often written as half a win for each side.
    if not are_chances and not (2 * numbers % 1).any():
        sheet.note(f"the counts of {total:,.1f} games are the weights".replace(".0 ", " "))
        return numbers, Matches
    sheet.note("the numbers are chances and no counts of games")
    if 1 + _ROUNDING < pair_totals.max() <= 100 * (1 + _ROUNDING):
        numbers = numbers / 100
    return numbers, Chances


def _read_matrix(sheet: Sheet, options: Options) -> RankingData:
    """Matches in which the row's label is the first side, and wins."""
    roles = options.roles
    unused = [name for name in roles.options_set() if name not in ("id", "drop")]
    if unused or options.control or options.neutral is not None:
        name = [*unused, "control" if options.control else "neutral"][0]
        raise sheet.fault(f"the option `{name}` does not apply to {_AS_MATRIX}.")
    key = name_column(sheet, roles.id or matrix_key(sheet, list(sheet.cells)))
    labels, (down,) = read_label_columns(sheet, [key], options.labels)
    for row in np.flatnonzero(pd.Series(down).duplicated())[:1]:
        raise sheet.fault(f"{shown(labels[down[row]])} has a second row.", row, key)
    position_of = _matrix_columns(sheet, key, labels, options)
    across = np.array(list(position_of.values()))

    # Anything may stand where a label meets itself, so those cells are taken out before reading.
    diagonal = set()
    off_diagonal = {}
    for column, position in position_of.items():
        texts = sheet.cells[column].array()
        diagonal.update(texts[down == position])
        texts[down == position] = ""
        off_diagonal[column] = Cells.of(texts)
    numbers, has_percent_signs = _read_counts(replace(sheet, cells=off_diagonal), list(position_of))
    wins = np.full((len(labels), len(labels)), np.nan)
    wins[np.ix_(down, across)] = numbers

    weights, kind = _matrix_weights(sheet, wins, diagonal, has_percent_signs)
    winners, losers = np.nonzero(weights)
    Y = kind(winners.astype(np.int32), losers.astype(np.int32), np.ones(len(winners)), (*labels,))
    layout: Fields = {"kinds": {}, "width": len(sheet.cells)}
    X = pd.DataFrame(index=range(len(Y)))
    # A matrix has no features, so its first row can stand for all.
    rows = np.zeros(len(Y), int)
    counts = weights[winners, losers]
    return RankingData(X=X, Y=Y, sample_weight=counts, _file_rows=rows, _layout=layout)


def _matrix_columns(sheet: Sheet, key: str, labels: list[str], options: Options) -> dict[str, int]:
    """For each label's column, the label's position. No count is left out in silence."""
    spelled = label_spelled_as_in(labels)
    position_of_label = {label: j for j, label in enumerate(labels)}
    left_out = sheet.parts(key, *sheet.select(options.roles.drop, "drop"))
    cure = "A matrix has the same names down and across, unless `labels` lists them all."
    position_of = {}
    unused = []
    for column in sheet.cells:
        if column in left_out:
            continue
        if spelled(column) in position_of_label:
            position_of[column] = position_of_label[spelled(column)]
        elif suspicion_of(column) or column_kind(sheet, column) != "number":
            unused.append(column)
        else:
            cause = f"no row has this name. {cure} If it is no label, name it in `drop`."
            raise sheet.fault(cause, None, column)
    found = set(position_of.values())
    if len(found) < len(position_of):
        raise sheet.fault(f"two columns name the same label, among {listing(position_of)}.")
    absent = [label for j, label in enumerate(labels) if j not in found]
    if not found or (absent and not options.labels):
        raise sheet.fault(f"there is no column for {listing(absent, 8)}. {cure}", None, key)
    if unused:
        sheet.note(f"left out {counted(len(unused), 'column')}: {listing(unused, 10)}")
    return position_of


def _matrix_weights(
    sheet: Sheet, wins: Array, diagonal: set[str], has_percent_signs: bool
) -> tuple[Array, type[Matches]]:
    """`_as_weights` for the (m, m) wins, which have gaps. `diagonal` holds the cells left out."""
    numbers = np.nan_to_num(wins)
    pair_totals = numbers + numbers.T
    played = pair_totals[pair_totals > 0]
    own = {word_key(cell) for cell in diagonal}
    # Round chances look like counts, but no count says that a label beats itself half the time.
    are_even_chances = own == {"0.5"} and (played <= 1).all()
    are_even_percents = own == {"50"} and (played <= 100).all()
    are_chances = has_percent_signs or are_even_chances or are_even_percents
    weights, kind = _as_weights(sheet, numbers, pair_totals, are_chances)

    if kind is Matches:
        if len(played) > 2 and (abs(played - 100) <= 1).all():
            text = "each pair's wins add up to 100, and are read as counts of games."
            warn(sheet.path, f"{text} If they are percentages, write them with a percent sign.")
        if any(is_number(cell) and cell != "0" for cell in own):
            warn(sheet.path, "the diagonal has numbers. They are left out: nothing beats itself.")
        return weights, kind
    # Among counts a gap is no win. But one chance of a pair implies the other.
    is_implied = np.isnan(wins) & ~np.isnan(wins.T)
    if is_implied.any() and weights.max() <= 1:
        sheet.note("a missing chance is 1 minus that of the opposite cell")
        weights = np.where(is_implied, 1 - weights.T, weights)
    return weights, kind
