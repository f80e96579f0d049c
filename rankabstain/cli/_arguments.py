"""The rules for arguments that the parser cannot express."""

import zipfile
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rankabstain._catalog import DOCUMENT

DEFAULT_THRESHOLD = 0.8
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
_WITH_A_MODEL = FORMAT_FLAGS | {
    "--out",
    "--format",
    "--graphs",
    "--graph-dir",
    "--jobs",
    "--id",
    "--features",
    "--top",
    "--threshold",
}


def is_model(path: Path) -> bool:
    """Whether this is a saved model, even a damaged one. A workbook is a zip file too."""
    if not path.is_file():  # To look into a pipe would use it up.
        return False
    # Any other fault is left for the reader of tables to explain.
    with (
        suppress(OSError, zipfile.BadZipFile, NotImplementedError, ValueError),
        path.open("rb") as file,
    ):
        start = file.read(200)
        return start.startswith(b"PK") and (
            DOCUMENT.encode() in start or DOCUMENT in zipfile.ZipFile(file).namelist()
        )
    return False


def check_arguments(parser: ArgumentParser, args: Namespace, words: Sequence[str]) -> Namespace:
    """`words` is the command line. Only it shows that a flag was given with its default value."""
    if args.command not in ("fit", "predict", "classify"):
        return args
    parser.prog += f" {args.command}"
    words = words[: words.index("--")] if "--" in words else words
    args.flags = [word.partition("=")[0] for word in words if word.startswith("--")]
    args.saved = is_model(args.train)
    if args.saved and args.command == "fit":
        parser.error(f"{args.train} is a saved model, but fit takes a table to train on")
    if args.saved and (training := [flag for flag in args.flags if flag not in _WITH_A_MODEL]):
        parser.error(
            f"{training[0]} is for training, but {args.train} is a saved model, which keeps the "
            "options that it was trained with. To change them, run 'rankabstain fit' again"
        )
    if (
        args.command == "predict"
        and not args.saved
        and args.threshold is args.max_error is args.top is None
    ):
        parser.error("one of the arguments --threshold --max-error --top is required")
    return args
