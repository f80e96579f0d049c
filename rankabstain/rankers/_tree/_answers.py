"""The answers in a node, and the model of them: Plackett-Luce's, or Davidson's with ties.

A model's *parameters* are the m log-worths, followed by log ν in Davidson's.
"""

import numpy as np

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._types import Array
from rankabstain.distributions import _LIKELIHOODS, _davidson_losses, _fit_davidson, _Fitter


class Answers:
    """Weighted rows, and the independent units that they belong to.

    Attributes
    ----------
    targets : Targets
    weights : ndarray of shape (n,)
    units : ndarray of shape (n,)
        The number of each row's unit, from 0 and without holes.
    counts : ndarray of shape (units,)
        How many units each stands for. It is 1, unless a row's weight counts its repeats.
    with_ties : bool
        Whether the model is Davidson's.
    """

    def __init__(
        self, targets: Targets, weights: Array, units: Array, counts: Array, with_ties: bool
    ) -> None:
        self.targets = targets
        self.weights = weights
        self.units = units
        self.counts = counts
        self.with_ties = with_ties

    def take(self, rows: Array) -> "Answers":
        """These rows, which are given by number."""
        kept, units = np.unique(self.units[rows], return_inverse=True)
        targets = self.targets.take(rows)
        return Answers(targets, self.weights[rows], units, self.counts[kept], self.with_ties)

    def size_of(self, is_inside: Array) -> float:
        """How many units have a row among those that the boolean (n,) marks."""
        has_row = np.zeros(len(self.counts), bool)
        has_row[self.units[is_inside]] = True
        return float(self.counts[has_row].sum())

    def shares(self) -> Array:
        """(n,): each row's share of the evidence. A chain of s labels holds s - 1 choices."""
        chains = self.targets.chains
        choices = np.diff(chains.start[chains.first]) - np.diff(chains.first)
        amounts = self.weights * choices
        return amounts / amounts.sum()

    def fit(self, center: Array, prior: float) -> Array:
        """The parameters for all the rows, under a normal prior around `center`."""
        return self._fit_sets(Votes.pooled(self.weights), center, prior)[0]

    def _fit_sets(self, votes: Votes, center: Array, prior: float) -> Array:
        """(sets, parameters): a fit to each set of votes."""
        if not self.with_ties:
            return _Fitter(self.targets).log_worths(votes, center, prior, tolerance=1e-4)
        # As in Davidson's losses, each pair in a chain of s labels counts 2 / s.
        chains = self.targets.chains
        lengths = np.diff(chains.start[chains.first]) / np.maximum(np.diff(chains.first), 1)
        votes = votes._replace(weights=votes.weights * 2 / np.maximum(lengths[votes.rows], 2))
        wins = self.targets.wins(votes)
        return _fit_davidson(wins, self.targets.draws(votes), center, prior, gain=1e-8)

    def _loss(self, of_rows: Array, gradients: Array) -> float:
        """Minus the log-likelihood, with parameters for each row. It adds to their `gradients`."""
        arguments = (*self.targets.chains, self.weights, of_rows, gradients)
        if self.with_ties:
            return _davidson_losses(*arguments, self.targets.ties_count)
        return _LIKELIHOODS["full"](*arguments)

    def gradients(self, parameters: Array) -> Array:
        """(n, parameters): which way each row pulls the model, and how hard."""
        of_rows = np.tile(parameters, (len(self.weights), 1))
        gradients = np.zeros(of_rows.shape)
        self._loss(of_rows, gradients)
        return gradients

    def losses_of_cuts(self, goes_first: Array, center: Array, prior: float) -> Array:
        """(cuts,): the loss with a model for each side. `goes_first` is boolean (cuts, n)."""
        sides = np.concatenate([goes_first, ~goes_first])
        _, rows = np.nonzero(sides)
        rows = np.ascontiguousarray(rows)
        votes = Votes(np.r_[0, sides.sum(axis=1).cumsum()], rows, self.weights[rows])
        of_first, of_second = np.split(self._fit_sets(votes, center, prior), 2)

        unused_gradients = np.zeros((len(self.weights), len(center)))
        losses = []
        for is_first, first, second in zip(goes_first, of_first, of_second, strict=True):
            losses.append(self._loss(np.where(is_first[:, None], first, second), unused_gradients))
        return np.array(losses)
