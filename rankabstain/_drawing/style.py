"""What all pictures share. Importing this module loads matplotlib."""

from typing import Any

try:
    from matplotlib.axes import Axes
except ImportError as error:
    raise ImportError("Pictures need matplotlib: run `pip install matplotlib`.") from error

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888")
_DASHES = ("-", "--", "-.", ":")


def axes(ax: Axes | None, size: tuple[float, float] = (5.6, 4.0)) -> Axes:
    """The given axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def line_style(index: int) -> dict[str, Any]:
    """Colour and dashes, so that curves also differ in greyscale."""
    return {"color": COLORS[index % len(COLORS)], "linestyle": _DASHES[(index + index // 8) % 4]}
