"""``rankabstain leaderboard``."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from rankabstain._core.files import write_files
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
    with blaming(args.file):
        board = leaderboard(
            data.Y, data.sample_weight, data.groups, args.confidence, args.ties or "auto"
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
    m = len(board.table)
    units = "rows" if data.groups is None else f"{data.groups.nunique()} groups"
    note(
        f"{board.order.matrix.sum()} of {m * (m - 1) // 2} pairs are ordered. They hold together "
        f"with confidence {args.confidence}, if the {units} are independent."
        + f" Draws count, with Davidson's tie parameter {board.tie:.3g}."
        * (board.tie > 0)
    )


def _kind(path: Path) -> str:
    return path.suffix.lower()[1:]


def _records(board: Leaderboard) -> list[dict[str, object]]:
    """A record for each label, with the labels that it is established to precede."""
    labels, records = board.order.labels, board.table.reset_index().to_dict("records")
    places = np.array([labels.index(record["label"]) for record in records])
    for record, place in zip(records, places, strict=True):
        record["better_than"] = [labels[j] for j in places[board.order.matrix[place, places]]]
    return records
