"""``rankabstain leaderboard``: which labels are better, and what of that is established."""

import math
from argparse import Namespace

import numpy as np

from rankabstain._runtime.files import write_files
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._output.pictures import PICTURES, graph_files, image_bytes, require_pictures
from rankabstain.cli._output.results import (
    Row,
    check_destinations,
    check_outputs,
    deliver,
    ending_of,
)
from rankabstain.cli._reading.files import read_rankings
from rankabstain.cli._reading.flags import as_flags
from rankabstain.io import RankingData
from rankabstain.leaderboards import Leaderboard, leaderboard

# An order that takes more characters than this is easier to read from the ranks.
_LONGEST_ORDER = 600


def run(args: Namespace) -> None:
    """Print the leaderboard or write it as a table, and say what it claims."""
    table_format = check_outputs(args)
    if args.plot:
        _check_plot(args)
    data = read_rankings(args, args.file, need_features=False, draws_count=True)
    with blaming(args.file), as_flags(["weights"]):
        board = leaderboard(
            data.Y,
            data.sample_weight,
            data.groups,
            args.confidence,
            args.ties or "auto",
            weights=args.weights,
        )

    files = graph_files(args, "leaderboard", board.order)
    if args.plot:
        from rankabstain._drawing.intervals import figure

        files[args.plot] = image_bytes(figure(*board._picture()), ending_of(args.plot))
    if args.out or args.format:
        deliver(args, table_format, _rows_of(board), files)
    else:
        write_files(files)
        _print_board(board)
    note(_claim_of(board, data))


def _check_plot(args: Namespace) -> None:
    """Fail before the work if the picture of --plot could not be written."""
    if ending_of(args.plot) not in PICTURES:
        raise ValueError(f"{args.plot}: --plot must end in .png, .svg or .pdf.")
    check_destinations([args.plot], args)
    require_pictures()


def _print_board(board: Leaderboard) -> None:
    """Print the table, and the established order if that is short enough to read."""
    print(board.table.rename_axis(None).to_string(float_format="{:.3f}".format))
    established = str(board.order)
    if len(established) > _LONGEST_ORDER:
        return
    if not board.order.matrix.any():
        established = "nothing"
    print(f"\nEstablished: {established}")


def _rows_of(board: Leaderboard) -> list[Row]:
    """A row for each label, with the labels that it is established to precede."""
    labels = board.order.labels
    rows = board.table.reset_index().to_dict("records")
    # The table lists the labels best first, and the order's matrix has them as the file does.
    best_first = np.array([labels.index(row["label"]) for row in rows])
    for row, position in zip(rows, best_first, strict=True):
        is_worse = board.order.matrix[position, best_first]
        row["better_than"] = [labels[j] for j in best_first[is_worse]]
    return rows


def _claim_of(board: Leaderboard, data: RankingData) -> str:
    """What the order claims, and what it assumes."""
    pairs = math.comb(len(board.table), 2)
    units = "rows"
    if data.groups is not None:
        units = f"{data.groups.nunique()} groups"
    sentences = [
        f"{board.order.matrix.sum()} of {pairs} pairs are ordered.",
        f"They hold together with confidence {board.confidence}, if the {units} are independent.",
    ]
    if board.tie > 0:
        sentences.append(f"Draws count, with Davidson's tie parameter {board.tie:.3g}.")
    if board._sampled:
        sentences.append("Each row is one observation, whatever its weight.")
    elif data.sample_weight is not None:
        sentences.append("Weights count repeats; for a survey's weights, use --weights sampling.")
    return " ".join(sentences)
