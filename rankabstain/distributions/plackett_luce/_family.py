"""Plackett-Luce as the `model` of rankers, data sets and commands."""

from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from rankabstain._data.chains import Votes
from rankabstain._data.design import Design
from rankabstain._data.fingerprints import of_answers
from rankabstain._data.targets import Targets
from rankabstain._types import Array, Features, Labels
from rankabstain.distributions._family import Family, Link, LocalModel, Mixer, Summary, TieModel
from rankabstain.distributions.plackett_luce import _davidson
from rankabstain.distributions.plackett_luce._fit import Fitter
from rankabstain.distributions.plackett_luce._mixer import PlackettLuceMixer
from rankabstain.distributions.plackett_luce._model import PlackettLuce

# Merging equal answers repays its compilation only beyond so many votes in a set, or rows in all.
_MANY_VOTES, _MANY_ROWS = 400, 5000


class PlackettLuceFamily(Family):
    def fit(self, targets: Targets, weights: Array) -> PlackettLuce:
        return PlackettLuce.fit(targets, weights)

    def local(self, targets: Targets, weights: Array) -> LocalModel:
        return _Local(targets, weights)

    def mixer(self, targets: Targets, weights: Array) -> Mixer:
        return PlackettLuceMixer(targets, weights)

    def check_ties(self) -> None:
        pass

    def with_ties(self, targets: Targets, weights: Array) -> TieModel:
        return _Davidson(targets, weights)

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
        self.targets, self._fitter = targets, Fitter(targets)
        self._repeats = len(targets) > _MANY_ROWS and 2 * len(self._answers[1]) <= len(targets)
        pooled = Votes.pooled(weights)
        pooled = pooled.merged(*self._answers) if self._repeats else pooled
        self.center = self._fitter.log_worths(pooled, np.zeros(targets.m), 1.0, 0.03)[0]

    @cached_property
    def _answers(self) -> tuple[Array, Array]:
        """Each row's kind of answer, and the first row of each kind."""
        kind = pd.factorize(of_answers(self.targets.chains))[0]
        # The kinds are numbered as they appear, so a new one raises the largest so far.
        return kind, np.flatnonzero(np.diff(np.maximum.accumulate(kind), prepend=-1))

    def fit(self, votes: Votes, prior: float) -> PlackettLuce:
        # Newton's method reads the votes in every step, so equal answers are best read once.
        if self._repeats or len(votes.rows) > _MANY_VOTES * (len(votes.start) - 1):
            votes = votes.merged(*self._answers)
        # Newton's last step leaves an error of about its square.
        u = self._fitter.log_worths(votes, self.center, prior, 0.02)
        return PlackettLuce._of(u, self.targets.labels)


class _Davidson(TieModel):
    default_prior = 0.1
    # Where ties are common, a sure win takes a wide gap, which a stronger prior would not allow.
    _overall_prior = 0.01

    def __init__(self, targets: Targets, weights: Array) -> None:
        self.targets, self.center = targets, np.zeros(targets.m + 1)
        self.center = self._parameters(Votes.pooled(weights), self._overall_prior, 1e-10)[0]

    def _parameters(self, votes: Votes, prior: float, gain: float) -> Array:
        wins, draws = self.targets.wins(votes), self.targets.draws(votes)
        return _davidson.fit_parameters(wins, draws, self.center, prior, gain)

    def fit(self, votes: Votes, prior: float) -> Array:
        return _davidson.pairwise(self._parameters(votes, prior, 1e-3))

    def overall(self) -> Array:
        return _davidson.pairwise(self.center[None])

    def summary(self) -> Summary:
        tie = float(np.exp(self.center[-1]))
        title = f"Davidson's model, with the tie parameter {tie:.4g}"
        return Summary(title, "worth", softmax(self.center[:-1]), False, {"tie": tie})
