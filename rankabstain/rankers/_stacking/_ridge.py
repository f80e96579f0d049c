"""A ridge logistic regression that also predicts each of its rows as if it had been left out.

It has its own Newton's method rather than `_newton.minimise`, for speed. It keeps its derivatives
from one penalty to the next, takes none at a step that it rejects, and ends with the factor of the
Hessian that leaving rows out needs. With `minimise`, a whole stack takes 7% to 23% more CPU time.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from rankabstain._estimators.blend import logistic_losses
from rankabstain._types import Array

# The intercept's own penalty, which keeps it finite for a label that always wins.
_INTERCEPT_PENALTY = 0.05
# Newton's method ends once a step would lower the loss by less than half of this.
_LEAST_GAIN = 0.05
# It needs only a few steps. This limit only keeps a hopeless case from running on.
_MOST_STEPS = 100
# A row whose outcome has less variance than this is fitted beyond doubt, and adds no curvature.
_LEAST_VARIANCE = 1e-7
# A row that decides its own prediction has a leverage of 1, which would divide by 0.
_MOST_LEVERAGE = 0.999


class _Trial(NamedTuple):
    """Some coefficients, and their log loss without the penalty.

    A row's margin is the log-odds of its true answer, and its miss is the chance of the other one.
    """

    coefficients: Array
    loss: float
    margins: Array
    misses: Array

    def penalised_loss(self, penalties: Array) -> float:
        return self.loss + penalties @ self.coefficients**2 / 2


class RidgeLogistic:
    """The regression of one yes-or-no question on the rows that answer it.

    Parameters
    ----------
    terms : ndarray of shape (n, terms)
        The last column is the constant 1.
    signs : ndarray of shape (n,)
        1 for yes, -1 for no, and 0 for a row that does not say.
    weights : ndarray of shape (n,)
    start : ndarray of shape (terms,), optional
        The coefficients from which the first fit starts. Each later one starts from the last.
    """

    def __init__(
        self, terms: Array, signs: Array, weights: Array, start: Array | None = None
    ) -> None:
        self._all_terms = terms
        self._rows = np.flatnonzero(signs)
        self._signs = signs[self._rows]
        self._weights = weights[self._rows]
        self._terms = terms
        if len(self._rows) < len(terms):
            self._terms = terms[self._rows]
        if start is None:
            start = np.zeros(terms.shape[1])
        self._move_to(self._try(start))

    @property
    def coefficients(self) -> Array:
        """(terms,): the result of the last fit."""
        return self._current.coefficients

    def _try(self, coefficients: Array) -> _Trial:
        """How well these coefficients fit."""
        margins = self._terms @ coefficients * self._signs
        losses, misses = logistic_losses(margins)
        return _Trial(coefficients, float(self._weights @ losses), margins, misses)

    def _move_to(self, trial: _Trial) -> None:
        """Accept a trial, and take its derivatives. Without the penalty, they serve for any."""
        self._current = trial
        # How fast each row's loss falls with its margin, and the second derivative.
        self._pulls = self._weights * trial.misses
        self._curvatures = self._pulls * (1 - trial.misses)
        self._gradient = -((self._pulls * self._signs) @ self._terms)

        variances = trial.misses * (1 - trial.misses)
        self._doubtful = (variances > _LEAST_VARIANCE).nonzero()[0]
        scaled = self._terms.take(self._doubtful, axis=0)
        scaled *= np.sqrt(self._curvatures.take(self._doubtful))[:, None]
        self._hessian = scaled.T @ scaled

    def fit(self, penalty: float) -> None:
        """Minimise the log loss plus `penalty` / 2 times the sum of the squared slopes."""
        penalties = np.full(len(self.coefficients), penalty)
        penalties[-1] = _INTERCEPT_PENALTY
        for _ in range(_MOST_STEPS):
            # A little more on the diagonal keeps rounding from making the Hessian singular.
            ridge = np.diag(penalties + 1e-12 * self._hessian.trace())
            self._cholesky = np.linalg.cholesky(self._hessian + ridge)
            gradient = penalties * self.coefficients + self._gradient
            step, _status = lapack.dpotrs(self._cholesky.T, gradient)
            if gradient @ step < _LEAST_GAIN:
                return
            # Halve the step until it does no harm.
            loss_before = self._current.penalised_loss(penalties)
            trial = self._try(self.coefficients - step)
            while trial.penalised_loss(penalties) > loss_before:
                step /= 2
                trial = self._try(self.coefficients - step)
            self._move_to(trial)

    def _left_out_margins(self, places: Array) -> Array:
        """The margins at these places among the answering rows, each from a fit without that row.

        One Newton step from the full fit gives: margin - pull v / (1 - curvature v). Here v is the
        variance xᵀ H⁻¹ x of the log-odds, for the row's terms x and the penalised Hessian H.
        """
        # A product with the inverse is several times as fast as a triangular solve.
        inverse, _status = lapack.dtrtri(self._cholesky.T)
        whitened = self._terms.take(places, axis=0) @ inverse
        variances = np.einsum("ij,ij->i", whitened, whitened)
        leverages = np.minimum(self._curvatures[places] * variances, _MOST_LEVERAGE)
        return self._current.margins[places] - self._pulls[places] * variances / (1 - leverages)

    def fit_and_score(self, penalty: float) -> float:
        """Fit with this penalty, and return the leave-one-out log loss."""
        self.fit(penalty)
        # Leaving out a row that is fitted beyond doubt changes nothing.
        margins = self._current.margins.copy()
        margins[self._doubtful] = self._left_out_margins(self._doubtful)
        losses, _misses = logistic_losses(margins)
        return float(self._weights @ losses)

    def left_out_log_odds(self, rows: Array) -> Array:
        """The log-odds of yes for these of the n rows, each from a fit without it."""
        # A row that does not answer the question was left out of the fit anyway.
        log_odds = self._all_terms[rows] @ self.coefficients
        place_of_row = np.full(len(self._all_terms), -1)
        place_of_row[self._rows] = np.arange(len(self._rows))
        answers = place_of_row[rows] >= 0
        places = place_of_row[rows[answers]]
        log_odds[answers] = self._left_out_margins(places) * self._signs[places]
        return log_odds
