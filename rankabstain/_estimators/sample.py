"""The four arguments of a fit, checked and kept together."""

from typing import NamedTuple

import numpy as np

from rankabstain._data.tables import take_rows
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_same_rows, check_weights
from rankabstain._estimators.copies import Copies, find_copies
from rankabstain._estimators.folds import unit_codes
from rankabstain._features.table import CheckedTable
from rankabstain._types import Array, Column


class Sample(NamedTuple):
    """Training rows: their features, their targets, their weights and their numbered groups."""

    table: CheckedTable
    targets: Targets
    weights: Array
    groups: Array | None

    @classmethod
    def check(
        cls,
        table: CheckedTable,
        targets: Targets,
        sample_weight: Column | None,
        groups: Column | None,
    ) -> "Sample":
        """Check the user's weights and groups, and that all four have the same rows."""
        n = len(targets)
        if groups is None:
            check_same_rows(X=len(table), Y=n)
            return cls(table, targets, check_weights(sample_weight, n), None)
        check_same_rows(X=len(table), Y=n, groups=len(groups))
        return cls(table, targets, check_weights(sample_weight, n), unit_codes(groups, n))

    def take(self, rows: Array | slice) -> "Sample":
        """These rows, which are given by position."""
        return Sample(
            self.table.take(rows),
            self.targets.take(rows),
            self.weights[rows],
            take_rows(self.groups, rows),
        )

    def copies(self) -> Copies:
        """The rows that are copies of others, with a warning if there are any.

        Only the outermost fit looks, since it alone sees the whole table. A user who gives
        groups has said which rows depend on each other, so then nobody looks.
        """
        if not self.table.call.first_time("copies") or self.groups is not None:
            return Copies.none(len(self.targets))
        return find_copies(self.table, self.targets, self.weights)

    def without(self, copies: Copies) -> "Sample":
        """The rows that are no copies, each with the mean weight of its copies and itself."""
        if copies.kept.all():
            return self
        merged = self._replace(weights=copies.merged(self.weights))
        return merged.take(np.flatnonzero(copies.kept))
