"""A leaderboard's intervals beside its Hasse diagram. Importing this module loads matplotlib."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rankabstain._drawing import hasse
from rankabstain._drawing.style import COLORS, Axes
from rankabstain._types import Array, Labels

# isort: split
from matplotlib.figure import Figure

_INCHES_PER_LABEL, _WIDTH, _TALLEST = 0.24, 5.5, 60.0
_LONGEST_NAME = 40


def _new_axes(make_figure: Any, covers: Array, labels: Labels) -> Any:
    width, height = hasse.inches(covers, labels)
    height = min(max(height, 1.4 + _INCHES_PER_LABEL * len(labels)), _TALLEST)
    picture = make_figure(figsize=(_WIDTH + width, height), layout="constrained")
    return picture.subplots(1, 2, width_ratios=[_WIDTH * 0.7, width])


def draw(table: pd.DataFrame, confidence: float, covers: Array, labels: Labels, ax: Any) -> Array:
    """Draw on two axes, on the halves of one, or on a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = _new_axes(pyplot.figure, covers, labels)
    elif isinstance(ax, Axes):
        ax.set_axis_off()
        ax = [ax.inset_axes((0, 0, 0.42, 1)), ax.inset_axes((0.55, 0, 0.45, 1))]
    if np.shape(ax) != (2,):
        raise ValueError("ax must be one matplotlib axes, or a sequence of two.")
    left, right = ax
    places, reach = np.arange(len(table)), ndtri((1 + confidence) / 2) * table.standard_error
    left.errorbar(table.log_worth, places, xerr=reach, fmt="o", markersize=4, color=COLORS[0])
    size = min(9.0, 50 * left.get_position().height * left.figure.get_figheight() / len(table))
    names = [
        n if len(n) <= _LONGEST_NAME else n[: _LONGEST_NAME - 1] + "…"
        for n in map(str, table.index)
    ]
    left.set_yticks(places, names, parse_math=False, fontsize=size)
    left.set_ylim(len(table) - 0.5, -0.5)
    left.set_xlabel(f"Log-worth, with its own {100 * confidence:g}% interval")
    left.grid(axis="y", color="#EEEEEE")
    ranges = zip(table.best_rank, table.worst_rank, strict=True)
    ranks = left.secondary_yaxis("right")
    ranks.set_yticks(
        places, [f"{a}" if a == b else f"{a} to {b}" for a, b in ranges], fontsize=size
    )
    ranks.set_ylabel("Possible ranks")
    hasse.draw(covers, labels, right)
    right.set_title(f"Established, all at once, at {100 * confidence:g}%", fontsize=10)
    return np.array([left, right])


def figure(table: pd.DataFrame, confidence: float, covers: Array, labels: Labels) -> Figure:
    """A figure of the right size that pyplot does not hold."""
    return draw(table, confidence, covers, labels, _new_axes(Figure, covers, labels))[0].figure
