"""The instances of a table that has several lines for each, and their features.

In a long or pairwise table, the first of the layout's `columns` names the instance, and the second
a label. The features stand beside them, or in a table of their own.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._types import Array
from rankabstain.io._formats.aslib import holds_runs
from rankabstain.io._formats.file import File
from rankabstain.io._options import Options, Roles
from rankabstain.io._source import FilePath, as_options, counted, shown, warn
from rankabstain.io._table.cells import Cells, is_number
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import column_kind
from rankabstain.io._values.labels import two_spellings
from rankabstain.io._values.numbers import read_numbers
from rankabstain.io._values.outcomes import word_key
from rankabstain.io._values.roles import Fields, read_other_columns
from rankabstain.io._values.summaries import check_rows

_DIFFERS = "the value differs from its instance's first line."
# These columns of ASlib describe a run, even if they happen to be constant within each instance.
_RUN_COLUMNS = ("repetition", "runstatus")


def read_instances(sheet: Sheet, columns: list[str], options: Options) -> tuple[Array, Fields]:
    """Each line's instance, numbered from 0, and the shared fields with one row an instance."""
    instance_column, label_column = columns[:2]
    instances = sheet.filled(instance_column).codes
    sheet.check_no_error(instance_column)
    if options.features is None:
        _check_spellings(sheet, instance_column, label_column, options.roles)
        _warn_of_numbers_in_two_spellings(sheet, instance_column)
        fields = _fields_from_lines(sheet, columns, options.roles)
    else:
        features = open_features(options.features, options.format)
        fields = _fields_from_features(sheet, columns, features, options)
    fields["_layout"]["lines"] = {
        "instance": instance_column,
        "label": label_column,
        "repeats": options.repeats,
    }
    return instances, fields


def varying_columns(sheet: Sheet, key: str, columns: Iterable[str]) -> list[str]:
    """Those of the columns that vary within an instance, and so could be attributes."""
    if holds_runs(sheet):
        return []
    present = [column for column in columns if column in sheet.cells]
    return [column for column in present if len(_differing_rows(sheet, key, column))]


def open_features(path: FilePath, format: dict[str, Any]) -> Sheet:
    """A table of features, read with those options of the main table that can hold for both."""
    shared_options = {name: format.get(name) for name in ("encoding", "decimal", "day_first")}
    features = File(path, **shared_options).table()
    check_rows(features)
    return features


def one_row_an_instance(sheet: Sheet, lines: dict[str, Any], feature_columns: list[str]) -> Sheet:
    """New rows that hold their features, with one row for each instance if they are long too.

    `lines` is what `read_instances` noted about the training file.
    """
    key = sheet.find_key(lines["instance"])
    if key is None:
        return sheet
    if not holds_runs(sheet):
        sheet = _without_repetitions(sheet, key, lines["repeats"])
    first_rows = _first_rows(sheet.filled(key).codes)
    if len(first_rows) == len(sheet):
        return sheet
    for column in feature_columns:
        differing = _differing_rows(sheet, key, column)
        if not len(differing):
            continue
        # Without labels, rows that share a name but not their features are separate questions.
        if sheet.find_key(lines["label"]) is None:
            return sheet
        raise sheet.fault(_DIFFERS, differing[0], column)
    sheet.note(f"{len(sheet)} lines hold {counted(len(first_rows), 'instance')}")
    return sheet.take(first_rows)


def look_up_features(sheet: Sheet, features: Sheet, layout: dict[str, Any]) -> Sheet:
    """The row of `features` for each instance that the new rows name."""
    # In training, the instances' column may have had a different name in each table.
    name_in_lines = layout["lines"]["instance"]
    name_in_features = layout["id"]
    instance_column = sheet.find_key(name_in_lines) or sheet.find_key(name_in_features)
    (instance_column,) = sheet.select([instance_column or name_in_lines], "features")
    key = features.find_key(name_in_features) or features.find_key(name_in_lines)
    (key,) = features.select([key or features.row_names or name_in_lines], "id")

    features = _without_repetitions(features, key, layout["lines"]["repeats"])
    rows = _rows_of_instances(sheet, instance_column, features, key)
    instances = counted(len(rows), "instance")
    sheet.note(f"{len(sheet)} lines hold {instances}, with features from {features.path}")
    sheet.note_about(features.path, features.notes)
    return replace(features.take(rows), row_names=key, notes=sheet.notes)


def _first_rows(codes: Array) -> Array:
    """The first row of each code, for codes that are numbered as they come."""
    highest_so_far = np.maximum.accumulate(codes)
    return np.flatnonzero(np.diff(highest_so_far, prepend=-1))


def _rows_unlike_the_first(instances: Array, values: Array) -> Array:
    """The rows whose value differs from that on the first line of their instance."""
    first_values = values[_first_rows(instances)]
    return np.flatnonzero(first_values[instances] != values)


def _differing_rows(sheet: Sheet, key: str, column: str) -> Array:
    """`_rows_unlike_the_first` for a column, where the column `key` names the instances."""
    return _rows_unlike_the_first(sheet.cells[key].codes, sheet.cells[column].codes)


def _check_spellings(sheet: Sheet, key: str, label_column: str, roles: Roles) -> None:
    """Refuse two instances that are probably one, such as alpha and ALPHA."""
    if key in roles.text_columns(sheet):
        return
    instances = sheet.cells[key]
    alike = two_spellings(instances.distinct)
    if not alike:
        return
    cause = (
        f"and {shown(alike[1])} may be one instance. "
        f"Spell them alike, or if they differ, set {as_options(text=key)}."
    )
    # If every instance has a line for every label, none of them is the stray part of another.
    labels = sheet.cells[label_column]
    n_labels = len(labels.distinct)
    n_pairs = len(pd.unique(instances.codes.astype(np.int64) * n_labels + labels.codes))
    is_complete = n_labels > 1 and n_pairs == len(instances.distinct) * n_labels
    if not is_complete:
        raise sheet.cell_fault(key, alike[0], cause)
    warn(sheet.path, f"{shown(alike[0])} {cause}", key)


def _warn_of_numbers_in_two_spellings(sheet: Sheet, key: str) -> None:
    """In a key such as base+temperature, 25 and 25.0 would split one instance in two."""
    if key in sheet.cells:
        return
    for part in sheet.parts(key):
        first_spellings: dict[str, str] = {}
        # A longer number is an id, whose digits a float would lose.
        short_cells = (cell for cell in sheet.cells[part].distinct if len(cell) < 15)
        for cell in filter(is_number, short_cells):
            earlier = first_spellings.setdefault(word_key(cell), cell)
            if earlier != cell:
                text = f"{shown(earlier)} and {shown(cell)} make different instances"
                warn(sheet.path, f"{text}; if they are one number, spell them alike.", part)
                break


def _fields_from_lines(sheet: Sheet, columns: list[str], roles: Roles) -> Fields:
    """The shared fields, from the columns that are constant within each instance."""
    key = columns[0]
    instances = sheet.cells[key].codes
    reserved = roles.reserved_columns(sheet)
    other_columns = _columns_beside(sheet, columns)
    differing = {column: _differing_rows(sheet, key, column) for column in other_columns}
    for column in (
        *roles.group_columns(sheet),
        sheet.select_one(roles.by, "by"),
        sheet.select_one(roles.weight, "weight"),
    ):
        if column is None:
            continue
        rows = _differing_rows(sheet, key, column)
        if len(rows):
            raise sheet.fault(_DIFFERS, rows[0], column)
    if sheet.weights is not None:
        rows = _rows_unlike_the_first(instances, sheet.weights)
        if len(rows):
            raise sheet.fault("the weight differs from its instance's first line.", rows[0])

    ignored = []
    for column in other_columns:
        if column in reserved:
            continue
        if column in _RUN_COLUMNS and holds_runs(sheet):
            ignored.append(column)
        elif len(differing[column]):
            ignored.append(column)
            if not roles.skip_features:
                _warn_of_a_lost_feature(sheet, key, column, differing[column])
    first_lines = sheet.take(_first_rows(instances))
    fields = read_other_columns(first_lines, roles, [*columns[1:], *ignored], instance=key)
    fields["ignored"] = tuple(ignored)
    return fields


def _columns_beside(sheet: Sheet, columns: list[str]) -> list[str]:
    """The columns that are none of these, and no part of them."""
    taken = sheet.parts(*columns)
    return [column for column in sheet.cells if column not in taken]


def _warn_of_a_lost_feature(sheet: Sheet, key: str, column: str, differing: Array) -> None:
    """A column that varies within a few instances only, or only by its gaps, is meant as one."""
    instances = sheet.cells[key]
    cells = sheet.cells[column]
    filled_rows = np.flatnonzero(cells.is_filled())
    fills_only_first_lines = np.array_equal(filled_rows, _first_rows(instances.codes))
    n_varying = len(np.unique(instances.codes[differing]))
    few = max(1, len(instances.distinct) // 10)
    # With only two values, coded 0 and 1, it is more likely a status, such as ok or failed.
    seldom_varies = n_varying <= few < len(instances.distinct) - 1 and cells.codes.max() >= 2
    if fills_only_first_lines or seldom_varies:
        text = (
            f"it is not a feature, since line {sheet.lines[differing[0]]} differs from its "
            "instance's first line. Make them agree, or name it in the option `drop`."
        )
        warn(sheet.path, text, column)


def _fields_from_features(
    sheet: Sheet, columns: list[str], features: Sheet, options: Options
) -> Fields:
    """The shared fields, from a table of features."""
    usual_key = features.find_key(columns[0]) or features.row_names or columns[0]
    (key,) = features.select([options.roles.id or usual_key], "id")
    taken = []
    if _has_repetitions(features, key):
        taken.append("repetition")
    features = _without_repetitions(features, key, options.repeats)
    rows = _rows_of_instances(sheet, columns[0], features, key)
    # Instances without a result stay, as rows without evidence after all others.
    rows_without_results = np.setdiff1d(np.arange(len(features)), rows)
    in_order = features.take(np.r_[rows, rows_without_results])

    fields = read_other_columns(in_order, options.roles, taken, instance=key)
    fields["_layout"]["features_file"] = features.path
    sheet.note_about(features.path, features.notes)
    fields["ignored"] = tuple(dict.fromkeys([*_columns_beside(sheet, columns), *taken]))
    return fields


def _rows_of_instances(sheet: Sheet, instance_column: str, features: Sheet, key: str) -> Array:
    """The one row of `features` for each of the sheet's distinct instances."""
    names = features.filled(key)
    if len(names.distinct) < len(names):
        row = int(pd.Series(names.codes).duplicated().argmax())
        raise features.fault(f"{names[row]!r} has a second row of features.", row, key)
    instances = sheet.filled(instance_column).distinct
    rows = pd.Index(names.distinct).get_indexer(instances)
    if (rows < 0).any():
        unknown = instances[rows.argmin()]
        raise sheet.cell_fault(instance_column, unknown, f"has no row in {features.path}.")
    return rows


def _has_repetitions(features: Sheet, key: str) -> bool:
    """Whether these are ASlib's features, which may be measured several times."""
    return key == "instance_id" and "repetition" in features.cells


def _without_repetitions(features: Sheet, key: str, repeats: str | None) -> Sheet:
    """ASlib's features with one row an instance. Numbers are combined; of text the first stays."""
    instances = features.filled(key)
    if not _has_repetitions(features, key) or len(instances.distinct) == len(instances):
        return features
    statistic = repeats or "mean"
    features.note(f"repeated features were combined by their {statistic}")
    combined = features.take(_first_rows(instances.codes))
    for column in features.cells:
        if column != key and column_kind(features, column) == "number":
            values = pd.Series(read_numbers(features, column))
            by_instance = values.groupby(instances.codes).agg(statistic)
            combined.cells[column] = Cells.of(map(repr, by_instance.tolist()))
    return replace(combined, decimal=".")
