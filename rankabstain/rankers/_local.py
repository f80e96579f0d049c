"""Local models: one fit to each set of votes, drawn toward the fit of all the training rows.

The families of distributions bring their own. This file adds the plain vote, and picks by name.
"""

import numpy as np

from rankabstain._catalog import FAMILIES
from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._data.ties import Ties
from rankabstain._data.validation import check_choice
from rankabstain._permutations import DistanceFunction
from rankabstain._relations.batches import from_pairs
from rankabstain._types import Array
from rankabstain.distances import _by_name
from rankabstain.distributions import _get_family, _LocalModel, _TieModel

# Unless the user says otherwise, the vote of all rows counts as half a row in each local vote.
_DEFAULT_PRIOR = 0.5
# A share this close to one half differs from it by rounding alone.
_ROUNDING = 1e-12


def check_model(model: str) -> str:
    """Check the name of a family, or "vote"."""
    return check_choice(model, "model", (*FAMILIES, "vote"))


def local_model(
    model: str, distance: str | DistanceFunction, ties: Ties, targets: Targets, weights: Array
) -> _LocalModel:
    """The local model of that name, for training rows with these targets and (n,) weights."""
    local: _LocalModel
    if ties.are_outcomes:
        local = tie_model(model, distance, targets, weights)
    elif _is_vote(model, distance):
        local = _Vote(targets, weights)
    else:
        local = _get_family(model, distance).local(targets, weights)
    local.made_for = (model, distance)
    return local


def tie_model(
    model: str, distance: str | DistanceFunction, targets: Targets, weights: Array
) -> _TieModel:
    """The local model of that name, with a tie as a third outcome."""
    if _is_vote(model, distance):
        return _VoteWithTies(targets, weights)
    return _get_family(model, distance).with_ties(targets, weights)


def _is_vote(model: str, distance: str | DistanceFunction) -> bool:
    """Whether the model is the plain vote. That uses no distance, but refuses a misspelt one."""
    if check_model(model) != "vote":
        return False
    _by_name(distance)
    return True


def overall_vote(targets: Targets, weights: Array) -> Array:
    """(1, m, m): each label's share of a pair's wins in all rows, with half a win added to each."""
    return _shares(targets.wins(Votes.pooled(weights)) + 0.5)


class _Vote(_LocalModel):
    """Each label's share of a pair's wins. The prior adds imaginary wins, shared as in all rows."""

    default_prior = _DEFAULT_PRIOR

    def __init__(self, targets: Targets, weights: Array) -> None:
        self.targets = targets
        self.center = overall_vote(targets, weights)

    def fit(self, votes: Votes, prior: float) -> Array:
        return _shares(self.targets.wins(votes) + prior * self.center)

    def pairwise(self, votes: Votes, prior: float) -> Array:
        return self.fit(votes, prior)


class _VoteWithTies(_TieModel):
    """Each label's share of a pair's wins and ties together. What is left over is the tie's."""

    default_prior = _DEFAULT_PRIOR

    def __init__(self, targets: Targets, weights: Array) -> None:
        self.targets = targets
        # The vote of all rows is itself drawn toward even chances, by one imaginary row.
        even_chances = (1 - np.eye(targets.m)[None]) / 3
        self.center = self._drawn_toward(even_chances, Votes.pooled(weights), 1.0)

    def _drawn_toward(self, center: Array, votes: Votes, prior: float) -> Array:
        """The (sets, m, m) shares, with `prior` imaginary rows whose shares are `center`."""
        wins = self.targets.wins(votes)
        total = wins + wins.swapaxes(1, 2) + self.targets.draws(votes) + prior
        return _with_exact_halves((wins + prior * center) / total)

    def fit(self, votes: Votes, prior: float) -> Array:
        return self._drawn_toward(self.center, votes, prior)

    def overall(self) -> Array:
        return self.center


def _shares(wins: Array) -> Array:
    """The reciprocal relation of (n, m, m) wins, of which every pair must have some."""
    m = wins.shape[1]
    i, j = np.triu_indices(m, 1)
    shares = wins[:, i, j] / (wins[:, i, j] + wins[:, j, i])
    return from_pairs(_with_exact_halves(shares), m)


def _with_exact_halves(shares: Array) -> Array:
    """Round to 1/2 what is nearly so: equal weights, summed in another order, are no majority."""
    return np.where(abs(shares - 0.5) < _ROUNDING, 0.5, shares)
