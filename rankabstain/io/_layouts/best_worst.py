"""The best and the worst of a few labels that were shown: MaxDiff surveys and tricot trials."""

from itertools import product
from string import ascii_lowercase

import numpy as np
import pandas as pd

from rankabstain._data.cells import MISSING
from rankabstain._runtime.memory import allocate
from rankabstain._types import Array
from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import Guesses, filled, named
from rankabstain.io._options import Options
from rankabstain.io._source import counted, listing, warn
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values import marks as _marks
from rankabstain.io._values.features import kind
from rankabstain.io._values.labels import as_label, labels_among

_NOBODY = -1


def _offers(
    sheet: Sheet, shown: list[str], blank: set[str], given: list[str] | None
) -> tuple[list[str], Array]:
    """The labels, and (n, places): the one that each row showed at each place."""
    columns = [sheet.cells[column].rewritten(as_label) for column in shown]
    names = [cell for own in columns for cell in own.distinct if _marks.key(cell) not in blank]
    labels = labels_among(sheet, shown, names, given)
    index = {label: j for j, label in enumerate(labels)}
    offers = np.column_stack([c.map(lambda cell: index.get(cell, _NOBODY)) for c in columns])
    ordered = np.sort(offers, axis=1)
    if len(twice := np.argwhere((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0))):
        row, place = twice[0]
        raise sheet.fault(f"{labels[ordered[row, place]]!r} is shown twice.", row, shown[0])
    return labels, offers


def _by_name(sheet: Sheet, column: str, labels: list[str], offers: Array) -> Array:
    """(n,): the label that a cell names, if its row showed it."""
    index = {label.casefold(): j for j, label in enumerate(labels)}
    index |= {label: j for j, label in enumerate(labels)}
    named = sheet.cells[column].map(
        lambda cell: index.get(as_label(cell), index.get(cell.casefold(), _NOBODY))
    )
    return np.where((offers == named[:, None]).any(axis=1), named, _NOBODY)


def _by_place(
    sheet: Sheet, column: str, shown: list[str], labels: list[str], offers: Array
) -> Array:
    """(n,): the label at the place that a cell gives, as a letter, a column's name or a number."""
    index = {
        name.casefold(): k for names in (ascii_lowercase, shown) for k, name in enumerate(names)
    }
    if not any(label.isdigit() for label in labels):
        index |= {str(k + 1): k for k in range(len(shown))}
    places = sheet.cells[column].map(lambda cell: index.get(as_label(cell).casefold(), len(shown)))
    at_place = offers[np.arange(len(offers)), np.minimum(places, offers.shape[1] - 1)]
    return np.where(places < len(shown), at_place, _NOBODY)


def _picks(
    sheet: Sheet,
    columns: list[str],
    shown: list[str],
    labels: list[str],
    offers: Array,
    blank: set[str],
) -> Array:
    """(2, n): the best and the worst label of each row."""
    empty = np.array([sheet.cells[c].map(lambda cell: _marks.key(cell) in blank) for c in columns])
    named = np.array([_by_name(sheet, column, labels, offers) for column in columns])
    placed = np.array([_by_place(sheet, column, shown, labels, offers) for column in columns])
    by_name, by_place = (((found >= 0) | empty).all() for found in (named, placed))
    differ = (named >= 0) & (placed >= 0) & (named != placed)
    if by_name and by_place and differ.any():
        warn(sheet.path, "the best and the worst were read as labels, but could also be places.")
    picks = named if by_name else placed if by_place else np.where(named >= 0, named, placed)
    wrong = ((picks < 0) | (differ & ~(by_name | by_place))) & ~empty
    if wrong.any():
        row, side = np.argwhere(wrong.T)[0]
        offered = listing(labels[j] for j in offers[row] if j >= 0)
        cause = "may be a label or a place" if differ[side, row] else "is no label or place"
        cell = sheet.cells[columns[side]][row]
        cure = "Correct it, or name it in the option `marks`."
        raise sheet.fault(f"{cell[:80]!r} {cause} among {offered}. {cure}", row, columns[side])
    return np.where(empty, _NOBODY, picks)


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    for picks in product(named(free, "best|most|_pos$")[:3], named(free, "worst|least|_neg$")[:3]):
        # The columns that were shown share their labels with each other.
        cells = {column: filled(sheet, column) for column in free[:100] if column not in picks}
        for wanted in ("text", "number"):
            own = {
                column: names for column, names in cells.items() if kind(sheet, column) == wanted
            }
            shown = [c for c in own if sum(bool(own[c] & other) for other in own.values()) > 1]
            if len(shown) > 1:
                yield {"best_worst": ",".join(picks), "shown": sheet.spelling(shown)}


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    blank = (_marks.empty_marks(options) | MISSING) - _marks.keys(options.labels)
    n = len(sheet.lines)
    if shown := sheet.select(options.shown, "shown"):
        if {*shown} & {*columns}:
            raise sheet.fault("`shown` and `best_worst` name the same column.")
        labels, offers = _offers(sheet, shown, blank, options.labels)
    elif options.labels:
        labels = labels_among(sheet, columns, [], options.labels)
        offers = np.broadcast_to(np.arange(len(labels)), (n, len(labels)))
    else:
        raise sheet.fault(
            "name the columns of the labels that each row offered in the option `shown`, among "
            f"{listing(c for c in sheet.cells if c not in columns)}. If every row offered all, "
            "list them in `labels`."
        )
    best, worst = _picks(sheet, columns, shown, labels, offers, blank)
    if len(same := np.flatnonzero((best == worst) & (best >= 0))):
        cause = f"{labels[best[same[0]]]!r} is both the best and the worst. Empty one of the cells."
        raise sheet.fault(cause, same[0], columns[1])
    if gaps := int(((best < 0) | (worst < 0)).sum()):
        sheet.note(f"the best or the worst is missing in {counted(gaps, 'row')}")
    # One more column takes what is written for nobody.
    ranks, rows = allocate((n, len(labels) + 1), float, "Ranks"), np.arange(n)
    ranks[:] = np.nan
    ranks[rows[:, None], offers] = np.where(best >= 0, 2, np.where(worst >= 0, 1, np.nan))[:, None]
    ranks[rows, best], ranks[rows, worst] = 1, (offers >= 0).sum(axis=1)
    Y = pd.DataFrame(ranks[:, :-1], columns=labels)
    return RankingData(Y=Y, **options.roles.read(sheet, [*columns, *shown]))
