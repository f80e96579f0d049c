"""Distances between complete rankings.

Each distance takes two arrays of ranks of shape (m,) or (n, m), which broadcast, and returns a
number or an array of shape (n,). Only the order within a ranking counts. Named rankings are
aligned by name.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from rankabstain._catalog import DISTANCES
from rankabstain._data.tables import names_of
from rankabstain._data.targets import positions_of
from rankabstain._data.validation import (
    alignment,
    as_floats,
    check_choice,
    check_count,
    check_labels,
    require,
    warn_if_reordered,
)
from rankabstain._permutations import (
    MOST_LABELS,
    DistanceFunction,
    all_permutations,
    cycle_counts,
    longest_rises,
    name_of,
    numbers,
    tabulate,
)
from rankabstain._types import Array, Table

__all__ = [
    "Counterexample",
    "cayley",
    "footrule",
    "hamming",
    "kendall",
    "spearman",
    "spearman_rho",
    "transposition_counterexample",
    "ulam",
]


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


def _labels_beyond(count: Any, a: Table, b: Table) -> Any:
    """The number of labels, less a `count` of the permutation from positions in b to those in a."""
    p, r = np.broadcast_arrays(*_positions(a, b))
    moves = np.take_along_axis(p, r.argsort(), -1).reshape(-1, p.shape[-1])
    return _result(p.shape[-1] - count(np.ascontiguousarray(moves)).reshape(p.shape[:-1]))


def cayley(a: Table, b: Table) -> Any:
    """The fewest swaps of any two labels that turn one ranking into the other.

    Parameters
    ----------
    a : ranks of shape (m,) or (n, m)
        Complete rankings without ties.
    b : ranks of shape (m,) or (n, m)
        The rankings to compare them with.

    Examples
    --------
    >>> cayley([1, 2, 3, 4], [4, 2, 3, 1])
    1
    """
    return _labels_beyond(cycle_counts, a, b)


def ulam(a: Table, b: Table) -> Any:
    """The fewest labels that must be taken out and put in elsewhere to turn one into the other.

    Parameters
    ----------
    a : ranks of shape (m,) or (n, m)
        Complete rankings without ties.
    b : ranks of shape (m,) or (n, m)
        The rankings to compare them with.

    Examples
    --------
    >>> ulam([1, 2, 3, 4], [4, 1, 2, 3])
    1
    """
    return _labels_beyond(longest_rises, a, b)


@dataclass(frozen=True)
class Counterexample:
    """A ranking that moves away from the centre when two labels are put into the centre's order.

    Attributes
    ----------
    center, ranking : tuples of m ranks
    swapped : tuple of m ranks
        `ranking` after the swap.
    before, after : float
        The distances of `ranking` and of `swapped` from the centre. The second is greater.

    Examples
    --------
    >>> transposition_counterexample("hamming", 3).swapped
    (2, 3, 1)
    """

    center: tuple[int, ...]
    ranking: tuple[int, ...]
    swapped: tuple[int, ...]
    before: float
    after: float


def transposition_counterexample(distance: str | DistanceFunction, m: int) -> Counterexample | None:
    """Test whether putting two labels into the centre's order never adds distance.

    With this transposition property, a Mallows model's thresholded marginals are a partial order.
    Every ranking of m labels is tried, so None proves it for that m.

    Parameters
    ----------
    distance : str or function
        As in `Mallows`.
    m : int
        The number of labels, from 2 to 9.

    Examples
    --------
    >>> transposition_counterexample(footrule, 6) is None
    True
    >>> transposition_counterexample("hamming", 3)
    Counterexample(center=(1, 2, 3), ranking=(3, 2, 1), swapped=(2, 3, 1), before=2.0, after=3.0)
    """
    rankings = all_permutations(check_count(m, "m", 2, MOST_LABELS)).astype(np.int64)
    if callable(distance := _by_name(distance)):
        table = tabulate(distance, m)
    else:
        table = globals()[distance](rankings, rankings[0])
    for i, j in combinations(range(m), 2):
        rows, swap = np.flatnonzero(rankings[:, i] > rankings[:, j]), np.arange(m)
        swap[[i, j]] = j, i
        mended = numbers(rankings[rows], np.tile(swap, (len(rows), 1)))
        for k in np.flatnonzero(table[mended] > table[rows] * (1 + 1e-9))[:1]:
            center, ranking, swapped = map(tuple, (rankings[[0, rows[k], mended[k]]] + 1).tolist())
            return Counterexample(
                center, ranking, swapped, float(table[rows[k]]), float(table[mended[k]])
            )
    return None


def _by_name(distance: str | DistanceFunction) -> str | DistanceFunction:
    """Check a `distance` argument. The functions of this module become their names."""
    if callable(distance):
        return next((name for name in DISTANCES if globals()[name] is distance), distance)
    return check_choice(distance, "distance", DISTANCES)


def _saved_name(distance: Any) -> str:
    """The name under which a model's file holds its distance."""
    found = _by_name(distance)
    if callable(found):
        raise ValueError(
            f"its distance is the function {name_of(found)}, and a file holds no code. "
            f"These distances can be saved: {', '.join(DISTANCES)}."
        )
    return found
