"""One file for each of the `LAYOUTS`.

Each has ``read(sheet, columns, options)``. One that cannot be mistaken also has
``detect(sheet, free)``, which gives its columns among the `free` ones, or none. For the
message that says what would work, ``guess(sheet, free)`` yields options that are worth a try.
"""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from itertools import islice
from typing import Any

import numpy as np

from rankabstain._catalog import LAYOUTS
from rankabstain.io._data import RankingData
from rankabstain.io._layouts.transpose import transposed
from rankabstain.io._options import Options, words
from rankabstain.io._source import NoRankings, counted, listing, spelled
from rankabstain.io._table.sheet import Columns, Sheet
from rankabstain.io._values import features as _kinds

_SAMPLED_ROWS = 2000
_MOST_GUESSES = 100


def _module(name: str) -> Any:
    return import_module(f"{__name__}.{name}")


def read(sheet: Sheet, name: str, wanted: Columns, options: Options) -> RankingData:
    """Read the table in the layout of this name, whose option names the `wanted` columns."""
    layout = LAYOUTS[name]
    options.refuse_all_but(sheet.path, layout.options, name)
    if options.transpose:
        sheet, wanted, options = transposed(sheet, wanted, name, options)
    columns = sheet.select(wanted, name)
    if layout.width and not layout.width[0] <= len(columns) <= layout.width[1]:
        got = f"{counted(len(columns), 'column')}: {listing(columns)}"
        raise sheet.fault(f"`{name}` takes {layout.columns} ({layout.help}), but got {got}.")
    data: RankingData = _module(name).read(sheet, columns, options)
    return replace(
        data,
        notes=tuple(sheet.notes),
        _layout={**data._layout, "name": name, "columns": columns, "transposed": options.transpose},
    )


def detect(sheet: Sheet, options: Options) -> tuple[str, list[str]]:
    """The layout and its columns, or else an error that says what would work."""
    roles = options.roles
    named = [] if options.features else roles.named(sheet) + sheet.select(roles.text, "text")
    free = [column for column in sheet.cells if column not in named]
    for name, layout in LAYOUTS.items():
        if hasattr(module := _module(name), "detect") and (columns := module.detect(sheet, free)):
            if layout.width and len(columns) > layout.width[1]:
                break
            return name, columns
    sample = sheet.take(np.arange(min(len(sheet.lines), _SAMPLED_ROWS)))
    numeric = dict.fromkeys(column for column in free if _kinds.kind(sample, column) == "number")
    found = {"Number": numeric, "Other": [column for column in free if column not in numeric]}
    working = " or ".join(spelled(**own) for own in _working(sample, free, options))
    error = sheet.fault(
        f"say where the rankings are, with one of the options `{'`, `'.join(LAYOUTS)}`. "
        + " ".join(f"{kind} columns: {listing(own)}." for kind, own in found.items() if own)
        + (f" If it says what you mean, this would work: {working}" if working else "")
    )
    raise NoRankings(*error.args)


def _working(sample: Sheet, free: list[str], options: Options) -> list[dict[str, Any]]:
    """The layouts' guesses that do read the sample."""
    roles = replace(options.roles, skip_features=True)

    def works(name: str, guess: dict[str, Any]) -> bool:
        more: dict[str, Any] = {
            k: words(v) if k == "last" else v for k, v in guess.items() if k != name
        }
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            return bool(read(sample, name, guess.get(name), replace(options, roles=roles, **more)))
        return False

    found: list[dict[str, Any]] = []
    for name in LAYOUTS:
        guesses = islice(_module(name).guess(sample, free), _MOST_GUESSES)
        # Any numbers can be read as scores, so those are the last resort.
        if name != "scores" or not found:
            found += islice((guess for guess in guesses if works(name, guess)), 2)
    return found[:3]
