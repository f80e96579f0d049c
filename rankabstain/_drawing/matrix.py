"""An order as a matrix of its pairs, best label first. Importing this module loads matplotlib.

Unlike ranges of positions alone, the matrix shows of every pair whether it is asserted.
"""

import numpy as np

from rankabstain._drawing import grid
from rankabstain._drawing.order import Order, best_first, count_of_pairs, range_texts
from rankabstain._drawing.style import COLORS, Axes

# isort: split
# These come after `style`, which gives advice if matplotlib is not installed.
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch

# The colours of the values -1, 0 and 1. They also differ in greyscale.
_MEANINGS = {"row is worse": "#F2C48D", "open": "white", "row is better": COLORS[0]}
# With more labels, lines between the cells would hide them.
_MOST_WITH_LINES = 60
# The inches beside the cells for the ranges, and above them for the title and the legend.
_ROOM_BESIDE = 1.5
_ROOM_ABOVE = 1.1


def inches(order: Order) -> tuple[float, float]:
    """The width and the height of a figure for the matrix with all its texts."""
    width, height = grid.grid_inches(len(order.labels))
    names = grid.name_inches(order.labels)
    return width + names + _ROOM_BESIDE, height + names + _ROOM_ABOVE


def draw(order: Order, ax: Axes) -> None:
    """Draw the matrix, with each row's name at its left and its possible positions at its right."""
    sequence = best_first(order)
    draw_pairs(order, ax)
    grid.name_rows(ax, [order.labels[j] for j in sequence])
    grid.note_rows(ax, range_texts(order.position_ranges()[sequence]), "Possible positions")
    set_title(ax, count_of_pairs(order))


def draw_pairs(order: Order, ax: Axes) -> None:
    """Draw the cells, the names of their columns, and the legend."""
    m = len(order.labels)
    sequence = best_first(order)
    precedes = order.matrix[np.ix_(sequence, sequence)].astype(np.int8)
    # Where many cells share a pixel, it gets a colour between theirs.
    shades = LinearSegmentedColormap.from_list("pairs", list(_MEANINGS.values()), N=255)
    grid.draw_cells(precedes - precedes.T, ax, cmap=shades, vmin=-1, vmax=1)
    # A label meets itself on the diagonal, which is no open pair.
    ax.axline((0, 0), slope=1, color="#555555", linewidth=0.8)
    if m <= _MOST_WITH_LINES:
        borders = np.arange(m - 1) + 0.5
        ax.hlines(borders, -0.5, m - 0.5, color="#DDDDDD", linewidth=0.5)
        ax.vlines(borders, -0.5, m - 0.5, color="#DDDDDD", linewidth=0.5)
    grid.name_columns(ax, [order.labels[j] for j in sequence])

    keys = []
    for meaning, color in reversed(_MEANINGS.items()):
        keys.append(Patch(facecolor=color, edgecolor="#777777", linewidth=0.5, label=meaning))
    ax.legend(
        handles=keys,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=len(keys),
        fontsize=8,
        frameon=False,
        borderaxespad=0,
        columnspacing=1,
        handlelength=1,
    )


def set_title(ax: Axes, title: str) -> None:
    """Write a title above the legend."""
    ax.set_title(title, fontsize=10, pad=20)
