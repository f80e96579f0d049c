"""A layered drawing of a Hasse diagram. Importing this module loads matplotlib.

The diagram's `covers` are a boolean (m, m) array with an edge from each label to those directly
below it. `layout` puts the labels on layers, best on top, and then spreads each layer so that the
edges are short. `draw` draws the result. Lengths are in points, at the nominal font size.

On a leaderboard, labels that share a layer would be read as a tier. So there each label has a row
of its own, as in the board's table.
"""

import textwrap
from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from rankabstain._drawing.grid import short_names
from rankabstain._drawing.order import Order, best_first
from rankabstain._drawing.style import COLORS, POINTS_PER_INCH, Axes
from rankabstain._types import Array

# isort: split
# These come after `style`, which gives advice if matplotlib is not installed.
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

# The size of the labels' names, for which their boxes are measured.
_FONT_SIZE = 10.0
# The least room between two boxes, so that an edge can pass.
_GAP = 12.0
# The room around the whole diagram, so that no outline is cut off.
_MARGIN = 10.0
# A larger diagram could not be read, and would take minutes to draw.
_MOST_LABELS = 300
_MOST_EDGES = 3000
# The layers are spread this many times, going down and up in turn.
_SWEEPS = 12
# In the first sweeps a layer follows only the one before it, which untangles the edges. Later it
# follows both of its neighbours, which centres it between them.
_ONE_SIDED_SWEEPS = 5

# The look of a label that is compared with others, and of one that is not.
_LINKED_LOOK: dict[str, Any] = {"facecolor": "#E3F0F8", "edgecolor": COLORS[0]}
_ALONE_LOOK: dict[str, Any] = {"facecolor": "#F4F4F4", "edgecolor": "#777777", "linestyle": "--"}

# A (label, layer). On the label's own layer this is its box. On a lower layer it is the point where
# the label's edges pass that layer, on their way further down.
Node = tuple[int, int]


class Layout(NamedTuple):
    """Where the boxes and edges of a diagram go.

    Attributes
    ----------
    texts : list of m names, broken into lines
    centers : ndarray of shape (m, 2)
    widths : ndarray of shape (m,)
    height : float
        The height of every box.
    edges : list of ndarrays of shape (corners, 2)
    alone : boolean ndarray of shape (m,)
        The labels that have no edge.
    row_distance : float or None
        How far the rows lie apart, if each label has its own.
    """

    texts: list[str]
    centers: Array
    widths: Array
    height: float
    edges: list[Array]
    alone: Array
    row_distance: float | None

    def bounds(self) -> Array:
        """[[left, bottom], [right, top]], with a margin."""
        heights = np.full(len(self.widths), self.height)
        half_sizes = np.column_stack([self.widths, heights]) / 2
        points = np.vstack([self.centers - half_sizes, self.centers + half_sizes, *self.edges])
        return np.array([points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN])

    def inches(self) -> tuple[float, float]:
        """The width and height of a figure for this layout: never tiny, nor too large to save."""
        lower_left, upper_right = self.bounds()
        needed = (upper_right - lower_left) / POINTS_PER_INCH + 0.3
        smallest = (2.5, 1.2)
        if self.row_distance is not None:
            # Such a diagram has a title.
            smallest = (3.4, 1.6)
        width, height = np.clip(needed, smallest, 60)
        return width, height


def layout(order: Order) -> Layout:
    """Place a diagram. Edges slant only between layers, and so never run through a box."""
    covers = _covers_within_limits(order)
    linked = np.asarray((covers | covers.T).any(axis=0))
    has_rows = order._estimates is not None
    if has_rows:
        layer = best_first(order).argsort()
        texts = short_names(order.labels)
    else:
        layer = _assign_layers(covers, linked)
        texts = _wrapped_names(order, layer.max() + 1)
    n_layers = layer.max() + 1
    on_layers = np.flatnonzero(layer >= 0).tolist()
    widths, height = _measure_boxes(texts)

    # An edge has a node on each layer that it passes, so that the boxes there make room for it.
    routes = []
    for upper, lower in np.argwhere(covers):
        route = [(upper, depth) for depth in range(layer[upper], layer[lower])]
        routes.append([*route, (lower, layer[lower])])
    links = {link for route in routes for link in pairwise(route)}
    node_widths = {node: 0.0 for route in routes for node in route}
    for label in on_layers:
        node_widths[label, layer[label]] = widths[label]
    x = _spread_layers(links, node_widths)

    # Layers lie further apart where edges reach far to the side, which keeps those from lying flat.
    widest_link = max((abs(x[upper] - x[lower]) for upper, lower in links), default=0)
    layer_distance = height + np.clip(widest_link / 6, 18, 60)
    edges = [_edge_corners(route, x, layer_distance, height) for route in routes]

    centers = np.empty((len(texts), 2))
    for label in on_layers:
        centers[label, 0] = x[label, layer[label]]
        centers[label, 1] = -layer[label] * layer_distance
    if has_rows:
        return Layout(texts, centers, widths, height, edges, ~linked, layer_distance)
    if not linked.all():
        left = max((x[node] + node_widths[node] / 2 + 2 * _GAP for node in x), default=0)
        centers[~linked] = _place_aside(widths[~linked], height, left, n_layers, layer_distance)
    return Layout(texts, centers, widths, height, edges, ~linked, None)


def _covers_within_limits(order: Order) -> Array:
    """The diagram's edges, unless it is too large to draw."""
    if len(order.labels) <= _MOST_LABELS:
        covers = order._covers()
        if covers.sum() <= _MOST_EDGES:
            return covers
    raise ValueError(
        f"A Hasse diagram is drawn for at most {_MOST_LABELS} labels and {_MOST_EDGES} edges. "
        "Draw this order as a matrix, or export its graph."
    )


def _assign_layers(covers: Array, linked: Array) -> Array:
    """(m,): each `linked` label's layer, from 0 at the top, and -1 for the others.

    A label goes on the highest layer that lies below all its parents and is not full.
    """
    m = len(covers)
    # This limit keeps a diagram of many labels about as wide as it is high.
    most_per_layer = max(6, int(np.sqrt(m)) + 2)
    layer = np.full(m, -1)
    layer_sizes = np.zeros(m + 1, int)
    waiting = linked.copy()
    while waiting.any():
        has_waiting_parent = covers[waiting].any(axis=0)
        ready = np.flatnonzero(waiting & ~has_waiting_parent)
        # Labels with many children choose first, since all their children must lie lower still.
        for label in sorted(ready, key=lambda label: -covers[label].sum()):
            parents = covers[:, label]
            highest = layer[parents].max(initial=-1) + 1
            has_room = layer_sizes[highest:] < most_per_layer
            layer[label] = highest + has_room.argmax()
            layer_sizes[layer[label]] += 1
        waiting[ready] = False
    return layer


def _wrapped_names(order: Order, n_layers: int) -> list[str]:
    """The names, broken into lines."""
    # A diagram with many layers is tall already, so its names take longer and fewer lines.
    line_length = 18
    if n_layers > 7:
        line_length = 30
    return [textwrap.fill(str(label), line_length) for label in order.labels]


def _measure_boxes(texts: list[str]) -> tuple[Array, float]:
    """The width (m,) of each text's box, and the height of all."""
    font = FontProperties(size=_FONT_SIZE)
    text_widths = np.zeros(len(texts))
    most_lines = 1
    for label, text in enumerate(texts):
        lines = text.split("\n")
        most_lines = max(most_lines, len(lines))
        for line in filter(None, lines):
            width, _, _ = text_to_path.get_text_width_height_descent(line, font, ismath=False)
            text_widths[label] = max(text_widths[label], width)
    # Text on the screen runs a little wider than measured, and a box has padding all around.
    widths = np.maximum(1.06 * text_widths + 12, 24)
    height = 1.25 * _FONT_SIZE * most_lines + 8
    return widths, height


def _spread_layers(links: set[tuple[Node, Node]], widths: dict[Node, float]) -> dict[Node, float]:
    """Each node's x: near the mean of its neighbours, as far as the room on its layer allows."""
    layers = defaultdict(list)
    for label, depth in sorted(widths):
        layers[depth].append((label, depth))
    above = defaultdict(list)
    below = defaultdict(list)
    for upper, lower in sorted(links):
        below[upper].append(lower)
        above[lower].append(upper)

    x = dict.fromkeys(widths, 0.0)
    for sweep in range(_SWEEPS):
        going_up = sweep % 2 == 1
        for depth in sorted(layers, reverse=going_up):
            goals = {}
            for node in layers[depth]:
                if sweep >= _ONE_SIDED_SWEEPS:
                    neighbours = above[node] + below[node]
                elif going_up:
                    neighbours = below[node]
                else:
                    neighbours = above[node]
                # A node without neighbours on that side wants to stay where it is.
                goals[node] = float(np.mean([x[other] for other in neighbours or [node]]))
            _place_layer(goals, widths, x)
    return x


def _place_layer(goals: dict[Node, float], widths: dict[Node, float], x: dict[Node, float]) -> None:
    """Set the `x` of one layer's nodes as close to their `goals` as is possible without overlap."""
    # Nodes with the same goal keep their present order.
    nodes = sorted(goals, key=lambda node: (np.round(goals[node], 3), x[node]))
    room = np.array([widths[node] + _GAP for node in nodes])
    packed = room.cumsum() - room / 2
    # From their tightly packed places, nodes do not overlap as long as each is shifted at least as
    # far right as the one before it. The best such shifts are an isotonic regression.
    wanted_shifts = np.array([goals[node] for node in nodes]) - packed
    shifts = isotonic_regression(wanted_shifts).x
    x.update(zip(nodes, packed + shifts, strict=True))


def _edge_corners(
    route: list[Node], x: dict[Node, float], layer_distance: float, height: float
) -> Array:
    """(corners, 2): an edge that runs straight down through each layer that it passes."""
    corners = []
    for node in route:
        _, depth = node
        middle = -depth * layer_distance
        corners.append((x[node], middle + height / 2))
        corners.append((x[node], middle - height / 2))
    # The edge starts at the bottom of its first box, and ends at the top of its last.
    return np.array(corners[1:-1])


def _place_aside(
    widths: Array, height: float, left: float, n_layers: int, layer_distance: float
) -> Array:
    """(k, 2): the centres of the k labels without any edge, in columns that start at `left`.

    They stand beside the middle of the diagram, so that their height suggests no rank.
    """
    count = len(widths)
    row_distance = height + _GAP
    rows_beside_diagram = int(n_layers * layer_distance / row_distance)
    rows_of_a_square = int(np.ceil(np.sqrt(count)))
    n_rows = min(count, max(rows_beside_diagram, rows_of_a_square))
    column, row = np.divmod(np.arange(count), n_rows)
    x = left + (column + 0.5) * (widths.max() + _GAP)
    middle = -(n_layers - 1) * layer_distance / 2
    y = middle + ((n_rows - 1) / 2 - row) * row_distance
    return np.column_stack([x, y])


class _ScaledText(Text):
    """Text that keeps its size relative to its box, whatever room the axes get."""

    def draw(self, renderer: Any) -> None:
        """Set the font size from the present scale of the axes, and draw."""
        origin, one_further = self.get_transform().transform([(0, 0), (1, 1)])
        pixels_per_unit = min(one_further - origin)
        self.set_fontsize(_FONT_SIZE * pixels_per_unit / renderer.points_to_pixels(1))
        super().draw(renderer)


def draw(plan: Layout, ax: Axes) -> None:
    """Draw a layout on these axes."""
    for edge in plan.edges:
        arrow = FancyArrowPatch(
            path=Path(edge), arrowstyle="-|>", mutation_scale=8, color="#555555", linewidth=0.8
        )
        ax.add_patch(arrow)
    for label in range(len(plan.texts)):
        _render_box(plan, label, ax)

    # A small diagram is enlarged by at most 30%, and not blown up to fill large axes.
    lower_left, upper_right = plan.bounds()
    axes_size = np.array(ax.bbox.size) / ax.figure.dpi * POINTS_PER_INCH
    view_size = np.maximum(upper_right - lower_left, axes_size / 1.3)
    middle = (lower_left + upper_right) / 2
    left, bottom = middle - view_size / 2
    right, top = middle + view_size / 2
    ax.set_xlim(left, right)
    ax.set_axis_off()
    if plan.row_distance is None:
        ax.set(ylim=(bottom, top), aspect="equal")
        if not plan.edges:
            ax.set_title("No pair is ordered", fontsize=9)
        return
    # The rows fill the axes, so that they line up with those of a table beside them.
    heights = plan.centers[:, 1]
    ax.set_ylim(heights.min() - plan.row_distance / 2, heights.max() + plan.row_distance / 2)
    ax.hlines(heights, left, right, color="#EEEEEE", linewidth=0.8, zorder=0)
    ax.set_title("Only arrows order labels; rows follow the estimates", fontsize=9)


def _render_box(plan: Layout, label: int, ax: Axes) -> None:
    """Draw one label's box, with its name."""
    x, y = plan.centers[label]
    width = plan.widths[label]
    look = _LINKED_LOOK
    if plan.alone[label]:
        look = _ALONE_LOOK
    corner = (x - width / 2, y - plan.height / 2)
    box = FancyBboxPatch(corner, width, plan.height, boxstyle="round,pad=0,rounding_size=4", **look)
    ax.add_patch(box)
    name = _ScaledText(x, y, plan.texts[label], ha="center", va="center", color="black")
    # Dollar signs in a name are no formula. And since the text's size follows the axes, the size of
    # the axes must not follow the text.
    name.set(parse_math=False, in_layout=False)
    ax.add_artist(name)
