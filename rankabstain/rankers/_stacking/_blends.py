"""How the members' relations are weighed, for pairs with two outcomes and with three."""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit

from rankabstain._data.targets import Targets
from rankabstain._estimators.blend import fit_blend
from rankabstain._estimators.outcomes import (
    fit_outcomes,
    log_chances,
    observed,
    predict_outcomes,
    unchanged,
)
from rankabstain._relations.batches import from_pairs, log_odds
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array

# Logarithms beyond this size are compressed, so that no member's certainty decides alone.
_SOFT_LIMIT = 3.0
# Beside common ties a win is rare, and a small table could not teach the blend to restore its size.
_SOFT_LIMIT_WITH_TIES = 10.0
_HARD_LIMIT = 30


def _softened(logs: Array, limit: float = _SOFT_LIMIT) -> Array:
    return limit * np.arcsinh(logs / limit)


def _implied(leads: Array, m: int) -> Array:
    """(n, pairs): the difference between two labels' mean leads over all the others.

    It borrows from all of a label's pairs, which helps where each is seldom observed.
    """
    i, j = np.triu_indices(m, 1)
    scores = from_pairs(leads, m, -leads).mean(axis=2)
    return scores[:, i] - scores[:, j]


class Blend:
    """A logistic model of who wins. Until it is fitted, it averages the members' log-odds."""

    # About this many held-out pairs train it, which is ample for its few weights.
    pairs_used = 300_000

    def __init__(self, members: int, m: int) -> None:
        # Each member has two weights: for its own log-odds, and for those that its scores imply.
        self.m, self.weights = m, np.r_[np.full(members, 1 / members), np.zeros(members)]
        # A row's pairs hold about m - 1 independent facts, and the penalty keeps pace.
        self.penalty = 3.0 * (m - 1)

    def _inputs(self, relations: Iterable[Array]) -> Array:
        opinions = [_softened(log_odds(values, _HARD_LIMIT)) for values in relations]
        return np.stack([*opinions, *(_implied(z, self.m) for z in opinions)], axis=-1)

    def fit(self, relations: Iterable[Array], targets: Targets, weights: Array) -> None:
        inputs, signs = self._inputs(relations), targets.signs(*np.triu_indices(self.m, 1))
        with serial_blas():
            self.weights = fit_blend(inputs, signs, weights, self.weights, self.penalty)

    def apply(self, relations: Iterable[Array]) -> Array:
        return from_pairs(expit((self._inputs(relations) * self.weights).sum(axis=-1)), self.m)


class BlendWithTies(Blend):
    """A multinomial model of the three outcomes, on the members' log-chances."""

    pairs_used = 120_000

    def __init__(self, members: int, m: int) -> None:
        super().__init__(members, m)
        self.weights = unchanged(self.weights)

    def _inputs(self, relations: Iterable[Array]) -> Array:
        inputs, members = np.empty(0), len(self.weights) // 4
        for k, values in enumerate(relations):
            opinion = _softened(log_chances(values, _HARD_LIMIT), _SOFT_LIMIT_WITH_TIES)
            # The inputs are most of the stack's memory, so they are filled in place.
            inputs = inputs if k else np.empty((*opinion.shape, 2 * members))
            # A wide lead speaks for one win, and against the other and the tie.
            lead = _implied(opinion[0] - opinion[1], self.m) / 2
            inputs[..., k], inputs[..., members + k] = opinion, [lead, -lead, -abs(lead)]
        return inputs

    def fit(self, relations: Iterable[Array], targets: Targets, weights: Array) -> None:
        inputs = self._inputs(relations)
        with serial_blas():
            self.weights = fit_outcomes(
                inputs, observed(targets), weights, self.weights, self.penalty
            )

    def apply(self, relations: Iterable[Array]) -> Array:
        inputs = self._inputs(relations)
        with serial_blas():
            return predict_outcomes(inputs, self.weights, self.m)
