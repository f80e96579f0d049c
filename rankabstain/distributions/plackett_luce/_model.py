"""The Plackett-Luce distribution."""

from collections.abc import Hashable, Iterable
from typing import Self

import numpy as np
from scipy.special import softmax

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets, positions_of
from rankabstain._data.validation import check_number, require
from rankabstain._record import Fields, Record, saved_labels
from rankabstain._types import Array, Column, Labels, Table
from rankabstain.distributions._base import (
    Distribution,
    check_parameters,
    check_sample,
    restored_as_single,
)
from rankabstain.distributions._extensions import log_sum
from rankabstain.distributions.plackett_luce import _marginals
from rankabstain.distributions.plackett_luce._fit import Fitter, require_mle
from rankabstain.distributions.plackett_luce._positions import position_probabilities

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
    Plackett, "The analysis of permutations", 1975.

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
        self._center(np.log(values), names)

    def _center(self, u: Array, labels: Labels) -> Self:
        centred = np.atleast_2d(u - (u / u.shape[-1]).sum(axis=-1, keepdims=True))
        return self._set((centred,), labels, u.ndim == 1)

    @classmethod
    def _of(cls, u: Array, labels: Labels) -> Self:
        return cls.__new__(cls)._center(u, labels)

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
        u = Fitter(targets).log_worths(votes, np.zeros(targets.m), prior, 1e-7)
        return cls._of(u[0], targets.labels)

    @property
    def log_worths(self) -> Array:
        """Log-worths of shape (m,) or (n, m), with mean 0 in each model."""
        return self._shown(self._parameters[0].copy())

    @property
    def worths(self) -> Array:
        """Worths of shape (m,) or (n, m), with sum 1: each label's chance of coming first."""
        return self._shown(softmax(self._parameters[0], axis=1))

    def _block(self, rows: slice) -> Array:
        u = self._parameters[0][rows]
        out = np.empty((*u.shape, u.shape[1]))
        _marginals.pairwise(u, out)
        return out

    def _positions(self, rows: slice) -> Array:
        return position_probabilities(self._parameters[0][rows])

    def _above(self, rows: slice, q: float, out: Array) -> None:
        _marginals.above(self._parameters[0][rows], q, out)

    def _mode_keys(self) -> Array:
        return -self._parameters[0]

    def _sharpness(self) -> Array:
        return self._parameters[0].std(axis=1)

    def _rescaled(self, factor: Array) -> Self:
        return self._with(self._parameters[0] * factor[:, None])

    def _reshaped(self, steps: Array) -> Self:
        """Stretch each gap between neighbouring log-worths by a rising, piecewise linear map."""
        u, heights = (
            self._parameters[0].copy(),
            np.r_[0, np.cumsum(np.exp(steps.cumsum()) * np.diff(_GAPS))],
        )
        order = np.argsort(u, axis=1)
        ascending = np.take_along_axis(u, order, 1)
        gaps = np.interp(np.diff(ascending, prepend=ascending[:, :1]), _GAPS, heights)
        np.put_along_axis(u, order, gaps.cumsum(axis=1), 1)
        return self._of(u, self.labels)

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        u = self._parameters[0]
        return positions_of(-u - rng.gumbel(size=(size, *u.shape)))

    def _log_prob(self, targets: Targets, model: Array) -> Array:
        u = self._parameters[0][model]
        if not targets.ranked:
            out = np.zeros(len(u))
            for k in np.flatnonzero(targets.informative).tolist():
                pairs = targets.pairs(slice(k, k + 1))[0]
                seen = (pairs | pairs.T).any(axis=0)
                out[k] = _log_lead(u[k, seen], pairs[seen][:, seen], -np.inf, k)
            return out
        order = np.argsort(targets.values, axis=1)
        ranks, u = np.take_along_axis(targets.values, order, 1), np.take_along_axis(u, order, 1)
        left = np.logaddexp.accumulate(np.where(np.isnan(ranks), -np.inf, u)[:, ::-1], 1)[:, ::-1]
        chosen = ranks < np.nanmax(ranks, axis=1, keepdims=True, initial=-np.inf)
        terms = np.where(chosen, u - left, 0)
        tied = chosen[:, 1:] & (np.diff(ranks, axis=1) == 0)
        for k, rank in {(k, ranks[k, t]) for k, t in np.argwhere(tied)}:
            group = np.flatnonzero(ranks[k] == rank)
            free = np.zeros((len(group), len(group)), bool)
            terms[k, group] = _log_lead(u[k, group], free, left[k, group[-1] + 1], k) / len(group)
        return terms.sum(axis=1)

    def __repr__(self) -> str:
        if self._single:
            return f"PlackettLuce(worths={np.array2string(self.worths, precision=3)})"
        return f"PlackettLuce({self._n} models of {len(self.labels)} labels)"

    def __export__(self) -> Fields:
        return {
            "labels": saved_labels(self.labels),
            "batch": not self._single,
            "log_worths": self._parameters[0],
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        u = record.array("log_worths", (None, len(names := record.labels())))
        return cls.__new__(cls)._set((u,), names, restored_as_single(record, len(u)))


def _log_lead(u: Array, before: Array, rest: float, row: int) -> float:
    """Log-probability that these labels agree with `before` and precede others of worth e^rest."""

    def step(placed: Array, label: Array) -> Array:
        left = np.logaddexp.reduce(np.where(placed, -np.inf, u), axis=1, initial=rest)
        return (u[label] - left)[:, None]

    return float(log_sum(before, step, row)[0])
