"""``rankabstain leaderboard``: which labels are better, and what of that is established."""

from argparse import Namespace

from rankabstain._data.matches import Matches
from rankabstain._runtime.files import write_files
from rankabstain.cli._output import board_text
from rankabstain.cli._output.board_page import page_bytes
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._output.pictures import graph_files, image_bytes
from rankabstain.cli._output.results import (
    check_outputs,
    deliver,
    deliver_bytes,
    ending_of,
)
from rankabstain.cli._reading.files import read_rankings
from rankabstain.cli._reading.flags import as_flags
from rankabstain.cli._reading.games import are_counted
from rankabstain.io import RankingData
from rankabstain.leaderboards import Leaderboard, _first_sides_share, leaderboard


def run(args: Namespace) -> None:
    """Print the leaderboard, or write it as a table or a page, and say what it claims."""
    table_format = check_outputs(args)
    data = read_rankings(args, args.file, need_features=False, draws_count=True)
    with blaming(args.file), as_flags(["weights", "advantage", "by"]):
        whole = _fit(args, data)
        board = _without_thin_labels(whole, args.min_comparisons)
    claims = board_text.claims_of(board, data, args.sequential)
    claims += _of_hidden_labels(whole, board, args.min_comparisons)
    side_bias = _of_side_bias(whole, data)
    about_effects = board_text.about_effects(board, data)

    files = graph_files(args, "leaderboard", board.order)
    if args.plot:
        from rankabstain._drawing.intervals import figure

        picture = figure(board.table, board.confidence, board.order, args.graph_kind)
        files[args.plot] = image_bytes(picture, ending_of(args.plot))
    if table_format == "html":
        page = page_bytes(board, args.file.stem, claims + side_bias, about_effects)
        deliver_bytes(args, page, files)
    elif args.out or args.format:
        deliver(args, table_format, board_text.rows_of(board, args.by is not None), files)
    else:
        write_files(files)
        print(board_text.board_text(board))

    if len(board.effects):
        if args.out or args.format:
            note(board_text.effects_text(board))
        note(about_effects)
    if data.sample_weight is not None and not board._sampled and not are_counted(data):
        claims.append("Weights count repeats; for a survey's weights, use --weights sampling.")
    if args.by is not None:
        claims.append(f"Segments: {len(board.segments)}. Reversed pairs: {len(board.reversals)}.")
    note(" ".join(claims))
    if side_bias:
        note(f"{side_bias[0]} To take that out, use --advantage.")


def _fit(args: Namespace, data: RankingData) -> Leaderboard:
    return leaderboard(
        data.Y,
        data.sample_weight,
        data.groups,
        args.confidence,
        args.ties or "auto",
        weights=args.weights,
        # With --neutral, the reader has made the advantage one of the covariates.
        advantage=args.advantage and args.neutral is None,
        covariates=data._covariates,
        by=data._segments,
        sequential=args.sequential,
    )


def _without_thin_labels(board: Leaderboard, least: int | None) -> Leaderboard:
    if least is None:
        return board
    most = board.table.comparisons.max()
    if most < least:
        raise ValueError(f"--min-comparisons {least} would hide every label; the most is {most}.")
    return board._only_labels_with(least)


def _of_hidden_labels(whole: Leaderboard, shown: Leaderboard, least: int | None) -> list[str]:
    """What --min-comparisons has done."""
    if least is None:
        return []
    hidden = len(whole.table) - len(shown.table)
    count = f"{hidden} of {len(whole.table)} labels are hidden"
    sentences = [f"{count}, for having fewer than {least} comparisons."]
    if whole.segments:
        sentences.append("Each segment hides those that have fewer in it.")
        if len(shown.segments) < len(whole.segments):
            gone = len(whole.segments) - len(shown.segments)
            sentences.append(f"That leaves nothing of {gone} of {len(whole.segments)} segments.")
    return [*sentences, "Their results still count, but ranks are among the labels shown."]


def _of_side_bias(board: Leaderboard, data: RankingData) -> list[str]:
    """A sentence if one side wins far more often than the board explains."""
    if not isinstance(data.Y, Matches) or "advantage" in board.effects.index:
        return []
    shares = _first_sides_share(board, data.Y, data.sample_weight, data._covariates)
    if shares is None:
        return []
    won, expected = shares
    return [
        f"The first side won {won:.0%} of the decided matches, where the strengths explain "
        f"{expected:.0%}."
    ]
