"""Commands, options and help."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from rankabstain._catalog import DISTANCES, FAMILIES, LAYOUTS, TIES, WEIGHTS
from rankabstain._version import __version__

RANKERS = (
    "stacking",
    "forest",
    "cost",
    "knn",
    *(f"knn-{family}" for family in FAMILIES[1:]),
    "linear",
    *(f"linear-{family}" for family in FAMILIES[1:]),
    "pairwise",
    "lvpc",
    "constant",
)

_EXAMPLES = {
    "demo": ["demo --out demo"],
    "evaluate": [
        "evaluate votes.csv --ranks a..e --group State",
        "evaluate runs.csv --long instance,solver,seconds --lower-is-better --features size.csv",
    ],
    "fit": [
        "fit old.csv --scores Pd..Cu --id substrate --max-error 0.1 --out ligands.model",
        "fit train.csv --target species --out species.model",
    ],
    "predict": [
        "predict ligands.model new.csv",
        "predict old.xlsx new.xlsx --scores Pd..Cu --id substrate --max-error 0.1",
        "predict old.csv new.csv --threshold 0.9 --out orders.jsonl --graphs png",
        "predict old.csv new.csv --scores Pd..Cu --ranker cost --top 3",
    ],
    "consensus": [
        "consensus election.soi --unranked last --threshold 0.6",
        "consensus election.soi --unranked last --components auto",
        "consensus games.csv --ties equal",
        "consensus ballots.csv --choices rank1..rank5 --unranked last",
        "consensus trial.csv --best-worst best,worst --shown a..c",
    ],
    "leaderboard": [
        "leaderboard battles.csv --matches left,right,winner --group prompt --plot board.png",
        "leaderboard election.soi --unranked last --out board.csv",
        "leaderboard results.csv --transpose",
    ],
    "classify": ["classify train.csv new.csv --target species --accuracy 0.95"],
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"rankabstain: error: {message} (see '{self.prog} --help')\n")


def _ranged(
    kind: Callable[[str], Any], good: Callable[[Any], bool], rule: str
) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            if good(value := kind(text)):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"must be {rule}, got {text!r}")

    return convert


_SHARE = _ranged(float, lambda x: 0 <= x <= 1, "a number from 0 to 1")
_RATE = _ranged(float, lambda x: 0 < x < 1, "a number between 0 and 1")
_SEED = _ranged(int, lambda x: 0 <= x < 2**32, "an integer from 0 to 2^32 - 1")
_JOBS = _ranged(int, bool, "an integer other than 0")
_COUNT = _ranged(int, lambda x: x >= 1, "an integer of at least 1")
_FOLDS = _ranged(int, lambda x: x >= 2, "an integer of at least 2")
_COMPONENTS = _ranged(
    lambda text: text if text == "auto" else int(text),
    lambda x: x == "auto" or x >= 1,
    "an integer of at least 1, or auto",
)
_NAMES = _ranged(
    lambda text: text.split(","),
    lambda names: {*names} <= {*RANKERS},
    f"among {', '.join(RANKERS)}",
)


def _examples(*commands: str) -> str:
    return "examples:\n" + "\n".join(
        f"  rankabstain {line}" for name in commands for line in _EXAMPLES[name]
    )


def _suits(option: str) -> str:
    names = (name for name, layout in LAYOUTS.items() if option in layout.options)
    return f", for --{', --'.join(names).replace('_', '-')}"


def _add_target(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("where the rankings are (COLS is a,b,c or a range a..c)")
    add = group.add_mutually_exclusive_group().add_argument
    for name, layout in LAYOUTS.items():
        add(f"--{name.replace('_', '-')}", metavar=layout.columns, help=layout.help)
    add = group.add_mutually_exclusive_group().add_argument
    for word, value in [("higher", True), ("lower", False)]:
        text = f"{word} scores come first" + " (the default)" * value
        add(
            f"--{word}-is-better",
            dest="higher_is_better",
            action="store_const",
            const=value,
            help=text,
        )
    add = group.add_argument
    add("--tolerance", type=float, default=0, metavar="T", help="scores this close are tied")
    add("--repeats", choices=("mean", "median", "min", "max"), help="combine repeated scores")
    add("--features", type=Path, metavar="FILE", help=f"a table of features{_suits('features')}")
    add("--labels", metavar="A,B,C", help=f"all labels{_suits('labels')}")
    add(
        "--marks",
        metavar="WORDS",
        help="cells that mean 'nothing here' (default: skipped,undervote,overvote)",
    )
    add("--last", metavar="WORDS", help=f"cells such as DNF that tie for last{_suits('last')}")
    add("--separator", metavar="TEXT", help=f"between two labels, if unclear{_suits('separator')}")
    add("--shown", metavar="COLS", help=f"the labels that each row offered{_suits('shown')}")
    add("--transpose", action="store_true", help=f"the labels are the rows{_suits('transpose')}")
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


def _add_table(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("other columns").add_argument
    add("--id", metavar="COL", help="names the rows; not a feature")
    add("--group", metavar="COL", help="rows that depend on each other; not a feature")
    add("--weight", metavar="COL", help="how much each row counts; not a feature")
    add("--drop", metavar="COLS", help="not features")
    add("--text", metavar="COLS", help="features to read as categories")
    group = parser.add_argument_group("how the file is written (detected if not given)")
    add = group.add_argument
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--header", type=int, metavar="LINE", help="the line of the column names, or 0 for none")
    add("--delimiter", metavar="CHAR", help="one character, or the word tab")
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    add("--encoding", metavar="NAME", help="such as cp1250")
    add = group.add_mutually_exclusive_group().add_argument
    for word, value, day in [("day", True, "3 April"), ("month", False, "4 March")]:
        add(
            f"--{word}-first",
            dest="day_first",
            action="store_const",
            const=value,
            help=f"3/4/2024 is {day}",
        )


def _add_orders(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="a .csv or .jsonl file (default: print)")
    add("--format", choices=("csv", "jsonl"), help="default: by the ending of --out")
    add(
        "--graphs",
        choices=("graphml", "dot", "png", "svg", "pdf"),
        action="append",
        default=[],
        help="also write each order's Hasse diagram; may be repeated",
    )
    add(
        "--graph-dir",
        type=Path,
        default=Path("rankabstain-graphs"),
        metavar="DIR",
        help="default: %(default)s",
    )


def _add_ranker(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--threshold", type=_SHARE, metavar="Q", help="assert what is more probable than Q")
    add("--max-error", type=_RATE, metavar="A", help="assert as much as keeps the error below A")
    add = parser.add_argument
    add(
        "--guarantee",
        choices=("pairs", "order", "cautious", "estimate"),
        help="of --max-error (default: pairs)",
    )
    add("--confidence", type=_RATE, help="of the guarantee 'pairs' (default: 0.9)")
    add("--top", type=_COUNT, metavar="K", help="also list K labels to try")
    add(
        "--explain",
        action="store_true",
        help="fit the ranker to 30 resamples, and say why each open pair is open",
    )
    add("--ranker", choices=RANKERS, default="stacking", help="default: stacking")
    add("--distance", choices=DISTANCES, default="kendall", help="of the Mallows rankers")


def _add_classifier(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", metavar="COL", help="the classes (default: class, label or target)")
    add("--accuracy", type=_SHARE, metavar="A", help="reject rows until held-out accuracy is A")


def build_parser() -> argparse.ArgumentParser:
    """The parser of every command."""
    plain: dict[str, Any] = {
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }
    parser = _Parser(
        "rankabstain",
        description="Rank labels, and assert only the comparisons that are sure.",
        epilog=_examples(*_EXAMPLES),
        **plain,
    )
    parser.add_argument("--version", action="version", version=f"rankabstain {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, *files: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=text, description=text, epilog=_examples(name), **plain
        )
        for file in files:
            saved = (
                "a table, or a model that 'rankabstain fit' saved"
                if files == (file, "new")
                else None
            )
            sub.add_argument(file, type=Path, metavar=file.upper(), help=saved)
        sub.add_argument("--seed", type=_SEED, default=0, help="default: 0")
        sub.add_argument("--jobs", type=_JOBS, default=-1, help="cores to use (default: all)")
        if files:
            if name != "classify":
                _add_target(sub)
            _add_table(sub)
        return sub

    add = command("demo", "rank handwritten digits, with no files and no network").add_argument
    add(
        "--out",
        type=Path,
        default=Path("rankabstain-demo"),
        metavar="DIR",
        help="default: %(default)s",
    )

    add = command("evaluate", "cross-validate rankers and write a report", "file").add_argument
    add(
        "--rankers",
        type=_NAMES,
        default=["stacking", "forest", "knn", "linear"],
        metavar="A,B",
        help=f"among {', '.join(RANKERS)} (default: stacking,forest,knn,linear)",
    )
    add("--distance", choices=DISTANCES, default="kendall", help="of the Mallows rankers")
    add("--folds", type=_FOLDS, default=5, help="default: 5")
    add("--cv-repeats", type=_COUNT, default=1, metavar="R", help="with other folds (default: 1)")
    add(
        "--counts",
        metavar="COL",
        help="how many voters gave each row; they are split between folds",
    )
    add(
        "--threshold",
        type=_SHARE,
        default=0.8,
        metavar="Q",
        help="for gamma and completeness (default: 0.8)",
    )
    add(
        "--out",
        type=Path,
        default=Path("rankabstain-report"),
        metavar="DIR",
        help="default: %(default)s",
    )
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster")
    add(
        "--cache",
        type=Path,
        metavar="DIR",
        help="finished folds, to resume from (default: in --out)",
    )
    add("--no-cache", action="store_true", help="neither read nor keep finished folds")

    sub = command("fit", "train a ranker or a classifier, and save it", "train")
    sub.add_argument("--out", type=Path, metavar="MODEL", required=True, help="the file to write")
    _add_ranker(sub)
    _add_classifier(sub)

    sub = command("predict", "predict a partial order for each new row", "train", "new")
    _add_ranker(sub)
    _add_orders(sub)

    sub = command("consensus", "fit one model and one order to all rankings", "file")
    add = sub.add_argument
    add("--model", choices=FAMILIES, default=FAMILIES[0], help="default: %(default)s")
    add("--distance", choices=DISTANCES, default="kendall", help="of the Mallows model")
    add("--components", type=_COMPONENTS, metavar="K", help="find K camps, or 'auto' to choose K")
    add("--threshold", type=_SHARE, default=0.6, metavar="Q", help="default: 0.6")
    _add_orders(sub)

    sub = command("leaderboard", "say which labels are better, and what is established", "file")
    add = sub.add_argument
    add(
        "--confidence",
        type=_RATE,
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
    add("--plot", type=Path, metavar="FILE", help="a .png, .svg or .pdf of intervals and order")
    _add_orders(sub)

    sub = command("classify", "give LVPC's class, conflict and ignorance", "train", "new")
    _add_classifier(sub)
    add = sub.add_argument
    add("--out", type=Path, metavar="FILE", help="a .csv or .jsonl file (default: print)")
    add("--format", choices=("csv", "jsonl"), help="default: by the ending of --out")
    return parser
