"""Tables with one match on each line."""

import re
from itertools import combinations, product

import numpy as np

from rankabstain._data.cells import MISSING
from rankabstain._data.matches import Matches
from rankabstain._types import Array
from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import Guesses, filled, named
from rankabstain.io._options import Options
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import kind
from rankabstain.io._values.labels import label_columns
from rankabstain.io._values.numbers import numbers
from rankabstain.rankings import from_scores

# The columns in which model arenas publish their battles.
_BATTLES = ("model_a", "model_b", "winner")
_CHESS = {"1-0": 1.0, "0-1": 0.0, "1/2-1/2": 0.5, "½-½": 0.5}


def detect(sheet: Sheet, free: list[str]) -> list[str] | None:
    names = {name.casefold(): name for name in sheet.cells}
    return [names[key] for key in _BATTLES] if names.keys() >= set(_BATTLES) else None


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    for columns in product(named(free, "^w[io]n")[:3], named(free, "^los")[:3]):
        yield {"matches": ",".join(columns)}
    texts = {column: filled(sheet, column) for column in free[:50] if kind(sheet, column) == "text"}
    for first, second in combinations(texts, 2):
        if not texts[first] & texts[second]:
            continue
        others = [column for column in free if column not in (first, second)]
        for outcome in named(others, "win|won|result|outcome|verdict|prefer|cho[io]"):
            yield {"matches": f"{first},{second},{outcome}"}
        scores = named(others, "score|goal|point|pts")
        if len(scores) == 2:
            yield {"matches": ",".join([first, second, *scores])}


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    """From (winner, loser), (first, second, outcome), or two sides and their two scores."""
    if len(columns) < 4 and (options.higher_is_better is not None or options.tolerance):
        raise sheet.fault("`higher_is_better` and `tolerance` need `matches` with two scores.")
    labels, sides = label_columns(sheet, columns[:2], options.labels)
    if len(same := np.flatnonzero(sides[0] == sides[1])):
        cause = f"the match sets {labels[sides[0][same[0]]]!r} against itself."
        raise sheet.fault(cause, same[0], columns[1])
    if len(columns) == 2:
        outcome = np.ones(len(sheet.lines))
    elif len(columns) == 3:
        outcome = _outcomes(sheet, columns, labels, sides)
    else:
        scores = np.column_stack([numbers(sheet, column, finite=False) for column in columns[2:]])
        ranks = from_scores(scores, options.higher_is_better is not False, options.tolerance)
        outcome = (1 + ranks[:, 1] - ranks[:, 0]) / 2
    Y = Matches(sides[0], sides[1], outcome, tuple(labels))
    return RankingData(Y=Y, **options.roles.read(sheet, columns))


def _words(name: str) -> set[str]:
    return {_key(name), *re.split(r"[\W_]+", name.casefold())}


def _key(cell: str) -> str:
    return re.sub(r"[\s_]+", " ", cell.casefold())


def _outcomes(sheet: Sheet, columns: list[str], labels: list[str], places: list[Array]) -> Array:
    """1, 0.5 or 0 for the first side; NaN without a result."""
    codes, cells = sheet.cells[columns[2]].codes, sheet.cells[columns[2]].distinct
    first, second = _words(columns[0]), _words(columns[1])
    # A word that only one side's column has, such as "a" in model_a or "home" in home_team.
    sides = dict.fromkeys(first - second, 1.0) | dict.fromkeys(second - first, 0.0)
    # Without a 0.5 among them, 0 and 1 could as well number the sides.
    points = {"1": 1.0, "1.0": 1.0, "0.5": 0.5, "0,5": 0.5, "0": 0.0, "0.0": 0.0}
    spelled = sides | _CHESS | (points if {"0.5", "0,5"} & set(cells) else {})
    place = {label.casefold(): j for j, label in enumerate(labels)}
    place |= {label: j for j, label in enumerate(labels)}
    named = np.array([place.get(cell, place.get(cell.casefold(), -1)) for cell in cells])
    draws = np.array([cell.lower().startswith(("tie", "draw")) for cell in cells]) & (named < 0)
    meant = np.where(draws, 0.5, [spelled.get(_key(cell), np.nan) for cell in cells])[codes]
    won, lost = (side == named[codes] for side in places)
    outcome = np.select([won, lost], [1.0, 0.0], meant)
    if len(unclear := np.flatnonzero(abs(outcome - meant) > 0)):
        cell = cells[codes[unclear[0]]]
        cause = f"{cell!r} is the name of one side, but can also mean another outcome. Rename it."
        raise sheet.fault(cause, unclear[0], columns[2])
    blank = np.array([cell.lower() in MISSING for cell in cells])[codes]
    if len(unknown := np.flatnonzero(np.isnan(outcome) & ~blank)):
        raise sheet.fault(
            f"{cells[codes[unknown[0]]]!r} does not say who won. Write the winner's name, "
            f"{columns[0]!r} or {columns[1]!r}, or 'tie'.",
            unknown[0],
            columns[2],
        )
    return outcome
