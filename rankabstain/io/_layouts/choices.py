"""A column for each place, whose cells are labels: the choices on a ballot."""

import re

import numpy as np
import pandas as pd

from rankabstain._types import Array
from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import (
    Guesses,
    filled_cells,
    matching,
    sharing_cells,
    stretches,
)
from rankabstain.io._layouts._results import fields_beside, with_unlisted
from rankabstain.io._layouts.tasks import holds_marks
from rankabstain.io._options import Options
from rankabstain.io._source import as_options, counted, warn
from rankabstain.io._table.cells import Cells
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import column_kind
from rankabstain.io._values.labels import as_label, labels_among
from rankabstain.io._values.lists import Lists, split_known_ties
from rankabstain.io._values.marks import mark_key, no_choice_marks
from rankabstain.io._values.places import place, places_named

# A guess compares every column with every other, so it looks at no more than this many.
_MOST_COMPARED = 50


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    """Columns that are named like places, and then others that draw on the same few names."""
    for stretch in stretches(free, lambda column: bool(places_named([column]))):
        cells = set().union(*(filled_cells(sheet, column) for column in stretch))
        # Small numbers may as well be ranks, and "first" and "second" the sides of a match.
        may_be_ranks = all((place(as_label(cell)) or np.inf) <= len(stretch) for cell in cells)
        if not may_be_ranks and matching(stretch, "^(first|second)$") != stretch:
            yield {"choices": sheet.selector(stretch)}
    # Beside such columns, the names are more likely what was shown, or the sides of a match.
    if matching(free, "best|worst|most|least|winner"):
        return
    if any(holds_marks(sheet, column) for column in free[:_MOST_COMPARED]):
        return

    def holds_names(column: str) -> bool:
        if places_named([column]) or any(map(place, filled_cells(sheet, column))):
            return False
        return column_kind(sheet, column) == "text"

    for stretch in stretches(free, holds_names):
        columns = sharing_cells(sheet, stretch[:_MOST_COMPARED], fewest_others=2)
        if len(columns) > 2 and _seldom_repeat(sheet, columns):
            yield {"choices": sheet.selector(columns)}


def _seldom_repeat(sheet: Sheet, columns: list[str]) -> bool:
    """Whether most rows name no label twice, as a match with its winner or several tasks would."""
    rows = zip(*(sheet.cells[column] for column in columns), strict=True)
    marks = no_choice_marks(Options())
    chosen = ([cell for cell in row if mark_key(cell) not in marks] for row in rows)
    return 4 * sum(len(set(names)) < len(names) for names in chosen) <= len(sheet)


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    """Ranks. A label that a row chooses twice keeps its first place."""
    places = places_named(columns)
    if places and places != sorted(places):
        columns = [columns[j] for j in np.argsort(places)]
        warn(sheet.path, "the choices were taken in the order of the numbers in their names.")
    lists = _lists(sheet, columns, options.labels)
    lists = lists.without_marks(sheet, no_choice_marks(options))
    labels = labels_among(sheet, columns, lists.names(), options.labels)
    ranks, repeats = lists.ranks(labels)
    repeats_by_label = repeats.sum(axis=0)
    if not options.labels:
        _check_codes(sheet, columns, labels, repeats_by_label)
    n_repeats = repeats_by_label.sum()
    if n_repeats:
        sheet.note(f"skipped {counted(n_repeats, 'later repeat')} of a label in its row")
    Y = pd.DataFrame(ranks, columns=labels, copy=False)
    return RankingData(Y=with_unlisted(Y, options), **fields_beside(sheet, columns, Y, options))


def _lists(sheet: Sheet, columns: list[str], listed: list[str] | None) -> Lists:
    """A list for each row, with an entry for each of the columns."""
    # Each column has codes of its own, which are translated to codes that all columns share.
    code_of: dict[str, int] = {}
    codes = np.empty((len(sheet), len(columns)), np.int32)
    for j, column in enumerate(columns):
        cells = sheet.cells[column]
        codes[:, j] = cells.map(lambda cell: code_of.setdefault(as_label(cell), len(code_of)))
    texts = list(code_of)
    starts = np.arange(len(sheet) + 1) * len(columns)
    # A record of an overvote may list all the labels that were marked for one place.
    tied_names = split_known_ties(texts, "=|;", listed)
    return Lists(Cells(codes.ravel(), texts), starts, tied_names)


def _check_codes(sheet: Sheet, columns: list[str], labels: list[str], repeats: Array) -> None:
    """Refuse a negative number, or a 0 that fills several places, which may mean "no choice"."""
    for label, n_repeats in zip(labels, repeats, strict=True):
        if re.fullmatch(r"-\d+", label) or (label == "0" and n_repeats):
            column = next(c for c in columns if label in map(as_label, sheet.cells[c].distinct))
            cell = next(c for c in sheet.cells[column].distinct if as_label(c) == label)
            cure = f"For that, set {as_options(marks=label)}; otherwise list it in `labels`."
            raise sheet.cell_fault(column, cell, f"may be a label or mean 'no choice'. {cure}")
