"""The Mallows distribution."""

import math
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, permutations, product
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from rankabstain._catalog import DISTANCES
from rankabstain._data.chains import Votes
from rankabstain._data.targets import Ranks, Targets, positions_of
from rankabstain._data.validation import as_floats, check_number, require
from rankabstain._permutations import DistanceFunction
from rankabstain._record import Fields, Record, saved_labels, whole
from rankabstain._types import Array, Column, Labels, Table
from rankabstain.distances import _saved_name
from rankabstain.distributions._base import (
    Distribution,
    check_parameters,
    check_sample,
    restored_as_single,
)
from rankabstain.distributions._extensions import too_open
from rankabstain.distributions.mallows._disputes import disputed, undisputed
from rankabstain.distributions.mallows._distance import Distance
from rankabstain.distributions.mallows._fit import Fitter
from rankabstain.distributions.mallows._lists import list_depths, list_log_normalisers, skips
from rankabstain.distributions.mallows._marginals import by_label, gather
from rankabstain.distributions.mallows._registry import get_distance

_MOST_TIE_BREAKS = 5040


class Mallows(Distribution):
    """A ranking's probability falls as exp(-θ · its distance to a centre).

    Parameters
    ----------
    center : ranks of shape (m,), or (n, m) for a batch
        Ties stand for the even mixture of all the ways to break them.
    theta : float, or array of shape (n,) for a batch
        From 0 (uniform) to inf (only the centre). It is not scaled by m.
    distance : str or function
        "kendall" and "hamming" are exact for any m, "footrule" to 64 labels, and "spearman" and
        "spearman_rho" to 20. Beyond that, and up to 200, marginals are estimated, with a warning.
        "cayley" and "ulam" take up to 10 labels, and a function of your own up to 9. It gets two
        arrays of ranks from 1, and must be symmetric and treat all labels alike. These three
        guarantee no partial order, so `threshold` repairs theirs.
    labels : sequence of m names, optional
        By default the names that the input carries, or else 0..m-1.

    References
    ----------
    Mallows, "Non-null ranking models. I", 1957.

    Fligner and Verducci, "Distance based ranking models", 1986.

    Examples
    --------
    >>> Mallows([1, 2, 3, 4, 5], theta=0.5).pairwise()[0].round(4)
    array([0.    , 0.6225, 0.6977, 0.7644, 0.8211])
    """

    # `_parameters` holds the centres (n, m), θ (n,), the marks of `open_disputes`, and the (n, m)
    # ranks that give the mode. Not every way to break a fitted centre's ties is optimal.

    def __init__(
        self,
        center: Table,
        theta: Table,
        distance: str | DistanceFunction = "kendall",
        labels: Iterable[Hashable] | None = None,
    ) -> None:
        ranks, names = check_parameters(center, "center", labels)
        require(np.isfinite(ranks), ranks, "center", "a rank for every label")
        spread = as_floats(theta, "theta")
        require(spread >= 0, spread, "theta", ">= 0")
        if spread.ndim > 1 or (spread.ndim == 1 and ranks.ndim == 2 and len(spread) != len(ranks)):
            raise ValueError(f"theta has shape {spread.shape}, but center has {ranks.shape}.")
        get_distance(distance, len(names))
        self.distance = distance
        n = len(ranks) if ranks.ndim == 2 else spread.size
        lowest = pd.DataFrame(np.atleast_2d(ranks)).rank(axis=1, method="min").to_numpy()
        parameters = undisputed(np.broadcast_to(lowest, (n, len(names))).copy(), np.full(n, spread))
        self._set(parameters, names, single=ranks.ndim == 1 and spread.ndim == 0)

    @classmethod
    def _of(
        cls, parameters: tuple[Array, ...], distance: str | DistanceFunction, labels: Labels
    ) -> Self:
        self = cls.__new__(cls)
        self.distance = distance
        return self._set(parameters, labels)

    @classmethod
    def fit(
        cls,
        Y: Table,
        sample_weight: Column | None = None,
        distance: str | DistanceFunction = "kendall",
        prior: float = 1.0,
    ) -> Self:
        """Fit one model: by maximum likelihood to complete rankings, and to other rows' pairs.

        With Kendall's distance, top-k lists get their exact likelihood too.

        Labels that the data does not separate are tied in the centre. If equally good centres
        disagree in a way that no tie can express, `pairwise` is 1/2 for the pairs in dispute.

        Parameters
        ----------
        Y : ranks of shape (n, m) or preferences of shape (n, m, m)
            The rankings or preferences to fit.
        sample_weight : array of shape (n,), optional
            How many times each row counts.
        distance : str or function
            As in `Mallows`.
        prior : float
            The weight of an imaginary ranking, which keeps θ finite. It is uniformly random
            beside a few rows, and lies a little farther from the centre than many rows do.

        Examples
        --------
        >>> Mallows.fit([[1, 2, 3, 3]] * 5).center
        array([1, 2, 3, 3])
        """
        prior = check_number(prior, "prior")
        targets, weights = check_sample(Y, sample_weight)
        fitter = Fitter(targets, weights, distance, consensus=False)
        parameters = fitter.fit(Votes.pooled(weights), prior, polish=True)
        return cls._of(parameters, distance, targets.labels)[0]

    @property
    def center(self) -> Array:
        """Ranks from 1, of shape (m,) or (n, m). Tied labels share their lowest rank."""
        return self._shown(self._parameters[0].astype(int))

    @property
    def theta(self) -> Any:
        """θ: a float, or an array of shape (n,)."""
        return self._shown(self._parameters[1].copy())

    @property
    def _metric(self) -> Distance:
        return get_distance(self.distance, len(self.labels))

    @property
    def _guaranteed(self) -> bool:  # type: ignore[override]
        return self._metric.guaranteed

    def _block(self, rows: slice) -> Array:
        ranks, theta, marks, _ = (values[rows] for values in self._parameters)
        metric = self._metric
        capped = metric.capped(theta)
        values = (
            metric.single_marginals(capped[0])[None] if self._single else metric.marginals(capped)
        )
        out = gather(values, metric.cells, ranks, theta, metric.guaranteed)
        if marks.any():
            out[disputed(marks, metric.m)] = 0.5
        return out

    def _positions(self, rows: slice) -> Array:
        ranks, theta = (values[rows] for values in self._parameters[:2])
        distinct, which = np.unique(self._metric.capped(theta), return_inverse=True)
        return by_label(self._metric.positions(distinct), which, ranks)

    def _mode_keys(self) -> Array:
        return self._parameters[3]

    def _sharpness(self) -> Array:
        return np.minimum(self._parameters[1], self._metric.theta_max)

    def _rescaled(self, factor: Array) -> Self:
        return self._with(self._parameters[0], self._sharpness() * factor, *self._parameters[2:])

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        ranks, theta = self._parameters[:2]
        centers = positions_of(ranks + rng.random((size, *ranks.shape)) / 2)
        moves = self._metric.sample(np.tile(self._metric.capped(theta), size), rng)
        return np.take_along_axis(moves.reshape(centers.shape), centers, axis=2)

    def _log_prob(self, targets: Targets, model: Array) -> Array:
        metric = self._metric
        if not metric.exact_normaliser:
            raise ValueError(
                f"log_prob is exact or nothing, and distance={self.distance!r} has an exact "
                f"normaliser up to {metric.most_exact} labels; this model has {metric.m}."
            )
        ranks, theta = self._parameters[:2]
        theta = np.where(ranks.max(axis=1) == 1, 0, theta)
        out = -metric.exact_log_normaliser(metric.capped(theta))[model]
        untied = Ranks(ranks, self.labels).strict[model]
        plain = targets.strict & untied
        if plain.any():
            apart = metric.between(targets.ranks[plain], ranks[model[plain]])
            out[plain] -= np.where(apart > 0, theta[model[plain]], 0) * apart
        depths = list_depths(targets, metric) * untied
        if len(lists := np.flatnonzero(depths)):
            own, plain = model[lists], plain | (depths > 0)
            apart = skips(targets.take(lists), ranks[own])
            normalisers = list_log_normalisers(metric.capped(theta), metric.m)
            out[lists] = (
                -np.where(apart > 0, theta[own], 0) * apart - normalisers[own, depths[lists]]
            )
        known: dict[tuple[int, bytes], float] = {}
        for k in np.flatnonzero(~plain & targets.informative).tolist():
            pairs = targets.pairs(slice(k, k + 1))[0]
            key = model[k], pairs.tobytes()
            if key not in known:
                known[key] = _log_weight(metric, ranks[model[k]], theta[model[k]], pairs, k)
            out[k] += known[key]
        return np.where(targets.informative, out, 0.0)

    def __repr__(self) -> str:
        if self._single:
            fields = f"center={self.center.tolist()}, theta={self.theta:.4g}"
        else:
            fields = f"{self._n} models of {len(self.labels)} labels"
        return f"Mallows({fields}, distance={self.distance!r})"

    def __export__(self) -> Fields:
        centers, theta, marks, modes = self._parameters
        return {
            "labels": saved_labels(self.labels),
            "batch": not self._single,
            "distance": _saved_name(self.distance),
            "centers": whole(centers),
            "theta": theta,
            "modes": whole(modes),
            "disputed": disputed(marks, len(self.labels)) if marks.any() else None,
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        m, theta = len(names := record.labels()), record.array("theta", (None,), 0, np.inf)
        n, distance = len(theta), record.choice("distance", DISTANCES)
        centers, modes = (record.integers(field, (n, m), 1, m) for field in ("centers", "modes"))
        record.require(centers == rankdata(centers, "min", axis=1), "centers", "be ranks")
        model = cls(centers, theta, distance, names)
        marks = model._parameters[2]
        if record.has("disputed"):
            marks = np.packbits(record.flags("disputed", (n, m, m)).reshape(n, m * m), axis=1)
        return model._with(
            centers.astype(float), theta, marks, modes, single=restored_as_single(record, n)
        )


def _tie_breaks(ranks: Array) -> Iterator[Array]:
    blocks = (permutations(np.flatnonzero(ranks == rank)) for rank in np.unique(ranks))
    return (np.argsort(list(chain(*order))) for order in product(*blocks))


def _log_weight(metric: Distance, ranks: Array, theta: float, pairs: Array, row: int) -> float:
    """Log of Σ exp(-θ d) over the rankings that agree with `pairs`, averaged over tie-breaks."""
    count = math.prod(map(math.factorial, np.unique(ranks, return_counts=True)[1]))
    if theta == 0:
        fixed, count = [positions_of(ranks)], 1
    elif pairs.sum() == math.comb(len(ranks), 2) and count > 1:
        # Distances are symmetric, so the sum can run over the centre's side instead.
        fixed, pairs = [pairs.sum(axis=0)], ranks[:, None] < ranks
    elif count <= _MOST_TIE_BREAKS:
        fixed = list(_tie_breaks(ranks))
    else:
        raise too_open(row)

    sums = [metric.log_sum(center, pairs, min(theta, 1e100), row) for center in fixed]
    total = np.logaddexp.reduce(sums) - math.log(count)
    return float(total) if theta < np.inf or total > -1000 else -np.inf
