"""Batches of valued relations that are read a chunk of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.special import logit

from rankabstain._data.tables import names_of, rows_like_columns
from rankabstain._data.validation import as_floats, check_labels, fill_mask, require
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.memory import allocate
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Labels, Table


class Relations(ABC):
    """n relations over m labels, whether they are stored, implied by a model or computed."""

    labels: Labels
    _n: int
    # One relation that was given without a leading axis.
    _single = False
    # `P > q` is known to be a partial order for every q >= 1/2, so thresholding may skip the
    # repair of cycles. Only a class with a proof may claim this.
    _guaranteed = False
    # The values cannot change later, so orders may refer to them instead of copying them.
    _immutable = False

    @abstractmethod
    def _block(self, rows: slice) -> Array:
        """Values of shape (rows, m, m)."""

    def _above(self, rows: slice, q: float, out: Array) -> None:
        np.greater(self._block(rows), q, out=out)

    def _own_rankings(self) -> Array | None:
        """Ranks (n, m) that need no search. A model's agree with ``P > q`` for every q >= 1/2."""
        return None

    def _chunks(self) -> list[slice]:
        return chunks(self._n, len(self.labels) ** 2)

    def _empty(self) -> Array:
        m = len(self.labels)
        advice = "Pass fewer rows at a time, or ask for orders with keep_values=False."
        return allocate((self._n, m, m), float, "A relation", advice)

    def _dense(self, n_jobs: int | None = None) -> Array:
        out = self._empty()

        def fill(rows: slice) -> None:
            out[rows] = self._block(rows)

        thread_map(fill, self._chunks(), n_jobs)
        return out


class Stored(Relations):
    """An (n, m, m) array that nothing else changes."""

    _immutable = True

    def __init__(self, values: Array, labels: Labels) -> None:
        self.values, self.labels, self._n = values, labels, len(values)

    def _block(self, rows: slice) -> Array:
        return self.values[rows]


class Given(Relations):
    """A user's array, converted and checked one chunk at a time so that it is never copied."""

    def __init__(self, P: Table, name: str) -> None:
        P = rows_like_columns(fill_mask(P))
        numeric = isinstance(P, np.ndarray) and P.dtype.kind in "fiub"
        values = np.asarray(P) if numeric else as_floats(P, name)
        if values.ndim not in (2, 3) or not values.shape[-1] == values.shape[-2] >= 2:
            raise ValueError(
                f"{name} must have shape (m, m) or (n, m, m) with m >= 2, got {values.shape}."
            )
        self._single = values.ndim == 2
        self._values, self._name = values, name
        self._n = 1 if self._single else len(values)
        self.labels = check_labels(names_of(P), values.shape[-1], name)

    def _block(self, rows: slice) -> Array:
        values = self._values
        block = np.require((values[None] if self._single else values)[rows], float, ["C", "W"])
        # Read as integers, NaN and every negative number exceed 1.0, so one pass checks the range.
        if block.view(np.uint64).max() > np.float64(1).view(np.uint64):
            require((values >= 0) & (values <= 1), values, self._name, "between 0 and 1")
        return block


class Computed(Relations):
    """Values that a function computes on request."""

    # Gives the complete rankings, if those do not follow from the values.
    rankings: Callable[[], Array] | None = None

    def __init__(self, compute: Callable[[slice], Array], parts: list[slice], labels: Labels):
        self._compute, self._parts, self.labels = compute, parts, labels
        self._n = parts[-1].stop

    def _block(self, rows: slice) -> Array:
        return self._compute(rows)

    def _chunks(self) -> list[slice]:
        return self._parts

    def _own_rankings(self) -> Array | None:
        return None if self.rankings is None else self.rankings()


class Masked(Relations):
    """Other relations, with the value `even` between the labels that a boolean (m, m) marks."""

    def __init__(self, inner: Relations, mask: Array, even: float) -> None:
        self.even = even
        self.inner, self.mask, self._immutable = inner, mask, inner._immutable
        self.labels, self._n, self._guaranteed = inner.labels, inner._n, inner._guaranteed

    def _block(self, rows: slice) -> Array:
        return np.where(self.mask, self.even, self.inner._block(rows))

    def _chunks(self) -> list[slice]:
        return self.inner._chunks()

    def _own_rankings(self) -> Array | None:
        return self.inner._own_rankings()


def unmasked(relations: Relations) -> Relations:
    return relations.inner if isinstance(relations, Masked) else relations


def check_relations(P: Table, name: str = "P") -> Relations:
    """Accept an array or a distribution."""
    return P if isinstance(P, Relations) else Given(P, name)


def upper_probabilities(block: Array) -> Array:
    """(1 + P - Pᵀ) / 2 for the pairs i < j, of shape (n, pairs): P itself if it is reciprocal."""
    i, j = np.triu_indices(block.shape[-1], 1)
    return (1 + (block[:, i, j] - block[:, j, i])) / 2


def log_odds(block: Array, limit: float) -> Array:
    """The log-odds of `upper_probabilities`, clipped to ±limit."""
    return np.clip(logit(upper_probabilities(block)), -limit, limit)


def from_pairs(upper: Array, m: int, lower: Array | None = None) -> Array:
    """A relation from its values for the pairs i < j; reciprocal unless `lower` is given."""
    i, j = np.triu_indices(m, 1)
    out = np.zeros((len(upper), m, m))
    out[:, i, j] = upper
    out[:, j, i] = 1 - upper if lower is None else lower
    return out
