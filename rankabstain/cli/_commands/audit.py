"""``rankabstain audit``: whether a saved model still keeps its error target."""

import math
import warnings
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config

from rankabstain._data.tables import take_rows
from rankabstain._data.target_checks import check_targets
from rankabstain._estimators.unwrap import final_step
from rankabstain._types import Array
from rankabstain.abstention import Audit, audit
from rankabstain.cli._models.saved import open_model
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._output.results import Row, check_outputs, deliver
from rankabstain.cli._reading.files import read_column, read_new_rows, read_truth
from rankabstain.cli._reading.flags import as_flags
from rankabstain.io import RankingData

# The exit status if the promise is broken. A mistake in the command has 2.
_BROKEN = 1
# The keys of a layout that say which lines of a file make a row, and by which columns a workbook's
# sheet is known.
_ABOUT_ROWS = ("id", "lines", "features_file", "transposed", "columns")


def run(args: Namespace) -> int:
    """Audit MODEL on the rows of FILE, and print or write the table."""
    table_format = check_outputs(args)
    saved = open_model(args.model, "predict", args.id)
    training = saved.table or {}
    data = read_truth(args, args.file, training)
    if "wins" in training.get("options", {}):
        _forget_training_rows(saved.model)
    _warn_of_what_the_model_lacks(args.model, saved.model, data)
    layout = _layout_for_features(training, data)
    X = pd.DataFrame(read_new_rows(args, args.file, layout)).reset_index(drop=True)
    segments = _segments(args, layout, X)
    if data._file_rows is not None:
        # A line with several tasks or games has its features only once.
        X = X.take(data._file_rows).reset_index(drop=True)
        segments = take_rows(segments, data._file_rows)

    with parallel_config(n_jobs=args.jobs), blaming(args.file), as_flags(["max_error", "by"]):
        rows = _rows_to_audit(data, len(X))
        report = audit(
            saved.model,
            take_rows(X, rows),
            take_rows(_spelled_as_in(saved.model, data.Y), rows),
            groups=take_rows(data.groups, rows),
            by=take_rows(segments, rows),
            max_error=args.max_error,
            confidence=args.confidence,
        )

    # The status must tell the verdict even if a reader such as `head` has stopped listening.
    with suppress(BrokenPipeError):
        _show(report, args, table_format)
    return _BROKEN if report.verdict == "broken" else 0


def _forget_training_rows(model: Any) -> None:
    """A row of a table of wins stands for many games, and a new game may equal it in everything."""
    while model is not None:
        wrapper = final_step(model)
        wrapper._seen = None
        model = getattr(wrapper, "ranker_", None)


def _warn_of_what_the_model_lacks(path: Path, model: Any, data: RankingData) -> None:
    """A model from Python or from an earlier release may know less than an audit relies on."""
    ranker = final_step(model)
    names = check_targets(_spelled_as_in(model, data.Y)).labels
    is_numbered = list(ranker.labels_) == list(range(len(ranker.labels_)))
    if is_numbered and set(names) != set(ranker.labels_):
        labels = ", ".join(map(repr, check_targets(data.Y).labels))
        warnings.warn(
            f"{path}: its labels have no names, so they are taken to be {labels}, in this order.",
            stacklevel=2,
        )
    if getattr(ranker, "_seen", None) is None:
        note(f"{path} does not remember its training rows. Make sure that these are others.")


def _show(report: Audit, args: Namespace, table_format: str) -> None:
    """Print or write the table and the conclusion."""
    if args.out or args.format:
        deliver(args, table_format, _rows_of(report), {})
        note(report._conclusion())
    else:
        table = report.table.rename_axis(None)
        formats = {"rows_needed": "{:.0f}".format}
        print(table.to_string(float_format="{:.3f}".format, formatters=formats, na_rep=""))
        print(f"\n{report._conclusion()}")


def _layout_for_features(training: dict[str, Any], data: RankingData) -> dict[str, Any]:
    """The features of training, in the rows that the rankings were found in.

    The file may be long where the training file was wide, or the other way round.
    """
    layout = {name: value for name, value in training.items() if name not in _ABOUT_ROWS}
    return layout | {name: value for name, value in data._layout.items() if name in _ABOUT_ROWS}


def _spelled_as_in(model: Any, Y: Any) -> Any:
    """Y with the model's names for its labels. As for features, the letter case may differ."""
    if not isinstance(Y, pd.DataFrame):
        return Y
    # A model from Python may have numbers for names, where a file has text.
    absent = {str(name).casefold(): name for name in final_step(model).labels_ if name not in Y}
    known = set(final_step(model).labels_)
    return Y.rename(columns={name: absent.get(name.casefold(), name) for name in set(Y) - known})


def _rows_to_audit(data: RankingData, n_rows: int) -> Array:
    """The positions of the rows that count, in a file with features for `n_rows` rows.

    Both readers keep the file's order, so rows are paired by position, whatever their ids are.
    """
    # A table of features may hold instances without results, which come after all others.
    informative = check_targets(data.Y).informative
    if len(informative) < n_rows or informative[n_rows:].any():
        raise ValueError(f"it has {len(informative)} rankings but {n_rows} rows of features.")
    if data.sample_weight is None:
        return np.arange(n_rows)
    # As in the guarantees, a row counts once unless its weight is 0.
    rows = np.flatnonzero(data.sample_weight[:n_rows])
    if not len(rows):
        raise ValueError("every row has the weight 0.")
    return rows


def _segments(args: Namespace, layout: dict[str, Any], X: pd.DataFrame) -> Array | None:
    """Each row's value in the column of --by; None without that option."""
    if args.by is None:
        return None
    if layout["kinds"].get(args.by) == "text":
        return X[args.by].to_numpy()
    column = pd.DataFrame(read_column(args, args.file, layout, args.by))
    return column[args.by].to_numpy()


def _rows_of(report: Audit) -> list[Row]:
    """The table's lines. JSON has neither NaN nor infinity, so those are left empty."""
    rows = report.table.reset_index().to_dict("records")
    for row in rows:
        for name, value in row.items():
            if isinstance(value, float) and not math.isfinite(value):
                row[name] = None
    return rows
