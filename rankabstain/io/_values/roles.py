"""The columns that are not the target: ids, groups, weights and features."""

from collections.abc import Collection
from typing import Any, TypeAlias

import pandas as pd

from rankabstain._types import Array
from rankabstain.io._options import Roles
from rankabstain.io._source import listing, warn
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import feature_kind, feature_table, needs_category_dtype
from rankabstain.io._values.labels import two_spellings
from rankabstain.io._values.numbers import read_numbers

# Keyword arguments for `RankingData` or `ClassData`.
Fields: TypeAlias = dict[str, Any]

# A row with more than this share of all weight is probably a typing error, or a total.
_WILD_SHARE = 0.9
# Among fewer rows, such a share is ordinary.
_FEWEST_WEIGHTS = 10


def read_other_columns(
    sheet: Sheet, roles: Roles, taken: Collection[str], instance: str | None = None
) -> Fields:
    """The fields that all results share, from the columns that are not `taken`.

    The column `instance` names the rows, unless `id` is set. If it is a key, its parts describe
    the instance, and so are features.
    """
    if instance in sheet.cells:
        taken = [*taken, instance]
    kinds, categorical = feature_kinds(sheet, roles, taken)
    id_column = sheet.select_one(roles.id, "id") or instance or sheet.row_names
    fields: Fields = {"groups": _groups(sheet, roles), "ids": None}
    fields["sample_weight"] = _weights(sheet, roles)
    fields["X"] = feature_table(sheet, kinds, categorical)
    if id_column is not None:
        fields["ids"] = sheet.names(id_column)
    if roles.by is not None:
        fields["_segments"] = _segments(sheet, roles)
    fields["_layout"] = {
        "kinds": kinds,
        "id": id_column,
        "headless": sheet.headless,
        "width": len(sheet.cells),
        "day_first": sheet.habits.get("day_first", sheet.day_first),
    }
    return fields


def feature_kinds(
    sheet: Sheet, roles: Roles, taken: Collection[str]
) -> tuple[dict[str, str], set[str]]:
    """The kind of each column that is a feature, and the columns of text that are categorical."""
    not_features = {*sheet.parts(*taken), *roles.reserved_columns(sheet)}
    categorical = {*roles.text_columns(sheet), *sheet.categorical}
    if roles.skip_features:
        return {}, set()
    kinds = {}
    for column in sheet.cells:
        if column in not_features:
            continue
        if column in categorical:
            kinds[column] = "text"
            continue
        kinds[column] = feature_kind(sheet, column)
        # Text that was only inferred cannot pass for another kind, and needs no second look.
        is_declared = column in sheet.kinds or column in sheet.strings
        if kinds[column] == "text" and is_declared and needs_category_dtype(sheet, column):
            categorical.add(column)
    return kinds, categorical


def _groups(sheet: Sheet, roles: Roles) -> pd.Series | pd.DataFrame | None:
    """Each row's group, or a column for each of two kinds of group."""
    columns = roles.group_columns(sheet)
    if not columns:
        return None
    for column in columns:
        _check_groups(sheet, column, roles)
    if len(columns) == 1:
        return sheet.names(columns[0])
    return pd.DataFrame({column: sheet.names(column) for column in columns})


def _segments(sheet: Sheet, roles: Roles) -> pd.Series:
    """Each row's segment as text, and missing for an empty cell."""
    (column,) = sheet.select([str(roles.by)], "by")
    _check_groups(sheet, column, roles)
    names = pd.Series(sheet.cells[column].array(), name=column)
    return names.mask(names == "")


def _check_groups(sheet: Sheet, column: str, roles: Roles) -> None:
    """Warn of two groups that may be one, and refuse a spreadsheet's error."""
    if column not in roles.text_columns(sheet):
        alike = two_spellings(sheet.cells[column].distinct)
        if alike:
            warn(sheet.path, f"{listing(alike)} are two groups; if not, spell them alike.", column)
    sheet.check_no_error(column)


def _weights(sheet: Sheet, roles: Roles) -> Array | None:
    """(n,): the weights in the column that the user named, or else those that the file gives."""
    column = sheet.select_one(roles.weight, "weight")
    if not column:
        return sheet.weights
    weights = read_numbers(sheet, column)
    # A missing weight fails this test too.
    is_valid = weights >= 0
    if not is_valid.all():
        raise sheet.fault("a weight must be a number of at least 0.", is_valid.argmin(), column)
    heaviest = weights.argmax()
    if len(weights) >= _FEWEST_WEIGHTS and weights[heaviest] > _WILD_SHARE * weights.sum():
        share = weights[heaviest] / weights.sum()
        text = f"line {sheet.lines[heaviest]} has {share:.0%} of all the weight, "
        warn(sheet.path, text + "so the other rows hardly count.", column)
    return weights
