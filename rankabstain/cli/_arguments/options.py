"""The types of the options' values, and the options that several commands share."""

import math
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rankabstain._catalog import DISTANCES, LAYOUTS, TIES, ranker_choices


def _checked(
    parse: Callable[[str], Any], is_allowed: Callable[[Any], bool], rule: str
) -> Callable[[str], Any]:
    """A `type` for argparse. It refuses a bad value with the words "must be" and the rule."""

    def convert(text: str) -> Any:
        with suppress(ValueError):
            value = parse(text)
            if is_allowed(value):
                return value
        raise ArgumentTypeError(f"must be {rule}, got {text!r}")

    return convert


def _integer_or_auto(text: str) -> int | str:
    if text == "auto":
        return text
    return int(text)


def _number_or_auto(text: str) -> float | str:
    if text == "auto":
        return text
    return float(text)


SHARE = _checked(float, lambda share: 0 <= share <= 1, "a number from 0 to 1")
RATE = _checked(float, lambda rate: 0 < rate < 1, "a number between 0 and 1")
SEED = _checked(int, lambda seed: 0 <= seed < 2**32, "an integer from 0 to 2^32 - 1")
JOBS = _checked(int, lambda jobs: jobs != 0, "an integer other than 0")
COUNT = _checked(int, lambda count: count >= 1, "an integer of at least 1")
FOLDS = _checked(int, lambda folds: folds >= 2, "an integer of at least 2")
PENALTY = _checked(
    _number_or_auto,
    lambda alpha: alpha == "auto" or 0 <= alpha < math.inf,
    "a number of at least 0, or auto",
)
COUNT_OR_AUTO = _checked(
    _integer_or_auto,
    lambda count: count == "auto" or count >= 1,
    "an integer of at least 1, or auto",
)


def several_of(names: list[str]) -> Callable[[str], Any]:
    """The type of a value such as ``a,b``, whose items are among these names."""
    return _checked(
        lambda text: text.split(","),
        lambda chosen: set(chosen) <= set(names),
        f"among {', '.join(names)}",
    )


def flag_of(option: str) -> str:
    """The flag for a name in Python: ``--best-worst`` for ``best_worst``."""
    return "--" + option.replace("_", "-")


def _add_switch(group: Any, name: str, on: tuple[str, str], off: tuple[str, str]) -> None:
    """Add two flags, each with its help, that make `name` True or False. By default it is None."""
    either = group.add_mutually_exclusive_group()
    for value, (flag, text) in [(True, on), (False, off)]:
        either.add_argument(flag, dest=name, action="store_const", const=value, help=text)


def add_rankings(parser: ArgumentParser) -> None:
    """Add the options that say where a table has its rankings, and what they mean."""
    group = parser.add_argument_group(
        "where the rankings are (COLS is a,b,c or a range a..c; a+b joins two names)"
    )
    layouts = group.add_mutually_exclusive_group()
    for name, layout in LAYOUTS.items():
        layouts.add_argument(flag_of(name), metavar=layout.columns, help=layout.help)
    _add_switch(
        group,
        "higher_is_better",
        on=("--higher-is-better", "higher scores come first (the default)"),
        off=("--lower-is-better", "lower scores come first"),
    )
    add = group.add_argument

    def add_for_some_layouts(option: str, text: str, **settings: Any) -> None:
        flags = [flag_of(name) for name, layout in LAYOUTS.items() if option in layout.options]
        add(flag_of(option), help=f"{text}, for {', '.join(flags)}", **settings)

    add("--tolerance", type=float, default=0, metavar="T", help="scores this close are tied")
    add("--repeats", choices=("mean", "median", "min", "max"), help="combine repeated scores")
    add_for_some_layouts("features", "a table of features", type=Path, metavar="FILE")
    add_for_some_layouts("available", "says whether the line's label was on offer", metavar="COL")
    add_for_some_layouts(
        "outcomes", "the codes for: A won, B won, a draw; as in --outcomes=1,-1,0", metavar="CODES"
    )
    add_for_some_layouts("labels", "all labels", metavar="A,B,C")
    add(
        "--marks",
        metavar="WORDS",
        help="cells that mean 'nothing here' (default: skipped,undervote,overvote)",
    )
    add_for_some_layouts("last", "cells such as DNF that tie for last", metavar="WORDS")
    add_for_some_layouts("separator", "between two labels, if unclear", metavar="TEXT")
    add_for_some_layouts("shown", "the labels that each row offered", metavar="COLS")
    add_for_some_layouts("transpose", "the labels are the rows", action="store_true")
    add(
        "--unranked",
        choices=("missing", "last"),
        default="missing",
        help="labels that a row omits (default: missing)",
    )
    add(
        "--ties",
        choices=TIES,
        help="whether equal ranks or scores mean that the order is unknown, or that the labels "
        "are equal (default: unknown, but a leaderboard counts drawn matches)",
    )


def add_columns(parser: ArgumentParser, learns_from_features: bool = True) -> None:
    """Add the options that give a role to the columns that are not the target."""
    add = parser.add_argument_group("other columns").add_argument
    add("--id", metavar="COL", help="names the rows, or a+b for two columns; not a feature")
    add("--group", metavar="COL", help="rows that depend on each other; not a feature")
    add("--weight", metavar="COL", help="how much each row counts; not a feature")
    add("--drop", metavar="COLS", help="not features")
    add("--text", metavar="COLS", help="features to read as categories")
    if learns_from_features:
        add("--words", metavar="COLS", help="features to read as free text (default: detected)")
    else:
        parser.set_defaults(words=None)


def add_attributes(parser: ArgumentParser) -> None:
    """Add the options that say what is known of the labels, and those of the logit."""
    add = parser.add_argument_group("labels with attributes").add_argument
    add(
        "--attributes",
        metavar="COLS",
        help="columns of --long that vary within an instance; income[bus] is for that label alone",
    )
    add("--label-features", type=Path, metavar="FILE", help="a table with a row for each label")
    add("--alpha", type=PENALTY, metavar="A", help="the logit's penalty (default: auto)")
    add("--reference", metavar="LABEL", help="whose coefficients in the logit are 0")


def add_file_format(parser: ArgumentParser) -> None:
    """Add the options that say how a table is written."""
    group = parser.add_argument_group("how the file is written (detected if not given)")
    add = group.add_argument
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--header", type=int, metavar="LINE", help="the line of the column names, or 0 for none")
    add("--delimiter", metavar="CHAR", help="one character, or the word tab")
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    add("--encoding", metavar="NAME", help="such as cp1250")
    _add_switch(
        group,
        "day_first",
        on=("--day-first", "3/4/2024 is 3 April"),
        off=("--month-first", "3/4/2024 is 4 March"),
    )


def add_table_of_rankings(parser: ArgumentParser, learns_from_features: bool = True) -> None:
    """Add all the options with which a table of rankings is read."""
    add_rankings(parser)
    add_columns(parser, learns_from_features)
    if learns_from_features:
        add_attributes(parser)
    else:
        parser.set_defaults(attributes=None, label_features=None)
    add_file_format(parser)


def add_folder(parser: ArgumentParser, flag: str, default: str) -> None:
    """Add an option that names a folder to write to."""
    parser.add_argument(
        flag, type=Path, default=Path(default), metavar="DIR", help="default: %(default)s"
    )


def add_result_table(parser: ArgumentParser, *own_formats: str) -> None:
    """Add the options of a command whose result is a table, or has one of its own formats."""
    formats = ("csv", "jsonl", "xlsx", *own_formats)
    endings = f".{', .'.join(formats[:-1])} or .{formats[-1]}"
    parser.set_defaults(formats=formats, endings=endings)
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help=f"a {endings} file (default: print)")
    add("--format", choices=formats, help="default: by the ending of --out")


def add_graphs(parser: ArgumentParser) -> None:
    """Add the options of a command that can draw its orders."""
    parser.add_argument(
        "--graphs",
        choices=("graphml", "dot", "png", "svg", "pdf"),
        action="append",
        default=[],
        help="also write each order as a graph or a picture; may be repeated",
    )
    parser.add_argument(
        "--graph-kind",
        choices=("auto", "hasse", "matrix"),
        default="auto",
        help="of pictures; auto is the Hasse diagram of a few labels, and a sorted matrix of more",
    )
    add_folder(parser, "--graph-dir", "rankabstain-graphs")


def add_distance(parser: ArgumentParser, text: str = "of the Mallows rankers") -> None:
    """Add the choice of a distance between rankings."""
    parser.add_argument("--distance", choices=DISTANCES, default="kendall", help=text)


def add_ranker(parser: ArgumentParser) -> None:
    """Add the options that choose a ranker, and how much it asserts."""
    add_either = parser.add_mutually_exclusive_group().add_argument
    add_either("--threshold", type=SHARE, metavar="Q", help="assert what is more probable than Q")
    add_either(
        "--max-error", type=RATE, metavar="A", help="assert as much as keeps the error below A"
    )
    add = parser.add_argument
    add(
        "--guarantee",
        choices=("pairs", "order", "best", "cautious", "estimate"),
        help="of --max-error (default: pairs)",
    )
    add("--confidence", type=RATE, help="of the guarantee 'pairs' (default: 0.9)")
    add("--top", type=COUNT, metavar="K", help="also list K labels to try")
    add(
        "--explain",
        action="store_true",
        help="fit the ranker to 30 resamples, and say why each open pair is open",
    )
    add(
        "--guard",
        action="store_true",
        help="assert less on rows that are unlike the training rows, and give their familiarity",
    )
    add(
        "--ranker",
        choices=list(ranker_choices()),
        default="stacking",
        help="default: stacking, but logit or dyad with --attributes or --label-features",
    )
    add_distance(parser)


def add_classifier(parser: ArgumentParser) -> None:
    """Add the options that say where the classes are, and how much the classifier rejects."""
    add = parser.add_argument
    add("--target", metavar="COL", help="the classes (default: class, label or target)")
    add("--accuracy", type=SHARE, metavar="A", help="reject rows until held-out accuracy is A")
