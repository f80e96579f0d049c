"""Conversions to and from the forms of target: ranks, pairwise preferences and matches."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._data.label_lists import (
    as_buckets,
    label_columns,
    numbered,
    ranks_by_column,
    sorted_if_possible,
)
from rankabstain._data.matches import Matches
from rankabstain._data.preferences import Preferences, check_acyclic, ranks_of_pairs
from rankabstain._data.tables import as_pandas, factorized, shaped_like
from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Ranks
from rankabstain._data.validation import (
    RowError,
    as_floats,
    check_choice,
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
    if isinstance(table, pd.DataFrame):
        table = table.to_numpy()
    rows = [as_buckets(order, k) for k, order in enumerate(table)]
    column_of = label_columns(rows, labels, "orders")

    ranks = allocate((len(rows), len(column_of)), float, "Ranks")
    for k, buckets in enumerate(rows):
        rank_by_column = ranks_by_column(buckets, column_of, k)
        if unranked == "last":
            ranks[k] = len(rank_by_column) + 1
        else:
            ranks[k] = np.nan
        ranks[k, list(rank_by_column)] = list(rank_by_column.values())

    index = None
    if isinstance(orders, pd.Series | pd.DataFrame):
        index = orders.index
    return pd.DataFrame(ranks, index=index, columns=list(column_of))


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
    costs = as_floats(scores, "scores")
    if costs.ndim != 2 or costs.shape[1] < 2:
        raise ValueError(f"scores must have shape (n, m) with m >= 2, got {costs.shape}.")
    if higher_is_better:
        costs = -costs
    order = np.argsort(costs, axis=1)
    ascending = np.take_along_axis(costs, order, axis=1)
    ranks = np.empty(costs.shape)
    np.put_along_axis(ranks, order, _ranks_of_sorted(ascending, tolerance), axis=1)
    ranks[np.isnan(costs)] = np.nan
    return shaped_like(scores, ranks)


def _ranks_of_sorted(ascending: Array, tolerance: float) -> Array:
    """Ranks (n, m) of rows of ascending costs. A tie reaches `tolerance` beyond its first cost."""
    ranks = np.ones(ascending.shape)
    first_of_tie = ascending[:, 0]
    for place in range(1, ascending.shape[1]):
        cost = ascending[:, place]
        limit = first_of_tie
        if tolerance > 0:
            # In floats, 0.8 - 0.7 exceeds 0.1. So allow for the rounding of the tolerance, and for
            # that of the costs, which grows with their size.
            rounding = 4e-16 * np.nan_to_num(abs(first_of_tie))
            limit = first_of_tie + tolerance * (1 + 1e-9) + rounding
        tied = cost <= limit
        ranks[:, place] = np.where(tied, ranks[:, place - 1], place + 1)
        first_of_tie = np.where(tied, first_of_tie, cost)
    return ranks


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
    column_of = label_columns(rows, labels, "pairs_per_row")
    names = tuple(column_of)
    pairs = allocate((len(rows), len(names), len(names)), bool, "Preferences")
    pairs[:] = False
    for k, row in enumerate(rows):
        for winner, loser in row:
            pairs[k, column_of[winner], column_of[loser]] = True
    check_acyclic(pairs, names, "pairs_per_row")
    return Preferences.named(pairs, names)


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
    first_codes, first_names = _read_side(first, "first")
    second_codes, second_names = _read_side(second, "second")
    # The matches keep this array, so it must not be the user's own.
    results = np.array(as_floats(outcome, "outcome"))
    if results.ndim != 1:
        raise ValueError(f"outcome must have shape (n,), got {results.shape}.")
    check_same_rows(first=len(first_codes), second=len(second_codes), outcome=len(results))
    valid = (results == 1) | (results == 0.5) | (results == 0) | np.isnan(results)
    require(valid, results, "outcome", "1 if first won, 0.5 for a draw or 0 if second won")

    if labels is None:
        labels = sorted_if_possible(dict.fromkeys(first_names + second_names))
    names = list(labels)
    column_of = numbered(names)
    first_columns = _side_columns(first_codes, first_names, column_of, "first")
    second_columns = _side_columns(second_codes, second_names, column_of, "second")
    against_itself = first_columns == second_columns
    if against_itself.any():
        row = int(against_itself.argmax())
        raise RowError("second", row, f"sets {names[first_columns[row]]!r} against itself.")
    return Matches(first_columns, second_columns, results, tuple(column_of))


def _read_side(side: Column, name: str) -> tuple[Array, list[Any]]:
    """One side of the matches as codes (n,), and the distinct names that the codes number."""
    values = fill_mask(as_pandas(side))
    if isinstance(values, list | tuple):
        # Unlike `np.array`, this neither splits tuples nor turns numbers among texts into text.
        values = np.fromiter(values, object, len(values))
    if np.ndim(values) != 1:
        raise ValueError(f"{name} must have one label for each match, of shape (n,).")
    codes, distinct = factorized(values)
    if len(codes) and codes.min() < 0:
        raise RowError(name, int(codes.argmin()), "has no label.")
    return codes, distinct


def _side_columns(
    codes: Array, distinct: list[Any], column_of: dict[Hashable, int], name: str
) -> Array:
    """(n,): the column of one side's label in each match, from what `_read_side` gave."""
    column_by_code = np.array([column_of.get(label, -1) for label in distinct], np.int32)
    columns = column_by_code[codes]
    unknown = columns < 0
    if unknown.any():
        row = int(unknown.argmax())
        raise RowError(name, row, f"has the unknown label {distinct[codes[row]]!r}.")
    return columns


def _check_ranks(Y: Table) -> tuple[Array, Labels]:
    """The ranks (n, m) and the labels of Y. Preferences pass only if each row is a ranking."""
    targets = check_targets(Y)
    if not targets.ranked:
        pairs = targets.pairs()
        nearest_ranks = Ranks(ranks_of_pairs(pairs), targets.labels)
        row = np.argwhere(nearest_ranks.pairs() != pairs)[0, 0]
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
    ranks, labels = _check_ranks(Y)
    orders = []
    for row in ranks:
        order: list[Any] = []
        for rank in np.unique(row[~np.isnan(row)]):
            bucket = [labels[j] for j in np.flatnonzero(row == rank)]
            if len(bucket) == 1:
                order.append(bucket[0])
            else:
                order.append(set(bucket))
        orders.append(order)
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
    ranks, _ = _check_ranks(Y)
    # Counted from the worst label, a label's place is 1 more than the number that it precedes.
    from_the_worst = pd.DataFrame(-ranks).rank(axis=1, method="min").to_numpy()
    return shaped_like(Y, from_the_worst - 1)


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
    preferences = []
    # Going row by row spares an (n, m, m) array.
    for k in range(len(targets)):
        pairs = targets.pairs(slice(k, k + 1))[0]
        preferences.append([(labels[i], labels[j]) for i, j in np.argwhere(pairs)])
    return preferences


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
    # Users often pass the seed that also drew Y. The same random numbers would then hide the best
    # labels, so a new stream is spawned.
    rng = generator(random_state).spawn(1)[0]
    if isinstance(Y, Matches):
        sides_kept = rng.random((len(Y), 2)) >= probability
        outcome = np.where(sides_kept.all(axis=1), Y.outcome, np.nan)
        return Matches(Y.first, Y.second, outcome, Y.labels)
    kept = rng.random((len(targets), targets.m)) >= probability
    if np.ndim(as_pandas(Y)) == 2:
        return shaped_like(Y, np.where(kept, targets.values, np.nan))
    both_kept = kept[:, :, None] & kept[:, None, :]
    return Preferences.named(targets.pairs() & both_kept, targets.labels)
