"""What rankers, data sets and commands need from a family of distributions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from rankabstain._catalog import FAMILIES
from rankabstain._data.chains import Votes
from rankabstain._data.design import Design
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_choice
from rankabstain._permutations import DistanceFunction
from rankabstain._types import Array, Features
from rankabstain.distances import _by_name
from rankabstain.distributions._base import Distribution

# From rows of features and their (rows, m) linear scores to a batch of models.
Link = Callable[[Features, Array], Distribution]


class LocalModel(ABC):
    """Fits one model to each set of votes, with a prior centred on all the training rows."""

    default_prior: float
    targets: Targets
    # The ranker's `model` and `distance` at the time of its fit.
    made_for: tuple[str, str | DistanceFunction]

    @abstractmethod
    def fit(self, votes: Votes, prior: float) -> Any:
        """A batch of distributions, or an array of shape (sets, m, m)."""

    def pairwise(self, votes: Votes, prior: float) -> Array:
        """The (sets, m, m) relations of those fits."""
        return self.fit(votes, prior).pairwise()


class Summary(NamedTuple):
    """One fitted model, for printing: a number for each label, and `extras` for the whole."""

    title: str
    column: str
    values: Array
    lower_is_better: bool
    extras: dict[str, float]


class TieModel(LocalModel):
    """A local model with a tie as the third outcome of a pair. Its fits are plain relations."""

    def pairwise(self, votes: Votes, prior: float) -> Array:
        return self.fit(votes, prior)

    @abstractmethod
    def overall(self) -> Array:
        """The (1, m, m) relation of all the training rows."""

    def summary(self) -> Summary:
        """Describe the fit to all the training rows, if it has parameters."""
        raise NotImplementedError


class Mixed(NamedTuple):
    """The `shares` (k,) and the batch of k `components` of a mixture that is being fitted."""

    shares: Array
    components: Any


class Mixer(ABC):
    """The steps of EM on one set of weighted rows."""

    @abstractmethod
    def start(self, memberships: Array) -> Mixed:
        """The M-step for the (n, k) chances that each row belongs to each component."""

    @abstractmethod
    def step(self, state: Mixed) -> tuple[float, Mixed]:
        """The log-likelihood of this state, and the state after one more round."""

    @abstractmethod
    def penalty(self, rows: float) -> float:
        """What BIC takes from the log-likelihood of that many rows for each component."""

    def finish(self, state: Mixed, rounds: int, gain: float) -> tuple[float, Mixed]:
        """Go on until a round adds less than `gain`, and give the best state that was met."""
        best = -math.inf, state
        for _ in range(rounds):
            value, following = self.step(state)
            stalled = value < best[0] + gain
            best, state = max(best, (value, state), key=lambda pair: pair[0]), following
            if stalled:
                break
        return best

    def polish(self, state: Mixed, gain: float) -> tuple[float, Mixed]:
        """`finish` for the best of the starts."""
        return self.finish(state, 500, gain)


class Family(ABC):
    """The ways in which one kind of distribution is made. Some kinds ignore the `distance`."""

    def __init__(self, distance: str | DistanceFunction) -> None:
        self.distance = distance

    def check_size(self, m: int) -> None:  # noqa: B027
        """Refuse a number of labels that is out of reach, before any work is done."""

    def check_ties(self) -> None:
        """Refuse ``ties="equal"``, unless the family has a model of ties."""
        raise ValueError(
            "This model is a distribution over rankings without ties, so it cannot have "
            "ties='equal'. model='plackett_luce' can, through Davidson's model of pairs."
        )

    def with_ties(self, targets: Targets, weights: Array) -> TieModel:
        """As `local`, with ties as an outcome."""
        self.check_ties()
        raise NotImplementedError

    def mixer(self, targets: Targets, weights: Array) -> Mixer:
        """EM for a mixture of this family."""
        raise ValueError("This model has no mixture. model='plackett_luce' has.")

    @abstractmethod
    def fit(self, targets: Targets, weights: Array) -> Distribution:
        """One model of all the rows."""

    @abstractmethod
    def local(self, targets: Targets, weights: Array) -> LocalModel:
        """Fits to weighted sets of these rows, for neighbours and forests."""

    @abstractmethod
    def link(self, design: Design, scores: Array, targets: Targets, weights: Array) -> Link:
        """Learn how the linear ranker's scores, (n, m) on its training rows, become models."""

    @abstractmethod
    def from_scores(self, scores: Array, sharpness: float) -> Distribution:
        """A batch in which higher scores, (n, m), tend to come first."""

    @abstractmethod
    def summary(self, model: Any) -> Summary:
        """Describe a single model of this family."""


def get_family(model: str, distance: str | DistanceFunction) -> Family:
    """The family that a `model` argument names."""
    _by_name(distance)
    folder = import_module(f"rankabstain.distributions.{check_choice(model, 'model', FAMILIES)}")
    return folder._Family(distance)
