"""One set of log-worths for all rows, with the covariance of their errors.

An unbeaten label has no finite log-worth of greatest likelihood, so some penalty is needed. A
normal prior on each label adds up over a set of labels, and then outweighs the few matches that
join two sets. Firth's penalty does not: it adds one imaginary match, half won and half lost, for
each free parameter, and puts it on the pairs that decide that parameter.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from rankabstain._data.chains import Votes
from rankabstain._newton import minimise
from rankabstain._types import Array
from rankabstain.distributions.plackett_luce._existence import require_mle
from rankabstain.distributions.plackett_luce._likelihood import merge_close
from rankabstain.distributions.plackett_luce._pooled import PooledLikelihood

# A prior of 0 is computed as this, which changes no digit that matters.
_LEAST_PRIOR = 1e-12
# Beside Firth's penalty, this weak normal prior keeps log ν finite where every match is drawn.
_TIE_PRIOR = 0.1
# Firth's fit ends when no log-worth would move by more than this many of its standard errors.
_TOLERANCE = 2e-3
_MOST_ROUNDS = 200


class Estimate(NamedTuple):
    """A fit of all rows. Log-worths have mean 0 within each part, and so have their errors.

    Attributes
    ----------
    parameters : ndarray of shape (size,)
        Those of the `PooledLikelihood`.
    response : ndarray of shape (m, size)
        The inverse Hessian, which turns a change in the gradient into one in the log-worths.
    parts : ndarray of shape (m,)
        Equal for labels that a chain of comparisons joins.
    """

    parameters: Array
    response: Array
    parts: Array

    @property
    def log_worths(self) -> Array:
        """(m,), and equal where only rounding sets them apart."""
        batch = self.parameters[None, : len(self.parts)].copy()
        merge_close(batch, 1e-10)
        return batch[0]

    @property
    def tie(self) -> float:
        """Davidson's ν; 0 if no tie counts."""
        if len(self.parameters) == len(self.parts):
            return 0.0
        return float(np.exp(self.parameters[-1]))

    def covariance(self) -> Array:
        """(m, m), if the model is right and the rows are independent."""
        return _symmetric(self.response[:, : len(self.parts)])

    def sandwich(self, scatter: Array) -> Array:
        """(m, m): the covariance that follows from the `scatter` of the gradient."""
        return _symmetric(self.response @ scatter @ self.response.T)


def _symmetric(matrix: Array) -> Array:
    return (matrix + matrix.T) / 2


def estimate(likelihood: PooledLikelihood, prior: float | None) -> Estimate:
    """Fit with a normal prior of this precision, or with Firth's penalty if it is None."""
    if prior == 0:
        distinct, repeats = likelihood.targets.condensed(likelihood.weights)
        require_mle(distinct, Votes.pooled(repeats))
    objective = _Objective(likelihood, prior)
    if prior is None:
        return _with_firths_penalty(objective)
    parameters = objective.minimum(np.zeros(likelihood.size), None)
    return objective.estimate(parameters, objective.derivatives(parameters)[2])


class _Objective:
    """Minus the log-likelihood with a normal prior, made to have a single minimum."""

    def __init__(self, likelihood: PooledLikelihood, prior: float | None) -> None:
        self.likelihood = likelihood
        self.m = likelihood.targets.m
        self.precisions = np.full(likelihood.size, max(prior or 0, _LEAST_PRIOR))
        if prior is None:
            self.precisions[self.m :] = _TIE_PRIOR

        comparisons = likelihood.comparisons
        parts = connected_components(sparse.csr_array(comparisons), directed=False)[1]
        self.parts = parts
        self.mean_of_part = (parts[:, None] == parts) / np.bincount(parts)[parts]
        # Shifting all log-worths of a part changes no likelihood. This penalty pins their mean.
        self.pin = self.mean_of_part * (1 + comparisons.sum(axis=1).min())

    def derivatives(self, parameters: Array) -> tuple[float, Array, Array]:
        """The value, the gradient and the Hessian."""
        loss, gradient, hessian = self.likelihood.derivatives(parameters)
        loss += self.precisions @ parameters**2 / 2
        gradient += self.precisions * parameters
        # The tiny share keeps the matrix invertible where huge counts swamp the prior.
        hessian[np.diag_indices_from(hessian)] += self.precisions + 1e-13 * hessian.diagonal()

        m = self.m
        pull = self.pin @ parameters[:m]
        loss += parameters[:m] @ pull / 2
        gradient[:m] += pull
        hessian[:m, :m] += self.pin
        return loss, gradient, hessian

    def minimum(self, start: Array, imaginary: "_ImaginaryMatches | None") -> Array:
        """The best parameters, for the rows together with any imaginary matches."""

        def batch_of_one(_: Array, batch: Array) -> tuple[Array, Array, Array]:
            loss, gradient, hessian = self.derivatives(batch[0])
            if imaginary is not None:
                loss += imaginary.loss(batch[0])
                gradient += imaginary.gradient(batch[0])
                imaginary.add_hessian(batch[0], hessian)
            return np.array([loss]), gradient[None], hessian[None]

        # Each round of Firth's fit is refined by the next, so it may stop early.
        gain = 1e-10 if imaginary is None else 1e-4
        return minimise(batch_of_one, start[None], gain)[0]

    def estimate(self, parameters: Array, hessian: Array) -> Estimate:
        inverse = np.linalg.inv(hessian)[: self.m]
        return Estimate(parameters, inverse - self.mean_of_part @ inverse, self.parts)


class _ImaginaryMatches(NamedTuple):
    """For some pairs of labels, a number of Bradley-Terry matches of which each side won half."""

    first: Array
    second: Array
    counts: Array

    def _gaps(self, parameters: Array) -> Array:
        return parameters[self.first] - parameters[self.second]

    def _by_label(self, of_first: Array, of_second: Array, size: int) -> Array:
        return np.bincount(self.first, of_first, size) + np.bincount(self.second, of_second, size)

    def loss(self, parameters: Array) -> float:
        gaps = abs(self._gaps(parameters))
        return float(self.counts @ (gaps / 2 + np.log1p(np.exp(-gaps))))

    def gradient(self, parameters: Array) -> Array:
        slopes = self.counts * (expit(self._gaps(parameters)) - 0.5)
        return self._by_label(slopes, -slopes, len(parameters))

    def add_hessian(self, parameters: Array, hessian: Array) -> None:
        chances = expit(-abs(self._gaps(parameters)))
        curvatures = self.counts * chances * (1 - chances)
        hessian[self.first, self.second] -= curvatures
        hessian[self.second, self.first] -= curvatures
        diagonal = self._by_label(curvatures, curvatures, len(parameters))
        hessian[np.diag_indices_from(hessian)] += diagonal


def _with_firths_penalty(objective: _Objective) -> Estimate:
    """Give each pair its leverage as imaginary matches, and fit again until both settle.

    A pair's leverage is its information times the variance of its difference. It is 1 for the only
    link between two sets of labels, and near 0 for a pair that the other pairs decide anyway. For
    matches without draws this is exactly Firth's estimate. The imaginary matches are left out of
    the covariance, since they are no evidence.
    """
    parameters = np.zeros(objective.likelihood.size)
    imaginary = _first_guess(objective.likelihood, parameters)
    first, second, _ = imaginary
    for _ in range(_MOST_ROUNDS):
        parameters = objective.minimum(parameters, imaginary)
        _, gradient, hessian = objective.derivatives(parameters)
        fit = objective.estimate(parameters, hessian)

        variances = fit.response.diagonal()
        of_gaps = variances[first] + variances[second] - 2 * fit.response[first, second]
        information = objective.pin[first, second] - hessian[first, second]
        imaginary = imaginary._replace(counts=np.clip(information * of_gaps, 0, 1))

        next_step = fit.response @ (gradient + imaginary.gradient(parameters))
        if (next_step**2 <= _TOLERANCE**2 * variances).all():
            return fit
    warnings.warn("The log-worths did not converge.", ConvergenceWarning, stacklevel=2)
    return fit


def _first_guess(likelihood: PooledLikelihood, start: Array) -> _ImaginaryMatches:
    """The pairs that the likelihood links, with their leverages if each label met many others."""
    m = likelihood.targets.m
    hessian = likelihood.derivatives(start)[2][:m, :m]
    first, second = np.nonzero(np.triu(hessian < 0, 1))
    of_gaps = 1 / hessian.diagonal()[first] + 1 / hessian.diagonal()[second]
    leverages = -hessian[first, second] * of_gaps
    return _ImaginaryMatches(first, second, np.minimum(leverages, 1))
