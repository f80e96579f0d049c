"""Find out which form a user's Y has, check it, and turn it into `Targets`."""

import warnings
from typing import Any

import numpy as np

from rankabstain._data.chains import Chains
from rankabstain._data.matches import Matches
from rankabstain._data.preferences import check_acyclic, ranks_of_pairs
from rankabstain._data.tables import as_pandas, names_of
from rankabstain._data.targets import Comparisons, Ranks, Targets
from rankabstain._data.validation import (
    as_floats,
    check_labels,
    require,
)
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array, Labels, Table

# Rows of preferences that form a ranking are read as one if at least this share of them does.
_MOSTLY_RANKINGS = 0.9


def check_targets(Y: Table, labels: Labels | None = None, name: str = "Y") -> Targets:
    """Check ranks, preferences or matches, and align them to `labels` by name.

    Targets are not checked again. Errors call the argument `name`.
    """
    require_target(Y, name)
    if not isinstance(Y, Targets):
        Y = _parse(Y, name)
    if labels is None:
        return Y
    return Y.aligned(labels, name)


def require_target(Y: object, name: str) -> None:
    """Refuse None, in the words that scikit-learn's checks of estimators look for."""
    if Y is None:
        raise ValueError(f"A ranker requires y to be passed, but the target y is None ({name}).")


def require_rows_and_labels(values: Array, name: str) -> None:
    """Refuse an (n, m) or (n, m, m) array that is too small to compare anything."""
    if len(values) == 0 or values.shape[1] < 2:
        raise ValueError(f"{name} needs at least 1 row and 2 labels, got shape {values.shape}.")


def _parse(Y: Any, name: str) -> Targets:
    """Find out which form a user's Y has, and check it."""
    # Matches come first, since spelling them out as an array could take a lot of memory.
    if isinstance(Y, Matches):
        if len(Y) == 0:
            raise ValueError(f"{name} needs at least 1 row.")
        return Y._as_targets()
    Y = as_pandas(Y)
    values = _as_array(Y, name)
    are_ranks = values.ndim == 2 and values.dtype != bool
    are_preferences = values.ndim == 3 and values.shape[1] == values.shape[2]
    if not (are_ranks or are_preferences):
        raise ValueError(
            f"{name} must be ranks of shape (n, m) or boolean preferences of shape (n, m, m), got "
            f"{values.dtype} of shape {values.shape}. For lists of labels, best first, use "
            "rankings.from_orders; for scores or relevance, rankings.from_scores."
        )
    require_rows_and_labels(values, name)
    labels = check_labels(names_of(Y), values.shape[1], name)
    if are_ranks:
        require(~np.isinf(values), values, name, "finite, or NaN where a label is not observed")
        _warn_of_padding(values, name)
        return Ranks(values, labels)
    if values.dtype != bool:
        require((values == 0) | (values == 1), values, name, "boolean when it holds preferences")
        values = values.astype(bool)
    check_acyclic(values, labels, name)
    return _from_preferences(values, labels)


def _as_array(Y: Table, name: str) -> Array:
    """Y as a plain array that kernels can read: of booleans if it holds those, else of floats."""
    try:
        is_boolean = np.asarray(Y).dtype == bool
    except ValueError:  # The rows differ in length, which `as_floats` will explain.
        is_boolean = False
    if not is_boolean:
        return as_floats(Y, name)
    if isinstance(Y, np.ma.MaskedArray):
        Y = Y.filled(False)
    return np.require(Y, bool, ["C", "W", "E"])


def _from_preferences(pairs: Array, labels: Labels) -> Targets:
    """Boolean (n, m, m) preferences as `Ranks` if every row is a ranking, else as `Comparisons`."""
    n, m, _ = pairs.shape
    ranks = Ranks(ranks_of_pairs(pairs), labels, inferred=True)
    is_ranking = np.empty(n, bool)
    for rows in chunks(n, m * m):
        # A row is a ranking if its ranks give back just the pairs that they were made from.
        is_ranking[rows] = (ranks.pairs(rows) == pairs[rows]).all(axis=(1, 2))
    if is_ranking.all():
        return ranks

    separate_pairs = Chains.of_pairs(n, *np.nonzero(pairs))
    # Where separate comparisons are common, a row that forms a ranking does so by chance, and is
    # still read as separate comparisons. Rows of one pair fit both forms, and do not count.
    has_several_pairs = np.diff(separate_pairs.first) > 1
    if is_ranking[has_several_pairs].mean() < _MOSTLY_RANKINGS:
        return Comparisons(separate_pairs, labels)

    # But a few stray rows must not change how all the rankings are read. So each row takes its own
    # form out of a stack of both: row k as separate pairs, or row n + k as a ranking.
    both_forms = separate_pairs.followed_by(ranks.chains)
    chosen = np.arange(n)
    chosen[is_ranking] += n
    return Comparisons(both_forms.take(chosen), labels)


def _warn_of_padding(ranks: Array, name: str) -> None:
    """Warn if -1 seems to stand for "not observed", as it does in some other libraries."""
    negative = ranks < 0
    if not np.count_nonzero(negative) or (ranks[negative] != -1).any():
        return
    # With exactly one -1 in every row, it is more likely the best rank.
    if (negative.sum(axis=1) == 1).all() or _are_negated_successes(ranks):
        return
    warnings.warn(
        f"{name} holds -1 (first in row {np.argwhere(negative)[0, 0]}), which is read as the "
        "best rank. If it marks a label that was not observed, use NaN.",
        stacklevel=4,
    )


def _are_negated_successes(values: Array) -> bool:
    """Whether these look like scores of 1 and 0, negated into costs, with 1 for a failed run.

    Real ranks would go above 0. If they run from 0 to 1, then a row seldom holds the 0 twice.
    """
    highest = np.nanmax(values)
    most_zeros_in_a_row = (values == 0).sum(axis=1).max()
    return bool(highest <= 0 or (highest == 1 and most_zeros_in_a_row > 1))
