"""``rankabstain consensus --components``."""

from argparse import Namespace

from rankabstain._data.cells import quoted
from rankabstain._runtime.files import write_files
from rankabstain.cli._inputs import blaming, note, read_rankings
from rankabstain.cli._outputs import deliver, graph_bytes, order_record, table_format, with_summary
from rankabstain.distributions import Mixture, _get_family
from rankabstain.thresholding import threshold


def run(args: Namespace) -> None:
    form = table_format(args)
    if args.ties == "equal":
        raise ValueError("--components fits rankings without ties, so it cannot have --ties equal.")
    # The note on ties would offer a reading that is not open here.
    args.ties = "unknown"
    data = read_rankings(args, args.file, need_features=False)
    with blaming(args.file):
        given = data.Y, data.sample_weight, args.components, args.model, args.seed
        mixture = Mixture.fit(*given, distance=args.distance, progress=True)
    if args.components == "auto" and mixture.bic is not None:
        note(f"Of 1 to {len(mixture.bic)} camps, BIC chose {len(mixture.weights)}.")
    family = _get_family(args.model, args.distance)
    models = [mixture.components[k] for k in range(len(mixture.weights))]
    orders = [threshold(model, args.threshold) for model in models]
    graphs = {
        args.graph_dir / f"camp-{k}.{kind}": graph_bytes(order, kind)
        for k, order in enumerate(orders, 1)
        for kind in args.graphs
    }
    camps = list(enumerate(zip(mixture.weights.tolist(), models, orders, strict=True), 1))
    if args.out or args.format:
        records = [
            {"camp": k, "share": share}
            | with_summary(order_record(order, form), family.summary(model), order.labels, form)
            for k, (share, model, order) in camps
        ]
        deliver(args, form, records, graphs)
        return
    write_files(graphs)
    for k, (share, model, order) in camps:
        ranking = (quoted(order.labels[j]) for j in model.mode().argsort())
        print(f"Camp {k}, {share:.1%} ({family.summary(model).title})")
        print(f"  Most likely: {' > '.join(ranking)}")
        print(f"  At threshold {args.threshold}: {order}\n")
    print(f"All camps together: {threshold(mixture, args.threshold)}")
