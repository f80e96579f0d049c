"""The size and the names of any picture with a row for each label. This loads matplotlib.

Up to a few hundred labels, a new figure grows until every row has its name. Beyond that, or on
axes that are too small, only some rows are named. So time and memory stay bounded.
"""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from rankabstain._drawing.style import POINTS_PER_INCH
from rankabstain._types import Array

# A row or a column gets the first of these inches if there is room, and otherwise the second.
_ROOMY_CELL = 0.24
_TIGHT_CELL = 0.15
# The inches of a grid's side. Only its height may exceed the largest, since pages scroll down.
_SMALLEST_SIDE = 2.6
_LARGEST_SIDE = 8.0
# With more rows a picture is an overview: nobody would look for a name in it.
_MOST_NAMED_ROWS = 250
# Names are written in a size between these, in points, and their lines lie this many sizes apart.
_SMALLEST_FONT = 6.0
_LARGEST_FONT = 9.0
_LINE_SPACING = 1.1
# Long names would leave no room for the picture. They are cut to the first of these lengths at
# which they still differ.
_NAME_LENGTHS = (40, 70, 100)
_INCHES_PER_CHARACTER = 0.07
# The width of a colour bar.
_BAR_POINTS = 10


def short_names(labels: Iterable[Hashable]) -> list[str]:
    """Each name on one line, and not too long."""
    names = [" ".join(str(label).split()) for label in labels]
    for length in _NAME_LENGTHS:
        shortened = [_cut(name, length) for name in names]
        if len(set(shortened)) == len(set(names)):
            break
    return shortened


def _cut(name: str, length: int) -> str:
    """A long name loses its middle, since names often differ at the end."""
    if len(name) <= length:
        return name
    half = length // 2
    return f"{name[:half]}…{name[1 - half :]}"


def grid_inches(m: int) -> tuple[float, float]:
    """The width and the height for (m, m) cells, without their names."""
    side = min(max(_ROOMY_CELL * m, _SMALLEST_SIDE), _LARGEST_SIDE)
    if m > _MOST_NAMED_ROWS:
        return side, side
    return side, max(side, _TIGHT_CELL * m)


def name_inches(labels: Iterable[Hashable]) -> float:
    """The room that the longest of the names takes."""
    return _INCHES_PER_CHARACTER * max(map(len, short_names(labels)))


def draw_cells(values: Array, ax: Any, **colors: Any) -> Any:
    """Draw (m, m) values with matplotlib's options for their colours, and return the image."""
    # To colour all cells first, and then shrink them to pixels, would take far more memory.
    return ax.imshow(values, aspect="auto", interpolation_stage="data", **colors)


def add_color_bar(image: Any, ax: Any, **options: Any) -> None:
    """Add a colour bar beside one or several axes, which stays slim however tall they are."""
    _, height = _points(image.axes)
    image.axes.figure.colorbar(image, ax=ax, aspect=max(20, height / _BAR_POINTS), **options)


def name_rows(ax: Any, labels: Iterable[Hashable]) -> None:
    """Write the names at the rows 0..m-1, as far as they fit."""
    _name_ticks(ax.yaxis, labels, _points(ax)[1])


def name_columns(ax: Any, labels: Iterable[Hashable]) -> None:
    """Write the names at the columns 0..m-1, as far as they fit."""
    names = short_names(labels)
    width, _ = _points(ax)
    # Only very short names fit under a wide column without being turned.
    rotation = 90
    if max(map(len, names)) <= 2 and width / len(names) > 1.5 * _LARGEST_FONT:
        rotation = 0
    _name_ticks(ax.xaxis, names, width, rotation=rotation)


def note_rows(ax: Any, notes: list[str], title: str) -> None:
    """Write a note at the right of each row that has a name at its left."""
    rows = ax.get_yticks().astype(int)
    font_size = ax.get_yticklabels()[0].get_fontsize()
    right = ax.secondary_yaxis("right")
    right.set_yticks(rows, [notes[row] for row in rows], fontsize=font_size)
    right.set_ylabel(title)


def _points(ax: Any) -> Array:
    """The width and the height of the axes."""
    return np.array(ax.bbox.size) / ax.figure.dpi * POINTS_PER_INCH


def _name_ticks(axis: Any, labels: Iterable[Hashable], points: float, **look: Any) -> None:
    """Name every tick of an axis of this length or, if the names would collide, every k-th."""
    names = short_names(labels)
    fitting_font = points / len(names) / _LINE_SPACING
    step = 1
    if fitting_font < _SMALLEST_FONT:
        step = math.ceil(_LARGEST_FONT / fitting_font)
        axis.set_label_text(f"One label in {step} is named")
    font_size = min(step * fitting_font, _LARGEST_FONT)
    # Dollar signs in a name are no formula.
    ticks = range(0, len(names), step)
    axis.set_ticks(ticks, names[::step], fontsize=font_size, parse_math=False, **look)
