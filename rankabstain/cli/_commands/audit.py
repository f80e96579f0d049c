"""``rankabstain audit``: whether a saved model still keeps its error target."""

import math
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config

from rankabstain._data.tables import take_rows
from rankabstain.abstention import Audit, audit
from rankabstain.cli._models.saved import open_model
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._output.results import Row, check_outputs, deliver
from rankabstain.cli._reading.files import read_column, read_new_rows, read_truth
from rankabstain.cli._reading.flags import as_flags
from rankabstain.io import RankingData

# The exit status if the promise is broken. A mistake in the command has 2.
_BROKEN = 1


def run(args: Namespace) -> int:
    """Audit MODEL on the rows of FILE, and print or write the table."""
    table_format = check_outputs(args)
    saved = open_model(args.model, "predict", args.id)
    layout = saved.table or {}
    data = read_truth(args, args.file, layout)
    X = _in_step_with(data, read_new_rows(args, args.file, layout), args)
    segments = _segments(args, layout, data, X)

    # As in the guarantees, a row counts once unless its weight is 0.
    rows = np.arange(len(X))
    if data.sample_weight is not None:
        rows = np.flatnonzero(data.sample_weight)
    with parallel_config(n_jobs=args.jobs), blaming(args.file), as_flags(["max_error", "by"]):
        report = audit(
            saved.model,
            take_rows(X, rows),
            take_rows(data.Y, rows),
            groups=take_rows(data.groups, rows),
            by=take_rows(segments, rows),
            max_error=args.max_error,
            confidence=args.confidence,
        )

    if args.out or args.format:
        deliver(args, table_format, _rows_of(report), {})
        note(report._conclusion())
    else:
        table = report.table.rename_axis(None)
        formats = {"rows_needed": "{:.0f}".format}
        print(table.to_string(float_format="{:.3f}".format, formatters=formats, na_rep=""))
        print(f"\n{report._conclusion()}")
    return _BROKEN if report.verdict == "broken" else 0


def _in_step_with(data: RankingData, X: pd.DataFrame, args: Namespace) -> pd.DataFrame:
    """Columns that were read apart from the rankings, with one row for each ranking."""
    if data.ids is not None and X.index.name is not None and X.index.is_unique:
        ids = pd.Index(data.ids)
        if ids.isin(X.index).all():
            X = X.loc[ids]
    if len(X) != len(data.Y):
        raise ValueError(
            f"{args.file}: it has {len(data.Y)} rankings but {len(X)} rows of features. Its layout "
            "must be that of the training file."
        )
    # Rows are paired by position from here on.
    return X.reset_index(drop=True)


def _segments(args: Namespace, layout: dict[str, Any], data: RankingData, X: pd.DataFrame) -> Any:
    """Each row's value in the column of --by; None without that option."""
    if args.by is None:
        return None
    if layout["kinds"].get(args.by) == "text":
        return X[args.by].to_numpy()
    column = read_column(args, args.file, layout, args.by)
    return _in_step_with(data, column, args)[args.by].to_numpy()


def _rows_of(report: Audit) -> list[Row]:
    """The table's lines. JSON has neither NaN nor infinity, so those are left empty."""
    rows = report.table.reset_index().to_dict("records")
    for row in rows:
        for name, value in row.items():
            if isinstance(value, float) and not math.isfinite(value):
                row[name] = None
    return rows
