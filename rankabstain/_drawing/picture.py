"""The picture of an order, of the kind that suits it. Importing this module loads matplotlib."""

from collections.abc import Callable

from rankabstain._data.validation import check_choice
from rankabstain._drawing import hasse, matrix
from rankabstain._drawing.order import FEW_LABELS, KINDS, Order
from rankabstain._drawing.style import Axes, axes

# isort: split
# This comes after `style`, which gives advice if matplotlib is not installed.
from matplotlib.figure import Figure

# A leaderboard's diagram has a row for each label, so its edges are longer and tangle sooner.
_FEW_ROWS = 6


def is_diagram(order: Order, kind: str) -> bool:
    """Whether `kind` means the Hasse diagram for this order, and not the matrix."""
    check_choice(kind, "kind", KINDS)
    if kind != "auto":
        return kind == "hasse"
    if order._estimates is not None:
        return len(order.labels) <= _FEW_ROWS
    return len(order.labels) <= FEW_LABELS


def draw(order: Order, kind: str, ax: Axes | None) -> Axes:
    """Draw on `ax`, or on a new pyplot figure of the right size."""
    return _draw(order, kind, lambda inches: axes(ax, inches))


def figure(order: Order, kind: str = "auto") -> Figure:
    """A figure of the right size that pyplot does not hold."""
    picture = Figure(layout="constrained")

    def resized_axes(inches: tuple[float, float]) -> Axes:
        picture.set_size_inches(inches)
        return picture.subplots()

    _draw(order, kind, resized_axes)
    return picture


def _draw(order: Order, kind: str, axes_for: Callable[[tuple[float, float]], Axes]) -> Axes:
    """Draw on the axes that `axes_for` gives, when it is told the inches that are needed."""
    if is_diagram(order, kind):
        plan = hasse.layout(order)
        ax = axes_for(plan.inches())
        hasse.draw(plan, ax)
    else:
        ax = axes_for(matrix.inches(order))
        matrix.draw(order, ax)
    return ax
