"""Mallows as the `model` of rankers, data sets and commands."""

from rankabstain._data.chains import Votes
from rankabstain._data.design import Design
from rankabstain._data.targets import Targets, positions_of
from rankabstain._permutations import DistanceFunction
from rankabstain._types import Array
from rankabstain.distributions._family import Family, Link, LocalModel, Mixer, Summary
from rankabstain.distributions.mallows._distances import get_distance
from rankabstain.distributions.mallows._fit import Fitter
from rankabstain.distributions.mallows._mixer import MallowsMixer
from rankabstain.distributions.mallows._model import Mallows
from rankabstain.distributions.mallows._spread import LinearSpread


class MallowsFamily(Family):
    """Mallows models with one distance."""

    def check_size(self, m: int) -> None:
        # This refuses more labels than the distance can take.
        get_distance(self.distance, m)

    def fit(self, targets: Targets, weights: Array) -> Mallows:
        return Mallows.fit(targets, weights, self.distance)

    def local(self, targets: Targets, weights: Array) -> LocalModel:
        return _Local(targets, weights, self.distance)

    def mixer(self, targets: Targets, weights: Array) -> Mixer:
        return MallowsMixer(targets, weights, self.distance)

    def link(self, design: Design, scores: Array, targets: Targets, weights: Array) -> Link:
        return LinearSpread(self.distance, design, scores, targets, weights)

    def from_scores(self, scores: Array, sharpness: float) -> Mallows:
        return Mallows(positions_of(-scores), sharpness, self.distance)

    def summary(self, model: Mallows) -> Summary:
        title = f"Mallows, {model.distance}, theta = {model.theta:.4g}"
        return Summary(
            title, "center", model.center, lower_is_better=True, extras={"theta": model.theta}
        )


class _Local(LocalModel):
    """A Mallows fit to each set of votes, with imaginary rows like the training rows as a whole."""

    default_prior = 0.5

    def __init__(self, targets: Targets, weights: Array, distance: str | DistanceFunction) -> None:
        self.targets = targets
        self.fitter = Fitter(targets, weights, distance, consensus=True)

    def fit(self, votes: Votes, prior: float) -> Mallows:
        parameters = self.fitter.fit(votes, prior)
        return Mallows._of(parameters, self.fitter.name, self.fitter.targets.labels)
