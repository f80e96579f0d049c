"""A leaderboard's intervals beside its order. Importing this module loads matplotlib.

`table` is the leaderboard's table, with a row for each label, best first. The order is drawn with
the same rows, as a Hasse diagram or as a matrix.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rankabstain._drawing import grid, hasse, matrix
from rankabstain._drawing.order import Order, range_texts
from rankabstain._drawing.picture import is_diagram
from rankabstain._drawing.style import COLORS, Axes
from rankabstain._types import Array

# isort: split
# This comes after `style`, which gives advice if matplotlib is not installed.
from matplotlib.figure import Figure

# The inches for the intervals, for the ranks beside them, and for the titles above and below.
_WIDTH = 3.4
_ROOM_BESIDE = 1.5
_ROOM_FOR_TITLES = 1.1


def draw(
    table: pd.DataFrame, confidence: float, order: Order, kind: str, ax: Any, new_figure: Any = None
) -> Array:
    """Draw on two axes, on the halves of one, or on a new figure. Return the two axes.

    The figure comes from `new_figure`, which is pyplot's function by default.
    """
    plan = None
    if is_diagram(order, kind):
        plan = hasse.layout(order)
    if ax is None:
        ax = _new_axes(order, plan, new_figure)
    elif isinstance(ax, Axes):
        ax.set_axis_off()
        ax = [ax.inset_axes((0, 0, 0.4, 1)), ax.inset_axes((0.6, 0, 0.4, 1))]
    if np.shape(ax) != (2,):
        raise ValueError("ax must be one matplotlib axes, or a sequence of two.")
    left, right = ax
    _draw_intervals(table, confidence, left)

    title = f"Established, all at once, at {100 * confidence:g}%"
    if plan is None:
        matrix.draw_pairs(order, right)
        # Each row lies beside its interval, and so needs no name.
        right.set_yticks([])
        matrix.set_title(right, title)
    else:
        hasse.draw(plan, right)
        right.set_title(f"{title}\n{right.get_title()}", fontsize=9)
    return np.array([left, right])


def figure(table: pd.DataFrame, confidence: float, order: Order, kind: str) -> Figure:
    """A figure of the right size that pyplot does not hold."""
    left, _ = draw(table, confidence, order, kind, None, Figure)
    return left.figure


def _new_axes(order: Order, plan: hasse.Layout | None, new_figure: Any) -> Any:
    """Two axes side by side, with room for the intervals and for the diagram or else the matrix."""
    if new_figure is None:
        from matplotlib import pyplot

        new_figure = pyplot.figure
    names = grid.name_inches(order.labels)
    if plan is None:
        width, height = grid.grid_inches(len(order.labels))
        height += names
    else:
        width, height = plan.inches()
    size = (names + _WIDTH + _ROOM_BESIDE + width, height + _ROOM_FOR_TITLES)
    picture = new_figure(figsize=size, layout="constrained")
    return picture.subplots(1, 2, width_ratios=[_WIDTH, width])


def _draw_intervals(table: pd.DataFrame, confidence: float, ax: Any) -> None:
    """Draw each label's log-worth and interval, with its name and its possible ranks beside it."""
    rows = np.arange(len(table))
    half_widths = ndtri((1 + confidence) / 2) * table.standard_error
    ax.errorbar(table.log_worth, rows, xerr=half_widths, fmt="o", markersize=4, color=COLORS[0])
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.set_xlabel(f"Log-worth, with its own {100 * confidence:g}% interval")
    ax.grid(color="#EEEEEE")
    grid.name_rows(ax, table.index)
    grid.note_rows(ax, range_texts(table[["best_rank", "worst_rank"]].to_numpy()), "Possible ranks")
