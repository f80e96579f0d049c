"""One comparison on each line: an instance, a winner and a loser. An instance is one opinion."""

import numpy as np

from rankabstain._data.preferences import Preferences, check_acyclic
from rankabstain._data.validation import RowError
from rankabstain._runtime.memory import allocate
from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import Guesses, named
from rankabstain.io._layouts.instances import instances_of
from rankabstain.io._options import Options
from rankabstain.io._source import spelled, warn
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.labels import label_columns


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    sides = [*named(free, "^w[io]n")[:1], *named(free, "^los")[:1]]
    if len(sides) == 2 and free[0] not in sides:
        yield {"pairs": ",".join([free[0], *sides])}


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    rows, fields = instances_of(sheet, columns, options)
    labels, (winners, losers) = label_columns(sheet, columns[1:], options.labels)
    pairs = allocate((len(fields["X"]), len(labels), len(labels)), bool, "Preferences")
    pairs[:] = False
    pairs[rows, winners, losers] = True
    instead = spelled(matches=",".join(columns[1:]), group=columns[0])
    each_line = f"To count each line, use {instead}."
    try:
        check_acyclic(pairs, tuple(labels), "pairs")
    except RowError as error:
        instance = sheet.cells[columns[0]].distinct[error.row]
        cause = f"{error.cause} An instance is one opinion. {each_line}"
        raise sheet.cell_fault(columns[0], instance, cause) from None
    if merged := len(rows) - np.count_nonzero(pairs):
        text = f"{merged} lines repeat a comparison of their instance, and were merged."
        warn(sheet.path, f"{text} {each_line}")
    return RankingData(Y=Preferences.named(pairs, tuple(labels)), **fields)
