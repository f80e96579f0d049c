"""A file for each of the `LAYOUTS`, the ways to write rankings in a table.

Each file offers these functions, where `free` lists the columns that have no other role:

``read(sheet, columns, options)``
    The `RankingData`, from the columns that the layout's option names.
``guess(sheet, free)``
    Options that the cells support, for the message that says what would work. A layout that is
    never suggested has none.
``detect(sheet, free)``
    Only in a layout that cannot be mistaken: its columns, or an empty list.

The layouts share the other files: `_guesses`, `_results`, `attributes`, `instances`,
`offers`, `tasks` and `transpose`.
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
from rankabstain.io._layouts._guesses import side_pairs
from rankabstain.io._layouts.transpose import transpose_for_layout
from rankabstain.io._layouts.wins import matrix_key, warn_of_a_matrix
from rankabstain.io._options import Options, option_items
from rankabstain.io._source import NoRankings, as_options, counted, listing
from rankabstain.io._table.sheet import Columns, Sheet
from rankabstain.io._values.features import column_kind

# Each guess is tried by reading the table. These two limits keep an error quick.
_SAMPLED_ROWS = 2000
_MOST_GUESSES = 100
# This keeps its message short.
_MOST_SUGGESTIONS = 2
# Nearly any numbers can be read in these layouts, so that a reading succeeds says little.
_LAYOUTS_OF_NUMBERS = ("ranks", "long", "scores")


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def read(sheet: Sheet, name: str, wanted: Columns, options: Options) -> RankingData:
    """Read the table in the layout of this name, whose option names the `wanted` columns."""
    layout = LAYOUTS[name]
    options.refuse_all_but(sheet.path, layout.options, name)
    if options.transpose:
        sheet, wanted, options = transpose_for_layout(sheet, wanted, name, options)
    columns = _columns_for(sheet, name, wanted)
    data: RankingData = _module(name).read(sheet, columns, options)
    if name in ("ranks", "scores"):
        warn_of_a_matrix(sheet, columns)
    about_target = {"name": name, "columns": columns, "transposed": options.transpose}
    return replace(data, notes=tuple(sheet.notes), _layout=data._layout | about_target)


def _columns_for(sheet: Sheet, name: str, wanted: Columns) -> list[str]:
    """The columns that the layout's option names. None, if it has the layout's word instead."""
    layout = LAYOUTS[name]
    if isinstance(wanted, str) and wanted.strip().casefold() == layout.word:
        return []
    columns = sheet.select(wanted, name)
    if layout.width and not layout.width[0] <= len(columns) <= layout.width[1]:
        got = f"{counted(len(columns), 'column')}: {listing(columns)}"
        raise sheet.fault(f"`{name}` takes {layout.columns} ({layout.help}), but got {got}.")
    return columns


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
    suggestions = [as_options(**guess) for guess in _suggestions(sheet, sample, free, options)]
    if suggestions:
        cause += f" If it says what you mean, this would work: {' or '.join(suggestions)}"
    else:
        if len(number_columns) > 1:
            cause += " If the rows are the labels, there is also `transpose`."
        cause += " The table of layouts in docs/formats.md shows the option for each kind of file."
    return NoRankings(*sheet.fault(cause).args)


def _suggestions(
    sheet: Sheet, sample: Sheet, free: list[str], options: Options
) -> list[dict[str, Any]]:
    """The guesses of the first layout that has any which read the file."""
    # The numbers beside a match's sides are its goals or cards, and those of a matrix its wins.
    compares_pairs = bool(side_pairs(sample, free)) or matrix_key(sample, free) is not None
    for name in LAYOUTS:
        module = _module(name)
        if not hasattr(module, "guess") or (compares_pairs and name in _LAYOUTS_OF_NUMBERS):
            continue
        guesses = islice(module.guess(sample, free), _MOST_GUESSES)
        promising = (guess for guess in guesses if _works(sample, name, guess, options))
        found = list(islice(promising, _MOST_SUGGESTIONS))
        if found and len(sample) < len(sheet):
            return [guess for guess in found if _works(sheet, name, guess, options)]
        if found:
            return found
    return []


def _works(sheet: Sheet, name: str, guess: dict[str, Any], options: Options) -> bool:
    """Whether the layout of this name reads the sheet, with the guessed options added."""
    changes = dict(guess)
    wanted = changes.pop(name, None)
    if "last" in changes:
        changes["last"] = option_items(changes["last"])
    id_column = changes.pop("id", options.roles.id)
    changes["roles"] = replace(options.roles, id=id_column, skip_features=True)
    try:
        with warnings.catch_warnings(action="ignore"):
            read(sheet, name, wanted, replace(options, **changes))
    except (ValueError, MemoryError):
        return False
    return True
