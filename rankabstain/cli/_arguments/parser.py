"""The list of commands, each with its help and its options, and the parser made from it.

A command's entry is a function under `@_command`, which adds its options. Its work is done by the
file of the same name in `_commands/`.
"""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TypeAlias

from rankabstain._catalog import FAMILIES, WEIGHTS, ranker_choices
from rankabstain._version import __version__
from rankabstain.cli._arguments import checks, options

_AddOptions: TypeAlias = Callable[[ArgumentParser], None]


class Command(NamedTuple):
    """What the parser knows of a command.

    Attributes
    ----------
    add_options : function
        Adds the options to the command's parser, apart from --seed and --jobs, which all have.
    summary : str
        One line of help.
    files : dict
        The positional arguments, each with its help or None.
    examples : list of str
        Command lines for the help, without the program's name.
    check : function, optional
        Refuses arguments that do not go together. It finds the flags that were typed in
        ``args.flags``, as the command does later.
    """

    add_options: _AddOptions
    summary: str
    files: dict[str, str | None]
    examples: list[str]
    check: Callable[[ArgumentParser, Namespace], None] | None = None


# The commands by name, in the order of the help.
COMMANDS: dict[str, Command] = {}


def _command(name: str, **fields: Any) -> Callable[[_AddOptions], None]:
    """List a command. The decorated function and the `fields` make up its `Command`."""

    def register(add_options: _AddOptions) -> None:
        COMMANDS[name] = Command(add_options, **fields)

    return register


_TRAIN_AND_NEW = {"train": "a table, or a model that 'rankabstain fit' saved", "new": None}


@_command(
    "demo",
    summary="rank handwritten digits, with no files and no network",
    files={},
    examples=["demo --out demo"],
)
def _demo(parser: ArgumentParser) -> None:
    options.add_folder(parser, "--out", "rankabstain-demo")


@_command(
    "evaluate",
    summary="cross-validate rankers and write a report",
    files={"file": None},
    examples=[
        "evaluate votes.csv --ranks a..e --group State",
        "evaluate runs.csv --long instance,solver,seconds --lower-is-better --features size.csv",
    ],
)
def _evaluate(parser: ArgumentParser) -> None:
    options.add_table_of_rankings(parser)
    rankers = list(ranker_choices())
    usual_rankers = ["stacking", "forest", "knn", "linear"]
    add = parser.add_argument
    add(
        "--rankers",
        type=options.several_of(rankers),
        default=usual_rankers,
        metavar="A,B",
        help=f"among {', '.join(rankers)} (default: {','.join(usual_rankers)}, "
        "and logit,dyad if there are attributes or label features)",
    )
    add(
        "--hold-out",
        choices=("rows", "labels"),
        default="rows",
        help="what each fold keeps from training (default: rows)",
    )
    options.add_distance(parser)
    add("--folds", type=options.FOLDS, default=5, help="default: 5")
    add(
        "--cv-repeats",
        type=options.COUNT,
        default=1,
        metavar="R",
        help="with other folds (default: 1)",
    )
    add(
        "--counts",
        metavar="COL",
        help="how many voters gave each row; they are split between folds",
    )
    add(
        "--threshold",
        type=options.SHARE,
        default=0.8,
        metavar="Q",
        help="for gamma and completeness (default: 0.8)",
    )
    options.add_folder(parser, "--out", "rankabstain-report")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster")
    add(
        "--cache",
        type=Path,
        metavar="DIR",
        help="finished folds, to resume from (default: in --out)",
    )
    add("--no-cache", action="store_true", help="neither read nor keep finished folds")
    add("--no-importance", action="store_true", help="do not measure which features matter")


@_command(
    "fit",
    summary="train a ranker or a classifier, and save it",
    files={"train": None},
    examples=[
        "fit old.csv --scores Pd..Cu --id substrate --max-error 0.1 --out ligands.model",
        "fit trips.csv --long trip,mode,chosen --attributes price,time --ranker logit",
        "fit train.csv --target species --out species.model",
    ],
    check=checks.check_fit,
)
def _fit(parser: ArgumentParser) -> None:
    options.add_table_of_rankings(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="MODEL", help="the file to write; optional with --ranker logit")
    options.add_ranker(parser)
    options.add_classifier(parser)


@_command(
    "predict",
    summary="predict a partial order for each new row",
    files=_TRAIN_AND_NEW,
    examples=[
        "predict ligands.model new.csv",
        "predict old.xlsx new.xlsx --scores Pd..Cu --id substrate --max-error 0.1",
        "predict ligands.model new.csv --label-features more_ligands.csv",
        "predict old.csv new.csv --threshold 0.9 --out orders.jsonl --graphs png",
        "predict old.csv new.csv --scores Pd..Cu --ranker cost --top 3",
    ],
    check=checks.check_predict,
)
def _predict(parser: ArgumentParser) -> None:
    options.add_table_of_rankings(parser)
    options.add_ranker(parser)
    options.add_result_table(parser)
    options.add_graphs(parser)


@_command(
    "audit",
    summary="test on new labelled rows whether a model still keeps its error target",
    files={"model": "a file that 'rankabstain fit' saved", "file": "new rows, with their rankings"},
    examples=["audit ligands.model march.csv", "audit ligands.model march.csv --by solvent"],
    check=checks.require_a_model,
)
def _audit(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--by", metavar="COL", help="also judge the rows of each value in this column")
    add("--max-error", type=options.RATE, metavar="A", help="default: the model's own")
    add("--confidence", type=options.RATE, default=0.95, help="of the intervals (default: 0.95)")
    options.add_result_table(parser)
    # These are needed only where the file differs from the training file.
    options.add_table_of_rankings(parser, learns_from_features=False)


@_command(
    "consensus",
    summary="fit one model and one order to all rankings",
    files={"file": None},
    examples=[
        "consensus election.soi --unranked last --threshold 0.6",
        "consensus election.soi --unranked last --components auto --assignments camps.csv",
        "consensus games.csv --ties equal",
        "consensus ballots.csv --choices rank1..rank5 --unranked last",
        "consensus trial.csv --best-worst best,worst --shown a..c",
    ],
)
def _consensus(parser: ArgumentParser) -> None:
    options.add_table_of_rankings(parser, learns_from_features=False)
    add = parser.add_argument
    add("--model", choices=FAMILIES, default=FAMILIES[0], help="default: %(default)s")
    options.add_distance(parser, "of the Mallows model")
    add(
        "--components",
        type=options.COUNT_OR_AUTO,
        metavar="K",
        help="find K camps, or 'auto' to choose K",
    )
    add(
        "--assignments",
        type=Path,
        metavar="FILE",
        help="with --components: write each row's camp and its probability to this table",
    )
    add("--threshold", type=options.SHARE, default=0.6, metavar="Q", help="default: 0.6")
    options.add_result_table(parser)
    options.add_graphs(parser)


@_command(
    "leaderboard",
    summary="say which labels are better, and what is established",
    files={"file": None},
    examples=[
        "leaderboard battles.csv --matches left,right,winner --group prompt --plot board.png",
        "leaderboard battles.csv --advantage --control length_a:length_b --by topic --out b.html",
        "leaderboard games.csv --matches home,away,result --neutral neutral --sequential",
        "leaderboard election.soi --unranked last --out board.csv",
        "leaderboard results.csv --transpose",
    ],
)
def _leaderboard(parser: ArgumentParser) -> None:
    options.add_table_of_rankings(parser, learns_from_features=False)
    add = parser.add_argument
    add(
        "--confidence",
        type=options.RATE,
        default=0.95,
        help="the chance that all assertions hold together (default: 0.95)",
    )
    add(
        "--weights",
        choices=WEIGHTS,
        default="auto",
        help="whether --weight counts repeats of a row, or is a survey's sampling weight "
        "(default: counts, if all are whole numbers or halves)",
    )
    add("--by", metavar="COL", help="also make a board for each value in this column")
    add("--sequential", action="store_true", help="keep the promise over many looks as rows arrive")
    add("--min-comparisons", type=options.COUNT, metavar="N", help="hide labels that have fewer")
    add("--plot", type=Path, metavar="FILE", help="a .png, .svg or .pdf of intervals and order")
    add = parser.add_argument_group("what may favour one side of a match").add_argument
    add("--advantage", action="store_true", help="being the first side, such as the home team")
    add("--neutral", metavar="COL", help="the same, except where this column is true")
    add(
        "--control",
        action="append",
        metavar="COLS",
        help="a column of numbers, or two sizes A:B for (A - B) / (A + B); may be repeated",
    )
    options.add_result_table(parser, "html")
    options.add_graphs(parser)


@_command(
    "segments",
    summary="find who prefers what, as a small tree of rules",
    files={"file": None},
    examples=[
        "segments survey.csv --ranks tea..wine --id person --plot tree.png --out segments.csv",
        "segments duels.csv --matches winner,loser --group judge --min-leaf 5",
    ],
)
def _segments(parser: ArgumentParser) -> None:
    # The rules use neither free text nor attributes, so the options for those are left out.
    options.add_table_of_rankings(parser, learns_from_features=False)
    add = parser.add_argument
    add(
        "--significance",
        type=options.RATE,
        default=0.05,
        metavar="A",
        help="the chance of a split where no feature matters (default: 0.05)",
    )
    add(
        "--min-leaf",
        type=options.COUNT,
        metavar="N",
        help="the fewest rows, or groups, in a segment (default: 5%%, and at least 10)",
    )
    add("--max-depth", type=options.COUNT, metavar="D", help="the most cuts above a segment")
    add(
        "--weights",
        choices=WEIGHTS,
        default="auto",
        help="what --weight is: repeats of a row, or a survey's sampling weight "
        "(default: counts, if all are whole numbers or halves)",
    )
    add("--folds", type=options.FOLDS, default=10, help="of the held-out check (default: 10)")
    add("--plot", type=Path, metavar="FILE", help="a .png, .svg or .pdf of the tree")
    options.add_result_table(parser)


@_command(
    "classify",
    summary="give LVPC's class, conflict and ignorance",
    files=_TRAIN_AND_NEW,
    examples=["classify train.csv new.csv --target species --accuracy 0.95"],
    check=checks.refuse_training_a_saved_model,
)
def _classify(parser: ArgumentParser) -> None:
    options.add_columns(parser)
    options.add_file_format(parser)
    options.add_classifier(parser)
    options.add_result_table(parser)


class _Parser(ArgumentParser):
    """Reports a mistake in one line, takes no abbreviated flags, and leaves examples unwrapped."""

    def __init__(self, prog: str, **settings: Any) -> None:
        super().__init__(
            prog, formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False, **settings
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"rankabstain: error: {message} (see '{self.prog} --help')\n")


def _examples_of(commands: Iterable[Command]) -> str:
    """The end of a help text."""
    lines = ["examples:"]
    for command in commands:
        lines += [f"  rankabstain {example}" for example in command.examples]
    return "\n".join(lines)


def build_parser() -> ArgumentParser:
    """The parser of every command."""
    parser = _Parser(
        "rankabstain",
        description="Rank labels, and assert only the comparisons that are sure.",
        epilog=_examples_of(COMMANDS.values()),
    )
    parser.add_argument("--version", action="version", version=f"rankabstain {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=command.summary, description=command.summary, epilog=_examples_of([command])
        )
        add = subparser.add_argument
        for file, text in command.files.items():
            add(file, type=Path, metavar=file.upper(), help=text)
        add("--seed", type=options.SEED, default=0, help="default: 0")
        add("--jobs", type=options.JOBS, default=-1, help="cores to use (default: all)")
        command.add_options(subparser)
    return parser


def parse_arguments(argv: list[str]) -> Namespace:
    """The checked arguments of a command line. A mistake ends the program with status 2."""
    parser = build_parser()
    args = parser.parse_args(argv)
    args.flags = _flags_in(argv)
    check = COMMANDS[args.command].check
    if check is not None:
        # An error should point to the help of this command.
        parser.prog += f" {args.command}"
        check(parser, args)
    return args


def _flags_in(argv: list[str]) -> list[str]:
    """The flags that were typed. The parsed values do not show one that was given its default."""
    # After a lone "--", everything is the name of a file.
    words = takewhile(lambda word: word != "--", argv)
    return [word.partition("=")[0] for word in words if word.startswith("--")]
