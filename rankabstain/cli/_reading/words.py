"""The option --words, which names the columns of free text.

The readers know only `text`: the columns that are not to be read as numbers or dates. So they get
the columns of both options under that name. A `Preparer` in front of the estimator then turns those
of --words into words.
"""

import re
import unicodedata
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from rankabstain._features.call import Call
from rankabstain._features.table import CheckedTable
from rankabstain.io import ClassData, RankingData
from rankabstain.preprocessing import Preparer

# A reader's complaint about the option itself, as opposed to its advice to use that option.
_COMPLAINT = re.compile(r"`text`(?= names | does not apply)")


class WrongColumn(ValueError):
    """--words, or --text beside it, names a column that it cannot have."""


def _names_in(value: str) -> list[str]:
    """The items of an option's value, such as ``a,b``."""
    return [name.strip() for name in value.split(",")]


def _folded(name: str) -> str:
    """One spelling for names that differ only in letter case, or in how they are encoded."""
    return unicodedata.normalize("NFKC", name).casefold()


def text_for_the_reader(args: Namespace) -> str | None:
    """The columns of --text and of --words, as one value."""
    if args.words is None:
        return args.text
    if args.text is None:
        return args.words
    categories = {_folded(name) for name in _names_in(args.text)}
    for name in _names_in(args.words):
        if _folded(name) in categories:
            raise WrongColumn(
                f"--words and --text both name {name!r}. A column is free text or categories, "
                "but not both."
            )
    return f"{args.text},{args.words}"


@contextmanager
def blaming_words(args: Namespace) -> Iterator[None]:
    """Make a reader's complaint about `text` name the flag that is at fault."""
    try:
        yield
    except ValueError as error:
        message = str(error)
        if args.words is None or not _COMPLAINT.search(message):
            raise
        raise WrongColumn(_COMPLAINT.sub(_flag_at_fault(args, message), message)) from error


def _flag_at_fault(args: Namespace, message: str) -> str:
    """The flag that has the name which the message quotes. If it quotes none, both are meant."""
    if args.text is None:
        return "--words"
    for flag, value in [("--words", args.words), ("--text", args.text)]:
        if any(f"no column {name!r}" in message for name in _names_in(value)):
            return flag
    return "--words together with --text"


def named_features(args: Namespace, data: RankingData | ClassData) -> list[str]:
    """The features that --words names, spelled as in the file. Empty without that option."""
    if args.words is None:
        return []
    features = list(data.X.columns)
    # A single name may itself hold a comma.
    named = _matching(args.words, features)
    if named:
        return named
    for item in _names_in(args.words):
        matching = _matching(item, features)
        if not matching:
            raise WrongColumn(f"--words names {item!r}, which is not one of the features.")
        named += matching
    return named


def _matching(item: str, features: list[str]) -> list[str]:
    """The feature of this name, or those of a range such as ``a..c``. Empty if there is none."""
    position = _position_of(item, features)
    if position is not None:
        return [features[position]]
    first_name, _, last_name = item.partition("..")
    first = _position_of(first_name, features)
    last = _position_of(last_name, features)
    if first is None or last is None:
        return []
    return features[min(first, last) : max(first, last) + 1]


def _position_of(name: str, features: list[str]) -> int | None:
    """Where the feature of this name stands. Letter case counts only if two differ in it alone."""
    name = name.strip()
    if name in features:
        return features.index(name)
    folded = [_folded(feature) for feature in features]
    if folded.count(_folded(name)) == 1:
        return folded.index(_folded(name))
    return None


def preparer_for(args: Namespace, data: RankingData | ClassData) -> Preparer:
    """A `Preparer` that takes the columns of --words for free text, or else detects such."""
    return Preparer(words=named_features(args, data) or "auto")


def free_text_in(args: Namespace, data: RankingData | ClassData) -> list[str]:
    """The features that training will take for free text."""
    preparer = preparer_for(args, data)
    kinds = data._layout.get("kinds", {})
    texts = [name for name, kind in kinds.items() if kind == "text"]
    if not texts:
        return []
    # Training will give the warnings about these columns, so this trial gives none.
    quiet = Call(training=True, checked=True)
    table = CheckedTable(data.X[texts], quiet)
    try:
        preparer.fit(table)
    except ValueError:
        # Training will report the fault, if its ranker reads that column at all.
        return []
    return free_text_of(preparer)


def free_text_of(preparer: Preparer) -> list[str]:
    """The columns that a fitted `Preparer` takes for free text, if they have names."""
    columns = zip(preparer._columns or (), preparer.kinds_, strict=False)
    return [str(name) for name, kind in columns if kind == "words"]
