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

# Votes for equal answers can be merged, but that kernel takes time to compile. It repays this if
# the sets have more votes than this on average.
_MANY_VOTES = 400
# It also does so beyond this many training rows, if at least half of them repeat an answer.
_MANY_ROWS = 5000


class PlackettLuceFamily(Family):
    """Plackett-Luce models, and Davidson's where ties are outcomes."""

    def fit(self, targets: Targets, weights: Array) -> PlackettLuce:
        return PlackettLuce.fit(targets, weights)

    def local(self, targets: Targets, weights: Array) -> LocalModel:
        return _Local(targets, weights)

    def mixer(self, targets: Targets, weights: Array) -> Mixer:
        return PlackettLuceMixer(targets, weights)

    def check_ties(self) -> None:
        """Ties are accepted."""

    def with_ties(self, targets: Targets, weights: Array) -> TieModel:
        return _Davidson(targets, weights)

    def link(self, design: Design, scores: Array, targets: Targets, weights: Array) -> Link:
        return partial(_scores_as_log_worths, targets.labels)

    def from_scores(self, scores: Array, sharpness: float) -> PlackettLuce:
        return PlackettLuce.from_log_worths(sharpness * scores)

    def summary(self, model: PlackettLuce) -> Summary:
        return Summary("Plackett-Luce", "worth", model.worths, lower_is_better=False, extras={})


def _scores_as_log_worths(labels: Labels, X: Features, scores: Array) -> PlackettLuce:
    """The linear ranker's `Link`, once the labels are bound: its scores are the log-worths."""
    return PlackettLuce._of(scores, labels)


class _Local(LocalModel):
    """A Plackett-Luce fit to each set of votes, drawn toward `center`, the (m,) fit to all rows."""

    default_prior = 0.1

    def __init__(self, targets: Targets, weights: Array) -> None:
        self.targets = targets
        self._fitter = Fitter(targets, firm=True)
        # Whether there are many rows, most of which repeat an answer.
        self._repeats = False
        if len(targets) > _MANY_ROWS:
            _, first_rows = self._answers
            self._repeats = 2 * len(first_rows) <= len(targets)
        pooled = Votes.pooled(weights)
        if self._repeats:
            pooled = pooled.merged(*self._answers)
        equal_worths = np.zeros(targets.m)
        self.center = self._fitter.log_worths(pooled, equal_worths, prior=1.0, tolerance=0.03)[0]

    @cached_property
    def _answers(self) -> tuple[Array, Array]:
        """The number of each row's answer, (n,), and the first row that gives each answer."""
        answer_of_row, _ = pd.factorize(of_answers(self.targets.chains))
        # Answers are numbered as they appear, so a new one raises the largest number so far.
        largest_so_far = np.maximum.accumulate(answer_of_row)
        first_rows = np.flatnonzero(np.diff(largest_so_far, prepend=-1))
        return answer_of_row, first_rows

    def fit(self, votes: Votes, prior: float) -> PlackettLuce:
        # Newton's method reads the votes in every step, so equal answers are best read once.
        n_sets = len(votes.start) - 1
        if self._repeats or len(votes.rows) > _MANY_VOTES * n_sets:
            votes = votes.merged(*self._answers)
        # The tolerance can be loose, since the last step leaves an error of about its square.
        u = self._fitter.log_worths(votes, self.center, prior, tolerance=0.02)
        return PlackettLuce._of(u, self.targets.labels)


class _Davidson(TieModel):
    """Davidson's model for each set of votes, drawn toward `center`, the fit to all rows."""

    default_prior = 0.1
    # Where ties are common, a sure win takes a wide gap, which a stronger prior would not allow.
    _overall_prior = 0.01

    def __init__(self, targets: Targets, weights: Array) -> None:
        self.targets = targets
        equal_worths = np.zeros(targets.m + 1)
        pooled = Votes.pooled(weights)
        self.center = self._parameters(pooled, equal_worths, self._overall_prior, gain=1e-10)[0]

    def _parameters(self, votes: Votes, center: Array, prior: float, gain: float) -> Array:
        """(sets, m + 1): the log-worths and log ν of each set."""
        wins = self.targets.wins(votes)
        draws = self.targets.draws(votes)
        return _davidson.fit_parameters(wins, draws, center, prior, gain)

    def fit(self, votes: Votes, prior: float) -> Array:
        return _davidson.pairwise(self._parameters(votes, self.center, prior, gain=1e-3))

    def overall(self) -> Array:
        return _davidson.pairwise(self.center[None])

    def summary(self) -> Summary:
        worths = softmax(self.center[:-1])
        tie = float(np.exp(self.center[-1]))
        title = f"Davidson's model, with the tie parameter {tie:.4g}"
        return Summary(title, "worth", worths, lower_is_better=False, extras={"tie": tie})
