"""Columns of a long table that vary within an instance. Each becomes a column for every label."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rankabstain._features.attributes import column_name, owners_among, readings_of
from rankabstain._runtime.memory import require_memory
from rankabstain._types import Array
from rankabstain.io._layouts.offers import offered_rows
from rankabstain.io._options import Options, Roles
from rankabstain.io._source import listing, shown
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import feature_table, needs_category_dtype
from rankabstain.io._values.labels import label_spelled_as_in, labels_among
from rankabstain.io._values.roles import Fields, feature_kinds

# For each attribute, the labels that have it.
Owners: TypeAlias = dict[str, list[str]]

# The memory for a cell of the wide table, which is copied once when it joins the features.
_BYTES_PER_CELL = 16.0


class Lines(NamedTuple):
    """What each line of a long table is about.

    Attributes
    ----------
    instances, positions : ndarray of shape (lines,)
        The number of each line's instance, and the position of its label among the `labels`.
    labels : list of m names
    n : int
        The number of instances.
    """

    instances: Array
    positions: Array
    labels: list[str]
    n: int

    def rows(self) -> Array:
        """(n, m): the first row for each instance and label, or -1 where there is none."""
        rows = np.full((self.n, len(self.labels)), -1)
        cells = self.instances.astype(np.int64) * len(self.labels) + self.positions
        filled, first_rows = np.unique(cells, return_index=True)
        np.put(rows, filled, first_rows)
        return rows


def named_attributes(
    sheet: Sheet, columns: list[str], labels: list[str], options: Options
) -> Owners:
    """What the option `attributes` names, in a table whose rankings are in these `columns`."""
    wanted = options.attributes
    if wanted is None or options.roles.skip_features:
        return {}
    if isinstance(wanted, str):
        # A name may hold a comma, so the whole text is tried first.
        wanted = [wanted] if sheet.find(wanted) else wanted.split(",")
    taken = list(columns)
    if options.features is None:
        taken += options.roles.reserved_columns(sheet)

    owners: Owners = {}
    for item in wanted:
        for column, its_labels in _owners_in(sheet, str(item).strip(), labels).items():
            if column in taken:
                raise sheet.fault(f"`attributes` names {shown(column)}, which has another role.")
            earlier = owners.get(column, [])
            if set(earlier) & set(its_labels):
                raise sheet.fault(f"`attributes` names {shown(column)} twice.")
            owners[column] = earlier + its_labels
    return owners


def _owners_in(sheet: Sheet, item: str, labels: list[str]) -> Owners:
    """For one item of the option: a column, a range, or a column and a label, as "fare[air]"."""
    if sheet.find(item) is None:
        for attribute, name in readings_of(item):
            column = sheet.find(attribute)
            if column is None:
                continue
            label = label_spelled_as_in(labels)(name.strip())
            if label not in labels:
                cause = f"`attributes` names no label {shown(label)}."
                raise sheet.fault(f"{cause} The labels are {listing(labels)}.")
            return {column: [label]}
    return dict.fromkeys(sheet.select([item], "attributes"), labels)


def add_attributes(
    sheet: Sheet, owners: Owners, lines: Lines, fields: Fields, options: Options
) -> None:
    """Put the attributes into the `fields` of a training table."""
    # With a table of features, the roles name that table's columns.
    roles = options.roles if options.features is None else Roles()
    others = [column for column in sheet.cells if column not in owners]
    kinds, categorical = feature_kinds(sheet, roles, taken=others)
    attributes = _spread(sheet, feature_table(sheet, kinds, categorical), owners, lines)
    for name in attributes.columns.intersection(fields["X"].columns):
        raise sheet.fault(f"`attributes` makes a column {shown(name)}, but there is one already.")

    fields["X"] = pd.concat([fields["X"], attributes], axis=1)
    layout = fields["_layout"]
    for name, labels in owners.items():
        layout["kinds"] |= {column_name(name, label): kinds[name] for label in labels}
    layout["attributes"] = owners
    if layout["day_first"] is None:
        layout["day_first"] = sheet.habits.get("day_first")


def attributes_like(sheet: Sheet, layout: dict[str, Any]) -> pd.DataFrame | None:
    """The attributes of new rows, if they are long and training knew more of labels than names.

    A label that training never saw gets the attributes that several labels shared, and is listed
    in ``attrs["new_labels"]``. If a column says what is on offer, ``attrs["_on_offer"]`` has for
    each label a text with a 1 or a 0 for each row.
    """
    if "labels" not in layout or "lines" not in layout:
        return None
    label_column = sheet.find_key(layout["lines"]["label"])
    if label_column is None:
        return None
    known = layout["labels"]
    cells = sheet.filled(label_column).rewritten(label_spelled_as_in(known))
    new_labels = [label for label in cells.distinct if label not in known]
    if new_labels:
        # This refuses what looks like a mistake, as it does in training.
        labels_among(sheet, [label_column], known + new_labels, None)
    labels = known + new_labels
    instances = sheet.filled(_column(sheet, layout["lines"]["instance"], "names the instances"))
    positions = pd.Index(labels, dtype=object).get_indexer(cells.distinct)[cells.codes]
    rows: Array | slice = slice(None)
    available = _column_of_offers(sheet, layout)
    if available is not None:
        rows = offered_rows(sheet, available)
        sheet = sheet.take(rows)
    lines = Lines(instances.codes[rows], positions[rows], labels, len(instances.distinct))

    owners = {}
    kinds = {}
    for name, its_labels in layout.get("attributes", {}).items():
        sheet.cells[name] = sheet.cells[_column(sheet, name, "is an attribute")]
        kinds[name] = layout["kinds"][column_name(name, its_labels[0])]
        owners[name] = its_labels + owners_among(new_labels, known, its_labels)
    sheet.habits["day_first"] = layout.get("day_first")
    texts = [name for name, kind in kinds.items() if kind == "text"]
    categorical = {name for name in texts if needs_category_dtype(sheet, name)}
    attributes = _spread(sheet, feature_table(sheet, kinds, categorical), owners, lines)
    if owners:
        _refuse_hidden_absence(sheet, owners, lines, instances.distinct)
    if new_labels:
        sheet.note(f"training never saw {listing(new_labels, most=8)}")
    attributes.attrs["new_labels"] = tuple(new_labels)
    if available is not None:
        # Pandas copies and compares attrs at every step, which is quick and safe for text.
        digits = (lines.rows() >= 0).astype(np.uint8) + ord("0")
        on_offer = {label: digits[:, j].tobytes().decode() for j, label in enumerate(labels)}
        attributes.attrs["_on_offer"] = on_offer
    return attributes


def _column_of_offers(sheet: Sheet, layout: dict[str, Any]) -> str | None:
    """The column of new rows that says what is on offer, if training had one and they have it."""
    name = layout["lines"].get("available")
    if name is None:
        return None
    column = sheet.find(name)
    if column is None:
        sheet.note(f"there is no column {shown(name)}, so every line's label is on offer")
    return column


def _column(sheet: Sheet, name: str, role: str) -> str:
    """The column of new rows that had this name and role in training."""
    column = sheet.find_key(name)
    if column is None:
        cause = f"{shown(name)}, which {role} in training, is not among its columns"
        raise sheet.fault(f"{cause}, {listing(sheet.cells)}.")
    return column


def _refuse_hidden_absence(sheet: Sheet, owners: Owners, lines: Lines, ids: list[str]) -> None:
    """Only its missing attributes say that a label is not on offer, so it must have some."""
    described = {label for labels in owners.values() for label in labels}
    has_no_attribute = np.array([label not in described for label in lines.labels])
    for instance, j in np.argwhere((lines.rows() < 0) & has_no_attribute)[:1]:
        raise sheet.fault(
            f"{shown(ids[instance])} has no line for {shown(lines.labels[j])}, but a label without "
            "attributes is always on offer. Add the line, or train with an attribute of all labels."
        )


def _spread(sheet: Sheet, values: pd.DataFrame, owners: Owners, lines: Lines) -> pd.DataFrame:
    """A row for each instance, from the `values` of each line."""
    width = sum(len(labels) for labels in owners.values())
    require_memory(_BYTES_PER_CELL * lines.n * width, "The table of attributes")
    rows = lines.rows()
    first_rows = rows[lines.instances, lines.positions]
    position_of = {label: j for j, label in enumerate(lines.labels)}
    columns = {}
    for name, labels in owners.items():
        positions = [position_of[label] for label in labels]
        codes = pd.factorize(values[name])[0]
        differs = (codes != codes[first_rows]) & np.isin(lines.positions, positions)
        for row in np.flatnonzero(differs)[:1]:
            cause = (
                f"the attribute differs from that in line {sheet.lines[first_rows[row]]}, which "
                "has the same instance and label. Make them agree, or make two instances of them."
            )
            raise sheet.fault(cause, row, name)
        for label, j in zip(labels, positions, strict=True):
            # No row has the index -1, so a label without a line gets a missing value.
            column = values[name].reindex(rows[:, j])
            columns[column_name(name, label)] = column.reset_index(drop=True)
    return pd.DataFrame(columns, index=range(lines.n))
