"""What the layouts share in making their result: ranks from scores, and the other columns."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from rankabstain._data.costs import beyond
from rankabstain._types import Array
from rankabstain.io._options import Options
from rankabstain.io._source import listing
from rankabstain.io._table.cells import TypedCells
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._table.surveys import google_forms_labels
from rankabstain.io._values.features import column_kind, feature_table
from rankabstain.io._values.numbers import read_numbers
from rankabstain.io._values.orders import read_orders
from rankabstain.io._values.roles import Fields, read_other_columns
from rankabstain.io._values.separators import holds_orders
from rankabstain.rankings import from_scores


def with_unranked(ranks: pd.DataFrame, options: Options) -> pd.DataFrame:
    """Apply the option `unranked` to ranks of any size. A row without any stays unobserved."""
    if options.unranked != "last":
        return ranks
    values = ranks.to_numpy()
    last_rank = np.fmax.reduce(values, axis=1, keepdims=True) + 1
    return pd.DataFrame(np.where(np.isnan(values), last_rank, values), columns=ranks.columns)


def with_unlisted(ranks: pd.DataFrame, options: Options) -> pd.DataFrame:
    """Apply the option `unranked` to the places in a list: the other labels take the next one."""
    if options.unranked != "last":
        return ranks
    is_listed = ranks.notna().to_numpy()
    next_place = is_listed.sum(axis=1, keepdims=True) + 1
    return pd.DataFrame(np.where(is_listed, ranks, next_place), columns=ranks.columns)


def fields_from_scores(scores: pd.DataFrame, options: Options) -> Fields:
    """The fields of a result whose rankings come from these (n, m) scores."""
    higher_is_better = options.high_scores_win
    Y = with_unranked(from_scores(scores, higher_is_better, options.tolerance), options)
    if options.last:
        # A cell that is marked as last is infinitely bad, but costs and regrets must be finite.
        infinitely_bad = -np.inf if higher_is_better else np.inf
        scores = scores.replace(infinitely_bad, beyond(scores.to_numpy(), higher_is_better))
    return {"Y": Y, "scores": scores, "higher_is_better": higher_is_better}


def fields_beside(
    sheet: Sheet, columns: list[str], target: pd.DataFrame | Array, options: Options
) -> Fields:
    """The fields from the other columns, for a table whose `columns` gave each row's `target`."""
    reads_features = not options.roles.skip_features
    ignored = []
    # Even without features, a layout that was only detected must not have a rival.
    if isinstance(target, pd.DataFrame) and (reads_features or options.detected):
        taken = {*sheet.parts(*columns), *options.roles.reserved_columns(sheet)}
        free = [column for column in sheet.cells if column not in taken]
        ignored += _copy_as_numbers(sheet, free, target, columns[0], options)
        ignored += [column for column in free if _is_copy_as_orders(sheet, column, target)]
    if reads_features and google_forms_labels(columns):
        ignored += _unreadable_timestamp(sheet, options)
    fields = read_other_columns(sheet, options.roles, taken=[*columns, *ignored])
    fields["ignored"] = tuple(ignored)
    return fields


def repeated(fields: Fields, rows: Array) -> Fields:
    """The fields for a result that has several rows for a row of the file, which `rows` gives."""
    taken = dict(fields)
    for name, value in fields.items():
        if isinstance(value, pd.DataFrame | pd.Series):
            taken[name] = value.take(rows).reset_index(drop=True)
        elif isinstance(value, np.ndarray):
            taken[name] = value[rows]
    return taken | {"_file_rows": rows}


def _same_rankings(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Whether two tables order each row alike, or each in reverse, where both have a value."""
    second = second[list(first)]
    both_known = first.notna() & second.notna()
    ranks = first.where(both_known).rank(axis=1)
    second = second.where(both_known)
    if np.array_equal(ranks, second.rank(axis=1), equal_nan=True):
        return True
    return np.array_equal(ranks, (-second).rank(axis=1), equal_nan=True)


def _copy_as_numbers(
    sheet: Sheet, free: list[str], target: pd.DataFrame, target_column: str, options: Options
) -> list[str]:
    """The columns that are named for the labels, if as features they would give the target away."""
    labels = list(target)
    if not set(labels) <= set(free):
        return []
    if not all(column_kind(sheet, label) == "number" for label in labels):
        return []
    numbers = pd.DataFrame({label: read_numbers(sheet, label) for label in labels})
    if _same_rankings(target, numbers):
        return labels
    if options.detected:
        raise sheet.fault(
            f"both {target_column!r} and the columns {listing(labels)} may hold the rankings, and "
            "they differ. Choose with the option `order`, `ranks` or `scores`."
        )
    return []


def _is_copy_as_orders(sheet: Sheet, column: str, target: pd.DataFrame) -> bool:
    """Whether the column spells the target as orders, and as a feature would give it away."""
    if isinstance(sheet.cells[column], TypedCells):
        return False
    labels = list(target)
    text = sheet.cells[column].joined
    if not (holds_orders(sheet, column) or all(label in text for label in labels)):
        return False
    try:
        # This is only a trial, so its notes are thrown away.
        ranks = read_orders(replace(sheet, notes=[]), column, Options(labels=labels))
    except ValueError:
        return False
    if not isinstance(ranks, pd.DataFrame):
        return False
    # A column with one label in each cell, such as a favourite, agrees with any ranking.
    compares_labels = ranks.max(axis=None) > 1 or ">" in text
    return compares_labels and _same_rankings(target, ranks)


def _unreadable_timestamp(sheet: Sheet, options: Options) -> list[str]:
    """The column Timestamp, if it cannot be read.

    A form adds it by itself, and a few days rarely show how it spells dates. So it is left out
    with a warning, where a column of the user's own would be refused.
    """
    column = sheet.find("Timestamp")
    if column is None or column in options.roles.named_columns(sheet):
        return []
    try:
        feature_table(sheet, {column: column_kind(sheet, column)})
    except ValueError as error:
        warnings.warn(f"{error} Until then it is not a feature.", stacklevel=2)
        return [column]
    return []
