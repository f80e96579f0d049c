"""``rankabstain leaderboard``."""

import math
from argparse import Namespace
from pathlib import Path

import numpy as np

from rankabstain._runtime.files import write_files
from rankabstain.cli._flags import as_flags
from rankabstain.cli._inputs import blaming, note, read_rankings
from rankabstain.cli._outputs import (
    PICTURES,
    check_destinations,
    deliver,
    graph_bytes,
    image_bytes,
    require_pictures,
    table_format,
)
from rankabstain.io import RankingData
from rankabstain.leaderboards import Leaderboard, leaderboard

# An order that takes more characters than this is easier to read from the ranks.
_LONGEST_ORDER = 600


def run(args: Namespace) -> None:
    form = table_format(args)
    if args.plot:
        if _kind(args.plot) not in PICTURES:
            raise ValueError(f"{args.plot}: --plot must end in .png, .svg or .pdf.")
        check_destinations([args.plot], args)
        require_pictures()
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
    files = {
        args.graph_dir / f"leaderboard.{kind}": graph_bytes(board.order, kind)
        for kind in args.graphs
    }
    if args.plot:
        from rankabstain._drawing.intervals import figure

        files[args.plot] = image_bytes(figure(*board._picture()), _kind(args.plot))
    if args.out or args.format:
        deliver(args, form, _records(board), files)
    else:
        write_files(files)
        print(board.table.rename_axis(None).to_string(float_format="{:.3f}".format))
        if len(order := str(board.order)) <= _LONGEST_ORDER:
            print(f"\nEstablished: {order if board.order.matrix.any() else 'nothing'}")
    note(_promise(board, data))


def _promise(board: Leaderboard, data: RankingData) -> str:
    """What the order claims, and what it assumes."""
    pairs = math.comb(len(board.table), 2)
    units = "rows" if data.groups is None else f"{data.groups.nunique()} groups"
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


def _kind(path: Path) -> str:
    return path.suffix.lower()[1:]


def _records(board: Leaderboard) -> list[dict[str, object]]:
    """A record for each label, with the labels that it is established to precede."""
    labels, records = board.order.labels, board.table.reset_index().to_dict("records")
    places = np.array([labels.index(record["label"]) for record in records])
    for record, place in zip(records, places, strict=True):
        record["better_than"] = [labels[j] for j in places[board.order.matrix[place, places]]]
    return records
