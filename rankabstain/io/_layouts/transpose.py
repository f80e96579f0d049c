"""Tables whose rows are the labels, such as models, and whose columns are the instances."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rankabstain.io._options import Options, option_items
from rankabstain.io._source import MOST_LABELS, check_label_count, fault, listing, warn
from rankabstain.io._table.cells import Cells, is_number
from rankabstain.io._table.sheet import Columns, Row, Sheet
from rankabstain.io._values.features import column_kind
from rankabstain.io._values.measures import holds_truths
from rankabstain.io._values.places import place
from rankabstain.io._values.sentences import are_sentences
from rankabstain.io._values.summaries import check_rows, summary_columns

# Rows that are not labels are features, so there may be more rows than labels.
_MOST_ROWS = 10 * MOST_LABELS


@dataclass
class _TransposedSheet(Sheet):
    """Its errors name the line and the column as the file has them."""

    line_of_column: dict[str, int] = field(default_factory=dict)

    def fault(self, cause: str, row: Row | None = None, column: str | None = None) -> ValueError:
        line = self.line_of_column.get(str(column))
        if row is None:
            return fault(self.path, cause, line)
        column_in_file = self.cells[str(self.row_names)][row]
        return fault(self.path, cause, line, column_in_file)


def name_column(sheet: Sheet, id: str | None) -> str:
    """The column that names the rows: by default the first of text, or else the first of all."""
    named = sheet.select_one(id, "id") or sheet.row_names
    if named:
        return named
    text_columns = (
        column
        for column, cells in sheet.cells.items()
        if column_kind(sheet, column) == "text" and not holds_truths(cells)
    )
    first = next(text_columns, None)
    if first is None:
        return next(iter(sheet.cells))
    # Sentences describe the rows, if a later column names each of them.
    if are_sentences(sheet.cells[first].distinct):
        for column in text_columns:
            names = sheet.cells[column].distinct
            if len(names) == len(sheet) and not are_sentences(names):
                return column
    return first


def transposed(sheet: Sheet, key: str, columns: list[str]) -> Sheet:
    """A column for each row, named by its cell of `key`, and a row for each of the `columns`."""
    names = sheet.filled(key)
    if len(names) > _MOST_ROWS:
        check_label_count(sheet.path, len(names), column=key)
    # The key stays as a column, so no row may have its name either.
    is_repeat = pd.Series([key, *names]).duplicated().to_numpy()[1:]
    if is_repeat.any():
        row = is_repeat.argmax()
        cure = "With `transpose`, the option `id` names the column of the labels."
        raise sheet.fault(f"{names[row]!r} repeats. {cure}", row, key)
    if not columns:
        raise sheet.fault("there is no column of numbers to transpose.")

    rows = np.column_stack([sheet.cells[column].array() for column in columns])
    cells = {key: Cells.of(columns)}
    for name, row_cells in zip(names, rows, strict=True):
        cells[name] = Cells.of(row_cells)
    return _TransposedSheet(
        sheet.path,
        cells,
        lines=np.arange(len(columns)),
        decimal=sheet.decimal,
        day_first=sheet.day_first,
        delimiter=sheet.delimiter,
        row_names=key,
        notes=sheet.notes,
        line_of_column=dict(zip(names, sheet.lines.tolist(), strict=True)),
    )


def transpose_for_layout(
    sheet: Sheet, wanted: Columns, option: str, options: Options
) -> tuple[Sheet, list[str], Options]:
    """The transposed table, its columns of labels, and the options that are left for it.

    The layout's `option` may name `wanted` rows, which are the labels, or columns, which are the
    instances. So may the option `drop`.
    """
    key = name_column(sheet, options.roles.id)
    columns, dropped_rows = _apply_drop(sheet, key, options.roles.drop)
    roles = replace(options.roles, id=key, drop=dropped_rows)
    whole = transposed(sheet, key, columns)
    reserved = roles.reserved_columns(whole)
    labels = [name for name in whole.cells if name not in reserved]
    wanted_columns = None
    if wanted is not None:
        try:
            labels = whole.select(wanted, option)
        except ValueError:
            wanted_columns = sheet.select(wanted, option)

    label_rows = pd.Index(list(sheet.cells[key])).get_indexer(labels)
    of_labels = sheet.take(np.sort(label_rows))
    instances = _instance_columns(of_labels, columns, wanted_columns)
    used_cells = {column: of_labels.cells[column] for column in [key, *instances]}
    check_rows(replace(of_labels, cells=used_cells))
    sheet.note(f"transposed, so the instances are {listing(instances, 10)}")
    unused = [column for column in columns if column not in instances]
    if unused:
        sheet.note(f"columns that are not used: {listing(unused, 10)}")
    return transposed(sheet, key, instances), labels, replace(options, roles=roles)


def _apply_drop(sheet: Sheet, key: str, drop: Columns) -> tuple[list[str], list[str]]:
    """The columns that remain beside the key, and the items of `drop` that must name rows."""
    dropped_columns = set(sheet.parts(key))
    dropped_rows = []
    for item in option_items(drop) or []:
        try:
            dropped_columns.update(sheet.select([item], "drop"))
        except ValueError:
            dropped_rows.append(item)
    return [column for column in sheet.cells if column not in dropped_columns], dropped_rows


def _instance_columns(sheet: Sheet, columns: list[str], wanted: list[str] | None) -> list[str]:
    """The `wanted` columns, or else those of the `columns` that hold results and no summary."""
    if wanted is None:
        with_results = [column for column in columns if _holds_results(sheet, column)]
        # Beside numbers, a column of True and False describes the labels, as "open source" does.
        if not with_results:
            with_results = [column for column in columns if holds_truths(sheet.cells[column])]
        summaries, doubtful = summary_columns(sheet, with_results)
        instances = [column for column in with_results if column not in summaries]
    else:
        summaries, doubtful = summary_columns(sheet, wanted)
        instances = wanted
        doubtful += summaries
    for column in doubtful:
        text = "this may be a summary, but is read as an instance. If it is one, leave it out."
        warn(sheet.path, text, column)
    return instances


def _holds_results(sheet: Sheet, column: str) -> bool:
    """Whether the column has a number, a time or a place, even among many marks such as DNF."""
    if column_kind(sheet, column) in ("number", "duration"):
        return True
    return any(is_number(cell) or place(cell) for cell in sheet.cells[column].distinct)
