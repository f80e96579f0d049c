"""``rankabstain consensus``: one model and one order for all rankings, or one for each camp."""

from argparse import Namespace
from textwrap import indent
from typing import Any, NamedTuple

import pandas as pd

from rankabstain._data.cells import quoted
from rankabstain._drawing.order import count_of_pairs
from rankabstain._drawing.text import ABOUT_OVERLAP, has_legible_chains
from rankabstain._runtime.files import write_files
from rankabstain.cli._models.rankers import require_ties
from rankabstain.cli._output.assignments import assignments_file
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._output.orders import clipped, model_fields, order_fields, tie_fields
from rankabstain.cli._output.pictures import graph_files
from rankabstain.cli._output.results import Row, check_outputs, check_second_table, deliver
from rankabstain.cli._reading.files import read_rankings, ties_option
from rankabstain.distributions import Mixture, _get_family, _Summary
from rankabstain.orders import PartialOrder
from rankabstain.rankers import ConsensusRanker
from rankabstain.thresholding import threshold


def run(args: Namespace) -> None:
    """Fit the model, and print it or write it as a table."""
    if args.components is None:
        _run_with_one_model(args)
    else:
        _run_with_camps(args)


def _run_with_one_model(args: Namespace) -> None:
    """The command without --components."""
    if args.assignments is not None:
        raise ValueError("--assignments writes each row's camp, so it needs --components.")
    table_format = check_outputs(args)
    ties = ties_option(args)
    if ties.are_outcomes:
        require_ties(args.model, args, instead="--model plackett_luce")
    data = read_rankings(args, args.file, need_features=False)
    with blaming(args.file):
        ranker = ConsensusRanker(args.model, args.distance, ties=ties.value)
        ranker.fit(data.X, data.Y, data.sample_weight)
        # Every row gets the same order, so the first will do.
        order = ranker.predict_order(data.X[:1], args.threshold)[0]
    note(
        "This is how one more ranking is likely to go. Whether a label's lead is established is "
        "the question of 'rankabstain leaderboard'."
    )
    summary = ranker._summary()
    graphs = graph_files(args, "consensus", order)

    if args.out or args.format:
        row = order_fields(order, table_format)
        if ties.are_outcomes:
            row |= tie_fields(order, table_format)
        row |= model_fields(summary, order.labels, table_format)
        deliver(args, table_format, [row], graphs)
        return
    write_files(graphs)
    _print_model(summary, order)
    if has_legible_chains(order):
        print(f"\nAt threshold {args.threshold}: {order}")
    else:
        # The order would print as the positions that the table already has.
        print(f"\nAt threshold {args.threshold}: {count_of_pairs(order)}. {ABOUT_OVERLAP}")
    if ties.are_outcomes:
        open_pairs = tie_fields(order, "csv")
        print(f"Probably equal: {clipped(open_pairs['probably_equal']) or 'none'}")
        print(f"Unsure: {clipped(open_pairs['unsure']) or 'none'}")


def _print_model(summary: _Summary, order: PartialOrder) -> None:
    """Print each label, best first, with its parameter and the positions that it may have."""
    title, column, values, ascending, _ = summary
    best, worst = order.position_ranges().T
    columns = {column: values, "best position": best, "worst position": worst}
    table = pd.DataFrame(columns, order.labels)
    table = table.sort_values(column, ascending=ascending, kind="stable")
    print(title)
    print(table.to_string(float_format="{:.4g}".format))


class _Camp(NamedTuple):
    """One component of a mixture: its number from 1, its share of the rankings, and its model."""

    number: int
    share: float
    model: Any
    summary: _Summary
    order: PartialOrder


def _run_with_camps(args: Namespace) -> None:
    """The command with --components."""
    table_format = check_outputs(args, numbered_after="camp-")
    if args.assignments is not None:
        check_second_table(args.assignments, "--assignments", args)
    if ties_option(args).are_outcomes:
        raise ValueError("--components fits rankings without ties, so it cannot have --ties equal.")
    # Without this, the note on ties would suggest --ties equal.
    args.ties = "unknown"
    data = read_rankings(args, args.file, need_features=False)
    with blaming(args.file):
        mixture = Mixture.fit(
            data.Y,
            data.sample_weight,
            args.components,
            args.model,
            args.seed,
            distance=args.distance,
        )
        files = assignments_file(args, mixture, data)
    if args.components == "auto" and mixture.bic is not None:
        note(f"Of 1 to {len(mixture.bic)} camps, BIC chose {len(mixture.weights)}.")
    if args.assignments is None:
        note("To write each row's camp and its probability, add --assignments FILE.")
    camps = _camps_of(mixture, args)
    for camp in camps:
        files |= graph_files(args, f"camp-{camp.number}", camp.order)

    if args.out or args.format:
        deliver(args, table_format, [_row_of(camp, table_format) for camp in camps], files)
        return
    write_files(files)
    for camp in camps:
        best_first = [quoted(camp.order.labels[j]) for j in camp.model.mode().argsort()]
        print(f"Camp {camp.number}, {camp.share:.1%} ({camp.summary.title})")
        print(f"  Most likely: {' > '.join(best_first)}")
        print(indent(f"At threshold {args.threshold}: {camp.order}\n", "  "))
    print(f"All camps together: {threshold(mixture, args.threshold)}")


def _camps_of(mixture: Mixture, args: Namespace) -> list[_Camp]:
    """The mixture's components, each with its order at --threshold."""
    family = _get_family(args.model, args.distance)
    camps = []
    for k, share in enumerate(mixture.weights.tolist()):
        model = mixture.components[k]
        order = threshold(model, args.threshold)
        camps.append(_Camp(k + 1, share, model, family.summary(model), order))
    return camps


def _row_of(camp: _Camp, table_format: str) -> Row:
    row: Row = {"camp": camp.number, "share": camp.share}
    row |= order_fields(camp.order, table_format)
    row |= model_fields(camp.summary, camp.order.labels, table_format)
    return row
