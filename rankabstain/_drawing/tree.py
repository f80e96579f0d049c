"""A preference tree, from its root on the left to a row of bars for each leaf on the right.

Everything is laid out in inches, with y running down. Importing this module loads matplotlib.
"""

import textwrap
from typing import Any, NamedTuple

import numpy as np

from rankabstain._drawing.style import COLORS, Axes, axes
from rankabstain._types import Array

# isort: split
# These come after `style`, which gives advice if matplotlib is not installed.
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

_FONT_SIZE = 9
# The height of a leaf's row, and that of its highest possible bar.
_ROW = 0.85
_BAR = 0.55
# The width of the column with each leaf's number and size.
_CAPTION = 1.15
# The room for the p-value, which stands to the left of a node.
_P_VALUE = 0.65
# The room for a label's bars: as much as its name takes if the labels are few, within these bounds.
_NARROWEST = 0.3
_WIDEST = 0.9
_ALL_BARS = 7.0
_MARGIN = 0.1
# A condition is wrapped to lines of this many characters, and cut after so many lines.
_LINE = 30
_MOST_LINES = 3
_LONGEST_NAME = 40
# Of more labels, those are shown that reach the greatest worth in some leaf.
_MOST_LABELS = 40
# A larger figure could not be saved as an image, so it is scaled down.
_MOST_INCHES = 60.0
_GREY = "#666666"


class Picture(NamedTuple):
    """What is drawn. Each node is followed by its first side, and then by its second.

    Attributes
    ----------
    parents, conditions : lists with an entry for each node
        Its parent, and what sets it apart there.
    p_values : dict
        By the number of each node that is cut.
    sizes : list with a text for each leaf
    labels : list of m texts
    worths : ndarray of shape (leaves, m)
        NaN where a leaf does not know a label.
    """

    parents: list[int]
    conditions: list[str]
    p_values: dict[int, float]
    sizes: list[str]
    labels: list[str]
    worths: Array

    def draw(self, ax: Axes | None) -> Axes:
        """Draw on these axes, or on a new pyplot figure."""
        layout = _Layout(self)
        return layout.draw(axes(ax, layout.inches()))

    def figure(self) -> Figure:
        """A figure of the right size that pyplot does not hold."""
        layout = _Layout(self)
        figure = Figure(layout.inches(), layout="constrained")
        layout.draw(figure.subplots())
        return figure


class _Layout:
    """Where each part of the picture goes."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.leaves = [k for k in range(len(picture.parents)) if k not in picture.p_values]
        self.conditions = [_wrapped(text) for text in picture.conditions]
        self._place_nodes()

        greatest = np.nan_to_num(picture.worths).max(axis=0)
        self.shown = np.sort(np.argsort(-greatest, kind="stable")[:_MOST_LABELS])
        self.names = [_wrapped(picture.labels[j], _LONGEST_NAME, 1) for j in self.shown]
        longest = max(map(_width, self.names))
        room = min(_WIDEST, _ALL_BARS / len(self.names))
        self.slanted = longest + _MARGIN > room
        self.bars_start = self.x[self.leaves[0]] + _CAPTION
        if self.slanted:
            self.step = max(_NARROWEST, room / 2)
            self.top = -0.71 * longest - 2 * _MARGIN
            overhang = 0.71 * longest
        else:
            self.step = max(longest + _MARGIN, room / 2, _NARROWEST)
            self.top = -3 * _MARGIN
            overhang = 0.0
        self.note = self._note()
        self.right = self.bars_start + self.step * len(self.names) + overhang
        self.right = max(self.right, _width(self.note)) + _MARGIN
        self.bottom = _ROW * len(self.leaves) + 0.55

    def _place_nodes(self) -> None:
        """Put each node right of its parent by the width of its condition, and align the leaves."""
        parents = self.picture.parents
        self.x = np.zeros(len(parents))
        if len(parents) > 1:
            self.x[0] = _P_VALUE
        for k in range(1, len(parents)):
            width = max(_width(self.conditions[k]) + 2 * _MARGIN, _P_VALUE)
            self.x[k] = self.x[parents[k]] + width
        self.x[self.leaves] = self.x.max()
        self.y = np.zeros(len(parents))
        self.y[self.leaves] = _ROW * (np.arange(len(self.leaves)) + 0.7)
        # Children come after their parent, so going backward finds them finished.
        for k in range(len(parents) - 1, 0, -1):
            self.y[parents[k]] += self.y[k] / 2

    def _note(self) -> str:
        lines = ["Bars are worths: each label's chance of coming first, in %."]
        if len(self.shown) < len(self.picture.labels):
            lines[0] += f" The best {len(self.shown)} of {len(self.picture.labels)} are shown."
        if np.isnan(self.picture.worths).any():
            lines[0] += " A ? marks too few answers."
        if len(self.leaves) > 1:
            lines.append("The same rows chose the segments, so their differences are optimistic.")
        return "\n".join(lines)

    def inches(self) -> tuple[float, float]:
        """The size of a figure that has room for it all."""
        size = np.array([self.right, self.bottom - self.top]) + _MARGIN
        width, height = size * min(1, _MOST_INCHES / size.max())
        return width, height

    def draw(self, ax: Axes) -> Axes:
        """Draw the picture, with smaller text if the axes are smaller than it needs."""
        ax.set_axis_off()
        ax.set_xlim(0, self.right)
        ax.set_ylim(self.bottom, self.top)
        figure: Any = ax.get_figure(root=True)
        if figure.get_layout_engine() is not None:
            # The axes get their true size only when the figure is laid out.
            figure.draw_without_rendering()
        width, height = ax.bbox.size / figure.dpi
        self._scale = min(1, width / self.right, height / (self.bottom - self.top))
        self._ax = ax
        self._draw_branches()
        self._draw_names()
        for place, k in enumerate(self.leaves):
            self._draw_leaf(place, k)
        self._write(_MARGIN, self.bottom - _MARGIN / 2, self.note, 8, color=_GREY, va="bottom")
        return ax

    def _write(self, x: float, y: float, text: str, size: float = _FONT_SIZE, **style: Any) -> None:
        self._ax.text(
            x, y, text, fontsize=size * self._scale, parse_math=False, in_layout=False, **style
        )

    def _draw_branches(self) -> None:
        x = self.x
        y = self.y
        for k, parent in enumerate(self.picture.parents[1:], 1):
            corners = [x[parent], x[parent], x[k]], [y[parent], y[k], y[k]]
            self._ax.plot(*corners, color="#999999", linewidth=1)
            self._write(x[parent] + _MARGIN, y[k] - 0.03, self.conditions[k], va="bottom")
        for k, p_value in self.picture.p_values.items():
            self._ax.plot(x[k], y[k], "o", color=_GREY, markersize=4 * self._scale)
            text = f"p = {p_value:.3f}"
            if p_value < 0.001:
                text = "p < 0.001"
            self._write(x[k] - 0.06, y[k] + 0.04, text, 7, color=_GREY, ha="right", va="top")

    def _centres(self) -> Array:
        return self.bars_start + self.step * (np.arange(len(self.names)) + 0.5)

    def _draw_names(self) -> None:
        style: dict[str, Any] = {"ha": "center"}
        if self.slanted:
            style = {"rotation": 45, "rotation_mode": "anchor"}
        for x, name in zip(self._centres(), self.names, strict=True):
            self._write(x, -_MARGIN / 2, name, **style)
        bottom = _ROW * len(self.leaves)
        self._ax.vlines(self._centres(), 0, bottom, color="#F0F0F0", linewidth=1, zorder=0)

    def _draw_leaf(self, place: int, k: int) -> None:
        left = self.x[k] + _MARGIN
        self._write(left, self.y[k] - 0.02, f"Segment {place + 1}", weight="bold", va="bottom")
        self._write(left, self.y[k] + 0.02, self.picture.sizes[place], 8, color=_GREY, va="top")

        worths = self.picture.worths[place, self.shown]
        known = np.nan_to_num(worths)
        heights = _BAR * known / max(np.nan_to_num(self.picture.worths).max(), 1e-9)
        base = _ROW * (place + 1) - _MARGIN / 2
        colors = np.where(known == known.max(), COLORS[1], COLORS[0])
        self._ax.bar(self._centres(), -heights, 0.7 * self.step, base, color=colors)
        end = self.bars_start + self.step * len(self.names)
        self._ax.hlines(base, self.bars_start, end, color="#BBBBBB", linewidth=0.8)
        for x, worth, height in zip(self._centres(), worths, heights, strict=True):
            text = "?" if np.isnan(worth) else f"{100 * worth:.0f}"
            self._write(x, base - height - 0.01, text, 7, ha="center", va="bottom")


def _wrapped(text: str, width: int = _LINE, most_lines: int = _MOST_LINES) -> str:
    """The text in short lines. If they are too many its middle goes, since its end tells most."""
    text = " ".join(text.split())
    lines = textwrap.wrap(text, width)
    length = width * most_lines
    while len(lines) > most_lines:
        length -= 2
        lines = textwrap.wrap(f"{text[: length // 2]}…{text[-length // 2 :]}", width)
    return "\n".join(lines)


def _width(text: str) -> float:
    """The inches that the longest line takes."""
    font = FontProperties(size=_FONT_SIZE)
    sizes = [
        text_to_path.get_text_width_height_descent(line, font, ismath=False)
        for line in text.split("\n")
    ]
    return max(width for width, _, _ in sizes) / 72
