"""From arguments to data and rankers."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rankabstain import io, rankers
from rankabstain._catalog import LAYOUT_OPTIONS, LAYOUTS
from rankabstain._data.costs import check_costs
from rankabstain._data.matches import Matches
from rankabstain._data.targets import check_targets
from rankabstain._types import Table
from rankabstain.cli import _reading, _ties
from rankabstain.cli._flags import as_flags
from rankabstain.distributions import _get_family
from rankabstain.lvpc import LVPCRanker

_FORMAT = ("sheet", "header", "delimiter", "decimal", "encoding", "day_first")
_COLUMNS = ("id", "group", "weight", "drop", "text")
_TARGET = (*LAYOUTS, *LAYOUT_OPTIONS)
_OPTIONS = (*_FORMAT, *_COLUMNS, *_TARGET, "target")


def note(text: str) -> None:
    """Say something on standard error, so that standard output holds the result alone."""
    tqdm.write(text, sys.stderr)


def steps(count: int) -> Any:
    """A progress bar, on a terminal only."""
    return tqdm(total=count, disable=None, leave=False, unit="step")


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in an error that its data causes after it has been read."""
    try:
        yield
    except (ValueError, MemoryError) as error:
        raise ValueError(f"{path}: {error}") from error


def _options(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names}


def read_rankings(
    args: Namespace, path: Path, need_features: bool = True, draws_count: bool = False
) -> io.RankingData:
    """Read a file, and say how it was understood.

    `draws_count` says that the command takes drawn matches for ties unless the user objects.
    """
    with as_flags(_OPTIONS):
        options = _options(args, *_FORMAT, *_COLUMNS, *_TARGET)
        data = io.read_rankings(path, **options, _skip_features=not need_features)
    # The labels between the best and the worst share a rank only because their order is unknown.
    if args.best_worst and args.ties == "equal":
        raise ValueError("--ties equal does not apply to --best-worst, which records no ties.")
    ties = args.ties or ("equal" if draws_count and isinstance(data.Y, Matches) else None)
    with blaming(path):
        targets = check_targets(data.Y).reading(ties or "unknown")
        if not targets.informative.any():
            cure = "If omitted labels come last, use --unranked last."
            if targets.reading("equal").informative.any():
                cure = "If tied labels are equally good, use --ties equal."
            raise ValueError(f"no row compares two labels. {cure}")
        if need_features and not data.X.shape[1]:
            raise ValueError(
                "it has no features. Give a long table --features, or use 'rankabstain consensus'."
            )
    note(_reading.of_rankings(path, data, targets, need_features))
    if (
        ties is None
        and not args.best_worst
        and (advice := _ties.advice(targets, data.sample_weight))
    ):
        note(advice)
    return data


def costs_of(data: io.RankingData, args: Namespace) -> Table:
    """What the ranker cost learns."""
    if (costs := data.costs) is None:
        raise ValueError("the ranker cost needs measured values: use --scores or --long.")
    if args.unranked == "last" and costs.isna().any(axis=None):
        raise ValueError("the ranker cost needs a value for what --unranked last puts last.")
    return check_costs(costs, "scores").public()


def read_classes(args: Namespace) -> io.ClassData:
    with as_flags(_OPTIONS):
        data = io.read_classes(args.train, **_options(args, "target", *_FORMAT, *_COLUMNS))
    note(_reading.of_classes(args.train, data))
    return data


def read_new(args: Namespace, layout: dict[str, Any]) -> Table:
    """The new rows, given how the training file was read."""
    options = _options(args, *_FORMAT)
    options["decimal"] = args.decimal or layout.get("decimal")
    # In training, --features is already part of the layout, and NEW may bring its own instead.
    if args.saved:
        options["features"] = getattr(args, "features", None)
    with as_flags(_OPTIONS):
        X = io._read_like(args.new, layout, **options)
    note(_reading.of_new_rows(args.new, X))
    return X


def make_ranker(name: str, args: Namespace) -> Any:
    """The ranker of one of the parser's names."""
    kind, _, family = name.partition("-")
    kinds: dict[str, Any] = {
        "stacking": rankers.StackingRanker,
        "forest": rankers.ForestRanker,
        "cost": rankers.CostRanker,
        "knn": rankers.KNeighborsRanker,
        "linear": rankers.LinearRanker,
        "pairwise": rankers.PairwiseRanker,
        "lvpc": LVPCRanker,
        "constant": rankers.ConsensusRanker,
    }
    options = {"model": family, "distance": args.distance} if family else {}
    if args.ties == "equal":
        if kind in ("lvpc", "cost"):
            raise ValueError(
                f"The ranker {kind} cannot predict ties. For --ties equal, forest can."
            )
        if family:
            check_family_has_ties(family, args, f"the ranker {kind}")
        options["ties"] = "equal"
    return kinds[kind](**options)


def check_family_has_ties(family: str, args: Namespace, instead: str) -> None:
    """Refuse --ties equal for a model without ties, in the command line's own words."""
    try:
        _get_family(family, args.distance).check_ties()
    except ValueError as error:
        raise ValueError(
            f"The {family} model has no ties. For --ties equal, use {instead}."
        ) from error
