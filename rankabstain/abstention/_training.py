"""A wrapper's training data, and its ranker's predictions for rows that it has not seen."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Targets
from rankabstain._data.validation import draw_seed, generator, warn_if_reordered
from rankabstain._estimators.door import training_ranges, training_table
from rankabstain._estimators.folds import split
from rankabstain._estimators.offers import among_offered
from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain._estimators.sample import Sample
from rankabstain._estimators.unwrap import relations_of, ties_of
from rankabstain._features.table import CheckedTable
from rankabstain._relations.batches import Relations
from rankabstain._runtime.progress import steps
from rankabstain._types import Array, Column, Table
from rankabstain.abstention._seen import SeenRows


class Training:
    """The checked arguments of a wrapper's `fit`, and the fits that it makes from them.

    Attributes
    ----------
    sample : Sample
        The rows, without their copies if `merge_copies`. Its `table`, `targets`, `weights` and
        `groups` are attributes too.
    truth : Targets
        What predictions are scored against: the targets without the labels that are not on offer.
        Only a fitted Pipeline can tell which those are, so it exists from the first `fit` on.
    units : ndarray of shape (n,)
        The number of each row's group or, without groups, of the row itself.
    ranges : Ranges or None
        What new rows will be compared with.
    seen : SeenRows or None
        What an audit will know the rows by.
    ranker : estimator
        The wrapper's ranker, with any open seed set. If it is `frozen`, it is never fitted.
    rng : Generator
        The source of all the wrapper's random choices.
    """

    truth: Targets

    def __init__(
        self,
        wrapper: Any,
        X: Table | CheckedTable,
        Y: Table,
        sample_weight: Column | None,
        groups: Column | None,
        merge_copies: bool = True,
    ) -> None:
        self.ties = ties_of(wrapper.ranker)
        targets = check_targets(Y).reading(self.ties)
        sample = Sample.check(training_table(X), targets, sample_weight, groups)
        warn_if_reordered(X=X, Y=Y, sample_weight=sample_weight, groups=groups)
        self.ranges = None
        if wrapper._reads_features():
            self.ranges = training_ranges(sample.table, sample.weights)
        if merge_copies:
            sample = sample.without(sample.copies())

        self.seen = None
        # Only the outermost wrapper sees all the user's rows.
        if sample.table.call.first_time("seen rows"):
            self.seen = SeenRows.of(sample)
        self.sample = sample
        self.table, self.targets, self.weights, self.groups = sample
        self.units = np.arange(len(self.targets))
        if self.groups is not None:
            self.units = self.groups

        self.ranker = wrapper.ranker
        self.frozen = isinstance(self.ranker, FrozenEstimator)
        seed = getattr(wrapper, "random_state", None)
        self.rng = generator(seed)
        if seed is not None and not self.frozen:
            self.ranker = seeded(self.ranker, draw_seed(self.rng))

    @property
    def n_units(self) -> int:
        """The number of groups, or else of rows."""
        return int(self.units.max()) + 1

    @cached_property
    def usable(self) -> Array:
        """Boolean (n,): the row has weight, and something to score."""
        return self.truth.informative & (self.weights > 0)

    def usable_by_unit(self, rows: Array) -> Array:
        """Those of the rows that are `usable`, sorted by their unit."""
        rows = rows[self.usable[rows]]
        return rows[np.argsort(self.units[rows], kind="stable")]

    def units_of(self, rows: Array) -> Array:
        """The unit of each of these rows, numbered afresh from 0."""
        return np.unique(self.units[rows], return_inverse=True)[1]

    def count_units(self, rows: Array) -> int:
        """To how many units these rows belong."""
        return len(np.unique(self.units[rows]))

    def fit(self, rows: Array | slice = slice(None)) -> Any:
        """A copy of the ranker that is fitted to these rows; by default, to all."""
        fitted = fit_clone(self.ranker, *self.sample.take(rows))
        if ties_of(fitted) is not self.ties:
            raise ValueError("ties says what Y means, so set it on the ranker, not in a search.")
        if not hasattr(self, "truth"):
            self.truth = among_offered(fitted, self.table, self.targets)
        return fitted

    def predict(self, fitted: Any, rows: Array) -> tuple[Relations, Targets]:
        """A fitted ranker's relations for these rows, and their truth in its order of labels."""
        relations = relations_of(fitted, self.table.take(rows), self.targets.labels)
        truth = check_targets(self.truth.take(rows), relations.labels)
        return relations, truth

    def folds(self, cv: int, rows: Array) -> list[tuple[Array, Array]]:
        """These rows as (train, test) folds. A frozen ranker is tested on them all."""
        if self.frozen:
            return [(rows, rows)]
        folds = split(self.units_of(rows), cv, self.rng)
        if not folds:
            raise ValueError("Cross-validation needs two rows, or two groups, but got one sample.")
        return [(rows[train], rows[test]) for train, test in folds]

    def held_out(self, cv: int, stride: int = 1) -> Iterator[tuple[Array, Relations, Targets]]:
        """For each fold, every `stride`-th test row, with its prediction and its truth."""
        for train, test in steps(self.folds(cv, np.arange(len(self.targets))), "folds"):
            rows = test[::stride]
            relations, truth = self.predict(self.fit(train), rows)
            yield rows, relations, truth
