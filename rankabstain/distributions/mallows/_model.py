"""The Mallows distribution."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from rankabstain._catalog import DISTANCES
from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets, positions_of
from rankabstain._data.validation import as_floats, check_number, require
from rankabstain._permutations import DistanceFunction
from rankabstain._record import Fields, Record, saved_labels, whole
from rankabstain._runtime.progress import reported
from rankabstain._types import Array, Column, Labels, Table
from rankabstain.distances import _saved_name
from rankabstain.distributions._base import (
    Distribution,
    check_parameters,
    check_sample,
    restored_as_single,
)
from rankabstain.distributions.mallows._by_label import pairwise_by_label, positions_by_label
from rankabstain.distributions.mallows._distances import get_distance
from rankabstain.distributions.mallows._distances.base import Distance
from rankabstain.distributions.mallows._fit import Fitter
from rankabstain.distributions.mallows._log_prob import log_probs
from rankabstain.distributions.mallows._ties import Parameters, as_marks, marked_pairs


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
    Mallows, "Non-null ranking models. I", Biometrika, 1957.

    Fligner and Verducci, "Distance based ranking models", Journal of the Royal Statistical Society
    B, 1986.

    Examples
    --------
    >>> Mallows([1, 2, 3, 4, 5], theta=0.5).pairwise()[0].round(4)
    array([0.    , 0.6225, 0.6977, 0.7644, 0.8211])
    """

    def __init__(
        self,
        center: Table,
        theta: Table,
        distance: str | DistanceFunction = "kendall",
        labels: Iterable[Hashable] | None = None,
    ) -> None:
        ranks, names = check_parameters(center, "center", labels)
        require(np.isfinite(ranks), ranks, "center", "a rank for every label")
        thetas = as_floats(theta, "theta")
        require(thetas >= 0, thetas, "theta", ">= 0")
        # Either of the two may be a batch, and the other is then repeated.
        n = thetas.size
        if ranks.ndim == 2:
            n = len(ranks)
        if thetas.shape not in [(), (n,)]:
            raise ValueError(f"theta has shape {thetas.shape}, but center has {ranks.shape}.")
        # This refuses an unknown distance, and more labels than it can take.
        get_distance(distance, len(names))
        self.distance = distance

        lowest_ranks = pd.DataFrame(np.atleast_2d(ranks)).rank(axis=1, method="min").to_numpy()
        centers = np.broadcast_to(lowest_ranks, (n, len(names))).copy()
        parameters = Parameters.undisputed(centers, np.full(n, thetas))
        self._set(parameters, names, single=ranks.ndim == 1 and thetas.ndim == 0)

    @classmethod
    def _of(cls, parameters: Parameters, distance: str | DistanceFunction, labels: Labels) -> Self:
        """A batch from parameters that need no check."""
        batch = cls.__new__(cls)
        batch.distance = distance
        return batch._set(parameters, labels)

    @classmethod
    @reported("fitting Mallows")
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
        return self._shown(self._arrays.centers.astype(int))

    @property
    def theta(self) -> Any:
        """θ: a float, or an array of shape (n,)."""
        return self._shown(self._arrays.theta.copy())

    @property
    def _arrays(self) -> Parameters:
        """`_parameters` by name."""
        return Parameters(*self._parameters)

    @property
    def _metric(self) -> Distance:
        """The object that does the mathematics of `distance`."""
        return get_distance(self.distance, len(self.labels))

    @property
    def _guaranteed(self) -> bool:  # type: ignore[override]
        return self._metric.guaranteed

    def _block(self, rows: slice) -> Array:
        metric = self._metric
        theta = self._arrays.theta[rows]
        if self._single:
            marginals = metric.single_marginals(metric.capped(theta)[0])[None]
        else:
            marginals = metric.marginals(metric.capped(theta))
        centers = self._arrays.centers[rows]
        marks = self._arrays.marks[rows]
        return pairwise_by_label(marginals, metric.cells, centers, theta, marks, metric.guaranteed)

    def _positions(self, rows: slice) -> Array:
        metric = self._metric
        theta = metric.capped(self._arrays.theta[rows])
        distinct_theta, table_of_row = np.unique(theta, return_inverse=True)
        tables = metric.positions(distinct_theta)
        return positions_by_label(tables, table_of_row, self._arrays.centers[rows])

    def _mode_keys(self) -> Array:
        return self._arrays.modes

    def _sharpness(self) -> Array:
        return np.minimum(self._arrays.theta, self._metric.theta_max)

    def _rescaled(self, factor: Array) -> Self:
        return self._with(*self._arrays._replace(theta=self._sharpness() * factor))

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        metric = self._metric
        centers = self._arrays.centers
        # Noise below 1/2 breaks the centre's ties at random, anew for each draw, and nothing else.
        untied_centers = positions_of(centers + rng.random((size, *centers.shape)) / 2)
        theta = np.tile(metric.capped(self._arrays.theta), size)
        # The distance says where the label at each position of the centre goes.
        destinations = metric.sample(theta, rng).reshape(untied_centers.shape)
        return np.take_along_axis(destinations, untied_centers, axis=2)

    def _log_prob(self, targets: Targets, model: Array) -> Array:
        metric = self._metric
        if not metric.exact_normaliser:
            raise ValueError(
                f"log_prob is exact or nothing, and distance={self.distance!r} has an exact "
                f"normaliser up to {metric.most_exact} labels; this model has {metric.m}."
            )
        return log_probs(metric, self._arrays.centers, self._arrays.theta, targets, model)

    def __repr__(self) -> str:
        if self._single:
            fields = f"center={self.center.tolist()}, theta={self.theta:.4g}"
        else:
            fields = f"{self._n} models of {len(self.labels)} labels"
        return f"Mallows({fields}, distance={self.distance!r})"

    def __export__(self) -> Fields:
        centers, theta, marks, modes = self._parameters
        disputed = None
        if marks.any():
            disputed = marked_pairs(marks, len(self.labels))
        return {
            "labels": saved_labels(self.labels),
            "batch": not self._single,
            "distance": _saved_name(self.distance),
            "centers": whole(centers),
            "theta": theta,
            "modes": whole(modes),
            "disputed": disputed,
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        labels = record.labels()
        theta = record.array("theta", (None,), 0, np.inf)
        distance = record.choice("distance", DISTANCES)
        n = len(theta)
        m = len(labels)
        centers = record.integers("centers", (n, m), 1, m)
        modes = record.integers("modes", (n, m), 1, m)
        record.require(centers == rankdata(centers, "min", axis=1), "centers", "be ranks")

        # The constructor makes the remaining checks, but takes no modes and no disputes.
        model = cls(centers, theta, distance, labels)
        parameters = model._arrays._replace(modes=modes)
        if record.has("disputed"):
            parameters = parameters._replace(marks=as_marks(record.flags("disputed", (n, m, m))))
        return model._with(*parameters, single=restored_as_single(record, n))
