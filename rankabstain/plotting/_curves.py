"""The curves of `metrics`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._drawing.style import Axes, axes, line_style


def _curve(
    curve: pd.DataFrame,
    titles: dict[str, str],
    ax: Axes | None,
    label: str | None,
    style: dict[str, Any],
) -> Axes:
    if not set(titles) <= set(getattr(curve, "columns", ())):
        raise ValueError(f"curve must be a DataFrame with the columns {list(titles)}.")
    ax, (x, y) = axes(ax), titles
    look = line_style(sum(line.get_gid() == "curve" for line in ax.lines)) | style
    if len(curve) < 8:  # A few points could vanish as a line.
        look.setdefault("marker", ".")
    ax.plot(curve[x], curve[y], label=label, gid="curve", **look)
    ax.set(xlabel=titles[x], ylabel=titles[y])
    ax.grid(color="#DDDDDD", linewidth=0.6)
    ax.spines[["top", "right"]].set_visible(False)
    if label is not None:
        for text in ax.legend(frameon=False, fontsize="small").get_texts():
            text.set_parse_math(False)
    return ax


def plot_tradeoff(
    curve: pd.DataFrame,
    ax: Axes | None = None,
    label: str | None = None,
    *,
    thresholds: Sequence[float] = (),
    **style: Any,
) -> Axes:
    """Gamma against completeness.

    Parameters
    ----------
    curve : DataFrame
        From `metrics.tradeoff_curve`.
    ax : matplotlib axes, optional
        Where to draw. By default a new figure.
    label : str, optional
        The curve's name in the legend.
    thresholds : sequence of float
        These are marked on the curve, where it reaches them.
    **style
        Matplotlib's options for the line.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y, truth = ra.datasets.make_rankings(random_state=0)
    >>> plot_tradeoff(ra.metrics.tradeoff_curve(Y, truth), label="truth").get_xlabel()
    'Completeness'
    """
    titles = {"completeness": "Completeness", "gamma": "Correctness (gamma)"}
    ax = _curve(curve, titles, ax, label, style)
    ax.set_xlim(0, 1.01)
    color, previous = ax.lines[-1].get_color(), np.inf
    for q in sorted(thresholds):
        for point in _at_threshold(curve, q).dropna().itertuples():
            # Where many thresholds give nearly the same orders, their names would overlap.
            if previous - point.completeness > 0.05:
                previous, place = point.completeness, (point.completeness, point.gamma)
                ax.scatter(*place, s=16, color=color, zorder=3)
                ax.annotate(
                    f"{q:g}", place, (3, 4), textcoords="offset points", fontsize=8, color=color
                )
    return ax


def _at_threshold(curve: pd.DataFrame, q: float) -> pd.DataFrame:
    """The point for q, if the curve has one near it."""
    gaps = (curve.threshold - q).abs()
    return curve[gaps <= min(gaps.min(), 0.0101)][:1]


def plot_reliability(
    curve: pd.DataFrame, ax: Axes | None = None, label: str | None = None, **style: Any
) -> Axes:
    """A reliability diagram: how often pairs are right, against their confidence.

    Parameters
    ----------
    curve : DataFrame
        From `metrics.reliability_curve`.
    ax : matplotlib axes, optional
        Where to draw. By default a new figure.
    label : str, optional
        The curve's name in the legend.
    **style
        Matplotlib's options for the line.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y, truth = ra.datasets.make_rankings(random_state=0)
    >>> plot_reliability(ra.metrics.reliability_curve(Y, truth)).get_ylabel()
    'Share of pairs that are right'
    """
    titles = {"confidence": "Predicted probability", "accuracy": "Share of pairs that are right"}
    ax = _curve(curve, titles, ax, label, {"marker": "o", "markersize": 3, **style})
    # With ties as a third outcome, the likeliest one can have less than 1/2.
    ends = [1 / 3 if (curve.confidence < 0.5 - 1e-9).any() else 0.5, 1]
    drawn = [np.min(line.get_xdata()) for line in ax.lines if line.get_gid() == "ideal"]
    if min(drawn, default=1) > ends[0]:
        ax.plot(ends, ends, color="#AAAAAA", linewidth=0.8, zorder=1, gid="ideal")
    return ax


def plot_accuracy_rejection(
    curve: pd.DataFrame, ax: Axes | None = None, label: str | None = None, **style: Any
) -> Axes:
    """Accuracy against the share of rows that are rejected.

    Parameters
    ----------
    curve : DataFrame
        From `metrics.accuracy_rejection_curve`.
    ax : matplotlib axes, optional
        Where to draw. By default a new figure.
    label : str, optional
        The curve's name in the legend.
    **style
        Matplotlib's options for the line.

    Examples
    --------
    >>> from rankabstain.metrics import accuracy_rejection_curve
    >>> plot_accuracy_rejection(accuracy_rejection_curve([0, 1], [0, 0], [0.1, 0.7])).get_ylabel()
    'Accuracy'
    """
    ax = _curve(
        curve, {"rejection": "Share of rows rejected", "accuracy": "Accuracy"}, ax, label, style
    )
    ax.set_xlim(0, 1)
    return ax
