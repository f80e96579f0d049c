"""New rows, read in the same way as the training rows."""

from typing import Any

import pandas as pd

from rankabstain._core.types import Sparse
from rankabstain.io import _kinds
from rankabstain.io._classes import is_libsvm, read_libsvm
from rankabstain.io._data import ClassData, RankingData
from rankabstain.io._open import File
from rankabstain.io._source import FilePath, fault, listing
from rankabstain.io._transpose import name_column, turned


def read_features(
    path: FilePath, like: RankingData | ClassData, **format: Any
) -> pd.DataFrame | Sparse:
    r"""Read the features of new rows.

    Columns are matched to those of `like` by name and read as the same kinds; others are ignored.

    Parameters
    ----------
    path : path
        The file to read.
    like : RankingData or ClassData
        The training data, as a reader returned it.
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
    return read_like(path, like._layout, **format)


def read_like(path: FilePath, layout: dict[str, Any], **format: Any) -> pd.DataFrame | Sparse:
    """`read_features`, given only what a reader noted about the training file."""
    file = File(path, **format)
    if "first_index" in layout:
        if not is_libsvm(file.text):
            raise fault(path, "the training file is in LIBSVM's format, so this one must be too.")
        X = read_libsvm(file)[0]
        # A feature that training never saw has no weight in any model.
        X.resize(X.shape[0], layout["first_index"] + layout["width"])
        return X[:, layout["first_index"] :]
    kinds = layout.get("kinds", {})
    sheet = file.table(0 if layout.get("headless") and format.get("header") is None else None)
    if layout.get("transposed"):
        names = name_column(sheet, sheet.find(layout["id"]))
        sheet = turned(sheet, names, [column for column in sheet.cells if column != names])
    # As in the options, a name may differ in letter case.
    sheet.cells |= {name: sheet.cells[own] for name in kinds if (own := sheet.find(name))}
    if absent := [column for column in kinds if column not in sheet.cells]:
        raise sheet.fault(
            f"the training features {listing(absent)} are not among its columns, "
            f"{listing(sheet.cells)}."
        )
    if sheet.headless and len(sheet.cells) != layout["width"] and list(sheet.cells) != list(kinds):
        raise sheet.fault(
            "without a header, its columns must stand where the training file's do.", 0
        )
    sheet.habits["day_first"] = layout.get("day_first")
    X = _kinds.features(sheet, kinds)
    X.attrs["notes"] = tuple(sheet.notes)
    key = sheet.find(layout.get("id") or "") or sheet.row_names
    return X if key is None else X.set_axis(pd.Index(sheet.names(key)))
