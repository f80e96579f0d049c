"""``rankabstain consensus``."""

from argparse import Namespace

import pandas as pd

from rankabstain._core.files import write_files
from rankabstain.cli._inputs import blaming, read_rankings
from rankabstain.cli._outputs import deliver, graph_bytes, order_record, table_format
from rankabstain.distributions import _get_family
from rankabstain.rankers import ConsensusRanker


def run(args: Namespace) -> None:
    form = table_format(args)
    data = read_rankings(args, args.file, need_features=False)
    with blaming(args.file):
        ranker = ConsensusRanker(args.model, args.distance).fit(data.X, data.Y, data.sample_weight)
        order = ranker.predict_order(data.X[:1], args.threshold)[0]
    model = ranker.predict_distribution(data.X[:1])[0]
    title, name, values, ascending, extras = _get_family(args.model, args.distance).summary(model)
    best, worst = order.position_ranges().T
    table = pd.DataFrame(
        {name: values, "best position": best, "worst position": worst}, order.labels
    )
    graphs = {
        args.graph_dir / f"consensus.{kind}": graph_bytes(order, kind) for kind in args.graphs
    }
    if args.out or args.format:
        record = order_record(order, form) | extras
        record |= (
            {name: table[name].to_dict()}
            if form == "jsonl"
            else table[name].add_prefix(f"{name} ").to_dict()
        )
        deliver(args, form, [record], graphs)
        return
    write_files(graphs)
    print(title)
    print(
        table.sort_values(name, ascending=ascending, kind="stable").to_string(
            float_format="{:.4g}".format
        )
    )
    print(f"\nAt threshold {args.threshold}: {order}")
