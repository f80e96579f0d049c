"""Heat maps of relations and positions, and of LVPC's doubt over a plane."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._data.tables import as_pandas
from rankabstain._data.validation import as_floats, check_choice, check_labels
from rankabstain._drawing import grid
from rankabstain._drawing.order import FEW_LABELS
from rankabstain._drawing.style import COLORS, Axes, add_legend, axes
from rankabstain._estimators.unwrap import unwrap
from rankabstain._relations.batches import check_relations
from rankabstain._structure import PreferenceStructure
from rankabstain._types import Array, Column, Labels, Table
from rankabstain.distributions import Distribution

# isort: split
# This comes after `style`, which gives advice if matplotlib is not installed.
from matplotlib.colors import PowerNorm

# Each class has a marker as well as a colour, so that classes also differ in greyscale.
_MARKERS = "os^Dv"
# The plane is shaded at this many points along each axis, which looks smooth at the usual size.
_MESH_POINTS = 150
# The inches of the map, and of each row of the legend below it.
_MAP_SIZE = (5.6, 4.0)
_LEGEND_ROW = 0.2


def _figure_size(names: Labels, panels: int) -> tuple[float, float]:
    """The inches for heat maps side by side, with their names, titles and colour bar."""
    width, height = grid.grid_inches(len(names))
    room_for_names = grid.name_inches(names)
    return panels * width + room_for_names + 1.2, height + room_for_names + 0.7


def _heat_map(values: Array, names: Labels, ax: Axes, title: str, row_names: bool = True) -> Any:
    """Draw (m, m) values from 0 to 1, and return the image, for a colour bar."""
    # The diagonal means nothing. As NaN it is left out, and shows the grey background.
    off_diagonal = values.astype(float)
    np.fill_diagonal(off_diagonal, np.nan)
    image = grid.draw_cells(off_diagonal, ax, vmin=0, vmax=1, cmap="Blues")
    grid.name_columns(ax, names)
    if row_names:
        grid.name_rows(ax, names)
    else:
        ax.set_yticks([])
    ax.set(title=title, facecolor="#DDDDDD")
    return image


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
    names = relations.labels
    if labels is not None:
        names = check_labels(labels, len(names))
    ax = axes(ax, _figure_size(names, panels=1))
    image = _heat_map(relations._dense()[0], names, ax, "Row precedes column")
    grid.add_color_bar(image, ax)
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
    chances = model.position_probabilities().reshape(m, m)
    expected_positions = chances @ np.arange(m)
    # Rounding errors must not decide between labels that are equally good.
    best_first = np.argsort(expected_positions.round(9), kind="stable")
    width, height = grid.grid_inches(m)
    ax = axes(ax, (width + grid.name_inches(model.labels) + 1.4, height + 0.7))
    # Among many positions most chances are small, and on a linear scale they would all look white.
    power = 1.0
    if m > FEW_LABELS:
        power = 0.5
    image = grid.draw_cells(chances[best_first], ax, norm=PowerNorm(power, vmin=0), cmap="Blues")
    grid.name_rows(ax, [model.labels[j] for j in best_first])
    grid.name_columns(ax, range(1, m + 1))
    ax.set_xlabel("Position")
    grid.add_color_bar(image, ax, label="Probability")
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
    names = structure.labels
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(1, 3, figsize=_figure_size(names, panels=3), layout="constrained")
    if np.shape(ax) != (3,):
        raise ValueError("ax must be a sequence of three axes.")
    _heat_map(structure.strict, names, ax[0], "Strict preference")
    _heat_map(structure.conflict, names, ax[1], "Conflict", row_names=False)
    image = _heat_map(structure.ignorance, names, ax[2], "Ignorance", row_names=False)
    # All three have the same scale, so one colour bar serves them all.
    grid.add_color_bar(image, list(ax))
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
        Their classes. Up to 40 get a legend.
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
    points = as_floats(X, "X")
    classes = np.asarray(y)
    if points.shape != (len(classes), 2):
        raise ValueError(f"X must have shape ({len(classes)}, 2) for a map, got {points.shape}.")

    across, up = _mesh_around(points)
    queries: Table = np.column_stack([across.ravel(), up.ravel()])
    axis_names = ["Feature 1", "Feature 2"]
    if isinstance(X, pd.DataFrame):
        # A classifier that was fitted to named columns expects those names again.
        queries = pd.DataFrame(queries, columns=X.columns)
        axis_names = [str(name) for name in X.columns]
    final_step, queries = unwrap(classifier, queries)

    ax, legend_place = _map_axes(ax, np.unique(classes))
    doubt = getattr(final_step, measure)(queries).reshape(across.shape)
    shading = ax.pcolormesh(across, up, doubt, cmap="Greys", vmin=0, vmax=1, rasterized=True)
    ax.figure.colorbar(shading, ax=ax)
    _mark_classes(points, classes, ax)
    if legend_place is not None:
        add_legend(ax, **legend_place)
    ax.xaxis.set_label_text(axis_names[0], parse_math=False)
    ax.yaxis.set_label_text(axis_names[1], parse_math=False)
    ax.set_title(measure.capitalize())
    return ax


def _map_axes(ax: Axes | None, names: Array) -> tuple[Axes, dict[str, Any] | None]:
    """The axes for a map of these classes, and matplotlib's options for its legend, if any."""
    # With more classes the looks repeat, so that a legend could not tell them apart.
    if len(names) > len(COLORS) * len(_MARKERS):
        return axes(ax, _MAP_SIZE), None
    if ax is not None:
        return ax, {}
    # A new figure gets room for the legend below the map, where it hides nothing.
    width, height = _MAP_SIZE
    column_width = grid.name_inches(names) + 0.7
    n_columns = max(1, int((width - 1) / column_width))
    height += _LEGEND_ROW * math.ceil(len(names) / n_columns)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4.5}
    return axes(None, (max(width, column_width + 1), height)), place | {"ncols": n_columns}


def _mesh_around(points: Array) -> tuple[Array, Array]:
    """The two coordinates of a square mesh that reaches beyond the (n, 2) points on all sides."""
    # Ignorance shows far from the data, so the margin is wide.
    spans = np.ptp(points, axis=0)
    margins = np.where(spans > 0, spans / 2, 1)
    lower_left = points.min(axis=0) - margins
    upper_right = points.max(axis=0) + margins
    steps_across, steps_up = np.linspace(lower_left, upper_right, _MESH_POINTS).T
    across, up = np.meshgrid(steps_across, steps_up)
    return across, up


def _mark_classes(points: Array, classes: Array, ax: Axes) -> None:
    """Draw the (n, 2) points in the colour and marker of their (n,) classes, under their names."""
    names = np.unique(classes)
    for k, (name, text) in enumerate(zip(names, grid.short_names(names), strict=True)):
        across, up = points[classes == name].T
        ax.scatter(
            across,
            up,
            s=22,
            color=COLORS[k % len(COLORS)],
            marker=_MARKERS[k % len(_MARKERS)],
            edgecolor="white",
            linewidth=0.5,
            label=text,
        )
