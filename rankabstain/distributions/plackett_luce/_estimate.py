"""One set of log-worths for all rows, with the covariance of their errors.

An unbeaten label has no finite log-worth of greatest likelihood, so some penalty is needed. A
normal prior on each label adds up over a set of labels, and then outweighs the few matches that
join two sets. Firth's penalty does not: it adds one imaginary match, half won and half lost, for
each free parameter, and puts it on the pairs that decide that parameter.
"""

import warnings
from copy import deepcopy
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rankabstain._data.chains import Votes
from rankabstain._newton import minimise
from rankabstain._types import Array
from rankabstain.distributions.plackett_luce._existence import require_mle
from rankabstain.distributions.plackett_luce._likelihood import merge_close
from rankabstain.distributions.plackett_luce._matches import Games
from rankabstain.distributions.plackett_luce._pooled import PooledLikelihood

# A prior of 0 is computed as this, which changes no digit that matters.
_LEAST_PRIOR = 1e-12
# This weak normal prior keeps log ν finite where every match is drawn, and likewise the effect of
# a covariate that predicts every result.
_WEAK_PRIOR = 0.1
# A prior is no evidence, so only this much of it enters an effect's error. Where labels and effects
# cannot be told apart, their errors are then huge, but finite.
_TRACE_OF_PRIOR = 1e-6
# Firth's fit ends when no log-worth would move by more than this many of its standard errors.
_TOLERANCE = 2e-3
# It also ends with a step shorter than this, which changes the errors by at most about this share.
_LAST_STEP = 1e-2
_MOST_ROUNDS = 200
# Newton's method ends with a step that gains less log-likelihood than one of these. Each round of
# Firth's fit is refined by the next, and the first needs only to come near.
_GAIN = 1e-10
_GAIN_OF_ROUND = 1e-4
_GAIN_OF_FIRST_ROUND_PER_ROW = 1e-5


class Estimate(NamedTuple):
    """A fit of all rows. Log-worths have mean 0 within each part, and so have their errors.

    Attributes
    ----------
    parameters : ndarray of shape (size,)
        Those of the `PooledLikelihood`.
    response : ndarray of shape (size, size)
        The inverse Hessian, which turns a change in the gradient into one in the parameters.
    parts : ndarray of shape (m,)
        Equal for labels that a chain of comparisons joins.
    n_effects : int
    """

    parameters: Array
    response: Array
    parts: Array
    n_effects: int

    @property
    def log_worths(self) -> Array:
        """(m,), and equal where only rounding sets them apart."""
        batch = self.parameters[None, : len(self.parts)].copy()
        merge_close(batch, 1e-10)
        return batch[0]

    @property
    def effects(self) -> slice:
        """Where the coefficients of the covariates are among the parameters."""
        return slice(len(self.parts), len(self.parts) + self.n_effects)

    @property
    def tie(self) -> float:
        """Davidson's ν; 0 if no tie counts."""
        if len(self.parameters) == self.effects.stop:
            return 0.0
        return float(np.exp(self.parameters[-1]))

    def covariance(self) -> Array:
        """(size, size), if the model is right and the rows are independent."""
        return _symmetric(self.response)

    def sandwich(self, scatter: Array) -> Array:
        """(size, size): the covariance that follows from the `scatter` of the gradient."""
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
    parameters = objective.minimum(np.zeros(likelihood.size), None, _GAIN)
    return objective.estimate(parameters, objective.derivatives(parameters)[2])


class _Objective:
    """Minus the log-likelihood with a normal prior, made to have a single minimum."""

    def __init__(self, likelihood: PooledLikelihood, prior: float | None) -> None:
        self.likelihood = likelihood
        self.m = likelihood.targets.m
        self.n_terms = self.m + likelihood.n_effects
        self.precisions = np.full(likelihood.size, max(prior or 0, _LEAST_PRIOR))
        if prior is None:
            self.precisions[self.m :] = _WEAK_PRIOR
        elif prior > 0:
            self.precisions[self.m : self.n_terms] = _WEAK_PRIOR

        parts = likelihood.parts
        mean_of_part = (parts[:, None] == parts) / np.bincount(parts)[parts]
        # Shifting all log-worths of a part changes no likelihood. This penalty pins their mean.
        self.pin = mean_of_part * (1 + likelihood.comparisons.sum(axis=1).min())

    def derivatives(self, parameters: Array) -> tuple[float, Array, Array]:
        """The value, the gradient and the Hessian."""
        if parameters.any():
            loss, gradient, hessian = self.likelihood.derivatives(parameters)
        else:
            loss, gradient, hessian = deepcopy(self.likelihood.at_origin)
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

    def minimum(self, start: Array, imaginary: Games | None, gain: float) -> Array:
        """The best parameters, for the rows together with any imaginary matches."""
        # Imaginary matches know no draws, so they leave log ν alone.
        terms = slice(self.n_terms)

        def batch_of_one(_: Array, batch: Array) -> tuple[Array, Array, Array]:
            loss, gradient, hessian = self.derivatives(batch[0])
            if imaginary is not None:
                more_loss, more_gradient, more_hessian = imaginary.derivatives(batch[0, terms])
                loss += more_loss
                gradient[terms] += more_gradient
                hessian[terms, terms] += more_hessian
            return np.array([loss]), gradient[None], hessian[None]

        return minimise(batch_of_one, start[None], gain)[0]

    def estimate(self, parameters: Array, hessian: Array) -> Estimate:
        """The fit at these parameters. It changes the `hessian`."""
        effects = np.arange(self.m, self.n_terms)
        hessian[effects, effects] += _TRACE_OF_PRIOR - self.precisions[effects]
        response = np.linalg.inv(hessian)
        parts = self.likelihood.parts
        for part in range(parts.max() + 1):
            members = np.flatnonzero(parts == part)
            response[members] -= response[members].mean(axis=0)
        return Estimate(parameters, response, parts, self.likelihood.n_effects)


def _with_firths_penalty(objective: _Objective) -> Estimate:
    """Give each pair its leverage as imaginary matches, and fit again until both settle.

    A pair's leverage is its information times the variance of its lead. It is 1 for the only link
    between two sets of labels, and near 0 for a pair that the other pairs decide anyway. For
    matches without draws or covariates this is exactly Firth's estimate. The imaginary matches are
    left out of the covariance, since they are no evidence.
    """
    n_terms = objective.n_terms
    parameters = np.zeros(objective.likelihood.size)
    imaginary = _first_guess(objective.likelihood)
    pairs = (imaginary.first, imaginary.second)
    gain = _GAIN_OF_FIRST_ROUND_PER_ROW * objective.likelihood.weights.sum()
    for _ in range(_MOST_ROUNDS):
        parameters = objective.minimum(parameters, imaginary, gain)
        gain = _GAIN_OF_ROUND
        _, gradient, hessian = objective.derivatives(parameters)
        information = objective.pin[pairs] - hessian[pairs]
        fit = objective.estimate(parameters, hessian)

        leverages = information * imaginary.variances_of_leads(fit.response[:n_terms, :n_terms])
        imaginary = imaginary._replace(weights=leverages.clip(0, 1))
        gradient[:n_terms] += imaginary.derivatives(parameters[:n_terms])[1]
        step = fit.response @ gradient
        if abs(step).max() < _LAST_STEP:
            return fit._replace(parameters=parameters - step)
        if (step**2 <= _TOLERANCE**2 * fit.response.diagonal()).all():
            return fit
    warnings.warn("The log-worths did not converge.", ConvergenceWarning, stacklevel=2)
    return fit


def _first_guess(likelihood: PooledLikelihood) -> Games:
    """The pairs that the likelihood links, with their leverages if each label met many others.

    Each imaginary match has the usual covariates of its pair. With covariates of 0 it would tell
    labels from effects where the real matches cannot.
    """
    m = likelihood.targets.m
    hessian = likelihood.at_origin[2][:m, :m]
    first, second = np.array(np.nonzero(np.triu(hessian < 0, 1)), np.int32)
    of_gaps = 1 / hessian.diagonal()[first] + 1 / hessian.diagonal()[second]
    leverages = np.minimum(-hessian[first, second] * of_gaps, 1)
    half_won = np.full(len(first), 0.5)
    return Games(m, first, second, half_won, leverages, likelihood.usual_covariates(first, second))
