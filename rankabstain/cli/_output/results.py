"""Where a command's results go, and its table as CSV, JSON Lines or a workbook.

The destinations are checked before the work, so that a long run does not fail at its end.
"""

import csv
import json
import math
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from io import StringIO
from pathlib import Path
from typing import Any, TypeAlias

from rankabstain._data.cells import quoted
from rankabstain._runtime.files import check_writable, write_files
from rankabstain.cli._output.pictures import PICTURES, require_pictures
from rankabstain.cli._output.workbook import require_workbooks, workbook_bytes

# One line of a result, by the names of its fields.
Row: TypeAlias = dict[str, Any]

# The options that name something to write. Every other path among the arguments is an input.
_OUTPUT_OPTIONS = ("out", "graph_dir", "plot", "cache", "assignments")
# A spreadsheet would run a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_destinations(outputs: Iterable[Path], args: Namespace, flag: str = "--out") -> None:
    """Fail if a result could not be written, or would replace an input."""
    inputs = _input_files(args)
    for output in outputs:
        check_writable(output)
        if output.exists() and any(output.samefile(path) for path in inputs):
            raise ValueError(f"{output} is an input file; choose another {flag}.")


def _input_files(args: Namespace) -> list[Path]:
    """The files that the command reads, as far as they exist."""
    paths = []
    for option, value in vars(args).items():
        if isinstance(value, Path) and option not in _OUTPUT_OPTIONS:
            paths.append(value)
            if value.is_dir():  # It is an ASlib scenario.
                paths += value.glob("*.arff")
    return [path for path in paths if path.exists()]


def check_outputs(args: Namespace, numbered_after: str | None = None) -> str:
    """Check --out, --format, --graphs and --plot. Return the table's format, by its usual ending.

    A single graph is named after the command. A command that writes several gives
    `numbered_after`, the text that stands before the number in their names.
    """
    graph_formats = getattr(args, "graphs", [])
    outputs = []
    if args.out:
        outputs.append(args.out)
    for ending in graph_formats:
        if numbered_after is None:
            outputs.append(args.graph_dir / f"{args.command}.{ending}")
        else:
            # How many graphs there will be is not known yet, so any earlier one may be replaced.
            outputs.append(args.graph_dir / f"{numbered_after}1.{ending}")
            outputs += args.graph_dir.glob(f"{numbered_after}[0-9]*.{ending}")
    check_destinations(outputs, args)
    if set(graph_formats) & set(PICTURES):
        require_pictures()
    if getattr(args, "plot", None):
        _check_plot(args)

    table_format = _table_format(args)
    if table_format == "xlsx":
        if not args.out:
            raise ValueError("a workbook cannot be printed, so --format xlsx needs --out.")
        require_workbooks()
    return table_format


def _check_plot(args: Namespace) -> None:
    if ending_of(args.plot) not in PICTURES:
        raise ValueError(f"{args.plot}: --plot must end in .png, .svg or .pdf.")
    check_destinations([args.plot], args, "--plot")
    require_pictures()


def check_second_table(path: Path, flag: str, args: Namespace) -> None:
    """Check the destination of a table that is written beside that of --out."""
    if ending_of(path) not in _ENCODERS:
        raise ValueError(f"{path}: {flag} must end in .csv, .jsonl or .xlsx.")
    if args.out is not None and path.resolve() == args.out.resolve():
        raise ValueError(f"{path}: {flag} and --out must be different files.")
    check_destinations([path], args, flag)
    if ending_of(path) == "xlsx":
        require_workbooks()


def table_bytes(rows: Sequence[Row], table_format: str) -> bytes:
    """The rows as a file with this ending."""
    return _ENCODERS[table_format](rows)


def _table_format(args: Namespace) -> str:
    """That of --format, or else the one that the ending of --out stands for."""
    if args.format:
        return str(args.format)
    if not args.out:
        return "csv"
    if ending_of(args.out) not in args.formats:
        raise ValueError(
            f"{args.out}: --out must end in {args.endings}, or --format must say which."
        )
    return ending_of(args.out)


def ending_of(path: Path) -> str:
    """A file's ending in lower case, without the dot."""
    return path.suffix.lower().removeprefix(".")


def deliver(
    args: Namespace, table_format: str, rows: Sequence[Row], other_files: dict[Path, bytes]
) -> None:
    """Write the rows to --out or to standard output, together with the other files."""
    deliver_bytes(args, table_bytes(rows, table_format), other_files)


def deliver_bytes(args: Namespace, content: bytes, other_files: dict[Path, bytes]) -> None:
    """The same for a result that is encoded already."""
    if args.out:
        write_files({**other_files, args.out: content})
        return
    write_files(other_files)
    # The bytes go out as they are, whatever the console's encoding. A notebook takes only text.
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
    else:
        sys.stdout.write(content.decode())


def csv_bytes(rows: Sequence[Row]) -> bytes:
    """The rows as CSV, under the field names of the first."""
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_csv_cell(name) for name in rows[0])
    for row in rows:
        writer.writerow(_csv_cell(value) for value in row.values())
    return text.getvalue().encode()


def _csv_cell(value: Any) -> Any:
    """A value as a spreadsheet should get it: NaN is empty, and text stays text."""
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return f"{value:.10g}"
    value = in_one_cell(value)
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def in_one_cell(value: Any) -> Any:
    """A list of labels as text. Any other value stays as it is."""
    if isinstance(value, list):
        return "; ".join(quoted(label) for label in value)
    return value


def _xlsx_bytes(rows: Sequence[Row]) -> bytes:
    cells = [list(map(in_one_cell, row.values())) for row in rows]
    return workbook_bytes(list(rows[0]), cells)


def _json_lines_bytes(rows: Sequence[Row]) -> bytes:
    lines = [json.dumps(row, ensure_ascii=False) + "\n" for row in rows]
    return "".join(lines).encode()


_ENCODERS = {"csv": csv_bytes, "jsonl": _json_lines_bytes, "xlsx": _xlsx_bytes}


def row_ids(X: Any) -> list[Any]:
    """The ids of new rows, or else their numbers from 1."""
    index = getattr(X, "index", None)
    if getattr(index, "name", None) is not None:
        return list(X.index)
    return list(range(1, X.shape[0] + 1))
