"""From raw columns to the numbers that describe rows, labels, and the two together."""

from collections.abc import Hashable
from typing import NamedTuple, Self

import numpy as np

from rankabstain._data.tables import densified
from rankabstain._data.validation import LARGEST_FEATURE, some_names
from rankabstain._features.kinds import KINDS
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._types import Array
from rankabstain.preprocessing import _NO_NUMBERS, _UnscaledPreparer

# An attribute with more categories than this names its cells, and describes none.
_MOST_CATEGORIES = 256
# This many rows are enough for a median that only fills gaps.
_ROWS_FOR_MEDIAN = 2000


class Features(NamedTuple):
    """The columns of a table of rows, or of labels, as numbers in their own units.

    The first category of each column has no indicator. The others are measured against it.
    """

    preparer: _UnscaledPreparer

    @classmethod
    def learn(cls, table: CheckedTable) -> Self:
        """From a training table."""
        return cls(_UnscaledPreparer().fit(table))

    def _is_kept(self) -> Array:
        sources = self.preparer._sources()
        is_number = self.preparer.get_feature_names_out() != _NO_NUMBERS
        is_category = is_number & (self.preparer.kinds_[sources] == "text")
        is_kept = is_number.copy()
        for source in np.unique(sources[is_category]):
            is_kept[np.flatnonzero(is_category & (sources == source))[0]] = False
        return is_kept

    def names(self) -> list[str]:
        """A name for each column of `encode`."""
        return self.preparer.get_feature_names_out()[self._is_kept()].tolist()

    def encode(self, table: CheckedTable) -> Array:
        """(rows, features)."""
        return np.ascontiguousarray(densified(self.preparer._prepare(table))[:, self._is_kept()])

    def export(self) -> Fields:
        """The saved fields."""
        return {"kind": "preparation"} | self.preparer.__export__()

    @classmethod
    def restore(cls, record: Record) -> Self:
        """The inverse of `export`."""
        preparer = _UnscaledPreparer.__restore__(record)
        assert isinstance(preparer, _UnscaledPreparer)
        return cls(preparer)


class Attribute(NamedTuple):
    """How the columns of one attribute become numbers, in the same way for every label.

    Attributes
    ----------
    name, kind : str
    categories : list of texts
        Those of training in sorted order, if the kind is "text". The first has no indicator.
    fill : float
        What stands for a missing number.
    had_gaps : bool
        Whether a label on offer lacked it in training. Gaps then have an indicator.
    """

    name: str
    kind: str
    categories: list[str]
    fill: float
    had_gaps: bool

    @classmethod
    def learn(cls, name: str, table: CheckedTable, columns: Array, offered: Array) -> Self:
        """From its `columns` in a training table, and the labels on offer, (n, columns)."""
        had_gaps = False
        filled = columns
        if table.gaps().any():
            gaps = table.gaps().take(columns, axis=1)
            had_gaps = bool((gaps & offered).any())
            filled = columns[~gaps.all(axis=0)]
        all_kinds = table.kinds()
        # A column without any value shows no kind.
        kinds = {all_kinds[j]: table.name_of(j) for j in filled} or {"number": name}
        if len(kinds) > 1:
            listed = " but ".join(f"{column!r} holds {kind}" for kind, column in kinds.items())
            raise ValueError(f"X: the columns of an attribute must be of one kind, and {listed}.")
        kind = next(iter(kinds))

        if kind == "text":
            categories = sorted({text for text in _texts(table, columns).flat if text is not None})
            if len(categories) > _MOST_CATEGORIES:
                raise ValueError(
                    f"X: the attribute {name!r} has {len(categories)} different texts, and the "
                    f"limit is {_MOST_CATEGORIES}. Drop it, or turn it into numbers."
                )
            return cls(name, kind, categories, 0.0, had_gaps)

        some_rows = table.take(slice(None, None, 1 + len(table) // _ROWS_FOR_MEDIAN))
        numbers = some_rows.numbers(all_kinds)[:, columns]
        known = numbers[(abs(numbers) < LARGEST_FEATURE) & ~some_rows.gaps()[:, columns]]
        fill = float(np.median(known)) if len(known) else 0.0
        return cls(name, kind, [], fill, had_gaps)

    def indicator_names(self) -> list[str]:
        """A name for each of the `indicators`."""
        names = [f"{self.name}={category}" for category in self.categories[1:]]
        if self.had_gaps:
            names.append(f"{self.name} is missing")
        return names

    def indicators(self, table: CheckedTable, columns: Array, offered: Array) -> list[Array]:
        """A boolean array (n, columns) for each category but the first, and one for any gaps."""
        indicators = []
        if self.kind == "text":
            texts = _texts(table, columns)
            self._warn_of_unseen(table, set(texts.flat))
            indicators = [texts == category for category in self.categories[1:]]

        if self.had_gaps:
            indicators.append(table.gaps()[:, columns] & offered)
        elif not table.call.training and table.gaps().any():
            for j in columns[(table.gaps()[:, columns] & offered).any(axis=0)][:1]:
                table.warn_of_column(
                    j,
                    "has a gap, as no label on offer had in training. A usual value stands in for "
                    "it. If the label is not on offer, leave all its attributes empty.",
                )
        return indicators

    def _warn_of_unseen(self, table: CheckedTable, texts: set[Hashable]) -> None:
        unseen = sorted(texts - {None, *self.categories}, key=str)
        if unseen and self.categories and not table.call.training:
            table.call.warn(
                f"attribute {self.name!r}",
                f"X: the attribute {self.name!r} holds {some_names(unseen)}, which training never "
                f"saw. It counts as {self.categories[0]!r}.",
            )

    @classmethod
    def restore(cls, record: Record) -> Self:
        """From the fields of `_asdict` in a saved model."""
        categories = record.items("categories")
        record.require(all(isinstance(text, str) for text in categories), "categories", "be texts")
        return cls(
            record.text("name"),
            record.choice("kind", KINDS),
            categories,
            record.number("fill", -LARGEST_FEATURE, LARGEST_FEATURE),
            record.flag("had_gaps"),
        )


def _texts(table: CheckedTable, columns: Array) -> Array:
    """(n, columns) of texts, with None in the gaps."""
    cells = np.empty((len(table), len(columns)), object)
    for k, j in enumerate(columns):
        texts, codes = table.texts(j)
        cells[:, k] = np.array(texts, object)[codes]
    return cells
