"""``rankabstain fit``."""

from argparse import Namespace

from rankabstain.cli._arguments import FORMAT_FLAGS
from rankabstain.cli._inputs import note, read_classes, read_rankings, steps
from rankabstain.cli._models import describe
from rankabstain.cli._outputs import check_destinations
from rankabstain.cli._training import promise, train_classifier, train_ranker
from rankabstain.io import ClassData, RankingData, _NoRankings
from rankabstain.storage import _save_all

_FOR_CLASSES = {"--target", "--accuracy"}
_FOR_BOTH = FORMAT_FLAGS | {
    "--out",
    "--seed",
    "--jobs",
    "--id",
    "--group",
    "--weight",
    "--drop",
    "--text",
}


def _read(args: Namespace) -> RankingData | ClassData:
    """Rankings or classes, as the options say, or else as the file allows."""
    for_classes = [flag for flag in args.flags if flag in _FOR_CLASSES]
    for_rankings = [flag for flag in args.flags if flag not in _FOR_CLASSES | _FOR_BOTH]
    if for_classes and for_rankings:
        raise ValueError(f"{for_classes[0]} is for classes, but {for_rankings[0]} is for rankings.")
    if for_classes:
        return read_classes(args)
    try:
        return read_rankings(args, args.train)
    except ValueError as error:
        # A fault in a file of rankings must not turn it into one of classes.
        if for_rankings or not isinstance(error.__cause__, _NoRankings):
            raise
        try:
            return read_classes(args)
        except ValueError:
            raise ValueError(f"{error} For classes, use --target.") from None


def run(args: Namespace) -> None:
    promise(args)
    check_destinations([args.out], args)
    data = _read(args)
    with steps(2) as bar:
        saved = (
            train_classifier(args, data)
            if isinstance(data, ClassData)
            else train_ranker(args, data)
        )
        bar.update()
        _save_all(saved, args.out)
    note(f"Wrote {describe(args.out, saved.model)}")
