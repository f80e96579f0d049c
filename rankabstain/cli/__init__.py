"""The command line. Nothing heavy is imported until the arguments have been read."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from rankabstain.cli._arguments import check_arguments
from rankabstain.cli._parser import build_parser

__all__ = ["main"]


def _say(kind: str, message: object) -> None:
    text = " ".join(str(message).split())
    print(f"rankabstain: {kind}: {text}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status: 2 for a user's mistake, 130 for Ctrl-C."""
    if argv is None:
        # The process is ours. Its imports make many lasting objects, which the collector would
        # go through many times as they come, and again at the exit.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the console cannot show is spelled in escapes.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if argv is None else list(argv)
    args = check_arguments(parser := build_parser(), parser.parse_args(words), words)
    said: set[str] = set()

    def show(message: Any, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            _say("warning", message)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = show
            import_module(f"rankabstain.cli._{args.command}").run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError, ImportError, MemoryError) as error:
        named = isinstance(error, OSError) and error.filename
        _say("error", f"{error.filename}: {error.strerror}." if named else error)  # type: ignore[union-attr]
        return 2
    except KeyboardInterrupt:
        print("rankabstain: interrupted", file=sys.stderr)
        return 130
    return 0
