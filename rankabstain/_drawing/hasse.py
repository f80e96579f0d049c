"""A layered drawing of a Hasse diagram. Lengths are in points, at the nominal font size."""

import textwrap
from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from rankabstain._drawing.style import COLORS, Axes, axes
from rankabstain._types import Array, Labels

# isort: split
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

_FONT, _GAP, _MARGIN = 10.0, 12.0, 10.0
# A label on its own layer, or the point where its edges pass a lower one.
Node = tuple[int, int]


class Layout(NamedTuple):
    texts: list[str]
    centers: Array
    widths: Array
    height: float
    edges: list[Array]
    alone: Array

    def bounds(self) -> Array:
        """[[left, bottom], [right, top]]."""
        half = np.column_stack([self.widths, np.full(len(self.widths), self.height)]) / 2
        points = np.vstack([self.centers - half, self.centers + half, *self.edges])
        return np.array([points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN])


def _layers(covers: Array, linked: Array, most: int) -> Array:
    """Each label on the highest layer below its parents that is not full."""
    layer, counts = np.full(len(covers), -1), np.zeros(len(covers) + 1, int)
    while (waiting := linked & (layer < 0)).any():
        ready = np.flatnonzero(waiting & ~covers[waiting].any(axis=0))
        for j in sorted(ready, key=lambda j: -covers[j].sum()):
            below = layer[covers[:, j]].max(initial=-1) + 1
            layer[j] = below + np.argmax(counts[below:] < most)
            counts[layer[j]] += 1
    return layer


def _positions(links: set[tuple[Node, Node]], width: dict[Node, float]) -> dict[Node, float]:
    """Pull each node toward its neighbours' mean, as far as the room in its layer allows."""
    rows, above, below = defaultdict(list), defaultdict(list), defaultdict(list)
    for node in sorted(width):
        rows[node[1]].append(node)
    for upper, lower in sorted(links):
        below[upper].append(lower)
        above[lower].append(upper)
    x = dict.fromkeys(width, 0.0)
    for sweep in range(12):
        for depth in sorted(rows, reverse=sweep % 2 == 1):
            sides = (above, below) if sweep >= 5 else (below,) if sweep % 2 else (above,)
            goal = {
                n: np.mean([x[o] for side in sides for o in side[n]] or [x[n]]) for n in rows[depth]
            }
            row = sorted(rows[depth], key=lambda n: (round(goal[n], 3), x[n]))
            room = np.array([width[n] + _GAP for n in row])
            packed = room.cumsum() - room / 2
            x.update(
                zip(
                    row,
                    isotonic_regression([goal[n] for n in row] - packed).x + packed,
                    strict=True,
                )
            )
    return x


def layout(covers: Array, labels: Labels) -> Layout:
    """Edges slant only between layers, and pass a layer in a lane that holds no box."""
    m, font = len(labels), FontProperties(size=_FONT)
    most = max(6, int(np.sqrt(m)) + 2)
    linked = np.asarray((covers | covers.T).any(axis=0))
    layer = _layers(covers, linked, most)
    depth = layer.max() + 1
    texts = [textwrap.fill(str(label), 30 if depth > 7 else 18) or " " for label in labels]
    lines = [text.split("\n") for text in texts]
    widths = np.array(
        [
            max(text_to_path.get_text_width_height_descent(s, font, False)[0] for s in own)
            for own in lines
        ]
    )
    widths, height = np.maximum(1.06 * widths + 12, 24), 1.25 * _FONT * max(map(len, lines)) + 8
    paths = [
        [*((i, t) for t in range(layer[i], layer[j])), (j, layer[j])]
        for i, j in np.argwhere(covers)
    ]
    width = {(i, t): widths[i] if t == layer[i] else 0.0 for path in paths for i, t in path}
    x = _positions({link for path in paths for link in pairwise(path)}, width)
    reach = max((abs(x[a] - x[b]) for path in paths for a, b in pairwise(path)), default=0)
    pitch = height + np.clip(reach / 6, 18, 60)
    edges = [
        np.array(
            [(x[n], -n[1] * pitch + side * height / 2) for n in path for side in (1, -1)][1:-1]
        )
        for path in paths
    ]
    centers = np.array([(x.get((j, layer[j]), 0.0), -layer[j] * pitch) for j in range(m)])
    # Labels without any comparison stand aside, where their height suggests no rank.
    alone = np.flatnonzero(~linked)
    if len(alone):
        rows = min(
            len(alone), max(int(depth * pitch / (height + _GAP)), int(np.ceil(np.sqrt(len(alone)))))
        )
        left = max((x[n] + width[n] / 2 + 2 * _GAP for n in x), default=0)
        column, row = np.divmod(np.arange(len(alone)), rows)
        centers[alone, 0] = left + (column + 0.5) * (widths[alone].max() + _GAP)
        centers[alone, 1] = -(depth - 1) * pitch / 2 + ((rows - 1) / 2 - row) * (height + _GAP)
    return Layout(texts, centers, widths, height, edges, ~linked)


class _ScaledText(Text):
    """Text that keeps its size relative to its box, whatever room the axes get."""

    def draw(self, renderer: Any) -> None:
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (1, 0)])
        self.set_fontsize(_FONT * (right - left) / renderer.points_to_pixels(1))
        super().draw(renderer)


def _inches(plan: Layout) -> tuple[float, float]:
    width, height = np.clip(np.diff(plan.bounds(), axis=0)[0] / 72 + 0.3, (2.5, 1.2), 60)
    return width, height


def _render(plan: Layout, ax: Axes) -> Axes:
    for edge in plan.edges:
        ax.add_patch(
            FancyArrowPatch(
                path=Path(edge), arrowstyle="-|>", mutation_scale=8, color="#555555", linewidth=0.8
            )
        )
    for text, (x, y), width, alone in zip(
        plan.texts, plan.centers, plan.widths, plan.alone, strict=True
    ):
        look: dict[str, Any] = {"facecolor": "#E3F0F8", "edgecolor": COLORS[0]}
        if alone:
            look = {"facecolor": "#F4F4F4", "edgecolor": "#777777", "linestyle": "--"}
        corner = x - width / 2, y - plan.height / 2
        ax.add_patch(
            FancyBboxPatch(
                corner, width, plan.height, boxstyle="round,pad=0,rounding_size=4", **look
            )
        )
        label = _ScaledText(
            x, y, text, ha="center", va="center", color="black", parse_math=False, in_layout=False
        )
        ax.add_artist(label)
    # A small diagram is not blown up to fill large axes.
    middle, half = plan.bounds().mean(axis=0), np.diff(plan.bounds(), axis=0)[0] / 2
    half = np.maximum(half, np.array(ax.bbox.size) / ax.figure.dpi * 72 / 2.6)
    ax.set(
        xlim=(middle[0] - half[0], middle[0] + half[0]),
        ylim=(middle[1] - half[1], middle[1] + half[1]),
        aspect="equal",
    )
    ax.set_axis_off()
    return ax


def inches(covers: Array, labels: Labels) -> tuple[float, float]:
    """The size that the diagram needs."""
    return _inches(layout(covers, labels))


def draw(covers: Array, labels: Labels, ax: Axes | None) -> Axes:
    """Draw on `ax`, or on a new pyplot figure of the right size."""
    plan = layout(covers, labels)
    return _render(plan, axes(ax, _inches(plan)))


def figure(covers: Array, labels: Labels) -> Figure:
    """A figure of the right size that pyplot does not hold."""
    plan = layout(covers, labels)
    picture = Figure(_inches(plan), layout="constrained")
    _render(plan, picture.subplots())
    return picture
