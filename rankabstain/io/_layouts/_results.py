"""What the layouts share in making their result: ranks from scores, and the other columns."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._data.costs import beyond
from rankabstain._types import Array
from rankabstain.io._options import Options
from rankabstain.io._source import listing
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._table.surveys import grid_labels
from rankabstain.io._values import features as _kinds
from rankabstain.io._values.measures import Measures
from rankabstain.io._values.numbers import numbers
from rankabstain.io._values.orders import read_orders
from rankabstain.io._values.roles import Roles
from rankabstain.io._values.separators import holds_orders
from rankabstain.rankings import from_scores


def with_unranked(ranks: pd.DataFrame, options: Options) -> pd.DataFrame:
    """For ranks of any size. A row without any stays unobserved."""
    if options.unranked != "last":
        return ranks
    values = ranks.to_numpy()
    behind = np.fmax.reduce(values, axis=1, keepdims=True) + 1
    return pd.DataFrame(np.where(np.isnan(values), behind, values), columns=ranks.columns)


def with_unlisted(ranks: pd.DataFrame, options: Options) -> pd.DataFrame:
    """For the places in a list. With ``unranked='last'``, the others take the next place."""
    if options.unranked != "last":
        return ranks
    unlisted = ranks.isna().to_numpy()
    behind = (~unlisted).sum(axis=1, keepdims=True) + 1
    return pd.DataFrame(np.where(unlisted, behind, ranks), columns=ranks.columns)


def at_the_worst(measures: Measures, options: Options) -> Array:
    """The scores, with an infinitely bad one for each cell that is marked as last."""
    worst = np.inf if options.higher_is_better is False else -np.inf
    return np.where(measures.last, worst, measures.values)


def scored(scores: pd.DataFrame, options: Options) -> dict[str, Any]:
    """The fields of a result whose rankings come from scores."""
    higher = options.higher_is_better is not False
    Y = with_unranked(from_scores(scores, higher, options.tolerance), options)
    if options.last:
        # Costs and regrets must be finite.
        scores = scores.replace(-np.inf if higher else np.inf, beyond(scores.to_numpy(), higher))
    return {"Y": Y, "scores": scores, "higher_is_better": higher}


def _same_ranking(a: pd.DataFrame, b: pd.DataFrame) -> bool:
    """Whether two tables with the same labels order each row alike, or each row in reverse."""
    b = b[list(a)]
    a, b = a.where(b.notna()), b.where(a.notna())
    ranks = a.rank(axis=1)
    return any(np.array_equal(ranks, (sign * b).rank(axis=1), equal_nan=True) for sign in (1, -1))


def _copies(sheet: Sheet, target: pd.DataFrame, columns: list[str], options: Options) -> list[str]:
    """Columns that hold the target a second time, and would give it away as features."""
    taken, labels, copies = {*columns, *options.roles.named(sheet)}, list(target), []
    free = [column for column in sheet.cells if column not in taken]
    if {*labels} <= {*free} and all(_kinds.kind(sheet, label) == "number" for label in labels):
        if _same_ranking(target, pd.DataFrame({label: numbers(sheet, label) for label in labels})):
            copies += labels
        elif options.detected:
            raise sheet.fault(
                f"both {columns[0]!r} and the columns {listing(labels)} may hold the rankings, and "
                "they differ. Choose with the option `order`, `ranks` or `scores`."
            )
    for column in free:
        text = sheet.cells[column].joined
        if holds_orders(sheet, column) or all(label in text for label in labels):
            with suppress(ValueError):
                other = read_orders(
                    replace(sheet, notes=[]), column, Options(Roles(), labels=labels)
                )
                ranked = isinstance(other, pd.DataFrame) and (
                    other.max(axis=None) > 1 or ">" in text
                )
                if ranked and _same_ranking(target, other):
                    copies.append(column)
    return copies


def _unreadable_timestamp(sheet: Sheet, options: Options) -> list[str]:
    """A form adds this column by itself, and a few days rarely show how it spells dates."""
    column, roles = sheet.find("Timestamp"), options.roles
    if column is None or column in roles.named(sheet) + sheet.select(roles.text, "text"):
        return []
    try:
        _kinds.features(sheet, {column: _kinds.kind(sheet, column)})
    except ValueError as error:
        warnings.warn(f"{error} Until then it is not a feature.", stacklevel=2)
        return [column]
    return []


def beside(sheet: Sheet, columns: list[str], target: Any, options: Options) -> dict[str, Any]:
    """The fields from the other columns of a table that has one ranking in each row."""
    matters = options.detected or not options.roles.skip_features
    searched = matters and isinstance(target, pd.DataFrame)
    copies = _copies(sheet, target, columns, options) if searched else []
    if grid_labels(columns) and not options.roles.skip_features:
        copies += _unreadable_timestamp(sheet, options)
    return {**options.roles.read(sheet, [*columns, *copies]), "ignored": tuple(copies)}
