"""``rankabstain predict``: a partial order for each new row."""

import re
import sys
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import parallel_config

from rankabstain._data.ties import Ties
from rankabstain._drawing.text import has_legible_chains
from rankabstain._estimators.unwrap import final_step, unwrap
from rankabstain._features.call import Call
from rankabstain._features.table import CheckedTable
from rankabstain._relations.best_ranking import ranks_from
from rankabstain._runtime.files import write_files
from rankabstain._runtime.progress import steps
from rankabstain._types import Array, Table
from rankabstain.abstention import (
    _DEFAULT_THRESHOLD,
    BaggingRanker,
    GuardedRanker,
    _risk_controller,
)
from rankabstain.cli._models.labels import labels_on_offer, with_new_labels
from rankabstain.cli._models.saved import model_and_new_rows
from rankabstain.cli._models.training import (
    check_guarantee,
    check_top,
    train_ranker,
)
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._output.guard import Guarded
from rankabstain.cli._output.orders import (
    order_among,
    order_fields,
    reason_fields,
    row_text,
    tie_fields,
)
from rankabstain.cli._output.pictures import graph_files
from rankabstain.cli._output.results import Row, check_outputs, deliver, row_ids
from rankabstain.cli._reading.files import read_rankings
from rankabstain.orders import PartialOrder, PartialOrders
from rankabstain.storage import _Saved

# The name of a graph that this command writes.
_GRAPH_FILE = re.compile(r"\d+\.(graphml|dot|png|svg|pdf)")


class _Predictions(NamedTuple):
    """All that a model says about n new rows.

    Attributes
    ----------
    orders : PartialOrders
    offered : boolean ndarray of shape (n, m)
        The labels on offer. Nothing is written of the others.
    ties : Ties
        How the model reads ties.
    shortlists : n lists of labels, or None without --top
    reasons : ndarray of shape (n, 3, m, m), or None without --explain
        Each pair's shares of tie, conflict and ignorance.
    guarded : Guarded, or None without --guard
    """

    orders: PartialOrders
    offered: Array
    ties: Ties
    shortlists: list[list[Any]] | None
    reasons: Array | None
    guarded: Guarded | None


def run(args: Namespace) -> None:
    """Train or open a ranker, and write a line and any graphs for each new row."""
    check_guarantee(args)
    table_format = check_outputs(args, numbered_after="")
    with parallel_config(n_jobs=args.jobs):
        saved, new_rows, data = model_and_new_rows(args, read_rankings, train_ranker)
        saved = with_new_labels(saved, new_rows, getattr(data, "label_features", None), args)
        ranker = final_step(saved.model)
        threshold = _threshold_for(ranker, args)
        top = args.top or saved.top
        check_top(top, len(ranker.labels_))
        with blaming(args.new):
            predictions = _predict(saved, new_rows, threshold, top)

    ids = row_ids(new_rows)
    rows = []
    graphs: dict[Path, bytes] = {}
    stage = "graphs" if args.graphs else "rows"
    for k in steps(range(len(ids)), stage):
        order = predictions.orders[k]
        rows.append({"id": ids[k]} | _fields_of(order, k, predictions, table_format))
        # Files go by row number, since an id need be neither unique nor a safe file name.
        if args.graphs:
            graphs |= graph_files(args, str(k + 1), order_among(order, predictions.offered[k]))
    if _is_hard_to_read(args, predictions):
        write_files(graphs)
        shown = map(order_among, predictions.orders, predictions.offered)
        print("\n\n".join(map(row_text, rows, shown)))
        note("For every pair, use --out or --format.")
    else:
        deliver(args, table_format, rows, graphs)
    if graphs:
        note(f"The graphs are in {args.graph_dir}, named by the rows' numbers.")
        _note_older_graphs(args.graph_dir, graphs)
    if predictions.guarded is not None:
        note(predictions.guarded.remark)
    completeness = _share_asserted(predictions)
    orders = f"{len(rows)} orders at threshold {threshold:.6g} assert"
    if len(rows) == 1:
        orders = f"1 order at threshold {threshold:.6g} asserts"
    note(f"{orders} {completeness:.0%} of all pairs.")


def _is_hard_to_read(args: Namespace, predictions: _Predictions) -> bool:
    """Whether the table would go to a person's terminal, with a tangle of chains in it."""
    if args.out or args.format or not sys.stdout.isatty():
        return False
    shown = map(order_among, predictions.orders, predictions.offered)
    return not all(map(has_legible_chains, shown))


def _share_asserted(predictions: _Predictions) -> float:
    """Of all pairs of labels on offer."""
    offered = predictions.offered
    asserted = predictions.orders.matrix & offered[:, :, None] & offered[:, None]
    counts = offered.sum(axis=1)
    n_pairs = (counts * (counts - 1) // 2).sum()
    return float(asserted.sum() / n_pairs) if n_pairs else 1.0


def _threshold_for(ranker: Any, args: Namespace) -> float:
    """That of --threshold, or else the ranker's own."""
    if args.threshold is None:
        return float(getattr(ranker, "threshold_", _DEFAULT_THRESHOLD))
    if _risk_controller(ranker) is not None:
        raise ValueError(
            f"--threshold does not apply to {args.train}: training chose its threshold to keep "
            "--max-error, and another would not keep it."
        )
    return float(args.threshold)


def _predict(saved: _Saved, new_rows: Table, threshold: float, top: int | None) -> _Predictions:
    """Ask the model for its orders, and for shortlists and reasons if it is to give those."""
    # All questions are about the same checked table, so anything odd in it gets one warning.
    table = CheckedTable(new_rows, Call(training=False))
    ranker, X = unwrap(saved.model, table)
    offered = labels_on_offer(saved, new_rows)
    orders = ranker.predict_order(X, threshold)
    ties = ranker._ties

    # Reasons and shortlists come from the ranker inside the wrappers that decide what is asserted.
    guarded = None
    while hasattr(ranker, "threshold_") or isinstance(ranker, GuardedRanker):
        if isinstance(ranker, GuardedRanker):
            guarded = Guarded.of(ranker, X, orders, threshold)
        ranker, X = unwrap(ranker.ranker_, X)
    reasons = None
    if isinstance(ranker, BaggingRanker):
        reasons = _reasons(ranker, X, ties)
        if guarded is not None:
            reasons = guarded.as_ignorance(reasons)
    shortlists = None
    if top:
        if saved.chooser is not None:
            ranker, X = unwrap(saved.chooser, table)
        shortlists = _shortlists_on_offer(ranker, X, top, offered)
    return _Predictions(orders, offered, ties, shortlists, reasons, guarded)


def _reasons(bag: BaggingRanker, X: Table, ties: Ties) -> Array:
    """(n, 3, m, m): the chance of a tie, and how much of the rest is conflict and ignorance."""
    structure = bag.predict_structure(X)
    tie = np.zeros(structure.weak.shape)
    if ties.are_outcomes:
        mean = bag._mean(X)._dense()
        either_wins = mean + mean.swapaxes(1, 2)
        tie = (1 - either_wins).clip(min=0)
        # Where nothing is known, each outcome has a third, which is no sign of a tie.
        tie[structure.ignorance == 1] = 0
    no_tie = 1 - tie
    return np.stack([tie, no_tie * structure.conflict, no_tie * structure.ignorance], axis=1)


def _shortlists_on_offer(ranker: Any, X: Table, length: int, offered: Array) -> list[list[Any]]:
    """The `_shortlists`, in which further labels take the places of those not on offer."""
    most_absent = int((~offered).sum(axis=1).max())
    longer_lists = _shortlists(ranker, X, min(length + most_absent, offered.shape[1]))
    shortlists = []
    for labels, is_offered in zip(longer_lists, offered, strict=True):
        absent = set(ranker.labels_[~is_offered])
        shortlists.append([label for label in labels if label not in absent][:length])
    return shortlists


def _shortlists(ranker: Any, X: Table, length: int) -> list[list[Any]]:
    """For each row, the ranker's own shortlist if it makes one, and else its first labels."""
    if hasattr(ranker, "shortlist"):
        return ranker.shortlist(X, length).tolist()
    best_first = ranks_from(ranker._relations(X)).argsort(axis=1)
    return ranker.labels_[best_first[:, :length]].tolist()


def _fields_of(order: PartialOrder, k: int, predictions: _Predictions, table_format: str) -> Row:
    """All that is predicted for the k-th new row, which has this order."""
    offered = predictions.offered[k]
    shown = order_among(order, offered)
    fields: Row = {}
    if predictions.shortlists is not None:
        fields["shortlist"] = predictions.shortlists[k]
    fields |= order_fields(shown, table_format)
    if predictions.guarded is not None:
        fields["familiarity"] = float(predictions.guarded.familiarity[k])
    if predictions.ties.are_outcomes:
        tie_chance = None
        if predictions.reasons is not None:
            # A bag's values are also low where its members disagree, which must not pass for a tie.
            tie_chance = predictions.reasons[k, 0]
        elif predictions.guarded is not None:
            tie_chance = predictions.guarded.tie_chance(order, k)
        if tie_chance is not None:
            tie_chance = tie_chance[offered][:, offered]
        fields |= tie_fields(shown, table_format, tie_chance)
    if predictions.reasons is not None:
        shares = predictions.reasons[k][:, offered][:, :, offered]
        fields |= reason_fields(shown, table_format, shares)
    return fields


def _note_older_graphs(folder: Path, written: Collection[Path]) -> None:
    """Point out the graphs that this run did not replace, which could pass for its own."""
    older = sorted(
        path.name
        for path in folder.iterdir()
        if _GRAPH_FILE.fullmatch(path.name) and path not in written
    )
    if older:
        note(f"{folder} still holds graphs of an earlier run: {len(older)}, such as {older[0]}.")
