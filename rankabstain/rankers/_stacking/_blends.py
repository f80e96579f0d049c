"""How the members' relations are weighed, for pairs with two outcomes and with three.

Each member gives two inputs for a pair: its opinion of that pair, and the opinion that its other
pairs imply. All the members' own opinions come first, and then the implied ones.
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit

from rankabstain._data.targets import Targets
from rankabstain._data.ties import Ties
from rankabstain._estimators.blend import (
    fit_blend,
    fit_outcomes,
    log_chances,
    observed,
    predict_outcomes,
    unchanged,
)
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import from_pairs, log_odds
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array

# Logarithms beyond this size are compressed, so that no member's certainty decides alone.
_SOFT_LIMIT = 3.0
# With ties they are compressed less. Where ties are common, the chance of a win is rightly small,
# and a small table could not teach the blend to undo its compression.
_SOFT_LIMIT_WITH_TIES = 10.0
# Logarithms are first cut off at this size, since a chance of 0 has an infinite one.
_HARD_LIMIT = 30
# A row's pairs hold about m - 1 independent facts. The penalty is this much for each of those.
_PENALTY_PER_FACT = 3.0


class Blend:
    """A logistic model of who wins. Until it is fitted, it averages the members' log-odds.

    Its methods take the members' relations, (n, m, m) each, one at a time to save memory.
    """

    # About this many held-out pairs train it, which is ample for its few coefficients.
    pairs_used = 300_000

    def __init__(self, n_members: int, m: int) -> None:
        self.n_members = n_members
        self.m = m
        self.penalty = _PENALTY_PER_FACT * (m - 1)
        self.coefficients = np.r_[np.full(n_members, 1 / n_members), np.zeros(n_members)]

    def _inputs(self, relations: Iterable[Array]) -> Array:
        """(n, pairs, 2 members): log-odds."""
        opinions = [_softened(log_odds(values, _HARD_LIMIT), _SOFT_LIMIT) for values in relations]
        implied = [_implied_leads(opinion, self.m) for opinion in opinions]
        return np.stack([*opinions, *implied], axis=-1)

    def fit(self, relations: Iterable[Array], targets: Targets, weights: Array) -> None:
        """Learn from held-out relations. The penalty draws the result toward the plain average."""
        inputs = self._inputs(relations)
        signs = targets.signs(*np.triu_indices(self.m, 1))
        with serial_blas():
            self.coefficients = fit_blend(inputs, signs, weights, self.coefficients, self.penalty)

    def apply(self, relations: Iterable[Array]) -> Array:
        """The blended (n, m, m) relation."""
        blended = (self._inputs(relations) * self.coefficients).sum(axis=-1)
        return from_pairs(expit(blended), self.m)

    def export(self) -> Fields:
        """The saved field."""
        return {"blend": self.coefficients}

    def restore_coefficients(self, record: Record) -> None:
        """Take the coefficients that `export` wrote, instead of fitting them."""
        self.coefficients = record.array("blend", self.coefficients.shape)


class _BlendWithTies(Blend):
    """A multinomial model of the three outcomes, on the members' log-chances."""

    # Fewer, since each pair takes three times the memory.
    pairs_used = 120_000

    def __init__(self, n_members: int, m: int) -> None:
        super().__init__(n_members, m)
        self.coefficients = unchanged(self.coefficients)

    def _inputs(self, relations: Iterable[Array]) -> Array:
        """(3, n, pairs, 2 members): log-chances of a win of either label, and of a tie."""
        inputs = np.empty(0)
        for member, values in enumerate(relations):
            opinion = _softened(log_chances(values, _HARD_LIMIT), _SOFT_LIMIT_WITH_TIES)
            # The inputs are most of the stack's memory, so they are filled in place.
            if member == 0:
                inputs = np.empty((*opinion.shape, 2 * self.n_members))
            inputs[..., member] = opinion
            # A wide lead speaks for one win, and against the other and the tie.
            lead = _implied_leads(opinion[0] - opinion[1], self.m) / 2
            inputs[..., self.n_members + member] = [lead, -lead, -abs(lead)]
        return inputs

    def fit(self, relations: Iterable[Array], targets: Targets, weights: Array) -> None:
        inputs = self._inputs(relations)
        with serial_blas():
            self.coefficients = fit_outcomes(
                inputs, observed(targets), weights, self.coefficients, self.penalty
            )

    def apply(self, relations: Iterable[Array]) -> Array:
        inputs = self._inputs(relations)
        with serial_blas():
            return predict_outcomes(inputs, self.coefficients, self.m)


def new_blend(n_members: int, m: int, ties: Ties) -> Blend:
    """The blend for this reading of ties, not yet fitted."""
    if ties.are_outcomes:
        return _BlendWithTies(n_members, m)
    return Blend(n_members, m)


def _softened(logs: Array, limit: float) -> Array:
    """The logarithms, nearly unchanged up to the size `limit`, and growing slowly beyond it."""
    return limit * np.arcsinh(logs / limit)


def _implied_leads(leads: Array, m: int) -> Array:
    """(n, pairs): the difference between two labels' mean `leads`, (n, pairs), over all others.

    It borrows from all of a label's pairs, which helps where each is seldom observed.
    """
    i, j = np.triu_indices(m, 1)
    mean_leads = from_pairs(leads, m, -leads).mean(axis=2)
    return mean_leads[:, i] - mean_leads[:, j]
