"""``rankabstain predict``."""

import re
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

from joblib import parallel_config
from tqdm import tqdm

from rankabstain._estimators.prepare import prepared
from rankabstain._estimators.routing import seeded
from rankabstain.abstention import AbstainingRanker, BaggingRanker, RiskControlledRanker
from rankabstain.cli._explain import reasons, why_open
from rankabstain.cli._inputs import blaming, make_ranker, note, read_new, read_rankings, steps
from rankabstain.cli._outputs import deliver, graph_bytes, order_record, row_ids, table_format
from rankabstain.cli._ties import open_pairs
from rankabstain.metrics import completeness_score


def run(args: Namespace) -> None:
    promise = {
        name: value for name in ("guarantee", "confidence") if (value := getattr(args, name))
    }
    if promise and args.max_error is None:
        raise ValueError(f"--{next(iter(promise))} goes with --max-error, not with --threshold.")
    form = table_format(args)
    data = read_rankings(args, args.train)
    new = read_new(args, data)
    ranker, ties = prepared(make_ranker(args.ranker, args)), args.ties == "equal"
    if args.explain:
        ranker = BaggingRanker(ranker, random_state=args.seed)
    else:
        ranker = seeded(ranker, args.seed)
    if args.max_error is None:
        ranker = AbstainingRanker(ranker, args.threshold)
    else:
        ranker = RiskControlledRanker(ranker, args.max_error, random_state=args.seed, **promise)
    with steps(2) as bar, parallel_config(n_jobs=args.jobs):
        with blaming(args.train):
            ranker.fit(data.X, data.Y, data.sample_weight, data.groups)
        bar.update()
        with blaming(args.new):
            orders = ranker.predict(new)
            shares = list(reasons(ranker.ranker_, new, ties)) if args.explain else []
    records, graphs = [], {}
    rows = tqdm(
        zip(row_ids(new), orders, strict=True), total=len(orders), disable=None, leave=False
    )
    for number, (name, order) in enumerate(rows, 1):
        records.append({"id": name, **order_record(order, form)})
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


def _note_older_graphs(folder: Path, written: Collection[Path]) -> None:
    older = sorted(
        path.name
        for path in folder.iterdir()
        if re.fullmatch(r"\d+\.(graphml|dot|png|svg|pdf)", path.name) and path not in written
    )
    if older:
        note(f"{folder} still holds graphs of an earlier run: {len(older)}, such as {older[0]}.")
