"""The instances of a table that has several lines for each, and their features."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._types import Array
from rankabstain.io._formats.aslib import holds_runs
from rankabstain.io._formats.file import File
from rankabstain.io._options import Options
from rankabstain.io._source import FilePath, counted, shown, spelled, warn
from rankabstain.io._table.cells import Cells
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values import features as _kinds
from rankabstain.io._values.labels import two_spellings
from rankabstain.io._values.numbers import numbers
from rankabstain.io._values.roles import Roles
from rankabstain.io._values.summaries import check_rows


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


def _has_repetitions(features: Sheet, key: str) -> bool:
    return key == "instance_id" and "repetition" in features.cells


def _without_repetitions(features: Sheet, key: str, repeats: str | None) -> Sheet:
    """ASlib may measure features several times. Numbers are combined; text keeps its first cell."""
    instances = features.filled(key)
    if not _has_repetitions(features, key) or len(instances.distinct) == len(instances):
        return features
    how = repeats or "mean"
    features.note(f"repeated features were combined by their {how}")
    codes = instances.codes
    result = features.take(_first_rows(codes))
    for column in features.cells.keys() - {key}:
        if _kinds.kind(features, column) == "number":
            values = pd.Series(numbers(features, column)).groupby(codes).agg(how)
            result.cells[column] = Cells.of(map(repr, values.tolist()))
    return replace(result, decimal=".")


def _changes(sheet: Sheet, key: str, column: str) -> Array:
    """The rows in which the column differs from the first line of their instance."""
    instances = sheet.cells[key].codes
    codes = sheet.cells[column].codes
    return np.flatnonzero(codes[_first_rows(instances)][instances] != codes)


def _warn_of_a_lost_feature(sheet: Sheet, key: str, column: str, changes: Array) -> None:
    """A column that varies within a few instances only, or only by its gaps, is meant as one."""
    instances = sheet.cells[key]
    cells = sheet.cells[column]
    filled = cells.map(bool)
    varying = len(np.unique(instances.codes[changes]))
    only_first_lines = np.array_equal(np.flatnonzero(filled), _first_rows(instances.codes))
    few = max(1, len(instances.distinct) // 10)
    # With two values it is more likely a status, such as ok or failed.
    seldom_varies = varying <= few < len(instances.distinct) - 1 and len(cells.distinct) > 2
    if only_first_lines or seldom_varies:
        text = f"it is not a feature, since line {sheet.lines[changes[0]]} differs from its "
        text += "instance's first line. Make them agree, or name it in the option `drop`."
        warn(sheet.path, text, column)


def _own_features(sheet: Sheet, columns: list[str], roles: Roles) -> dict[str, Any]:
    """From the columns that are constant within each instance."""
    codes = sheet.cells[columns[0]].codes
    firsts, named = _first_rows(codes), roles.named(sheet)
    changes = {
        name: _changes(sheet, columns[0], name) for name in sheet.cells if name not in columns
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
    for column in ignored:
        if column not in outcome and not roles.skip_features:
            _warn_of_a_lost_feature(sheet, columns[0], column, changes[column])
    fields = replace(roles, id=roles.id or columns[0]).read(
        sheet.take(firsts), [*columns, *ignored]
    )
    return {**fields, "ignored": tuple(ignored)}


def _lined_up(
    sheet: Sheet, instance: str, features: Sheet, key: str, repeats: str | None
) -> tuple[Sheet, Array]:
    """The features with one row an instance, and the row for each of the sheet's instances."""
    features = _without_repetitions(features, key, repeats)
    listed = features.filled(key)
    if len(listed.distinct) < len(listed):
        row = int(pd.Series(listed.codes).duplicated().argmax())
        raise features.fault(f"{listed[row]!r} has a second row of features.", row, key)
    instances = sheet.filled(instance).distinct
    rows = pd.Index(listed.distinct).get_indexer(instances)
    if (rows < 0).any():
        raise sheet.cell_fault(
            instance, instances[rows.argmin()], f"has no row in {features.path}."
        )
    return features, rows


def open_features(path: FilePath, format: dict[str, Any]) -> Sheet:
    """A table of features, with those options of the main table that can hold for both."""
    shared = {name: format.get(name) for name in ("encoding", "decimal", "day_first")}
    features = File(path, **shared).table()
    check_rows(features)
    return features


def _joined_features(
    sheet: Sheet, columns: list[str], features: Sheet, options: Options
) -> dict[str, Any]:
    """From a table of their own. Instances without a result stay, as rows without evidence."""
    own = features.find(columns[0]) or features.row_names or columns[0]
    (key,) = features.select([options.roles.id or own], "id")
    taken = ["repetition"] if _has_repetitions(features, key) else []
    features, rows = _lined_up(sheet, columns[0], features, key, options.repeats)
    rows = np.r_[rows, np.setdiff1d(np.arange(len(features.lines)), rows)]
    fields = replace(options.roles, id=key).read(features.take(rows), taken)
    fields["_layout"]["features_file"] = features.path
    sheet.note_about(features.path, features.notes)
    others = [name for name in sheet.cells if name not in columns]
    return {**fields, "ignored": tuple(dict.fromkeys([*others, *taken]))}


def instances_of(
    sheet: Sheet, columns: list[str], options: Options
) -> tuple[Array, dict[str, Any]]:
    """Each line's instance, numbered from 0, and the shared fields with one row an instance."""
    codes = sheet.filled(columns[0]).codes
    sheet.check_no_error(columns[0])
    if options.features is None:
        _check_spellings(sheet, columns, options.roles)
        fields = _own_features(sheet, columns, options.roles)
    else:
        features = open_features(options.features, options.format)
        fields = _joined_features(sheet, columns, features, options)
    fields["_layout"]["lines"] = {
        "instance": columns[0],
        "label": columns[1],
        "repeats": options.repeats,
    }
    return codes, fields


def new_instances(sheet: Sheet, lines: dict[str, Any], features: list[str]) -> Sheet:
    """New rows that hold their features, with one row for each instance if they are long too."""
    key = sheet.find(lines["instance"])
    if key is None:
        return sheet
    if not holds_runs(sheet):
        sheet = _without_repetitions(sheet, key, lines["repeats"])
    firsts = _first_rows(sheet.filled(key).codes)
    if len(firsts) == len(sheet.lines):
        return sheet
    for column in features:
        changes = _changes(sheet, key, column)
        if not len(changes):
            continue
        # Without labels, rows that share a name but not their features are separate questions.
        if sheet.find(lines["label"]) is None:
            return sheet
        raise sheet.fault("the value differs from its instance's first line.", changes[0], column)
    sheet.note(f"{len(sheet.lines)} lines hold {counted(len(firsts), 'instance')}")
    return sheet.take(firsts)


def features_of_new(sheet: Sheet, features: Sheet, layout: dict[str, Any]) -> Sheet:
    """The row of `features` for each instance that the new rows name."""
    name = layout["lines"]["instance"]
    (instance,) = sheet.select([sheet.find(name) or sheet.find(layout["id"]) or name], "features")
    own = features.find(layout["id"]) or features.find(name) or features.row_names or name
    (key,) = features.select([own], "id")
    features, rows = _lined_up(sheet, instance, features, key, layout["lines"]["repeats"])
    instances = counted(len(rows), "instance")
    sheet.note(f"{len(sheet.lines)} lines hold {instances}, with features from {features.path}")
    sheet.note_about(features.path, features.notes)
    return replace(features.take(rows), row_names=key, notes=sheet.notes)
