"""One file for each of the `LAYOUTS`.

Each has ``read(sheet, columns, options)``. One that cannot be mistaken also has
``detect(sheet, free)``, which gives its columns among the `free` ones, or none.
"""

from dataclasses import replace
from importlib import import_module
from typing import Any

from rankabstain._catalog import LAYOUTS
from rankabstain.io import _kinds
from rankabstain.io._data import RankingData
from rankabstain.io._options import Options
from rankabstain.io._sheet import Columns, Sheet
from rankabstain.io._source import counted, listing
from rankabstain.io._transpose import transposed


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
    numeric = [column for column in free if _kinds.kind(sheet, column) == "number"]
    found = {"Number": numeric, "Other": [column for column in free if column not in {*numeric}]}
    raise sheet.fault(
        f"say where the rankings are, with one of the options `{'`, `'.join(LAYOUTS)}`. "
        + " ".join(f"{kind} columns: {listing(own)}." for kind, own in found.items() if own)
    )
