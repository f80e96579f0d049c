"""A leaderboard's intervals beside its Hasse diagram. Importing this module loads matplotlib.

`table` is the leaderboard's table, with a row for each label, best first. `covers` are the edges of
the diagram, as a boolean (m, m) array in the order of `labels`.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rankabstain._drawing import hasse
from rankabstain._drawing.style import COLORS, Axes
from rankabstain._types import Array, Labels

# isort: split
# This comes after `style`, which gives advice if matplotlib is not installed.
from matplotlib.figure import Figure

# The height of a row of the table, which leaves room for one line of text.
_INCHES_PER_LABEL = 0.24
# The inches for the intervals, together with the names and the ranks beside them.
_WIDTH = 5.5
# A figure of more inches would be too large to save as an image.
_TALLEST = 60.0
# Longer names are cut, since they would leave no room for the intervals.
_LONGEST_NAME = 40


def draw(table: pd.DataFrame, confidence: float, covers: Array, labels: Labels, ax: Any) -> Array:
    """Draw on two axes, on the halves of one, or on a new pyplot figure. Return the two axes."""
    if ax is None:
        from matplotlib import pyplot

        ax = _new_axes(pyplot.figure, covers, labels)
    elif isinstance(ax, Axes):
        ax.set_axis_off()
        ax = [ax.inset_axes((0, 0, 0.42, 1)), ax.inset_axes((0.55, 0, 0.45, 1))]
    if np.shape(ax) != (2,):
        raise ValueError("ax must be one matplotlib axes, or a sequence of two.")
    left, right = ax
    _draw_intervals(table, confidence, left)
    hasse.draw(covers, labels, right)
    right.set_title(f"Established, all at once, at {100 * confidence:g}%", fontsize=10)
    return np.array([left, right])


def figure(table: pd.DataFrame, confidence: float, covers: Array, labels: Labels) -> Figure:
    """A figure of the right size that pyplot does not hold."""
    left, _ = draw(table, confidence, covers, labels, _new_axes(Figure, covers, labels))
    return left.figure


def _new_axes(make_figure: Any, covers: Array, labels: Labels) -> Any:
    """Two axes side by side, on a figure from `make_figure` that has room for both pictures."""
    diagram_width, diagram_height = hasse.layout(covers, labels).inches()
    table_height = 1.4 + _INCHES_PER_LABEL * len(labels)
    height = min(max(diagram_height, table_height), _TALLEST)
    picture = make_figure(figsize=(_WIDTH + diagram_width, height), layout="constrained")
    return picture.subplots(1, 2, width_ratios=[_WIDTH * 0.7, diagram_width])


def _draw_intervals(table: pd.DataFrame, confidence: float, ax: Any) -> None:
    """Draw each label's log-worth and interval, with its name and its possible ranks beside it."""
    rows = np.arange(len(table))
    half_widths = ndtri((1 + confidence) / 2) * table.standard_error
    ax.errorbar(table.log_worth, rows, xerr=half_widths, fmt="o", markersize=4, color=COLORS[0])

    # Where rows are crowded, the text shrinks to about 70% of a row, at 72 points to the inch.
    font_size = min(9.0, 50 * ax.get_position().height * ax.figure.get_figheight() / len(table))
    names = [_shortened(str(name)) for name in table.index]
    ax.set_yticks(rows, names, parse_math=False, fontsize=font_size)
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.set_xlabel(f"Log-worth, with its own {100 * confidence:g}% interval")
    ax.grid(axis="y", color="#EEEEEE")

    rank_ranges = list(map(_rank_range, table.best_rank, table.worst_rank))
    rank_axis = ax.secondary_yaxis("right")
    rank_axis.set_yticks(rows, rank_ranges, fontsize=font_size)
    rank_axis.set_ylabel("Possible ranks")


def _shortened(name: str) -> str:
    """The name, or its start and an ellipsis if it is too long."""
    if len(name) <= _LONGEST_NAME:
        return name
    return name[: _LONGEST_NAME - 1] + "…"


def _rank_range(best: int, worst: int) -> str:
    """A text such as "2 to 4", or just "2"."""
    if best == worst:
        return f"{best}"
    return f"{best} to {worst}"
