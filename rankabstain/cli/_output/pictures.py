"""Graphs and pictures as bytes, in which the labels stay text.

matplotlib is optional and slow to load, so each function imports it only when it draws.
"""

import re
from argparse import Namespace
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any

from rankabstain.orders import PartialOrder

# The formats that need matplotlib.
PICTURES = ("png", "svg", "pdf")
# XML has no way to write these control characters.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def require_pictures() -> None:
    """Fail before the work, and with advice, if matplotlib is missing."""
    import_module("rankabstain._drawing.style")


def new_axes() -> Any:
    """The axes of a figure for a file, which pyplot does not keep open."""
    from matplotlib.figure import Figure

    return Figure((5.6, 4), layout="constrained").subplots()


def image_bytes(figure: Any, ending: str = "png") -> bytes:
    """A matplotlib figure as a file with this ending."""
    image = BytesIO()
    figure.savefig(image, format=ending, dpi=130)
    return image.getvalue()


def curves_bytes(curves: dict[str, Any], plot_function: str) -> bytes:
    """Named curves in one PNG, drawn by the function of `plotting` that has this name."""
    from rankabstain import plotting

    plot = getattr(plotting, plot_function)
    ax = new_axes()
    for name, curve in curves.items():
        plot(curve, ax, name)
    return image_bytes(ax.figure)


def graph_files(args: Namespace, name: str, order: PartialOrder) -> dict[Path, bytes]:
    """The order's graph in each format of --graphs, as files of this name in --graph-dir."""
    files = {}
    for ending in args.graphs:
        files[args.graph_dir / f"{name}.{ending}"] = graph_bytes(order, ending, args.graph_kind)
    return files


def graph_bytes(order: PartialOrder, ending: str, kind: str = "auto") -> bytes:
    """The order as a picture of this kind, or its Hasse diagram as "dot" or "graphml"."""
    if ending in PICTURES:
        from rankabstain._drawing.picture import figure

        return image_bytes(figure(order, kind), ending)
    if ending == "dot":
        return _dot_bytes(order)
    return _graphml_bytes(order)


def _dot_bytes(order: PartialOrder) -> bytes:
    """The graph in the language of Graphviz."""
    graph = order.to_networkx()
    lines = ["digraph {", "  node [shape=box, style=rounded];"]
    for label in graph:
        # Graphviz reads entities such as &lt;, so a node's name alone would not show as written.
        shown = str(label).replace("&", "&amp;")
        lines.append(f"  {_dot_string(label)} [label={_dot_string(shown)}];")
    for better, worse, value in graph.edges(data="value"):
        lines.append(f'  {_dot_string(better)} -> {_dot_string(worse)} [label="{value:.2f}"];')
    lines.append("}\n")
    return "\n".join(lines).encode()


def _dot_string(label: Any) -> str:
    escaped = str(label).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def _graphml_bytes(order: PartialOrder) -> bytes:
    """The graph as GraphML, which is XML."""
    from networkx import write_graphml

    for label in order.labels:
        if _NOT_IN_XML.search(str(label)):
            raise ValueError(f"GraphML cannot hold the control character in the label {label!r}.")
    content = BytesIO()
    write_graphml(order.to_networkx(), content)
    return content.getvalue()
