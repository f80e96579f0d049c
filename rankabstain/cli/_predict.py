"""``rankabstain predict``."""

import re
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path
from typing import Any

from joblib import parallel_config
from tqdm import tqdm

from rankabstain._estimators.unwrap import final_step, unwrap
from rankabstain._features.call import Call
from rankabstain._relations.best_ranking import ranks_from
from rankabstain._types import Table
from rankabstain.abstention import BaggingRanker, RiskControlledRanker
from rankabstain.cli._arguments import DEFAULT_THRESHOLD
from rankabstain.cli._explain import reasons, why_open
from rankabstain.cli._inputs import blaming, note, read_rankings, steps
from rankabstain.cli._models import model_and_rows
from rankabstain.cli._outputs import deliver, graph_bytes, order_record, row_ids, table_format
from rankabstain.cli._ties import open_pairs
from rankabstain.cli._training import check_top, promise, train_ranker
from rankabstain.metrics import completeness_score
from rankabstain.rankers import CostRanker


def run(args: Namespace) -> None:
    promise(args)
    form = table_format(args)
    with steps(2) as bar, parallel_config(n_jobs=args.jobs):
        saved, new = model_and_rows(args, lambda: read_rankings(args, args.train), train_ranker)
        bar.update()
        q, top = _threshold(args, final_step(saved.model)), args.top or saved.top
        check_top(top, len(final_step(saved.model).labels_))
        with blaming(args.new):
            ranker, X = unwrap(saved.model, new)
            orders, ties = ranker.predict_order(X, q), ranker._ties == "equal"
            # `predict_order` has warned of anything in these rows.
            with Call(training=False, checked=True).running():
                inner, X = (
                    unwrap(ranker.ranker_, X) if hasattr(ranker, "threshold_") else (ranker, X)
                )
                shares = list(reasons(inner, X, ties)) if isinstance(inner, BaggingRanker) else []
                chooser = (inner, X) if saved.chooser is None else (saved.chooser, new)
                shortlists = _shortlists(*chooser, top) if top else []
    records, graphs = [], {}
    rows = tqdm(
        zip(row_ids(new), orders, strict=True), total=len(orders), disable=None, leave=False
    )
    for number, (name, order) in enumerate(rows, 1):
        listed = {"shortlist": shortlists[number - 1]} if shortlists else {}
        records.append({"id": name, **listed, **order_record(order, form)})
        if ties:
            records[-1] |= open_pairs(order, form, shares[number - 1][0] if shares else None)
        if shares:
            records[-1] |= why_open(order, shares[number - 1], form)
        # Files go by row number, since an id need be neither unique nor a safe file name.
        graphs.update(
            {args.graph_dir / f"{number}.{kind}": graph_bytes(order, kind) for kind in args.graphs}
        )
    deliver(args, form, records, graphs)
    if graphs:
        _note_older_graphs(args.graph_dir, graphs)
    note(
        f"{len(orders)} orders at threshold {q:.6g} "
        f"assert {completeness_score(orders):.0%} of all pairs."
    )


def _threshold(args: Namespace, ranker: Any) -> float:
    if args.threshold is None:
        return float(getattr(ranker, "threshold_", DEFAULT_THRESHOLD))
    if isinstance(ranker, RiskControlledRanker):
        raise ValueError(
            f"--threshold does not apply to {args.train}: training chose its threshold to keep "
            "--max-error, and another would not keep it."
        )
    return float(args.threshold)


def _shortlists(fitted: Any, X: Table, k: int) -> list[list[Any]]:
    """Labels that complement each other if the ranker knows the costs, and else its first k."""
    ranker, X = unwrap(fitted, X)
    if isinstance(ranker, CostRanker):
        return ranker.shortlist(X, k).tolist()
    return ranker.labels_[ranks_from(ranker._relations(X)).argsort(axis=1)[:, :k]].tolist()


def _note_older_graphs(folder: Path, written: Collection[Path]) -> None:
    older = sorted(
        path.name
        for path in folder.iterdir()
        if re.fullmatch(r"\d+\.(graphml|dot|png|svg|pdf)", path.name) and path not in written
    )
    if older:
        note(f"{folder} still holds graphs of an earlier run: {len(older)}, such as {older[0]}.")
