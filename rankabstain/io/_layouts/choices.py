"""A column for each place, whose cells are labels: the choices on a ballot."""

import re

import numpy as np
import pandas as pd

from rankabstain._data.cells import MISSING
from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import Guesses, filled, named, runs
from rankabstain.io._layouts._results import beside, with_unlisted
from rankabstain.io._options import Options
from rankabstain.io._source import counted, spelled, warn
from rankabstain.io._table.cells import Cells, numbered
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values import marks as _marks
from rankabstain.io._values.features import kind
from rankabstain.io._values.labels import as_label, labels_among
from rankabstain.io._values.lists import Lists, tied_where_known
from rankabstain.io._values.places import place, places_named


def _lists(sheet: Sheet, columns: list[str], labels: list[str] | None) -> Lists:
    cells = [sheet.cells[column].rewritten(as_label) for column in columns]
    merged, texts = numbered(cell for own in cells for cell in own.distinct)
    firsts = np.cumsum([0, *(len(own.distinct) for own in cells)])
    codes = np.column_stack([merged[k:][own.codes] for k, own in zip(firsts, cells, strict=False)])
    # A record of an overvote may list all the labels that were marked for one place.
    groups = tied_where_known([*texts, *(labels or ())], "=|;")[: len(texts)]
    return Lists(Cells(codes.ravel(), texts), np.arange(len(codes) + 1) * len(columns), groups)


def _check_codes(sheet: Sheet, columns: list[str], labels: list[str], repeats: np.ndarray) -> None:
    """Among numbers, a negative one or a 0 that fills several places may mean "no choice"."""
    for label, again in zip(labels, repeats, strict=True):
        if re.fullmatch(r"-\d+", label) or (label == "0" and again):
            column = next(c for c in columns if label in map(as_label, sheet.cells[c].distinct))
            cell = next(c for c in sheet.cells[column].distinct if as_label(c) == label)
            cure = f"For that, set {spelled(marks=label)}; otherwise list it in `labels`."
            raise sheet.cell_fault(column, cell, f"may be a label or mean 'no choice'. {cure}")


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    for run in runs(free, lambda column: bool(places_named([column]))):
        yield {"choices": sheet.spelling(run)}

    def holds_names(column: str) -> bool:
        is_other = places_named([column]) or any(map(place, filled(sheet, column)))
        return kind(sheet, column) == "text" and not is_other

    # Other columns that draw on the same few names.
    for run in runs(free, holds_names):
        run = run[:50]
        names = [filled(sheet, column) for column in run]
        run = [
            c for c, own in zip(run, names, strict=True) if sum(bool(own & o) for o in names) > 2
        ]
        if len(run) > 2 and not named(free, "best|worst|winner"):
            yield {"choices": sheet.spelling(run)}


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    if (places := places_named(columns)) and places != sorted(places):
        columns = [column for _, column in sorted(zip(places, columns, strict=True))]
        warn(sheet.path, "the choices were taken in the order of the numbers in their names.")
    marks = (_marks.empty_marks(options) | MISSING) - _marks.keys(options.labels)
    lists = _lists(sheet, columns, options.labels).without_marks(sheet, marks)
    labels = labels_among(sheet, columns, lists.names(), options.labels)
    ranks, again = lists.ranks(labels)
    repeats = again.sum(axis=0)
    if not options.labels:
        _check_codes(sheet, columns, labels, repeats)
    if repeats.any():
        sheet.note(f"skipped {counted(repeats.sum(), 'later repeat')} of a label in its row")
    Y = pd.DataFrame(ranks, columns=labels, copy=False)
    return RankingData(Y=with_unlisted(Y, options), **beside(sheet, columns, Y, options))
