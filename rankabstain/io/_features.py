"""New rows, read in the same way as the training rows.

Here a `layout` is what a reader noted about the training file. `_data.py` lists its keys.
"""

from typing import Any

import pandas as pd

from rankabstain._features.attributes import column_name
from rankabstain._runtime.progress import reported
from rankabstain._types import Sparse
from rankabstain.io._data import ClassData, RankingData
from rankabstain.io._formats.aslib import features_file, runs_file
from rankabstain.io._formats.file import File
from rankabstain.io._formats.libsvm import is_libsvm, read_libsvm
from rankabstain.io._layouts.attributes import attributes_like
from rankabstain.io._layouts.instances import look_up_features, one_row_an_instance, open_features
from rankabstain.io._layouts.transpose import name_column, transposed
from rankabstain.io._source import FilePath, counted, fault, listing
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import feature_table, needs_category_dtype
from rankabstain.io._values.summaries import check_rows


@reported("reading")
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
    Its attributes may be long or wide. In a long file, a new label gets columns of its own.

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
    X = read_like(path, like._layout, features, **format)
    if isinstance(like.X, pd.DataFrame):
        # The layout only says that these columns are text.
        for column in X.columns.intersection(like.X.select_dtypes("category").columns):
            X[column] = X[column].astype("category")
    return X


@reported("reading")
def read_like(
    path: FilePath, layout: dict[str, Any], features: FilePath | None = None, **format: Any
) -> pd.DataFrame | Sparse:
    """`read_features`, given only the training file's layout."""
    has_instances = "lines" in layout
    if features is not None and not has_instances:
        raise fault(path, "the option `features` needs training rows that were long or pairwise.")
    if layout.get("headless") and format.get("header") is None:
        format["header"] = 0
    file = File(runs_file(path), **format)
    if "first_index" in layout:
        return _sparse_like(file, layout)

    # A sheet of training rows may have more of these columns than that of the new rows has.
    known_columns = [*layout.get("kinds", {}), *layout.get("columns", [])]
    sheet = file.table(columns=known_columns, any_column=True)
    if layout.get("transposed"):
        key = name_column(sheet, sheet.find_key(layout["id"]))
        instances = [column for column in sheet.cells if column not in sheet.parts(key)]
        sheet = transposed(sheet, key, instances)
    else:
        check_rows(sheet)
    attributes = attributes_like(sheet, layout)
    if attributes is not None:
        layout = _without_attributes(layout)
    kinds = layout.get("kinds", {})
    if has_instances:
        features = features or _usual_features_file(sheet, layout)
    if features is not None:
        sheet = look_up_features(sheet, open_features(features, format), layout)
    _match_columns(sheet, layout)
    if has_instances:
        sheet = one_row_an_instance(sheet, layout["lines"], list(kinds))

    # If the new dates do not show whether the day comes first, they are read as in training.
    sheet.habits["day_first"] = layout.get("day_first")
    text_columns = [column for column, kind in kinds.items() if kind == "text"]
    categorical = {column for column in text_columns if needs_category_dtype(sheet, column)}
    X = feature_table(sheet, kinds, categorical)
    if attributes is not None:
        X = pd.concat([X, attributes], axis=1)
        X.attrs = attributes.attrs
    X = _indexed_by_id(X, sheet, layout)
    X.attrs["notes"] = tuple(sheet.notes)
    return X


def _without_attributes(layout: dict[str, Any]) -> dict[str, Any]:
    """The layout with only those features that a long table has once for each instance."""
    kinds = dict(layout["kinds"])
    for name, labels in layout.get("attributes", {}).items():
        for label in labels:
            del kinds[column_name(name, label)]
    return layout | {"kinds": kinds}


def _sparse_like(file: File, layout: dict[str, Any]) -> Sparse:
    """The rows of a LIBSVM file, with the columns of the training file."""
    if not is_libsvm(file.text):
        raise fault(file.path, "the training file is in LIBSVM's format, so this one must be too.")
    X, _ = read_libsvm(file.path, file.text)
    # A feature that training never saw has no weight in any model.
    X.resize(X.shape[0], layout["first_index"] + layout["width"])
    X = X[:, layout["first_index"] :]
    X.attrs = {"notes": file.notes}
    return X


def _usual_features_file(sheet: Sheet, layout: dict[str, Any]) -> FilePath | None:
    """The table to look in, if the new rows name their instances but do not hold the features."""
    instance = sheet.find_key(layout["lines"]["instance"])
    if instance is None:
        return None
    # The parts of a key are features too, but a file that only names its instances has them.
    further = [name for name in layout["kinds"] if sheet.find(name) not in sheet.parts(instance)]
    is_present = [sheet.find(name) is not None for name in further]
    if all(is_present):
        return None
    if any(is_present) and not sheet.find_key(layout["lines"]["label"]):
        # This is a table of features that lacks some, and the error will name them.
        return None
    return features_file(sheet.path) or layout.get("features_file")


def _match_columns(sheet: Sheet, layout: dict[str, Any]) -> None:
    """Give the sheet the training features under their own names."""
    names = list(layout.get("kinds", {}))
    # As in the options, a name may differ in letter case.
    columns = {name: sheet.find(name) for name in names}
    if "by" in layout:
        columns[layout["by"]] = sheet.find_key(layout["by"])
    width = len(sheet.cells)
    sheet.cells |= {name: sheet.cells[column] for name, column in columns.items() if column}
    absent = [name for name in names if name not in sheet.cells]
    if absent:
        cause = (
            f"the training features {listing(absent)} are not among its columns, "
            f"{listing(sheet.cells)}."
        )
        if (
            "attributes" in layout
            and "lines" in layout
            and not sheet.find_key(layout["lines"]["label"])
        ):
            cause += f" A long table needs the column {layout['lines']['label']!r}."
        elif "lines" in layout:
            cause += " If another table has them, set the option `features`."
        raise sheet.fault(cause)
    # The generated names hold only if the file has all the training columns, or just the features.
    if sheet.headless and width != layout["width"] and list(sheet.cells) != names:
        cause = "without a header, its columns must stand where the training file's do."
        raise sheet.fault(cause, 0)


def _indexed_by_id(X: pd.DataFrame, sheet: Sheet, layout: dict[str, Any]) -> pd.DataFrame:
    """The features, with the rows' names as their index if the sheet has any."""
    key = sheet.find_key(layout.get("id") or "") or sheet.row_names
    if key is None and "lines" in layout:
        key = sheet.find_key(layout["lines"]["instance"])
    if key is None:
        return X
    ids = pd.Index(sheet.names(key))
    if ids.has_duplicates:
        sheet.note(f"the rows have only {counted(ids.nunique(), 'different id')}")
    return X.set_axis(ids)
