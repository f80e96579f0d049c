"""A blend of rankers, fitted to their predictions for rows that they have not seen."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from rankabstain._data.targets import Targets
from rankabstain._data.validation import alignment, check_count, draw_seed, generator
from rankabstain._estimators.folds import split, unit_codes
from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain._estimators.sample import Sample
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._estimators.unwrap import final_step, relations_of, ties_of
from rankabstain._features.ranges import tamed
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._types import Array, Seed, Table
from rankabstain.preprocessing import Preparer, _prepared
from rankabstain.rankers._base import Ranker
from rankabstain.rankers._forest import ForestRanker
from rankabstain.rankers._neighbors import KNeighborsRanker
from rankabstain.rankers._stacking._blends import Blend, BlendWithTies
from rankabstain.rankers._stacking._smooth import SmoothRanker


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
    Wolpert, "Stacked generalization", 1992.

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
        return Preparer() if self.rankers is None else None

    def _features(self, table: CheckedTable) -> CheckedTable:
        """The table that the members get."""
        if self._preparer is None:
            return table
        numbers = self._preparer._prepare(table)
        return CheckedTable(numbers, table.call, is_prepared=True)

    def _members(self) -> list[Any]:
        if self.rankers is not None:
            if (
                not isinstance(self.rankers, Sequence)
                or not all(hasattr(r, "fit") for r in self.rankers)
                or not self.rankers
            ):
                raise ValueError("rankers must be a list of one or more rankers, without names.")
            return [_prepared(ranker) for ranker in self.rankers]
        smooth: dict[str, Any] = {"min_samples_leaf": 5, "max_features": 1 / 3, "splitter": "best"}
        return [
            SmoothRanker(n_jobs=self.n_jobs),
            SmoothRanker(curved=True, n_jobs=self.n_jobs),
            ForestRanker(88, min_samples_leaf=1, n_jobs=self.n_jobs),
            ForestRanker(32, n_jobs=self.n_jobs, **smooth),
            KNeighborsRanker(model="vote", n_jobs=self.n_jobs),
        ]

    def _reading_ties(self, member: Any) -> Any:
        """The member, which is a copy, set to predict ties if the stack does."""
        if self.ties != "equal":
            return member
        settings = member.get_params() if hasattr(member, "get_params") else {}
        if names := [name for name in settings if name.rpartition("__")[2] == "ties"]:
            member.set_params(**dict.fromkeys(names, "equal"))
        if ties_of(member) != "equal":
            raise ValueError(
                f"With ties='equal' every member must predict ties, as a ForestRanker can, but "
                f"this {type(final_step(member)).__name__} does not."
            )
        return member

    def _fit(self, X: Any, targets: Targets, weights: Array, **more: Any) -> None:
        n, m, groups, rng = (
            len(targets),
            targets.m,
            more.get("groups"),
            generator(self.random_state),
        )
        members = [self._reading_ties(seeded(member, draw_seed(rng))) for member in self._members()]
        if self._preparer is not None:
            X = CheckedTable(tamed(X.matrix()), X.call, is_prepared=True)
        sample = Sample(X, targets, weights, groups)
        folds = split(unit_codes(groups, n), check_count(self.cv, "cv", 2), rng)
        self._fitted = [fit_clone(member, *sample) for member in members]
        self._blend = (BlendWithTies if self.ties == "equal" else Blend)(len(members), m)
        if not folds:
            return
        rows = np.sort(rng.permutation(n)[: max(100, self._blend.pairs_used // math.comb(m, 2))])

        def held_out(member: Any, fitted: Any) -> Array:
            if self.rankers is None and groups is None:
                return fitted._held_out(X.matrix(), targets, weights, rows)
            out = np.empty((len(rows), m, m))
            for train, test in folds:
                if (wanted := np.isin(rows, test)).any():
                    part = fit_clone(member, *sample.take(train))
                    out[wanted] = self._values(part, X.take(rows[wanted]), self.n_jobs)
            return out

        opinions = (held_out(*pair) for pair in zip(members, self._fitted, strict=True))
        self._blend.fit(opinions, targets.take(rows), weights[rows])

    def _values(self, member: Any, X: Table, n_jobs: int | None = None) -> Array:
        """A member's relation, in the stack's order of labels. A frozen one has its own."""
        relations = relations_of(member, X)
        values, order = (
            relations._dense(n_jobs),
            alignment(relations.labels, self._labels, "A member"),
        )
        return values if order is None else values[:, order][:, :, order]

    def _predict_block(self, X: Table) -> Array:
        return self._blend.apply(self._values(member, X) for member in self._fitted)

    def __export__(self) -> Fields:
        return ranker_header(self) | {
            "members": self._fitted,
            "blend": self._blend.weights,
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record, rankers=None)
        width = ranker._n_prepared
        members = [member.part(Ranker, width) for member in record.records("members")]
        ranker._fitted = members
        if ranker._preparer is None:
            ranker.rankers = clone(members)
        for member in members:
            alignment(final_step(member)._labels, ranker._labels, f"a member of {record.where}")
        kind = BlendWithTies if ranker.ties == "equal" else Blend
        ranker._blend = blend = kind(len(members), len(ranker._labels))
        blend.weights = record.array("blend", blend.weights.shape)
        return ranker
