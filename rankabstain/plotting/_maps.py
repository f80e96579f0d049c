"""Heat maps of relations and positions, and of LVPC's doubt over a plane."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._data.tables import as_pandas
from rankabstain._data.validation import as_floats, check_choice, check_labels
from rankabstain._drawing.style import COLORS, Axes, axes
from rankabstain._estimators.unwrap import unwrap
from rankabstain._relations.batches import check_relations
from rankabstain._types import Column, Table
from rankabstain.distributions import Distribution
from rankabstain.lvpc import PreferenceStructure

# Names are shown as they are written, even with dollar signs.
_TICKS: dict[str, Any] = {"parse_math": False, "fontsize": 8}


def _on_one_line(names: Iterable[Hashable]) -> list[str]:
    return [" ".join(str(name).split()) for name in names]


def _heat_map(values: Table, names: Any, ax: Axes, title: str, row_names: bool = True) -> Any:
    image = ax.imshow(np.where(np.eye(len(names)), np.nan, values), vmin=0, vmax=1, cmap="Blues")
    texts = _on_one_line(names)
    ax.set_xticks(range(len(names)), texts, rotation=90 * (max(map(len, texts)) > 2), **_TICKS)
    ax.set_yticks(range(len(names)), texts if row_names else [""] * len(names), **_TICKS)
    ax.set(title=title, facecolor="#DDDDDD")
    return image


def _size(names: Any, panels: int) -> tuple[float, float]:
    side, margin = max(2.6, 0.24 * len(names)), 0.065 * max(len(str(n)) for n in names)
    return panels * side + margin + 1.2, side + margin + 0.7


def plot_relation(
    P: Table, ax: Axes | None = None, labels: Iterable[Hashable] | None = None
) -> Axes:
    """One relation, (m, m) or a single model, as a heat map: the row precedes the column.

    Parameters
    ----------
    P : array of shape (m, m), or a single model
        How strongly label i precedes label j.
    ax : matplotlib axes, optional
        Where to draw. By default a new figure.
    labels : sequence of m names, optional
        By default the names that the input carries, or else 0..m-1.

    Examples
    --------
    >>> len(plot_relation([[0, 0.9], [0.1, 0]], labels="AB").images)
    1
    """
    relations = check_relations(P)
    if relations._n != 1:
        raise ValueError("P must be one relation, such as P[k] of a batch.")
    names = relations.labels if labels is None else check_labels(labels, len(relations.labels))
    ax = axes(ax, _size(names, 1))
    ax.figure.colorbar(_heat_map(relations._dense()[0], names, ax, "Row precedes column"), ax=ax)
    return ax


def plot_positions(model: Distribution, ax: Axes | None = None) -> Axes:
    """The chance of each label at each position, as a heat map, with the best label on top.

    Parameters
    ----------
    model : a single distribution
        Such as a `PlackettLuce`, or one model of a batch.
    ax : matplotlib axes, optional
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import rankabstain as ra
    >>> ax = plot_positions(ra.PlackettLuce([1, 3], labels="AB"))
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['B', 'A']
    """
    if not isinstance(model, Distribution) or model._n != 1:
        raise ValueError("model must be one distribution, such as model[k] of a batch.")
    m = len(model.labels)
    table = model.position_probabilities().reshape(m, m)
    order = np.argsort((table @ np.arange(m)).round(9), kind="stable")
    ax = axes(ax, _size(model.labels, 1))
    image = ax.imshow(table[order], vmin=0, cmap="Blues")
    ax.set_yticks(range(m), _on_one_line(model.labels[j] for j in order), **_TICKS)
    ax.set_xticks(range(m), map(str, range(1, m + 1)), **_TICKS)
    ax.set_xlabel("Position")
    ax.figure.colorbar(image, ax=ax, label="Probability")
    return ax


def plot_structure(structure: PreferenceStructure, ax: Any = None) -> Any:
    """One instance's strict preference, conflict and ignorance, on a sequence of three axes.

    Parameters
    ----------
    structure : PreferenceStructure
        Of one instance.
    ax : sequence of three matplotlib axes, optional
        Where to draw. By default a new figure.

    Examples
    --------
    >>> [ax.get_title() for ax in plot_structure(PreferenceStructure([[1, 0.5], [0.25, 1]]))]
    ['Strict preference', 'Conflict', 'Ignorance']
    """
    if structure.weak.ndim != 2:
        raise ValueError("structure must be of one instance, such as structure[k] of a batch.")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(1, 3, figsize=_size(structure.labels, 3), layout="compressed")[1]
    if np.shape(ax) != (3,):
        raise ValueError("ax must be a sequence of three axes.")
    parts = {
        "Strict preference": structure.strict,
        "Conflict": structure.conflict,
        "Ignorance": structure.ignorance,
    }
    for k, (title, values) in enumerate(parts.items()):
        image = _heat_map(values, structure.labels, ax[k], title, row_names=k == 0)
    ax[0].figure.colorbar(image, ax=list(ax), shrink=0.8)
    return ax


def plot_uncertainty_map(
    classifier: Any, X: Table, y: Column, measure: str = "ignorance", ax: Axes | None = None
) -> Axes:
    """Shade the plane around a two-feature problem by LVPC's conflict or ignorance.

    Parameters
    ----------
    classifier : a fitted LVPCClassifier, or a Pipeline that ends in one
        Whose doubt is shown.
    X : array of shape (n, 2)
        The points to mark. They also set the area that is shown.
    y : classes of shape (n,)
        Their classes.
    measure : {"ignorance", "conflict"}
        Which kind of doubt is shown.
    ax : matplotlib axes, optional
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["a", "a", "b", "b"]
    >>> plot_uncertainty_map(ra.LVPCClassifier().fit(X, y), X, y, "conflict").get_title()
    'Conflict'
    """
    check_choice(measure, "measure", ("ignorance", "conflict"))
    X = as_pandas(X)
    points, y = as_floats(X, "X"), np.asarray(y)
    if points.shape != (len(y), 2):
        raise ValueError(f"X must have shape ({len(y)}, 2) for a map, got {points.shape}.")
    margin = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0) / 2, 1)
    across, up = np.meshgrid(*np.linspace(points.min(0) - margin, points.max(0) + margin, 150).T)
    grid = np.column_stack([across.ravel(), up.ravel()])
    named = isinstance(X, pd.DataFrame)
    final, queries = unwrap(classifier, pd.DataFrame(grid, columns=X.columns) if named else grid)
    ax = axes(ax)
    shade = getattr(final, measure)(queries).reshape(across.shape)
    mesh = ax.pcolormesh(across, up, shade, cmap="Greys", vmin=0, vmax=1, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax)
    for k, name in enumerate(np.unique(y)):
        look: dict[str, Any] = {"color": COLORS[k % len(COLORS)], "marker": "os^Dv"[k % 5]}
        own = points[y == name]
        ax.scatter(
            own[:, 0], own[:, 1], s=22, edgecolor="white", linewidth=0.5, label=str(name), **look
        )
    for text in ax.legend(fontsize="small").get_texts():
        text.set_parse_math(False)
    for axis, name in zip(
        (ax.xaxis, ax.yaxis), X.columns if named else ("Feature 1", "Feature 2"), strict=True
    ):
        axis.set_label_text(str(name), parse_math=False)
    ax.set_title(measure.capitalize())
    return ax
