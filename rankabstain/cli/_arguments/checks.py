"""The rules for arguments that argparse cannot express.

They concern the commands whose first file, TRAIN, is a table to train on or a saved model. Each
check notes which of the two it is in ``args.saved``.
"""

import zipfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rankabstain._catalog import DOCUMENT

# These say how a file is written, and so apply to any table.
FORMAT_FLAGS = {
    "--sheet",
    "--header",
    "--delimiter",
    "--decimal",
    "--encoding",
    "--day-first",
    "--month-first",
}
# These go with a saved model. Every other flag is for training.
_FLAGS_FOR_A_MODEL = FORMAT_FLAGS | {
    "--out",
    "--format",
    "--graphs",
    "--graph-dir",
    "--graph-kind",
    "--jobs",
    "--id",
    "--features",
    "--label-features",
    "--top",
    "--threshold",
}
# The name of a zip's first member lies within this many bytes of its start.
_START_OF_ZIP = 200


def is_model(path: Path) -> bool:
    """Whether this is a saved model, even a damaged one. A workbook is a zip file too."""
    if not path.is_file():  # To look into a pipe would use it up.
        return False
    try:
        with path.open("rb") as file:
            start = file.read(_START_OF_ZIP)
            if not start.startswith(b"PK"):
                return False
            return DOCUMENT.encode() in start or DOCUMENT in zipfile.ZipFile(file).namelist()
    except (OSError, zipfile.BadZipFile, NotImplementedError, ValueError):
        # The reader of tables will explain what is wrong with the file.
        return False


def check_fit(parser: ArgumentParser, args: Namespace) -> None:
    """Refuse a saved model for TRAIN, and a fit that would leave nothing behind."""
    # A logit's printed coefficients may be all that the user wants.
    if args.out is None and args.ranker != "logit":
        parser.error("the following arguments are required: --out")
    args.saved = is_model(args.train)
    if args.saved:
        parser.error(f"{args.train} is a saved model, but fit takes a table to train on")


def require_a_model(parser: ArgumentParser, args: Namespace) -> None:
    """Refuse a table for MODEL, and the options that only training could use."""
    args.saved = True
    if args.model.is_file() and not is_model(args.model):
        parser.error(f"{args.model} is not a saved model; 'rankabstain fit' writes one")
    for flag in ("--ties", "--drop", "--text"):
        if flag in args.flags:
            parser.error(f"{flag} is for training, and the model keeps what it was trained with")


def refuse_training_a_saved_model(parser: ArgumentParser, args: Namespace) -> None:
    """Refuse the options of training if TRAIN is a saved model, on which they have no effect."""
    args.saved = is_model(args.train)
    training_flags = [flag for flag in args.flags if flag not in _FLAGS_FOR_A_MODEL]
    if args.saved and training_flags:
        parser.error(
            f"{training_flags[0]} is for training, but {args.train} is a saved model, which keeps "
            "the options that it was trained with. To change them, run 'rankabstain fit' again"
        )


def check_predict(parser: ArgumentParser, args: Namespace) -> None:
    """A saved model knows how much to assert. For a table, the user must say."""
    refuse_training_a_saved_model(parser, args)
    targets = (args.threshold, args.max_error, args.top)
    if not args.saved and all(target is None for target in targets):
        parser.error("one of the arguments --threshold --max-error --top is required")
