"""Find the rankings in a file."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._core.validation import check_choice
from rankabstain.io import _aslib, _kinds, _long
from rankabstain.io._data import RankingData
from rankabstain.io._matches import battle_columns, read_matches
from rankabstain.io._numbers import numbers
from rankabstain.io._open import File
from rankabstain.io._orders import holds_orders, read_orders, same_ranking
from rankabstain.io._preflib import is_preflib, read_preflib
from rankabstain.io._roles import Roles
from rankabstain.io._sheet import Columns, Sheet
from rankabstain.io._source import FilePath, check_label_count, fault, listing
from rankabstain.rankings import from_scores


def read_rankings(
    path: FilePath,
    ranks: Columns = None,
    scores: Columns = None,
    order: str | None = None,
    *,
    long: Columns = None,
    pairs: Columns = None,
    matches: Columns = None,
    features: FilePath | None = None,
    id: str | None = None,
    group: str | None = None,
    weight: str | None = None,
    drop: Columns = None,
    text: Columns = None,
    labels: Sequence[str] | None = None,
    unranked: str = "missing",
    higher_is_better: bool | None = None,
    tolerance: float = 0,
    repeats: str | None = None,
    **format: Any,
) -> RankingData:
    r"""Read features and rankings from text, a workbook, JSON Lines, Parquet, ARFF or PrefLib.

    With no options it recognises columns ``L1..Lm``, one order column, the columns
    ``model_a``, ``model_b`` and ``winner``, and the formats that describe themselves. Several
    columns are a list, or text such as ``"a,b,c"`` or ``"a..e"``.

    Parameters
    ----------
    path : path
        The file to read, or the folder of an ASlib scenario.
    ranks, scores : columns, optional
        One for each label.
    order : column, optional
        Cells such as ``a > b = c``.
    long, pairs : three columns, optional
        (instance, label, score), or (instance, winner, loser).
    matches : two, three or four columns, optional
        One match on each line: (winner, loser), (first, second, outcome), or (first, second, and
        their two scores). An outcome names a side or its column, or starts with "tie" or "draw".
    features : path, optional
        A table with one row for each instance of a long or pairwise table.
    id, group, weight : column, optional
        Kept out of the features.
    drop, text : columns, optional
        Features to leave out, and features to read as categories.
    labels : sequence of str, optional
        For an order column, matches, or a long or pairwise table. By default all, sorted.
    unranked : {"missing", "last"}
        What it means that a row gives a label no rank or score.
    higher_is_better : bool, optional
        For scores. True by default, but for ASlib as its description says.
    tolerance : float
        Scores this close are tied, as in `rankings.from_scores`.
    repeats : {"mean", "median", "min", "max"}, optional
        How to combine a long table's repeated measurements.
    **format
        ``sheet``, ``header`` (its line, or 0 for none), ``delimiter``, ``decimal`` and
        ``encoding``. Each is detected if it is not given.

    Returns
    -------
    RankingData

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("drinks.csv").write_text("age;choice\n31,5;tea > rum\n58;rum = tea\n")
    >>> data = read_rankings("drinks.csv")
    >>> data.X.join(data.Y)
        age  rum  tea
    0  31.5  2.0  1.0
    1  58.0  1.0  1.0
    """
    check_choice(unranked, "unranked", ("missing", "last"))
    if repeats is not None:
        check_choice(repeats, "repeats", _long.REPEATS)
    layouts = {"ranks": ranks, "scores": scores, "order": order, "long": long, "pairs": pairs}
    layouts["matches"] = matches
    given = {name: columns for name, columns in layouts.items() if columns is not None}
    if len(given) > 1:
        raise fault(
            path, f"give only one of the options {' and '.join(f'`{name}`' for name in given)}."
        )
    names = (
        None
        if labels is None
        else [str(s).strip() for s in (labels.split(",") if isinstance(labels, str) else labels)]
    )
    # A command that uses no features must not be stopped by a fault in one.
    roles = Roles(id, group, weight, drop, text, format.pop("_skip_features", None))
    path = _aslib.runs_file(path)
    file = File(path, **format)
    special = {
        "features": features,
        "repeats": repeats,
        "labels": names,
        "tolerance": tolerance or None,
        "higher_is_better": higher_is_better,
    }
    if is_preflib(path, file.text):
        _refuse_unused(path, "PrefLib", {**given, **vars(roles), **special, "skip_features": None})
        return read_preflib(path, file.text, unranked)
    sheet = file.table()
    scenario = _aslib.Scenario.of(sheet) if _aslib.holds_runs(sheet) else None
    if not given and scenario and (runs := scenario.columns()):
        given = {"long": runs}
    layout, wanted = next(iter(given.items())) if given else _detect(sheet, roles, features)
    columns = sheet.select([wanted] if layout == "order" else wanted, layout)  # type: ignore[list-item]
    _refuse_unused(path, layout, {k: v for k, v in special.items() if k not in _OPTIONS[layout]})
    if layout == "matches":
        if unranked == "last":
            raise sheet.fault("`unranked` does not apply to matches.")
        Y = read_matches(sheet, columns, names, higher_is_better, tolerance)
        return RankingData(Y=Y, **roles.read(sheet, columns))
    if layout in ("long", "pairs"):
        if len(columns) != 3:
            raise sheet.fault(f"`{layout}` takes three columns, got {listing(columns)}.")
        if scenario and layout == "long":
            features = features or _aslib.beside(path, "feature_values.arff")
        table = (
            None
            if features is None
            else File(
                features,
                **{name: format.get(name) for name in ("encoding", "decimal", "day_first")},
            ).table()
        )
        codes, fields = _long.join_instances(sheet, columns, table, roles)
        if layout == "pairs":
            if unranked == "last":
                raise sheet.fault("`unranked` does not apply to pairs.")
            return RankingData(
                Y=_long.read_pairs(sheet, columns, codes, len(fields["X"]), names), **fields
            )
        if scenario:
            if higher_is_better is None:
                higher_is_better = scenario.higher_is_better(columns[2])
            results = scenario.results(columns[2], higher_is_better)
            fields["folds"] = scenario.folds(fields["ids"])
            repeats = repeats or ("mean" if scenario.description else None)
        else:
            results = numbers(sheet, columns[2], finite=False)
        values = _long.read_scores(sheet, columns, codes, len(fields["X"]), names, repeats, results)
    else:
        values = (
            read_orders(sheet, columns[0], names, unranked)
            if layout == "order"
            else _wide(sheet, columns, layout)
        )
        copies = _copies(sheet, values, [*columns, *roles.named(sheet)], explicit=bool(given))
        fields = {**roles.read(sheet, [*columns, *copies]), "ignored": tuple(copies)}
    if layout in ("scores", "long"):
        fields.update(scores=values, higher_is_better=higher_is_better is not False)
        values = from_scores(values, fields["higher_is_better"], tolerance)
    if unranked == "last":
        values = values.T.fillna(values.max(axis=1) + 1).T
    return RankingData(Y=values, **fields)


_SCORE_OPTIONS = ("tolerance", "higher_is_better")
_OPTIONS = {
    "ranks": (),
    "scores": _SCORE_OPTIONS,
    "order": ("labels",),
    "long": ("features", "repeats", "labels", *_SCORE_OPTIONS),
    "pairs": ("features", "labels"),
    "matches": ("labels", *_SCORE_OPTIONS),
}


def _refuse_unused(path: FilePath, layout: str, options: dict[str, Any]) -> None:
    for name, value in options.items():
        if value is not None:
            raise fault(path, f"the option `{name}` does not apply to a file read as {layout}.")


def _detect(sheet: Sheet, roles: Roles, features: FilePath | None) -> tuple[str, Any]:
    named = [] if features else roles.named(sheet) + sheet.select(roles.text, "text")
    free = [column for column in sheet.cells if column not in named]
    orders = list(sheet.order_labels) or [
        c for c in free if c not in sheet.kinds and holds_orders(sheet, c)
    ]
    numbered = [column for column in free if re.fullmatch(r"[Ll]\d+", column)]
    if sheet.rank_columns:
        return "ranks", sheet.rank_columns
    if len(orders) == 1:
        return "order", orders[0]
    if not orders and len(numbered) > 1:
        return "ranks", numbered
    if not orders and (battles := battle_columns(sheet)):
        return "matches", battles
    numeric = [column for column in free if _kinds.kind(sheet, column) == "number"]
    found = {
        "Order": orders,
        "Number": numeric,
        "Other": [c for c in free if c not in (*orders, *numeric)],
    }
    raise sheet.fault(
        "say where the rankings are, with the option "
        "`ranks`, `scores`, `order`, `long`, `pairs` or `matches`. "
        + " ".join(
            f"{kind} columns: {listing(columns)}." for kind, columns in found.items() if columns
        )
    )


def _wide(sheet: Sheet, columns: list[str], layout: str) -> pd.DataFrame:
    check_label_count(sheet.path, len(columns))
    table = pd.DataFrame(
        {column: numbers(sheet, column, finite=layout == "ranks") for column in columns}
    )
    if layout == "ranks":
        # One 0 in each row is counting from 0. Otherwise 0 and -1 may be codes for "not ranked".
        zeros, full = (table == 0).sum(axis=1), table.notna().all(axis=1)
        coded = (table < 0) | ((table == 0) & (full & (zeros == 0)).any())
        if coded.any(axis=None):
            row, j = np.argwhere(coded)[0]
            cause = f"{sheet.cells[columns[j]][row]!r} may be a rank or mean 'not ranked'. "
            cause += "Empty such cells, or use the option `scores`."
            raise sheet.fault(cause, row, columns[j])
    return table


def _copies(sheet: Sheet, target: pd.DataFrame, taken: list[str], explicit: bool) -> list[str]:
    """Columns that hold the target a second time, and would give it away as features."""
    free, labels, copies = (
        [column for column in sheet.cells if column not in taken],
        list(target),
        [],
    )
    if all(label in free and _kinds.kind(sheet, label) == "number" for label in labels):
        if same_ranking(target, pd.DataFrame({label: numbers(sheet, label) for label in labels})):
            copies += labels
        elif not explicit:
            raise sheet.fault(
                f"both {taken[0]!r} and the columns {listing(labels)} may hold the rankings, and "
                "they differ. Choose with the option `order`, `ranks` or `scores`."
            )
    for column in free:
        if holds_orders(sheet, column):
            with suppress(ValueError):
                if same_ranking(target, read_orders(sheet, column, labels, "missing")):
                    copies.append(column)
    return copies
