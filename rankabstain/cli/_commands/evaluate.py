"""``rankabstain evaluate``: cross-validate rankers, and say which one to use."""

import math
from argparse import Namespace
from copy import copy
from typing import Any

from rankabstain._catalog import learns_costs
from rankabstain._runtime.files import write_files
from rankabstain.cli._models.rankers import make_ranker, with_words
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._output.pictures import require_pictures
from rankabstain.cli._output.report import folds_in_words, means_with_errors, report
from rankabstain.cli._output.results import check_destinations, csv_bytes
from rankabstain.cli._output.verdict import verdict
from rankabstain.cli._reading.files import costs_for, read_rankings
from rankabstain.evaluation import Evaluation, cross_validate
from rankabstain.io import RankingData


def run(args: Namespace) -> None:
    """Write the table and the report, and print the results with a verdict."""
    table_path = args.out / "results.csv"
    report_path = args.out / "report.html"
    check_destinations([table_path, report_path], args)
    require_pictures()
    rankers = {name: make_ranker(name, args) for name in args.rankers}
    data = _read(args)
    with blaming(args.file):
        evaluation = _cross_validate(rankers, data, args)

    summary = evaluation.summary()
    table = csv_bytes(summary.reset_index().to_dict("records"))
    page = report(evaluation, data, args).encode()
    write_files({table_path: table, report_path: page})
    print(means_with_errors(summary).to_string())
    note(
        f"Mean ± standard error of {folds_in_words(args)}; "
        f"gamma and completeness at threshold {args.threshold}."
    )
    note("\n".join(verdict(evaluation).sentences))
    note(f"Wrote {table_path} and {report_path}")


def _read(args: Namespace) -> RankingData:
    """The file. The readers know no --counts, so that column comes as the `sample_weight`."""
    if args.counts and args.weight:
        raise ValueError("give only one of --counts and --weight.")
    # The report lists the settings as they were given, so only a copy is changed.
    for_the_reader = copy(args)
    for_the_reader.weight = args.counts or args.weight
    return read_rankings(for_the_reader, args.file)


def _cross_validate(rankers: dict[str, Any], data: RankingData, args: Namespace) -> Evaluation:
    """`cross_validate`, with its arguments taken from the file and the options."""
    for name, ranker in rankers.items():
        if learns_costs(ranker):
            # This refuses a file without costs. The folds take theirs from the scores.
            costs_for(name, data, args)

    weighting: dict[str, Any] = {"sample_weight": data.sample_weight}
    if args.counts:
        weighting = {"counts": data.sample_weight}
    scores = data.scores
    if scores is not None:
        # An infinite score settles a rank, but is no measurement from which to compute a regret.
        scores = scores.mask(scores.abs() == math.inf)
    cache = None
    if not args.no_cache:
        cache = args.cache or args.out / ".cache"

    return cross_validate(
        data.X,
        data.Y,
        {name: with_words(ranker, args, data) for name, ranker in rankers.items()},
        cv=args.folds,
        groups=data.groups,
        repeats=args.cv_repeats,
        scores=scores,
        higher_is_better=data.higher_is_better,
        threshold=args.threshold,
        random_state=args.seed,
        n_jobs=args.jobs,
        scheduler=args.scheduler,
        cache=cache,
        progress=True,
        ties=args.ties,
        **weighting,
    )
