"""A blend of rankers, fitted to their predictions for rows that they have not seen."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from rankabstain._data.targets import Targets
from rankabstain._data.ties import Ties
from rankabstain._data.validation import alignment, check_count, draw_seed, generator
from rankabstain._estimators.folds import split, unit_codes
from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain._estimators.sample import Sample
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._estimators.unwrap import final_step, relations_of, ties_of
from rankabstain._features.ranges import tamed
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._runtime.progress import steps
from rankabstain._types import Array, Seed
from rankabstain.preprocessing import Preparer, _prepared
from rankabstain.rankers._base import Ranker
from rankabstain.rankers._forest import ForestRanker
from rankabstain.rankers._neighbors import KNeighborsRanker
from rankabstain.rankers._stacking._blends import new_blend
from rankabstain.rankers._stacking._smooth import SmoothRanker

# The pairs of one row depend on each other, so even rows with many labels must be this many.
_FEWEST_ROWS_FOR_BLEND = 100


class StackingRanker(Ranker):
    """The ranker to use when in doubt: a logistic blend of several rankers' log-odds.

    It takes a raw table, with unscaled numbers, text, dates, durations and missing values.

    Parameters
    ----------
    rankers : sequence of rankers, optional
        By default a linear and an additive logistic model of each pair, a deep and a smooth forest,
        and a vote of neighbours. A member that is a Pipeline, or is frozen, receives X as it is.
    cv : int
        Folds for the members' held-out predictions. The default members have their own, out of bag
        or leave-one-out, and need folds only with `groups`.
    n_jobs : int, optional
        Threads; -1 uses every core.
    random_state : int or generator, optional
        The seed of every random choice.
    ties : {"unknown", "equal"}
        What equal ranks in Y mean: that their order is not known, or that the labels are equally
        good. With "equal", a tie is a third outcome of each pair, which is predicted too. The
        members are then given this setting.

    Attributes
    ----------
    labels_ : ndarray of shape (m,)

    References
    ----------
    Wolpert, "Stacked generalization", Neural Networks, 1992.

    Examples
    --------
    >>> import pandas as pd
    >>> import rankabstain as ra
    >>> X = pd.DataFrame({"season": ["summer", "winter"] * 10, "age": [*range(20, 39), None]})
    >>> Y = ra.rankings.from_orders(["juice > tea", "tea > juice"] * 10)
    >>> print(StackingRanker(random_state=0).fit(X, Y).predict_order(X[:1])[0])
    juice > tea
    """

    _queries_per_chunk = 1024
    _holds_rows_out = True
    _preparation = Preparer
    _takes_ties = True

    def __init__(
        self,
        rankers: Sequence[Any] | None = None,
        *,
        cv: int = 5,
        n_jobs: int | None = None,
        random_state: Seed = None,
        ties: str = "unknown",
    ) -> None:
        self.rankers = rankers
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.ties = ties

    def _new_preparer(self, table: CheckedTable) -> Preparer | None:
        # Members that the user chose prepare the table themselves, each in its own way.
        if self.rankers is not None:
            return None
        return Preparer()

    def _features(self, table: CheckedTable) -> CheckedTable:
        """The table that the members get. So `_fit` and `_predict_block` take no plain matrix."""
        if self._preparer is None:
            return table
        numbers = self._preparer._prepare(table)
        return CheckedTable(numbers, table.call, is_prepared=True)

    def _default_members(self) -> list[Ranker]:
        """Rankers that err in different ways, and each give held-out predictions cheaply."""
        n_jobs = self.n_jobs
        return [
            SmoothRanker(n_jobs=n_jobs),
            SmoothRanker(curved=True, n_jobs=n_jobs),
            ForestRanker(88, min_samples_leaf=1, n_jobs=n_jobs),
            ForestRanker(
                32, min_samples_leaf=5, max_features=1 / 3, splitter="best", n_jobs=n_jobs
            ),
            KNeighborsRanker(model="vote", n_jobs=n_jobs),
        ]

    def _new_members(self, rng: np.random.Generator) -> list[Any]:
        """Unfitted copies of the members, each with a seed and the stack's reading of ties."""
        if self.rankers is None:
            originals = self._default_members()
        else:
            originals = [_prepared(ranker) for ranker in _checked_rankers(self.rankers)]
        members = [seeded(original, draw_seed(rng)) for original in originals]
        if self._ties.are_outcomes:
            for member in members:
                _make_predict_ties(member)
        return members

    def _fit(  # type: ignore[override]
        self, X: CheckedTable, targets: Targets, weights: Array, **more: Any
    ) -> None:
        n = len(targets)
        rng = generator(self.random_state)
        members = self._new_members(rng)
        if self._preparer is not None:
            # One wild cell would decide the fit of a linear member.
            X = CheckedTable(tamed(X.matrix()), X.call, is_prepared=True)
        sample = Sample(X, targets, weights, more.get("groups"))
        folds = split(unit_codes(sample.groups, n), check_count(self.cv, "cv", 2), rng)
        self._fitted = [fit_clone(member, *sample) for member in steps(members, "rankers")]

        self._blend = new_blend(len(members), targets.m, self._ties)
        if not folds:
            # A single unit cannot be held out, so the blend stays a plain average.
            return
        n_rows = max(_FEWEST_ROWS_FOR_BLEND, self._blend.pairs_used // math.comb(targets.m, 2))
        rows = np.sort(rng.permutation(n)[:n_rows])
        # The default members can leave out single rows without a new fit, but not whole groups.
        # These are generators, so that only one member's relations are held at a time.
        if self.rankers is None and sample.groups is None:
            held_out = (
                fitted._held_out(X.matrix(), targets, weights, rows) for fitted in self._fitted
            )
        else:
            held_out = (self._cross_predict(member, sample, folds, rows) for member in members)
        self._blend.fit(held_out, targets.take(rows), weights[rows])

    def _cross_predict(
        self, member: Any, sample: Sample, folds: list[tuple[Array, Array]], rows: Array
    ) -> Array:
        """(rows, m, m) for some rows of the sample, each from a fit to the other folds."""
        m = sample.targets.m
        values = np.empty((len(rows), m, m))
        for train, test in steps(folds, "folds"):
            in_fold = np.isin(rows, test)
            if in_fold.any():
                fitted = fit_clone(member, *sample.take(train))
                queries = sample.table.take(rows[in_fold])
                values[in_fold] = self._values_of(fitted, queries, self.n_jobs)
        return values

    def _values_of(self, member: Any, table: CheckedTable, n_jobs: int | None = None) -> Array:
        """A fitted member's (rows, m, m) relations, in the stack's order of labels."""
        relations = relations_of(member, table)
        values = relations._dense(n_jobs)
        # A frozen member may have been fitted to the labels in another order.
        order = alignment(relations.labels, self._labels, "A member")
        if order is None:
            return values
        return values[:, order][:, :, order]

    def _predict_block(self, X: CheckedTable) -> Array:  # type: ignore[override]
        return self._blend.apply(self._values_of(member, X) for member in self._fitted)

    def __export__(self) -> Fields:
        return ranker_header(self) | {"members": self._fitted} | self._blend.export()

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record, rankers=None)
        members = [saved.part(Ranker, ranker._n_prepared) for saved in record.records("members")]
        ranker._fitted = members
        # Only a stack of the default members has a preparer. Any other needs `rankers` for a refit.
        if ranker._preparer is None:
            ranker.rankers = clone(members)
        for member in members:
            # This refuses a member whose labels are not the stack's.
            alignment(final_step(member)._labels, ranker._labels, f"a member of {record.where}")
        ranker._blend = new_blend(len(members), len(ranker._labels), ranker._ties)
        ranker._blend.restore_coefficients(record)
        return ranker


def _checked_rankers(rankers: Any) -> Sequence[Any]:
    """Check the parameter `rankers`, which has no names, unlike that of scikit-learn's stacks."""
    is_filled_list = isinstance(rankers, Sequence) and len(rankers) > 0
    if not is_filled_list or not all(hasattr(ranker, "fit") for ranker in rankers):
        raise ValueError("rankers must be a list of one or more rankers, without names.")
    return rankers


def _make_predict_ties(member: Any) -> None:
    """Set every parameter `ties` of the member, at any depth, so that a tie is an outcome."""
    if hasattr(member, "get_params"):
        names = [name for name in member.get_params() if name == "ties" or name.endswith("__ties")]
        if names:
            member.set_params(**dict.fromkeys(names, Ties.EQUAL.value))
    if not ties_of(member).are_outcomes:
        raise ValueError(
            f"With ties='equal' every member must predict ties, as a ForestRanker can, but "
            f"this {type(final_step(member)).__name__} does not."
        )
