"""Conversions to and from the forms of target: ranks, pairwise preferences and matches."""

from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._data.matches import Matches
from rankabstain._data.preferences import Preferences, check_acyclic, ranks_of_pairs
from rankabstain._data.tables import as_pandas, factorized, shaped_like
from rankabstain._data.targets import Ranks, check_targets
from rankabstain._data.validation import (
    RowError,
    as_floats,
    check_choice,
    check_labels,
    check_number,
    check_same_rows,
    fill_mask,
    generator,
    require,
    warn_if_reordered,
)
from rankabstain._runtime.memory import allocate
from rankabstain._types import Array, Column, Labels, Seed, Table

__all__ = [
    "erase_labels",
    "from_matches",
    "from_orders",
    "from_preferences",
    "from_scores",
    "to_orders",
    "to_preferences",
    "to_scores",
]

_GROUP = set | frozenset | list | tuple | np.ndarray


def _index(rows: list[list[Any]], labels: Iterable[Hashable] | None, name: str) -> dict[Any, int]:
    """The column of each label: as given, or else sorted. `rows` hold groups of labels."""
    if labels is None:
        seen = dict.fromkeys(label for row in rows for group in row for label in group)
        labels = _sorted([label for label in seen if not _is_padding(label)])
    names = list(labels)
    index = {label: j for j, label in enumerate(check_labels(names, len(names)))}
    for k, row in enumerate(rows):
        for label in (label for group in row for label in group if label not in index):
            if _is_padding(label):
                raise ValueError(
                    f"{name}: row {k} is padded with {label}. Leave unranked labels out: "
                    "rows may differ in length."
                )
            raise RowError(name, k, f"has the unknown label {str(label)!r}.")
    return index


def _sorted(labels: Iterable[Any]) -> list[Any]:
    """Sorted if they can be compared, and else as they come."""
    try:
        return sorted(labels)
    except TypeError:
        return list(labels)


def _is_padding(label: Any) -> bool:
    return label is None or label is pd.NA or (isinstance(label, Real) and not float(label) > -1)


def _groups(order: Any, k: int) -> list[list[Hashable]]:
    if isinstance(order, str):
        groups = order.split(">") if order.strip() else []
        row: list[list[Any]] = [[name.strip() for name in group.split("=")] for group in groups]
        if any("" in group for group in row):
            raise RowError("orders", k, f"has an empty label in {order!r}.")
        return row
    if not isinstance(order, Iterable) or isinstance(order, set | frozenset):
        raise ValueError(f"orders: row {k} must be a sequence of labels, got {order!r}.")
    return [list(item) if isinstance(item, _GROUP) else [item] for item in order]


def from_orders(
    orders: Iterable[Any], labels: Iterable[Hashable] | None = None, unranked: str = "missing"
) -> pd.DataFrame:
    """Ranks from lists of labels, best first.

    Parameters
    ----------
    orders : n sequences of labels, or n strings such as ``"a > b = c"``
        A set or a list inside a sequence holds tied labels.
    labels : sequence of m names, optional
        By default every label that occurs, sorted.
    unranked : {"missing", "last"}
        Whether a label that an order leaves out is unobserved, or behind all that it lists.

    Returns
    -------
    DataFrame of shape (n, m)

    Examples
    --------
    >>> from_orders([["b", {"a", "c"}], "c > a"])
         a    b    c
    0  2.0  1.0  2.0
    1  2.0  NaN  1.0
    """
    check_choice(unranked, "unranked", ("missing", "last"))
    if isinstance(orders, str):
        raise ValueError("orders must be a list of orders, not one string.")
    table = as_pandas(orders)
    given = table.to_numpy() if isinstance(table, pd.DataFrame) else table
    rows = [_groups(order, k) for k, order in enumerate(given)]
    index = _index(rows, labels, "orders")
    ranks = allocate((len(rows), len(index)), float, "Ranks")
    for k, row in enumerate(rows):
        placed: dict[int, int] = {}
        for group in row:
            rank = len(placed) + 1
            for label in group:
                if index[label] in placed:
                    raise RowError("orders", k, f"repeats the label {str(label)!r}.")
                placed[index[label]] = rank
        ranks[k] = len(placed) + 1 if unranked == "last" else np.nan
        ranks[k, list(placed)] = list(placed.values())
    rows_named = orders.index if isinstance(orders, pd.Series | pd.DataFrame) else None
    return pd.DataFrame(ranks, index=rows_named, columns=list(index))


def from_scores(
    scores: Table, higher_is_better: bool = True, tolerance: float = 0
) -> Array | pd.DataFrame:
    """Ranks from measurements such as yields or run times.

    Parameters
    ----------
    scores : array or DataFrame of shape (n, m)
        NaN where a label was not measured.
    higher_is_better : bool
        False for costs, such as run times.
    tolerance : float
        Going down from the best, a label ties with the best of the current group if it is within
        this amount of it. So small steps never add up to one long tie.

    Returns
    -------
    array or DataFrame of shape (n, m)

    Examples
    --------
    >>> from_scores([[80, 95, 94, None]], tolerance=2)
    array([[ 3.,  1.,  1., nan]])
    """
    tolerance = check_number(tolerance, "tolerance")
    values = as_floats(scores, "scores")
    if values.ndim != 2 or values.shape[1] < 2:
        raise ValueError(f"scores must have shape (n, m) with m >= 2, got {values.shape}.")
    losses = -values if higher_is_better else values
    order = np.argsort(losses, axis=1)
    ascending = np.take_along_axis(losses, order, axis=1)
    places, leader = np.ones(values.shape), ascending[:, 0]
    for t in range(1, values.shape[1]):
        bound = leader
        if tolerance > 0:
            # The slack lets 0.8 - 0.7 count as 0.1, and so does 1e9 + 0.8 - (1e9 + 0.7).
            bound = leader + tolerance * (1 + 1e-9) + 4e-16 * np.nan_to_num(abs(leader))
        tied = ascending[:, t] <= bound
        places[:, t] = np.where(tied, places[:, t - 1], t + 1)
        leader = np.where(tied, leader, ascending[:, t])
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, places, axis=1)
    return shaped_like(scores, np.where(np.isnan(values), np.nan, ranks))


def from_preferences(
    pairs_per_row: Iterable[Iterable[Any]], labels: Iterable[Hashable] | None = None
) -> Array:
    """Preferences from each row's (winner, loser) pairs.

    Parameters
    ----------
    pairs_per_row : n sequences of (winner, loser)
        A row may not contain a cycle.
    labels : sequence of m names, optional
        By default every label that occurs, sorted.

    Returns
    -------
    boolean array of shape (n, m, m)
        It holds the pairs as given, and carries the names in ``.labels``.

    Examples
    --------
    >>> Y = from_preferences([[("a", "b"), ("c", "d")], []])
    >>> Y.shape, Y.labels
    ((2, 4, 4), ('a', 'b', 'c', 'd'))
    """
    rows = [list(row) for row in pairs_per_row]
    for k, row in enumerate(rows):
        for pair in row:
            if not isinstance(pair, list | tuple | np.ndarray) or len(pair) != 2:
                raise ValueError(f"pairs_per_row: row {k} holds {pair!r}, not (winner, loser).")
    index = _index(rows, labels, "pairs_per_row")
    pairs = allocate((len(rows), len(index), len(index)), bool, "Preferences")
    pairs[:] = False
    for k, row in enumerate(rows):
        for winner, loser in row:
            pairs[k, index[winner], index[loser]] = True
    check_acyclic(pairs, tuple(index), "pairs_per_row")
    return Preferences.named(pairs, tuple(index))


def _side(names: Column, name: str) -> tuple[Array, list[Any]]:
    """Each row's number among the distinct names, and those."""
    values = fill_mask(as_pandas(names))
    if isinstance(values, list | tuple):
        values = np.fromiter(values, object, len(values))
    if np.ndim(values) != 1:
        raise ValueError(f"{name} must have one label for each match, of shape (n,).")
    codes, distinct = factorized(values)
    if len(codes) and codes.min() < 0:
        raise RowError(name, int(codes.argmin()), "has no label.")
    return codes, distinct


def from_matches(
    first: Column, second: Column, outcome: Column, labels: Iterable[Hashable] | None = None
) -> Matches:
    """Targets with one comparison in each row: games, battles or paired tastings.

    Parameters
    ----------
    first, second : arrays of shape (n,)
        The names or numbers of the two sides.
    outcome : array of shape (n,)
        1 if `first` won, 0.5 for a draw, and 0 if `second` won. NaN is a match without a result.
    labels : sequence of m names, optional
        By default every label that occurs, sorted.

    Returns
    -------
    Matches
        A valid Y everywhere, of 16 bytes a row. It stands for ranks of shape (n, m) that observe
        two labels in each row, so a draw is a tie. It has ``first``, ``second``, ``outcome`` and
        ``labels``, and its rows can be selected as an array's can.

    Examples
    --------
    >>> Y = from_matches(["ant", "bee"], ["bee", "cat"], [0, 0.5])
    >>> Y
    Matches(2 rows, 3 labels, 1 draws)
    >>> np.asarray(Y)
    array([[ 2.,  1., nan],
           [nan,  1.,  1.]])
    """
    warn_if_reordered(first=first, second=second, outcome=outcome)
    sides = {"first": _side(first, "first"), "second": _side(second, "second")}
    results = np.array(as_floats(outcome, "outcome"))
    if results.ndim != 1:
        raise ValueError(f"outcome must have shape (n,), got {results.shape}.")
    check_same_rows(**{name: len(side[0]) for name, side in sides.items()}, outcome=len(results))
    valid = (results == 1) | (results == 0.5) | (results == 0) | np.isnan(results)
    require(valid, results, "outcome", "1 if first won, 0.5 for a draw or 0 if second won")
    if labels is None:
        labels = _sorted(dict.fromkeys(label for _, seen in sides.values() for label in seen))
    names = list(labels)
    index = {label: j for j, label in enumerate(check_labels(names, len(names)))}
    places = []
    for name, (codes, seen) in sides.items():
        places.append(np.array([index.get(label, -1) for label in seen], np.int32)[codes])
        if len(unknown := np.flatnonzero(places[-1] < 0)):
            label = seen[codes[unknown[0]]]
            raise RowError(name, int(unknown[0]), f"has the unknown label {label!r}.")
    if len(same := np.flatnonzero(places[0] == places[1])):
        label = names[places[0][same[0]]]
        raise RowError("second", int(same[0]), f"sets {label!r} against itself.")
    return Matches(places[0], places[1], results, tuple(index))


def _ranks(Y: Table) -> tuple[Array, Labels]:
    targets = check_targets(Y)
    if not targets.ranked:
        pairs = targets.pairs()
        row = np.argwhere(Ranks(ranks_of_pairs(pairs), targets.labels).pairs() != pairs)[0, 0]
        raise ValueError(f"Y: the preferences of row {row} are not those of any ranking.")
    return targets.values, targets.labels


def to_orders(Y: Table) -> list[list[Any]]:
    """Each row of ranks (n, m) as a list of labels, best first, with ties as sets.

    Parameters
    ----------
    Y : ranks of shape (n, m)
        Lower is better. Labels that are NaN are left out.

    Examples
    --------
    >>> to_orders([[2, 1, None], [1, 2, 2]])
    [[1, 0], [0, {1, 2}]]
    """
    ranks, labels = _ranks(Y)
    orders = []
    for row in ranks:
        levels = np.unique(row[~np.isnan(row)])
        groups = [[labels[j] for j in np.flatnonzero(row == level)] for level in levels]
        orders.append([group[0] if len(group) == 1 else set(group) for group in groups])
    return orders


def to_scores(Y: Table) -> Array | pd.DataFrame:
    """Scores (n, m) from ranks (n, m): how many labels each label precedes; NaN if unobserved.

    Parameters
    ----------
    Y : ranks of shape (n, m)
        Lower is better.

    Examples
    --------
    >>> to_scores([[2, 1, None, 2]])
    array([[ 0.,  2., nan,  0.]])
    """
    ranks, _ = _ranks(Y)
    return shaped_like(Y, pd.DataFrame(-ranks).rank(axis=1, method="min").to_numpy() - 1)


def to_preferences(Y: Table) -> list[list[tuple[Hashable, Hashable]]]:
    """Each row of ranks (n, m) or preferences (n, m, m) as a list of (winner, loser).

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        Only the known pairs are listed.

    Examples
    --------
    >>> to_preferences([[2, 1, None]])
    [[(1, 0)]]
    """
    targets = check_targets(Y)
    labels = targets.labels
    rows = (targets.pairs(slice(k, k + 1))[0] for k in range(len(targets)))
    return [[(labels[i], labels[j]) for i, j in np.argwhere(row)] for row in rows]


def erase_labels(
    Y: Table, probability: float, random_state: Seed = None
) -> Array | pd.DataFrame | Matches:
    """Hide each label of each row, independently, with the given probability.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The targets to thin out.
    probability : float
        The chance that a label is hidden.
    random_state : int or generator, optional
        The seed of every random choice.

    Returns
    -------
    A copy of Y in the same form.

    Examples
    --------
    >>> erase_labels([[1, 2, 3, 4]], 0.5, random_state=0)
    array([[ 1., nan,  3., nan]])
    """
    probability = check_number(probability, "probability", 0, 1)
    targets = check_targets(Y)
    # A stream of its own: with the seed that also drew Y, the best labels would be the ones hidden.
    rng = generator(random_state).spawn(1)[0]
    if isinstance(Y, Matches):
        both = (rng.random((len(Y), 2)) >= probability).all(axis=1)
        return Matches(Y.first, Y.second, np.where(both, Y.outcome, np.nan), Y.labels)
    kept = rng.random((len(targets), targets.m)) >= probability
    if np.ndim(as_pandas(Y)) == 2:
        return shaped_like(Y, np.where(kept, targets.values, np.nan))
    return Preferences.named(targets.pairs() & kept[:, :, None] & kept[:, None, :], targets.labels)
