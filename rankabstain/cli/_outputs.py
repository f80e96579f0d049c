"""Tables, graphs and pictures as bytes, in which names stay text."""

import csv
import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from importlib import import_module
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

from rankabstain._data import cells
from rankabstain._runtime.files import check_writable, write_files
from rankabstain.orders import PartialOrder

Record = dict[str, Any]

PICTURES = ("png", "svg", "pdf")


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        value = "; ".join(map(cells.quoted, value))
    if isinstance(value, float):
        return "" if value != value else f"{value:.10g}"
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def csv_bytes(records: Sequence[Record]) -> bytes:
    text = StringIO()
    rows = [records[0], *(record.values() for record in records)]
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def order_record(order: PartialOrder, form: str) -> Record:
    """What is asserted. JSON also gets each pair."""
    m = len(order.labels)
    record = {
        "order": str(order),
        "may_be_best": order.maximal(),
        "completeness": len(order.pairs()) / (m * (m - 1) / 2),
        "threshold": order.threshold,
    }
    if form == "jsonl":
        edges = order.to_networkx(reduce=False).edges(data=True)
        record["pairs"] = [{"better": a, "worse": b, **data} for a, b, data in edges]
        record["open"] = order.incomparable()
    return record


def with_summary(record: Record, summary: Any, labels: Sequence[Any], form: str) -> Record:
    """The record with a fitted model's numbers. CSV has a column for each label."""
    values = dict(zip(labels, summary.values.tolist(), strict=True))
    columns = {f"{summary.column} {label}": value for label, value in values.items()}
    return record | summary.extras | ({summary.column: values} if form == "jsonl" else columns)


def image_bytes(figure: Any, kind: str = "png") -> bytes:
    image = BytesIO()
    figure.savefig(image, format=kind, dpi=130)
    return image.getvalue()


def new_axes() -> Any:
    """The axes of a figure for a file, which pyplot does not keep open."""
    from matplotlib.figure import Figure

    return Figure((5.6, 4), layout="constrained").subplots()


def curves_bytes(curves: dict[str, Any], plot: str) -> bytes:
    """Named curves in one PNG, drawn by that function of `plotting`."""
    from rankabstain import plotting

    ax = new_axes()
    for name, curve in curves.items():
        getattr(plotting, plot)(curve, ax, name)
    return image_bytes(ax.figure)


def require_pictures() -> None:
    """Fail before the work, and with advice, if matplotlib is missing."""
    import_module("rankabstain._drawing.style")


def _dot(graph: Any) -> bytes:
    def quoted(label: Any) -> str:
        return '"' + str(label).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    # Graphviz reads entities in a label, so the node's name alone would not show as written.
    lines = [f"  {quoted(n)} [label={quoted(str(n).replace('&', '&amp;'))}];" for n in graph]
    lines += [
        f'  {quoted(a)} -> {quoted(b)} [label="{v:.2f}"];' for a, b, v in graph.edges(data="value")
    ]
    return "\n".join(["digraph {", "  node [shape=box, style=rounded];", *lines, "}\n"]).encode()


def graph_bytes(order: PartialOrder, kind: str) -> bytes:
    if kind in PICTURES:
        from rankabstain._drawing.hasse import figure

        return image_bytes(figure(order._covers(), order.labels), kind)
    if kind == "dot":
        return _dot(order.to_networkx())
    if bad := [
        label for label in order.labels if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", str(label))
    ]:
        raise ValueError(f"GraphML cannot hold the control character in the label {bad[0]!r}.")
    from networkx import write_graphml

    content = BytesIO()
    write_graphml(order.to_networkx(), content)
    return content.getvalue()


def check_destinations(outputs: Iterable[Path], args: Namespace) -> None:
    """Fail before the work if a result could not be written, or would replace an input."""
    inputs = [
        path for name in ("file", "train", "new", "features") if (path := getattr(args, name, None))
    ]
    inputs += [file for path in inputs if path.is_dir() for file in path.glob("*.arff")]
    for output in outputs:
        check_writable(output)
        if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
            raise ValueError(f"{output} is an input file; choose another --out.")


def _graph_files(args: Namespace, kind: str) -> list[Path]:
    """The first graph that the command writes, and the numbered ones that it may replace."""
    if args.command == "predict":
        prefix = ""
    elif getattr(args, "components", None):
        prefix = "camp-"
    else:
        return [args.graph_dir / f"{args.command}.{kind}"]
    earlier = args.graph_dir.glob(f"{prefix}[0-9]*.{kind}")
    return [args.graph_dir / f"{prefix}1.{kind}", *earlier]


def table_format(args: Namespace) -> str:
    """Check the output options, and return "csv" or "jsonl"."""
    graphs = getattr(args, "graphs", [])
    outputs = [args.out] if args.out else []
    for kind in graphs:
        outputs += _graph_files(args, kind)
    check_destinations(outputs, args)
    if set(graphs) & set(PICTURES):
        require_pictures()
    ending = args.out.suffix.lower()[1:] if args.out else "csv"
    if not args.format and ending not in ("csv", "jsonl"):
        raise ValueError(
            f"{args.out}: --out must end in .csv or .jsonl, or --format must say which."
        )
    return str(args.format or ending)


def deliver(
    args: Namespace, form: str, records: Sequence[Record], others: dict[Path, bytes]
) -> None:
    """Write the records to --out or standard output, together with other files."""
    if form == "csv":
        content = csv_bytes(records)
    else:
        content = "".join(
            json.dumps(record, ensure_ascii=False) + "\n" for record in records
        ).encode()
    write_files({**others, args.out: content} if args.out else others)
    if args.out:
        return
    # The bytes go out as they are, whatever the console's encoding. A notebook takes only text.
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
    else:
        sys.stdout.write(content.decode())


def row_ids(X: Any) -> list[Any]:
    """The ids of new rows, or else their numbers from 1."""
    named = getattr(getattr(X, "index", None), "name", None) is not None
    return list(X.index) if named else list(range(1, X.shape[0] + 1))
