"""The best coefficients of a `Likelihood`, their errors, and the terms that have none.

The terms are expected on a scale of about 1.
"""

import warnings
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rankabstain._logit.likelihood import Derivatives, Likelihood
from rankabstain._newton import minimise
from rankabstain._types import Array

# A table of this many rows is first fitted on one row in `_STRIDE`. From there, few steps remain.
_MANY_ROWS = 10_000
_STRIDE = 8
# A fit ends with a step that gains less log-likelihood than this, for rows of weight 1.
_GAIN = 1e-10
# On a large table, a step shorter than this ends the fit. The coefficients are then off by about
# its square, and their errors by about this share.
_LAST_STEP = 3e-3
# Such a step gains about this much for each row.
_GAIN_OF_LAST_STEP = 1e-5
# Below this share of the greatest curvature, a direction counts as flat.
_FLAT = 1e-11
# This share of each term's curvature is added, so that no step divides by a rounding error.
_JITTER = 1e-12
# At a true optimum, a further step would be far shorter than this.
_STILL_MOVING = 1e-4
# A term belongs to a faulty direction if it has this share of the largest part in it.
_INVOLVED = 0.05
# The penalties among which the evidence chooses.
_WEAKEST = 0.05
_STRONGEST = 1e4
_MOST_ROUNDS = 12


class Fit(NamedTuple):
    """Coefficients (terms,), the likelihood's derivatives there, and the penalty's Hessian."""

    coefficients: Array
    derivatives: Derivatives
    penalty: Array

    def covariance(self, likelihood: Likelihood, groups: Array | None) -> Array:
        """(terms, terms): the inverse Hessian, or with groups the sandwich estimate over them."""
        inverse = np.linalg.inv(self.derivatives.hessian + self.penalty)
        if groups is None:
            return inverse
        count = groups.max() + 1
        if count < 2:
            return np.full(inverse.shape, np.nan)
        by_group = likelihood.gradients_by_group(self.coefficients, groups)
        by_group -= by_group.mean(axis=0)
        scatter = by_group.T @ by_group * count / (count - 1)
        return inverse @ (scatter + self.penalty) @ inverse


class Problem:
    """A likelihood, and how much it knows of each direction when all scores are equal."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        self._origin = np.zeros(likelihood.n_terms)
        # Some of the rows of a large table. They give a start, and usually all the checks.
        self._few: Problem | None = None
        if len(likelihood.weights) >= _MANY_ROWS:
            rows = np.arange(0, len(likelihood.weights), _STRIDE)
            self._few = Problem(likelihood.take(rows))

    @cached_property
    def _information(self) -> Array:
        """(terms, terms): the Hessian where all scores are equal, or an estimate of it."""
        few = self._few
        # More rows cannot make terms constant or collinear, if they are not so in a few.
        if few is not None and not (few.constant_terms() | few.collinear_terms()).any():
            return few._information * _STRIDE
        return self.likelihood.derivatives(self._origin).hessian

    @property
    def _curvature(self) -> Array:
        return np.maximum(np.diag(self._information), 0)

    def constant_terms(self) -> Array:
        """Boolean (terms,): the term is the same for all labels of every choice."""
        return self._curvature == 0

    def collinear_terms(self) -> Array:
        """Boolean (terms,): other terms can stand in for the term. Constant ones are left out."""
        varies = ~self.constant_terms()
        is_collinear = np.zeros(len(varies), bool)
        if varies.any():
            size = np.sqrt(self._curvature[varies])
            correlations = self._information[np.ix_(varies, varies)] / np.outer(size, size)
            values, directions = np.linalg.eigh(correlations)
            flat = directions[:, values < _FLAT * values[-1]]
            is_collinear[varies] = _involved(np.linalg.norm(flat, axis=1))
        return is_collinear

    def separating_terms(self, fit: Fit) -> Array:
        """Boolean (terms,): an unpenalised fit would drive the term's coefficient to infinity.

        Such terms predict some answers without a fault. Newton's method then ends because little
        is left to gain, although its steps have not become short.
        """
        hessian = fit.derivatives.hessian + np.diag(_JITTER * self._curvature)
        step = np.linalg.solve(hessian, fit.derivatives.gradient)
        if abs(step).max(initial=0) < _STILL_MOVING:
            return np.zeros(len(step), bool)
        return _involved(abs(step))

    def solve(self, penalty: Array, start: Array | None = None) -> Fit:
        """Minimise the loss plus ``coefficients @ penalty @ coefficients / 2``."""
        weights = self.likelihood.weights
        if start is None:
            start = self._rough_start(penalty)
        if self._few is not None and len(start):
            best, tried, there = self._descend(penalty, start, _GAIN_OF_LAST_STEP * weights.sum())
            if abs(best - tried).max() < _LAST_STEP:
                return Fit(best, there.after(best - tried), penalty)
            start = best
        if len(start):
            start = self._descend(penalty, start, _GAIN * weights.mean())[0]
        return Fit(start, self.likelihood.derivatives(start), penalty)

    def _descend(
        self, penalty: Array, start: Array, gain: float
    ) -> tuple[Array, Array, Derivatives]:
        """Newton's result, the last point that it tried, and the derivatives at that point."""
        added = penalty + np.diag(_JITTER * self._curvature)
        last: list[tuple[Array, Derivatives]] = []

        def derivatives(_: Array, trial: Array) -> tuple[Array, Array, Array]:
            point = trial[0]
            there = self.likelihood.derivatives(point)
            last[:] = [(point, there)]
            loss = there.loss + point @ penalty @ point / 2
            gradient = there.gradient + penalty @ point
            return np.array([loss]), gradient[None], (there.hessian + added)[None]

        with warnings.catch_warnings():
            if not penalty.any():
                # `separating_terms` tells why.
                warnings.simplefilter("ignore", ConvergenceWarning)
            best = minimise(derivatives, start[None], gain)[0]
        return best, *last[0]

    def _rough_start(self, penalty: Array) -> Array:
        if self._few is None:
            return self._origin
        # A term that is rare may separate these few rows, so they always get some penalty.
        least = 0.1 * self.likelihood.weights.mean() * np.eye(len(penalty))
        return self._few.solve(penalty / _STRIDE + least).coefficients

    def solve_by_evidence(self, fixed: Array, scaled: Array) -> tuple[float, Fit]:
        """The alpha for which the penalty ``fixed + alpha * scaled`` best explains the data.

        It also gives the fit. This is MacKay's rule: alpha is the number of penalised directions
        that the data determines, divided by the size of the coefficients.
        """
        alpha = 1.0
        fit = self.solve(fixed + alpha * scaled)
        for _ in range(_MOST_ROUNDS):
            size = fit.coefficients @ scaled @ fit.coefficients
            if size <= 0:
                break
            hessian = fit.derivatives.hessian
            share_of_data = np.linalg.solve(hessian + fit.penalty, hessian)
            determined = np.diag(share_of_data)[np.diag(scaled) > 0].sum()
            better = float(np.clip(determined / size, _WEAKEST, _STRONGEST))
            if 0.8 < better / alpha < 1.25:
                break
            alpha = better
            fit = self.solve(fixed + alpha * scaled, fit.coefficients)
        return alpha, fit


def _involved(parts: Array) -> Array:
    """Boolean: which of these sizes matter beside the largest."""
    return parts > _INVOLVED * parts.max(initial=0)
