"""The command line. Nothing heavy is imported until the arguments have been read."""

import atexit
import gc
import io
import os
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from rankabstain._runtime.progress import Task
from rankabstain.cli._arguments.parser import build_parser, parse_arguments

__all__ = ["main"]

# The exit status after a user's mistake, which is also the one that argparse gives.
_MISTAKE = 2
# The exit status if an audit crashes. Python's own is 1, which there means a broken promise.
_CRASHED = 3
# The exit status that shells give a process that Ctrl-C ended.
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status: 2 for a user's mistake, 130 for Ctrl-C."""
    if argv is None:
        argv = sys.argv[1:]
        # We are the program, and not a call from another. Our imports make many lasting objects,
        # which the garbage collector would go through many times as they come, and at the exit.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the console cannot show is spelled in escapes.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = parse_arguments(list(argv))

    status = 0
    try:
        with _warnings_as_lines():
            command = import_module(f"rankabstain.cli._commands.{args.command}")
            with Task(args.command, watched=True, command=args.command):
                status = command.run(args) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # The program that reads our output, such as `head`, has seen enough. Python flushes once
        # more at the exit, which would fail again if the pipe were still in place.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError, ImportError, MemoryError) as error:
        _say("error", _message_of(error))
        return _MISTAKE
    except KeyboardInterrupt:
        print("rankabstain: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except Exception:
        if args.command != "audit":
            raise
        traceback.print_exc()
        return _CRASHED
    return status


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    """Show each different warning once, and without the line of code that gave it."""
    shown: set[str] = set()

    def show(message: Any, *_: Any, **__: Any) -> None:
        text = str(message)
        if text not in shown:
            shown.add(text)
            _say("warning", text)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


def _message_of(error: Exception) -> str:
    """The error's text. That of the operating system loses its number."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def _say(severity: str, message: str) -> None:
    """Print a warning or an error on one line."""
    one_line = " ".join(message.split())
    print(f"rankabstain: {severity}: {one_line}", file=sys.stderr)
