"""What the layouts share in guessing their columns. A guess is only ever told to the user."""

import re
from collections.abc import Callable, Iterator
from itertools import combinations, groupby, product
from string import digits
from typing import Any, TypeAlias

import pandas as pd

from rankabstain.io._options import Options
from rankabstain.io._source import shown, warn
from rankabstain.io._table.cells import is_missing, is_number
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import column_kind
from rankabstain.io._values.measures import holds_truths, stray_words
from rankabstain.io._values.places import place, places_named
from rankabstain.io._values.sentences import are_sentences
from rankabstain.io._values.statistics import suspicion_of
from rankabstain.io._values.summaries import rough_numbers

# Each guess holds arguments for `read_rankings`.
Guesses: TypeAlias = Iterator[dict[str, Any]]

# Patterns for the names of the columns that count a side's wins, and the draws.
WINS = r"wins|victories|(?<![a-z])(won|win)(?![a-z])|^w_?[12ab]$"
DRAWS = r"(?<![a-z])(draws?|drawn|ties?|tied)(?![a-z])"
# How the names of the columns of winners and of losers begin.
_WINNER = re.compile("^(winner|winning|win|won)", re.I)
_LOSER = re.compile("^(loser|losing|lose|loss|lost)", re.I)
# Patterns for the name of a column that holds the better of two labels, and the worse.
_BETTER = "best|most|^win|^won|chosen"
_WORSE = "worst|least|^los[eist]|rejected"
# In a column of one of these names, less is better.
_COST = r"time|(?<![a-z])(sec(ond)?s?|ms|cost|loss|error|err|rmse|mse|mae)(?![a-z])|latency"
# Patterns for the name of a column that lists the things compared, or what they are tried on.
LABELS = r"^(model|method|algorithm|solver|system|approach|team|player)s?([ _]?name)?$"
_INSTANCES = r"data.?set|benchmark|task|instance|problem|prompt|question|job|sample|substrate"
# Columns of these names describe a row, whatever their numbers are.
_ROLES = r"^(id|x|w|weight|count|group|batch|fold|year|age|best|worst|wins.?.?)$"
# The rows of a longer table are hardly its labels.
_MOST_ROWS_TO_TRANSPOSE = 200
# A guess compares every column with every other, so it looks at no more than this many.
_MOST_COMPARED = 50
_FAILURE = r"^(dnf|dns|dsq|dq|ret|retired|time-?out|fail|failed|crash|oom)$"
# In a shorter table, a column of 1, 2, 3 and so on may hold real values.
_FEWEST_COUNTED_ROWS = 10


def filled_cells(sheet: Sheet, column: str) -> set[str]:
    """The column's distinct cells, without the missing ones."""
    return {cell for cell in sheet.cells[column].distinct if not is_missing(cell)}


def is_measured(sheet: Sheet, column: str) -> bool:
    """Whether the column holds numbers or times that do not just count the rows."""
    cells = filled_cells(sheet, column)
    if column_kind(sheet, column) == "text":
        # Failures may outnumber a label's results.
        words = [cell for cell in cells if not is_number(cell)]
        return 0 < len(words) < len(cells) and matching(words, _FAILURE) == words
    if column_kind(sheet, column) == "date" or not cells:
        return False
    counts_rows = sheet.cells[column].distinct == [str(row + 1) for row in range(len(sheet))]
    could_be_an_id = len(sheet) >= _FEWEST_COUNTED_ROWS or column.lower().endswith("id")
    return not (counts_rows and could_be_an_id)


def stretches(columns: list[str], fits: Callable[[str], bool]) -> list[list[str]]:
    """The stretches of two or more columns that fit. Longer ones come first, then later ones."""
    fitting = [list(stretch) for does_fit, stretch in groupby(columns, fits) if does_fit]
    last_first = [stretch for stretch in reversed(fitting) if len(stretch) > 1]
    return sorted(last_first, key=len, reverse=True)


def matching(names: list[str], pattern: str) -> list[str]:
    """The names in which the pattern occurs, in any letter case."""
    return [name for name in names if re.search(pattern, name, re.I)]


def sharing_cells(sheet: Sheet, columns: list[str], fewest_others: int) -> list[str]:
    """Those columns that have a cell in common with at least this many of the others."""
    cells = {column: filled_cells(sheet, column) for column in columns}
    sharing = []
    for column in columns:
        others = [other for other in columns if other != column and cells[other] & cells[column]]
        if len(others) >= fewest_others:
            sharing.append(column)
    return sharing


def side_pairs(sheet: Sheet, free: list[str]) -> list[tuple[str, str]]:
    """The pairs of columns that draw on one set of names, but hardly ever agree within a row."""
    texts = [column for column in free[:_MOST_COMPARED] if column_kind(sheet, column) == "text"]
    names = {column: filled_cells(sheet, column) for column in texts}
    # Places and answers are shared too, but name no sides.
    texts = [column for column in texts if not _are_places(names[column])]
    texts = [column for column in texts if not holds_truths(sheet.cells[column])]
    pairs = []
    for first, second in combinations(texts, 2):
        if names[first].isdisjoint(names[second]):
            continue
        if (sheet.cells[first].array() == sheet.cells[second].array()).mean() <= 0.1:
            pairs.append((first, second))
    return pairs


def _are_places(cells: set[str]) -> bool:
    """Whether most of the cells are such as "1st". T1 may be a shared place, but also a team."""
    places = [cell for cell in cells if place(cell) and not re.fullmatch(r"[Tt]\d+", cell)]
    return 2 * len(places) > len(cells)


def winners_and_losers(sheet: Sheet, free: list[str]) -> Iterator[tuple[str, str]]:
    """Pairs such as winner_name and loser_name. Numbers there must be ids, and no tallies."""
    for winner, loser in product(filter(_WINNER.match, free), filter(_LOSER.match, free)):
        ending = _WINNER.sub("", winner).casefold()
        if ending != _LOSER.sub("", loser).casefold():
            continue
        are_ids = winner.casefold() == "winner" or ending.endswith("id")
        if are_ids or column_kind(sheet, winner) == "text":
            yield winner, loser


def of_sides(sides: tuple[str, str], columns: list[str]) -> list[str]:
    """These columns in the order of the sides, as home_goals goes with home. None unless two."""
    if len(columns) != 2:
        return []
    if _words(columns[0]) & (_words(sides[1]) - _words(sides[0])):
        return columns[::-1]
    return columns


def warn_if_swapped(sheet: Sheet, columns: list[str]) -> None:
    """Warn if the names say that two columns were given the wrong way round.

    `columns` are the better and the worse label, or two sides and then a number for each.
    """
    pair = columns[-2:]
    if len(columns) == 2:
        is_swapped = matching(pair, _WORSE) == pair[:1] and matching(pair, _BETTER) == pair[1:]
        meaning = "the better label"
    else:
        first, second, of_first, of_second = map(_words, columns)
        is_swapped = bool(of_first & (second - first) and of_second & (first - second))
        meaning = f"that of {shown(columns[0])}"
    if is_swapped:
        text = f"it is read as {meaning}, since it is named before {shown(pair[1])}. "
        warn(sheet.path, text + "If that is wrong, name the two the other way round.", pair[0])


def _words(name: str) -> set[str]:
    """The words and numbers of a name such as AwayTeam or wins_2."""
    return {word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", name)}


def could_be_labels(columns: list[str], free: list[str]) -> bool:
    """Whether the names allow that these are the labels' columns, and all of them.

    A series such as x1, x2 is either all the labels or none. "Rank 1" names a place and no label.
    """
    stems = [column.rstrip(digits) for column in columns]
    if 1 < len(set(stems)) < len(stems) or places_named(columns) or matching(columns, _ROLES):
        return False
    others = {column.rstrip(digits) for column in set(free) - set(columns)}
    return len(set(stems)) > 1 or stems[0] not in others


def have_one_scale(sheet: Sheet, columns: list[str]) -> bool:
    """Whether the columns could measure the same thing, with no feature such as a mass among them.

    Their usual ranges must have a value in common, and all or none must count in whole numbers.
    """
    numbers = pd.DataFrame(rough_numbers(sheet, columns))
    lowest = numbers.quantile(0.1, interpolation="lower")
    highest = numbers.quantile(0.9, interpolation="higher")
    are_whole = (numbers.fillna(0) % 1 == 0).all()
    differ_in_kind = len(sheet) >= _FEWEST_COUNTED_ROWS and are_whole.nunique() > 1
    # Small whole numbers may be flags, or ranks with ties, where less is better.
    are_small = are_whole.all() and numbers.max(axis=None) <= len(columns)
    return bool(lowest.max() < highest.min()) and not differ_in_kind and not are_small


def key_of_labels(sheet: Sheet, others: list[str]) -> str | None:
    """What names the rows, if a column such as "model" among these shows that they are labels."""
    named = matching(others, LABELS)
    # Beside a column such as "task", the table is a long one with several measures.
    if not named or matching(others, _INSTANCES) or len(sheet) > _MOST_ROWS_TO_TRANSPOSE:
        return None
    # Further numbers would become instances, unasked.
    if any(column_kind(sheet, column) == "number" for column in others):
        return None
    names = [column for column in others if not are_sentences(sheet.cells[column].distinct)]
    for key in [named[0], "+".join(names[:2] or named[:1])]:
        if len(sheet.cells[key].distinct) == len(sheet):
            return key
    return None


def rows_may_be_labels(sheet: Sheet, others: list[str]) -> bool:
    """Whether the columns beside some numbers leave it open which way the table is meant."""
    if matching(others, LABELS):
        return True
    if len(sheet) > _MOST_ROWS_TO_TRANSPOSE:
        return False
    names = [column for column in others if not suspicion_of(column)]
    if sheet.row_names is not None:
        names.append(sheet.row_names)
    if len(names) != 1 or column_kind(sheet, names[0]) != "text":
        return False
    cells = sheet.cells[names[0]].distinct
    is_a_series = len({cell.rstrip(digits) for cell in cells}) == 1
    are_instances = is_a_series or are_sentences(cells) or matching([names[0]], _INSTANCES)
    return len(cells) == len(sheet) and not are_instances


def direction_option(columns: list[str]) -> dict[str, bool]:
    """The option `higher_is_better`, if all these columns are named like times or costs."""
    if matching(columns, _COST) == columns:
        return {"higher_is_better": False}
    return {}


def failure_option(sheet: Sheet, columns: list[str]) -> dict[str, str]:
    """The option `last`, if these numbers hold the usual words for a failure."""
    failures = matching(stray_words(sheet, columns, Options()), _FAILURE)
    if not failures:
        return {}
    return {"last": ",".join(failures)}
