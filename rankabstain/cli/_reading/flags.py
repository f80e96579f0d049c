"""The library's messages in the words of the command line.

A message names an option in backticks, as `name` or with its value as `name='value'`. A user of
the command line needs to see --name or --name value instead.
"""

import ast
import re
import shlex
import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from rankabstain._runtime.progress import LongWorkWarning
from rankabstain.cli._arguments.options import flag_of

# The options that have one flag for True and another for False.
_SWITCHES = {
    "higher_is_better": {True: "--higher-is-better", False: "--lower-is-better"},
    "day_first": {True: "--day-first", False: "--month-first"},
}
# A name with its value, which is a quoted text, True, False or a whole number.
_SETTING = re.compile(r"""(\w+)=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|True|False|\d+)""")
# Backticks around a name, or around one or more settings.
_MENTION = re.compile(rf"`(\w+|{_SETTING.pattern}(?:, {_SETTING.pattern})*)`")
# What a POSIX shell interprets even between double quotes.
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`!]|\\(\\|\Z)')


@contextmanager
def as_flags(options: Collection[str]) -> Iterator[None]:
    """Restate the errors and warnings that name these options."""
    show = warnings.showwarning
    held: list[tuple[str, type[Warning]]] = []

    def hold(message: Any, category: type[Warning], *more: Any, **named: Any) -> None:
        if category is LongWorkWarning:
            show(message, category, *more, **named)
        else:
            held.append((str(message), category))

    try:
        with warnings.catch_warnings():
            warnings.showwarning = hold
            yield
    except ValueError as error:
        raise ValueError(with_flags(str(error), options)) from error
    for text, category in held:
        warnings.warn(with_flags(text, options), category, stacklevel=3)


def with_flags(message: str, options: Collection[str]) -> str:
    """The message with flags for these options. Anything else in backticks stays."""

    def restate(mention: re.Match[str]) -> str:
        settings = _SETTING.findall(mention[1])
        if not settings:
            settings = [(mention[1], "None")]
        if any(name not in options for name, _ in settings):
            return mention[0]
        return " ".join(flag(name, ast.literal_eval(value)) for name, value in settings)

    return _MENTION.sub(restate, message)


def flag(name: str, value: object = None) -> str:
    """An option as a shell takes it. Without a value, only its name."""
    if name in _SWITCHES:
        if value is None:
            return " or ".join(_SWITCHES[name].values())
        return _SWITCHES[name][bool(value)]
    if value is None or value is True:
        return flag_of(name)
    text = str(value)
    if text.startswith("-"):
        # After a space, this value would pass for another flag.
        return f"{flag_of(name)}={_shell_word(text)}"
    return f"{flag_of(name)} {_shell_word(text)}"


def _shell_word(text: str) -> str:
    """One word of a command. Double quotes are the only ones that cmd.exe and POSIX share."""
    if shlex.quote(text) == text:
        return text
    if sys.platform == "win32":
        # There a backslash is special only before a quotation mark, and is then doubled.
        text = re.sub(r'(\\+)(?="|\Z)', r"\1\1", text)
        text = text.replace('"', '""')
    elif _SPECIAL_IN_DOUBLE_QUOTES.search(text):
        return shlex.quote(text)
    return f'"{text}"'
