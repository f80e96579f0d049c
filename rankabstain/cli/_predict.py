"""``rankabstain predict``."""

import re
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path
from typing import Any

from joblib import parallel_config
from tqdm import tqdm

from rankabstain._core.best_ranking import ranks_from
from rankabstain._core.types import Table
from rankabstain._estimators.prepare import prepared
from rankabstain._estimators.routing import seeded
from rankabstain._estimators.state import fit_scope
from rankabstain._estimators.unwrap import unwrap
from rankabstain.abstention import AbstainingRanker, BaggingRanker, RiskControlledRanker
from rankabstain.cli._explain import reasons, why_open
from rankabstain.cli._inputs import (
    blaming,
    costs_of,
    make_ranker,
    note,
    read_new,
    read_rankings,
    steps,
)
from rankabstain.cli._outputs import deliver, graph_bytes, order_record, row_ids, table_format
from rankabstain.cli._ties import open_pairs
from rankabstain.metrics import completeness_score
from rankabstain.rankers import CostRanker


def run(args: Namespace) -> None:
    promise = {
        name: value for name in ("guarantee", "confidence") if (value := getattr(args, name))
    }
    if promise and args.max_error is None:
        raise ValueError(f"--{next(iter(promise))} goes with --max-error, not with --threshold.")
    form = table_format(args)
    data = read_rankings(args, args.train)
    new = read_new(args, data)
    base, ties = prepared(make_ranker(args.ranker, args)), args.ties == "equal"
    if args.top and args.top > data.Y.shape[1]:
        raise ValueError(f"--top is {args.top}, but there are only {data.Y.shape[1]} labels.")
    ranker = (
        BaggingRanker(base, random_state=args.seed) if args.explain else seeded(base, args.seed)
    )
    if args.max_error is None:
        ranker = AbstainingRanker(ranker, args.threshold)
    else:
        ranker = RiskControlledRanker(ranker, args.max_error, random_state=args.seed, **promise)
    with steps(2) as bar, parallel_config(n_jobs=args.jobs):
        with blaming(args.train):
            Y = costs_of(data, args) if args.ranker == "cost" else data.Y
            training = data.X, Y, data.sample_weight, data.groups
            chooser = ranker.fit(*training).ranker_
            if args.top and (args.explain or args.max_error):
                # A shortlist promises nothing, so it may learn from every row.
                with fit_scope(checked=True):
                    chooser = AbstainingRanker(seeded(base, args.seed)).fit(*training).ranker_
        bar.update()
        with blaming(args.new):
            orders = ranker.predict(new)
            shares = list(reasons(ranker.ranker_, new, ties)) if args.explain else []
            shortlists = _shortlists(chooser, new, args.top) if args.top else []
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
        f"{len(orders)} orders at threshold {ranker.threshold_:.6g} "
        f"assert {completeness_score(orders):.0%} of all pairs."
    )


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
