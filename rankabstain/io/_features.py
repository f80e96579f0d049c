"""New rows, read in the same way as the training rows."""

from typing import Any

import pandas as pd

from rankabstain._types import Sparse
from rankabstain.io._classes import is_libsvm, read_libsvm
from rankabstain.io._data import ClassData, RankingData
from rankabstain.io._formats import aslib as _aslib
from rankabstain.io._formats.file import File
from rankabstain.io._layouts.instances import features_of_new, new_instances, open_features
from rankabstain.io._layouts.transpose import name_column, turned
from rankabstain.io._source import FilePath, counted, fault, listing
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values import features as _kinds
from rankabstain.io._values.summaries import check_rows


def read_features(
    path: FilePath,
    like: RankingData | ClassData,
    *,
    features: FilePath | None = None,
    **format: Any,
) -> pd.DataFrame | Sparse:
    r"""Read the features of new rows.

    Columns are matched to those of `like` by name and read as the same kinds; others are ignored.
    If `like` came from a long or pairwise table, the lines of one instance give one row.

    Parameters
    ----------
    path : path
        The file to read.
    like : RankingData or ClassData
        The training data, as a reader returned it.
    features : path, optional
        The features of the instances that a long or pairwise file names. By default they are the
        file's own, or else those in the table of features that `like` was read with.
    **format
        As in `read_rankings`.

    Returns
    -------
    DataFrame of shape (n, d)
        Indexed by the id column if the file has it. A sparse matrix for a LIBSVM file.
        ``attrs["notes"]`` says what the reader skipped or assumed.

    Examples
    --------
    >>> from pathlib import Path
    >>> from rankabstain.io import read_rankings
    >>> _ = Path("old.csv").write_text("name,age,L1,L2\nx,31,1,2\n")
    >>> _ = Path("new.csv").write_text("age,name\n40,y\n")
    >>> read_features("new.csv", read_rankings("old.csv", id="name")).to_dict()
    {'age': {'y': 40.0}}
    """
    return read_like(path, like._layout, features, **format)


def _sparse_like(file: File, layout: dict[str, Any]) -> Sparse:
    if not is_libsvm(file.text):
        raise fault(file.path, "the training file is in LIBSVM's format, so this one must be too.")
    X = read_libsvm(file)[0]
    # A feature that training never saw has no weight in any model.
    X.resize(X.shape[0], layout["first_index"] + layout["width"])
    X = X[:, layout["first_index"] :]
    X.attrs = {"notes": file.notes}
    return X


def _usual_features(sheet: Sheet, layout: dict[str, Any]) -> FilePath | None:
    """The table to look in, if the new rows name their instances but do not hold the features."""
    found = [sheet.find(name) is not None for name in layout["kinds"]]
    if all(found) or not sheet.find(layout["lines"]["instance"]):
        return None
    if any(found) and not sheet.find(layout["lines"]["label"]):
        # This is a table of features that lacks some, and the error will name them.
        return None
    return _aslib.beside(sheet.path, _aslib.FEATURES) or layout.get("features_file")


def _match_columns(sheet: Sheet, layout: dict[str, Any]) -> None:
    """Give the sheet the training features under their own names."""
    kinds = layout.get("kinds", {})
    # As in the options, a name may differ in letter case.
    sheet.cells |= {name: sheet.cells[own] for name in kinds if (own := sheet.find(name))}
    if absent := [column for column in kinds if column not in sheet.cells]:
        cure = " If another table has them, set the option `features`." if "lines" in layout else ""
        raise sheet.fault(
            f"the training features {listing(absent)} are not among its columns, "
            f"{listing(sheet.cells)}.{cure}"
        )
    if sheet.headless and len(sheet.cells) != layout["width"] and list(sheet.cells) != list(kinds):
        raise sheet.fault(
            "without a header, its columns must stand where the training file's do.", 0
        )


def read_like(
    path: FilePath, layout: dict[str, Any], features: FilePath | None = None, **format: Any
) -> pd.DataFrame | Sparse:
    """`read_features`, given only what a reader noted about the training file."""
    if features is not None and "lines" not in layout:
        raise fault(path, "the option `features` needs training rows that were long or pairwise.")
    file = File(_aslib.runs_file(path), **format)
    if "first_index" in layout:
        return _sparse_like(file, layout)
    kinds = layout.get("kinds", {})
    sheet = file.table(0 if layout.get("headless") and format.get("header") is None else None)
    if layout.get("transposed"):
        names = name_column(sheet, sheet.find(layout["id"]))
        sheet = turned(sheet, names, [column for column in sheet.cells if column != names])
    else:
        check_rows(sheet)
    if "lines" in layout:
        features = features or _usual_features(sheet, layout)
    if features is not None:
        sheet = features_of_new(sheet, open_features(features, format), layout)
    _match_columns(sheet, layout)
    if "lines" in layout:
        sheet = new_instances(sheet, layout["lines"], list(kinds))
    sheet.habits["day_first"] = layout.get("day_first")
    X = _kinds.features(sheet, kinds)
    key = sheet.find(layout.get("id") or "") or sheet.row_names
    if key is None and "lines" in layout:
        key = sheet.find(layout["lines"]["instance"])
    if key is not None:
        X = X.set_axis(pd.Index(sheet.names(key)))
        if X.index.has_duplicates:
            sheet.note(f"the rows have only {counted(X.index.nunique(), 'different id')}")
    X.attrs["notes"] = tuple(sheet.notes)
    return X
