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
from rankabstain._runtime.kernels import bare_kernel, inner_kernel, kernel, kernel_floats
from rankabstain._types import Array, Indexable, Table

# 2^64 over the golden ratio. Multiplying by this odd number spreads close values far apart.
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


def as_hashable_table(table: Table) -> Indexable:
    """Whatever a Pipeline may take as X, as a CSR matrix, a 2-D float array or a DataFrame."""
    X: Any = fill_mask(as_pandas(table))
    if sparse.issparse(X):
        X = sparse.csr_matrix(X, dtype=float, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        return X
    if not isinstance(X, pd.DataFrame | pd.Series):
        X = _as_array(X)
        X = X.reshape(len(X), -1)
        if X.dtype.kind in "fiub":
            return X.astype(float, copy=False)
    frame = pd.DataFrame(X).infer_objects()
    frame.columns = range(frame.shape[1])
    for j in frame.columns[frame.dtypes == np.dtype(object)]:
        frame[j] = frame[j].map(_hashable)
    return frame


def _as_array(rows: Any) -> Array:
    """The rows as an array. The cells of a list keep their types."""
    try:
        if isinstance(rows, list | tuple):
            return np.asarray(rows, object)
        return np.asarray(rows)
    except ValueError:  # The rows are arrays of different shapes.
        return np.fromiter(rows, object)


def _hashable(cell: Any) -> Hashable:
    """The cell itself, or a digest if it is something like a list or a dict."""
    if isinstance(cell, Hashable):
        return cell
    return joblib.hash(cell)


def of_features(table: Indexable) -> Array:
    """(n,) hashes of the rows of a table from `as_hashable_table`."""
    if isinstance(table, sparse.csr_matrix):
        return _of_sparse(table)
    if isinstance(table, pd.DataFrame) and table.shape[1]:
        return pd.util.hash_pandas_object(table, index=False).to_numpy()
    numbers = kernel_floats(table)
    hashes = np.empty(len(numbers), np.uint64)
    _of_numbers(numbers.view(np.uint64), hashes)
    return hashes


def of_answers(chains: Chains) -> Array:
    """(n,) hashes of what the rows compare, whatever numbers their ranks were written in."""
    return _of_chains(*chains)


def _of_sparse(matrix: sparse.csr_matrix) -> Array:
    """(n,): for each row the sum, modulo 2^64, of a hash of each value together with its column."""
    column_salts = (matrix.indices.astype(np.uint64) + np.uint64(1)) * _STRIDE
    cell_hashes = pd.util.hash_array(matrix.data.view(np.uint64) + column_salts)
    running_sums = np.concatenate([np.zeros(1, np.uint64), cell_hashes.cumsum()])
    return np.diff(running_sums[matrix.indptr])


@bare_kernel
def _of_numbers(bits: Array, hashes: Array) -> None:
    """Fill `hashes`, (n,), from the bits of a float matrix, (n, d).

    This is a kernel because every fit calls it, and array operations would slow a small fit down.
    """
    for row in range(len(bits)):
        total = _STRIDE
        for column in range(bits.shape[1]):
            value = bits[row, column]
            # 0.0 and -0.0 must hash alike. They differ only in the sign, which the shift drops.
            if not value << np.uint64(1):
                value = np.uint64(0)
            total = (total ^ value ^ (value >> np.uint64(32))) * _STRIDE
            total ^= total >> np.uint64(29)
        hashes[row] = total


@kernel
def _of_chains(first: Array, start: Array, items: Array, group_end: Array) -> Array:
    """(n,) hashes from the arrays of `Chains`.

    Hashes are added up, so neither the order within a tie matters, nor that of a row's chains.
    """
    hashes = np.zeros(len(first) - 1, np.uint64)
    for row in range(len(hashes)):
        for chain in range(first[row], first[row + 1]):
            total = np.uint64(0)
            for place in range(start[chain], start[chain + 1]):
                # Tied labels have the same `group_end`, so it serves as their rank.
                rank = np.uint64(group_end[place]) << np.uint64(32)
                total += _stirred(np.uint64(items[place]) + rank)
            hashes[row] += _stirred(total)
    return hashes


@inner_kernel
def _stirred(value: Any) -> Any:
    """A hash of 64 bits, each of which depends on all bits of the value."""
    for shift in (31, 29, 32):
        value *= _STRIDE
        value ^= value >> np.uint64(shift)
    return value
