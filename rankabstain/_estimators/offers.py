"""What the estimators around a ranker of attributes must know: which labels it sees on offer."""

from typing import Any

import numpy as np

from rankabstain._data.selection import selected
from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_same_rows
from rankabstain._estimators.door import new_rows
from rankabstain._estimators.unwrap import final_step, reads_attributes, unwrap
from rankabstain._features.attributes import on_offer
from rankabstain._features.call import Call
from rankabstain._features.table import CheckedTable
from rankabstain._types import Array, Table


def _inside(ranker: Any) -> Any:
    """The fitted ranker in a wrapper, or the first member of a bag. None for any other ranker."""
    if hasattr(ranker, "rankers_"):
        return ranker.rankers_[0]
    return getattr(ranker, "ranker_", None)


def fitted_centre(fitted: Any) -> Any:
    """The fitted ranker inside all wrappers, Pipelines and searches."""
    ranker = final_step(fitted)
    inner = _inside(ranker)
    if inner is None:
        return ranker
    return fitted_centre(inner)


def at_centre(fitted: Any, X: Table | CheckedTable) -> tuple[Any, CheckedTable]:
    """The `fitted_centre`, and X as it gets it."""
    # These rows are predicted too, and get their warnings there.
    quiet = Call(training=False, checked=True)
    if isinstance(X, CheckedTable):
        X = X.quietly()
    with quiet.running():
        ranker, X = unwrap(fitted, X)
        if hasattr(ranker, "_columns"):
            X = new_rows(ranker, X)
    if not isinstance(X, CheckedTable):
        X = CheckedTable(X, quiet)
    inner = _inside(ranker)
    if inner is None:
        return ranker, X
    return at_centre(inner, X)


def offered_to(fitted: Any, X: Table | CheckedTable) -> Array | None:
    """Boolean (n, m), in the ranker's order: the label is on offer. None if all always are.

    To a ranker that reads no attributes, every label is on offer.
    """
    if not reads_attributes(fitted):
        return None
    centre, table = at_centre(fitted, X)
    offered = on_offer(table, tuple(centre.labels_))
    if offered.all():
        return None
    return offered


def among_offered(fitted: Any, X: Table | CheckedTable, Y: Table) -> Any:
    """The truth by which to judge this ranker: Y without the labels that are not on offer.

    If all are on offer, it is Y itself. Otherwise it is `Targets`, in the ranker's order of labels.
    """
    offered = offered_to(fitted, X)
    if offered is None:
        return Y
    centre, table = at_centre(fitted, X)
    truth = check_targets(Y, getattr(centre, "_labels", tuple(centre.labels_)))
    check_same_rows(Y=len(truth), X=len(offered))
    refuse_absent_winners(truth, offered, table)
    return selected(truth, offered)


def refuse_absent_winners(targets: Targets, offered: Array, table: CheckedTable) -> None:
    """Raise an error if Y prefers a label that is not on offer to one that is."""
    chains = targets.chains
    rows = chains.item_rows()
    is_offered = offered[rows, chains.items]
    # An item beats an offered label if one comes after the end of its tie.
    offered_before = np.r_[0, is_offered.cumsum()]
    sizes = np.diff(chains.start)
    tie_end = np.repeat(chains.start[:-1], sizes) + chains.group_end
    beats_offered = offered_before[np.repeat(chains.start[1:], sizes)] > offered_before[tie_end]
    for item in np.flatnonzero(beats_offered & ~is_offered)[:1]:
        raise ValueError(
            f"Y prefers {targets.labels[chains.items[item]]!r} in row "
            f"{table.row_number(rows[item])}, where all its attributes are missing, so that it is "
            "not on offer. Give its attributes, or leave its rank empty."
        )
