"""The instances of a table that has several lines for each, and their features."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._core.types import Array
from rankabstain.io import _kinds
from rankabstain.io._aslib import holds_runs
from rankabstain.io._cells import Cells
from rankabstain.io._labels import two_spellings
from rankabstain.io._numbers import numbers
from rankabstain.io._open import File
from rankabstain.io._options import Options
from rankabstain.io._roles import Roles
from rankabstain.io._sheet import Sheet
from rankabstain.io._source import shown, spelled, warn


def _first_rows(codes: Array) -> Array:
    """The first row of each code, for codes that are numbered as they come."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _check_spellings(sheet: Sheet, columns: list[str], roles: Roles) -> None:
    """Refuse two instances that are probably one, such as alpha and ALPHA."""
    key, cells = columns[0], sheet.cells[columns[0]]
    if key in sheet.select(roles.text, "text") or not (alike := two_spellings(cells.distinct)):
        return
    cause = f"and {shown(alike[1])} may be one instance. Spell them alike, or if they differ, set "
    cause += f"{spelled(text=key)}."
    if _are_separate(sheet, columns):
        warn(sheet.path, f"{shown(alike[0])} {cause}", key)
    else:
        raise sheet.cell_fault(key, alike[0], cause)


def _are_separate(sheet: Sheet, columns: list[str]) -> bool:
    """Every instance has a line for every label, so none of them is a part of another."""
    instances, labels = (sheet.cells[column] for column in columns[:2])
    pairs = pd.unique(instances.codes.astype(np.int64) * len(labels.distinct) + labels.codes)
    return len(labels.distinct) > 1 and len(pairs) == len(instances.distinct) * len(labels.distinct)


def _combined(features: Sheet, key: str, how: str) -> Sheet:
    """One row for each instance. Numbers are combined, and other columns keep their first cell."""
    codes = features.cells[key].codes
    result = features.take(_first_rows(codes))
    for column in features.cells.keys() - {key}:
        if _kinds.kind(features, column) == "number":
            values = pd.Series(numbers(features, column)).groupby(codes).agg(how)
            result.cells[column] = Cells.of(map(repr, values.tolist()))
    return replace(result, decimal=".")


def _own_features(sheet: Sheet, columns: list[str], roles: Roles) -> dict[str, Any]:
    """From the columns that are constant within each instance."""
    codes = sheet.cells[columns[0]].codes
    firsts, named = _first_rows(codes), roles.named(sheet)
    changes = {
        name: np.flatnonzero(cells.codes[firsts][codes] != cells.codes)
        for name, cells in sheet.cells.items()
        if name not in columns
    }
    for column in (sheet.one(roles.group, "group"), sheet.one(roles.weight, "weight")):
        if column in changes and len(changes[column]):
            cause = "the value differs from its instance's first line."
            raise sheet.fault(cause, changes[column][0], column)
    if sheet.weights is not None and len(
        odd := np.flatnonzero(sheet.weights[firsts][codes] != sheet.weights)
    ):
        raise sheet.fault("the weight differs from its instance's first line.", odd[0])
    outcome = ("repetition", "runstatus") if holds_runs(sheet) else ()
    ignored = [c for c, rows in changes.items() if (len(rows) or c in outcome) and c not in named]
    fields = replace(roles, id=roles.id or columns[0]).read(
        sheet.take(firsts), [*columns, *ignored]
    )
    return {**fields, "ignored": tuple(ignored)}


def _joined_features(
    sheet: Sheet, columns: list[str], features: Sheet, options: Options
) -> dict[str, Any]:
    """From a table of their own. Instances without a result stay, as rows without evidence."""
    roles, instances = options.roles, sheet.cells[columns[0]].distinct
    own = features.find(columns[0]) or features.row_names or columns[0]
    (key,) = features.select([roles.id or own], "id")
    listed = features.filled(key)
    taken = ["repetition"] if key == "instance_id" and "repetition" in features.cells else []
    if taken and len(listed.distinct) < len(listed):
        how = options.repeats or "mean"
        sheet.note(f"repeated features were combined by their {how}")
        features = _combined(features, key, how)
    elif len(listed.distinct) < len(listed):
        row = int(pd.Series(listed.codes).duplicated().argmax())
        raise features.fault(f"{listed[row]!r} has a second row of features.", row, key)
    rows = pd.Index(listed.distinct).get_indexer(instances)
    if (rows < 0).any():
        raise sheet.cell_fault(
            columns[0], instances[rows.argmin()], f"has no row in {features.path}."
        )
    rows = np.r_[rows, np.setdiff1d(np.arange(len(listed.distinct)), rows)]
    fields = replace(roles, id=key).read(features.take(rows), taken)
    others = [name for name in sheet.cells if name not in columns]
    return {**fields, "ignored": tuple(dict.fromkeys([*others, *taken]))}


def instances_of(
    sheet: Sheet, columns: list[str], options: Options
) -> tuple[Array, dict[str, Any]]:
    """Each line's instance, numbered from 0, and the shared fields with one row an instance."""
    codes = sheet.filled(columns[0]).codes
    if options.features is None:
        _check_spellings(sheet, columns, options.roles)
        return codes, _own_features(sheet, columns, options.roles)
    shared = {name: options.format.get(name) for name in ("encoding", "decimal", "day_first")}
    features = File(options.features, **shared).table()
    return codes, _joined_features(sheet, columns, features, options)
