"""The rankers that --ranker and --rankers name, as the catalogue lists them."""

from argparse import Namespace
from typing import Any

from sklearn.pipeline import make_pipeline

from rankabstain._catalog import ranker_choices
from rankabstain.cli._reading.files import ties_option
from rankabstain.cli._reading.words import preparer_for
from rankabstain.distributions import _get_family
from rankabstain.io import RankingData


def make_ranker(name: str, args: Namespace) -> Any:
    """The unfitted ranker of this name, set to the --ties and --distance that were given."""
    entry, family = ranker_choices()[name]
    ranker_class = entry.load()
    settings = {}
    if family is not None:
        settings["model"] = family
        settings["distance"] = args.distance
    if ties_option(args).are_outcomes:
        if not ranker_class._takes_ties:
            raise ValueError(
                f"The ranker {entry.command} cannot predict ties. For --ties equal, forest can."
            )
        if family is not None:
            require_ties(family, args, instead=f"the ranker {entry.command}")
        settings["ties"] = args.ties
    return ranker_class(**settings)


def require_ties(family: str, args: Namespace, instead: str) -> None:
    """Refuse --ties equal for a family without ties, and say what to use `instead`."""
    try:
        _get_family(family, args.distance).check_ties()
    except ValueError as error:
        raise ValueError(
            f"The {family} model has no ties. For --ties equal, use {instead}."
        ) from error


def with_words(ranker: Any, args: Namespace, data: RankingData) -> Any:
    """The ranker behind a `Preparer` for the columns of --words, if that option concerns it."""
    if args.words is None or not ranker._reads_features():
        return ranker
    return make_pipeline(preparer_for(args, data), ranker)
