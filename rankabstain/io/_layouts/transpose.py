"""Tables whose rows are the labels, such as models, and whose columns are the instances."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rankabstain.io._options import Options, words
from rankabstain.io._source import MOST_LABELS, check_label_count, fault, listing, warn
from rankabstain.io._table.cells import Cells
from rankabstain.io._table.sheet import Columns, Sheet
from rankabstain.io._values import features as _kinds
from rankabstain.io._values.numbers import is_number
from rankabstain.io._values.places import place
from rankabstain.io._values.summaries import check_rows, rough_numbers, summary_columns

# Rows that are not labels are features.
_MOST_ROWS = 10 * MOST_LABELS


@dataclass
class _Turned(Sheet):
    """Its errors name the line and the column as the file has them."""

    line_of: dict[str, int] = field(default_factory=dict)

    def fault(self, cause: str, row: int | None = None, column: str | None = None) -> ValueError:
        own = None if row is None else self.cells[str(self.row_names)][row]
        return fault(self.path, cause, self.line_of.get(str(column)), own)


def name_column(sheet: Sheet, id: str | None) -> str:
    """By default the first column of text, or the first of all if there is none."""
    names = (column for column in sheet.cells if _kinds.kind(sheet, column) == "text")
    return sheet.one(id, "id") or sheet.row_names or next(names, next(iter(sheet.cells)))


def turned(sheet: Sheet, key: str, columns: list[str]) -> Sheet:
    """A column for each row, named by its cell of `key`, and a row for each of the `columns`."""
    names = sheet.filled(key)
    if len(names) > _MOST_ROWS:
        check_label_count(sheet.path, len(names), column=key)
    if len(again := np.flatnonzero(pd.Series([key, *names]).duplicated())):
        cure = "With `transpose`, the option `id` names the column of the labels."
        raise sheet.fault(f"{names[again[0] - 1]!r} repeats. {cure}", again[0] - 1, key)
    if not columns:
        raise sheet.fault("there is no column of numbers to transpose.")
    rows = np.column_stack([sheet.cells[column].array() for column in columns])
    return _Turned(
        sheet.path,
        {key: Cells.of(columns), **dict(zip(names, map(Cells.of, rows), strict=True))},
        np.arange(len(columns)),
        sheet.decimal,
        sheet.day_first,
        sheet.delimiter,
        row_names=key,
        notes=sheet.notes,
        line_of=dict(zip(names, sheet.lines.tolist(), strict=True)),
    )


def _is_measured(sheet: Sheet, column: str) -> bool:
    cells = sheet.cells[column].distinct
    kind = _kinds.kind(sheet, column)
    return kind in ("number", "duration") or any(is_number(c) or place(c) for c in cells)


def transposed(
    sheet: Sheet, wanted: Columns, option: str, options: Options
) -> tuple[Sheet, list[str], Options]:
    """The turned table, its columns of labels, and the options that are left for it."""
    key = name_column(sheet, options.roles.id)
    columns, dropped_rows = [column for column in sheet.cells if column != key], []
    for item in words(options.roles.drop) or []:
        try:
            dropped = sheet.select([item], "drop")
        except ValueError:
            dropped_rows.append(item)
        else:
            columns = [column for column in columns if column not in dropped]
    roles = replace(options.roles, id=key, drop=dropped_rows)
    whole = turned(sheet, key, columns)
    named = roles.named(whole)
    labels = [name for name in whole.cells if name not in named]
    if wanted is not None:
        with suppress(ValueError):  # If they are not rows, they are columns.
            labels, wanted = whole.select(wanted, option), None
    own = sheet.take(np.sort(pd.Index(list(sheet.cells[key])).get_indexer(labels)))
    if wanted is not None:
        chosen = sheet.select(wanted, option)
    else:
        chosen = [column for column in columns if _is_measured(own, column)]
    summaries, doubtful = summary_columns(chosen, rough_numbers(own, chosen))
    if wanted is None:
        chosen = [column for column in chosen if column not in summaries]
    else:
        doubtful += summaries
    for column in doubtful:
        text = "this may be a summary, but is read as an instance. If it is one, leave it out."
        warn(sheet.path, text, column)
    check_rows(replace(own, cells={column: own.cells[column] for column in [key, *chosen]}))
    sheet.note(f"transposed, so the instances are {listing(chosen, 10)}")
    if unused := [column for column in columns if column not in chosen]:
        sheet.note(f"columns that are not used: {listing(unused, 10)}")
    return turned(sheet, key, chosen), labels, replace(options, roles=roles)
