"""The rankers that --ranker and --rankers name, as the catalogue lists them."""

from argparse import Namespace
from typing import Any

from sklearn.pipeline import make_pipeline

from rankabstain._catalog import ranker_choices
from rankabstain._estimators.unwrap import reads_attributes
from rankabstain.cli._reading.files import describes_labels, ties_option
from rankabstain.cli._reading.words import preparer_for
from rankabstain.distributions import _get_family
from rankabstain.io import RankingData

# The options that only the logit takes.
_OF_THE_LOGIT = ("alpha", "reference")


def attribute_rankers() -> list[str]:
    """The names of the rankers that read attributes."""
    choices = ranker_choices().items()
    return [name for name, choice in choices if reads_attributes(choice.entry.load())]


def ranker_name(args: Namespace, data: RankingData) -> str:
    """That of --ranker, or else the one that suits what is known of the labels."""
    if "--ranker" in args.flags or not describes_labels(args):
        return str(args.ranker)
    is_set_for_logit = any(getattr(args, option) is not None for option in _OF_THE_LOGIT)
    # Only the trees learn which kind of label suits which kind of row.
    if args.attributes is None and data.X.shape[1] and not is_set_for_logit:
        return "dyad"
    return "logit"


def refuse_unused_options(names: list[str], args: Namespace) -> None:
    """Refuse an option that all of these rankers would ignore."""
    for option in _OF_THE_LOGIT:
        if getattr(args, option) is not None and "logit" not in names:
            raise ValueError(f"--{option} is for the ranker logit, not for {', '.join(names)}.")
    classes = (ranker_choices()[name].entry.load() for name in names)
    if args.label_features is not None and not any(map(reads_attributes, classes)):
        raise ValueError(
            f"--label-features is for the rankers {' and '.join(attribute_rankers())}, "
            f"not for {', '.join(names)}."
        )


def make_ranker(name: str, args: Namespace, data: RankingData) -> Any:
    """The unfitted ranker of this name, set to the options that concern it."""
    entry, family = ranker_choices()[name]
    ranker_class = entry.load()
    settings: dict[str, Any] = {}
    if reads_attributes(ranker_class):
        if args.words is not None:
            raise ValueError(f"The ranker {name} does not take --words. Leave that option out.")
        settings["label_features"] = data.label_features
    if name == "logit":
        given = [option for option in _OF_THE_LOGIT if getattr(args, option) is not None]
        settings |= {option: getattr(args, option) for option in given}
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
