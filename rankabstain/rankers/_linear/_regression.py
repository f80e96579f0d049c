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
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array
from rankabstain.distributions import (
    _LIKELIHOODS,
    PlackettLuce,
    _davidson_losses,
    _davidson_pairwise,
)

_PENALTIES = 10.0 ** np.arange(4, -2.1, -0.5)
# The intercepts' own penalty, which keeps a label that always wins finite.
_INTERCEPT_PENALTY = 0.1
# The likelihood of pairs with three outcomes.
DAVIDSON = "davidson"


class Regression(NamedTuple):
    """A likelihood of some rows, as a function of the coefficients."""

    design: Design
    targets: Targets
    weights: Array
    likelihood: str

    @property
    def outputs(self) -> int:
        """How many numbers are linear in the features: the log-worths, and Davidson's log ν."""
        return self.targets.m + (self.likelihood == DAVIDSON)

    def take(self, rows: Array) -> Self:
        return self._replace(
            design=self.design.take(rows),
            targets=self.targets.take(rows),
            weights=self.weights[rows],
        )

    def loss(self, coefficients: Array) -> tuple[float, Array]:
        scores = np.ascontiguousarray(self.design.apply(coefficients))
        gradient = np.zeros(scores.shape)
        rows = *self.targets.chains, self.weights, scores, gradient
        if self.likelihood == DAVIDSON:
            loss = _davidson_losses(*rows, self.targets.ties_count)
        else:
            loss = _LIKELIHOODS[self.likelihood](*rows)
        return loss, self.design.transposed(gradient)

    def squared_error(self, coefficients: Array) -> float:
        scores = np.ascontiguousarray(self.design.apply(coefficients))

        def values(rows: slice) -> Array:
            if self.likelihood == DAVIDSON:
                return _davidson_pairwise(scores[rows])
            return PlackettLuce._of(scores[rows], self.targets.labels).pairwise()

        parts = chunks(len(scores), self.targets.m**2)
        return sum(squared_error(values(rows), self.targets, rows, self.weights) for rows in parts)

    def solve(self, alpha: Array | float, start: Array | None, tolerance: float) -> Array:
        shape, mass = (self.design.width, self.outputs), self.weights.sum()
        # Where ties are common, a sure win takes a wide gap between the intercepts.
        of_intercepts = _INTERCEPT_PENALTY / (10 if self.likelihood == DAVIDSON else 1)
        penalty = np.r_[np.full(shape[0] - 1, alpha), of_intercepts][:, None]
        # In these units the curvature is about 1 for the intercepts and for any penalty.
        unit = 1 / np.sqrt(mass / 4 + penalty)

        def objective(flat: Array) -> tuple[float, Array]:
            coefficients = flat.reshape(shape) * unit
            loss, gradient = self.loss(coefficients)
            pull = penalty * coefficients
            return loss + (pull * coefficients).sum() / 2, ((gradient + pull) * unit).ravel()

        first = np.zeros(shape) if start is None else start / unit
        options = {"ftol": tolerance, "gtol": 1e-9, "maxiter": 3000, "maxcor": 20}
        result = minimize(objective, first.ravel(), jac=True, method="L-BFGS-B", options=options)
        if result.status == 1:
            message = "LinearRanker did not converge; a larger alpha would help."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return result.x.reshape(shape) * unit

    def solve_adaptively(self, alpha: float) -> Array:
        """Solve twice, the second time with less penalty on the features that mattered most."""
        first = self.solve(alpha, None, 1e-7)
        sizes = (first[:-1] ** 2).sum(axis=1) + 1e-12
        # Two thirds follow the feature's size and one third is the same for all, so that no
        # feature gets more than three times the penalty.
        relevance = (2 * sizes / sizes.mean() + 1) / 3
        return self.solve(alpha / relevance, first, 1e-12)


def choose_settings(
    whole: Regression, likelihoods: list[str], groups: Array | None, n_jobs: int | None
) -> tuple[Regression, float]:
    """The regression and penalty with the least held-out Brier score; the earlier one of equals."""
    n = len(whole.targets)
    folds = split(unit_codes(groups, n), 5, np.random.default_rng(0))
    if not folds or n < 5:
        return whole, 1.0
    # A few thousand held-out rows settle the choice.
    folds = folds[: 1 + 20_000 // n]
    # On chains of two labels the likelihoods are one and the same.
    if np.diff(whole.targets.chains.start).max(initial=0) <= 2:
        likelihoods = likelihoods[:1]
    candidates = [whole._replace(likelihood=name) for name in likelihoods]
    losses, penalties = np.transpose([_search(each, folds, n_jobs) for each in candidates])
    best = losses.argmin()
    return candidates[best], float(penalties[best])


def _search(
    whole: Regression, folds: list[tuple[Array, Array]], n_jobs: int | None
) -> tuple[float, float]:
    """Weaken the penalty, from warm starts, while the held-out loss gains: (loss, penalty)."""
    problems = [(whole.take(train), whole.take(test)) for train, test in folds]
    starts: list[Array | None] = [None] * len(folds)
    best, least = 1.0, np.inf
    for alpha in _PENALTIES:

        def held_out(fold: int, alpha: float = alpha) -> float:
            train, test = problems[fold]
            starts[fold] = fitted = train.solve(alpha, starts[fold], 1e-7)
            return test.squared_error(fitted)

        loss = sum(thread_map(held_out, range(len(folds)), n_jobs))
        if loss < least:
            best, least = float(alpha), loss
        elif alpha < best / 5 and loss > least * 1.001:
            break
    return least, best
