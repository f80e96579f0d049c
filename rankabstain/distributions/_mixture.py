"""A population of several camps, each with a distribution of its own."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Ranks, Targets, positions_of
from rankabstain._data.validation import as_floats, check_count, generator, require
from rankabstain._permutations import DistanceFunction, all_permutations
from rankabstain._record import Fields, Record, whole
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.progress import Task
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array, Column, Seed, Table
from rankabstain.distributions._base import Distribution, check_sample, restored_as_single
from rankabstain.distributions._em import Search, distinct_answers
from rankabstain.distributions._family import get_family

# Up to this many labels, the mode is found among all rankings.
_EXACT_MODE = 7
# Beyond, a search adds one of these to a label's rank, which takes it past up to three others.
_MODE_SHIFTS = (-3.5, -2.5, -1.5, 1.5, 2.5, 3.5)


class Mixture(Distribution):
    """A ranking comes from one of several components, which is drawn first.

    Its marginals can form a cycle, so `threshold` repairs them. Beyond 7 labels, `mode` is the best
    of the local optima around the components' own modes.

    Parameters
    ----------
    weights : array of shape (k,), or (n, k) for a batch
        Each component's share. Only their ratios count.
    components : a batch of k distributions, or a list of k of one kind
        The same for every model of a batch.

    Attributes
    ----------
    components : a batch of k distributions
    bic : Series, or None
        After `fit`, the BIC of each number of components that was tried. Lower is better.

    References
    ----------
    Murphy and Martin, "Mixtures of distance-based models for ranking data", Computational
    Statistics & Data Analysis, 2003.

    Gormley and Murphy, "Exploring voting blocs within the Irish electorate", Journal of the
    American Statistical Association, 2008.

    Examples
    --------
    >>> import rankabstain as ra
    >>> truth = Mixture([0.7, 0.3], ra.PlackettLuce([[64, 16, 4, 1], [1, 4, 16, 64]]))
    >>> mixture = Mixture.fit(truth.sample(1000, 0), random_state=0)
    >>> mixture.weights.round(1), mixture.components.mode().tolist()
    (array([0.7, 0.3]), [[1, 2, 3, 4], [4, 3, 2, 1]])
    """

    bic: pd.Series | None = None

    def __init__(self, weights: Table, components: Distribution | Sequence[Distribution]) -> None:
        self.components = _as_batch(components)
        k = len(self.components)
        shares = as_floats(weights, "weights")
        if shares.ndim not in (1, 2) or shares.shape[-1] != k:
            raise ValueError(f"weights must have shape ({k},) or (n, {k}), got {shares.shape}.")
        require(np.isfinite(shares) & (shares >= 0), shares, "weights", "finite and >= 0")
        totals = shares.sum(axis=-1, keepdims=True)
        if not totals.all():
            raise ValueError("weights must not all be 0.")
        self._set((np.atleast_2d(shares / totals),), self.components.labels, shares.ndim == 1)

    @classmethod
    def fit(
        cls,
        Y: Table,
        sample_weight: Column | None = None,
        n_components: int | str = "auto",
        model: str = "plackett_luce",
        random_state: Seed = None,
        *,
        distance: str | DistanceFunction = "kendall",
        n_init: int = 5,
        max_components: int = 10,
        progress: bool = False,
    ) -> Self:
        """Fit by EM from several starts. The largest component comes first.

        Parameters
        ----------
        Y : ranks of shape (n, m) or preferences of shape (n, m, m)
            Complete or incomplete rankings, or top-k lists. Each row comes from one component.
        sample_weight : array of shape (n,), optional
            How many times each row counts. BIC takes their sum for the number of rows.
        n_components : int or "auto"
            "auto" chooses by BIC.
        model : {"plackett_luce", "mallows"}
            The family of the components.
        random_state : int or generator, optional
            The seed of every random choice.
        distance : str or function
            As in `Mallows`.
        n_init : int
            The number of starts.
        max_components : int
            The most that "auto" tries. It warns if that many are best.
        progress : bool
            Show the line of progress from the start. Otherwise a terminal gets it after 2 seconds.
        """
        family = get_family(model, distance)
        if isinstance(n_components, str) and n_components != "auto":
            raise ValueError(f"n_components must be an integer or 'auto', got {n_components!r}.")
        max_components = check_count(max_components, "max_components")
        targets, weights = check_sample(Y, sample_weight)
        if not weights.any():
            raise ValueError("Y has no row that compares two labels and has weight.")
        targets, weights = distinct_answers(targets, weights)
        n_init = check_count(n_init, "n_init")
        mixer = family.mixer(targets, weights)
        rng = generator(random_state)

        with serial_blas(), Task("fitting Mixture", watched=True, at_once=progress):
            search = Search(mixer, targets, weights, n_init, rng)
            if isinstance(n_components, str):
                fitted = search.choose(max_components)
            else:
                fitted = search.fit(check_count(n_components, "n_components"))

        largest_first = np.argsort(-fitted.shares, kind="stable")
        mixture = cls(fitted.shares[largest_first], fitted.components[largest_first])
        mixture.bic = search.table()
        return mixture

    @property
    def _shares(self) -> Array:
        """(n, k), even for a single model."""
        return self._parameters[0]

    @property
    def weights(self) -> Array:
        """The components' shares, of shape (k,) or (n, k), with sum 1."""
        return self._shown(self._shares.copy())

    def responsibilities(self, Y: Table) -> Array:
        """The chance that each row came from each component, of shape (rows, k).

        Parameters
        ----------
        Y : ranks of shape (rows, m) or preferences of shape (rows, m, m)
            Missing labels and ties are summed out. A batch pairs each row with its own model.

        Examples
        --------
        >>> import rankabstain as ra
        >>> Mixture([1, 1], ra.PlackettLuce([[3, 1], [1, 3]])).responsibilities([[1, 2]])
        array([[0.75, 0.25]])
        """
        targets = check_targets(Y, self.labels)
        log_joint = self._log_joint(targets, self._model_of_each(targets))
        impossible = np.flatnonzero(log_joint.max(axis=1) == -np.inf)
        if len(impossible):
            raise ValueError(f"Y: row {impossible[0]} is impossible under every component.")
        return softmax(log_joint, axis=1)

    def _log_joint(self, targets: Targets, model: Array) -> Array:
        """(rows, k): the log of the chance of each component together with each row."""
        by_component = [
            self.components._log_prob(targets, np.full(len(targets), component))
            for component in range(len(self.components))
        ]
        # A share may be 0.
        with np.errstate(divide="ignore"):
            return np.transpose(by_component) + np.log(self._shares[model])

    def _log_prob(self, targets: Targets, model: Array) -> Array:
        return logsumexp(self._log_joint(targets, model), axis=1)

    def _averaged(self, rows: slice, tables: Array) -> Array:
        """(rows, m, m): the mean of the components' (k, m, m) tables, by each model's shares."""
        return np.einsum("nk,kij->nij", self._shares[rows], tables)

    def _block(self, rows: slice) -> Array:
        P = self.components.pairwise()
        margins = self._averaged(rows, P - P.swapaxes(1, 2))
        # Camps that cancel must give exactly 1/2, whatever the rounding.
        margins = np.where(abs(margins) < 1e-13, 0, margins.clip(-1, 1))
        off_diagonal = 1 - np.eye(len(self.labels))
        return (1 + margins) / 2 * off_diagonal

    def _positions(self, rows: slice) -> Array:
        return self._averaged(rows, self.components.position_probabilities())

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        # The shares cut [0, 1) into k intervals, and a uniform number falls into one of them.
        cuts = self._shares.cumsum(axis=1)[:, :-1]
        drawn = (cuts <= rng.random((size, self._n, 1))).sum(axis=2)
        positions = np.empty((size, self._n, len(self.labels)), np.int64)
        for component in np.unique(drawn).tolist():
            chosen = drawn == component
            positions[chosen] = self.components[component]._sample(int(chosen.sum()), rng)[:, 0]
        return positions

    def _mode_keys(self) -> Array:
        return np.array([self._mode_of(model) for model in range(self._n)])

    def _mode_of(self, model: int) -> Array:
        """(m,): the likeliest ranking that is found for one model of the batch."""
        m = len(self.labels)
        if m <= _EXACT_MODE:
            _, mode = self._likeliest(model, all_permutations(m))
            return mode
        local_optima = [self._climb(model, start) for start in self.components.mode()]
        _, mode = max(local_optima, key=lambda optimum: optimum[0])
        return mode

    def _climb(self, model: int, ranking: Array) -> tuple[float, Array]:
        """Move single labels while that helps. Give the last log-probability and its ranking."""
        moves = np.vstack([np.eye(len(ranking)) * shift for shift in _MODE_SHIFTS])
        log_prob, _ = self._likeliest(model, ranking[None])
        while True:
            next_log_prob, neighbour = self._likeliest(model, positions_of(ranking + moves))
            if not next_log_prob > log_prob + 1e-12:
                return log_prob, ranking
            log_prob = next_log_prob
            ranking = neighbour

    def _likeliest(self, model: int, rankings: Array) -> tuple[float, Array]:
        """The greatest log-probability among the (r, m) rankings, and the ranking that has it."""
        by_chunk = []
        for rows in chunks(*rankings.shape):
            targets = Ranks(rankings[rows].astype(float), self.labels)
            by_chunk.append(self._log_prob(targets, np.full(len(targets), model)))
        log_probs = np.hstack(by_chunk)
        return log_probs.max(), rankings[log_probs.argmax()]

    def __repr__(self) -> str:
        components = f"{len(self.components)} {type(self.components).__name__} components"
        if self._single:
            return f"Mixture({components}, weights={np.array2string(self.weights, precision=3)})"
        return f"Mixture({self._n} models of {components})"

    def __export__(self) -> Fields:
        fields = {
            "batch": not self._single,
            "weights": self._shares,
            "components": self.components,
        }
        if self.bic is not None:
            fields["tried"] = whole(self.bic.index.to_numpy())
            fields["bic"] = self.bic.to_numpy()
        return fields

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        shares = record.array("weights", (None, None), 0, 1)
        record.require(abs(shares.sum(axis=1) - 1) < 1e-9, "weights", "sum to 1")
        components = record.record("components").part(Distribution)
        mixture = cls(shares, components)
        if record.has("bic"):
            tried = record.integers("tried", (None,), 1, 2**31)
            bic = record.array("bic", tried.shape)
            mixture.bic = pd.Series(bic, pd.Index(tried, name="n_components"), name="bic")
        # The constructor divided the shares by their sum, which may have changed a last digit.
        return mixture._with(shares, single=restored_as_single(record, len(shares)))


def _as_batch(components: Any) -> Distribution:
    """Check a mixture's components, and join them into one batch."""
    models = [components]
    if isinstance(components, list | tuple):
        models = list(components)
    if not models or not all(_can_be_component(model) for model in models):
        raise ValueError(
            "components must be Plackett-Luce or Mallows models, as a batch or a list."
        )
    traits = [(type(model), model.labels, getattr(model, "distance", None)) for model in models]
    if any(other != traits[0] for other in traits):
        raise ValueError("components must have the same family, distance and labels.")
    return models[0]._joined(models[1:])


def _can_be_component(model: Any) -> bool:
    return isinstance(model, Distribution) and not isinstance(model, Mixture)
