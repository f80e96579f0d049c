"""Read a file as the options say, and tell the user how it was understood."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from rankabstain import io
from rankabstain._catalog import LAYOUT_OPTIONS, LAYOUTS
from rankabstain._data.costs import check_costs
from rankabstain._data.matches import Matches
from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Targets
from rankabstain._data.ties import Ties
from rankabstain._types import Table
from rankabstain.cli._arguments.options import flag_of
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._reading import games, summary, words
from rankabstain.cli._reading.flags import as_flags, flag, with_flags

# The readers' options, which have the same names on the command line. They say how a file is
# written, what its other columns are, and where its rankings are.
_FORMAT = ("sheet", "header", "delimiter", "decimal", "encoding", "day_first")
_COLUMNS = ("id", "group", "weight", "drop", "text")
_RANKINGS = (*LAYOUTS, *LAYOUT_OPTIONS)
_LEADERBOARD = ("by", "control", "neutral")
_ALL_OPTIONS = (*_FORMAT, *_COLUMNS, *_RANKINGS, *_LEADERBOARD, "label_features", "target")


def ties_option(args: Namespace) -> Ties:
    """The reading of ties that --ties asks for, which is "unknown" by default."""
    return Ties.of(args.ties or "unknown")


def _values_of(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names}


def _table_options(args: Namespace) -> dict[str, Any]:
    """The options that the readers of rankings and of classes share."""
    options = _values_of(args, *_FORMAT, *_COLUMNS)
    options["text"] = words.text_for_the_reader(args)
    return options


def read_rankings(
    args: Namespace, path: Path, need_features: bool = True, draws_count: bool = False
) -> io.RankingData:
    """Read a file of rankings.

    `draws_count` says that the command takes drawn matches for ties unless the user objects.
    """
    options = _table_options(args) | _values_of(args, *_RANKINGS, "label_features")
    if args.command == "leaderboard":
        options |= {f"_{name}": getattr(args, name) for name in _LEADERBOARD}
    with as_flags(_ALL_OPTIONS), words.blaming_words(args):
        data = io.read_rankings(path, **options, _skip_features=not need_features)
    data = replace(data, notes=tuple(with_flags(text, _ALL_OPTIONS) for text in data.notes))
    _check_kinds_of_group(args, data)

    ties = ties_option(args)
    # The labels between the best and the worst share a rank only because their order is unknown.
    if args.best_worst and ties.are_outcomes:
        raise ValueError("--ties equal does not apply to --best-worst, which records no ties.")
    if args.ties is None and draws_count and isinstance(data.Y, Matches):
        ties = Ties.EQUAL

    with blaming(path):
        games.check_command(args, data)
        targets = check_targets(data.Y).reading(ties)
        _require_a_comparison(targets)
        if need_features and not data.X.shape[1] and data.label_features is None:
            cure = "Give a long table --features, or use 'rankabstain consensus'."
            if data._layout.get("varying"):
                cure += f" Or {summary.of_varying_columns(data)}."
            raise ValueError(f"it has no features. {cure}")
        free_text = words.free_text_in(args, data)
    note(summary.of_rankings(path, data, targets, need_features, free_text))

    # A user who gave no --ties may not know that ties are left out. But the rankers of attributes
    # have no other reading, and the options that were not chosen all tie.
    has_no_choice = args.best_worst or describes_labels(args)
    if args.ties is None and not ties.are_outcomes and not has_no_choice:
        advice = summary.of_many_ties(targets, data.sample_weight)
        if advice is not None:
            note(advice)
    if games.are_counted(data) and getattr(args, "max_error", None) is not None:
        with blaming(path):
            return games.single_games(data, args.seed)
    return data


def _check_kinds_of_group(args: Namespace, data: io.RankingData | io.ClassData) -> None:
    if isinstance(data.groups, pd.DataFrame) and args.command != "leaderboard":
        raise ValueError("--group names two columns, but only a leaderboard takes more than one.")


def describes_labels(args: Namespace) -> bool:
    """Whether the options give the labels attributes or features."""
    return args.attributes is not None or args.label_features is not None


def read_label_table(args: Namespace, labels: list[str], layout: dict[str, Any]) -> pd.DataFrame:
    """The table of --label-features beside a saved model, which has these `labels`."""
    options = _values_of(args, *_FORMAT)
    options["decimal"] = args.decimal or layout.get("decimal")
    with as_flags(_ALL_OPTIONS):
        return io._read_labels_like(args.label_features, labels, layout, options)


def options_to_remember(args: Namespace, data: io.RankingData) -> dict[str, Any]:
    """The options that say where a training file's rankings are, for reading another like it."""
    options = _values_of(args, *_RANKINGS, "group", "weight")
    # A later file will have a table of features of its own.
    del options["features"]
    layout = data._layout.get("name")
    if layout in ("ranks", "scores") and options[layout] and not args.transpose:
        # A range such as a..e would take other columns in a file that has them in another order.
        options[layout] = list(data._layout["columns"])
    if layout in LAYOUTS and "labels" in LAYOUTS[layout].options:
        # A later file need not mention every label.
        options["labels"] = list(check_targets(data.Y).labels)
    return {name: value for name, value in options.items() if value is not None}


def read_truth(args: Namespace, path: Path, layout: dict[str, Any]) -> io.RankingData:
    """A file's rankings, read as the training file's were, unless a flag says otherwise."""
    options = _values_of(args, *_FORMAT, *_RANKINGS, "group", "weight")
    remembered = dict(layout.get("options", {}))
    for name in LAYOUTS:
        if options[name]:
            remembered = _still_true_in(name, options[name], remembered)
    if layout.get("decimal"):
        remembered["decimal"] = layout["decimal"]
    untyped = [name for name in options if not _is_given(name, args)]
    taken_over = [name for name in untyped if remembered.get(name, options[name]) != options[name]]
    options |= {name: remembered[name] for name in taken_over}
    if layout.get("headless") and args.header is None:
        options["header"] = 0
    # Only these need the id: it names the labels, or the instances in a table of features.
    if options["transpose"] or options["features"]:
        options["id"] = layout.get("id")
    try:
        with as_flags(_ALL_OPTIONS):
            data = io.read_rankings(path, **options, _skip_features=True)
    except ValueError as error:
        if not taken_over:
            raise
        # The cause may be an option that the user has not typed.
        flags = " ".join(_as_typed(name, options[name]) for name in taken_over)
        raise ValueError(f"{error} As in training, it was read with {flags}.") from error
    _check_kinds_of_group(args, data)
    note(summary.of_rankings(path, data, check_targets(data.Y), False, []))
    if games.are_counted(data):
        with blaming(path):
            games.check_command(args, data)
            return games.single_games(data, args.seed)
    return data


def _as_typed(option: str, value: Any) -> str:
    """The option as a flag. A list of columns or labels is left out, since it may be long."""
    if isinstance(value, list):
        return flag(option)
    return flag(option, value)


def _still_true_in(layout: str, columns: str, remembered: dict[str, Any]) -> dict[str, Any]:
    """Those options of training that hold if the user says afresh where the rankings are.

    Run times are still better if lower, in whichever columns they stand.
    """
    applicable = set(LAYOUTS[layout].options)
    if layout == "matches" and columns.count(",") < 3:
        # These matches name their winners, and have no scores.
        applicable -= {"higher_is_better", "tolerance"}
    if layout == "matches" and columns.count(",") != 2 and ".." not in columns:
        applicable -= {"outcomes"}
    if layout == "wins":
        return {name: remembered[name] for name in ("labels", "group") if name in remembered}
    kept = (applicable - {"transpose", "shown", "separator"}) | {"group", "weight"}
    return {name: value for name, value in remembered.items() if name in kept}


def _is_given(option: str, args: Namespace) -> bool:
    """Whether the user typed the option. Its value does not show that, if it is the default."""
    if option == "higher_is_better":
        return args.higher_is_better is not None
    return flag_of(option) in args.flags


def _require_a_comparison(targets: Targets) -> None:
    """Refuse rankings from which nothing can be learnt, and name the option that would help."""
    if targets.informative.any():
        return
    if targets.reading(Ties.EQUAL).informative.any():
        cure = "If tied labels are equally good, use --ties equal."
    else:
        cure = "If omitted labels come last, use --unranked last."
    raise ValueError(f"no row compares two labels. {cure}")


def costs_for(ranker_name: str, data: io.RankingData, args: Namespace) -> Table:
    """The (n, m) costs for a ranker that learns from those. It is an error if there are none."""
    costs = data.costs
    if costs is None:
        raise ValueError(f"the ranker {ranker_name} needs measured values: use --scores or --long.")
    if args.unranked == "last" and costs.isna().any(axis=None):
        raise ValueError(
            f"the ranker {ranker_name} needs a value for what --unranked last puts last."
        )
    return check_costs(costs, "scores").public()


def read_classes(args: Namespace, path: Path) -> io.ClassData:
    """Read a file that has a class for each row."""
    options = _table_options(args)
    with as_flags(_ALL_OPTIONS), words.blaming_words(args):
        data = io.read_classes(path, args.target, **options)
    _check_kinds_of_group(args, data)
    with blaming(path):
        free_text = words.free_text_in(args, data)
    note(summary.of_classes(path, data, free_text))
    return data


def read_new_rows(args: Namespace, path: Path, layout: dict[str, Any]) -> Table:
    """Read the features of new rows. The `layout` says how the training file was read."""
    X = _read_like(args, path, layout)
    note(summary.of_new_rows(path, X))
    return X


def read_column(args: Namespace, path: Path, layout: dict[str, Any], name: str) -> Table:
    """One column of new rows as text, for the option --by."""
    layout = layout | {"attributes": {}}
    try:
        return _read_like(args, path, layout | {"kinds": {name: "text"}, "by": name})
    except ValueError as error:
        # The reader takes the column for a feature of training.
        message = (
            str(error)
            .replace("the training features", "for --by,")
            .replace(" are not ", " is not ")
        )
        raise ValueError(message) from error


def _read_like(args: Namespace, path: Path, layout: dict[str, Any]) -> Table:
    options = _values_of(args, *_FORMAT)
    options["decimal"] = args.decimal or layout.get("decimal")
    # Beside a saved model, --features describes the new rows. Beside a training file it describes
    # that file, and is part of the layout already.
    if args.saved:
        options["features"] = getattr(args, "features", None)
    with as_flags(_ALL_OPTIONS):
        return io._read_like(path, layout, **options)
