"""Penalised regression of Plackett-Luce log-worths, and the choice of its settings."""

import warnings
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from rankabstain._data.design import Design
from rankabstain._data.targets import Targets
from rankabstain._estimators.folds import split, unit_codes
from rankabstain._relations.scoring import squared_error
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.progress import Task, counted, steps
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array
from rankabstain.distributions import (
    _LIKELIHOODS,
    PlackettLuce,
    _davidson_losses,
    _davidson_pairwise,
)
from rankabstain.rankers._tuning import weaken_penalty

# The name of the likelihood of pairs with three outcomes, beside those in `_LIKELIHOODS`.
DAVIDSON = "davidson"
# The penalties that are tried, from one that leaves little but the intercepts to almost none.
_PENALTIES = 10.0 ** np.arange(4, -2.1, -0.5)
# The penalty where there are too few rows to choose one.
_DEFAULT_PENALTY = 1.0
# The intercepts' own penalty, which keeps a label that always wins finite.
_INTERCEPT_PENALTY = 0.1
# A fit ends when a step lowers the loss by less than this share. The final fit is precise.
_PRECISE = 1e-12
# A fit that only serves to choose settings may end sooner.
_ROUGH = 1e-7
# L-BFGS seldom needs fewer rounds, which a forecast of its time counts on.
_FEW_ROUNDS = 10
# Each fit of the cross-validation then sees 80% of the rows.
_FOLDS = 5
# A few thousand held-out rows settle the choice, so a table of more rows than this uses one fold.
_ROWS_FOR_ONE_FOLD = 20_000
# A held-out loss that is larger by this factor is worse by more than the noise of a rough fit.
_CLEARLY_WORSE = 1.001


class Regression(NamedTuple):
    """A likelihood of some rows, as a function of the coefficients.

    The coefficients have the shape (design.width, n_scores), with the intercepts in the last row.
    """

    design: Design
    targets: Targets
    weights: Array
    likelihood: str

    @property
    def n_scores(self) -> int:
        """How many numbers are linear in the features: the log-worths, and Davidson's log ν."""
        if self.likelihood == DAVIDSON:
            return self.targets.m + 1
        return self.targets.m

    def take(self, rows: Array) -> Self:
        """The same regression on these rows alone."""
        return self._replace(
            design=self.design.take(rows),
            targets=self.targets.take(rows),
            weights=self.weights[rows],
        )

    def _scores(self, coefficients: Array) -> Array:
        """(n, n_scores), in the order of memory that the kernels need."""
        return np.ascontiguousarray(self.design.apply(coefficients))

    def loss(self, coefficients: Array) -> tuple[float, Array]:
        """The negative log-likelihood without the penalty, and its gradient."""
        scores = self._scores(coefficients)
        # The kernel fills this with the gradient by the scores.
        gradient = np.zeros(scores.shape)
        arguments = (*self.targets.chains, self.weights, scores, gradient)
        if self.likelihood == DAVIDSON:
            loss = _davidson_losses(*arguments, self.targets.ties_count)
        else:
            loss = _LIKELIHOODS[self.likelihood](*arguments)
        return loss, self.design.transposed(gradient)

    def squared_error(self, coefficients: Array) -> float:
        """The Brier score of the coefficients on these rows, as a weighted sum."""
        scores = self._scores(coefficients)

        def error_of(rows: slice) -> float:
            if self.likelihood == DAVIDSON:
                values = _davidson_pairwise(scores[rows])
            else:
                values = PlackettLuce._of(scores[rows], self.targets.labels).pairwise()
            return squared_error(values, self.targets, rows, self.weights)

        return sum(error_of(rows) for rows in chunks(len(scores), self.targets.m**2))

    def _penalties(self, alpha: Array | float) -> Array:
        """(design.width, 1): the penalty on each row of the coefficients."""
        on_intercepts = _INTERCEPT_PENALTY
        if self.likelihood == DAVIDSON:
            # Where ties are common, a sure win takes a wide gap between the intercepts.
            on_intercepts /= 10
        on_slopes = np.full(self.design.width - 1, alpha)
        return np.r_[on_slopes, on_intercepts][:, None]

    def solve(
        self, alpha: Array | float, start: Array | None = None, tolerance: float = _PRECISE
    ) -> Array:
        """The best coefficients under the penalty `alpha`, which may differ by feature."""
        shape = (self.design.width, self.n_scores)
        penalties = self._penalties(alpha)
        # L-BFGS is quickest if the curvature is about 1 in every direction. In these units it is,
        # for the intercepts and under any penalty.
        unit = 1 / np.sqrt(self.weights.sum() / 4 + penalties)

        def objective(flat: Array) -> tuple[float, Array]:
            coefficients = flat.reshape(shape) * unit
            loss, gradient = self.loss(coefficients)
            penalty_gradient = penalties * coefficients
            penalty = (penalty_gradient * coefficients).sum() / 2
            return loss + penalty, ((gradient + penalty_gradient) * unit).ravel()

        if start is None:
            start = np.zeros(shape)
        flat_start = (start / unit).ravel()
        options = {"ftol": tolerance, "gtol": 1e-9, "maxiter": 3000, "maxcor": 20}
        with Task("rounds", alike=_FEW_ROUNDS) as task:
            each_round = counted(objective, task)
            result = minimize(each_round, flat_start, jac=True, method="L-BFGS-B", options=options)
        if result.status == 1:  # It ran out of iterations.
            message = "LinearRanker did not converge; a larger alpha would help."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return result.x.reshape(shape) * unit

    def solve_adaptively(self, alpha: float) -> Array:
        """Solve twice, the second time with less penalty on the features that mattered most."""
        rough = self.solve(alpha, tolerance=_ROUGH)
        slopes = rough[:-1]
        sizes = (slopes**2).sum(axis=1) + 1e-12
        # Two thirds follow the feature's size and one third is the same for all, so that no
        # feature gets more than three times the penalty.
        relevance = (2 * sizes / sizes.mean() + 1) / 3
        return self.solve(alpha / relevance, start=rough)


def choose_settings(
    regression: Regression, likelihoods: list[str], groups: Array | None, n_jobs: int | None
) -> tuple[Regression, float]:
    """The regression and the penalty with the least cross-validated Brier score.

    The regression gets one of the `likelihoods`: the earlier one, if two do equally well.
    """
    n = len(regression.targets)
    folds = split(unit_codes(groups, n), _FOLDS, np.random.default_rng(0))
    if not folds or n < _FOLDS:
        return regression, _DEFAULT_PENALTY
    folds = folds[: 1 + _ROWS_FOR_ONE_FOLD // n]
    # On chains of two labels the likelihoods are one and the same.
    longest_chain = np.diff(regression.targets.chains.start).max(initial=0)
    if longest_chain <= 2:
        likelihoods = likelihoods[:1]

    candidates = [regression._replace(likelihood=name) for name in likelihoods]
    counted_candidates = steps(candidates, "likelihoods")
    results = [_best_penalty(candidate, folds, n_jobs) for candidate in counted_candidates]
    penalties, losses = zip(*results, strict=True)
    best = np.argmin(losses)
    return candidates[best], penalties[best]


class _Fold:
    """One fold of the cross-validation. Each of its fits starts from the one before."""

    def __init__(self, regression: Regression, train: Array, test: Array) -> None:
        self._train = regression.take(train)
        self._test = regression.take(test)
        self._coefficients: Array | None = None

    def held_out_loss(self, alpha: float) -> float:
        """Fit the training rows under this penalty, and score the test rows."""
        self._coefficients = self._train.solve(alpha, self._coefficients, _ROUGH)
        return self._test.squared_error(self._coefficients)


def _best_penalty(
    regression: Regression, splits: list[tuple[Array, Array]], n_jobs: int | None
) -> tuple[float, float]:
    """The penalty with the least loss over the (train, test) `splits`, and that loss."""
    folds = [_Fold(regression, train, test) for train, test in splits]

    def loss(alpha: float) -> float:
        return sum(thread_map(lambda fold: fold.held_out_loss(alpha), folds, n_jobs, "folds"))

    return weaken_penalty(loss, _PENALTIES, _CLEARLY_WORSE)
