"""``rankabstain segments``: who prefers what, as a small tree of rules."""

from argparse import Namespace
from pathlib import Path

import pandas as pd
from sklearn.base import clone

from rankabstain._runtime.files import write_files
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._output.pictures import image_bytes
from rankabstain.cli._output.results import (
    Row,
    check_outputs,
    deliver,
    ending_of,
    row_ids,
)
from rankabstain.cli._reading.files import read_rankings, ties_option
from rankabstain.cli._reading.flags import as_flags
from rankabstain.evaluation import Evaluation, cross_validate
from rankabstain.io import RankingData
from rankabstain.rankers import TreeRanker


def run(args: Namespace) -> None:
    """Print the rules and how well they predict, and write the picture and the rows' segments."""
    table_format = check_outputs(args)
    data = read_rankings(args, args.file)
    tree = TreeRanker(
        args.significance,
        args.min_leaf or "auto",
        args.max_depth,
        weights=args.weights,
        ties=ties_option(args).value,
    )
    with blaming(args.file), as_flags(["weights"]):
        tree.fit(data.X, data.Y, data.sample_weight, data.groups)
        if tree.splits_.empty:
            conclusion = _why_one_segment(tree)
        else:
            conclusion = _held_out_check(tree, data, args)

    files: dict[Path, bytes] = {}
    if args.plot:
        files[args.plot] = image_bytes(tree._picture().figure(), ending_of(args.plot))
    if args.out or args.format:
        deliver(args, table_format, _rows_of(tree, data), files)
    else:
        write_files(files)
    text = f"{tree.describe()}\n\n{conclusion}"
    if args.format and not args.out:
        # Standard output holds the table.
        note(text)
    else:
        print(text)
    if not (args.plot or args.out or args.format):
        note("--plot tree.png draws the tree, and --out segments.csv writes each row's segment.")


def _why_one_segment(tree: TreeRanker) -> str:
    """What stopped the first cut."""
    if tree.tests_.empty:
        return (
            "There is one segment. No feature could be tested: the answers are all alike, or no "
            "cut leaves --min-leaf on both sides."
        )
    p_values = tree.tests_["robust_p_value"].loc[0]
    closest = f"{p_values.idxmin()} (p = {p_values.min():.2g})"
    if p_values.min() <= tree.significance:
        return f"There is one segment. No cut of {closest} leaves --min-leaf on both sides."
    return (
        "There is one segment: no feature clearly changes the preferences.\n"
        f"The closest is {closest}. More answers may still show a small difference."
    )


def _held_out_check(tree: TreeRanker, data: RankingData, args: Namespace) -> str:
    """Whether trees that are grown like this one predict other rows better than a single leaf."""
    rankers = {"tree": clone(tree), "constant": clone(tree).set_params(max_depth=0)}
    weights = {"sample_weight": data.sample_weight}
    if tree._counts_repeats:
        # The people whom a row stands for are then divided among the folds.
        if data.sample_weight is not None and not (data.sample_weight % 1).any():
            weights = {"counts": data.sample_weight}
    else:
        # A fold's weights might be whole numbers by chance.
        for ranker in rankers.values():
            ranker.set_params(weights="sampling")
    n_folds = int(min(args.folds, tree._tree.nodes[0].size))
    evaluation = cross_validate(
        data.X,
        data.Y,
        rankers,
        cv=n_folds,
        groups=data.groups,
        baseline=False,
        random_state=args.seed,
        n_jobs=args.jobs,
        **weights,  # type: ignore[arg-type]
    )
    units = "rows" if data.groups is None else "groups"
    table = _comparison(evaluation)
    return "\n".join(
        [
            f"On held-out {units}, in {n_folds} folds that each grow their own tree:",
            table.to_string(float_format="{:.3f}".format),
            _verdict(table),
            "The same rows chose the segments, so their differences are optimistic.",
        ]
    )


def _comparison(evaluation: Evaluation) -> pd.DataFrame:
    """A row for the orders and one for the probabilities. A gain is in the tree's favour."""
    rows = {}
    for measure, sign in [(evaluation._measure, 1), ("brier", -1)]:
        means = evaluation._by_fold(measure).mean()
        test = sign * evaluation.compare(measure=measure).loc["tree"]
        rows[measure] = {
            "tree": means["tree"],
            "one order": means["constant"],
            "gain": test["gain"],
            "95% from": min(test["gain_low"], test["gain_high"]),
            "to": max(test["gain_low"], test["gain_high"]),
        }
    return pd.DataFrame(rows).T


def _verdict(table: pd.DataFrame) -> str:
    has_better_orders, has_better_chances = table["95% from"] > 0
    if has_better_orders:
        return "The tree predicts better than one order for all."
    if has_better_chances:
        return "The tree's probabilities are better than one order's, but not clearly its orders."
    if (table["to"] < 0).any():
        return "The tree predicts worse than one order for all."
    return "There is no clear sign that the tree predicts better than one order for all."


def _rows_of(tree: TreeRanker, data: RankingData) -> list[Row]:
    """For each row its id, any group, and its segment with that one's rule."""
    ids = row_ids(data.X)
    if data.ids is not None:
        ids = data.ids.tolist()
    table = pd.DataFrame({"id": ids})
    if data.groups is not None:
        table["group"] = data.groups.tolist()
    table["segment"] = tree.apply(data.X)
    table["rule"] = table["segment"].map(tree.leaves_["rule"])
    return table.to_dict("records")
