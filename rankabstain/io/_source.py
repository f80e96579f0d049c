"""A file's bytes and text, the limits on them, and messages that say where a fault lies."""

import logging
import os
import unicodedata
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from bs4 import UnicodeDammit

FilePath: TypeAlias = str | os.PathLike[str]

# A file is held in memory several times over while it is read.
MOST_BYTES = 500_000_000
# A row's preferences take memory in proportion to the square of this.
MOST_LABELS = 1000
# A cell that is longer than this is a damaged file, and no text that anyone wrote.
MOST_CHARACTERS = 10_000_000

# The decoder would report undecodable bytes on standard error, before our own message does.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


class NoRankings(ValueError):
    """Nothing says where a file's rankings are, or it has none."""


def fault(
    path: FilePath, cause: str, line: int | None = None, column: str | None = None
) -> ValueError:
    """An error of one line that names the file, the place and the cause."""
    place = os.fspath(path)
    if line is not None:
        place += f", line {line}"
    if column is not None:
        place += f", column {column!r}"
    return ValueError(f"{place}: {cause}")


def warn(path: FilePath, text: str, column: str | None = None) -> None:
    """Warn in the same form as a `fault`."""
    warnings.warn(str(fault(path, text, None, column)), stacklevel=3)


def as_options(**options: object) -> str:
    """Options with their values, ready to paste. The command line turns them into flags."""
    settings = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return f"`{settings}`"


def shown(cell: str) -> str:
    """A cell for a message: quoted, on one line, and not too long."""
    if len(cell) <= 80:
        return repr(cell)
    return f"{cell[:60]!r}..."


def listing(names: Iterable[str], most: int = 60) -> str:
    """Names for a message. Of more than `most`, the middle ones are left out."""
    names = list(names)
    if len(names) <= most:
        return ", ".join(map(shown, names))
    first = listing(names[: most // 2])
    last = listing(names[-most // 2 :])
    return f"{first}, ..., {last}"


def counted(count: int, thing: str) -> str:
    """Such as "1 row" or "2 rows"."""
    if count == 1:
        return f"1 {thing}"
    return f"{count} {thing}s"


def check_size(path: FilePath, size: int, preamble: str = "") -> None:
    """Refuse more than `MOST_BYTES`. The `preamble` says how the size was measured."""
    if size > MOST_BYTES:
        raise fault(
            path,
            f"{preamble}it holds {size / 1e6:,.0f} MB, and the limit is {MOST_BYTES / 1e6:.0f} MB. "
            "Load it with pandas and pass the arrays.",
        )


def check_label_count(
    path: FilePath, count: int, line: int | None = None, column: str | None = None
) -> None:
    """Refuse too few labels to rank, or too many."""
    if not 2 <= count <= MOST_LABELS:
        cause = f"found {count} labels, but there must be 2 to {MOST_LABELS}."
        raise fault(path, cause, line, column)


def read_bytes(path: FilePath) -> bytes:
    """The content of a file or a pipe, if it is within the limit."""
    check_size(path, Path(path).stat().st_size)
    with open(path, "rb") as file:
        if Path(path).is_file():
            return file.read()
        # A pipe has no size to check beforehand.
        content = file.read(MOST_BYTES + 1)
    check_size(path, len(content))
    return content


def tidy(text: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def as_text(value: object) -> str:
    """The value of a typed cell, as a CSV file would spell it."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return tidy(str(value)).strip()


def decode(path: FilePath, content: bytes, encoding: str | None) -> tuple[str, str]:
    """Text with plain newlines, and the encoding in which it was read."""
    # Older versions of the decoder turn no bytes into the text b''.
    if not content:
        return "", "utf-8"
    try:
        if encoding:
            text = content.decode(encoding)
            used_encoding = encoding
        else:
            decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
            text = decoded.unicode_markup or ""
            used_encoding = decoded.original_encoding or "utf-8"
    except LookupError:
        raise fault(path, f"there is no encoding called {encoding!r}.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise fault(path, f"this is not {encoding}; correct the option `encoding`.", line) from None

    _refuse_character(path, text, "\0")
    # Whoever names the encoding vouches that a replacement character is really in the text.
    if not encoding:
        _refuse_character(path, text, "\ufffd")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return tidy(text.lstrip("\ufeff")), used_encoding


def _refuse_character(path: FilePath, text: str, character: str) -> None:
    """Refuse text with a character that shows it to be wrongly decoded."""
    if character in text:
        line = text.count("\n", 0, text.index(character)) + 1
        cause = (
            "this is not text in a known encoding. If the file is packed, unpack it. "
            "If it is text, set the option `encoding`."
        )
        raise fault(path, cause, line)
