"""The words that say how a match ended.

An outcome is the first side's result: 1 for a win, 0.5 for a draw, 0 for a loss, and NaN for none.
"""

import re

import numpy as np

from rankabstain._types import Array
from rankabstain.io._source import as_options, listing, shown
from rankabstain.io._table.cells import is_missing, is_number
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.labels import positions_in_any_case

WON = 1.0
DRAWN = 0.5
LOST = 0.0

# The usual words for each result, as `word_key` spells them.
_WORDS = {
    "first": ("1-0",),
    "second": ("0-1",),
    "home": ("h", "home", "homewin"),
    "away": ("a", "away", "awaywin"),
    "draw": ("1/2-1/2", "½-½", "0.5-0.5", "d", "bothbad", "bothgood", "neither", "equal"),
}
_POINTS = {"1": WON, "0.5": DRAWN, "0": LOST}
# What a side's column is called if it plays at home, or away.
_HOME = re.compile("home|host", re.I)
_AWAY = re.compile("away|visit|guest|road", re.I)
# The position for a cell that names no label.
_NO_LABEL = -1


def word_key(text: str) -> str:
    """One spelling for model_a, Model A and model-a, and one for 1 and 1.0."""
    if is_number(text):
        return f"{float(text.replace(',', '.')):.15g}"
    return re.sub(r"[\s_]+|-(?=[a-z])", "", text.casefold())


def read_outcomes(
    sheet: Sheet, columns: list[str], labels: list[str], first: Array, second: Array
) -> Array:
    """(n,), from cells that name the winner or hold a word for the outcome.

    `columns` are the two sides and the outcome. `first` and `second` are the positions of each
    row's two labels.
    """
    first_column, second_column, column = columns
    cells = sheet.cells[column]
    positions = positions_in_any_case(labels)

    def label_in(cell: str) -> int:
        return positions.get(cell, positions.get(cell.casefold(), _NO_LABEL))

    words = {word_key(cell) for cell in cells.distinct if label_in(cell) == _NO_LABEL}
    outcome_of_word = _outcome_words(sheet, columns, words)
    winners = cells.map(label_in)
    by_word = cells.map(lambda cell: outcome_of_word.get(word_key(cell), np.nan))
    outcomes = np.select([winners == first, winners == second], [WON, LOST], by_word)
    is_ambiguous = ~np.isnan(by_word) & (outcomes != by_word)
    if is_ambiguous.any():
        row = is_ambiguous.argmax()
        cause = "is the name of one side, but can also mean another outcome."
        cure = "Rename it, or list the codes in the option `outcomes`."
        raise sheet.fault(f"{shown(cells[row])} {cause} {cure}", row, column)
    cure = (
        f"Write the winner's name, {first_column!r} or {second_column!r}, or 'tie'. Or list the "
        "codes in the option `outcomes`: for a win of the first side, of the second, and a draw."
    )
    _refuse_unknown(sheet, column, outcomes, cure)
    return outcomes


def read_coded_outcomes(sheet: Sheet, column: str, codes: list[str]) -> Array:
    """(n,), by the user's codes for: the first side won, the second won, and perhaps a draw."""
    keys = [word_key(code) for code in codes]
    if len(keys) not in (2, 3) or len(set(keys)) < len(keys) or "" in keys:
        raise sheet.fault(
            "`outcomes` takes two or three different codes: the first side won, the second won, "
            f"and a draw. It got {listing(codes)}."
        )
    cells = sheet.cells[column]
    outcome_of_word = _draws({word_key(cell) for cell in cells.distinct})
    outcome_of_word |= zip(keys, (WON, LOST, DRAWN), strict=False)
    outcomes = cells.map(lambda cell: outcome_of_word.get(word_key(cell), np.nan))
    cure = f"The codes are {as_options(outcomes=','.join(codes))}."
    _refuse_unknown(sheet, column, outcomes, cure)
    return outcomes


def _refuse_unknown(sheet: Sheet, column: str, outcomes: Array, cure: str) -> None:
    """Only a missing cell may be left without an outcome."""
    cells = sheet.cells[column]
    for row in np.flatnonzero(np.isnan(outcomes) & ~cells.map(is_missing))[:1]:
        raise sheet.fault(f"{shown(cells[row])} does not say who won. {cure}", row, column)


def _draws(words: set[str]) -> dict[str, float]:
    """Those of the words that start like a draw, as "tie (bothbad)" does."""
    return {word: DRAWN for word in words if word.startswith(("tie", "draw"))}


def _outcome_words(sheet: Sheet, columns: list[str], words: set[str]) -> dict[str, float]:
    """The outcome that each word stands for. `words` are those of the cells that are no labels."""
    first_column, second_column, column = columns
    # A word that only one side's column has names that side, as "a" in model_a does.
    first_words = _words_in(sheet, first_column)
    second_words = _words_in(sheet, second_column)
    by_column = dict.fromkeys(first_words - second_words, WON)
    by_column |= dict.fromkeys(second_words - first_words, LOST)
    # In a column such as player_0_won, a 1 says yes about that side, and does not number a side.
    sides_named = {by_column[word] for word in _words_in(sheet, column) & by_column.keys()}
    if len(sides_named) == 1 and {"0", "1"} <= by_column.keys():
        del by_column["0"], by_column["1"]
    unexplained = words - by_column.keys()

    meanings = {"first": WON, "second": LOST, "draw": DRAWN}
    home_outcome = _outcome_of_a_home_win(first_column, second_column)
    # Unless the columns say who is at home, only an H shows that A does not mean side A.
    if home_outcome is None and unexplained.intersection(_WORDS["home"]):
        home_outcome = WON
        sheet.note(f"{shown(first_column)} was taken for the home side")
    # In team_a,team_b with H and A, the two readings of A contradict each other.
    if home_outcome is not None and by_column.get("a") != home_outcome:
        meanings |= {"home": home_outcome, "away": 1 - home_outcome}
    usual = {word: outcome for result, outcome in meanings.items() for word in _WORDS[result]}

    # Teams may be called A, D or H. Those are names, unless other cells use the usual words too.
    letters = {"h", "d", "a"}
    if not unexplained & letters & usual.keys():
        usual = {word: outcome for word, outcome in usual.items() if word in unexplained}
    # Without a 0.5 among them, 0 and 1 could as well number the sides. And the points in a
    # column that is named after the second side are not the first side's.
    if "0.5" in words and sides_named != {LOST}:
        by_column |= _POINTS
    return usual | by_column | _draws(words)


def _outcome_of_a_home_win(first_column: str, second_column: str) -> float | None:
    """`WON` if the columns' names put the home side first, `LOST` if second, and else None."""
    if _HOME.search(first_column) or _AWAY.search(second_column):
        return WON
    if _HOME.search(second_column) or _AWAY.search(first_column):
        return LOST
    return None


def _words_in(sheet: Sheet, column: str) -> set[str]:
    """A column's whole name, and each word of it. For a key, those of all its parts."""
    words = set()
    for part in sheet.parts(column):
        words |= {word_key(part), *re.split(r"[\W_]+", part.casefold())}
    return words - {""}
