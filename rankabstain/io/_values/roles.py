"""The columns that are not the target: ids, groups, weights and features."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankabstain._types import Array
from rankabstain.io._source import listing, warn
from rankabstain.io._table.sheet import Columns, Sheet
from rankabstain.io._values import features as _kinds
from rankabstain.io._values.labels import two_spellings
from rankabstain.io._values.numbers import numbers


def _warn_of_a_wild_weight(sheet: Sheet, column: str, weights: Array) -> None:
    row = weights.argmax()
    if len(weights) >= 10 and weights[row] > 0.9 * weights.sum():
        text = f"line {sheet.lines[row]} has {weights[row] / weights.sum():.0%} of all the weight, "
        warn(sheet.path, text + "so the other rows hardly count.", column)


@dataclass(frozen=True)
class Roles:
    id: str | None = None
    group: str | None = None
    weight: str | None = None
    drop: Columns = None
    text: Columns = None
    skip_features: bool = False

    def given(self) -> list[str]:
        return [
            n for n in ("id", "group", "weight", "drop", "text") if getattr(self, n) is not None
        ]

    def named(self, sheet: Sheet) -> list[str]:
        """The columns that these options keep out of both the features and the target."""
        singles = [sheet.one(getattr(self, role), role) for role in ("id", "group", "weight")]
        return [name for name in [*singles, sheet.row_names] if name] + sheet.select(
            self.drop, "drop"
        )

    def read(self, sheet: Sheet, taken: Collection[str]) -> dict[str, Any]:
        """The fields that all results share, from the columns that are not `taken`."""
        skipped, texts = {*taken, *self.named(sheet)}, sheet.select(self.text, "text")
        skipped |= set(sheet.cells if self.skip_features else ())
        kinds = {
            c: "text" if c in texts else _kinds.kind(sheet, c)
            for c in sheet.cells
            if c not in skipped
        }
        for column in kinds:
            if kinds[column] == "text" and column not in texts and column not in sheet.kinds:
                _kinds.warn_of_units(sheet, column)
        ids, group = sheet.one(self.id, "id") or sheet.row_names, sheet.one(self.group, "group")
        if group and group not in texts and (alike := two_spellings(sheet.cells[group].distinct)):
            warn(sheet.path, f"{listing(alike)} are two groups; if not, spell them alike.", group)
        if group:
            sheet.check_no_error(group)
        weights = sheet.weights
        if weight := sheet.one(self.weight, "weight"):
            weights = numbers(sheet, weight)
            if len(wrong := np.flatnonzero(~(weights >= 0))):
                raise sheet.fault("a weight must be a number of at least 0.", wrong[0], weight)
            _warn_of_a_wild_weight(sheet, weight, weights)
        return {
            "X": _kinds.features(sheet, kinds),
            "sample_weight": weights,
            "ids": None if ids is None else sheet.names(ids),
            "groups": None if group is None else sheet.names(group),
            "_layout": {
                "kinds": kinds,
                "id": ids,
                "headless": sheet.headless,
                "width": len(sheet.cells),
                "day_first": sheet.habits.get("day_first", sheet.day_first),
            },
        }
