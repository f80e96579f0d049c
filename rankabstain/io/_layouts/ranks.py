"""A column for each label, whose cells are its places."""

import re
from itertools import product

import numpy as np
import pandas as pd

from rankabstain._types import Array
from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import Guesses, could_be_labels, failure_option, stretches
from rankabstain.io._layouts._results import fields_beside, with_unranked
from rankabstain.io._options import Options
from rankabstain.io._source import as_options, check_label_count, warn
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._table.surveys import label_names
from rankabstain.io._values.labels import as_label
from rankabstain.io._values.measures import read_ranks, stray_words
from rankabstain.io._values.places import place, places_named
from rankabstain.io._values.summaries import warn_of_summary_labels

# Rankings may be incomplete, so a guess asks for a place in only this share of a column's rows.
_LEAST_SHARE_OF_PLACES = 0.2
# Columns of small numbers may stand beside the ranks. So a guess leaves out up to two on the left
# and on the right, and as few as it can.
_TRIMS = sorted(product(range(3), repeat=2), key=sum)


def detect(sheet: Sheet, free: list[str]) -> list[str]:
    """The columns that the header declares as ranks, or else those called L1, L2 and so on."""
    if sheet.rank_columns:
        return sheet.rank_columns
    columns = [column for column in free if re.fullmatch(r"[Ll]\d+", column)]
    if len(columns) < 2:
        return []
    return columns


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    """Neighbouring columns of small whole numbers that seldom repeat within a row."""

    def places_in(column: str) -> Array:
        return sheet.cells[column].map(lambda cell: place(as_label(cell)), float)

    def holds_places(column: str) -> bool:
        places = places_in(column)
        if np.isfinite(places).mean() < _LEAST_SHARE_OF_PLACES:
            return False
        return bool(np.nanmax(places) <= len(free))

    for stretch in stretches(free, holds_places):
        table = np.array([places_in(column) for column in stretch]).T
        for left, right in _TRIMS:
            kept = slice(left, len(stretch) - right)
            columns = stretch[kept]
            if _look_like_ranks(table[:, kept]) and could_be_labels(columns, free):
                yield {"ranks": sheet.selector(columns), **failure_option(sheet, columns)}
                break


def _look_like_ranks(places: Array) -> bool:
    """Whether these (n, m) places go from 1 to at most m, and at most half the rows have a tie."""
    m = places.shape[1]
    if m < 2 or np.nanmax(places) > m:
        return False
    has_tie = (np.diff(np.sort(places, axis=1), axis=1) == 0).any(axis=1)
    # If a row's first place is missing, it probably stands in a column that was left out.
    best = np.fmin.reduce(places, axis=1)
    starts_alike = (best[np.isfinite(best)] == np.nanmin(best)).mean() >= 0.9
    all_tie = (places == places[:, :1]).all(axis=1)
    has_few_ties = has_tie.mean() <= 0.5 and all_tie.mean() <= 0.1
    return bool(has_few_ties and starts_alike and np.nanmin(best) <= 1)


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    """Ranks, as the file has them."""
    check_label_count(sheet.path, len(columns))
    labels = label_names(sheet, columns, in_brackets=True)
    # Columns called "Rank 1", "Rank 2" and so on usually belong to the layout `choices`.
    named_like_places = places_named(labels)
    as_choices = as_options(choices=sheet.selector(columns))
    if named_like_places and len(stray_words(sheet, columns[:1], options)) > 1:
        cause = f"the cells are labels and not ranks. Use {as_choices}."
        raise sheet.fault(cause, None, columns[0])
    ranks, is_last = read_ranks(sheet, columns, options)
    _check_codes(sheet, columns, ranks)
    if named_like_places:
        warn(
            sheet.path,
            "the columns are named like places, but were read as labels whose ranks they hold. If "
            f"each holds the label of its place, use {as_choices}.",
        )
    if is_last.any():
        last_rank = np.fmax.reduce(ranks, axis=1, initial=0, keepdims=True) + 1
        ranks = np.where(is_last, last_rank, ranks)
    Y = pd.DataFrame(ranks, columns=labels)
    warn_of_summary_labels(sheet, Y)
    return RankingData(Y=with_unranked(Y, options), **fields_beside(sheet, columns, Y, options))


def _check_codes(sheet: Sheet, columns: list[str], ranks: Array) -> None:
    """Refuse a 0 or a negative rank, which may be a code for "not ranked"."""
    if not (ranks <= 0).any():
        return
    is_suspect = ranks < 0
    # If every complete row has a 0, the file counts from 0.
    if (ranks > 0).all(axis=1).any():
        is_suspect |= ranks == 0
    if is_suspect.any():
        row, j = np.argwhere(is_suspect)[0]
        cell = sheet.cells[columns[j]][row]
        cause = (
            f"may be a rank or mean 'not ranked'. For that, set {as_options(marks=cell)}; "
            "otherwise use the option `scores`."
        )
        raise sheet.cell_fault(columns[j], cell, cause)
