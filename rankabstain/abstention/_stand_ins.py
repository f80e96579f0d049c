"""Usual values for the attributes of labels that are not on offer, so that a guard ignores them."""

from collections.abc import Hashable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rankabstain._features.attributes import attribute_columns, on_offer
from rankabstain._features.table import CheckedTable
from rankabstain._record import Record
from rankabstain._types import Labels


class StandIns(NamedTuple):
    """The `columns` of the attributes in training, and a usual number or text for each.

    They stand in where a row does not offer the label, and where `with_labels` has dropped it.
    """

    columns: list[str]
    values: list[float | str]

    @classmethod
    def learn(cls, table: CheckedTable, labels: Labels) -> Self:
        """From the training rows."""
        positions = sorted(_owners(table, labels))
        names = [str(table.name_of(j)) for j in positions]
        return cls(names, [_usual_value(table, j) for j in positions])

    def fill(
        self, table: CheckedTable, labels: Labels, names: list[Hashable] | None
    ) -> CheckedTable:
        """The table with the stand-ins, and with just the columns of training, the `names`."""
        if not table.all_rows.shape[1]:
            # Rows without features are all alike.
            return CheckedTable(np.zeros((len(table), 1)), table.call)
        if not self.columns:
            return table
        frame = pd.DataFrame(table.as_converted()).reset_index(drop=True)
        offered = on_offer(table, labels)
        owners = {table.name_of(j): label for j, label in _owners(table, labels).items()}
        cells = dict(frame.items())
        for name, usual in zip(self.columns, self.values, strict=True):
            if name not in owners:
                cells[name] = pd.Series(usual, frame.index)
            elif not offered[:, owners[name]].all():
                given = frame[name].astype(object)
                cells[name] = given.where(offered[:, owners[name]], usual).infer_objects()
        return CheckedTable(pd.DataFrame({name: cells[name] for name in names or ()}), table.call)

    @classmethod
    def restore(cls, record: Record) -> Self:
        """From the fields of `_asdict` in a saved model."""
        columns = record.items("columns")
        values = record.items("values")
        record.require(all(isinstance(name, str) for name in columns), "columns", "be texts")
        are_plain = all(isinstance(value, float | str) for value in values)
        fits = are_plain and len(values) == len(columns)
        record.require(fits, "values", "be a number or a text for each column")
        return cls(columns, values)


def _owners(table: CheckedTable, labels: Labels) -> dict[int, int]:
    """For the position of each column of an attribute, the position of its label."""
    owners = {}
    for columns in attribute_columns(table.names, labels).values():
        for label in np.flatnonzero(columns >= 0).tolist():
            owners[int(columns[label])] = label
    return owners


def _usual_value(table: CheckedTable, j: int) -> float | str:
    """The median of a column of numbers, and else its most common text."""
    filled = table.take(np.flatnonzero(~table.gaps()[:, j]))
    if not len(filled):
        return 0.0
    if table.kinds()[j] == "number":
        return float(np.median(filled.only([j]).numbers(["number"])))
    texts, codes = filled.texts(j)
    return str(texts[np.bincount(codes).argmax()])
