"""Models fitted to weighted training rows. Neighbours and forests differ only in the weights."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from rankabstain._core.chains import Votes
from rankabstain._core.relations import from_pairs
from rankabstain._core.targets import Targets
from rankabstain._core.types import Array
from rankabstain._core.validation import check_choice
from rankabstain.distributions import Mallows, PlackettLuce
from rankabstain.distributions._base import DISTRIBUTIONS
from rankabstain.distributions.mallows._fit import Fitter
from rankabstain.distributions.mallows._registry import DISTANCES
from rankabstain.distributions.plackett_luce._fit import fit_log_worths

MODELS = (*DISTRIBUTIONS, "vote")


class LocalModel(ABC):
    """Fits one model to each set of votes, with a prior centred on all the training rows."""

    default_prior: float

    @abstractmethod
    def fit(self, votes: Votes, prior: float) -> Any:
        """A batch of distributions, or an array of shape (sets, m, m)."""

    def pairwise(self, votes: Votes, prior: float) -> Array:
        fitted = self.fit(votes, prior)
        return fitted if isinstance(fitted, np.ndarray) else fitted.pairwise()


class _PlackettLuce(LocalModel):
    default_prior = 0.1

    def __init__(self, targets: Targets, weights: Array) -> None:
        self.targets = targets
        self.center = fit_log_worths(
            targets, Votes.pooled(weights), np.zeros(targets.m), 1.0, 0.03
        )[0]

    def fit(self, votes: Votes, prior: float) -> PlackettLuce:
        # Newton's last step leaves an error of about its square.
        u = fit_log_worths(self.targets, votes, self.center, prior, 0.02)
        return PlackettLuce._of(u, self.targets.labels)


class _Mallows(LocalModel):
    default_prior = 0.5

    def __init__(self, targets: Targets, weights: Array, distance: str) -> None:
        self.fitter = Fitter(targets, weights, distance, consensus=True)

    def fit(self, votes: Votes, prior: float) -> Mallows:
        fitter = self.fitter
        return Mallows._of(*fitter.fit(votes, prior), fitter.name, fitter.targets.labels)


class _Vote(LocalModel):
    default_prior = 0.5

    def __init__(self, targets: Targets, weights: Array) -> None:
        self.targets = targets
        self.center = smoothed_vote(targets.wins(Votes.pooled(weights)) + 0.5)

    def fit(self, votes: Votes, prior: float) -> Array:
        return smoothed_vote(self.targets.wins(votes) + prior * self.center)


def smoothed_vote(wins: Array) -> Array:
    """Each pair's share of (n, m, m) wins, which include the imaginary ones."""
    i, j = np.triu_indices(wins.shape[1], 1)
    share = wins[:, i, j] / (wins[:, i, j] + wins[:, j, i])
    # The same weights, summed in another order, must not pass for a majority.
    return from_pairs(np.where(abs(share - 0.5) < 1e-12, 0.5, share), wins.shape[1])


def local_model(model: str, distance: str, targets: Targets, weights: Array) -> LocalModel:
    """The local model of that name."""
    check_choice(distance, "distance", DISTANCES)
    if check_choice(model, "model", MODELS) == "mallows":
        return _Mallows(targets, weights, distance)
    return _Vote(targets, weights) if model == "vote" else _PlackettLuce(targets, weights)
