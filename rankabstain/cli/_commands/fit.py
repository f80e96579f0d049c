"""``rankabstain fit``: train a ranker or a classifier, and save it."""

from argparse import Namespace
from typing import Any

from rankabstain._estimators.unwrap import centre_of
from rankabstain.cli._arguments.checks import FORMAT_FLAGS
from rankabstain.cli._models.saved import describe
from rankabstain.cli._models.training import (
    check_guarantee,
    fitted_to_all_rows,
    train_classifier,
    train_ranker,
)
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._output.results import check_destinations
from rankabstain.cli._reading.files import read_classes, read_rankings
from rankabstain.cli._reading.words import WrongColumn
from rankabstain.io import ClassData, RankingData, _NoRankings
from rankabstain.storage import _save_all

# These flags show that the file holds classes.
_FOR_CLASSES = {"--target", "--accuracy"}
# These show nothing. Every other flag shows that it holds rankings.
_FOR_BOTH = FORMAT_FLAGS | {
    "--out",
    "--seed",
    "--jobs",
    "--id",
    "--group",
    "--weight",
    "--drop",
    "--text",
    "--words",
}


def run(args: Namespace) -> None:
    """Train on the table, and write the model to --out."""
    check_guarantee(args)
    if args.out is not None:
        check_destinations([args.out], args)
    data = _read(args)
    if isinstance(data, ClassData):
        saved = train_classifier(args, data)
    else:
        saved = train_ranker(args, data)
    if args.out is not None:
        _save_all(saved, args.out)
    if args.out is not None:
        note(f"Wrote {describe(args.out, saved.model)}")
    if isinstance(data, RankingData):
        _print_coefficients(centre_of(saved.model), data, args)


def _print_coefficients(ranker: Any, data: RankingData, args: Namespace) -> None:
    """Print the summary of a ranker that has one."""
    if not hasattr(ranker, "summary"):
        return
    if args.max_error is not None or args.guard or args.explain:
        with blaming(args.train):
            ranker = fitted_to_all_rows(ranker, data, data.Y)
        note(
            f"These coefficients are from all {len(data.X)} rows. The model's own may differ: "
            "--max-error and --guard hold rows out, and --explain resamples them."
        )
    print(ranker.summary())


def _read(args: Namespace) -> RankingData | ClassData:
    """Rankings or classes, as the options say, or else as the file allows."""
    for_classes = [flag for flag in args.flags if flag in _FOR_CLASSES]
    for_rankings = [flag for flag in args.flags if flag not in _FOR_CLASSES | _FOR_BOTH]
    if for_classes and for_rankings:
        raise ValueError(f"{for_classes[0]} is for classes, but {for_rankings[0]} is for rankings.")
    if for_classes:
        return read_classes(args, args.train)
    try:
        return read_rankings(args, args.train)
    except ValueError as error:
        # Only a file without any rankings is tried for classes. One with a fault in its rankings
        # must get that error.
        if for_rankings or not isinstance(error.__cause__, _NoRankings):
            raise
        try:
            return read_classes(args, args.train)
        except ValueError as error_in_classes:
            # By then the classes were found, so the advice to name them would mislead.
            if isinstance(error_in_classes.__cause__, WrongColumn):
                raise
            raise ValueError(f"{error} For classes, use --target.") from None
