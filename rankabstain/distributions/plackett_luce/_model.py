"""The Plackett-Luce distribution."""

from collections.abc import Hashable, Iterable
from typing import Self

import numpy as np
from scipy.special import softmax

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets, positions_of
from rankabstain._data.validation import check_number, require
from rankabstain._record import Fields, Record, saved_labels
from rankabstain._runtime.progress import reported
from rankabstain._types import Array, Column, Labels, Table
from rankabstain.distributions._base import (
    Distribution,
    check_parameters,
    check_sample,
    restored_as_single,
)
from rankabstain.distributions._extensions import log_sum
from rankabstain.distributions.plackett_luce import _marginals
from rankabstain.distributions.plackett_luce._existence import require_mle
from rankabstain.distributions.plackett_luce._fit import Fitter
from rankabstain.distributions.plackett_luce._positions import position_probabilities, with_gaps

# The gaps between neighbouring log-worths at which `_reshaped` may change its slope.
_GAPS = np.array([0, 0.5, 1.5, 4, 10, 1000])


class PlackettLuce(Distribution):
    """Labels are drawn one by one, each in proportion to its worth.

    Parameters
    ----------
    worths : array of shape (m,), or (n, m) for a batch
        Positive. Only their ratios count.
    labels : sequence of m names, optional
        By default the names that the input carries, or else 0..m-1.

    References
    ----------
    Plackett, "The analysis of permutations", Applied Statistics, 1975.

    Examples
    --------
    >>> model = PlackettLuce([10, 6, 4])
    >>> model.pairwise().round(3)
    array([[0.   , 0.625, 0.714],
           [0.375, 0.   , 0.6  ],
           [0.286, 0.4  , 0.   ]])
    >>> round(model.log_prob([2, 1, 3]), 4)  # log(3 / 14)
    -1.5404
    """

    _guaranteed = True
    _shape_size = len(_GAPS) - 1

    def __init__(self, worths: Table, labels: Iterable[Hashable] | None = None) -> None:
        values, names = check_parameters(worths, "worths", labels)
        require(np.isfinite(values) & (values > 0), values, "worths", "positive and finite")
        self._set_log_worths(np.log(values), names)

    def _set_log_worths(self, u: Array, labels: Labels) -> Self:
        """Keep the log-worths of one model (m,) or of a batch (n, m), shifted to a mean of 0."""
        # Dividing first keeps the sum of huge log-worths from overflowing.
        means = (u / u.shape[-1]).sum(axis=-1, keepdims=True)
        return self._set((np.atleast_2d(u - means),), labels, single=u.ndim == 1)

    @classmethod
    def _of(cls, u: Array, labels: Labels) -> Self:
        """As `from_log_worths`, for values that need no check."""
        return cls.__new__(cls)._set_log_worths(u, labels)

    @classmethod
    def from_log_worths(cls, u: Table, labels: Iterable[Hashable] | None = None) -> Self:
        """Build from log-worths of shape (m,) or (n, m), which cannot overflow.

        Parameters
        ----------
        u : array of shape (m,) or (n, m)
            The logarithms of the worths. Only their differences count.
        labels : sequence of m names, optional
            By default the names that the input carries, or else 0..m-1.

        Examples
        --------
        >>> PlackettLuce.from_log_worths([1000, 1002]).log_worths
        array([-1.,  1.])
        """
        values, names = check_parameters(u, "u", labels)
        require(np.isfinite(values), values, "u", "finite")
        return cls._of(values, names)

    @classmethod
    @reported("fitting PlackettLuce")
    def fit(cls, Y: Table, sample_weight: Column | None = None, prior: float = 0.1) -> Self:
        """Fit one model by penalised maximum likelihood.

        Parameters
        ----------
        Y : ranks of shape (n, m) or preferences of shape (n, m, m)
            The rankings or preferences to fit.
        sample_weight : array of shape (n,), optional
            How many times each row counts.
        prior : float
            The precision of a normal prior on each log-worth. With 0 the result is the plain
            maximum likelihood estimate, or an error that says why there is none.

        Examples
        --------
        >>> PlackettLuce.fit([[1, 2], [1, 2], [2, 1]], prior=0).worths.round(3)
        array([0.667, 0.333])
        """
        prior = check_number(prior, "prior")
        targets, weights = check_sample(Y, sample_weight)
        votes = Votes.pooled(weights)
        if prior == 0:
            require_mle(targets, votes)
        u = Fitter(targets).log_worths(votes, np.zeros(targets.m), prior, tolerance=1e-7)
        return cls._of(u[0], targets.labels)

    @property
    def _u(self) -> Array:
        """The log-worths, (n, m) even for a single model."""
        return self._parameters[0]

    @property
    def log_worths(self) -> Array:
        """Log-worths of shape (m,) or (n, m), with mean 0 in each model."""
        return self._shown(self._u.copy())

    @property
    def worths(self) -> Array:
        """Worths of shape (m,) or (n, m), with sum 1: each label's chance of coming first."""
        return self._shown(softmax(self._u, axis=1))

    def _block(self, rows: slice) -> Array:
        u = self._u[rows]
        n, m = u.shape
        P = np.empty((n, m, m))
        _marginals.pairwise(u, P)
        return P

    def _positions(self, rows: slice) -> Array:
        return position_probabilities(self._u[rows])

    def _above(self, rows: slice, q: float, out: Array) -> None:
        _marginals.above(self._u[rows], q, out)

    def _mode_keys(self) -> Array:
        return -self._u

    def _sharpness(self) -> Array:
        return self._u.std(axis=1)

    def _rescaled(self, factor: Array) -> Self:
        return self._with(self._u * factor[:, None])

    def _reshaped(self, steps: Array) -> Self:
        """Stretch each gap between neighbouring log-worths by a rising, piecewise linear map.

        At each of `_GAPS` but the last, the log of the map's slope changes by one of the `steps`.
        """
        slopes = np.exp(steps.cumsum())
        heights = np.r_[0, np.cumsum(slopes * np.diff(_GAPS))]
        u = with_gaps(self._u, lambda gaps: np.interp(gaps, _GAPS, heights))
        return self._of(u, self.labels)

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        # Sorting by log-worth plus Gumbel noise is the same as drawing the labels one by one.
        noise = rng.gumbel(size=(size, *self._u.shape))
        return positions_of(-self._u - noise)

    def _log_prob(self, targets: Targets, model: Array) -> Array:
        if targets.ranked:
            return _log_prob_of_ranks(self._u[model], targets.values)
        return _log_prob_of_preferences(self._u[model], targets)

    def __repr__(self) -> str:
        if self._single:
            return f"PlackettLuce(worths={np.array2string(self.worths, precision=3)})"
        return f"PlackettLuce({self._n} models of {len(self.labels)} labels)"

    def __export__(self) -> Fields:
        return {
            "labels": saved_labels(self.labels),
            "batch": not self._single,
            "log_worths": self._u,
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        labels = record.labels()
        u = record.array("log_worths", (None, len(labels)))
        # The log-worths are not shifted again, which could change their last digits.
        return cls.__new__(cls)._set((u,), labels, restored_as_single(record, len(u)))


def _log_prob_of_ranks(u: Array, ranks: Array) -> Array:
    """(n,): the log-probability of each row of (n, m) ranks under its row of log-worths.

    Missing labels are left out, since the order of the others does not depend on them.
    """
    # From here on, each row lists its labels best first, and the missing ones last.
    order = np.argsort(ranks, axis=1)
    ranks = np.take_along_axis(ranks, order, axis=1)
    u = np.take_along_axis(u, order, axis=1)
    present_u = np.where(np.isnan(ranks), -np.inf, u)
    log_worth_left = np.logaddexp.accumulate(present_u[:, ::-1], axis=1)[:, ::-1]
    # The labels in last place may come in any order, so they are not drawn.
    drawn = ranks < np.nanmax(ranks, axis=1, keepdims=True, initial=-np.inf)
    terms = np.where(drawn, u - log_worth_left, 0)

    # Any other tie is summed over its orders. Its labels share the result, in place of their terms.
    tied_with_next = drawn[:, 1:] & (np.diff(ranks, axis=1) == 0)
    ties = {(row, ranks[row, place]) for row, place in np.argwhere(tied_with_next)}
    for row, rank in ties:
        places = np.flatnonzero(ranks[row] == rank)
        no_pairs = np.zeros((len(places), len(places)), bool)
        log_worth_behind = log_worth_left[row, places[-1] + 1]
        log_prob = _log_prob_of_leading(u[row, places], no_pairs, log_worth_behind, row)
        terms[row, places] = log_prob / len(places)
    return terms.sum(axis=1)


def _log_prob_of_preferences(u: Array, targets: Targets) -> Array:
    """(n,): the log-probability of each row's pairs under its row of the (n, m) log-worths."""
    log_probs = np.zeros(len(u))
    for row in np.flatnonzero(targets.informative).tolist():
        pairs = targets.pairs(slice(row, row + 1))[0]
        compared = (pairs | pairs.T).any(axis=0)
        their_pairs = pairs[compared][:, compared]
        log_probs[row] = _log_prob_of_leading(u[row, compared], their_pairs, -np.inf, row)
    return log_probs


def _log_prob_of_leading(u: Array, before: Array, log_worth_behind: float, row: int) -> float:
    """The log-probability that some labels come first, in an order that agrees with `before`.

    They have the log-worths u, (s,), and `before` is boolean (s, s). The labels that they must
    precede have a total worth of exp(`log_worth_behind`). `row` is for the error message.
    """

    def log_chance_of_draw(placed: Array, label: Array) -> Array:
        waiting_u = np.where(placed, -np.inf, u)
        log_worth_left = np.logaddexp.reduce(waiting_u, axis=1, initial=log_worth_behind)
        return (u[label] - log_worth_left)[:, None]

    return float(log_sum(before, log_chance_of_draw, row)[0])
