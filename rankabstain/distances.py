"""Distances between complete rankings.

Each distance takes two arrays of ranks of shape (m,) or (n, m), which broadcast, and returns a
number or an array of shape (n,). Only the order within a ranking counts. Named rankings are
aligned by name.
"""

from collections.abc import Callable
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


def _check_ranking(ranks: Table, name: str) -> Array:
    """Complete rankings without ties, (m,) or (n, m), as each label's position from 0."""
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
    """Each label's position in a and in b, with the labels of b aligned to those of a."""
    in_a = _check_ranking(a, "a")
    in_b = _check_ranking(b, "b")
    # The index of a single ranking names its labels, not its rows.
    if in_a.ndim == in_b.ndim == 2:
        warn_if_reordered(a=a, b=b)
    labels_a = check_labels(names_of(a), in_a.shape[-1], "a")
    labels_b = check_labels(names_of(b), in_b.shape[-1], "b")
    columns = alignment(labels_b, labels_a, "b")
    try:
        np.broadcast_shapes(in_a.shape, in_b.shape)
    except ValueError:
        raise ValueError(f"a has shape {in_a.shape}, but b has {in_b.shape}.") from None
    if columns is not None:
        in_b = in_b[..., columns]
    return in_a, in_b


def _result(distances: Any) -> Any:
    """A single distance as a Python number, and several as the array that they are."""
    if np.ndim(distances) == 0:
        return distances.item()
    return distances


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
    in_a, in_b = _positions(a, b)
    reversed_pairs = 0
    # Taking one label at a time spares an (n, m, m) array.
    for label in range(in_a.shape[-1]):
        later_in_a = in_a > in_a[..., [label]]
        earlier_in_b = in_b < in_b[..., [label]]
        reversed_pairs += (later_in_a & earlier_in_b).sum(axis=-1)
    return _result(reversed_pairs)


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
    in_a, in_b = _positions(a, b)
    return _result(((in_a - in_b) ** 2).sum(axis=-1))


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
    in_a, in_b = _positions(a, b)
    return _result(abs(in_a - in_b).sum(axis=-1))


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
    in_a, in_b = _positions(a, b)
    return _result((in_a != in_b).sum(axis=-1))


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
    # A cycle of k labels takes k - 1 swaps, so each cycle saves one.
    return _moves_needed(cycle_counts, a, b)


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
    # The most labels that both rankings have in the same order can stay where they are.
    return _moves_needed(longest_rises, a, b)


def _moves_needed(count_saved: Callable[[Array], Array], a: Table, b: Table) -> Any:
    """One move for each label, less those that are saved.

    `count_saved` takes (n, m) permutations, which list the positions in a of the labels in the
    order of b. It gives the (n,) moves that they save.
    """
    in_a, in_b = np.broadcast_arrays(*_positions(a, b))
    m = in_a.shape[-1]
    permutations = np.take_along_axis(in_a, in_b.argsort(), axis=-1)
    saved = count_saved(np.ascontiguousarray(permutations.reshape(-1, m)))
    return _result(m - saved.reshape(in_a.shape[:-1]))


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
    # The centre is the first ranking, which has the labels in the order of their columns.
    center = rankings[0]
    distance = _by_name(distance)
    if callable(distance):
        from_center = tabulate(distance, m)
    else:
        from_center = _function_named(distance)(rankings, center)
    for i, j in combinations(range(m), 2):
        # Find the rankings that have j before i, and what each becomes when the two are swapped.
        originals = np.flatnonzero(rankings[:, i] > rankings[:, j])
        swap = np.arange(m)
        swap[i] = j
        swap[j] = i
        swapped = numbers(rankings[originals], np.tile(swap, (len(originals), 1)))
        before = from_center[originals]
        after = from_center[swapped]
        # A user's distance may differ by rounding where it is really the same.
        moved_away = after > before * (1 + 1e-9)
        if moved_away.any():
            k = moved_away.argmax()
            return Counterexample(
                center=_as_ranks(center),
                ranking=_as_ranks(rankings[originals[k]]),
                swapped=_as_ranks(rankings[swapped[k]]),
                before=float(before[k]),
                after=float(after[k]),
            )
    return None


def _as_ranks(positions: Array) -> tuple[int, ...]:
    """Positions (m,) from 0 as ranks from 1."""
    return tuple((positions + 1).tolist())


def _function_named(name: str) -> DistanceFunction:
    """The function of this module for one of the names in `DISTANCES`."""
    return globals()[name]


def _by_name(distance: str | DistanceFunction) -> str | DistanceFunction:
    """Check a `distance` argument. The functions of this module become their names."""
    if not callable(distance):
        return check_choice(distance, "distance", DISTANCES)
    for name in DISTANCES:
        if distance is _function_named(name):
            return name
    return distance


def _saved_name(distance: Any) -> str:
    """The name under which a model's file holds its distance."""
    distance = _by_name(distance)
    if callable(distance):
        raise ValueError(
            f"its distance is the function {name_of(distance)}, and a file holds no code. "
            f"These distances can be saved: {', '.join(DISTANCES)}."
        )
    return distance
