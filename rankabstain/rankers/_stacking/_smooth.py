"""The stack's smooth members: a logistic regression for each pair, on a shared basis.

One fit also gives each row's leave-one-out prediction, to within a Newton step. That chooses the
penalty and feeds the blend, at a fifth of the cost of cross-validation.
"""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.special import expit

from rankabstain._data.targets import Targets
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import from_pairs
from rankabstain._runtime.memory import require_memory
from rankabstain._runtime.threads import serial_blas, thread_map
from rankabstain._types import Array, Features
from rankabstain.rankers._base import Ranker
from rankabstain.rankers._stacking._basis import Basis
from rankabstain.rankers._stacking._ridge import RidgeLogistic
from rankabstain.rankers._tuning import weaken_penalty

# The penalties that are tried, from one that leaves little but the intercept to almost none.
_PENALTIES = 10.0 ** np.arange(3.5, -3.1, -0.5)
# A held-out loss that is larger by this factor is worse by more than the noise of a rough fit.
_CLEARLY_WORSE = 1.002
# All pairs share one penalty, and this many of them settle it.
_PAIRS_TRIED = 10
# With ties each regression has more rows, so fewer do.
_PAIRS_TRIED_WITH_TIES = 5
# A tie keeps at least about this share of the chance that neither regression says yes.
_TIE_SHARE = 0.1
# Regressions with fewer products in a step would wait longer for the GIL than they work.
_PRODUCTS_FOR_THREADS = 5e6
# Beside its part of the Hessian, a row costs as much as about this many products.
_PRODUCTS_PER_ROW = 400


class SmoothRanker(Ranker):
    """Log-odds that are linear in standardised features or, if `curved`, a sum of curves.

    With ties, each pair has two regressions, one for each label's strictly preceding the other.
    """

    _queries_per_chunk = 4096
    _takes_ties = True

    def __init__(
        self, curved: bool = False, n_jobs: int | None = None, ties: str = "unknown"
    ) -> None:
        self.curved = curved
        self.n_jobs = n_jobs
        self.ties = ties

    def _pairs(self) -> tuple[Array, Array]:
        """The labels i and j of each regression, which asks whether i strictly precedes j."""
        i, j = np.triu_indices(len(self._labels), 1)
        if self._ties.are_outcomes:
            return np.r_[i, j], np.r_[j, i]
        return i, j

    def _count_pairs(self) -> int:
        """How many `_pairs` there are."""
        unordered = math.comb(len(self._labels), 2)
        if self._ties.are_outcomes:
            return 2 * unordered
        return unordered

    def _terms(self, X: Features) -> Array:
        """The (rows, terms) basis of these rows, if there is memory for it."""
        # Each pair that is tried keeps a copy of the rows that compare it.
        n_cells = _PAIRS_TRIED * X.shape[0] * (self._basis.n_terms - 1)
        require_memory(8.0 * n_cells, "The stack")
        return self._basis.expand(X)

    def _regressions(
        self, terms: Array, targets: Targets, weights: Array
    ) -> Callable[..., RidgeLogistic]:
        """A function that sets up the regression of one of the `_pairs`, given its number."""
        first, second = self._pairs()

        def regression_of(pair: int, start: Array | None = None) -> RidgeLogistic:
            labels = (first[[pair]], second[[pair]])
            # A tie that counts is a no.
            signs = np.where(targets.drawn(*labels), -1, targets.signs(*labels))
            return RidgeLogistic(terms, signs[:, 0], weights, start)

        return regression_of

    def _threads_for(self, terms: Array) -> int | None:
        """The `n_jobs` for regressions on these terms. Small ones get a single thread."""
        n, n_terms = terms.shape
        if n * (n_terms**2 + _PRODUCTS_PER_ROW) > _PRODUCTS_FOR_THREADS:
            return self.n_jobs
        return 1

    def _pairs_to_try(self, n_pairs: int) -> list[int]:
        """The numbers of a few evenly spaced pairs, on which the penalty is chosen."""
        count = _PAIRS_TRIED
        if self._ties.are_outcomes:
            count = _PAIRS_TRIED_WITH_TIES
        spaced = np.linspace(0, n_pairs - 1, count).astype(int)
        return np.unique(spaced).tolist()

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        n_pairs = self._count_pairs()
        with serial_blas():
            self._basis = Basis.fit(X, self.curved)
            terms = self._terms(X)
            regression_of = self._regressions(terms, targets, weights)
            n_jobs = self._threads_for(terms)

            tried = self._pairs_to_try(n_pairs)
            regressions = [regression_of(pair) for pair in tried]
            self._penalty, solutions = _choose_penalty(regressions, n_jobs)
            solved = dict(zip(tried, solutions, strict=True))

            def coefficients_of(pair: int) -> Array:
                if pair in solved:
                    return solved[pair]
                regression = regression_of(pair)
                regression.fit(self._penalty)
                return regression.coefficients

            columns = thread_map(coefficients_of, range(n_pairs), n_jobs, "pairs")
        self._coefficients = np.column_stack(columns)

    def _held_out(self, X: Features, targets: Targets, weights: Array, rows: Array) -> Array:
        with serial_blas():
            terms = self._terms(X)
            regression_of = self._regressions(terms, targets, weights)

            def log_odds_of(pair: int) -> Array:
                # The fit starts at its solution, so it only factors the Hessian again.
                regression = regression_of(pair, start=self._coefficients[:, pair])
                regression.fit(self._penalty)
                return regression.left_out_log_odds(rows)

            n_pairs = self._coefficients.shape[1]
            log_odds = thread_map(log_odds_of, range(n_pairs), self._threads_for(terms), "pairs")
        return self._relation(np.transpose(log_odds))

    def _predict_block(self, X: Features) -> Array:
        with serial_blas():
            return self._relation(self._terms(X) @ self._coefficients)

    def _relation(self, log_odds: Array) -> Array:
        """(rows, m, m), from the (rows, pairs) log-odds of the regressions."""
        m = len(self._labels)
        if not self._ties.are_outcomes:
            return from_pairs(expit(log_odds), m)
        ahead, behind = np.hsplit(expit(log_odds), 2)
        # The two regressions are separate, so together they may leave no chance for a tie. Both are
        # then scaled down to leave a little, since the blend takes its logarithm.
        least_tie = (1 - ahead) * (1 - behind) * _TIE_SHARE
        total = np.maximum(ahead + behind + least_tie, 1)
        return from_pairs(ahead / total, m, behind / total)

    def __export__(self) -> Fields:
        return ranker_header(self) | self._basis.export() | {"coefficients": self._coefficients}

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record)
        ranker._basis = Basis.restore(record, ranker.n_features_in_)
        shape = (ranker._basis.n_terms, ranker._count_pairs())
        ranker._coefficients = record.array("coefficients", shape)
        return ranker


def _choose_penalty(
    regressions: list[RidgeLogistic], n_jobs: int | None
) -> tuple[float, list[Array]]:
    """The penalty with the least leave-one-out loss, and each regression's solution under it."""
    solutions = {}

    def loss(penalty: float) -> float:
        losses = thread_map(lambda ridge: ridge.fit_and_score(penalty), regressions, n_jobs)
        solutions[penalty] = [regression.coefficients for regression in regressions]
        return sum(losses)

    best, _least_loss = weaken_penalty(loss, _PENALTIES, _CLEARLY_WORSE)
    return best, solutions[best]
