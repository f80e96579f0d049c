"""The 21 standard label ranking sets, and the sets with ties."""

import os
import re
import zlib
from http.client import HTTPException
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml, get_data_home

from rankabstain._data.validation import check_choice

# The number under which OpenML keeps each set.
_OPENML_IDS = {
    "authorship": 42834,
    "bodyfat": 42837,
    "calhousing": 42839,
    "cold": 42840,
    "cpu": 42841,
    "diau": 42842,
    "dtt": 42843,
    "elevators": 42845,
    "fried": 42846,
    "glass": 42847,
    "heat": 42849,
    "housing": 42850,
    "iris": 42851,
    "pendigits": 42856,
    "segment": 42859,
    "spo": 42861,
    "stock": 42862,
    "vehicle": 42863,
    "vowel": 42865,
    "wine": 42867,
    "wisconsin": 42869,
}
BENCHMARKS = tuple(_OPENML_IDS)
# Some of these have the name of a set above, but they are other data.
_OPENML_IDS_WITH_TIES = {
    "algae": 45755,
    "authorship": 42835,
    "blocks": 42836,
    "breast": 42838,
    "ecoli": 42844,
    "glass": 42848,
    "iris": 42871,
    "letter": 42853,
    "libras": 42855,
    "movies": 45738,
    "pendigits": 42857,
    "satimage": 42858,
    "segment": 42860,
    "vehicle": 42864,
    "vowel": 42866,
    "wine": 42872,
    "yeast": 42870,
}

# How `fetch_openml` reports no connection, a transfer that broke off, or a damaged file.
_DOWNLOAD_ERRORS = (OSError, ValueError, EOFError, HTTPException, zlib.error)


def fetch_benchmark(
    name: str, data_home: str | os.PathLike[str] | None = None, *, ties: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One of the sets that Cheng, Hühn and Hüllermeier made from UCI, Statlog and yeast data.

    Parameters
    ----------
    name : str
        One of `BENCHMARKS`, unless `ties`.
    data_home : path, optional
        By default ``$RANKABSTAIN_DATA``, or else scikit-learn's data folder. If it has
        ``label_ranking/NAME.csv``, with the ranks in columns ``L1..Lm``, that file is read.
        Otherwise the set is downloaded from OpenML, and kept in that folder.
    ties : bool
        Give one of Alfaro, Aledo and Gámez's partial label ranking sets, in which equal ranks mean
        equal labels. Its local file is ``ties/NAME.csv``. The names are algae, authorship, blocks,
        breast, ecoli, glass, iris, letter, libras, movies, pendigits, satimage, segment, vehicle,
        vowel, wine and yeast.

    Returns
    -------
    X : DataFrame of shape (n, d)
    Y : DataFrame of shape (n, m)

    References
    ----------
    Cheng, Hühn and Hüllermeier, "Decision tree and instance-based learning for label ranking",
    ICML, 2009.

    Alfaro, Aledo and Gámez, "Learning decision trees for the partial label ranking problem",
    International Journal of Intelligent Systems, 2021.

    Examples
    --------
    >>> X, Y = fetch_benchmark("vowel")  # doctest: +SKIP
    """
    if not isinstance(ties, bool | np.bool_):
        raise ValueError(f"ties must be True or False, got {ties!r}.")
    if ties:
        folder = "ties"
        openml_ids = _OPENML_IDS_WITH_TIES
    else:
        folder = "label_ranking"
        openml_ids = _OPENML_IDS
    check_choice(name, "name", openml_ids)
    home = Path(data_home or os.environ.get("RANKABSTAIN_DATA") or get_data_home()).expanduser()
    path = home / folder / f"{name}.csv"
    if path.exists():
        table = pd.read_csv(path).rename(columns=str.strip)
        return _split(table, str(path), text_allowed=ties)
    try:
        table = _download(openml_ids[name], home)
    except _DOWNLOAD_ERRORS as error:
        raise OSError(
            f"Could not download {name!r} from OpenML ({error}). To work offline, put the data "
            f"in {path}, or name its folder with data_home or $RANKABSTAIN_DATA."
        ) from error
    return _split(table, f"OpenML set {openml_ids[name]}", text_allowed=ties)


def _download(openml_id: int, home: Path) -> pd.DataFrame:
    """A set from OpenML, or from scikit-learn's cache of it in the folder `home`."""
    cached_before = _cached_files(home)
    try:
        # The default parser fails on nominal ranks such as {1,2,10} with pandas 3.
        data = fetch_openml(
            data_id=openml_id, data_home=str(home), as_frame=True, n_retries=1, parser="liac-arff"
        )
    except _DOWNLOAD_ERRORS:
        # Scikit-learn 1.8 keeps a damaged download, and would then fail on it at every call.
        for file in _cached_files(home) - cached_before:
            file.unlink(missing_ok=True)
        raise
    return data.frame


def _cached_files(home: Path) -> set[Path]:
    """What `fetch_openml` has downloaded into this folder."""
    return set((home / "openml").rglob("*.gz"))


def _split(
    table: pd.DataFrame, origin: str, text_allowed: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The features and the ranks of a set, as floats. Errors name the set by its `origin`.

    If `text_allowed`, a feature that holds no number at all stays text, as some of algae's do.
    """
    labels = [column for column in table if re.fullmatch(r"L\d+", column)]
    if len(labels) < 2:
        raise ValueError(f"{origin} must be comma-separated, with the ranks in columns L1..Lm.")
    numeric = []
    for column in table:
        may_be_text = text_allowed and column not in labels
        if may_be_text and pd.to_numeric(table[column], errors="coerce").isna().all():
            continue
        numeric.append(column)
    try:
        table = table.astype(dict.fromkeys(numeric, float))
    except ValueError as error:
        raise ValueError(f"{origin} must hold numbers only: {error}.") from None
    return table.drop(columns=labels), table[labels]
