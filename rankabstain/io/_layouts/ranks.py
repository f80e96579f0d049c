"""A column for each label, whose cells are its places."""

import re
from itertools import product

import numpy as np
import pandas as pd

from rankabstain._types import Array
from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import Guesses, failures, runs
from rankabstain.io._layouts._results import beside, with_unranked
from rankabstain.io._options import Options
from rankabstain.io._source import check_label_count, spelled, warn
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._table.surveys import label_names
from rankabstain.io._values import measures as _measures
from rankabstain.io._values.labels import as_label
from rankabstain.io._values.places import place, places_named
from rankabstain.io._values.summaries import warn_of_labels


def detect(sheet: Sheet, free: list[str]) -> list[str]:
    numbered = [column for column in free if re.fullmatch(r"[Ll]\d+", column)]
    return sheet.rank_columns or (numbered if len(numbered) > 1 else [])


def _check_codes(sheet: Sheet, columns: list[str], ranks: Array) -> None:
    """One 0 in each row is counting from 0. Otherwise 0 and -1 may be codes for "not ranked"."""
    if not (ranks <= 0).any():
        return
    without_zero = (ranks > 0).all(axis=1).any()
    if (coded := (ranks < 0) | ((ranks == 0) & without_zero)).any():
        row, j = np.argwhere(coded)[0]
        cell = sheet.cells[columns[j]][row]
        cause = f"may be a rank or mean 'not ranked'. For that, set {spelled(marks=cell)}; "
        raise sheet.cell_fault(columns[j], cell, cause + "otherwise use the option `scores`.")


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    def places(column: str) -> Array:
        return sheet.cells[column].map(lambda cell: place(as_label(cell)), float)

    def fits(column: str) -> bool:
        found = places(column)
        return bool(np.isfinite(found).mean() >= 0.2 and np.nanmax(found) <= len(free))

    for run in runs(free, fits):
        table = np.array([places(column) for column in run]).T
        # A column of small numbers may stand beside the ranks, so a few are left out in turn.
        for left, right in sorted(product(range(3), repeat=2), key=sum):
            own = np.sort(table[:, left : len(run) - right], axis=1)
            tied = (np.diff(own, axis=1) == 0).any(axis=1)
            if own.shape[1] > 1 and np.nanmax(own) <= own.shape[1] and tied.mean() <= 0.5:
                columns = run[left : len(run) - right]
                yield {"ranks": sheet.spelling(columns), **failures(sheet, columns)}
                break


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    check_label_count(sheet.path, len(columns))
    labels = label_names(sheet, columns, grids=True)
    like_places = places_named(labels)
    if like_places and _measures.stray_words(sheet, columns[:1], options)[1:]:
        cure = spelled(choices=sheet.spelling(columns))
        raise sheet.fault(f"the cells are labels and not ranks. Use {cure}.", None, columns[0])
    ranks, last = _measures.ranks(sheet, columns, options)
    _check_codes(sheet, columns, ranks)
    if like_places:
        warn(
            sheet.path,
            "the columns are named like places, but were read as labels whose ranks they hold. If "
            f"each holds the label of its place, use {spelled(choices=sheet.spelling(columns))}.",
        )
    if last.any():
        ranks = np.where(last, np.fmax.reduce(ranks, axis=1, initial=0, keepdims=True) + 1, ranks)
    Y = pd.DataFrame(ranks, columns=labels)
    warn_of_labels(sheet, Y)
    return RankingData(Y=with_unranked(Y, options), **beside(sheet, columns, Y, options))
