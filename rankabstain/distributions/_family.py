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
from rankabstain._runtime.progress import steps
from rankabstain._types import Array, Features
from rankabstain.distances import _by_name
from rankabstain.distributions._base import Distribution

# From rows of features and their (rows, m) linear scores to a batch of models.
Link = Callable[[Features, Array], Distribution]

# EM stops after this many rounds, even if it is still gaining.
_MOST_ROUNDS = 500
# EM seldom needs fewer, which a forecast of its time counts on.
_FEW_ROUNDS = 10


class LocalModel(ABC):
    """Fits one model to each set of votes, with a prior centred on all the training rows."""

    # The prior's weight, for a ranker that is given none.
    default_prior: float
    # The training rows, to which votes refer by number.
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
    """One fitted model, for printing.

    `values` (m,) has a number for each label, and is printed under the heading `column`. `extras`
    holds the numbers that belong to the whole model, by name.
    """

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
    """The steps of expectation-maximisation (EM) on one set of weighted rows.

    The E-step finds the chance that each row belongs to each component. The M-step then fits each
    component to the rows, weighted by those chances. A round is one of each.
    """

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
        """Go on until a round adds less than `gain`. Give the best log-likelihood and its state.

        The best need not be the last, since an M-step with a prior can lower the likelihood.
        """
        best_value = -math.inf
        best_state = state
        for _ in steps(range(rounds), "rounds", alike=min(rounds, _FEW_ROUNDS), ends_early=True):
            value, next_state = self.step(state)
            stalled = value < best_value + gain
            if value > best_value:
                best_value = value
                best_state = state
            if stalled:
                break
            state = next_state
        return best_value, best_state

    def polish(self, state: Mixed, gain: float) -> tuple[float, Mixed]:
        """Take the best of the starts to convergence. A family may know a faster way than EM."""
        return self.finish(state, _MOST_ROUNDS, gain)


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
    # A misspelt distance is refused even by a family that would ignore it.
    _by_name(distance)
    name = check_choice(model, "model", FAMILIES)
    package = import_module(f"rankabstain.distributions.{name}")
    return package._Family(distance)
