"""Write and open a model's file."""

import os
from io import BytesIO
from pathlib import Path
from typing import IO, Any, NamedTuple

from rankabstain._record import Fields, Record
from rankabstain._runtime.archive import pack, unpack
from rankabstain._runtime.files import write_files
from rankabstain._runtime.progress import reported
from rankabstain._runtime.versions import versions
from rankabstain.rankers import Ranker
from rankabstain.storage import _table
from rankabstain.storage._parts import read, write

# This rises only if an older version would misread a new file.
FORMAT = 1
# This tells a model from the other archives that the package writes.
_CONTENT = "rankabstain model"


class Saved(NamedTuple):
    """A model, with what the command line keeps beside it.

    `table` says how its training file was read. Shortlists have `top` labels, and come from the
    `chooser` if that is not the model itself.
    """

    model: Any
    table: dict[str, Any] | None = None
    top: int | None = None
    chooser: Any = None


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file that every later version opens, and that holds no code.

    A failure leaves any earlier file as it was. A neighbour model's file holds its training rows,
    and that of a forest or a stack holds their rankings.

    Parameters
    ----------
    model : a fitted ranker, wrapper or classifier, or a distribution
        It may be in a Pipeline behind scikit-learn's scalers, `SimpleImputer`, `PCA` or
        `TruncatedSVD`. A search is saved as its best estimator.
    path : path
        The file to write.

    Raises
    ------
    ValueError
        If a part has no saved form, such as a classifier or a distance of your own.

    Examples
    --------
    >>> import rankabstain as ra
    >>> save(ra.LinearRanker().fit(*ra.datasets.load_iris_ranking()), "iris.model")
    """
    save_all(Saved(model), path)


@reported("saving")
def save_all(saved: Saved, path: str | os.PathLike[str]) -> None:
    """`save` for a model together with what the command line keeps beside it."""
    try:
        content = pack(_document(saved))
        # A file that would not open is better refused now than next year.
        _opened(BytesIO(content))
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)} was not written, since {error}") from None
    write_files({Path(path): content})


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file of `save`, or of ``rankabstain fit``. No code in it is run.

    Parameters
    ----------
    path : path
        The file to read.

    Returns
    -------
    The fitted model

    Raises
    ------
    ValueError
        If the file is cut short, altered, of another kind, too large or of a later format.

    Examples
    --------
    >>> import rankabstain as ra
    >>> save(ra.Mallows([2, 1, 3], 0.5), "mallows.model")
    >>> load("mallows.model")
    Mallows(center=[2, 1, 3], theta=0.5, distance='kendall')
    """
    return load_all(path).model


@reported("loading")
def load_all(path: str | os.PathLike[str]) -> Saved:
    """`load` for a model together with what the command line keeps beside it."""
    with open(path, "rb") as file:
        try:
            return _opened(file)
        except (ValueError, RecursionError, MemoryError) as error:
            raise ValueError(
                f"{os.fspath(path)} does not open as a saved model: {error}"
            ) from error


def _document(saved: Saved) -> Fields:
    """All that the file holds, as plain values and arrays."""
    document = {
        "content": _CONTENT,
        "format": FORMAT,
        "written_with": versions(),
        "model": write(saved.model),
        "table": None,
        "top": saved.top,
        "chooser": None,
    }
    if saved.table is not None:
        document["table"] = _table.write(saved.table)
    if saved.chooser is not None:
        document["chooser"] = write(saved.chooser)
    return document


def _check_format(document: Any) -> None:
    """Refuse a file that holds no model, or is of a later format."""
    if not isinstance(document, dict) or document.get("content") != _CONTENT:
        raise ValueError("it holds something else.")
    number = Record(document, "file").count("format")
    if number > FORMAT:
        raise ValueError(
            f"it has format {number}, and this version reads up to {FORMAT}. Upgrade rankabstain."
        )


def _opened(file: IO[bytes]) -> Saved:
    """The contents of a file, each field of which is checked."""
    record = Record(unpack(file, _check_format), "file", read)
    saved = Saved(read(record.record("model")))
    if record.has("table"):
        saved = saved._replace(table=_table.read(record.record("table")))
    if record.has("top"):
        saved = saved._replace(top=record.count("top"))
    if record.has("chooser"):
        saved = saved._replace(chooser=read(record.record("chooser"), Ranker))
    return saved
