"""Pictures of the curves that `metrics` computes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._drawing.style import Axes, add_legend, axes, line_style

# A curve with fewer points gets markers, since a line through one or a few of them could vanish.
_FEW_POINTS = 8
# A threshold is marked only where the curve has a point within a hundredth of it, plus rounding.
_NEAR_THRESHOLD = 0.0101
# Marks must differ in completeness by more than this, or their texts would overlap.
_MARK_DISTANCE = 0.05


def _draw_curve(
    curve: pd.DataFrame,
    titles: dict[str, str],
    ax: Axes | None,
    label: str | None,
    style: dict[str, Any],
) -> Axes:
    """Draw one column of `curve` against another. `titles` has the axis title of each, x first."""
    if not set(titles) <= set(getattr(curve, "columns", ())):
        raise ValueError(f"curve must be a DataFrame with the columns {list(titles)}.")
    x, y = titles
    ax = axes(ax)
    # Curves carry an id, so that other lines on the axes do not use up a colour.
    earlier_curves = [line for line in ax.lines if line.get_gid() == "curve"]
    look = line_style(len(earlier_curves)) | style
    if len(curve) < _FEW_POINTS:
        look.setdefault("marker", ".")
    ax.plot(curve[x], curve[y], label=label, gid="curve", **look)
    ax.set(xlabel=titles[x], ylabel=titles[y])
    ax.grid(color="#DDDDDD", linewidth=0.6)
    ax.spines[["top", "right"]].set_visible(False)
    if label is not None:
        add_legend(ax, frameon=False)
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
    ax = _draw_curve(curve, titles, ax, label, style)
    ax.set_xlim(0, 1.01)
    _mark_thresholds(curve, thresholds, ax)
    return ax


def _mark_thresholds(curve: pd.DataFrame, thresholds: Sequence[float], ax: Axes) -> None:
    """Put a dot and its threshold on the curve that was drawn last, for each that it reaches."""
    color = ax.lines[-1].get_color()
    last_marked = np.inf
    for q in sorted(thresholds):
        gaps = (curve.threshold - q).abs()
        nearest = curve[gaps <= min(gaps.min(), _NEAR_THRESHOLD)].head(1)
        # Gamma is NaN where nothing is asserted, and that point is not drawn.
        nearest = nearest.dropna()
        if nearest.empty:
            continue
        completeness = nearest.completeness.item()
        gamma = nearest.gamma.item()
        if last_marked - completeness > _MARK_DISTANCE:
            last_marked = completeness
            ax.scatter(completeness, gamma, s=16, color=color, zorder=3)
            ax.annotate(
                f"{q:g}",
                xy=(completeness, gamma),
                xytext=(3, 4),
                textcoords="offset points",
                fontsize=8,
                color=color,
            )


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
    ax = _draw_curve(curve, titles, ax, label, {"marker": "o", "markersize": 3, **style})
    # The diagonal of perfect calibration starts at the least chance of a likeliest outcome. That is
    # below 1/2 only if ties are a third outcome.
    start = 0.5
    if (curve.confidence < 0.5 - 1e-9).any():
        start = 1 / 3
    # An earlier curve on these axes may have drawn the diagonal already.
    earlier_starts = [np.min(line.get_xdata()) for line in ax.lines if line.get_gid() == "ideal"]
    if start < min(earlier_starts, default=1):
        ax.plot([start, 1], [start, 1], color="#AAAAAA", linewidth=0.8, zorder=1, gid="ideal")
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
    titles = {"rejection": "Share of rows rejected", "accuracy": "Accuracy"}
    ax = _draw_curve(curve, titles, ax, label, style)
    ax.set_xlim(0, 1)
    return ax
