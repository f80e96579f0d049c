"""A leaderboard in words: for the console, as rows of a table, and what it claims."""

import numpy as np
import pandas as pd

from rankabstain._drawing.order import count_of_pairs
from rankabstain._drawing.text import ABOUT_OVERLAP, has_legible_chains
from rankabstain.cli._output.results import Row
from rankabstain.io import RankingData
from rankabstain.leaderboards import Leaderboard

_MOST_PRINTED_REVERSALS = 30


def board_text(board: Leaderboard) -> str:
    """All that the console shows: the overall board, each segment's, and the reversals."""
    sections = _sections_of(board)
    for name, segment in board.segments.items():
        sections.append(f"Segment {name}: {count_of_pairs(segment.order)}")
        sections += _sections_of(segment)
    if len(board.reversals):
        table = reversals_table(board)
        text = "Reversals:\n" + table.head(_MOST_PRINTED_REVERSALS).to_string(index=False)
        if len(table) > _MOST_PRINTED_REVERSALS:
            text += f"\nThere are {len(table):,} in all; a page from --out FILE.html lists more."
        sections.append(text)
    return "\n\n".join(sections)


def _sections_of(board: Leaderboard) -> list[str]:
    """The table, the established order if that is short enough to read, and the effects."""
    sections = [board.table.rename_axis(None).to_string(float_format="{:.3f}".format)]
    # Any other order would print as the ranks that the table already has.
    if has_legible_chains(board.order):
        established = str(board.order)
        if not board.order.matrix.any():
            established = "nothing"
        sections.append(f"Established: {established}")
    else:
        sections.append(ABOUT_OVERLAP)
    if len(board.effects):
        sections.append(effects_text(board))
    return sections


def effects_text(board: Leaderboard) -> str:
    """The table of the effects."""
    # An effect is in the covariate's own unit, so it may be tiny.
    return board.effects.rename_axis(None).to_string(float_format="{:#.3g}".format, na_rep="-")


def about_effects(board: Leaderboard, data: RankingData) -> str:
    """How to read the table of the effects, if there is one."""
    if board.effects.empty:
        return ""
    first_side = data._layout["columns"][0]
    text = (
        f"A positive effect favours the first side ({first_side}), by that much log-worth for each "
        "unit. The labels are ranked with the effects taken out."
    )
    if any(":" in name for name in board.effects.index):
        text += " Two sizes A:B stand for (A - B) / (A + B)."
    return text


def reversals_table(board: Leaderboard) -> pd.DataFrame:
    """The reversals as text."""
    rows = []
    for better, worse, overall, holds_in, reversed_in in board.reversals.itertuples(index=False):
        places = list(map(str, holds_in))
        if overall:
            places.insert(0, "all rows")
        rows.append([f"{better} > {worse}", ", ".join(places), ", ".join(map(str, reversed_in))])
    return pd.DataFrame(rows, columns=["pair", "holds in", "is reversed in"])


def rows_of(board: Leaderboard, with_segments: bool) -> list[Row]:
    """A row for each label. Those of the segments follow, and the others have no ``segment``."""
    rows = _label_rows(board)
    if not with_segments:
        return rows
    rows = [row | {"segment": None} for row in rows]
    for name, segment in board.segments.items():
        rows += [row | {"segment": name} for row in _label_rows(segment)]
    return rows


def _label_rows(board: Leaderboard) -> list[Row]:
    """A row for each label, with the labels that it is established to precede."""
    rows = board.table.reset_index().to_dict("records")
    for row, is_worse in zip(rows, board._matrix_of(board.table.index), strict=True):
        row["better_than"] = [rows[j]["label"] for j in np.flatnonzero(is_worse)]
    return rows


def claims_of(board: Leaderboard, data: RankingData, sequential: bool) -> list[str]:
    """What the order claims, and what it assumes, in sentences."""
    subject = "They hold"
    if board.segments:
        subject = "They and those of every segment hold"
    condition = f"if {_units_of(data)} are independent"
    if sequential:
        condition = f"over any number of looks as rows are added, {condition}"
    sentences = [
        f"{count_of_pairs(board.order)}.",
        f"{subject} together with confidence {board.confidence}, {condition}.",
    ]
    if board.tie > 0:
        sentences.append(f"Draws count, with Davidson's tie parameter {board.tie:.3g}.")
    if board._sampled:
        sentences.append("Each row is one observation, whatever its weight.")
    return sentences


def _units_of(data: RankingData) -> str:
    """What has to be independent."""
    if data.groups is None and data._layout.get("name") == "wins":
        return "the games"
    if data.groups is None:
        return "the rows"
    if isinstance(data.groups, pd.Series):
        return f"the {data.groups.nunique()} groups"
    first, second = (f"{name} ({count} groups)" for name, count in data.groups.nunique().items())
    return f"rows that share neither {first} nor {second}"
