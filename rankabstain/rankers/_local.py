"""Models fitted to weighted training rows. Neighbours and forests differ only in the weights."""

import numpy as np

from rankabstain._catalog import FAMILIES
from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_choice
from rankabstain._permutations import DistanceFunction
from rankabstain._relations.batches import from_pairs
from rankabstain._types import Array
from rankabstain.distances import _by_name
from rankabstain.distributions import _get_family, _LocalModel, _TieModel


class _Vote(_LocalModel):
    default_prior = 0.5

    def __init__(self, targets: Targets, weights: Array) -> None:
        self.targets = targets
        self.center = smoothed_vote(targets.wins(Votes.pooled(weights)) + 0.5)

    def fit(self, votes: Votes, prior: float) -> Array:
        return smoothed_vote(self.targets.wins(votes) + prior * self.center)

    def pairwise(self, votes: Votes, prior: float) -> Array:
        return self.fit(votes, prior)


class _VoteWithTies(_TieModel):
    default_prior = 0.5

    def __init__(self, targets: Targets, weights: Array) -> None:
        self.targets, self.center = targets, (1 - np.eye(targets.m)[None]) / 3
        self.center = self.fit(Votes.pooled(weights), 1.0)

    def fit(self, votes: Votes, prior: float) -> Array:
        wins = self.targets.wins(votes)
        total = wins + wins.swapaxes(1, 2) + self.targets.draws(votes) + prior
        shares = (wins + prior * self.center) / total
        # The same weights, summed in another order, must not pass for a majority.
        return np.where(abs(shares - 0.5) < 1e-12, 0.5, shares)

    def overall(self) -> Array:
        return self.center


def smoothed_vote(wins: Array) -> Array:
    """Each pair's share of (n, m, m) wins, which include the imaginary ones."""
    i, j = np.triu_indices(wins.shape[1], 1)
    share = wins[:, i, j] / (wins[:, i, j] + wins[:, j, i])
    # The same weights, summed in another order, must not pass for a majority.
    return from_pairs(np.where(abs(share - 0.5) < 1e-12, 0.5, share), wins.shape[1])


def check_model(model: str) -> str:
    """Check the name of a family, or "vote"."""
    return check_choice(model, "model", (*FAMILIES, "vote"))


def tie_model(
    model: str, distance: str | DistanceFunction, targets: Targets, weights: Array
) -> _TieModel:
    """The local model of that name, with a tie as a third outcome."""
    if check_model(model) == "vote":
        _by_name(distance)
        return _VoteWithTies(targets, weights)
    return _get_family(model, distance).with_ties(targets, weights)


def local_model(
    model: str, distance: str | DistanceFunction, ties: str, targets: Targets, weights: Array
) -> _LocalModel:
    """The local model of that name."""
    local: _LocalModel
    if ties == "equal":
        local = tie_model(model, distance, targets, weights)
    elif check_model(model) == "vote":
        _by_name(distance)
        local = _Vote(targets, weights)
    else:
        local = _get_family(model, distance).local(targets, weights)
    local.made_for = model, distance
    return local
