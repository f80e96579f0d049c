"""Distances between complete rankings.

Each function takes two arrays of ranks of shape (m,) or (n, m), which broadcast, and returns a
number or an array of shape (n,). Only the order within a ranking counts. Named rankings are
aligned by name.
"""

from typing import Any

import numpy as np

from rankabstain._core.tables import names_of
from rankabstain._core.targets import positions_of
from rankabstain._core.types import Array, Table
from rankabstain._core.validation import (
    alignment,
    as_floats,
    check_labels,
    require,
    warn_if_reordered,
)

__all__ = ["footrule", "hamming", "kendall", "spearman", "spearman_rho"]


def _checked(ranks: Table, name: str) -> Array:
    values = as_floats(ranks, name)
    if values.ndim == 0:
        raise ValueError(f"{name} must have shape (m,) or (n, m), got a single number.")
    require(np.isfinite(values), values, name, "a complete ranking")
    ascending = np.sort(values, axis=-1)
    tied = (np.diff(ascending, axis=-1) == 0).any(axis=-1)
    if tied.any():
        raise ValueError(f"{name}: row {np.flatnonzero(tied)[0]} has a tie; distances need none.")
    return positions_of(values)


def _positions(a: Table, b: Table) -> tuple[Array, Array]:
    first, second = _checked(a, "a"), _checked(b, "b")
    if first.ndim == second.ndim == 2:
        warn_if_reordered(a=a, b=b)
    wanted = check_labels(names_of(a), first.shape[-1], "a")
    columns = alignment(check_labels(names_of(b), second.shape[-1], "b"), wanted, "b")
    try:
        np.broadcast_shapes(first.shape, second.shape)
    except ValueError:
        raise ValueError(f"a has shape {first.shape}, but b has {second.shape}.") from None
    return first, second if columns is None else second[..., columns]


def _result(values: Any) -> Any:
    return values.item() if np.ndim(values) == 0 else values


def kendall(a: Table, b: Table) -> Any:
    """The number of pairs that two rankings order differently.

    Parameters
    ----------
    a : ranks of shape (m,) or (n, m)
        Complete rankings without ties.
    b : ranks of shape (m,) or (n, m)
        The rankings to compare them with.

    Examples
    --------
    >>> kendall([1, 2, 3, 4], [1, 4, 2, 3])
    2
    """
    p, r = _positions(a, b)
    flips = (((p[..., [i]] < p) & (r[..., [i]] > r)).sum(axis=-1) for i in range(p.shape[-1]))
    return _result(sum(flips))


def spearman(a: Table, b: Table) -> Any:
    """The sum of squared differences in position between two rankings.

    Parameters
    ----------
    a : ranks of shape (m,) or (n, m)
        Complete rankings without ties.
    b : ranks of shape (m,) or (n, m)
        The rankings to compare them with.

    Examples
    --------
    >>> spearman([1, 2, 3, 4], [1, 4, 2, 3])
    6
    """
    return _result((np.subtract(*_positions(a, b)) ** 2).sum(axis=-1))


def spearman_rho(a: Table, b: Table) -> Any:
    """The square root of `spearman`.

    Parameters
    ----------
    a : ranks of shape (m,) or (n, m)
        Complete rankings without ties.
    b : ranks of shape (m,) or (n, m)
        The rankings to compare them with.

    Examples
    --------
    >>> round(spearman_rho([1, 2, 3, 4], [1, 4, 2, 3]), 3)
    2.449
    """
    return _result(np.sqrt(spearman(a, b)))


def footrule(a: Table, b: Table) -> Any:
    """The sum of absolute differences in position between two rankings.

    Parameters
    ----------
    a : ranks of shape (m,) or (n, m)
        Complete rankings without ties.
    b : ranks of shape (m,) or (n, m)
        The rankings to compare them with.

    Examples
    --------
    >>> footrule([1, 2, 3, 4], [1, 4, 2, 3])
    4
    """
    return _result(np.abs(np.subtract(*_positions(a, b))).sum(axis=-1))


def hamming(a: Table, b: Table) -> Any:
    """The number of labels whose position differs between two rankings.

    Parameters
    ----------
    a : ranks of shape (m,) or (n, m)
        Complete rankings without ties.
    b : ranks of shape (m,) or (n, m)
        The rankings to compare them with.

    Examples
    --------
    >>> hamming([1, 2, 3, 4], [1, 4, 2, 3])
    3
    """
    return _result(np.not_equal(*_positions(a, b)).sum(axis=-1))
