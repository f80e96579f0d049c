"""Models whose parameters are linear in the features."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from rankabstain._jit import serial_blas, thread_map
from rankabstain._targets import Targets
from rankabstain._types import Array, Table
from rankabstain._validation import check_choice, check_number
from rankabstain.distributions import Distribution, Mallows, PlackettLuce
from rankabstain.distributions.mallows._registry import DISTANCES, get_distance
from rankabstain.distributions.plackett_luce._likelihood import merge_close, row_losses
from rankabstain.metrics._probabilities import squared_error
from rankabstain.rankers._base import SelfTuningRanker
from rankabstain.rankers._design import Design
from rankabstain.rankers._folds import split, unit_codes
from rankabstain.rankers._local import DISTRIBUTIONS
from rankabstain.rankers._spread import LinearSpread

_PENALTIES = 10.0 ** np.arange(4, -2.1, -0.5)
# The intercepts' own penalty, which keeps a label that always wins finite.
_INTERCEPT_PENALTY = 0.1


class LinearRanker(SelfTuningRanker):
    """A Plackett-Luce or Mallows model from scores that are linear in the features.

    The scores are Plackett-Luce log-worths of greatest penalised likelihood. For Mallows their
    order is the centre, and log θ is linear in the features and in the log of the scores' spread.
    Features are standardised inside.

    Parameters
    ----------
    model : {"plackett_luce", "mallows"}
    distance : str
        The Mallows model's distance.
    alpha : float or "auto"
        The penalty is alpha / 2 times the sum of the squared standardised coefficients. "auto"
        chooses it by the cross-validated Brier score, and then shifts it from the features that
        matter most to the others.
    n_jobs : int, optional

    Attributes
    ----------
    coef_ : DataFrame of shape (d, m)
        A row for each feature and a column for each label, in the features' own units.
    intercept_ : Series of shape (m,)
    alpha_ : float

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y = ra.datasets.load_iris_ranking()
    >>> LinearRanker().fit(X, Y).coef_.loc["petal width (cm)"].idxmax()
    'virginica'
    """

    _queries_per_chunk = 4096

    def __init__(
        self,
        model: str = "plackett_luce",
        distance: str = "kendall",
        *,
        alpha: float | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.model = model
        self.distance = distance
        self.alpha = alpha
        self.n_jobs = n_jobs

    def _fit(self, X: Table, targets: Targets, weights: Array, **more: Any) -> None:
        check_choice(self.distance, "distance", DISTANCES)
        mallows = check_choice(self.model, "model", DISTRIBUTIONS) == "mallows"
        distance = get_distance(self.distance, targets.m) if mallows else None
        with serial_blas():
            design = Design.standardising(X, weights)
            problem = _Problem(design, targets, weights)
            if self.alpha == "auto":
                self.alpha_ = _choose_penalty(problem, more["groups"], self.n_jobs)
                first = problem.solve(self.alpha_, None, 1e-7)
                fitted = problem.solve(self.alpha_ / _relevance(first[:-1]), first, 1e-12)
            else:
                self.alpha_ = check_number(self.alpha, 'alpha, if not "auto",', strict=True)
                fitted = problem.solve(self.alpha_, None, 1e-12)
            self._slopes, self._offsets = design.in_own_units(fitted)
            self._spread: LinearSpread | None = None
            if distance is not None:
                self._spread = LinearSpread(distance, design, self._scores(X), targets, weights)
        features, labels = getattr(self, "feature_names_in_", None), list(targets.labels)
        self.coef_ = pd.DataFrame(self._slopes, index=features, columns=labels)
        self.intercept_ = pd.Series(self._offsets, index=labels)

    def _scores(self, X: Table) -> Array:
        scores = np.ascontiguousarray(X @ self._slopes + self._offsets)
        merge_close(scores, 1e-9)
        return scores

    def _has_distribution(self) -> bool:
        return True

    def _model_block(self, X: Table) -> Distribution:
        with serial_blas():
            scores = self._scores(X)
            if self._spread is None:
                return PlackettLuce._of(scores, self._labels)
            centers, theta = self._spread.predict(X, scores)
            return Mallows._of(centers, theta, self._spread.name, self._labels)

    def predict_distribution(self, X: Table) -> Distribution:
        """A batch of n models."""
        return self._distribution(X)


class _Problem:
    """The Plackett-Luce likelihood of some rows, as a function of the coefficients."""

    def __init__(self, design: Design, targets: Targets, weights: Array) -> None:
        self.design, self.targets, self.weights = design, targets, weights

    def take(self, rows: Array) -> "_Problem":
        return _Problem(self.design.take(rows), self.targets.take(rows), self.weights[rows])

    def loss(self, coefficients: Array) -> tuple[float, Array]:
        scores = np.ascontiguousarray(self.design.apply(coefficients))
        gradient = np.zeros(scores.shape)
        loss = row_losses(*self.targets.chains, self.weights, scores, gradient)
        return loss, self.design.transposed(gradient)

    def squared_error(self, coefficients: Array) -> float:
        model = PlackettLuce._of(self.design.apply(coefficients), self.targets.labels)
        parts = model._chunks()
        return sum(
            squared_error(model._block(r), self.targets.pairs(r), self.weights[r]) for r in parts
        )

    def solve(self, alpha: Array | float, start: Array | None, tolerance: float) -> Array:
        shape, mass = (self.design.width, self.targets.m), self.weights.sum()
        penalty = np.r_[np.full(shape[0] - 1, alpha), _INTERCEPT_PENALTY][:, None]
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


def _relevance(slopes: Array) -> Array:
    """Each feature's squared coefficients, evened out by a third and with a mean of 1."""
    sizes = (slopes**2).sum(axis=1) + 1e-12
    return (2 * sizes / sizes.mean() + 1) / 3


def _choose_penalty(whole: _Problem, groups: Array | None, n_jobs: int | None) -> float:
    """Weaken the penalty, from warm starts, until the held-out Brier score stops gaining."""
    targets = whole.targets
    folds = split(unit_codes(groups, len(targets)), 5, np.random.default_rng(0))
    # A few thousand held-out rows settle the choice.
    folds = folds[: 1 + 20_000 // len(targets)]
    problems = [(whole.take(train), whole.take(test)) for train, test in folds]
    starts: list[Array | None] = [None] * len(folds)
    best, least = 1.0, np.inf
    for alpha in _PENALTIES if folds and len(targets) >= 5 else []:

        def held_out(fold: int, alpha: float = alpha) -> float:
            train, test = problems[fold]
            starts[fold] = fitted = train.solve(alpha, starts[fold], 1e-7)
            return test.squared_error(fitted)

        loss = sum(thread_map(held_out, range(len(folds)), n_jobs))
        if loss < least:
            best, least = float(alpha), loss
        elif alpha < best / 5 and loss > least * 1.001:
            break
    return best
