"""Read features and rankings from a file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rankabstain._catalog import LAYOUTS
from rankabstain._data.validation import check_choice
from rankabstain._runtime.progress import reported
from rankabstain.io import _layouts
from rankabstain.io._data import RankingData
from rankabstain.io._formats.aslib import runs_file
from rankabstain.io._formats.blt import read_blt
from rankabstain.io._formats.file import File
from rankabstain.io._formats.libsvm import is_libsvm
from rankabstain.io._formats.preflib import is_preflib, read_preflib
from rankabstain.io._label_features import with_label_features
from rankabstain.io._options import REPEATS, Options, Roles, option_items
from rankabstain.io._source import FilePath, NoRankings, fault
from rankabstain.io._table.sheet import Columns
from rankabstain.io._values.summaries import check_rows


@reported("reading")
def read_rankings(
    path: FilePath,
    ranks: Columns = None,
    scores: Columns = None,
    order: str | None = None,
    *,
    long: Columns = None,
    pairs: Columns = None,
    matches: Columns = None,
    wins: Columns = None,
    choices: Columns = None,
    best_worst: Columns = None,
    features: FilePath | None = None,
    attributes: Columns = None,
    available: str | None = None,
    outcomes: Columns = None,
    label_features: FilePath | None = None,
    id: str | None = None,
    group: Columns = None,
    weight: str | None = None,
    drop: Columns = None,
    text: Columns = None,
    labels: Sequence[str] | None = None,
    unranked: str = "missing",
    higher_is_better: bool | None = None,
    tolerance: float = 0,
    repeats: str | None = None,
    marks: Columns = None,
    last: Columns = None,
    separator: str | None = None,
    shown: Columns = None,
    transpose: bool = False,
    **format: Any,
) -> RankingData:
    r"""Read features and rankings from text, a workbook, JSON, Parquet, ARFF, PrefLib or BLT.

    With no options it recognises columns ``L1..Lm``, one order column, the columns
    ``model_a``, ``model_b`` and ``winner``, and the formats that describe themselves. Several
    columns are a list, or text such as ``"a,b,c"`` or ``"a..e"``. ``"a+b"`` joins columns into
    one id, instance, label, side or group, unless a column has that very name.

    Parameters
    ----------
    path : path
        The file to read, or the folder of an ASlib scenario.
    ranks, scores : columns, optional
        One for each label.
    order : column, optional
        Cells such as ``a > b = c``.
    long, pairs : three columns, optional
        (instance, label, score), or (instance, winner, loser).
    matches : two, three or four columns, optional
        One match on each line: (winner, loser), (first, second, outcome), or (first, second, and
        their two scores). An outcome names a side or its column, or is a word such as "tie" or H.
    wins : four or five columns, or "matrix", optional
        (first, second, the wins of each, and perhaps draws). In a matrix, each cell says how often
        its row beat its column. Each count becomes one match, with that `sample_weight`.
    choices : columns, optional
        One for each place, best first. The cells are labels.
    best_worst : columns, optional
        The best and the worst of the labels `shown`, by name or by a letter for the place (A is the
        first). The others that were shown tie between them. For several tasks in a row, such a
        pair for each, or a column marked Most or Least for each of `shown`. Each task becomes a
        row, and each respondent a group.
    features : path, optional
        A table with one row for each instance of a long or pairwise table.
    attributes : columns, optional
        Those of a long table that vary within an instance. "price" becomes "price[bus]",
        "price[car]" and so on in X, and "income[bus]" is for that label alone. A label without a
        line is not on offer: its attributes and its rank are missing.
    available : column, optional
        Says yes or no on each line of a long table. A label that was not on offer is unobserved.
    outcomes : two or three words, optional
        The codes of `matches` for: the first side won, the second won, a draw.
    label_features : path, optional
        A table with one row for each label, and perhaps for further ones.
    id, group, weight : column, optional
        Kept out of the features. For a leaderboard, `group` may be two columns.
    drop, text : columns, optional
        Features to leave out, and features to read as categories.
    labels : sequence of str, optional
        For an order column, matches, or a long or pairwise table. By default all, sorted.
    unranked : {"missing", "last"}
        What it means that a row gives a label no rank or score.
    higher_is_better : bool, optional
        For scores. True by default, but for ASlib as its description says.
    tolerance : float
        Scores this close are tied, as in `rankings.from_scores`.
    repeats : {"mean", "median", "min", "max"}, optional
        How to combine a long table's repeated measurements.
    marks : words, optional
        Cells that mean "nothing here", in any letter case. By default skipped, undervote and
        overvote.
    last : words, optional
        Cells such as DNF among ranks or scores. Their labels tie for last.
    separator : str, optional
        What stands between the labels of an order, if that is unclear.
    shown : columns, optional
        The labels that each row of `best_worst` offered. Without it, every row offered `labels`.
    transpose : bool
        The labels are the rows, named by `id` or the first column of text. `ranks` or `scores` may
        name rows or columns; without them, all the numbers are scores.
    **format
        ``sheet``, ``header`` (its line, or 0 for none), ``delimiter``, ``decimal``,
        ``day_first`` and ``encoding``. Each is detected if it is not given.

    Returns
    -------
    RankingData

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("drinks.csv").write_text("age;choice\n31,5;tea > rum\n58;rum = tea\n")
    >>> data = read_rankings("drinks.csv")
    >>> data.X.join(data.Y)
        age  rum  tea
    0  31.5  2.0  1.0
    1  58.0  1.0  1.0
    """
    # Each layout has an argument of its own name.
    arguments = locals()
    chosen = {name: arguments[name] for name in LAYOUTS if arguments[name] is not None}
    if len(chosen) > 1:
        raise fault(path, f"give only one of the options `{'` and `'.join(chosen)}`.")
    check_choice(unranked, "unranked", ("missing", "last"))
    if repeats is not None:
        check_choice(repeats, "repeats", REPEATS)
    # The command line sets this for the commands that use no features.
    skip_features = format.pop("_skip_features", False)
    # And these for a leaderboard.
    by = format.pop("_by", None)
    control = format.pop("_control", None)
    neutral = format.pop("_neutral", None)
    options = Options(
        Roles(id, group, weight, drop, text, skip_features, by),
        format,
        labels=option_items(labels),
        unranked=unranked,
        higher_is_better=higher_is_better,
        tolerance=tolerance,
        repeats=repeats,
        features=features,
        attributes=attributes,
        available=available,
        outcomes=option_items(outcomes),
        transpose=transpose,
        shown=shown,
        separator=separator,
        last=option_items(last),
        marks=option_items(marks),
        control=control,
        neutral=neutral,
    )
    file = File(runs_file(path), **format)
    if is_preflib(file.path, file.text):
        data = _from_ballots(file, "PrefLib", chosen, options)
    elif file.blt_text is not None:
        data = _from_ballots(file, "BLT", chosen, options)
    else:
        data = _from_table(file, chosen, options)
    if label_features is None:
        return data
    return with_label_features(data, label_features, format)


def _from_ballots(file: File, name: str, chosen: dict[str, Any], options: Options) -> RankingData:
    """Read a file in the format of this name, which has no columns for options to name."""
    options.refuse_all_but(file.path, ("unranked",), name)
    unused = [*chosen, *options.roles.options_set()]
    if unused:
        cause = f"the option `{unused[0]}` does not apply to a file read as {name}."
        raise fault(file.path, cause)
    if name == "BLT":
        data = read_blt(file.path, file.blt_text or "", options.unranked)
    else:
        data = read_preflib(file.path, file.text, options.unranked)
    return replace(data, notes=(*file.notes, *data.notes))


def _from_table(file: File, chosen: dict[str, Any], options: Options) -> RankingData:
    """Read a table. `chosen` holds the layout that the user named, if any, with its columns."""
    if not chosen and is_libsvm(file.text):
        cause = "this is in LIBSVM's format, which holds classes and no rankings."
        raise NoRankings(f"{file.path}: {cause}")
    named_columns = next(iter(chosen.values()), None)
    sheet = file.table(chosen.get("order"), chosen.get("choices"), named_columns)
    # In a transposed table, only the rows that turn out to be labels matter.
    if not options.transpose:
        check_rows(sheet)
    if chosen:
        name, columns = chosen.popitem()
        return _layouts.read(sheet, name, columns, options)
    if options.transpose:
        return _layouts.read(sheet, "scores", None, options)
    name, columns = _layouts.detect(sheet, options)
    return _layouts.read(sheet, name, columns, replace(options, detected=True))
