"""A 64-bit hash of each row, which is the same for equal rows."""

from collections.abc import Hashable
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from rankabstain._data.chains import Chains
from rankabstain._data.tables import as_pandas
from rankabstain._data.validation import fill_mask
from rankabstain._runtime.kernels import bare_kernel, inner_kernel, kernel
from rankabstain._types import Array, Indexable, Table

# Multiples of this odd number, 2^64 over the golden ratio, set the columns far apart.
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


def as_grid(table: Table) -> Indexable:
    """Whatever a Pipeline may take as X, as a CSR matrix, a 2-D float array or a DataFrame."""
    X: Any = fill_mask(as_pandas(table))
    if sparse.issparse(X):
        X = sparse.csr_matrix(X, dtype=float, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        return X
    if not isinstance(X, pd.DataFrame | pd.Series):
        try:
            X = np.asarray(X, object if isinstance(X, list | tuple) else None)
        except ValueError:  # The rows are arrays of different shapes.
            X = np.fromiter(X, object)
        X = X.reshape(len(X), -1)
        if X.dtype.kind in "fiub":
            return X.astype(float, copy=False)
    frame = pd.DataFrame(X).infer_objects()
    frame.columns = range(frame.shape[1])
    for j in frame.columns[frame.dtypes == np.dtype(object)]:
        frame[j] = frame[j].map(lambda c: c if isinstance(c, Hashable) else joblib.hash(c))
    return frame


def of_features(grid: Indexable) -> Array:
    """(n,) hashes of the rows of a table from `as_grid`."""
    if isinstance(grid, sparse.csr_matrix):
        return _sums(_mixed(grid.data.view(np.uint64), grid.indices), grid.indptr)
    if isinstance(grid, pd.DataFrame) and grid.shape[1]:
        return pd.util.hash_pandas_object(grid, index=False).to_numpy()
    hashes = np.empty(grid.shape[0], np.uint64)
    _of_numbers(np.require(grid, float, ["C", "W"]).view(np.uint64), hashes)
    return hashes


def of_answers(chains: Chains) -> Array:
    """(n,) hashes of what the rows compare, whatever numbers their ranks were written in."""
    return _of_chains(*chains)


def _mixed(bits: Array, places: Array) -> Array:
    """A hash of each value together with its place."""
    salted = bits + (places.astype(np.uint64) + np.uint64(1)) * _STRIDE
    return pd.util.hash_array(salted.ravel()).reshape(salted.shape)


def _sums(values: Array, bounds: Array) -> Array:
    """The sum of each span between two bounds, modulo 2^64."""
    return np.diff(np.concatenate([np.zeros(1, np.uint64), values.cumsum()])[bounds])


@bare_kernel
def _of_numbers(bits: Array, hashes: Array) -> None:
    """Every fit hashes its features, and with array operations a small fit would feel that."""
    for k in range(len(bits)):
        total = _STRIDE
        for j in range(bits.shape[1]):
            # Shifting out the sign shows a zero, which may be stored as 0.0 or as -0.0.
            value = bits[k, j] if bits[k, j] << np.uint64(1) else np.uint64(0)
            total = (total ^ value ^ (value >> np.uint64(32))) * _STRIDE
            total ^= total >> np.uint64(29)
        hashes[k] = total


@kernel
def _of_chains(first: Array, start: Array, items: Array, group_end: Array) -> Array:
    """Sums make a hash that the order within a tie, or of a row's chains, does not change."""
    hashes = np.zeros(len(first) - 1, np.uint64)
    for k in range(len(hashes)):
        for chain in range(first[k], first[k + 1]):
            total = np.uint64(0)
            for t in range(start[chain], start[chain + 1]):
                total += _stirred(np.uint64(items[t]) + (np.uint64(group_end[t]) << np.uint64(32)))
            hashes[k] += _stirred(total)
    return hashes


@inner_kernel
def _stirred(value: Any) -> Any:
    for shift in (31, 29, 32):
        value *= _STRIDE
        value ^= value >> np.uint64(shift)
    return value
