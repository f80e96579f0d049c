"""A file's bytes and text, and errors that say where in it a fault lies."""

import logging
import os
import unicodedata
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from bs4 import UnicodeDammit

FilePath: TypeAlias = str | os.PathLike[str]

MOST_BYTES = 500_000_000
MOST_LABELS = 1000
MOST_CHARACTERS = 10_000_000
TOO_LONG = f"a cell has more than {MOST_CHARACTERS:,} characters, which is the limit."

# The decoder would report undecodable bytes on standard error, before our own message does.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


class NoRankings(ValueError):
    """Nothing says where a file's rankings are, or it has none."""


def fault(
    path: FilePath, cause: str, line: int | None = None, column: str | None = None
) -> ValueError:
    """One line that names the file, the place and the cause."""
    place = [os.fspath(path)]
    place += [] if line is None else [f"line {line}"]
    place += [] if column is None else [f"column {column!r}"]
    return ValueError(f"{', '.join(place)}: {cause}")


def warn(path: FilePath, text: str, column: str | None = None) -> None:
    warnings.warn(str(fault(path, text, None, column)), stacklevel=3)


def spelled(**options: object) -> str:
    """Options with their values, ready to paste. The command line turns them into flags."""
    return "`" + ", ".join(f"{name}={value!r}" for name, value in options.items()) + "`"


def shown(cell: str) -> str:
    """A cell for a message: quoted, on one line, and not too long."""
    return repr(cell) if len(cell) <= 80 else f"{cell[:60]!r}..."


def listing(names: Iterable[str], most: int = 60) -> str:
    names = list(names)
    if len(names) <= most:
        return ", ".join(map(shown, names))
    return f"{listing(names[: most // 2])}, ..., {listing(names[-most // 2 :])}"


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"


def check_size(path: FilePath, size: int, why: str = "") -> None:
    if size > MOST_BYTES:
        raise fault(
            path,
            f"{why}it holds {size / 1e6:,.0f} MB, and the limit is {MOST_BYTES / 1e6:.0f} MB. "
            "Load it with pandas and pass the arrays.",
        )


def check_label_count(
    path: FilePath, count: int, line: int | None = None, column: str | None = None
) -> None:
    if not 2 <= count <= MOST_LABELS:
        raise fault(
            path, f"found {count} labels, but there must be 2 to {MOST_LABELS}.", line, column
        )


def read_bytes(path: FilePath) -> bytes:
    check_size(path, Path(path).stat().st_size)
    with open(path, "rb") as file:
        # A pipe has no size to check beforehand.
        content = file.read(-1 if Path(path).is_file() else MOST_BYTES + 1)
    check_size(path, len(content))
    return content


def tidy(text: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def as_text(value: object) -> str:
    """The value of a typed cell, as a CSV file would spell it."""
    return str(value).removesuffix(".0") if isinstance(value, float) else tidy(str(value)).strip()


def decode(path: FilePath, content: bytes, encoding: str | None) -> tuple[str, str]:
    """Text with plain newlines, and the encoding in which it was read."""
    # Older versions of the decoder turn no bytes into the text b''.
    if not content:
        return "", "utf-8"
    try:
        if encoding:
            text = content.decode(encoding)
            used = encoding
        else:
            decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
            text = decoded.unicode_markup or ""
            used = decoded.original_encoding or "utf-8"
    except LookupError:
        raise fault(path, f"there is no encoding called {encoding!r}.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise fault(path, f"this is not {encoding}; correct the option `encoding`.", line) from None
    # Whoever names the encoding vouches that a replacement character is really in the text.
    for sign in "\0" if encoding else "\0\ufffd":
        if sign in text:
            cause = "this is not text in a known encoding. If the file is packed, unpack it. "
            line = text.count("\n", 0, text.index(sign)) + 1
            raise fault(path, cause + "If it is text, set the option `encoding`.", line)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return tidy(text.lstrip("\ufeff")), used
