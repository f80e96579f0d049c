"""``rankabstain evaluate``."""

from argparse import Namespace

from rankabstain._runtime.files import write_files
from rankabstain.cli._inputs import blaming, costs_of, make_ranker, note, read_rankings
from rankabstain.cli._outputs import check_destinations, csv_bytes, require_pictures
from rankabstain.cli._report import folds_in_words, readable, report
from rankabstain.cli._verdict import verdict
from rankabstain.evaluation import cross_validate


def run(args: Namespace) -> None:
    table_path, report_path = args.out / "results.csv", args.out / "report.html"
    check_destinations([table_path, report_path], args)
    require_pictures()
    rankers = {name: make_ranker(name, args) for name in args.rankers}
    if args.counts and args.weight:
        raise ValueError("give only one of --counts and --weight.")
    data = read_rankings(
        Namespace(**vars(args) | {"weight": args.counts or args.weight}), args.file
    )
    with blaming(args.file):
        if "cost" in rankers:
            costs_of(data, args)
        evaluation = cross_validate(
            data.X,
            data.Y,
            rankers,
            cv=args.folds,
            groups=data.groups,
            repeats=args.cv_repeats,
            sample_weight=None if args.counts else data.sample_weight,
            counts=data.sample_weight if args.counts else None,
            scores=None
            if data.scores is None
            else data.scores.mask(data.scores.abs() == float("inf")),
            higher_is_better=data.higher_is_better,
            threshold=args.threshold,
            random_state=args.seed,
            n_jobs=args.jobs,
            scheduler=args.scheduler,
            cache=None if args.no_cache else args.cache or args.out / ".cache",
            progress=True,
            ties=args.ties,
        )
    summary = evaluation.summary()
    records = summary.reset_index().to_dict("records")
    write_files(
        {table_path: csv_bytes(records), report_path: report(evaluation, data, args).encode()}
    )
    print(readable(summary).to_string())
    note(
        f"Mean ± standard error of {folds_in_words(args)}; "
        f"gamma and completeness at threshold {args.threshold}."
    )
    note("\n".join(filter(None, verdict(evaluation)[1:])))
    note(f"Wrote {table_path} and {report_path}")
