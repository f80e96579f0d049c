"""A table with a row for each label, which says what the labels are like."""

from dataclasses import replace
from typing import Any

import pandas as pd

from rankabstain._data.target_checks import check_targets
from rankabstain.io._data import RankingData
from rankabstain.io._layouts.instances import open_features
from rankabstain.io._options import Roles
from rankabstain.io._source import FilePath, check_label_count, listing, shown
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import feature_table, needs_category_dtype
from rankabstain.io._values.labels import label_spelled_as_in
from rankabstain.io._values.roles import feature_kinds

# The options `text` and `drop` are about the table of rows, and would not help here.
_ADVICE = "Correct it, or remove the column."
# A key is looked for among this many of the first columns.
_MOST_PARTS = 8


def with_label_features(data: RankingData, path: FilePath, format: dict[str, Any]) -> RankingData:
    """The data, together with the table of its labels."""
    labels = [str(label) for label in check_targets(data.Y).labels]
    sheet = open_features(path, format)
    index = _labels_of_rows(sheet, labels, data._layout)
    kinds, categorical = feature_kinds(sheet, Roles(), taken=[str(index.name)])
    if not kinds:
        raise sheet.fault("it names the labels, but has no features of them.")
    table = feature_table(sheet, kinds, categorical, _ADVICE).set_axis(index)

    sheet.note(f"the labels are in {shown(str(index.name))}")
    notes = [f"{sheet.path}: {text}" for text in sheet.notes]
    layout = data._layout | {"labels": labels, "label_kinds": kinds}
    return replace(data, label_features=table, notes=(*data.notes, *notes), _layout=layout)


def read_labels_like(
    path: FilePath, labels: list[str], layout: dict[str, Any], format: dict[str, Any]
) -> pd.DataFrame:
    """A later table of a model's `labels` and any others, read as that of training was."""
    sheet = open_features(path, format)
    index = _labels_of_rows(sheet, labels, layout)
    # A model that was saved from Python knows of no file.
    kinds = layout.get("label_kinds") or feature_kinds(sheet, Roles(), [str(index.name)])[0]
    for name in kinds:
        column = sheet.find(name)
        if column is None:
            cause = f"the label feature {shown(name)} of training is not among its columns"
            raise sheet.fault(f"{cause}, {listing(sheet.cells)}.")
        sheet.cells[name] = sheet.cells[column]
    texts = [name for name, kind in kinds.items() if kind == "text"]
    categorical = {name for name in texts if needs_category_dtype(sheet, name)}
    return feature_table(sheet, kinds, categorical, _ADVICE).set_axis(index)


def _labels_of_rows(sheet: Sheet, labels: list[str], layout: dict[str, Any]) -> pd.Index:
    """Each row's label, under the name of their column. All the `labels` must be there, once."""
    key = _key_column(sheet, labels, layout)
    sheet.check_no_error(key)
    spelled = label_spelled_as_in(labels)
    index = pd.Index([spelled(cell) for cell in sheet.filled(key)], dtype=object, name=key)
    if index.has_duplicates:
        row = int(index.duplicated().argmax())
        raise sheet.fault(f"the label {shown(index[row])} has a second row.", row, key)
    missing = [label for label in labels if label not in index]
    if missing:
        cause = f"there is no row for {listing(missing, most=8)}. It has {listing(index, most=8)}."
        raise sheet.fault(cause, None, key)
    check_label_count(sheet.path, len(index), column=key)
    return index


def _key_column(sheet: Sheet, labels: list[str], layout: dict[str, Any]) -> str:
    """The column that names the labels: the first that holds most of them, or else the first."""
    # Numbered labels could also be found among the numbers of the rows, so those are tried last.
    columns = sorted(sheet.cells, key=lambda column: column == sheet.row_names)
    if "lines" in layout:
        namesake = sheet.find_key(layout["lines"]["label"])
        if namesake is not None:
            columns.insert(0, namesake)
    if all("+" in label for label in labels):
        # The labels may be keys, whose parts then lead this table.
        in_order = list(sheet.cells)[:_MOST_PARTS]
        columns += ["+".join(in_order[:stop]) for stop in range(2, len(in_order) + 1)]
    spelled = label_spelled_as_in(labels)
    for column in columns:
        found = set(labels).intersection(map(spelled, sheet.cells[column].distinct))
        if 2 * len(found) > len(labels):
            return column
    return next(iter(sheet.cells))
