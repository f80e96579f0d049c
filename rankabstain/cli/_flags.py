"""The readers' messages in the words of the command line.

A reader names an option as `name`, or with its value as `name='value'`. Here those are flags.
"""

import ast
import re
import shlex
import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager

# The options that are True or False, with their flags for each.
_SWITCHES = {
    "higher_is_better": ("--higher-is-better", "--lower-is-better"),
    "day_first": ("--day-first", "--month-first"),
}
_SETTING = re.compile(r"""(\w+)=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|True|False|\d+)""")
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`!]|\\(\\|\Z)')
_MENTION = re.compile(rf"`(\w+|{_SETTING.pattern}(?:, {_SETTING.pattern})*)`")


def _quoted(text: str) -> str:
    """One word of a command. Double quotes are the only ones that cmd.exe and POSIX share."""
    if shlex.quote(text) == text:
        return text
    if sys.platform == "win32":
        # There a backslash is special only before a quotation mark.
        text = re.sub(r'(\\+)(?="|\Z)', r"\1\1", text).replace('"', '""')
    elif _SPECIAL_IN_DOUBLE_QUOTES.search(text):
        return shlex.quote(text)
    return f'"{text}"'


def flag(name: str, value: object = None) -> str:
    """An option as a shell takes it. Without a value, only its name."""
    if name in _SWITCHES:
        return " or ".join(_SWITCHES[name]) if value is None else _SWITCHES[name][not value]
    own = f"--{name.replace('_', '-')}"
    if value is None or value is True:
        return own
    # After a space, a value that starts with a dash would pass for another flag.
    return f"{own}{'=' if str(value).startswith('-') else ' '}{_quoted(str(value))}"


def _with_flags(text: str, options: Collection[str]) -> str:
    def flags(mention: re.Match[str]) -> str:
        settings = _SETTING.findall(mention[1]) or [(mention[1], "None")]
        if any(name not in options for name, _ in settings):
            return mention[0]
        return " ".join(flag(name, ast.literal_eval(value)) for name, value in settings)

    return _MENTION.sub(flags, text)


@contextmanager
def as_flags(options: Collection[str]) -> Iterator[None]:
    """Restate the errors and warnings that name these options."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            yield
    except ValueError as error:
        raise ValueError(_with_flags(str(error), options)) from error
    for each in caught:
        warnings.warn(_with_flags(str(each.message), options), each.category, stacklevel=3)
