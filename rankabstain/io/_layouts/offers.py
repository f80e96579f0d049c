"""Which lines of a long table are about a label that was on offer."""

import re

import numpy as np
import pandas as pd

from rankabstain._types import Array
from rankabstain.io._source import as_options, shown, warn
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.answers import holds_yes_and_no, read_yes_or_no

_NAMED_LIKE_OFFERS = re.compile(r"avail|offer|stock|^av$", re.I)


def offered_rows(sheet: Sheet, column: str) -> Array:
    """The rows in which the column says yes."""
    answers = read_yes_or_no(sheet, column)
    for row in np.flatnonzero(np.isnan(answers))[:1]:
        raise sheet.fault("the cell does not say whether the label was on offer.", row, column)
    if not answers.any():
        raise sheet.fault("no label is on offer in any line.", None, column)
    return np.flatnonzero(answers)


def check_choices(sheet: Sheet, columns: list[str], available: str, high_wins: bool) -> None:
    """Refuse a choice of a label that was not on offer. The column may then mean the opposite."""
    _, label_column, score_column = columns
    if not high_wins or not holds_yes_and_no(sheet, score_column):
        return
    is_chosen = read_yes_or_no(sheet, score_column) == 1
    for row in np.flatnonzero(is_chosen & (read_yes_or_no(sheet, available) == 0))[:1]:
        label = shown(sheet.cells[label_column][row])
        raise sheet.fault(f"{label} is chosen, but was not on offer.", row, available)


def columns_like_offers(
    sheet: Sheet, columns: list[str], candidates: list[str], scores: Array
) -> list[str]:
    """The candidates that say yes and no, but never no for the best label of an instance.

    `columns` are the instance, the label and the score. Higher `scores` (lines,) are better.
    """
    instance_column, _, score_column = columns
    # Beside measurements, a column such as "solved" would pass the test too. There the name counts.
    if not holds_yes_and_no(sheet, score_column):
        candidates = list(filter(_NAMED_LIKE_OFFERS.search, candidates))
    candidates = [column for column in candidates if holds_yes_and_no(sheet, column)]
    if not candidates:
        return []
    by_instance = pd.Series(scores).groupby(sheet.cells[instance_column].codes)
    is_best = scores == by_instance.transform("max").to_numpy()
    is_chosen = is_best & (scores > by_instance.transform("min").to_numpy())
    found = []
    for column in candidates:
        says_yes = read_yes_or_no(sheet, column) == 1
        # A second copy of the choice says yes nowhere else. A gap is unobserved already.
        changes_something = (~says_yes & ~np.isnan(scores)).any() and says_yes[~is_chosen].any()
        if is_chosen.any() and says_yes[is_chosen].all() and changes_something:
            found.append(column)
    return found


def warn_of_offers(sheet: Sheet, column: str) -> None:
    """Without the option, a label loses wherever it could not be chosen."""
    text = (
        "it never says no where a label is chosen. If it says what was on offer, set "
        f"{as_options(available=column)}, or else the other labels count as beaten."
    )
    warn(sheet.path, text, column)
