"""What rankers, data sets and commands need from a family of distributions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from rankabstain._catalog import FAMILIES
from rankabstain._core.chains import Votes
from rankabstain._core.design import Design
from rankabstain._core.own_distance import DistanceFunction
from rankabstain._core.targets import Targets
from rankabstain._core.types import Array, Features
from rankabstain._core.validation import check_choice
from rankabstain.distances import _by_name
from rankabstain.distributions._base import Distribution

# From rows of features and their (rows, m) linear scores to a batch of models.
Link = Callable[[Features, Array], Distribution]


class LocalModel(ABC):
    """Fits one model to each set of votes, with a prior centred on all the training rows."""

    default_prior: float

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
