"""What all pictures share. Importing this module loads matplotlib."""

from typing import Any

try:
    from matplotlib.axes import Axes
except ImportError as error:
    raise ImportError("Pictures need matplotlib: run `pip install matplotlib`.") from error

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888")
POINTS_PER_INCH = 72
# With these, curves also differ in greyscale.
_DASHES = ("-", "--", "-.", ":")


def axes(ax: Axes | None, size: tuple[float, float] = (5.6, 4.0)) -> Axes:
    """The given axes, or those of a new pyplot figure of this size in inches."""
    if ax is not None:
        return ax
    # pyplot picks a backend for the screen, which a picture that is only saved does not need.
    from matplotlib import pyplot

    _, new_axes = pyplot.subplots(figsize=size, layout="constrained")
    return new_axes


def line_style(index: int) -> dict[str, Any]:
    """Matplotlib's options for the colour and the dashes of the curve with this number."""
    rounds, color = divmod(index, len(COLORS))
    # Each time the colours start again, the dashes move on by one, so that the pair is a new one.
    dashes = (index + rounds) % len(_DASHES)
    return {"color": COLORS[color], "linestyle": _DASHES[dashes]}


def add_legend(ax: Axes, **options: Any) -> None:
    """Add a legend that shows names as they are written, even with dollar signs."""
    legend = ax.legend(fontsize="small", **options)
    for text in legend.get_texts():
        text.set_parse_math(False)
