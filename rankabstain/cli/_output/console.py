"""What a command says beside its result: notes, and which file an error is about."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def note(text: str) -> None:
    """Say something on standard error, so that standard output holds the result alone."""
    print(text, file=sys.stderr)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in an error that its data causes after it has been read."""
    try:
        yield
    except (ValueError, MemoryError) as error:
        raise ValueError(f"{path}: {error}") from error
