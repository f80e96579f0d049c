"""``rankabstain consensus``."""

from argparse import Namespace

import pandas as pd

from rankabstain._runtime.files import write_files
from rankabstain.cli import _camps
from rankabstain.cli._inputs import blaming, check_family_has_ties, note, read_rankings
from rankabstain.cli._outputs import deliver, graph_bytes, order_record, table_format, with_summary
from rankabstain.cli._ties import open_pairs
from rankabstain.rankers import ConsensusRanker


def run(args: Namespace) -> None:
    if args.components is not None:
        _camps.run(args)
        return
    form = table_format(args)
    ties = args.ties == "equal"
    if ties:
        check_family_has_ties(args.model, args, "--model plackett_luce")
    data = read_rankings(args, args.file, need_features=False)
    with blaming(args.file):
        ranker = ConsensusRanker(args.model, args.distance, ties=args.ties or "unknown")
        ranker.fit(data.X, data.Y, data.sample_weight)
        order = ranker.predict_order(data.X[:1], args.threshold)[0]
    note(
        "This is how one more ranking is likely to go. Whether a label's lead is established is "
        "the question of 'rankabstain leaderboard'."
    )
    title, name, values, ascending, _ = summary = ranker._summary()
    best, worst = order.position_ranges().T
    table = pd.DataFrame(
        {name: values, "best position": best, "worst position": worst}, order.labels
    )
    graphs = {
        args.graph_dir / f"consensus.{kind}": graph_bytes(order, kind) for kind in args.graphs
    }
    if args.out or args.format:
        record = order_record(order, form) | (open_pairs(order, form) if ties else {})
        deliver(args, form, [with_summary(record, summary, order.labels, form)], graphs)
        return
    write_files(graphs)
    print(title)
    print(
        table.sort_values(name, ascending=ascending, kind="stable").to_string(
            float_format="{:.4g}".format
        )
    )
    print(f"\nAt threshold {args.threshold}: {order}")
    if ties:
        for kind, pairs in open_pairs(order, "csv").items():
            print(f"{kind.replace('_', ' ').capitalize()}: {pairs or 'none'}")
