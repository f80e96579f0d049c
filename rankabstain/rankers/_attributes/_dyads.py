"""What is known of each *dyad*: one row together with one label."""

from collections.abc import Hashable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rankabstain._data.tables import as_pandas
from rankabstain._data.validation import LARGEST_FEATURE, some_names
from rankabstain._features.attributes import attribute_columns, column_name, on_offer, owners_among
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._types import Array, Labels, Table
from rankabstain.rankers._attributes._encoding import Attribute, Features


class Dyads(NamedTuple):
    """The numbers for n rows and m labels.

    Attributes
    ----------
    of_rows : ndarray of shape (n, row features)
    attributes : ndarray of shape (n, m, attributes)
        0 where a label has no column for an attribute.
    of_labels : ndarray of shape (m, label features)
    offered : boolean ndarray of shape (n, m)
    """

    of_rows: Array
    attributes: Array
    of_labels: Array
    offered: Array

    def take(self, rows: Array | slice) -> "Dyads":
        """These rows."""
        return Dyads(self.of_rows[rows], self.attributes[rows], self.of_labels, self.offered[rows])


class DyadReader(NamedTuple):
    """Makes `Dyads` of a table that has the `columns`.

    Attributes
    ----------
    columns : list of names, or None if X had none
    labels : tuple of m names
    attributes : list of Attribute
    row_features, label_features : Features, or None if there are no such columns
    of_labels : ndarray of shape (m, label features)
    """

    columns: list[Hashable] | None
    labels: Labels
    attributes: list[Attribute]
    row_features: Features | None
    label_features: Features | None
    of_labels: Array

    @classmethod
    def learn(cls, table: CheckedTable, labels: Labels, label_features: Table | None) -> Self:
        """From a training table, and the user's table of the labels."""
        offered = on_offer(table, labels)
        attributes = []
        for name, columns in attribute_columns(table.names, labels).items():
            has_it = columns >= 0
            attributes.append(Attribute.learn(name, table, columns[has_it], offered[:, has_it]))
        reader = cls(table.names, labels, attributes, None, None, np.zeros((len(labels), 0)))

        plain = reader._plain_part(table)
        if plain is not None:
            reader = reader._replace(row_features=Features.learn(plain))
        if label_features is None:
            return reader
        described = _rows_of(labels, label_features)
        if not described.shape[1]:
            return reader
        label_table = CheckedTable(described, table.call)
        features = Features.learn(label_table)
        return reader._replace(label_features=features, of_labels=features.encode(label_table))

    def _positions(self) -> dict[str, Array]:
        return attribute_columns(self.columns, self.labels)

    def _plain_columns(self) -> list[int]:
        """The positions of the columns that are features of the row alone."""
        taken = {int(j) for columns in self._positions().values() for j in columns}
        return [j for j in range(len(self.columns or ())) if j not in taken]

    def _plain_part(self, table: CheckedTable) -> CheckedTable | None:
        if not table.all_rows.shape[1]:
            return None
        if not self.attributes:
            return table
        plain = self._plain_columns()
        if not plain:
            return None
        return table.only(plain)

    def row_names(self) -> list[str]:
        """The names of the row features."""
        return [] if self.row_features is None else self.row_features.names()

    def label_names(self) -> list[str]:
        """The names of the label features."""
        return [] if self.label_features is None else self.label_features.names()

    def _numeric(self) -> list[int]:
        """The places of the attributes that are no categories."""
        return [k for k, attribute in enumerate(self.attributes) if attribute.kind != "text"]

    def _outputs(self) -> list[tuple[int, str]]:
        """The source and the name of each of `Dyads.attributes`: numbers first, then indicators."""
        outputs = [(k, self.attributes[k].name) for k in self._numeric()]
        for k, attribute in enumerate(self.attributes):
            outputs += [(k, name) for name in attribute.indicator_names()]
        return outputs

    def attribute_sources(self) -> Array:
        """For each of `Dyads.attributes`, the place of the attribute that it comes from."""
        return np.array([k for k, _ in self._outputs()], int)

    def attribute_names(self) -> list[str]:
        """The names of `Dyads.attributes`. What a single label has keeps that label in its name."""
        positions = self._position_table()
        names = []
        for k, name in self._outputs():
            owners = np.flatnonzero(positions[:, k] >= 0)
            if len(owners) == 1:
                name = column_name(name, self.labels[owners[0]])
            names.append(name)
        return names

    def _position_table(self) -> Array:
        """(m, attributes): the position of each column, or -1 where a label has none."""
        found = self._positions()
        positions = np.full((len(self.labels), len(self.attributes)), -1)
        for k, attribute in enumerate(self.attributes):
            positions[:, k] = found.get(attribute.name, -1)
        return positions

    def check(self, table: CheckedTable) -> None:
        """Refuse new rows that cannot be read, and warn of categories that training never saw."""
        if self.attributes and table.names is None:
            raise ValueError("X must be a table with named columns, since it has attributes.")
        plain = self._plain_part(table)
        if self.row_features is not None and plain is not None:
            self.row_features.preparer._check_new_rows(plain)

    def read(self, table: CheckedTable) -> Dyads:
        """The dyads of these rows."""
        of_rows = np.zeros((len(table), 0))
        plain = self._plain_part(table)
        if self.row_features is not None and plain is not None:
            of_rows = self.row_features.encode(plain)

        offered = on_offer(table, self.labels)
        if not offered.any(axis=1).all():
            row = table.row_number(int(offered.any(axis=1).argmin()))
            raise ValueError(f"X: row {row} has no attribute of any label, so none is on offer.")

        positions = self._position_table()
        attributes = [self._numbers(table, positions)]
        for attribute, columns in zip(self.attributes, positions.T, strict=True):
            has_it = columns >= 0
            for values in attribute.indicators(table, columns[has_it], offered[:, has_it]):
                indicator = np.zeros((*offered.shape, 1), bool)
                indicator[:, has_it, 0] = values
                attributes.append(indicator)
        if len(attributes) > 1:
            attributes = [np.concatenate(attributes, axis=2)]
        return Dyads(of_rows, attributes[0], self.of_labels, offered)

    def _numbers(self, table: CheckedTable, positions: Array) -> Array:
        """(n, m, numeric attributes), with their gaps filled."""
        numeric = self._numeric()
        if not numeric:
            return np.zeros((len(table), len(self.labels), 0))
        # A plain column is read as it always is, which usually spares a copy of the table.
        kinds = np.full(len(self.columns or ()), "text", object)
        if self.row_features is not None:
            kinds[self._plain_columns()] = self.row_features.preparer.kinds_
            kinds[kinds == "words"] = "text"
        for attribute, columns in zip(self.attributes, positions.T, strict=True):
            kinds[columns[columns >= 0]] = attribute.kind

        positions = positions[:, numeric]
        numbers = table.numbers(kinds.tolist()).take(positions, axis=1, mode="clip")
        numbers[:, positions < 0] = 0
        if table.gaps().any():
            fills = [self.attributes[k].fill for k in numeric]
            np.copyto(numbers, fills, where=np.isnan(numbers))
        if not -LARGEST_FEATURE < numbers.min() <= numbers.max() < LARGEST_FEATURE:
            row, label, k = np.argwhere(abs(numbers) >= LARGEST_FEATURE)[0].tolist()
            raise ValueError(
                f"X may hold NaN, but not inf or a value beyond {LARGEST_FEATURE}: row "
                f"{table.row_number(row)}, column {table.name_of(positions[label, k])!r} is "
                f"{numbers[row, label, k]}."
            )
        return numbers

    def with_labels(self, described: pd.DataFrame) -> "DyadReader":
        """The reader for the labels that index this table of their features."""
        labels = tuple(described.index)
        of_labels = np.zeros((len(labels), 0))
        if self.label_features is not None:
            preparer = self.label_features.preparer
            lacking = [name for name in preparer._columns or () if name not in described]
            if lacking:
                raise ValueError(f"label_features lacks the columns {some_names(lacking)}.")
            of_labels = preparer.transform(described)[:, self.label_features._is_kept()]
        reader = self._replace(labels=labels, of_labels=np.ascontiguousarray(of_labels))
        if self.columns is None or not self.attributes:
            return reader

        columns = [self.columns[j] for j in self._plain_columns()]
        for name, positions in self._positions().items():
            old_owners = [self.labels[j] for j in np.flatnonzero(positions >= 0)]
            owners = owners_among(labels, self.labels, old_owners)
            columns += [column_name(name, label) for label in owners]
        if set(columns) == set(self.columns):
            return reader
        return reader._replace(columns=columns)

    def export(self) -> Fields:
        """The saved fields. The ranker saves the columns and the labels."""
        fields: Fields = {"of_labels": self.of_labels}
        if self.attributes:
            fields["attributes"] = [attribute._asdict() for attribute in self.attributes]
        if self.row_features is not None:
            fields["row_features"] = self.row_features.export()
        if self.label_features is not None:
            fields["label_features"] = self.label_features.export()
        return fields

    @classmethod
    def restore(
        cls, record: Record, columns: list[Hashable] | None, width: int, labels: Labels
    ) -> Self:
        """The inverse of `export`, for a ranker whose X has these `columns`, `width` in number."""
        attributes = []
        if record.has("attributes"):
            attributes = [Attribute.restore(part) for part in record.records("attributes")]
        reader = cls(columns, labels, attributes, None, None, np.zeros(0))
        known = {attribute.name for attribute in attributes}
        record.require(reader._positions().keys() <= known, "attributes", "be those of the columns")

        n_plain = len(reader._plain_columns()) if attributes else width
        if n_plain:
            features = Features.restore(record.record("row_features"))
            fits = features.preparer.n_features_in_ == n_plain
            record.require(fits, "row_features", "take the plain columns")
            reader = reader._replace(row_features=features)
        if record.has("label_features"):
            reader = reader._replace(
                label_features=Features.restore(record.record("label_features"))
            )
        shape = (len(labels), len(reader.label_names()))
        return reader._replace(of_labels=record.array("of_labels", shape))


def table_of_labels(label_features: Table) -> pd.DataFrame:
    """The user's table of labels as a frame, in which no label stands twice."""
    described = pd.DataFrame(as_pandas(label_features))
    names = described.index.map(str)
    if names.has_duplicates:
        repeated = described.index[names.duplicated()].unique()
        raise ValueError(f"label_features has more than one row for {some_names(repeated)}.")
    return described


def _rows_of(labels: Labels, label_features: Table) -> pd.DataFrame:
    """A row for each label, in their order. The table may describe further labels."""
    described = table_of_labels(label_features)
    places = described.index.map(str).get_indexer([str(label) for label in labels])
    if (places < 0).any():
        lacking = some_names(labels[j] for j in np.flatnonzero(places < 0))
        raise ValueError(
            f"label_features has no row for {lacking}. Its index must name the labels, and has "
            f"{some_names(described.index)}."
        )
    return described.iloc[places]
