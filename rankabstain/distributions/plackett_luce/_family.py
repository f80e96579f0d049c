"""Plackett-Luce as the `model` of rankers, data sets and commands."""

from functools import partial

import numpy as np

from rankabstain._core.chains import Votes
from rankabstain._core.design import Design
from rankabstain._core.targets import Targets
from rankabstain._core.types import Array, Features, Labels
from rankabstain.distributions._family import Family, Link, LocalModel, Summary
from rankabstain.distributions.plackett_luce._fit import fit_log_worths
from rankabstain.distributions.plackett_luce._model import PlackettLuce


class PlackettLuceFamily(Family):
    def fit(self, targets: Targets, weights: Array) -> PlackettLuce:
        return PlackettLuce.fit(targets, weights)

    def local(self, targets: Targets, weights: Array) -> LocalModel:
        return _Local(targets, weights)

    def link(self, design: Design, scores: Array, targets: Targets, weights: Array) -> Link:
        return partial(_scores_as_log_worths, targets.labels)

    def from_scores(self, scores: Array, sharpness: float) -> PlackettLuce:
        return PlackettLuce.from_log_worths(sharpness * scores)

    def summary(self, model: PlackettLuce) -> Summary:
        return Summary("Plackett-Luce", "worth", model.worths, False, {})


def _scores_as_log_worths(labels: Labels, X: Features, scores: Array) -> PlackettLuce:
    return PlackettLuce._of(scores, labels)


class _Local(LocalModel):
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
