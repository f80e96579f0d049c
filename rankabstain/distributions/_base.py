"""What every distribution over rankings offers, for one model or a batch."""

import copy
from abc import abstractmethod
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from rankabstain._data.tables import as_pandas, names_of
from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Targets, positions_of
from rankabstain._data.validation import (
    as_floats,
    check_count,
    check_labels,
    check_weights,
    generator,
    warn_if_reordered,
)
from rankabstain._record import Record
from rankabstain._relations.batches import Relations
from rankabstain._runtime.memory import require_memory
from rankabstain._runtime.progress import reported, steps
from rankabstain._types import Array, Column, Labels, Seed, Table


class Distribution(Relations):
    """The methods that `PlackettLuce`, `Mallows` and `Mixture` share.

    An object is one model, or a batch of n models that has a length and can be indexed. For a
    batch, results gain an axis of length n.

    Attributes
    ----------
    labels : tuple of m names

    Examples
    --------
    >>> import rankabstain as ra
    >>> batch = ra.PlackettLuce([[3, 1], [1, 1]])
    >>> len(batch), batch.pairwise().shape, batch[0].pairwise().shape
    (2, (2, 2, 2), (2, 2))
    """

    _immutable = True
    # How many numbers `_reshaped` takes.
    _shape_size = 0
    # The family's arrays. Each has a leading axis for the models, of length 1 for a single model,
    # so that this class can index and join batches of any family. None is ever changed in place.
    _parameters: tuple[Array, ...]

    def _set(self, parameters: tuple[Array, ...], labels: Labels, single: bool = False) -> Self:
        """Fill a new object with parameters that need no check, and return it."""
        self._parameters = parameters
        self.labels = labels
        self._single = single
        self._n = len(parameters[0])
        return self

    def _with(self, *parameters: Array, single: bool = False) -> Self:
        """A copy with other parameters."""
        return copy.copy(self)._set(parameters, self.labels, single)

    def _joined(self, others: Sequence["Distribution"]) -> Self:
        """One batch of these models, followed by those of the `others`."""
        of_batches = [self._parameters] + [other._parameters for other in others]
        joined = [np.concatenate(pieces) for pieces in zip(*of_batches, strict=True)]
        return self._with(*joined)

    def _shown(self, values: Array) -> Any:
        """Results as the user gets them: a single model's lose their leading axis."""
        if not self._single:
            return values
        if values.ndim > 1:
            return values[0]
        return float(values[0])

    def _own_rankings(self) -> Array | None:
        if not self._guaranteed:
            # Where marginals can form a cycle, the mode may contradict the repaired orders.
            return None
        return positions_of(self._mode_keys()) + 1

    @abstractmethod
    def _mode_keys(self) -> Array:
        """(n, m): lower comes first in the mode."""

    @abstractmethod
    def _log_prob(self, targets: Targets, model: Array) -> Array:
        """(rows,): the log-probability of row k under model ``model[k]``."""

    @abstractmethod
    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        """Positions from 0, of shape (size, n, m)."""

    def _positions(self, rows: slice) -> Array:
        """(rows, m, m): the probability that label j is at position k."""
        raise NotImplementedError

    # Calibration calls `_sharpness` and `_rescaled` on any distribution that a ranker predicts.
    def _sharpness(self) -> Array:
        """(n,): how far each model is from uniform, in the family's own unit."""
        raise NotImplementedError

    def _rescaled(self, factor: Array) -> Self:
        """The same family with each model's sharpness multiplied by its factor."""
        raise NotImplementedError

    def _reshaped(self, steps: Array) -> Self:
        """A change of shape, beyond sharpness, for calibration to tune. Zeros change nothing."""
        return self

    def __len__(self) -> int:
        if self._single:
            raise TypeError("A single model has no length and no index; only a batch has.")
        return self._n

    def __bool__(self) -> bool:
        # Python would otherwise ask for the length, which a single model does not have.
        return True

    def __getitem__(self, key: Any) -> Self:
        if isinstance(key, int | np.integer):
            row = range(len(self))[key]
            return self._with(*[values[[row]] for values in self._parameters], single=True)
        rows = np.arange(len(self))[key]
        return self._with(*[values[rows] for values in self._parameters])

    def pairwise(self) -> Array:
        """The probability that label i precedes label j: shape (m, m) or (n, m, m), diagonal 0."""
        return self._shown(self._dense())

    @reported("position probabilities", watched=False)
    def position_probabilities(self) -> Array:
        """The probability that label j is at position k: shape (m, m) or (n, m, m).

        Rows are labels, and the first column is the chance of coming first. The values are exact,
        except for Spearman's distances beyond 20 labels. There they are a seeded estimate, accurate
        to about 0.01.

        Examples
        --------
        >>> import rankabstain as ra
        >>> ra.PlackettLuce([10, 6, 4]).position_probabilities()[0].round(3)
        array([0.5  , 0.339, 0.161])
        """
        out = self._empty()
        for rows in steps(self._chunks(), "parts"):
            out[rows] = self._positions(rows).clip(0, 1)
        return self._shown(out)

    def mode(self) -> Array:
        """A most probable ranking: ranks 1..m of shape (m,) or (n, m); ties go by column."""
        return self._shown(positions_of(self._mode_keys()) + 1)

    def log_prob(self, Y: Table) -> Any:
        """The exact log-probability that a ranking drawn from the model agrees with each row.

        Parameters
        ----------
        Y : ranks of shape (m,) or (k, m), or preferences of shape (k, m, m)
            Missing labels and ties are summed out. A batch pairs row k with model k, or one
            ranking with every model.

        Returns
        -------
        float or ndarray of shape (k,)

        Raises
        ------
        ValueError
            Where the exact sum is too large to compute.
        """
        Y = as_pandas(Y)
        if not _is_one_ranking(Y):
            targets = check_targets(Y, self.labels)
            return self._log_prob(targets, self._model_of_each(targets))

        one_row: Table = [Y]
        if isinstance(Y, pd.Series):
            # As a frame, the ranking keeps the names of its labels.
            one_row = Y.to_frame().T
        for_each_model = check_targets(one_row, self.labels).take(np.zeros(self._n, int))
        return self._shown(self._log_prob(for_each_model, np.arange(self._n)))

    def _model_of_each(self, targets: Targets) -> Array:
        """(rows,): the model that each row goes with."""
        if self._single:
            return np.zeros(len(targets), int)
        if len(targets) != self._n:
            raise ValueError(f"Y has {len(targets)} rows, but the batch has {self._n} models.")
        return np.arange(self._n)

    def sample(self, size: int, random_state: Seed = None) -> Array:
        """Draw rankings: ranks 1..m of shape (size, m), or (size, n, m) for a batch.

        Parameters
        ----------
        size : int
            How many rankings to draw from each model.
        random_state : int or generator, optional
            The seed of every random choice.
        """
        size = check_count(size, "size", 0)
        require_memory(32.0 * size * self._n * len(self.labels), "The sample", "Draw fewer.")
        ranks = self._sample(size, generator(random_state)) + 1
        if self._single:
            return ranks[:, 0]
        return ranks


def _is_one_ranking(Y: Table) -> bool:
    """Whether Y is a flat list of ranks, and not a table of rows."""
    if isinstance(Y, pd.DataFrame) or not isinstance(Y, Collection) or len(Y) == 0:
        return False
    first_entry = next(iter(Y))
    return np.ndim(first_entry) == 0


def check_parameters(
    values: Table, name: str, labels: Iterable[Hashable] | None
) -> tuple[Array, Labels]:
    """Check one number for each label, of one model (m,) or of a batch (n, m), and the labels."""
    array = as_floats(values, name)
    if array.ndim not in (1, 2) or array.shape[-1] < 2:
        raise ValueError(f"{name} must have shape (m,) or (n, m) with m >= 2, got {array.shape}.")
    if labels is None:
        labels = names_of(values)
    return array, check_labels(labels, array.shape[-1])


def check_sample(Y: Table, sample_weight: Column | None) -> tuple[Targets, Array]:
    """Check what a model is fitted to. A row without evidence gets no weight."""
    targets = check_targets(Y)
    warn_if_reordered(Y=Y, sample_weight=sample_weight)
    weights = check_weights(sample_weight, len(targets))
    return targets, weights * targets.informative


def restored_as_single(record: Record, n_models: int) -> bool:
    """Whether a saved distribution is one model, and not a batch."""
    is_batch = record.flag("batch")
    record.require(is_batch or n_models == 1, "batch", "be true for several models")
    return not is_batch
