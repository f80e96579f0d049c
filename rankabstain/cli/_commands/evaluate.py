"""``rankabstain evaluate``: cross-validate rankers, and say which one to use."""

import math
from argparse import Namespace
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._catalog import learns_costs
from rankabstain._data.target_checks import check_targets
from rankabstain._estimators.unwrap import reads_attributes
from rankabstain._features.attributes import attribute_columns, on_offer
from rankabstain._features.call import Call
from rankabstain._features.table import CheckedTable
from rankabstain._runtime.files import write_files
from rankabstain.cli._models.rankers import (
    attribute_rankers,
    make_ranker,
    refuse_unused_options,
    with_words,
)
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._output.importance import Reasons, reasons_from
from rankabstain.cli._output.pictures import require_pictures
from rankabstain.cli._output.report import (
    WITH_HELD_OUT_LABELS,
    folds_in_words,
    means_with_errors,
    report,
)
from rankabstain.cli._output.results import check_destinations, csv_bytes
from rankabstain.cli._output.verdict import Verdict, verdict
from rankabstain.cli._reading import games
from rankabstain.cli._reading.files import costs_for, read_rankings, ties_option
from rankabstain.evaluation import Evaluation, _column_importance, cross_validate
from rankabstain.io import RankingData

# With fewer groups, a shuffle leaves more than a fifth of the rows with their own group's value.
_FEW_GROUPS = 15
_OF_LABEL_FEATURES = (
    "The features of the labels are the same in every row, so shuffling rows cannot measure them. "
    "'rankabstain fit --ranker logit' prints their coefficients."
)


def run(args: Namespace) -> None:
    """Write the table and the report, and print the results with a verdict."""
    table_path = args.out / "results.csv"
    report_path = args.out / "report.html"
    check_destinations([table_path, report_path], args)
    require_pictures()
    data = _read(args)
    args.rankers = _ranker_names(args, data)
    refuse_unused_options(args.rankers, args)
    rankers = {name: make_ranker(name, args, data) for name in args.rankers}
    others = [name for name, ranker in rankers.items() if not reads_attributes(ranker)]
    if others and data.label_features is not None:
        note(f"These rankers do not read the label features: {', '.join(others)}.")
    with blaming(args.file):
        evaluation = _cross_validate(rankers, data, args)

    answers = verdict(evaluation, args.hold_out)
    reasons = _reasons(evaluation, answers, data, args)
    summary = evaluation.summary()
    table = csv_bytes(summary.reset_index().to_dict("records"))
    page = report(evaluation, data, args, reasons).encode()
    write_files({table_path: table, report_path: page})
    print(means_with_errors(summary).to_string())
    note(
        f"Mean ± standard error of {folds_in_words(args)}; "
        f"gamma and completeness at threshold {args.threshold}."
    )
    if args.hold_out == "labels":
        note(WITH_HELD_OUT_LABELS)
    note("\n".join(answers.sentences))
    if answers.measure is not None:
        note(reasons.sentence)
    note(f"Wrote {table_path} and {report_path}")


def _read(args: Namespace) -> RankingData:
    """The file. The readers know no --counts, so that column comes as the `sample_weight`."""
    if args.counts and args.weight:
        raise ValueError("give only one of --counts and --weight.")
    if args.counts and args.wins:
        raise ValueError("--counts does not apply to --wins, whose numbers are the counts.")
    # The report lists the settings as they were given, so only a copy is changed.
    for_the_reader = copy(args)
    for_the_reader.weight = args.counts or args.weight
    return read_rankings(for_the_reader, args.file)


def _ranker_names(args: Namespace, data: RankingData) -> list[str]:
    """Those of --rankers, or else the usual ones and those that suit what is known of labels."""
    if "--rankers" in args.flags:
        return list(args.rankers)
    if args.hold_out == "labels" or not data.X.shape[1]:
        return attribute_rankers()
    would_refuse = args.words is not None or ties_option(args).are_outcomes
    if data.label_features is not None or (_has_attributes(data) and not would_refuse):
        return [*args.rankers, *attribute_rankers()]
    return list(args.rankers)


def _has_attributes(data: RankingData) -> bool:
    """Whether X has attributes. A survey's further questions, such as "Q2[tea]", may not be any."""
    if "attributes" in data._layout:
        return True
    table = CheckedTable(data.X, Call(training=True, checked=True))
    labels = check_targets(data.Y).labels
    try:
        attributes = attribute_columns(table.names, labels)
    except ValueError:
        return False
    if not attributes:
        return False
    kinds = np.array(table.kinds())
    if any(len(set(kinds[columns[columns >= 0]])) > 1 for columns in attributes.values()):
        return False
    offered = on_offer(table, labels)
    if not isinstance(data.Y, pd.DataFrame):
        return bool(offered.all())
    beats_another = data.Y.lt(data.Y.max(axis=1), axis=0).to_numpy()
    return bool(offered.any(axis=1).all() and offered[beats_another].all())


def _cross_validate(rankers: dict[str, Any], data: RankingData, args: Namespace) -> Evaluation:
    """`cross_validate`, with its arguments taken from the file and the options."""
    for name, ranker in rankers.items():
        if learns_costs(ranker):
            # This refuses a file without costs. The folds take theirs from the scores.
            costs_for(name, data, args)

    weighting: dict[str, Any] = {"sample_weight": data.sample_weight}
    if args.counts:
        weighting = {"counts": data.sample_weight}
    elif games.are_counted(data):
        weighting = {"counts": games.whole_games(data)}
    scores = data.scores
    if scores is not None:
        # An infinite score settles a rank, but is no measurement from which to compute a regret.
        scores = scores.mask(scores.abs() == math.inf)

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
        ties=args.ties,
        hold_out=args.hold_out,
        **weighting,
        **_grid_options(args),
    )


def _grid_options(args: Namespace) -> dict[str, Any]:
    """Where the folds run, and where the finished ones are kept."""
    cache = None
    if not args.no_cache:
        cache = args.cache or args.out / ".cache"
    return {"n_jobs": args.jobs, "scheduler": args.scheduler, "cache": cache}


def _reasons(
    evaluation: Evaluation, answers: Verdict, data: RankingData, args: Namespace
) -> Reasons:
    """Which columns matter to the chosen ranker, or why that was not measured."""
    if answers.measure is None:
        return Reasons(
            "No ranker clearly gains from the features, so no column's importance was measured."
        )
    if args.no_importance:
        return Reasons("The columns' importance was not measured, because of --no-importance.")
    if not data.X.shape[1]:
        return Reasons(f"The rows have no features. {_OF_LABEL_FEATURES}")

    ranker = with_words(make_ranker(answers.ranker, args, data), args, data)
    try:
        importance = _column_importance(
            evaluation,
            ranker,
            answers.measure,
            cv=args.folds,
            hold_out=args.hold_out,
            seed=args.seed,
            **_grid_options(args),
        )
    except ValueError as error:
        # These folds train on fewer rows, which a ranker may refuse. The comparison still stands.
        return Reasons(f"The columns' importance could not be measured: {error}")

    remarks = []
    if args.hold_out == "labels":
        remarks.append(
            "Only the pairs that have a held-out label are scored. The intervals hold for these "
            "labels, and other labels may differ by more."
        )
    if data.groups is not None and data.groups.nunique() < _FEW_GROUPS:
        remarks.append(
            "Each fold holds out only a few groups, so a column that describes whole groups "
            "often keeps its value in a shuffle, and its figure is too small."
        )
    if data.label_features is not None:
        remarks.append(_OF_LABEL_FEATURES)
    return reasons_from(importance, answers.ranker, answers.measure, remarks)
