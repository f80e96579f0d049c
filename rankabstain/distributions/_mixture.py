"""A population of several camps, each with a distribution of its own."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax
from tqdm import tqdm

from rankabstain._data.targets import Ranks, Targets, check_targets, positions_of
from rankabstain._data.validation import as_floats, check_count, generator, require
from rankabstain._permutations import DistanceFunction, all_permutations
from rankabstain._record import Fields, Record, whole
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array, Column, Seed, Table
from rankabstain.distributions._base import Distribution, check_sample, restored_as_single
from rankabstain.distributions._em import Search, distinct_answers
from rankabstain.distributions._family import get_family

# Up to this many labels, the mode is found among all rankings.
_EXACT_MODE = 7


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
    Murphy and Martin, "Mixtures of distance-based models for ranking data", 2003.

    Gormley and Murphy, "Exploring voting blocs within the Irish electorate", 2008.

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
        shares, k = as_floats(weights, "weights"), len(self.components)
        if shares.ndim not in (1, 2) or shares.shape[-1] != k:
            raise ValueError(f"weights must have shape ({k},) or (n, {k}), got {shares.shape}.")
        require(np.isfinite(shares) & (shares >= 0), shares, "weights", "finite and >= 0")
        if not (totals := shares.sum(axis=-1, keepdims=True)).all():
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
            Count the starts on standard error, if that is a terminal.
        """
        family, automatic = get_family(model, distance), isinstance(n_components, str)
        if automatic and n_components != "auto":
            raise ValueError(f"n_components must be an integer or 'auto', got {n_components!r}.")
        most = check_count(max_components, "max_components")
        targets, weights = check_sample(Y, sample_weight)
        if not weights.any():
            raise ValueError("Y has no row that compares two labels and has weight.")
        rows, starts = distinct_answers(targets, weights), check_count(n_init, "n_init")
        mixer, rng = family.mixer(*rows), generator(random_state)
        with (
            serial_blas(),
            tqdm(unit=" starts", disable=None if progress else True, leave=False) as bar,
        ):
            search = Search(mixer, *rows, starts, rng, bar.update)
            shares, components = (
                search.choose(most)
                if automatic
                else search.fit(check_count(n_components, "n_components"))
            )
        order = np.argsort(-shares, kind="stable")
        self = cls(shares[order], components[order])
        self.bic = search.table()
        return self

    @property
    def weights(self) -> Array:
        """The components' shares, of shape (k,) or (n, k), with sum 1."""
        return self._shown(self._parameters[0].copy())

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
        joint = self._joint(targets, self._model_of_each(targets))
        if len(impossible := np.flatnonzero(joint.max(axis=1) == -np.inf)):
            raise ValueError(f"Y: row {impossible[0]} is impossible under every component.")
        return softmax(joint, axis=1)

    def _joint(self, targets: Targets, model: Array) -> Array:
        """(rows, k): the log of the chance of each component together with each row."""
        n, components = len(targets), self.components
        logs = [components._log_prob(targets, np.full(n, c)) for c in range(len(components))]
        with np.errstate(divide="ignore"):
            return np.transpose(logs) + np.log(self._parameters[0][model])

    def _log_prob(self, targets: Targets, model: Array) -> Array:
        return logsumexp(self._joint(targets, model), axis=1)

    def _mixed(self, rows: slice, tables: Array) -> Array:
        return np.einsum("nk,kij->nij", self._parameters[0][rows], tables)

    def _block(self, rows: slice) -> Array:
        # Camps that cancel must give exactly 1/2, whatever the rounding.
        margins = self._mixed(rows, (P := self.components.pairwise()) - P.swapaxes(1, 2))
        margins = np.where(abs(margins) < 1e-13, 0, margins.clip(-1, 1))
        return (1 + margins) / 2 * (1 - np.eye(len(self.labels)))

    def _positions(self, rows: slice) -> Array:
        return self._mixed(rows, self.components.position_probabilities())

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        reached = self._parameters[0].cumsum(axis=1)[:, :-1]
        drawn = (reached <= rng.random((size, self._n, 1))).sum(axis=2)
        out = np.empty((size, self._n, len(self.labels)), np.int64)
        for c in np.unique(drawn).tolist():
            out[drawn == c] = self.components[c]._sample(int((drawn == c).sum()), rng)[:, 0]
        return out

    def _mode_keys(self) -> Array:
        return np.array([self._mode_of(model) for model in range(self._n)])

    def _mode_of(self, model: int) -> Array:
        def best_of(rankings: Array) -> tuple[float, Array]:
            parts = (
                Ranks(rankings[rows].astype(float), self.labels) for rows in chunks(*rankings.shape)
            )
            logs = np.hstack([self._log_prob(own, np.full(len(own), model)) for own in parts])
            return logs.max(), rankings[logs.argmax()]

        def climb(ranking: Array) -> tuple[float, Array]:
            value = best_of(ranking[None])[0]
            while (found := best_of(positions_of(ranking + moves)))[0] > value + 1e-12:
                value, ranking = found
            return value, ranking

        if (m := len(self.labels)) <= _EXACT_MODE:
            return best_of(all_permutations(m))[1]
        # Each move takes one label past up to three others.
        moves = np.vstack([np.eye(m) * step for step in (-3.5, -2.5, -1.5, 1.5, 2.5, 3.5)])
        return max(map(climb, self.components.mode()), key=lambda pair: pair[0])[1]

    def __repr__(self) -> str:
        kind = f"{len(self.components)} {type(self.components).__name__} components"
        if self._single:
            return f"Mixture({kind}, weights={np.array2string(self.weights, precision=3)})"
        return f"Mixture({self._n} models of {kind})"

    def __export__(self) -> Fields:
        fields = {
            "batch": not self._single,
            "weights": self._parameters[0],
            "components": self.components,
        }
        if self.bic is not None:
            fields |= {"tried": whole(self.bic.index.to_numpy()), "bic": self.bic.to_numpy()}
        return fields

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        weights = record.array("weights", (None, None), 0, 1)
        record.require(abs(weights.sum(axis=1) - 1) < 1e-9, "weights", "sum to 1")
        model = cls(weights, record.record("components").part(Distribution))
        if record.has("bic"):
            tried = pd.Index(record.integers("tried", (None,), 1, 2**31), name="n_components")
            model.bic = pd.Series(record.array("bic", tried.shape), tried, name="bic")
        return model._with(weights, single=restored_as_single(record, len(weights)))


def _as_batch(components: Any) -> Distribution:
    parts = list(components) if isinstance(components, list | tuple) else [components]
    if not parts or not all(
        isinstance(p, Distribution) and not isinstance(p, Mixture) for p in parts
    ):
        raise ValueError(
            "components must be Plackett-Luce or Mallows models, as a batch or a list."
        )
    kinds = [(type(part), part.labels, getattr(part, "distance", None)) for part in parts]
    if any(kind != kinds[0] for kind in kinds):
        raise ValueError("components must have the same family, distance and labels.")
    return parts[0]._joined(parts[1:])
