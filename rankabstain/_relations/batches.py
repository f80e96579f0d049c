"""Batches of valued relations that are read a chunk of rows at a time.

A *relation* over m labels is an (m, m) array of values from 0 to 1, in which ``P[i, j]`` says how
strongly label i precedes label j. A batch has one for each of n rows. As an (n, m, m) array it can
be too large to hold, and most users need only a few rows at once. So they take a `Relations`::

    for rows in relations._chunks():
        block = relations._block(rows)  # (rows, m, m)

The subclasses differ in where a block comes from: our own array (`Stored`), a user's array
(`Given`), a function (`Computed`) or other relations (`Masked`). Distributions are `Relations`
too. They are public, which is why the methods here have an underscore: they are for the whole
package, but not for its users.
"""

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

# The bits of the float 1.0, read as an integer.
_BITS_OF_ONE = np.float64(1).view(np.uint64)


class Relations(ABC):
    """n relations over m labels, whether they are stored, implied by a model or computed."""

    labels: Labels
    # The number of rows.
    _n: int
    # Whether this is one relation that was given without a leading axis.
    _single = False
    # Whether `P > q` is known to be a partial order for every q >= 1/2, so that thresholding may
    # skip the repair of cycles. Only a class with a proof may claim this.
    _guaranteed = False
    # Whether the values cannot change later, so that orders may refer to them without a copy.
    _immutable = False

    @abstractmethod
    def _block(self, rows: slice) -> Array:
        """The values of these rows, of shape (rows, m, m)."""

    def _above(self, rows: slice, q: float, out: Array) -> None:
        """Write ``P > q`` for these rows into `out`. A model may do so without computing P."""
        np.greater(self._block(rows), q, out=out)

    def _own_rankings(self) -> Array | None:
        """Ranks (n, m) that are known without a search, or else None.

        Those of a distribution agree with ``P > q`` for every q >= 1/2.
        """
        return None

    def _chunks(self) -> list[slice]:
        """The slices in which the rows are best read. Together they cover all rows, in order."""
        return chunks(self._n, len(self.labels) ** 2)

    def _empty(self) -> Array:
        """An uninitialised (n, m, m) array, or a MemoryError that gives advice."""
        m = len(self.labels)
        advice = "Pass fewer rows at a time, or ask for orders with keep_values=False."
        return allocate((self._n, m, m), float, "A relation", advice)

    def _dense(self, n_jobs: int | None = None) -> Array:
        """All values, as a new (n, m, m) array."""
        values = self._empty()

        def fill(rows: slice) -> None:
            values[rows] = self._block(rows)

        thread_map(fill, self._chunks(), n_jobs)
        return values


class Stored(Relations):
    """An (n, m, m) array that nothing else changes."""

    _immutable = True

    def __init__(self, values: Array, labels: Labels) -> None:
        self.values = values
        self.labels = labels
        self._n = len(values)

    def _block(self, rows: slice) -> Array:
        return self.values[rows]


class Given(Relations):
    """A user's array, converted and checked one chunk at a time so that it is never copied.

    Errors call the array `name`.
    """

    def __init__(self, P: Table, name: str) -> None:
        P = rows_like_columns(fill_mask(P))
        if isinstance(P, np.ndarray) and P.dtype.kind in "fiub":
            values = np.asarray(P)
        else:
            values = as_floats(P, name)
        if values.ndim not in (2, 3) or not values.shape[-1] == values.shape[-2] >= 2:
            raise ValueError(
                f"{name} must have shape (m, m) or (n, m, m) with m >= 2, got {values.shape}."
            )
        self._name = name
        # Errors point into the array in the shape that the user gave it.
        self._as_given = values
        self._single = values.ndim == 2
        if self._single:
            values = values[None]
        self._batch = values
        self._n = len(values)
        self.labels = check_labels(names_of(P), values.shape[-1], name)

    def _block(self, rows: slice) -> Array:
        block = np.require(self._batch[rows], float, ["C", "W"])
        # With their bits read as integers, NaN and all negative floats exceed 1.0. So one quick
        # pass finds any value outside [0, 1], and only then is its place looked for.
        if block.view(np.uint64).max() > _BITS_OF_ONE:
            values = self._as_given
            require((values >= 0) & (values <= 1), values, self._name, "between 0 and 1")
        return block


class Computed(Relations):
    """Values that the function `compute` gives on request, for a slice of rows.

    `parts` are the chunks of rows in which it is best called.
    """

    # A ranker whose complete rankings do not follow from the values sets this to their function.
    rankings: Callable[[], Array] | None = None

    def __init__(self, compute: Callable[[slice], Array], parts: list[slice], labels: Labels):
        self._compute = compute
        self._row_chunks = parts
        self.labels = labels
        self._n = parts[-1].stop

    def _block(self, rows: slice) -> Array:
        return self._compute(rows)

    def _chunks(self) -> list[slice]:
        return self._row_chunks

    def _own_rankings(self) -> Array | None:
        if self.rankings is None:
            return None
        return self.rankings()


class Masked(Relations):
    """The relations `inner`, with the value `even` wherever the boolean (m, m) `mask` is true.

    This is how a ranker gives even chances to pairs of labels about which it knows too little.
    If those differ between rows, `mask` is a function from a slice of rows to (rows, m, m).
    """

    def __init__(
        self, inner: Relations, mask: Array | Callable[[slice], Array], even: float
    ) -> None:
        self.inner = inner
        self.mask = mask
        self.even = even
        self.labels = inner.labels
        self._n = inner._n
        self._guaranteed = inner._guaranteed
        self._immutable = inner._immutable

    def _block(self, rows: slice) -> Array:
        mask = self.mask(rows) if callable(self.mask) else self.mask
        return np.where(mask, self.even, self.inner._block(rows))

    def _chunks(self) -> list[slice]:
        return self.inner._chunks()

    def _own_rankings(self) -> Array | None:
        return self.inner._own_rankings()


def unmasked(relations: Relations) -> Relations:
    """The relations as they were before any pair was masked."""
    if isinstance(relations, Masked):
        return relations.inner
    return relations


def check_relations(P: Table, name: str = "P") -> Relations:
    """A user's array or distribution as `Relations`."""
    if isinstance(P, Relations):
        return P
    return Given(P, name)


def log_odds(block: Array, limit: float) -> Array:
    """(n, pairs): the log-odds that i precedes j, for the pairs i < j, clipped to ±limit.

    The chance is (1 + P - Pᵀ) / 2, which is P itself where ``P[i, j] + P[j, i]`` is 1.
    """
    i, j = np.triu_indices(block.shape[-1], 1)
    margins = block[:, i, j] - block[:, j, i]
    return np.clip(logit((1 + margins) / 2), -limit, limit)


def from_pairs(upper: Array, m: int, lower: Array | None = None) -> Array:
    """Relations (n, m, m) from their values (n, pairs) for the pairs i < j.

    `upper` holds ``P[i, j]``, and `lower` holds ``P[j, i]``. By default the two add up to 1.
    """
    if lower is None:
        lower = 1 - upper
    i, j = np.triu_indices(m, 1)
    block = np.zeros((len(upper), m, m))
    block[:, i, j] = upper
    block[:, j, i] = lower
    return block
