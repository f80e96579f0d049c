"""A file for each of the `LAYOUTS`, the ways to write rankings in a table.

Each file offers these functions, where `free` lists the columns that have no other role:

``read(sheet, columns, options)``
    The `RankingData`, from the columns that the layout's option names.
``guess(sheet, free)``
    Options that are worth a try, for the message that says what would work.
``detect(sheet, free)``
    Only in a layout that cannot be mistaken: its columns, or an empty list.

The layouts share the other files: `_guesses`, `_results`, `attributes`, `instances` and
`transpose`.
"""

import warnings
from dataclasses import replace
from importlib import import_module
from itertools import islice
from types import ModuleType
from typing import Any

import numpy as np

from rankabstain._catalog import LAYOUTS
from rankabstain.io._data import RankingData
from rankabstain.io._layouts.transpose import transpose_for_layout
from rankabstain.io._options import Options, option_items
from rankabstain.io._source import NoRankings, as_options, counted, listing
from rankabstain.io._table.sheet import Columns, Sheet
from rankabstain.io._values.features import column_kind

# Each guess is tried by reading the table. These two limits keep an error quick.
_SAMPLED_ROWS = 2000
_MOST_GUESSES = 100
# These two keep its message short.
_MOST_SUGGESTIONS = 3
_MOST_SUGGESTIONS_OF_A_LAYOUT = 2


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def read(sheet: Sheet, name: str, wanted: Columns, options: Options) -> RankingData:
    """Read the table in the layout of this name, whose option names the `wanted` columns."""
    layout = LAYOUTS[name]
    options.refuse_all_but(sheet.path, layout.options, name)
    if options.transpose:
        sheet, wanted, options = transpose_for_layout(sheet, wanted, name, options)
    columns = sheet.select(wanted, name)
    if layout.width and not layout.width[0] <= len(columns) <= layout.width[1]:
        got = f"{counted(len(columns), 'column')}: {listing(columns)}"
        raise sheet.fault(f"`{name}` takes {layout.columns} ({layout.help}), but got {got}.")
    data: RankingData = _module(name).read(sheet, columns, options)
    about_target = {"name": name, "columns": columns, "transposed": options.transpose}
    return replace(data, notes=tuple(sheet.notes), _layout=data._layout | about_target)


def detect(sheet: Sheet, options: Options) -> tuple[str, list[str]]:
    """The layout's name and its columns, or else an error that says what would work."""
    free = list(sheet.cells)
    # With a table of features, the roles name that table's columns.
    if not options.features:
        named = options.roles.named_columns(sheet)
        free = [column for column in free if column not in named]
    for name, layout in LAYOUTS.items():
        module = _module(name)
        if not hasattr(module, "detect"):
            continue
        columns = module.detect(sheet, free)
        # Between two columns of orders, for example, the user must choose.
        if layout.width and len(columns) > layout.width[1]:
            break
        if columns:
            return name, columns
    raise _no_rankings(sheet, free, options)


def _no_rankings(sheet: Sheet, free: list[str], options: Options) -> NoRankings:
    """The error that lists the columns, and suggests options that would read them."""
    sample = sheet.take(np.arange(min(len(sheet), _SAMPLED_ROWS)))
    kinds = {column: column_kind(sample, column) for column in free}
    number_columns = [column for column in free if kinds[column] == "number"]
    other_columns = [column for column in free if kinds[column] != "number"]
    sentences = []
    if number_columns:
        sentences.append(f"Number columns: {listing(number_columns)}.")
    if other_columns:
        sentences.append(f"Other columns: {listing(other_columns)}.")
    cause = f"say where the rankings are, with one of the options `{'`, `'.join(LAYOUTS)}`. "
    cause += " ".join(sentences)
    suggestions = [as_options(**guess) for guess in _working_guesses(sample, free, options)]
    if suggestions:
        cause += f" If it says what you mean, this would work: {' or '.join(suggestions)}"
    return NoRankings(*sheet.fault(cause).args)


def _working_guesses(sample: Sheet, free: list[str], options: Options) -> list[dict[str, Any]]:
    """The first few of the layouts' guesses that do read the sample."""
    working: list[dict[str, Any]] = []
    for name in LAYOUTS:
        # Any numbers can be read as scores, so those are the last resort.
        if name == "scores" and working:
            continue
        guesses = islice(_module(name).guess(sample, free), _MOST_GUESSES)
        good_guesses = (guess for guess in guesses if _works(sample, name, guess, options))
        working += islice(good_guesses, _MOST_SUGGESTIONS_OF_A_LAYOUT)
    return working[:_MOST_SUGGESTIONS]


def _works(sample: Sheet, name: str, guess: dict[str, Any], options: Options) -> bool:
    """Whether the layout of this name reads the sample, with the guessed options added."""
    changes = dict(guess)
    wanted = changes.pop(name, None)
    if "last" in changes:
        changes["last"] = option_items(changes["last"])
    changes["roles"] = replace(options.roles, skip_features=True)
    try:
        with warnings.catch_warnings(action="ignore"):
            read(sample, name, wanted, replace(options, **changes))
    except ValueError:
        return False
    return True
