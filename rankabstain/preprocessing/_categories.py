"""A column of text as indicators of its categories."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._types import Array

# A column with no more categories than this keeps them all.
_ALWAYS_KEPT = 32
# One with more keeps those that have this many rows to learn from.
_FEWEST_ROWS = 3
# Each kept category is a dense column, so their number is limited.
MOST_KEPT = 256
# A column names its rows, and describes none, if more than this share of its texts differ.
_NEARLY_ALL = 0.8
# In fewer rows than this, that may be chance.
_FEWEST_NAMES = 10
# A warning shows this many unseen categories.
_MOST_SHOWN = 3


@dataclass
class Categories:
    """An indicator for each kept category of a column, after one that all the others share.

    Attributes
    ----------
    seen : list of texts
        The categories of training, in sorted order. A gap is the category None, which comes first.
    kept : ndarray of booleans
        Marks those that have an indicator of their own.
    names_rows : bool
        Whether nearly every row had another text, as with ids.
    """

    seen: list[str | None]
    kept: Array
    names_rows: bool

    @classmethod
    def learn(cls, table: CheckedTable, j: int) -> Self:
        """The categories of a training column, with a warning if they are too many to use."""
        rows_by_text = count_texts(table, j)
        seen = sorted(rows_by_text, key=lambda text: (text is not None, text))
        counts = np.array([rows_by_text[text] for text in seen])
        kept = np.zeros(len(seen), bool)
        kept[np.argsort(-counts, kind="stable")[:MOST_KEPT]] = True
        if len(seen) > _ALWAYS_KEPT:
            kept &= counts >= _FEWEST_ROWS

        filled_rows = len(table) - rows_by_text.get(None, 0)
        different = len(rows_by_text.keys() - {None})
        names_rows = filled_rows >= _FEWEST_NAMES and different > _NEARLY_ALL * filled_rows
        if names_rows:
            table.warn_of_column(
                j,
                f"has {different} different texts in {filled_rows} rows, so it says nothing "
                "about a new row. Drop it, use it as the id, or turn it into numbers, such as "
                "descriptors or an embedding.",
            )
        elif not kept.all():
            table.warn_of_column(
                j,
                f"has {len(seen)} categories. The {(~kept).sum()} rarest, in "
                f"{counts[~kept].sum()} rows, are merged into one: at most {MOST_KEPT} are kept, "
                f"each with {_FEWEST_ROWS} rows or more.",
            )
        return cls(seen, kept, names_rows)

    @cached_property
    def _indicator_of(self) -> dict[str | None, int]:
        """The number of each kept category's indicator. The shared one, if any, has number 0."""
        kept = [text for text, is_kept in zip(self.seen, self.kept, strict=True) if is_kept]
        first = 1 if self._has_shared else 0
        return {text: number for number, text in enumerate(kept, first)}

    @property
    def _has_shared(self) -> bool:
        """Whether there is an indicator for all the categories that were not kept."""
        return not self.kept.all()

    def names(self, column: str) -> list[str]:
        """A name for each indicator."""
        names = []
        if self._has_shared:
            names.append(f"{column} is another")
        for text in self._indicator_of:
            if text is None:
                names.append(f"{column} is missing")
            else:
                names.append(f"{column}={text}")
        return names

    def encode(self, table: CheckedTable, j: int) -> Array:
        """Boolean (n, indicators). A category that training never saw counts as a rare one."""
        texts, codes = table.texts(j)
        present, place = np.unique(codes, return_inverse=True)
        width = len(self._indicator_of)
        # Without a shared indicator, an unseen category gets a number that no indicator has.
        of_others = -1
        if self._has_shared:
            of_others = 0
            width += 1
        numbers = np.array([self._indicator_of.get(texts[code], of_others) for code in present])
        return numbers[place, None] == np.arange(width)

    def warn_of_unseen(self, table: CheckedTable, j: int) -> None:
        """Name the categories of new rows that training never saw."""
        if self.names_rows:
            return
        seen = set(self.seen)
        unseen = [text for text in count_texts(table, j) if text not in seen]
        if not unseen:
            return
        shown = ["a missing value" if text is None else repr(text) for text in unseen]
        listed = ", ".join(shown[:_MOST_SHOWN])
        if len(shown) > _MOST_SHOWN:
            listed += " and more"
        table.warn_of_column(
            j,
            f"holds {listed}, which training never saw. Those rows are predicted without knowing "
            "their category.",
        )

    def export(self) -> Fields:
        """The fields of a saved column."""
        return {
            "kind": "text",
            "categories": self.seen,
            "kept": self.kept,
            "names_rows": bool(self.names_rows),
        }

    @classmethod
    def restore(cls, record: Record) -> Self:
        """The inverse of `export`."""
        seen = record.items("categories")
        are_texts = all(text is None or isinstance(text, str) for text in seen)
        record.require(are_texts and len(set(seen)) == len(seen), "categories", "be distinct texts")
        return cls(seen, record.flags("kept", (len(seen),)), record.flag("names_rows"))


def count_texts(table: CheckedTable, j: int) -> dict[str | None, int]:
    """How many of the table's rows hold each text in a column. None stands for a gap."""
    texts, codes = table.texts(j)
    rows_by_text: dict[str | None, int] = {}
    present, counts = np.unique(codes, return_counts=True)
    for code, rows in zip(present, counts, strict=True):
        # The number 1 and the text "1" are different values, but the same text.
        rows_by_text[texts[code]] = rows_by_text.get(texts[code], 0) + int(rows)
    return rows_by_text
