"""What the commands make of --wins, whose rows each stand for many games."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from rankabstain._data.matches import Chances
from rankabstain._data.tables import take_rows
from rankabstain._types import Array
from rankabstain.cli._output.console import note
from rankabstain.io import RankingData

# This many games measure an error rate to within a percentage point.
_MOST_GAMES = 20_000


def are_counted(data: RankingData) -> bool:
    """Whether the weights are numbers of games, or chances in their place."""
    return data._layout.get("name") == "wins"


def check_command(args: Namespace, data: RankingData) -> None:
    """Refuse what a table of wins cannot answer."""
    if not are_counted(data):
        return
    weighs_evidence = args.command in ("leaderboard", "segments", "evaluate", "audit")
    if isinstance(data.Y, Chances) and (weighs_evidence or getattr(args, "max_error", None)):
        raise ValueError(
            "its numbers are chances, which do not say how many games were played, and so cannot "
            "show what is established. Give counts of wins, or use 'rankabstain consensus'."
        )
    if getattr(args, "weights", None) == "sampling":
        raise ValueError("--weights sampling does not apply to --wins, whose numbers are counts.")
    if getattr(args, "advantage", False) and not data._layout["columns"]:
        raise ValueError("--advantage needs to know which side came first, and a matrix has none.")


def whole_games(data: RankingData) -> Array:
    """(n,): each row's number of games, for a command that deals them out one by one."""
    weights = np.asarray(data.sample_weight)
    counts = np.floor(weights).astype(np.int64)
    if (counts != weights).any():
        note("Half a win stands for a draw, and is left out here.")
    if not counts.any():
        raise ValueError("it has no whole game.")
    return counts


def single_games(data: RankingData, seed: int) -> RankingData:
    """A row for each game, or for a random sample if they are many.

    The guarantees and the audit count each row once, whatever its weight. They would take 99 wins
    and 1 loss for an even score.
    """
    ends = whole_games(data).cumsum()
    total = int(ends[-1])
    games = np.random.default_rng(seed).choice(total, min(total, _MOST_GAMES), replace=False)
    if total > _MOST_GAMES:
        note(f"Of the {total:,} games, a random {_MOST_GAMES:,} are used.")
    rows = ends.searchsorted(np.sort(games), side="right")
    # With groups, no row is taken for a copy of another. So each game is a group by default.
    groups = take_rows(data.groups, rows)
    if groups is None:
        groups = np.arange(len(rows))
    return replace(
        data,
        X=take_rows(data.X, rows),
        Y=data.Y[rows],
        sample_weight=None,
        ids=take_rows(data.ids, rows),
        groups=groups,
        _file_rows=take_rows(data._file_rows, rows),
    )
